"""Memory for coding agents that objects when they repeat what failed or was corrected."""

from typing import TYPE_CHECKING

from vecmory_mcp.errors import VecmoryError
from vecmory_mcp.records import Hit, Record

if TYPE_CHECKING:
    from vecmory_mcp.library import Memory

__all__ = ["Hit", "Memory", "Record", "VecmoryError"]


def __getattr__(name: str) -> "type[Memory]":
    # Every hook imports this package, and none needs the library.
    if name != "Memory":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from vecmory_mcp.library import Memory

    return Memory
