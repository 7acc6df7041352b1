"""Seeing what happened, and taking it back."""

import sys
from pathlib import Path

import click

from vecmory_mcp import render
from vecmory_mcp.cli.shared import (
    actor,
    chosen_project,
    json_option,
    opened,
    project_option,
    say,
    say_json,
)
from vecmory_mcp.errors import InputError
from vecmory_mcp.memory import browse, curate, items, undo, upkeep
from vecmory_mcp.memory.purge import erase_logs, logged_turns
from vecmory_mcp.memory.purge import extent as purge_extent
from vecmory_mcp.memory.purge import purge as purge_memory
from vecmory_mcp.records import Record, is_item


@click.command()
@click.argument("id")
@click.option("--purge", is_flag=True, help="Erase its text everywhere, for good.")
@click.option("--team", is_flag=True, help="Propose to a teammate that their correction ends.")
@click.option("--yes", is_flag=True, help="Purge without asking.")
@json_option
@project_option
def forget(id: str, purge: bool, team: bool, yes: bool, as_json: bool) -> None:
    """Take a memory out of every answer. Only --purge cannot be undone.

    \b
    Examples:
      vecmory forget 7g2kq0m4xd
      vecmory forget 7g2kq0m4xd --purge
    """
    if is_item(item := render.printable(id).strip().strip("[]").lower()):
        _forget_item(item, purge=purge, yes=yes, as_json=as_json)
        return
    with opened(changes=not purge) as workspace:
        if purge:
            _, memory = workspace.find(id)
            click.echo(f"This erases {purge_extent(workspace, actor(), id)}.", err=True)
            question = f"Erase {render.line(memory, 80)} for good?"
            if not (yes or click.confirm(question, err=True)):
                raise click.Abort
            message = f"Purged {', '.join(purge_memory(workspace, actor(), id))}."
        else:
            memory, entry = curate.forget(workspace, actor(), id, for_all=team)
            message = f"Forgot {render.line(memory, 80)}\nTo undo: vecmory revert {entry}"
            if memory.is_teammates_rule:
                message += f"\n{_whom_it_reaches(memory, is_proposed=team)}"
        _, memory = workspace.find(id)
    if as_json:
        say_json(memory)
    else:
        say(message)


def _whom_it_reaches(rule: Record, *, is_proposed: bool) -> str:
    if is_proposed:
        return f"It ends for everyone if {rule.author} agrees."
    return f"That is for you alone. To propose it to {rule.author}: vecmory forget {rule.id} --team"


def _forget_item(id: str, *, purge: bool, yes: bool, as_json: bool) -> None:
    with opened(changes=not purge) as workspace:
        row = items.find(workspace, id)
        name = f"[{id}] {render.one_line(row.name, 80)}"
        if purge:
            if not (yes or click.confirm(f"Erase every value of {name} for good?", err=True)):
                raise click.Abort
            items.erase(workspace, actor(), row)
            message = f"Purged {id}."
        else:
            entry = items.delete(workspace, actor(), row)
            message = f"Forgot {name}\nTo undo: vecmory revert {entry}"
    if as_json:
        say_json({"id": id, "state": "purged" if purge else "forgotten"})
    else:
        say(message)


@click.command("forget-log")
@click.option("--all", "everywhere", is_flag=True, help="In every project.")
@click.option("--yes", is_flag=True, help="Delete without asking.")
@project_option
def forget_log(everywhere: bool, yes: bool) -> None:
    """Delete the conversation log, and what activity quotes, for good. Memories stay.

    \b
    Examples:
      vecmory forget-log
      vecmory forget-log --all
    """
    if actor().source == "agent":
        raise InputError("this cannot be undone, so only a person may delete the log")
    with opened() as workspace:
        own = workspace.folder("project")
        folders = list(own.parent.glob("*/")) if everywhere else [own]
        turns = render.count(logged_turns(workspace, folders), "logged turn")
        place = render.count(len(folders), "project") if everywhere else "this project"
        click.echo(f"This deletes {turns}, and the quotes in activity, in {place}.", err=True)
        if not (yes or click.confirm("Delete them for good?", err=True)):
            raise click.Abort
        erase_logs(workspace, folders)
    say(f"Deleted {turns}.")


