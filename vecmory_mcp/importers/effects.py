"""Tells the person what an import will stop, and what of theirs it replaces."""

from vecmory_mcp import render, words
from vecmory_mcp.errors import describe
from vecmory_mcp.guards import checks
from vecmory_mcp.importers.run import Run
from vecmory_mcp.records import Record
from vecmory_mcp.store.state import PROJECT, Told

_WIDTH = 80


def tell_guard(run: Run, memory: Record | None) -> None:
    if memory and memory.avoid and memory.state == "active":
        guard = render.one_line(memory.avoid)
        is_usable = checks.stopped(memory.text, memory.avoid, memory.unless)
        effect = "stops" if is_usable else "has an unusable guard,"
        place = f" in {render.one_line(', '.join(memory.paths), _WIDTH)}" if memory.paths else ""
        run.workspace.notice(f"this import {effect} `{guard}`{place}: {_named(memory)}")
    if memory and memory.avoid_text and memory.state == "active":
        literal = render.one_line(memory.avoid_text)
        run.workspace.notice(f"this import stops the text `{literal}`: {_named(memory)}")
    if memory and memory.state == "active":
        for effect in checks.effects(memory):
            run.workspace.notice(f"this import {effect}: {_named(memory)}")


def tell_replaced(run: Run, older: Record, newer: Record | None) -> None:
    if newer:
        run.workspace.notice(f"this import replaces {_named(older)} with {_named(newer)}")


def tell_kept(run: Run, own: Record, imported: Record) -> None:
    run.workspace.notice(
        f"your {_named(own)} stays in force, and not {_named(imported)}, which has the same key"
    )


def tell_unreadable(run: Run, name: str, error: Exception) -> None:
    """Once for each file, where no command is there to print it."""
    activity = run.workspace.activity()
    if Told(activity, PROJECT, f"unreadable {words.digest(name)}").create():
        cause = describe(error).removesuffix("; nothing was imported")
        activity.leave_notice(f"skipped a rule file: {render.one_line(cause, 300)}")


def _named(memory: Record) -> str:
    return f'[{memory.id}] "{render.one_line(memory.text, _WIDTH)}"'
