"""What memory says, and when. The same code serves every host, by command or through MCP."""

import os
from contextlib import suppress
from dataclasses import replace

from vecmory_mcp import dead_ends, words
from vecmory_mcp.conversations import work
from vecmory_mcp.conversations.event import Event, Moment, Reply
from vecmory_mcp.conversations.session import Session
from vecmory_mcp.errors import StoreError
from vecmory_mcp.settings import TEAM_VARIABLE, Settings
from vecmory_mcp.workspace import Workspace

_SHOWING_NOTICES: tuple[Moment, ...] = ("start", "prompt", "report")
_AROUND_A_CALL: tuple[Moment, ...] = ("before_tool", "tool_failed", "tool_passed")
_CARRYING_CONTEXT: tuple[Moment, ...] = ("prompt", "tool_failed", "tool_passed")
_COMPACTED = "compacted"  # in place of the fingerprint of a brief that the agent has lost


def respond(workspace: Workspace, settings: Settings, event: Event) -> Reply:
    if event.moment == "start" and os.environ.get(TEAM_VARIABLE):
        from vecmory_mcp.moments import first_pull

        first_pull.wait_for(workspace)
    session = Session(workspace, settings, event)
    _keep_turns_apart(session)
    run = None
    with suppress(StoreError):  # a guard must hold even where nothing can be recorded
        run = work.note(session)
    if event.outcome in ("refused", "interrupted"):
        return Reply()
    _follow_edits(session)
    brief = _missing_brief(session)
    reply = _with_note_on_files(session, _with_note_on_lines(session, _reply(session)))
    reply = _with_working_form(session, run, reply)
    if event.moment == "report" and not event.agent:
        _judge_checks(session)
        reply = _with_causes_in_rule_files(session, reply)
    if event.moment == "before_tool" and reply.text:
        with suppress(StoreError):
            work.note_stop(session)
    if event.notes_come_after and event.moment in _AROUND_A_CALL:
        reply = _with_note_moved(session, reply)
    if brief.text:
        text = f"{brief.text}\n{reply.text}".strip()
        alerts = (*brief.alerts, *reply.alerts)
        reply = Reply(text, reply.notice or brief.notice, alerts, reply.note)
    pending = workspace.take_notices()
    if event.moment in _SHOWING_NOTICES and event.shows_notices:
        once = [notice for notice in pending if session.mark_told(notice)]
        return replace(reply, alerts=(*reply.alerts, *once, *session.activity.take_notices()))
    if event.notices_wait and reply.alerts:
        with suppress(StoreError):  # an objection must not be lost for a line
            for alert in reply.alerts:
                session.activity.leave_notice(alert)
        return replace(reply, alerts=())
    return reply


def _reply(session: Session) -> Reply:
    """Imports only what this moment needs, as a command hook has no time for the rest."""
    match session.event.moment:
        case "start":
            from vecmory_mcp.moments import brief

            return brief.respond(session)
        case "prompt":
            from vecmory_mcp.moments import prompt

            return prompt.respond(session)
        case "plan":
            from vecmory_mcp.moments import report

            return report.respond_to_plan(session)
        case "before_tool":
            from vecmory_mcp.moments import tools

            return tools.before(session)
        case "tool_failed":
            from vecmory_mcp.moments import tools

            return tools.failed(session)
        case "tool_passed":
            from vecmory_mcp.moments import tools

            return tools.passed(session)
        case "response":
            from vecmory_mcp.moments import report

            return report.keep(session)
        case "report":
            from vecmory_mcp.moments import report

            return report.respond(session)
        case "compaction":
            session.begin_context()
            session.brief.fingerprint.set(_COMPACTED)
            return Reply()


def _with_note_on_lines(session: Session, reply: Reply) -> Reply:
    event = session.event
    goes_ahead = event.moment == "before_tool" and not reply.text
    if not (goes_ahead and session.settings.before_tool and (event.edits or "<<" in event.command)):
        return reply
    rules = [rule for rule in session.workspace.enforceable() if rule.avoid_pattern]
    if not rules:
        return reply
    from vecmory_mcp.corrections import patterns

    noted = patterns.note(session, rules)
    note = f"{reply.note}\n{noted.note}".strip()
    return replace(reply, notice=reply.notice or noted.notice, note=note)