@click.command()
@click.option("-n", "limit", type=click.IntRange(1, 10**6), default=30, help="How many entries.")
@click.option("--session", metavar="ID", help="Only what one host session or import wrote.")
@json_option
@project_option
def log(limit: int, session: str | None, as_json: bool) -> None:
    """Read the journal of changes, newest first.

    \b
    Example:
      vecmory log -n 10
    """
    with opened() as workspace:
        entries = browse.latest(workspace, limit, session)
    if as_json:
        say_json([entry for entry, _ in entries])
        return
    if not entries:
        say("The journal is empty.")
    for entry, words in entries:
        more = f" and {entry.size - 1:,} more" if entry.size > 1 else ""
        say(browse.describe(entry))
        say(f"    [{entry.memory}] {render.one_line(words, 80)}{more}")


@click.command()
@click.argument("id")
@json_option
@project_option
def revert(id: str, as_json: bool) -> None:
    """Undo a journal entry, or all that a host session, an import or a teammate wrote.

    \b
    Examples:
      vecmory revert q5w8e1r4t7
      vecmory revert import-b3n6m9k2h5
      vecmory revert "author:Ana Lima"
    """
    with opened(changes=True) as workspace:
        touched = undo.changed(undo.revert(workspace, actor(), id))
    item_count = sum(map(is_item, touched))
    memory_count = len(touched) - item_count
    if as_json:
        say_json({"memories": memory_count} | ({"items": item_count} if item_count else {}))
    elif item_count:
        say(f"Reverted: {render.count(item_count, 'item')}.")
    else:
        say(f"Reverted: {render.memories(memory_count)}.")


@click.command()
@click.option("--days", type=click.IntRange(0, 36_500), help="Age in days; 90 unless set.")
@click.option("--dry-run", is_flag=True, help="Only show what would be archived.")
@json_option
@project_option
def prune(days: int | None, dry_run: bool, as_json: bool) -> None:
    """Archive what is old and was never recalled.

    It spares corrections, failures, what a person entered and members of causal chains.

    \b
    Example:
      vecmory prune --dry-run
    """
    with opened() as workspace:
        age = workspace.settings().prune_after_days if days is None else days
        if days is None and not age:
            raise InputError("prune_after_days is 0, which turns pruning off; give --days")
        pruned = upkeep.prune(workspace, actor(), age, dry_run=dry_run)
    if as_json:
        say_json(pruned)
        return
    for memory in pruned.memories:
        say(render.line(memory, 100))
    done = "Would archive" if dry_run else "Archived"
    say(f"{done} {render.memories(len(pruned.memories))}.")
    for entry in pruned.entries:
        say(f"To undo: vecmory revert {entry}")


@click.command()
@click.argument("id")
@project_option
def accept(id: str) -> None:
    """Put a candidate into force. `forget` dismisses one.

    \b
    Example:
      vecmory list --state candidate
      vecmory accept 7g2kq0m4xd
    """
    with opened(changes=True) as workspace:
        curate.accept(workspace, actor(), id)
        _, memory = workspace.find(id)
    say(f"Accepted {render.line(memory, 100)}")


@click.command("not-relevant")
@click.argument("id")
@project_option
def not_relevant(id: str) -> None:
    """Keep a memory from objecting again to reports like the last one that it objected to.

    \b
    Example:
      vecmory not-relevant 7g2kq0m4xd
    """
    with opened(changes=True) as workspace:
        for muted in curate.dismiss(workspace, actor(), id):
            say(f"[{muted}] will not object to the like again.")


@click.command()
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@project_option
def ui(no_browser: bool) -> None:
    """Review and curate memories in your browser, until you stop it with Ctrl-C.

    \b
    Example:
      vecmory ui
    """
    from vecmory_mcp.web.serving import serve

    def announce(link: str) -> None:
        say(link)
        sys.stdout.flush()
        if not no_browser:
            click.launch(link)

    serve(chosen_project() or Path.cwd(), announce)


COMMANDS = (forget, forget_log, log, revert, prune, accept, not_relevant, ui)
