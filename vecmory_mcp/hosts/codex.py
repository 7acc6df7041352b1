"""Codex CLI."""

import os
import re
from functools import partial
from pathlib import Path

from vecmory_mcp import settings
from vecmory_mcp.hosts import host
from vecmory_mcp.hosts.host import Addition, Host, Json, Payload
from vecmory_mcp.moments.event import Event, Moment

_MOMENTS: dict[str, Moment] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_tool",
    "PostToolUse": "tool_passed",
    "Stop": "report",
}
# Codex gives no exit code, so a failure has to be told from the output.
_FAILURE = (
    r"(?m)^(?:Traceback |FAILED |npm (?:ERR|error)|[\w.]{0,60}(?:Error|Exception)\b|make.{0,9}: \*)"
    r"|(?i:\b(?:error|fatal|panic)(?:\[\w+\]| \w+\d)?: )|: (?:No such file|command not found"
    r"|Permission denied|not found)"
)
_PASSED_TO_SERVER = ["VECMORY_HOME", settings.OFF_SWITCH, "XDG_DATA_HOME", "HF_HOME"]
# What a client that the server runs as a model needs to find its own login and reach its provider.
_PASSED_TO_CLIENT = [
    "CODEX_HOME",
    "CLAUDE_CONFIG_DIR",
    "GEMINI_CLI_HOME",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
    "CODEX_CA_CERTIFICATE",
    "SSL_CERT_FILE",
    "ALL_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "all_proxy",
    "https_proxy",
    "no_proxy",
]


def _folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def _recognises(payload: Payload) -> bool:
    return "turn_id" in payload or Path(payload.text("transcript_path")).name.startswith("rollout-")


def _read(payload: Payload) -> Event | None:
    name = payload.name("hook_event_name")
    if name not in _MOMENTS:
        return None
    text = payload.text("prompt", "tool_response", "last_assistant_message")
    has_failed = name == "PostToolUse" and re.search(_FAILURE, text)
    return Event(
        moment="tool_failed" if has_failed else _MOMENTS[name],
        name=name,
        folder=payload.folder(),
        session=payload.name("session_id"),
        agent=payload.name("agent_id"),
        turn=payload.name("turn_id"),
        text=text,
        fresh_context=payload.text("source") in ("compact", "clear"),
        continuing=payload.flag("stop_hook_active"),
        loaded_rules=("AGENTS.md",),
        **payload.tool_call(),
    )


def _additions(launcher: list[str], hooks: Json) -> list[Addition]:
    config = _folder() / "config.toml"
    server = host.server_entry(launcher) | {"env_vars": _PASSED_TO_SERVER + _PASSED_TO_CLIENT}
    allowed = {"tools": {tool: {"approval_mode": "approve"} for tool in host.HARMLESS_TOOLS}}
    return [
        Addition(_folder() / "hooks.json", hooks),
        Addition(config, {"mcp_servers": {host.SERVER: server}}),
        Addition(config, {"mcp_servers": {host.SERVER: allowed}}, is_permission=True),
    ]


HOST = Host(
    name="codex",
    program="codex",
    folder=_folder,
    recognises=_recognises,
    read=_read,
    write=partial(host.nested_reply, blocks_report=True),
    additions=_additions,
    advice="Codex skips new hooks until you approve them: start it and review them with /hooks.",
)
