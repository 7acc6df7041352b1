"""Codex CLI."""

import os
import re
from functools import partial
from itertools import islice
from pathlib import Path

from vecmory_mcp.conversations.event import Event, Moment
from vecmory_mcp.hosts import edits, host
from vecmory_mcp.hosts.host import Addition, Host, Json, Payload

_MOMENTS: dict[str, Moment] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_tool",
    "PostToolUse": "tool_passed",
    "Stop": "report",
}
# An ephemeral session has no transcript to give the exit code, so the output must tell.
_FAILURE = (
    r"(?m)^(?:Traceback |FAILED |npm (?:ERR|error)|[\w.]{0,60}(?:Error|Exception)\b|make.{0,9}: \*)"
    r"|(?i:\b(?:error|fatal|panic)(?:\[\w+\]| \w+\d)?: )|: (?:No such file|command not found"
    r"|Permission denied|not found)"
)
_PATCH_IN_SHELL = r"(?s)\bapply_?patch\b[^\n]{0,200}\s*?(\*\*\* Begin Patch.*\*\*\* End Patch)"
_ROWS_READ = 100


def _folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def _recognises(payload: Payload) -> bool:
    if "turn_id" in payload:
        return True
    # A session's start has no turn, and an ephemeral session has no transcript either.
    if transcript := payload.text("transcript_path"):
        return Path(transcript).name.startswith("rollout-")
    is_start = payload.name("hook_event_name") == "SessionStart"
    return is_start and "model" in payload and "permission_mode" in payload


def _read(payload: Payload) -> Event | None:
    name = payload.name("hook_event_name")
    if name not in _MOMENTS:
        return None
    text = payload.text("prompt", "tool_response", "last_assistant_message")
    has_failed = name == "PostToolUse" and _has_failed(payload, text)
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
        attended=name.endswith("ToolUse") or not _is_scripted(payload),
        loaded_rules=("AGENTS.md",),
        **_tool_call(payload),
    )


def _has_failed(payload: Payload, output: str) -> bool:
    """The hook gets no exit code, but the transcript has it by then."""
    call = payload.name("tool_use_id")
    rows = islice(payload.transcript_backwards(), _ROWS_READ)
    for item in (row.part("payload").part("item") for row in rows):
        if item.name("id") == call and isinstance(code := item.fields.get("exit_code"), int):
            return code != 0
    from vecmory_mcp.conversations import outcomes  # most sessions have a transcript

    line = payload.part("tool_input").text("command", "cmd")
    return bool(re.search(_FAILURE, output)) or outcomes.is_red(line, output)


def _is_scripted(payload: Payload) -> bool:
    """Only the first row of the transcript tells `codex exec` from a person.

    The prompts that Codex writes for itself, as for a title, run with no transcript.
    """
    if payload.fields.get("transcript_path", "") is None:
        return True
    return payload.transcript_heading().part("payload").text("source") == "exec"


def _tool_call(payload: Payload) -> Json:
    tool = payload.name("tool_name")
    call = payload.tool_call(shells=("Bash", "shell"), mcp_tool=host.after_server(tool))
    given = payload.part("tool_input").whole_text("command", "cmd", "input", "patch")
    if tool == "apply_patch":
        return call | _patching(given, payload.folder())
    if not call["command"]:
        return call
    if "*** End Patch" in given and (patch := re.search(_PATCH_IN_SHELL, given)):
        folder = payload.folder() / edits.folder_moved_to(call["command"])
        rest = Payload({"command": given.replace(patch[1], "")}).text("command")
        return call | _patching(patch[1], folder) | {"command": rest, "read": ()}
    return call


def _patching(patch: str, folder: Path) -> Json:
    from vecmory_mcp.hosts import patches  # most calls are commands

    return patches.tool_call(patch, folder)


def _additions(launcher: list[str], hooks: Json) -> list[Addition]:
    config = _folder() / "config.toml"
    server = host.server_entry(launcher) | {"env_vars": host.server_variables()}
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
    uses_powershell=True,
    session_key="sessionId",
)
