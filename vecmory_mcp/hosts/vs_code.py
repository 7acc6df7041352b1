"""VS Code's own agent. Nothing is installed for it, but it runs Claude Code's command hooks."""

from vecmory_mcp.conversations.event import Event, Moment, Reply
from vecmory_mcp.hosts import host
from vecmory_mcp.hosts.host import Dialect, Json, Payload

_MOMENTS: dict[str, Moment] = {"SessionStart": "start", "SubagentStart": "start", "Stop": "report"}


def _recognises(payload: Payload) -> bool:
    if "hookEventName" in payload:
        return True
    # Other versions name the event as Claude Code does, and add a timestamp as Gemini CLI does.
    name = payload.name("hook_event_name")
    is_start = name == "SessionStart" and payload.text("source") == "new"
    is_its_own = name.startswith("Subagent") or name == "Stop" or is_start
    is_copilot_clis = "COPILOT_PROJECT_DIR" in payload.environment  # the payloads are the same
    return "timestamp" in payload and is_its_own and not is_copilot_clis


def _read(payload: Payload) -> Event | None:
    name = payload.name("hookEventName", "hook_event_name")
    if name not in _MOMENTS or not payload.text("cwd"):  # a window with no folder open
        return None
    return Event(
        moment=_MOMENTS[name],
        name=name,
        folder=payload.folder(),
        session=payload.name("sessionId", "session_id"),
        agent=payload.name("agent_id"),
        text=_report(payload) if name == "Stop" else "",
        continuing=payload.flag("stop_hook_active"),
        shows_notices=name != "SubagentStart",
        loaded_rules=("AGENTS.md", "CLAUDE.md", ".github/*instructions.md"),
    )


def _report(payload: Payload) -> str:
    for row in payload.transcript_backwards():
        if row.text("type") == "user.message":
            break
        if row.text("type") == "assistant.message":
            return row.part("data").text("content")
    return ""


def _write(event: Event, reply: Reply) -> Json:
    output = host.nested_reply(event, reply, blocks_report=False)
    if event.moment == "report" and reply.text:
        block = {"hookEventName": event.name, "decision": "block", "reason": reply.text}
        output["hookSpecificOutput"] = block
    return output


DIALECT = Dialect(name="vs-code", recognises=_recognises, read=_read, write=_write)
