"""The memory that someone means by an id, as they typed or pasted it."""

from collections.abc import Iterable

from vecmory_mcp import render
from vecmory_mcp.errors import InputError
from vecmory_mcp.records import TURN_ID, Record, is_item
from vecmory_mcp.store.store import Store


def find(stores: Iterable[Store], id: str) -> tuple[Store, Record]:
    wanted = render.printable(str(id)).strip().strip("[]")
    for store in stores:
        if memory := store.memories.get(wanted) or store.memories.get(wanted.lower()):
            return store, memory
    if wanted.startswith(TURN_ID):
        raise InputError(f"{wanted[:40]!r} is a turn of the conversation log, not a memory")
    if is_item(wanted):
        raise InputError(f"{wanted[:40]!r} is an item of a LangGraph store, not a memory")
    raise InputError(f"there is no memory {wanted[:40]!r} here; recall or list shows the ids")
