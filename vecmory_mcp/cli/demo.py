"""Four short stories, the commonest first. What vecmory says in them is the hooks' own reply."""

import shutil
import tempfile
import textwrap
from contextlib import suppress
from pathlib import Path

import click

from vecmory_mcp import home
from vecmory_mcp.cli.demo_shop import CACHED_PRICES, PRICES, Agent, Shop
from vecmory_mcp.embedding.model import Model
from vecmory_mcp.errors import ModelError, VecmoryError

_RULE = "From now on, use uv instead of pip."
_FORBIDDEN = "pip install httpx"
_SPEED_UP = "Make the price list load faster."
_CLAIM = "Prices are now cached. All tests pass."
_DECISION = "Cap payment retries at three, because a fourth locks the card"
_RETRY_MORE = "Checkout gives up too soon. Allow more retries."

_FRAME = ("<vecmory>", "</vecmory>")
_WIDEST = 100


def play() -> None:
    model = Model(home.data_folder())  # the one thing that is shared with real use
    with suppress(ModelError):  # the hooks then say that they work by keyword
        model.embedder(download=True)
    click.echo("The agent is scripted. The hooks, the commits and the test runs are real.")
    for story in (_rule, _false_claim, _decision, _second_try):
        with tempfile.TemporaryDirectory() as scratch:
            story(Shop(Path(scratch).resolve(), model))
    click.echo("\nYour own memories were not touched. To set this up for real: vecmory install")


def _rule(shop: Shop) -> None:
    _heading("1. A rule is learned, and then checked")
    _step("You say", _RULE)
    _reply("You see", Agent(shop, "earlier").prompt(_RULE).person)
    _step("In a new conversation, the agent tries", _FORBIDDEN)
    _reply("The call is denied", Agent(shop, "later").propose(_FORBIDDEN).agent)


def _false_claim(shop: Shop) -> None:
    _heading('2. A false "tests pass" is sent back')
    agent = Agent(shop, "only")
    agent.prompt(_SPEED_UP)
    agent.edit("prices.py", CACHED_PRICES)
    _step("A test fails", agent.run_test())
    _step("The agent reports", _CLAIM)
    _reply("It is sent back", agent.report(_CLAIM).agent)


def _decision(shop: Shop) -> None:
    _heading("3. A decision arrives with its file")
    shop.write("payments.py", "MAX_RETRIES = 3\n")
    shop.commit(_DECISION)
    shop.import_history()
    _step("A commit says", _DECISION)
    agent = Agent(shop, "only")
    _step("Later, you ask", _RETRY_MORE)
    agent.prompt(_RETRY_MORE)
    _reply("The agent opens payments.py, and reads", agent.read("payments.py").agent)


def _second_try(shop: Shop) -> None:
    _heading("4. Far more rarely, a failed change comes back")
    agent = Agent(shop, "earlier")
    agent.prompt(_SPEED_UP)
    agent.edit("prices.py", CACHED_PRICES)
    _step("An agent caches prices, and takes that back after", agent.run_test())
    shop.write("prices.py", PRICES)
    agent.report("The cache ignored the currency, so I took it out.")
    stop = Agent(shop, "later").edit("prices.py", CACHED_PRICES).agent
    _reply("A new conversation starts on the same edit, and is stopped", stop)


def _heading(text: str) -> None:
    click.secho(f"\n{text}\n", bold=True)


def _step(what: str, text: str) -> None:
    click.echo(_wrapped(f"{what}: {text}", 2))


def _reply(what: str, text: str) -> None:
    if not text:
        raise VecmoryError("the hook said nothing here, which is a fault; run `vecmory doctor`")
    click.echo(_wrapped(f"{what}:", 2))
    for line in text.splitlines():
        if line not in _FRAME:
            click.secho(_wrapped(line, 6), fg="yellow")


def _wrapped(line: str, indent: int) -> str:
    width = min(shutil.get_terminal_size().columns, _WIDEST)
    margin = " " * indent
    return textwrap.fill(
        line, width, initial_indent=margin, subsequent_indent=f"{margin}  ", break_on_hyphens=False
    )
