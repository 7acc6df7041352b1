"""What memory says, and when. The same code serves every host, by command or through MCP."""

from dataclasses import replace
from importlib import import_module

from vecmory_mcp import clock, words
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.moments.event import Event, Moment, Reply
from vecmory_mcp.moments.session import KEPT_REPORT, Session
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
_CARRYING_CONTEXT: tuple[Moment, ...] = ("prompt", "tool_failed", "tool_passed")
_TURN_ENDED = "turn ended"


def respond(workspace: Workspace, settings: Settings, event: Event) -> Reply:
    session = Session(workspace, settings, event)
    _keep_turns_apart(session)
    brief = _brief_on_arrival(session)
    reply = _reply(session)
    if brief.text:
        text = f"{brief.text}\n{reply.text}".strip()
        reply = Reply(text, reply.notice or brief.notice, (*brief.alerts, *reply.alerts))
    pending = workspace.take_notices()
    if event.moment in _SHOWING_NOTICES and event.shows_notices:
        once = [notice for notice in pending if session.claim(f"told:{notice}")]
        return replace(reply, alerts=(*reply.alerts, *once, *session.activity.take_notices()))
    return reply


def _reply(session: Session) -> Reply:
    module, function = _RESPONDERS[session.event.moment]
    reply: Reply = getattr(import_module(f"{__name__}.{module}"), function)(session)
    return reply


def _keep_turns_apart(session: Session) -> None:
    """Where turns have no names, the same words after the end of one are a new turn."""
    event = session.event
    if event.moment in ("response", "report"):
        session.put(_TURN_ENDED, clock.now())
    elif event.moment == "prompt" and not event.turn and (ended := session.note(_TURN_ENDED)):
        session.event = replace(event, turn=words.digest(f"{ended} {event.text}"))
    elif event.moment == "before_tool" and event.report_comes_apart:
        session.take(KEPT_REPORT)  # what was said before a call was not the report


def _brief_on_arrival(session: Session) -> Reply:
    """The brief of a repository that the agent has come to since the session began."""
    event = session.event
    if not event.has_moved or event.moment not in _CARRYING_CONTEXT or event.reply_may_be_dropped:
        return Reply()
    if session.note(f"brief:{event.agent}"):
        return Reply()
    return _reply(Session(session.workspace, session.settings, replace(event, moment="start")))