def _with_note_on_files(session: Session, reply: Reply) -> Reply:
    event = session.event
    goes_ahead = event.moment == "tool_passed" or (event.moment == "before_tool" and not reply.text)
    if not (goes_ahead and (event.paths or event.read)):
        return reply
    from vecmory_mcp.places import notes

    files = notes.first_met(session)
    if not (files and session.settings.file_notes):
        return reply
    from vecmory_mcp import history

    parts = [reply.note, notes.note(session, files), history.note_on(session, files)]
    return replace(reply, note="\n".join(filter(None, parts)))


def _with_working_form(session: Session, run: work.Run | None, reply: Reply) -> Reply:
    event = session.event
    is_read = event.moment == "before_tool" and event.read and not reply.text
    is_other_tools = not (event.command or event.paths) and (
        is_read or event.moment == "tool_passed"
    )
    if not (run or is_other_tools):
        return reply
    from vecmory_mcp.failed_calls import telling

    with suppress(StoreError):  # if it matters, the call will fail again
        if run is None:
            telling.after_other_call(session)
        elif note := telling.after_call(session, run):
            return replace(reply, note=f"{note}\n{reply.note}".strip())
    return reply


def _with_causes_in_rule_files(session: Session, reply: Reply) -> Reply:
    """At the end of a turn, when the working form is known and the person is reading."""
    event, root = session.event, session.workspace.project.root
    with suppress(StoreError):  # the next report does it again
        if session.activity.failed_calls.has_kept(event.session) and not session.is_scripted():
            from vecmory_mcp.failed_calls import telling

            cwd = (event.cwd or event.folder).resolve()
            folder = cwd.relative_to(root).as_posix() if cwd.is_relative_to(root) else ""
            found = telling.causes_in_rule_files(session.workspace, folder)
            return replace(reply, alerts=(*reply.alerts, *found))
    return reply


def _judge_checks(session: Session) -> None:
    with suppress(StoreError):  # the next report does it again
        if session.activity.has_firings(session.event.session):
            from vecmory_mcp.corrections import firings, noise

            noise.demote_noisy(session.workspace, firings.settle(session))


def _follow_edits(session: Session) -> None:
    """It comes first, so that a dead end is known in time for the edit that would repeat it."""
    if session.settings.learn:
        with suppress(StoreError):  # the moment's own work tells of it, and may do without
            dead_ends.observe(session)


def _keep_turns_apart(session: Session) -> None:
    """Where turns have no names, the same words after the end of one are a new turn."""
    event = session.event
    if event.moment in ("response", "report") and not event.agent:
        session.end_turn()
    elif event.moment == "prompt" and not event.turn and (ended := session.turn_ended_at()):
        session.event = replace(event, turn=words.digest(f"{ended} {event.text}"))
    elif event.moment == "before_tool" and event.report_comes_apart:
        session.take_report()  # what was said before a call was not the report


def _missing_brief(session: Session) -> Reply:
    """For an agent that has come to another repository, or lost its brief in a compaction."""
    event = session.event
    if event.moment not in _CARRYING_CONTEXT or event.reply_may_be_dropped:
        return Reply()
    has_arrived = event.has_moved and not session.brief.exists()
    if not (has_arrived or session.brief.fingerprint.get() == _COMPACTED):
        return Reply()
    return _reply(Session(session.workspace, session.settings, replace(event, moment="start")))


def _with_note_moved(session: Session, reply: Reply) -> Reply:
    """For a host that passes context on only after a tool call."""
    if session.event.moment == "before_tool":
        if reply.text or not reply.note:  # a denial does reach the model
            return reply
        with session.activity.exclusively():  # calls may run side by side
            waiting = session.context.waiting_note
            waiting.set(f"{waiting.get()}\n{reply.note}".strip())
        return replace(reply, note="")
    notes = [session.context.waiting_note.take(), reply.note]
    return replace(reply, note="\n".join(filter(None, notes)))
