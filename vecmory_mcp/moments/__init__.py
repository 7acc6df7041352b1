"""What memory says, and when. The same code serves every host, by command or through MCP."""

from dataclasses import replace
from importlib import import_module

from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.moments.event import Event, Moment, Reply
from vecmory_mcp.moments.session import Session
from vecmory_mcp.settings import Settings

# By name, as a command hook has time to import only its own.
_RESPONDERS: dict[Moment, tuple[str, str]] = {
    "start": ("brief", "respond"),
    "prompt": ("prompt", "respond"),
    "before_tool": ("tools", "before"),
    "tool_failed": ("tools", "failed"),
    "tool_passed": ("tools", "passed"),
    "response": ("report", "keep"),
    "report": ("report", "respond"),
}
_SHOWING_NOTICES: tuple[Moment, ...] = ("start", "prompt", "report")


def respond(workspace: Workspace, settings: Settings, event: Event) -> Reply:
    session = Session(workspace, settings, event)
    module, function = _RESPONDERS[event.moment]
    reply: Reply = getattr(import_module(f"{__name__}.{module}"), function)(session)
    pending = workspace.take_notices()
    if event.moment in _SHOWING_NOTICES and event.shows_notices:
        once = [notice for notice in pending if session.claim(f"told:{notice}")]
        return replace(reply, alerts=(*reply.alerts, *once, *session.activity.take_notices()))
    return reply
