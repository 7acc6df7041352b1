"""How each host's own client is run as a bare model: no tools, hooks, rule files or transcript.

Clients read mentions in a request: `@path` brings in a file, Codex's `$name` a skill, and a leading
`/` is a command. So a request starts with our own words, and escapes `@` and `$` in anyone else's.
"""

from vecmory_mcp.llm.clients import claude_code, codex, copilot_cli, gemini_cli, opencode
from vecmory_mcp.llm.clients.client import Client

CLIENTS: dict[str, Client] = {
    "claude-code": claude_code.CLIENT,
    "codex": codex.CLIENT,
    "copilot-cli": copilot_cli.CLIENT,
    "gemini-cli": gemini_cli.CLIENT,
    "opencode": opencode.CLIENT,
}
"""By host name."""

HOST_SESSION_VARIABLES = {name for client in CLIENTS.values() for name in client.session_variables}
