"""What can be done with a project's memories. Every way in goes through here."""

from vecmory_mcp.memory.library import Memory

__all__ = ["Memory"]
