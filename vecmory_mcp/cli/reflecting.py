"""The person's own language model, and reflection by it."""

import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from vecmory_mcp import home, render
from vecmory_mcp.cli import tidying
from vecmory_mcp.cli.shared import json_option, opened, project_option, say, say_json
from vecmory_mcp.errors import InputError, LlmError
from vecmory_mcp.hosts import HOSTS
from vecmory_mcp.hosts.host import Host
from vecmory_mcp.llm import choice
from vecmory_mcp.llm.choice import ANY_PROGRAM, OFF, Choice
from vecmory_mcp.llm.clients import CLIENTS
from vecmory_mcp.settings import Settings
from vecmory_mcp.store.database import PATIENCE
from vecmory_mcp.store.llm_calls import LlmCalls
from vecmory_mcp.workspace import Workspace, consult

if TYPE_CHECKING:
    from vecmory_mcp.reflection.run import Run

NAMES = (*sorted(CLIENTS), OFF)

_BATCHES_AFTER_AN_IMPORT = 5
_TERMS = (
    "It is sent your prompts with excerpts of the agent's reports and of your memories, and the "
    "names of your project's files and commands, without secrets: 5 to 50 KB a call, a few times "
    "an hour while you work, and at most {cap:,} calls a day."
)
_VERDICTS = " It also judges a report before memory objects to it."
_OFFER = (
    "\nvecmory learns far more of what you correct if a language model reads your conversations.\n"
    "It can run your own `{program}` for that: a small model, with no tools, on your own account, "
    "so the calls count towards its limits or its bill.\n{terms}"
)


@click.group(invoke_without_command=True)
@click.pass_context
def llm(ctx: click.Context) -> None:
    """Show the language model that reflects on your conversations, or choose one.

    \b
    Example:
      vecmory llm use claude-code
    """
    if ctx.invoked_subcommand is not None:
        return
    data = home.data_folder()
    if (model := choice.chosen(data)) is None:
        say("off: no language model is called. `vecmory llm use claude-code` chooses one.")
        return
    say(f"{model.name}: {shlex.join(model.command)}")
    with closing(LlmCalls(data, PATIENCE)) as ledger:
        cap = Settings.read(data).llm_calls_a_day
        say(f"{ledger.in_last_day():,} of at most {cap:,} calls were made in the last day.")
        if cause := ledger.trouble("reflection").cause or ledger.trouble("checks").cause:
            say(f"The last call to reflect failed: {cause}")


