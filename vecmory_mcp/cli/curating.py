"""Seeing what happened, and taking it back."""

import sys
from dataclasses import asdict
from pathlib import Path

import click

from vecmory_mcp import clock, render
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
from vecmory_mcp.memory import consult, curate, journal_entries, tally, undo, upkeep
from vecmory_mcp.memory.purge import purge as purge_memory
from vecmory_mcp.store.activity import ActKind

_ACT_NAMES: dict[ActKind, str] = {
    "brief": "Briefs",
    "injection": "Injections",
    "objection": "Objections",
    "stop": "Calls stopped",
}


@click.command()
@click.argument("id")
@click.option("--purge", is_flag=True, help="Erase its text everywhere, for good.")
@click.option("--yes", is_flag=True, help="Purge without asking.")
@json_option
@project_option
def forget(id: str, purge: bool, yes: bool, as_json: bool) -> None:
    """Take a memory out of every answer. Only --purge cannot be undone.

    \b
    Examples:
      vecmory forget 7g2kq0m4xd
      vecmory forget 7g2kq0m4xd --purge
    """
    with opened(changes=not purge) as workspace:
        if purge:
            question = f"Erase {render.line(workspace.find(id)[1], 80)} for good?"
            if not (yes or click.confirm(question, err=True)):
                raise click.Abort
            message = f"Purged {', '.join(purge_memory(workspace, actor(), id))}."
        else:
            memory, entry = curate.forget(workspace, actor(), id)
            message = f"Forgot {render.line(memory, 80)}\nTo undo: vecmory revert {entry}"
        say_json(workspace.find(id)[1]) if as_json else say(message)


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
        entries = journal_entries.latest(workspace, limit, session)
    if as_json:
        return say_json([entry for entry, _ in entries])
    for entry, memory in entries:
        more = f" and {entry.size - 1:,} more" if entry.size > 1 else ""
        say(
            journal_entries.describe(entry),
            f"    [{memory.id}] {render.one_line(memory.text, 80)}{more}",
        )
    return None if entries else say("The journal is empty.")


@click.command()
@click.argument("id")
@json_option
@project_option
def revert(id: str, as_json: bool) -> None:
    """Undo a journal entry, or all that a host session or an import wrote.

    \b
    Examples:
      vecmory revert q5w8e1r4t7
      vecmory revert import-b3n6m9k2h5
    """
    with opened(changes=True) as workspace:
        touched = undo.memories_changed(undo.revert(workspace, actor(), id))
    say_json({"memories": touched}) if as_json else say(f"Reverted: {render.memories(touched)}.")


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
        return say_json(pruned)
    done = "Would archive" if dry_run else "Archived"
    return say(
        *(render.line(memory, 100) for memory in pruned.memories),
        f"{done} {render.memories(len(pruned.memories))}.",
        *(f"To undo: vecmory revert {entry}" for entry in pruned.entries),
    )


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
        say(f"Accepted {render.line(workspace.find(id)[1], 100)}")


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
@click.option("--days", type=click.IntRange(1, 90), default=30, show_default=True)
@json_option
@project_option
def stats(days: int, as_json: bool) -> None:
    """Show what memory said lately, what that cost, and what you had to repeat.

    \b
    Example:
      vecmory stats --days 7
    """
    with opened() as workspace:
        found = tally.stats(workspace, days)
        with consult.calls(workspace) as ledger:
            usage = ledger.usage(workspace.project.id, since=clock.ago(days=days))
    totals: dict[str, object] = {
        d: {"times": found.times[d], "characters": found.characters[d]} for d in _ACT_NAMES
    }
    if as_json:
        repeated = [asdict(memory) | {"again": times} for memory, times in found.repeated]
        return say_json(totals | {"llm": usage, "repeated": repeated})
    say(f"{f'Last {days} days':<16}{'times':>8}{'characters':>12}")
    say(
        *(
            f"{name:<16}{found.times[d]:>8,}{found.characters[d]:>12,}"
            for d, name in _ACT_NAMES.items()
        )
    )
    if usage.calls:
        say(
            f"{'Model calls':<16}{usage.calls:>8,}{usage.characters_sent:>12,} sent, "
            f"{usage.characters_received:,} received; {usage.failed:,} failed"
        )
    for kind in ("objection", "stop"):
        if acts := [act for act in found.acts if act.kind == kind][:5]:
            say("", f"Latest {_ACT_NAMES[kind].lower()}:")
            for act in acts:
                trigger = render.one_line(act.trigger, 100) or "(purged)"
                say(f"  {clock.day(act.at)} [{act.memories[0]}] on: {trigger}")
    say("", "Corrections that you had to repeat after vecmory knew them:")
    lines = [f"  {render.count(n, 'time')}: {render.line(m, 100)}" for m, n in found.repeated]
    return say(*lines or ["  none"])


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


COMMANDS = (forget, log, revert, prune, accept, not_relevant, stats, ui)
