"""Before a plan or a final report: object once to a repeat, a breach or an unbacked claim."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING

from vecmory_mcp import redaction, render, words
from vecmory_mcp.conversations import turn_log
from vecmory_mcp.conversations.event import Reply
from vecmory_mcp.conversations.session import Session
from vecmory_mcp.objections import check
from vecmory_mcp.objections.claims import Objection, Work
from vecmory_mcp.records import Hit
from vecmory_mcp.store.state import PromptedTurn

if TYPE_CHECKING:
    from vecmory_mcp.objections.success import Unbacked

_SECONDS_FOR_REPORT = 3.0
_SECONDS_TO_CHECK = 7.0  # the hook has ten in all
_SECONDS_BETWEEN_LOOKS = 0.03
_HEADING = "vecmory objects: this {} resembles something that {}."
_WAS_SEEN = "vecmory objects: this turn did something that {}."
_STEP_IS_MISSING = "vecmory objects: a correction asks for something before this report."
_IS_UNBACKED = "vecmory objects: the work record does not bear out this report."
_ASK_FOR_RUN = "Run it now and report what it shows, or withdraw the claim."
_ASK_FOR_WHOLE = (
    "Then give your whole report again, in the form that was asked for: your next reply "
    "replaces it."
)
_ASK_FOR_NO_MORE = "The person has read the rest of your report, so do not repeat it."
_WHY = {"failure": "was tried before and failed", "correction": "a correction rules out"}
_ASK_FOR_REPORT = (
    "Verify that this does not apply to your work, or withdraw the claim. Then give your whole "
    "report again, in the form that was asked for: your next reply replaces it."
)
_ASK_FOR_LINE = (
    "The person has read your report, so do not repeat it. If this does not apply to your work, "
    "say why in one line. If it does, withdraw the claim and put the work right."
)
_ASK_FOR_PLAN = (
    "If this applies, change the plan. If not, add one line that says why. "
    "Then present the plan again: it will not be stopped a second time."
)
_NO_SERVER = (
    "the prompt hook did not run in this turn, so nothing was recalled. "
    "The MCP server may be down; run `vecmory doctor`"
)


def keep(session: Session) -> Reply:
    """For a host whose last event of a turn does not carry the report."""
    report = _cleaned(session.event.text)
    with session.activity.exclusively():
        session.main_turn.has_report.set(True)
        session.main_turn.report.set(report)
        session.main_turn.report_turn.set(session.event.turn)
        is_late = session.main_turn.has_ended_without_report.take()
    if is_late and report:
        _log(session, report)
        _warn_afterwards(session, report)
    return Reply()


def respond(session: Session) -> Reply:
    event = session.event
    if event.agent:
        return _respond_to_subagent(session)
    report = _awaited(session) if event.report_comes_apart else _cleaned(event.text)
    alerts = _make_up_for_missed_prompt(session)
    _log(session, report)
    if report.endswith("?"):
        from vecmory_mcp.corrections import orders  # most reports ask nothing

        orders.keep_offer(session, report)
    check.mark_own_work(session)
    turn = event.turn or words.digest(report)
    if event.continuing or session.turn.objected_in.get() == turn:
        check.settle_claims(session, report)
        reply = Reply()
    else:
        reply = _checked(session, report, turn, is_replaced=session.is_scripted())
    turn_log.on_turn_end(session)  # after the check, which may have found more changes
    return replace(reply, alerts=alerts)


def respond_to_plan(session: Session) -> Reply:
    """A reply's text denies the plan. The one that is presented next goes through."""
    plan = _cleaned(session.event.text)
    if session.turn.is_plan_denied.take() or not (plan and session.settings.report_check):
        return Reply()
    check.mark_own_work(session)
    if not (found := check.of_plan(session, plan)):
        return Reply()
    session.turn.is_plan_denied.set(True)
    return _object(session, found, "plan", _ASK_FOR_PLAN)


def preview(session: Session) -> list[Hit]:
    """What the report's words would be objected to with. Nothing is said or put on record."""
    report = _cleaned(session.event.text)
    found = check.of_words(session, report, seen=[]) if report else []
    return _with_causes_and_fixes(session, found)


def _make_up_for_missed_prompt(session: Session) -> tuple[str, ...]:
    """Returns lines for the person."""
    event = session.event
    prompted = PromptedTurn(session.activity, event.session, event.turn)
    if event.continuing or not (event.needs_server and event.turn) or prompted.exists():
        return ()
    from vecmory_mcp.moments import prompt  # rarely needed

    learned = prompt.catch_up(session)
    return (_NO_SERVER, *learned) if session.mark_told("no server") else tuple(learned)


