"""Export, and every import."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from vecmory_mcp import home, render
from vecmory_mcp.cli import reflecting
from vecmory_mcp.cli.shared import json_option, opened, project_option, say, say_json

if TYPE_CHECKING:
    from vecmory_mcp.importers.run import Run

_FILE = click.Path(path_type=Path, allow_dash=True, dir_okay=False)
_REPORTED = ("id", "added", "linked", "known", "archived")


@click.command()
@click.argument("file", type=_FILE, default="-")
@click.option("--include-user", is_flag=True, help="Add your own cross-project memories.")
@project_option
def export(file: Path, include_user: bool) -> None:
    """Write the project's memories as JSON Lines, to FILE or standard output.

    \b
    Example:
      vecmory export team-memory.jsonl
    """
    from vecmory_mcp.importers import export_format

    with opened() as workspace:
        lines = list(export_format.export(workspace, with_user=include_user))
    data = "".join(f"{line}\n" for line in lines).encode()
    if str(file) == "-":
        click.echo(data, nl=False)
    elif file.exists() and not file.is_file():  # a device or a pipe must not be replaced
        file.write_bytes(data)
    else:
        with home.replacing(file.resolve()) as draft:
            draft.write_bytes(data)
        say(f"Exported {render.memories(len(lines) - 1)} to {file}.")


@click.group("import")
@project_option
def import_() -> None:
    """Bring in memories. Every import can be repeated, resumed and reverted.

    \b
    Example:
      vecmory import git
    """


@import_.command()
@json_option
@project_option
def git(as_json: bool) -> None:
    """Fixes and reverted changes from this repository's history.

    \b
    Example:
      vecmory import git
    """
    from vecmory_mcp.importers.git import import_git

    with _running(as_json) as run:
        import_git(run)


@import_.command()
@click.argument("sources", metavar="OWNER/REPO|FILE...", nargs=-1, required=True)
@json_option
@project_option
def github(sources: tuple[str, ...], as_json: bool) -> None:
    """Issues and the pull requests that fixed them, through `gh` or from exported JSON.

    \b
    Examples:
      vecmory import github pallets/click
      vecmory import github issues.json pulls.json
    """
    from vecmory_mcp.importers.github import import_github

    with _running(as_json) as run:
        import_github(run, sources)


@import_.command()
@click.argument("files", type=_FILE, nargs=-1)
@json_option
@project_option
def rules(files: tuple[Path, ...], as_json: bool) -> None:
    """CLAUDE.md, AGENTS.md, Cursor's rules and Claude Code's own memory files.

    \b
    Examples:
      vecmory import rules
      vecmory import rules docs/conventions.md
    """
    from vecmory_mcp.importers.rule_files import import_rules

    with _running(as_json) as run:
        import_rules(run, files)


@import_.command()
@click.argument("files", type=click.Path(path_type=Path, dir_okay=False), nargs=-1)
@json_option
@project_option
def transcripts(files: tuple[Path, ...], as_json: bool) -> None:
    """This project's past Claude Code and Codex conversations, and what they teach.

    \b
    Example:
      vecmory import transcripts
    """
    from vecmory_mcp.importers.transcripts import import_transcripts

    with _running(as_json) as run:
        import_transcripts(run, files)
    if not as_json:
        with opened(changes=True) as workspace:
            reflecting.after_import(workspace)


@import_.command()
@click.argument("file", type=_FILE)
@click.option("--restore", is_flag=True, help="It is your own export: keep sources and scopes.")
@json_option
@project_option
def jsonl(file: Path, restore: bool, as_json: bool) -> None:
    """A file from `vecmory export`.

    \b
    Example:
      vecmory import jsonl team-memory.jsonl
    """
    from vecmory_mcp.importers.jsonl import import_jsonl

    with _running(as_json) as run:
        import_jsonl(run, file, restore=restore)


@import_.command()
@click.argument("file", type=_FILE)
@json_option
@project_option
def mem0(file: Path, as_json: bool) -> None:
    """The output of Mem0's get_all, saved as JSON.

    \b
    Example:
      vecmory import mem0 memories.json
    """
    from vecmory_mcp.importers.mem0 import import_mem0

    with _running(as_json) as run:
        import_mem0(run, file)


@contextmanager
def _running(as_json: bool) -> Iterator["Run"]:
    from vecmory_mcp.importers.run import Run

    with opened(changes=True) as workspace:
        run = Run(workspace)
        try:
            yield run
            run.finish()
        except BaseException:
            if run.has_written:
                click.echo(
                    f"What came before this is kept. To undo: vecmory revert {run.id}", err=True
                )
            raise
        if as_json:
            say_json({name: getattr(run, name) for name in _REPORTED})
        else:
            say(*_summary(run))


def _summary(run: "Run") -> Iterator[str]:
    archived = f", archived {run.archived:,} out of date" if run.archived else ""
    yield (
        f"Imported {render.memories(run.added)} and {render.count(run.linked, 'link')}"
        f"{archived}; {run.known:,} already known."
    )
    if run.has_written:
        yield f"To undo: vecmory revert {run.id}"


COMMANDS = (export, import_)
