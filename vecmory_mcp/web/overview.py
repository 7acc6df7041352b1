"""The first page: whether memory helped in a period, what waits for the person, and their rules."""

from vecmory_mcp import clock
from vecmory_mcp.account import account
from vecmory_mcp.account.figures import Intervention, Span
from vecmory_mcp.corrections import noise
from vecmory_mcp.errors import InputError
from vecmory_mcp.memory import curate
from vecmory_mcp.places import staleness
from vecmory_mcp.store.activity import DAYS_KEPT
from vecmory_mcp.team import summary
from vecmory_mcp.team.transport import TeamError
from vecmory_mcp.web.changes import PERSON, Done, Form
from vecmory_mcp.web.pages import Fields, Page
from vecmory_mcp.web.wording import gist
from vecmory_mcp.workspace import Workspace, lookup

_PERIODS = (7, 30, DAYS_KEPT)
_USUAL_DAYS = 30
_AT_A_GLANCE = 5


def show(workspace: Workspace, fields: Fields) -> Page:
    days = _days(fields)
    figures = account(workspace, clock.ago(days=days), most_interventions=_AT_A_GLANCE)
    # One more than is shown, to tell whether there are others.
    rules = lookup.corrections(workspace, _AT_A_GLANCE + 1)[: _AT_A_GLANCE + 1]
    candidates = lookup.newest(workspace, None, "candidate", _AT_A_GLANCE + 1)
    values = {
        "days": days,
        "periods": sorted({*_PERIODS, days}),
        "account": figures,
        "bars": [(span.first_day, _bar(span)) for span in figures.trend],
        "stepped_in": [(each, _can_be_muted(workspace, each)) for each in figures.interventions],
        "total": sum(store.memories.count() for store in workspace.stores()),
        "rules": staleness.marked(workspace, rules),
        "candidates": staleness.marked(workspace, candidates),
        "at_a_glance": _AT_A_GLANCE,
        "team": _team(workspace),
    }
    return Page("overview", values)


def stop_enforcing(workspace: Workspace, form: Form) -> Done:
    _, rule = workspace.find(form["id"])
    rule = curate.version_in_force(workspace, rule)
    entry = noise.turn_off_overridden(workspace, PERSON, rule)
    message = f"Turned off for you. The agent is still told “{gist(rule.text, 80)}”"
    return Done(message, [entry])


def _days(fields: Fields) -> int:
    days = fields.get("days") or str(_USUAL_DAYS)
    if not (days.isdecimal() and len(days) < 7 and 0 < int(days) <= DAYS_KEPT):
        raise InputError(f"the period must be from 1 to {DAYS_KEPT} days, as no more are kept")
    return int(days)


def _bar(span: Span) -> dict[str, int]:
    """From the bottom up."""
    return {
        "changed": span.outcomes.changed,
        "unknown": span.outcomes.unknown,
        "in-vain": span.outcomes.went_ahead + span.outcomes.not_relevant,
        "repeated": span.repeated,
    }


def _can_be_muted(workspace: Workspace, latest: Intervention) -> bool:
    memory = latest.memory
    if not (latest.ground == "objection" and latest.last_on and memory):
        return False
    muted = workspace.store(memory.scope).sayings.dismissals(memory.id)
    return memory.state == "active" and latest.last_on not in muted


def _team(workspace: Workspace) -> summary.Summary | None:
    try:
        return summary.of(workspace)
    except TeamError as error:  # a mistyped team must not take the page away
        return summary.Summary(fault=str(error))
