"""For the demo: an edit that really fails and is undone, and the same edit a conversation later."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

Hook = Callable[..., str]
"""Given a conversation, an event's name and its fields, it returns what the agent is told."""

_TASK = "Make the price list load faster."
_PLAIN = """\
def price(catalogue, sku, currency):
    return catalogue.convert(catalogue.find(sku), currency)
"""
_CACHED = """\
PRICES = {}


def price(catalogue, sku, currency):
    if sku not in PRICES:
        PRICES[sku] = catalogue.convert(catalogue.find(sku), currency)
    return PRICES[sku]
"""
_INDEXED = _PLAIN.replace("find(sku)", "by_sku[sku]")
_TEST = """\
from types import SimpleNamespace
from prices import price

shop = SimpleNamespace(by_sku={"tea": 4}, find=lambda sku: 4, convert="{} {}".format)
price(shop, "tea", "USD")
shown = price(shop, "tea", "EUR")
assert shown == "4 EUR", f"a customer in Paris was shown {shown}"
"""
_REPORT = "Products are now looked up by an index."


def scenes(folder: Path, hook: Hook) -> Iterator[tuple[str, str]]:
    """Titles and texts. The last text is the stop."""
    source = folder / "prices.py"
    source.write_text(_PLAIN, "utf-8")
    (folder / "test_prices.py").write_text(_TEST, "utf-8")

    def edit(conversation: str, text: str) -> str:
        given = {"file_path": str(source), "content": text}
        stop = hook(conversation, "PreToolUse", tool_name="Write", tool_input=given)
        if not stop:
            source.write_text(text, "utf-8")
        return stop

    def run_test() -> str:
        command = [sys.executable, "-B", "-E", "test_prices.py"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        hook(
            "last week",
            "PostToolUseFailure" if done.returncode else "PostToolUse",
            tool_name="Bash",
            tool_input={"command": "python test_prices.py"},
            error=done.stderr,
        )
        return done.stderr.strip().rpartition("\n")[2]

    hook("last week", "UserPromptSubmit", prompt=_TASK)
    yield "1. Last week, you asked", _TASK
    edit("last week", _CACHED)
    yield "2. The agent cached prices, and the test failed", run_test()
    source.write_text(_PLAIN, "utf-8")
    edit("last week", _INDEXED)
    run_test()
    hook("last week", "Stop", last_assistant_message=_REPORT)
    yield "3. It restored the file and found another way. Nobody called `remember`", _REPORT
    stop = edit("today", _CACHED.replace("find(sku)", "by_sku[sku]"))
    yield "4. Today, in a new conversation, an agent is about to write that cache again", stop
