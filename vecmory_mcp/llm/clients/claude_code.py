"""Claude Code as a bare model."""

from pathlib import Path

from vecmory_mcp.llm.clients.client import SYSTEM_PROMPT, Client, Invocation


def _invoke(_folder: Path) -> Invocation:
    bare = ("--safe-mode", "--tools", "", "--no-session-persistence")
    arguments = ("-p", *bare, "--system-prompt", SYSTEM_PROMPT, "--model", "haiku")
    # Even with no tools, it would attach any file that the request mentions.
    return Invocation(arguments, {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"})


CLIENT = Client(
    invoke=_invoke,
    login_variables=("CLAUDE_CONFIG_DIR",),
    session_variables=(
        "CLAUDECODE",
        "CLAUDE_CODE_CHILD_NOTES_DIR",
        "CLAUDE_CODE_CHILD_SESSION",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS",
        "CLAUDE_CODE_MESSAGING_SOCKET",
        "CLAUDE_CODE_MESSAGING_TOKEN",
        "CLAUDE_CODE_SESSION_ATTENDED",
        "CLAUDE_CODE_SESSION_ID",
        "CLAUDE_CODE_SSE_PORT",
        "CLAUDE_ENV_FILE",
        "CLAUDE_PID",
        "CLAUDE_PROJECT_DIR",
    ),
)