class _NameOrProgram(click.Command):
    """click drops the `--` that tells the program `codex` from the host of that name."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.params["is_program"] = args[:1] == ["--"]
        return super().parse_args(ctx, args)


@llm.command(cls=_NameOrProgram)
@click.argument("words", metavar=f"{'|'.join(NAMES)} | -- COMMAND...", nargs=-1, required=True)
def use(words: tuple[str, ...], is_program: bool) -> None:
    """Use a host's own client, or any program that reads a request and prints a reply.

    \b
    Examples:
      vecmory llm use claude-code
      vecmory llm use -- ollama run qwen3:8b
      vecmory llm use off
    """
    if is_program:
        consent(Choice(ANY_PROGRAM, (_found(words[0]), *map(_anchored, words[1:]))))
    elif len(words) == 1 and words[0].lower() in NAMES:
        consent(named(words[0].lower()))
    else:
        raise click.UsageError(f"name one of {', '.join(NAMES)}, or put -- before a command")


@click.command()
@click.option("--dry-run", is_flag=True, help="Print what would be sent, and call no model.")
@json_option
@project_option
def reflect(dry_run: bool, as_json: bool) -> None:
    """Have your language model learn now from unread conversations, and write checks for rules.

    \b
    Examples:
      vecmory reflect
      vecmory reflect --dry-run
    """
    from vecmory_mcp.reflection import checks, run

    with opened(changes=not dry_run) as workspace:
        if dry_run:
            _show_requests(
                [
                    *run.requests(workspace),
                    *checks.requests(workspace),
                    *tidying.requests(workspace),
                ],
                as_json,
            )
        elif choice.chosen(workspace.home) is None:
            raise InputError(consult.NO_CONSENT)
        else:
            _reflect(workspace, sys.maxsize, as_json=as_json)
            tidying.after_reflection(workspace)


def named(name: str) -> Choice:
    if name == OFF:
        return Choice(OFF)
    host = next(host for host in HOSTS if host.name == name)
    return Choice(name, (_found(host.program),))


def consent(model: Choice) -> None:
    _choose(model)
    if model.name == OFF:
        say("No language model will be called.")
    else:
        say(f"Using {shlex.join(model.command)}. {_terms(model)}")


def offer_once(hosts: Sequence[Host]) -> None:
    """Ask a person at a terminal, unless they have answered before."""
    usable = [host for host in hosts if host.name in CLIENTS and shutil.which(host.program)]
    if choice.was_made(home.data_folder()):
        return
    if not (usable and sys.stdin.isatty() and sys.stdout.isatty()):
        say("To learn far more of what you correct, choose a language model: vecmory llm use -h")
        return
    say(_OFFER.format(program=usable[0].program, terms=_terms(Choice(usable[0].name))))
    agrees = click.confirm(f"Use {usable[0].name} for this (recommended)?", default=True)
    _choose(named(usable[0].name if agrees else OFF))
    say("`vecmory llm use` changes that at any time.")


def after_import(workspace: Workspace) -> None:
    """The most promising turns now. The import is done, so a fault here is only a notice."""
    from vecmory_mcp.reflection import run

    settings = workspace.settings()
    if not (settings.learn and settings.conversation_log and run.backlog(workspace).size()):
        return
    if choice.chosen(workspace.home) is None:
        workspace.notice("a language model would find far more here; see `vecmory llm use -h`")
        return
    try:
        _reflect(workspace, _BATCHES_AFTER_AN_IMPORT, as_json=False)
    except (LlmError, run.BusyError) as error:
        workspace.notice(f"{error}. The turns are kept for `vecmory reflect`")


def _reflect(workspace: Workspace, most_batches: int, *, as_json: bool) -> None:
    from vecmory_mcp.importers.progress import progress
    from vecmory_mcp.reflection import run

    reflection, waiting = run.Run(workspace), run.backlog(workspace)
    try:
        with (
            run.alone(workspace, patience=run.SECONDS_FOR_A_REPLY),
            progress(min(waiting.size(), most_batches * run.BATCH), "turns") as bar,
        ):
            for _ in range(most_batches):
                if not (turns := reflection.step()):
                    break
                bar.update(turns)
            _write_checks(reflection, only_of_lessons=most_batches < sys.maxsize)
    finally:
        _show_run(reflection, waiting.size(), as_json)


def _write_checks(reflection: "Run", *, only_of_lessons: bool) -> None:
    from vecmory_mcp.reflection import checks

    workspace = reflection.workspace
    try:
        rules = reflection.unchecked_lessons() if only_of_lessons else checks.waiting(workspace)
        reflection.write_checks(rules)
    except LlmError as error:
        if not reflection.turns:
            raise
        workspace.notice(f"some rules still wait for their checks: {error}")


def _show_run(reflection: "Run", waiting: int, as_json: bool) -> None:
    learned = reflection.learned()
    if as_json:
        counts = {"turns": reflection.turns, "waiting": waiting, "dropped": reflection.dropped}
        memories = {"learned": [each.memory for each in learned], "checked": reflection.checked}
        say_json({"id": reflection.id, **counts, **memories})
        return
    for each in learned:
        say(render.line(each.memory, 300), f'    you said: "{render.one_line(each.quote, 100)}"')
        if each.memory.avoid:
            say(f"    it stops: {render.one_line(each.memory.avoid)}")
        if each.replaced:
            say(f"    in place of: {render.line(each.replaced, 100)}")
    turns, lessons = render.count(reflection.turns, "turn"), render.count(len(learned), "lesson")
    say(f"Read {turns} and kept {lessons}.")
    if reflection.checked:
        say(
            f"Wrote {render.count(len(reflection.checked), 'check')}; `vecmory show` explains each:"
        )
        say(*(render.line(rule, 100) for rule in reflection.checked))
    if reflection.dropped:
        say(f"Dropped {reflection.dropped:,} that did not quote you, or were malformed.")
    if waiting:
        say(f"Still to read: {render.count(waiting, 'turn')}; `vecmory reflect` goes on.")
    if learned or reflection.checked:
        say(f"To undo: vecmory revert {reflection.id}")


def _show_requests(requests: Sequence[str], as_json: bool) -> None:
    if as_json:
        say_json({"requests": requests})
    else:
        size = sum(map(len, requests))
        say(*requests, f"Would send {render.count(len(requests), 'request')}, {size:,} characters.")


def _choose(model: Choice) -> None:
    choice.choose(home.data_folder(), model)
    with closing(LlmCalls(home.data_folder(), PATIENCE)) as ledger:
        ledger.forget_trouble()


def _terms(model: Choice) -> str:
    terms = _TERMS.format(cap=Settings.read(home.data_folder()).llm_calls_a_day)
    return terms + _VERDICTS if model.gives_verdicts else terms


def _found(program: str) -> str:
    if path := shutil.which(program):
        return str(Path(path).absolute())
    raise InputError(f"there is no program {program[:80]!r} on PATH; install it, or give its path")


def _anchored(word: str) -> str:
    """The program runs in an empty folder, where a script's relative path would lead nowhere."""
    is_file = ("." in word or "/" in word) and os.path.isfile(word)  # noqa: PTH113
    return str(Path(word).absolute()) if is_file else word


COMMANDS = (llm, reflect)
