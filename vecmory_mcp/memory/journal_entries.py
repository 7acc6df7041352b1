"""The latest changes to memory, over both stores."""

from vecmory_mcp import render
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import FROM_TEAM, Record
from vecmory_mcp.store.journal import Entry


def latest(
    workspace: Workspace, limit: int, session: str | None = None
) -> list[tuple[Entry, Record]]:
    """The latest journal entries, each with the first memory that it touched."""
    session = session and render.printable(session)
    found = [
        (entry, memory)
        for store in workspace.stores()
        for entry in store.journal.latest(limit, session)
        if (memory := store.memories.get(entry.memory))
    ]
    return sorted(found, key=lambda pair: pair[0].at, reverse=True)[:limit]


def describe(entry: Entry) -> str:
    session = f", session {entry.session}" if entry.session else ""
    when = entry.at[:16].replace("T", " ")
    way = f"{entry.author} in the team" if entry.way == FROM_TEAM else entry.way
    return f"{entry.id}  {when}  {entry.action} by {entry.source} ({way}{session})"
