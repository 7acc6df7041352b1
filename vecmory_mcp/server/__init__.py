"""The MCP server: the only long-lived process, started and stopped by the host."""
