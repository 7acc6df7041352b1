"""What memory did in a period, and what it cost. Only what is on record is counted."""

import os
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from typing import Literal

from vecmory_mcp import clock
from vecmory_mcp.account import occasions
from vecmory_mcp.account.figures import (
    GROUNDS,
    TEACHERS,
    Account,
    Cost,
    Ground,
    Intervention,
    Learned,
    Noisy,
    Outcome,
    Outcomes,
    Remedy,
    Repeated,
    Said,
    Span,
    Teacher,
)
from vecmory_mcp.account.occasions import Occasion, Part
from vecmory_mcp.corrections.noise import DEMOTE
from vecmory_mcp.records import Record, is_enforced
from vecmory_mcp.store.activity import DAYS_KEPT, Act
from vecmory_mcp.store.firings import FiringTable
from vecmory_mcp.store.periods import Addition
from vecmory_mcp.workspace import Workspace, consult

__all__ = ["Account", "account"]

_EXAMPLES = 5
_MOST_DAYS_BY_DAY = 32
_CAN_BE_OVERRIDDEN: tuple[Ground, ...] = ("guard", "check", "dead_end")


def account(workspace: Workspace, since: str) -> Account:
    """From a time, as `clock` writes it, until now."""
    activity, stores = workspace.activity(), workspace.stores()
    table = FiringTable(activity.db)
    stops, objections, repeats = (
        activity.acts(since, kind=kind) for kind in ("stop", "objection", "repeat")
    )
    top = f"{workspace.project.root}{os.sep}"
    firings = [
        each._replace(file=each.file.removeprefix(top)) if each.file else each
        for each in table.since(since)
    ]
    demotions = {id: entry for s in stores for id, entry in s.periods.changed(DEMOTE, since)}
    ids = {id for act in [*stops, *objections, *repeats] for id in act.memories}
    latest = _latest(workspace, ids | {each.memory for each in firings} | set(demotions))
    found = occasions.of([*stops, *objections], firings, latest, _false_alarms(workspace))
    again = _said_again(workspace, repeats, latest)
    additions = [row for store in stores for row in store.periods.additions(since)]
    interventions = _interventions(found)
    # A day's grace, so that asking for just the days that are kept draws no warning.
    is_past = since < clock.ago(days=DAYS_KEPT + 1)
    kept_since = max(clock.ago(days=DAYS_KEPT) if is_past else "", table.trimmed_before())
    step, days = _first_days(max(since, clock.ago(days=DAYS_KEPT)))
    return Account(
        since=since,
        kept_since=kept_since if kept_since > since else None,
        learned={each: _learned(workspace, each, additions) for each in TEACHERS},
        outcomes=_tally(each.outcome for each in found),
        by_ground=_by_ground(found),
        interventions=interventions,
        repeated=[Repeated(*each) for each in Counter(rule for _, rule in again).most_common()],
        noise=_noise(
            interventions, {latest[id]: demotions[id] for id in demotions.keys() & latest}
        ),
        cost=_cost(workspace, since, objections),
        step=step,
        trend=_trend(days, additions, found, [at for at, _ in again]),
    )


def _latest(workspace: Workspace, ids: set[str]) -> dict[str, Record]:
    """By the id of any version. What was purged is left out."""
    found: dict[str, Record] = {}
    for store in workspace.stores():
        newest = store.periods.latest_versions(ids)
        records = store.memories.by_id(set(newest.values()))
        found |= {id: records[new] for id, new in newest.items() if records[new].state != "purged"}
    return found


def _false_alarms(workspace: Workspace) -> set[tuple[str, str]]:
    muted = [row for store in workspace.stores() for row in store.periods.mutes()]
    latest = _latest(workspace, {id for id, _ in muted})
    return {(latest[id].id, sentence) for id, sentence in muted if id in latest}


def _said_again(
    workspace: Workspace, repeats: Sequence[Act], latest: Mapping[str, Record]
) -> list[tuple[str, Record]]:
    """When, and which rule. A repeat that the person reverted has left no saying behind."""
    times: dict[Record, list[str]] = defaultdict(list)
    for act in repeats:
        if rule := latest.get(act.memories[0]):
            times[rule].append(act.at)
    return [
        (at, rule)
        for rule, ats in times.items()
        for at in ats[: workspace.store(rule.scope).periods.times_said_again(rule.id)]
    ]


