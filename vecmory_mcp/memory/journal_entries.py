"""The latest changes to memory, over both stores."""

from vecmory_mcp import render
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import FROM_TEAM, is_item
from vecmory_mcp.store.journal import Entry
from vecmory_mcp.store.store import Store


def latest(workspace: Workspace, limit: int, session: str | None = None) -> list[tuple[Entry, str]]:
    """The latest journal entries, each with the words for the first thing that it touched."""
    session = session and render.printable(session)
    found = [
        (entry, words)
        for store in workspace.stores()
        for entry in store.journal.latest(limit, session)
        if (words := subject(store, entry)) is not None
    ]
    return sorted(found, key=lambda pair: pair[0].at, reverse=True)[:limit]


def subject(store: Store, entry: Entry) -> str | None:
    """A memory's text, or an item's name."""
    if is_item(entry.memory):
        row = store.items.get(entry.memory)
        return row.name if row else ""
    memory = store.memories.get(entry.memory)
    return memory.text if memory else None


def describe(entry: Entry) -> str:
    session = f", session {entry.session}" if entry.session else ""
    when = entry.at[:16].replace("T", " ")
    way = f"{entry.author} in the team" if entry.way == FROM_TEAM else entry.way
    return f"{entry.id}  {when}  {entry.action} by {entry.source} ({way}{session})"
