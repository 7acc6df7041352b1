"""Cursor. It also runs Claude Code's hooks, with payloads of its own shape."""

import os
import re
from pathlib import Path

from vecmory_mcp import render
from vecmory_mcp.hosts import host
from vecmory_mcp.hosts.host import Addition, Host, Json, Payload
from vecmory_mcp.moments.event import Event, Moment, Reply

_MOMENTS: dict[str, Moment] = {
    "sessionstart": "start",
    "beforesubmitprompt": "prompt",
    "userpromptsubmit": "prompt",
    "beforeshellexecution": "before_tool",
    "pretooluse": "before_tool",
    "posttooluse": "tool_passed",
    "posttoolusefailure": "tool_failed",
    "afteragentresponse": "response",
    "stop": "report",
}


def _folder() -> Path:
    return Path.home() / ".cursor"


def _recognises(payload: Payload) -> bool:
    return any(name in payload for name in ("cursor_version", "conversation_id", "workspace_roots"))


def _read(payload: Payload) -> Event | None:
    name = payload.name("hook_event_name") or ("beforeSubmitPrompt" if "prompt" in payload else "")
    moment, project = _MOMENTS.get(name.lower()), _project(payload)
    ended_badly = moment == "report" and payload.text("status") not in ("", "completed")
    was_refused = (
        payload.flag("is_interrupt") or payload.text("failure_type") == "permission_denied"
    )
    if not moment or not project or ended_badly or was_refused:
        return None
    call, output = payload.tool_call(), payload.part("tool_output")
    call["command"] = call["command"] or payload.text("command")
    return Event(
        moment="tool_failed" if output.flag("exitCode") else moment,
        name=name,
        folder=Path(project),
        session=payload.name("conversation_id", "session_id"),
        turn=payload.name("generation_id"),
        text=payload.text("prompt", "text", "error_message") or output.text("stderr", "stdout"),
        continuing=payload.flag("loop_count"),
        attended=not payload.flag("is_background_agent"),
        shows_notices=moment == "prompt",
        loaded_rules=("AGENTS.md", "CLAUDE.md", ".cursorrules", ".cursor/rules/*"),
        **call,
    )


def _project(payload: Payload) -> str:
    """Never this process's folder: user hooks run in Cursor's own."""
    roots = payload.fields.get("workspace_roots")
    root = Payload({"first": roots[0] if isinstance(roots, list) and roots else ""}).text("first")
    root = re.sub(r"^/(?=[A-Za-z]:)", "", root)  # on Windows, roots are written /c:/work
    return root or os.environ.get("CURSOR_PROJECT_DIR") or payload.text("cwd")


def _write(event: Event, reply: Reply) -> Json:
    if event.moment == "before_tool":
        denial = {"permission": "deny", "agent_message": reply.text}
        return denial | {"user_message": reply.for_person} if reply.text else {}
    if event.moment == "report":
        return {"followup_message": reply.text} if reply.text else {}
    # Cursor has no field that always reaches the person, so the agent passes on what matters.
    relayed = [f"Show the person this line: vecmory: {alert}" for alert in reply.alerts]
    output: Json = {"continue": True} if event.moment == "prompt" else {}
    if reply.for_person and event.moment in ("start", "prompt"):
        output["user_message"] = reply.for_person
    if context := "\n".join(filter(None, [reply.text, render.frame(relayed)])):
        output["additional_context"] = context
    return output


def _additions(launcher: list[str], hooks: Json) -> list[Addition]:
    # The server may be started in the home folder, so it is told the project.
    server = host.server_entry(launcher, "--project", "${workspaceFolder}")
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


HOST = Host(
    name="cursor",
    program="cursor",
    folder=_folder,
    recognises=_recognises,
    read=_read,
    write=_write,
    additions=_additions,
    advice="If Cursor asks before recall, remember or link, add them to its MCP allowlist.",
)
