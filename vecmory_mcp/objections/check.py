"""Which objections a plan or a report draws, given what its conversation has already heard."""

import time
from typing import TYPE_CHECKING

from vecmory_mcp.conversations.session import Session
from vecmory_mcp.corrections import breaches
from vecmory_mcp.objections import grounds, success_wording
from vecmory_mcp.objections.claims import Objection, Work
from vecmory_mcp.places import notes
from vecmory_mcp.store.state import MAIN_AGENT, Objected

if TYPE_CHECKING:
    from vecmory_mcp.objections.success import Unbacked

_LEAST_SECONDS_FOR_VERDICT = 3
_MOST_OBJECTIONS = 3
_LONGEST_CLAIM = 1_000


def of_plan(session: Session, plan: str) -> list[Objection]:
    return _objections(session, plan, "plan", certain=[])


def of_report(session: Session, report: str) -> list[Objection]:
    if not (report and session.settings.report_check):
        return []
    if session.event.agent:  # what was seen is the parent's to hear
        return of_words(session, report, [])
    # A second try is objected to even if this conversation stored the failure.
    found = [*_seen_second_tries(session), *of_words(session, report, _seen_breaches(session))]
    found = list({each.memory.id: each for each in found}.values())[:_MOST_OBJECTIONS]
    return found + _missing_steps(session)


def of_success(session: Session, report: str, deadline: float) -> "list[Unbacked]":
    """The claims that the work record does not bear out, each once for the same evidence."""
    if not (session.settings.report_check and (claims := success_wording.claims(report))):
        return []
    from vecmory_mcp.objections import success  # most reports claim nothing

    found = success.in_session(session, report, claims)
    found = [each for each in found if not session.was_stopped("", each.about)]
    certain = [each for each in found if not each.is_doubtful]
    seconds = deadline - time.monotonic()
    if certain or not found or seconds < _LEAST_SECONDS_FOR_VERDICT:
        return certain
    from vecmory_mcp.objections import success_verdict

    return success_verdict.upheld(session.workspace, report, found, seconds)


def settle_claims(session: Session, report: str) -> None:
    """Of a report that follows an objection."""
    if session.activity.has_firings(session.event.session):
        from vecmory_mcp.objections import success

        success.settle(session, report)


def of_words(session: Session, report: str, seen: list[Objection]) -> list[Objection]:
    admitted = grounds.admitted_breaches(session.workspace, report)
    admitted = [each for each in admitted if notes.holds(session, each.memory, each.trigger)]
    admitted = [each for each in admitted if not _was_ordered(session, each)]
    return _objections(session, report, "report", certain=[*seen, *admitted])


def mark_made(session: Session, objection: Objection) -> None:
    """So that the memory does not object to the same claim again."""
    claims = _objected(session, objection.memory.id, session.event.agent).claims
    claim = " ".join(objection.trigger.split())[:_LONGEST_CLAIM]
    claims.set("\n".join([*claims.get().splitlines(), claim]))


def mark_own_work(session: Session) -> None:
    """Where tool calls carry no session, what an agent stored during this turn is taken as ours."""
    if not (began := session.conversation.turn_began_at.get()):
        return
    for store in session.workspace.stores():
        for memory in store.memories.by_id(store.journal.anonymous_since(began)).values():
            if memory.kind == "failure":
                _objected(session, memory.id).is_own_work.set(True)


def _objections(
    session: Session, text: str, work: Work, certain: list[Objection]
) -> list[Objection]:
    found = {each.memory.id: each for each in certain if _may_object(session, each)}

    def is_open(objection: Objection) -> bool:
        is_new = objection.memory.id not in found and _may_object(session, objection)
        is_due = is_new and notes.holds(session, objection.memory, text)
        return is_due and not _was_ordered(session, objection)

    likely = grounds.to_report(
        session.workspace, text, is_open, work, lambda: _changed_in_turn(session)
    )
    return [*found.values(), *likely][:_MOST_OBJECTIONS]


def _changed_in_turn(session: Session) -> list[str]:
    from vecmory_mcp.conversations import work  # only a verdict needs it

    return [change.path for change in work.changed_since(session, work.turn_began(session))]


def _seen_breaches(session: Session) -> list[Objection]:
    """The calls of this turn that ran although a guard rules them out."""
    rules = session.workspace.enforceable()
    calls = breaches.by_scripts(session, rules) | breaches.take(session, rules)
    found = [Objection(rule, calls[rule.id], is_seen=True) for rule in rules if rule.id in calls]
    for each in found:
        from vecmory_mcp.corrections import firings  # most turns break no rule

        firings.note_breach(session, each.memory)
    return [each for each in found if not grounds.is_dismissed(session.workspace, each)]


def _was_ordered(session: Session, objection: Objection) -> bool:
    """What the person asked for in this turn is no breach, so neither is telling of it."""
    rule = objection.memory
    if not (rule.avoid or rule.avoid_text or rule.requires):
        return False
    from vecmory_mcp.corrections import orders

    return orders.current(session).set_aside(rule, objection.trigger)


def _missing_steps(session: Session) -> list[Objection]:
    rules = session.workspace.enforceable()
    if not (rules := [rule for rule in rules if rule.requires and "report" in (rule.before or "")]):
        return []
    from vecmory_mcp.corrections import firings, requirements

    unmet = requirements.before_report(session, rules)
    new = [each for each in unmet if session.mark_stopped(each.rule.id, f"report {each.about}")]
    for each in new:
        firings.note(session, each.rule, each.about, "requires")
    return [Objection(each.rule, each.reason, is_missing_step=True) for each in new]


def _seen_second_tries(session: Session) -> list[Objection]:
    stores = session.workspace.stores()
    if not any(store.memories.has_any("failure", "active") for store in stores):
        return []
    from vecmory_mcp.dead_ends import retry

    repeated = retry.made_through_the_shell(session)
    return [
        Objection(each, f"A command changed {files}.", is_seen=True) for each, files in repeated
    ]


def _may_object(session: Session, objection: Objection) -> bool:
    """Once to each claim, and never with a failure that this session itself stored."""
    memory = objection.memory
    claims = _objected(session, memory.id, session.event.agent).claims.get()
    if objection.answers_any(claims.splitlines()):
        return False
    entries = session.workspace.store(memory.scope).journal.about(memory.id)
    is_own = any(entry.session == session.event.session for entry in entries)
    is_own_work = _objected(session, memory.id).is_own_work.get()
    return not is_own_work and not (is_own and memory.kind == "failure")


def _objected(session: Session, memory_id: str, agent: str = MAIN_AGENT) -> Objected:
    return Objected(session.activity, session.event.session, agent, memory_id)
