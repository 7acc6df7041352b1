"""The coding agents that vecmory runs in: their payloads, their replies and their settings."""

from vecmory_mcp.hosts import claude_code, codex, copilot_cli, cursor, gemini_cli, opencode, vs_code
from vecmory_mcp.hosts.host import Dialect, Host

HOSTS: tuple[Host, ...] = (
    opencode.HOST,
    cursor.HOST,
    copilot_cli.HOST,
    gemini_cli.HOST,
    codex.HOST,
    claude_code.HOST,
)
# In the order in which they are asked to recognise a payload. The last takes whatever is left.
DIALECTS: tuple[Dialect, ...] = (vs_code.DIALECT, *HOSTS)
