"""Memories by id or by text, in any state and either store."""

from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import Record


def by_id(workspace: Workspace, ids: list[str]) -> dict[str, Record]:
    found: dict[str, Record] = {}
    for store in workspace.stores():
        found |= store.memories.by_id(ids)
    return found


def by_text(workspace: Workspace, text: str) -> list[Record]:
    """Those with this text or wording, in any state and either scope."""
    return [memory for store in workspace.stores() for memory in store.memories.by_text(text)]


def as_they_are_now(workspace: Workspace, memories: list[Record]) -> list[Record]:
    current = by_id(workspace, [memory.id for memory in memories]) if memories else {}
    return [current[memory.id] for memory in memories if memory.id in current]
