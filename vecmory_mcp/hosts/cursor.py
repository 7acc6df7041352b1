"""Cursor. It also runs Claude Code's hooks, with payloads of its own shape."""

import os
import re
from pathlib import Path

from vecmory_mcp.conversations.event import Event, Moment, Reply, Unfinished
from vecmory_mcp.hosts import host
from vecmory_mcp.hosts.host import Addition, Host, Json, Payload

_MOMENTS: dict[str, Moment] = {
    "sessionstart": "start",
    "subagentstart": "start",
    "beforesubmitprompt": "prompt",
    "userpromptsubmit": "prompt",
    "beforeshellexecution": "before_tool",
    "pretooluse": "before_tool",
    "posttooluse": "tool_passed",
    "posttoolusefailure": "tool_failed",
    "afteragentresponse": "response",
    "stop": "report",
    "precompact": "compaction",
}
_MCP = "MCP:"


def _folder() -> Path:
    return Path.home() / ".cursor"


def _recognises(payload: Payload) -> bool:
    return any(name in payload for name in ("cursor_version", "conversation_id", "workspace_roots"))


def _drop_unset_variables() -> None:
    """For a variable that is not set, the server gets the placeholder itself, or an empty text."""
    for name in host.server_variables():
        if os.environ.get(name, "").lower() in ("", _placeholder(name).lower()):
            os.environ.pop(name, None)


def _placeholder(variable: str) -> str:
    return f"${{env:{variable}}}"


def _read(payload: Payload) -> Event | None:
    name = payload.name("hook_event_name") or ("beforeSubmitPrompt" if "prompt" in payload else "")
    moment, roots = _MOMENTS.get(name.lower()), _roots(payload)
    if not moment or not roots:
        return None
    output = payload.part("tool_output")
    if output.flag("exitCode"):
        moment = "tool_failed"
    elif moment == "report" and payload.text("status") not in ("", "completed"):
        moment = "response"  # an empty one: the turn is over, and there is nothing to check
    session = payload.name("conversation_id", "session_id", "parent_conversation_id")
    turn = payload.name("generation_id")
    text = payload.text("prompt", "text", "error_message")
    return Event(
        moment=moment,
        name=name,
        folder=roots[0],
        other_roots=tuple(roots[1:]),
        session=session,
        agent=payload.name("subagent_id"),
        turn="" if turn == session else turn,
        text=text or output.text("output") or output.output("stdout", "stderr"),
        outcome=_unfinished(payload),
        continuing=payload.flag("loop_count"),
        attended=not payload.flag("is_background_agent"),
        server_may_be_lost=True,
        report_comes_apart=True,
        reply_may_be_dropped=moment == "prompt",
        notes_come_after=True,
        shows_notices=moment == "prompt",
        notices_wait=moment != "prompt",
        loaded_rules=("AGENTS.md", "CLAUDE.md", ".cursorrules", ".cursor/rules/*"),
        **_tool_call(payload),
    )


def _unfinished(payload: Payload) -> Unfinished | None:
    if payload.text("failure_type") == "permission_denied":
        return "refused"
    return "interrupted" if payload.flag("is_interrupt") else None


def _roots(payload: Payload) -> list[Path]:
    """Never this process's folder: user hooks run in Cursor's own."""
    named = payload.environment.get(HOST.project_variable) or payload.text("cwd")
    return [_path(root) for root in payload.texts("workspace_roots") or [named] if root]


def _path(text: str) -> Path:
    return Path(re.sub(r"^/(?=[A-Za-z]:)", "", text))  # on Windows, it is written /c:/work


def _tool_call(payload: Payload) -> Json:
    tool = payload.name("tool_name")
    mcp_tool = tool.removeprefix(_MCP) if tool.startswith(_MCP) else ""
    call = payload.tool_call(shells=("Shell", "Bash"), mcp_tool=mcp_tool)
    call["command"] = call["command"] or payload.text("command")
    folder = payload.part("tool_input").text("cwd", "working_directory") or payload.text("cwd")
    if call["command"] and folder:
        call["cwd"] = _roots(payload)[0] / _path(folder)
    return call


def _write(event: Event, reply: Reply) -> Json:
    if event.moment == "before_tool":
        # The agent is given the first two. The documentation promises it the third.
        fields = ("user_message", "additional_context", "agent_message")
        denial = {"permission": "deny", **dict.fromkeys(fields, reply.for_model)}
        return denial if reply.text else {}
    if event.moment == "report":
        return {"followup_message": reply.text} if reply.text else {}
    # Cursor has no field that always reaches the person, so the agent passes on what matters.
    output: Json = {"continue": True} if event.moment == "prompt" else {}
    if reply.for_person and event.moment in ("start", "prompt"):
        output["user_message"] = reply.for_person
    if context := reply.relaying_alerts:
        output["additional_context"] = context
    return output


def _additions(launcher: list[str], hooks: Json) -> list[Addition]:
    # The server may be started in the home folder, so it is told the project.
    server = host.server_entry(launcher, "--project", "${workspaceFolder}")
    server["env"] = {name: _placeholder(name) for name in host.server_variables()}
    additions = [
        Addition(_folder() / "hooks.json", hooks),
        Addition(_folder() / "mcp.json", {"mcpServers": {host.SERVER: server}}),
    ]
    # A list in this file overrides the one in Cursor's settings, so it is extended but never begun.
    permissions = _folder() / "permissions.json"
    if permissions.exists() and b'"mcpAllowlist"' in permissions.read_bytes():
        allowed = [f"{host.SERVER}:{tool}" for tool in host.HARMLESS_TOOLS]
        additions.append(Addition(permissions, {"mcpAllowlist": allowed}, is_permission=True))
    return additions


HOST: Host = Host(
    name="cursor",
    program="cursor",
    folder=_folder,
    recognises=_recognises,
    read=_read,
    write=_write,
    silence="{}",  # an empty reply is logged as a failed hook
    additions=_additions,
    advice="If Cursor asks before recall, remember or link, add them to its MCP allowlist.",
    allows_comments=True,
    project_variable="CURSOR_PROJECT_DIR",
    prepare_server=_drop_unset_variables,
)
