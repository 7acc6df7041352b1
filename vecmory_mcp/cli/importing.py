"""Every import."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from vecmory_mcp import clock, limits, render
from vecmory_mcp.admission import drafts
from vecmory_mcp.cli import reflecting
from vecmory_mcp.cli.shared import (
    chosen_project,
    json_option,
    opened,
    project_option,
    say,
    say_json,
    tell_notices,
)
from vecmory_mcp.records import Record

if TYPE_CHECKING:
    from vecmory_mcp.importers.run import Run

_FILE = click.Path(path_type=Path, allow_dash=True, dir_okay=False)
_REPORTED = ("id", "added", "linked", "known", "archived")
_PREVIEW_WIDTH = 120

_dry_run_option = click.option(
    "--dry-run", is_flag=True, help="List what would be imported, and change nothing."
)
_since_option = click.option("--since", metavar="DATE", help="Leave out what is older.")


@click.group("import")
@project_option
def import_() -> None:
    """Bring in memories. Every import can be repeated, resumed and reverted.

    \b
    Example:
      vecmory import git
    """


@import_.command()
@_since_option
@_dry_run_option
@json_option
@project_option
def git(since: str | None, dry_run: bool, as_json: bool) -> None:
    """Decisions, fixes and reverted changes from this repository's history.

    \b
    Example:
      vecmory import git --since 2025-01-01 --dry-run
    """
    from vecmory_mcp.importers.git import import_git

    with _running("git history", dry_run, as_json, since) as run:
        import_git(run)


@import_.command()
@click.argument("sources", metavar="OWNER/REPO|FILE...", nargs=-1, required=True)
@_since_option
@_dry_run_option
@json_option
@project_option
def github(sources: tuple[str, ...], since: str | None, dry_run: bool, as_json: bool) -> None:
    """Issues and the pull requests that fixed them, through `gh` or from exported JSON.

    \b
    Examples:
      vecmory import github pallets/click
      vecmory import github issues.json pulls.json
    """
    from vecmory_mcp.importers.github import import_github

    with _running(f"GitHub ({_names(sources)})", dry_run, as_json, since) as run:
        import_github(run, sources)


@import_.command()
@click.argument("files", type=_FILE, nargs=-1)
@_dry_run_option
@json_option
@project_option
def rules(files: tuple[Path, ...], dry_run: bool, as_json: bool) -> None:
    """CLAUDE.md, AGENTS.md, Cursor's rules and Claude Code's own memory files.

    \b
    Examples:
      vecmory import rules
      vecmory import rules docs/conventions.md
    """
    from vecmory_mcp.importers.rule_files import import_rules

    with _running("rule files", dry_run, as_json) as run:
        import_rules(run, files)


@import_.command()
@click.argument("files", type=click.Path(path_type=Path, dir_okay=False), nargs=-1)
@_since_option
@_dry_run_option
@json_option
@project_option
def transcripts(files: tuple[Path, ...], since: str | None, dry_run: bool, as_json: bool) -> None:
    """This project's past Claude Code and Codex conversations, and what they teach.

    \b
    Example:
      vecmory import transcripts
    """
    from vecmory_mcp.importers.transcripts import import_transcripts

    with _running("transcripts", dry_run, as_json, since) as run:
        import_transcripts(run, files)
    if not (as_json or dry_run):
        with opened(changes=True) as workspace:
            reflecting.after_import(workspace)


@import_.command()
@click.argument("file", type=_FILE)
@click.option("--restore", is_flag=True, help="It is your own export: keep sources and scopes.")
@_dry_run_option
@json_option
@project_option
def jsonl(file: Path, restore: bool, dry_run: bool, as_json: bool) -> None:
    """A file from `vecmory export`.

    \b
    Example:
      vecmory import jsonl team-memory.jsonl
    """
    from vecmory_mcp.importers.jsonl import import_jsonl

    with _running(_names([file]), dry_run, as_json) as run:
        import_jsonl(run, file, restore=restore)


@import_.command()
@click.argument("file", type=_FILE)
@_dry_run_option
@json_option
@project_option
def mem0(file: Path, dry_run: bool, as_json: bool) -> None:
    """The output of Mem0's get_all, saved as JSON.

    \b
    Example:
      vecmory import mem0 memories.json
    """
    from vecmory_mcp.importers.mem0 import import_mem0

    with _running(f"Mem0 ({_names([file])})", dry_run, as_json) as run:
        import_mem0(run, file)


def _names(sources: Sequence[str | Path]) -> str:
    """Files without their folders, which tell where a person keeps things."""
    return ", ".join(Path(each).name if Path(each).suffix else str(each) for each in sources)


def _running(
    origin: str, dry_run: bool, as_json: bool, since: str | None = None
) -> AbstractContextManager["Run"]:
    start = "" if since is None else clock.parse(since, is_local=True)
    return _dry_run(as_json, start) if dry_run else _real_run(origin, as_json, start)


@contextmanager
def _dry_run(as_json: bool, since: str) -> Iterator["Run"]:
    from vecmory_mcp.importers.dry_run import DryRun, scratch_workspace
    from vecmory_mcp.importers.progress import job

    with scratch_workspace(chosen_project() or Path.cwd()) as workspace:
        with job("Trying the import", quiet=as_json):
            run = DryRun(workspace, since)
            yield run
        if as_json:
            counts = {name: getattr(run, name) for name in _REPORTED}
            say_json(counts | {"id": None, "memories": run.changed()})
        else:
            say(*map(_preview, run.changed()), f"Would import {_counts(run)} Nothing was changed.")
        tell_notices(workspace)


@contextmanager
def _real_run(origin: str, as_json: bool, since: str) -> Iterator["Run"]:
    from vecmory_mcp.importers.progress import job
    from vecmory_mcp.importers.run import Run

    with opened(changes=True) as workspace:
        run = Run(workspace, since, drafts.clean_text(origin)[: limits.LABEL])
        try:
            with job("Importing", quiet=as_json):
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
    yield f"Imported {_counts(run)}"
    if run.has_written:
        yield f"To undo: vecmory revert {run.id}"


def _counts(run: "Run") -> str:
    archived = f", with {run.archived:,} archived as out of date" if run.archived else ""
    return (
        f"{render.memories(run.added)} and {render.count(run.linked, 'link')}"
        f"{archived}; {run.known:,} already known."
    )


def _preview(memory: Record) -> str:
    """Without its id, which the real import will not give it."""
    label = memory.kind if memory.state == "active" else f"{memory.kind}, {memory.state}"
    return f"{memory.created_at[:10]} ({label}) {render.one_line(memory.text, _PREVIEW_WIDTH)}"


COMMANDS = (import_,)