def _learned(workspace: Workspace, teacher: Teacher, additions: Sequence[Addition]) -> Learned:
    own = [each for each in additions if each.teacher == teacher]
    own.sort(key=lambda each: (each.is_rule, each.at))
    ids = [id for each in own for id in each.ids]
    latest = _latest(workspace, set(shown := ids[::-1][:_EXAMPLES]))
    return Learned(len(ids), [latest[id] for id in shown if id in latest])


def _tally(outcomes: Iterable[Outcome]) -> Outcomes:
    return Outcomes(**{str(name): times for name, times in Counter(outcomes).items()})


def _by_ground(found: Sequence[Occasion]) -> dict[Ground, Outcomes]:
    pairs = [(each.ground, each.outcome) for each in found]
    return {ground: _tally(end for each, end in pairs if each == ground) for ground in GROUNDS}


def _interventions(found: Sequence[Occasion]) -> list[Intervention]:
    groups: dict[tuple[Ground, str], list[tuple[str, Part]]] = defaultdict(list)
    for at, parts, _, _ in found:
        for part in parts:
            groups[part.ground, part.memory.id if part.memory else ""].append((at, part))
    listed = []
    for group in groups.values():
        at, last = group[-1]
        outcomes = _tally(part.outcome for _, part in group)
        listed.append(Intervention(last.ground, last.memory, outcomes, at, last.on))
    return sorted(listed, key=lambda each: (each.outcomes.times, each.last_at), reverse=True)


def _noise(interventions: Sequence[Intervention], demoted: Mapping[Record, str]) -> list[Noisy]:
    by_rule: dict[Record, list[Intervention]] = {rule: [] for rule in demoted}
    for each in interventions:
        if each.memory:
            by_rule.setdefault(each.memory, []).append(each)
    noisy = []
    for rule, own in by_rule.items():
        muted = sum(each.outcomes.not_relevant for each in own)
        overridden = sum(e.outcomes.went_ahead for e in own if e.ground in _CAN_BE_OVERRIDDEN)
        if muted or overridden or rule in demoted:
            changed = sum(each.outcomes.changed for each in own)
            remedy = _remedy(rule, is_overridden=overridden > 0, is_demoted=rule in demoted)
            noisy.append(Noisy(rule, muted, overridden, changed, demoted.get(rule), remedy))
    return sorted(noisy, key=lambda each: each.not_relevant + each.overridden, reverse=True)


def _remedy(rule: Record, *, is_overridden: bool, is_demoted: bool) -> Remedy:
    if rule.state != "active":
        return "none"
    if is_demoted:
        return "restore"
    if rule.is_teammates_rule:
        return "drop"
    if rule.kind != "correction":
        return "forget"
    if is_overridden and is_enforced(rule):
        return "narrow"
    if is_overridden:  # its guard has been taken off since
        return "none"
    return "edit_file" if rule.source == "import" and rule.ref else "reword"


def _cost(workspace: Workspace, since: str, objections: Sequence[Act]) -> Cost:
    totals = workspace.activity().totals(since)
    kinds = ("brief", "injection", "objection", "stop")
    with consult.calls(workspace) as ledger:
        llm = ledger.usage(workspace.project.id, since)
    extra_turns = len({(act.session, act.at) for act in objections})
    return Cost({kind: Said(*totals.get(kind, ())) for kind in kinds}, extra_turns, llm)


def _first_days(since: str) -> tuple[Literal["day", "week"], list[str]]:
    """Weeks are counted back from today, so that the last is as long as those before it."""
    first, today = (date.fromisoformat(clock.day(at)) for at in (since, clock.now()))
    days = max((today - first).days + 1, 1)
    length = 1 if days <= _MOST_DAYS_BY_DAY else 7
    starts = [today - timedelta(back + length - 1) for back in reversed(range(0, days, length))]
    return "day" if length == 1 else "week", [max(day, first).isoformat() for day in starts]


def _trend(
    days: Sequence[str],
    additions: Sequence[Addition],
    found: Sequence[Occasion],
    repeats: Sequence[str],
) -> list[Span]:
    starts = [clock.parse(day) for day in days]
    learned: Counter[int] = Counter()
    for added in additions:
        learned[bisect_right(starts, added.at)] += len(added.ids)
    repeated = Counter(bisect_right(starts, at) for at in repeats)
    outcomes: dict[int, list[Outcome]] = defaultdict(list)
    for each in found:
        outcomes[bisect_right(starts, each.at)].append(each.outcome)
    return [
        Span(day, learned[number], _tally(outcomes[number]), repeated[number])
        for number, day in enumerate(days, 1)
    ]
