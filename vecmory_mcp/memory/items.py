"""What a person can do with a LangGraph store's item, given its id from the journal."""

from vecmory_mcp.errors import InputError
from vecmory_mcp.memory import purge
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import Actor
from vecmory_mcp.store import items
from vecmory_mcp.store.items import Row
from vecmory_mcp.store.purges import Purge


def find(workspace: Workspace, id: str) -> Row:
    for store in workspace.stores():
        if row := store.items.get(id):
            return row
    raise InputError(f"there is no item {id[:40]!r} here; `vecmory log` shows the ids")


def delete(workspace: Workspace, actor: Actor, row: Row) -> str:
    """Returns the journal entry."""
    written = workspace.store().apply("delete", actor, [items.put(row.namespace, row.key, None)])
    if not written.operations:
        raise InputError(f"{row.id} is deleted already")
    return written.id


def erase(workspace: Workspace, actor: Actor, row: Row) -> None:
    """Destroy every value that an item has had, and its name."""
    purge.carry_out(workspace, "project", Purge([row.id], [], actor))
