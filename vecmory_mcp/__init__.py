"""Memory for coding agents that objects when they repeat what failed or was corrected."""

from vecmory_mcp.errors import VecmoryError
from vecmory_mcp.memory import Memory
from vecmory_mcp.records import Hit, Record

__all__ = ["Hit", "Memory", "Record", "VecmoryError"]