def _respond_to_subagent(session: Session) -> Reply:
    """Its parent reads only its last reply. The turn, and what is logged, are the parent's."""
    report = _cleaned(session.event.text)
    turn = session.event.turn or words.digest(report)
    if session.event.continuing or session.turn.objected_in.get() == turn:
        check.settle_claims(session, report)
        return Reply()
    check.mark_own_work(session)
    return _checked(session, report, turn, is_replaced=True)


def _checked(session: Session, report: str, turn: str, *, is_replaced: bool) -> Reply:
    """`is_replaced` if only the agent's last reply will be read."""
    deadline = time.monotonic() + _SECONDS_TO_CHECK
    found = check.of_report(session, report)
    unbacked = check.of_success(session, report, deadline)
    if not ((found or unbacked) and session.turn.objected_in.claim(turn)):
        return Reply()
    replies = []
    if unbacked:
        request = _ASK_FOR_WHOLE if is_replaced else _ASK_FOR_NO_MORE
        replies.append(_object_to_claims(session, unbacked, "" if found else request))
    if found:
        request = _ASK_FOR_REPORT if is_replaced else _ASK_FOR_LINE
        replies.append(_object(session, found, "report", request))
    return Reply("\n".join(r.text for r in replies), "; ".join(r.notice for r in replies))


def _object_to_claims(session: Session, unbacked: "list[Unbacked]", request: str) -> Reply:
    from vecmory_mcp.objections import success  # most reports claim nothing

    success.note_objection(session, unbacked)
    lines = [f'"{render.one_line(u.claim.sentence, 200)}" {u.evidence}' for u in unbacked]
    text = render.frame([_IS_UNBACKED, *lines, _ASK_FOR_RUN, request])
    for each in unbacked:
        session.mark_stopped("", each.about)
    session.record("objection", [], lines[0], text)
    return Reply(text, f"objected to {lines[0]}")


def _object(session: Session, found: list[Objection], work: Work, request: str) -> Reply:
    memories = [objection.memory for objection in found]
    entries = [render.entry(hit, 600) for hit in _with_causes_and_fixes(session, found)]
    seen = [f"Seen in this turn: {render.one_line(o.trigger, 200)}" for o in found if o.is_seen]
    missing = [objection.trigger for objection in found if objection.is_missing_step]
    text = render.frame([_heading(found, work), *entries, *seen, *missing, request])
    for objection in found:
        check.mark_made(session, objection)
    sentences = [objection.trigger for objection in found]
    session.record_objection(memories, sentences, text, is_to_plan=work == "plan")
    first = memories[0]
    notice = f'objected with [{first.id}] "{render.one_line(first.text, 70)}"'
    return Reply(text, notice)


def _heading(found: list[Objection], work: Work) -> str:
    if all(each.is_missing_step for each in found):
        return _STEP_IS_MISSING
    reasons = " or that ".join(dict.fromkeys(_WHY[each.memory.kind] for each in found))
    is_certain = all(each.is_seen or each.is_missing_step for each in found)
    return _WAS_SEEN.format(reasons) if is_certain else _HEADING.format(work, reasons)


def _with_causes_and_fixes(session: Session, found: list[Objection]) -> list[Hit]:
    from vecmory_mcp.memory import recall  # most reports draw no objection

    hits = recall.with_causes_and_fixes(session.workspace, [each.memory for each in found])
    return [session.staleness_check.marked(hit) for hit in hits]


def _cleaned(report: str) -> str:
    # Redacted whole: a sentence that is cut out of a private passage no longer looks private.
    return render.without_own_output(redaction.redact(report)).strip()


def _log(session: Session, report: str) -> None:
    if report and session.settings.conversation_log and not session.event.agent:
        turn_log.log_report(session.workspace, session.event.session, report)


def _awaited(session: Session) -> str:
    """The report that another process keeps, which may only just have been started."""
    deadline = time.monotonic() + _SECONDS_FOR_REPORT
    while time.monotonic() < deadline and not _has_report(session):
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    with session.activity.exclusively():
        if _has_report(session):
            return session.take_report()
        session.main_turn.has_ended_without_report.set(True)
    return ""


def _has_report(session: Session) -> bool:
    """Whether a report is kept, and not known to be another turn's."""
    turn, kept = session.event.turn, session.main_turn
    return kept.has_report.get() and (not turn or kept.report_turn.get() in ("", turn))


def _warn_afterwards(session: Session, report: str) -> None:
    """The agent can no longer be sent back, so the person is told at the next prompt."""
    check.mark_own_work(session)
    for objection in check.of_report(session, report):
        memory = objection.memory
        session.activity.leave_notice(
            f"the last report resembles something that {_WHY[memory.kind]}: "
            f'[{memory.id}] "{render.one_line(memory.text, 200)}"'
        )
    for each in check.of_success(session, report, deadline=0):
        claim = render.one_line(each.claim.sentence, 200)
        session.activity.leave_notice(f'the last report said "{claim}" {each.evidence}')
