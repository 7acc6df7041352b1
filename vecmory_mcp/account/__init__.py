"""What memory did in a period, and what it cost. Only what is on record is counted."""

import os
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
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
from vecmory_mcp.store.periods import Additions, Periods, Version
from vecmory_mcp.workspace import Workspace, consult

__all__ = ["Account", "account"]

_EXAMPLES = 5
_MOST_DAYS_BY_DAY = 32
_CAN_BE_OVERRIDDEN: tuple[Ground, ...] = ("guard", "check", "dead_end")


def account(workspace: Workspace, since: str, most_interventions: int | None = None) -> Account:
    """From a time, as `clock` writes it, until now. The limit cuts that list, and no figure."""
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
    additions = [(s.periods, row) for s in stores for row in s.periods.additions(since)]
    demoted = {latest[id].id: entry for id, entry in demotions.items() if id in latest}
    # A day's grace, so that asking for just the days that are kept draws no warning.
    is_past = since < clock.ago(days=DAYS_KEPT + 1)
    kept_since = max(clock.ago(days=DAYS_KEPT) if is_past else "", table.trimmed_before())
    step, days = _first_days(max(since, clock.ago(days=DAYS_KEPT)))
    return Account(
        since=since,
        kept_since=kept_since if kept_since > since else None,
        learned={each: _learned(workspace, since, each, additions) for each in TEACHERS},
        outcomes=_tally(each.outcome for each in found),
        by_ground=_by_ground(found),
        interventions=_interventions(workspace, found, most_interventions),
        repeated=[Repeated(*each) for each in Counter(rule for _, rule in again).most_common()],
        noise=_noise(workspace, found, demoted),
        cost=_cost(workspace, since, objections),
        step=step,
        trend=_trend(days, [row for _, row in additions], found, [at for at, _ in again]),
    )


def _latest(workspace: Workspace, ids: Collection[str]) -> dict[str, Version]:
    stores = workspace.stores()
    return {id: new for s in stores for id, new in s.periods.latest_versions(ids).items()}


def _records(workspace: Workspace, ids: Collection[str]) -> dict[str, Record]:
    return {id: each for s in workspace.stores() for id, each in s.memories.by_id(ids).items()}


def _false_alarms(workspace: Workspace) -> set[tuple[str, str]]:
    muted = [row for store in workspace.stores() for row in store.periods.mutes()]
    latest = _latest(workspace, {id for id, _ in muted})
    return {(latest[id].id, sentence) for id, sentence in muted if id in latest}


def _said_again(
    workspace: Workspace, repeats: Sequence[Act], latest: Mapping[str, Version]
) -> list[tuple[str, Record]]:
    """When, and which rule. A repeat that the person reverted has left no saying behind."""
    times: dict[str, list[str]] = defaultdict(list)
    for act in repeats:
        if version := latest.get(act.memories[0]):
            times[version.id].append(act.at)
    rules = _records(workspace, times)
    return [
        (at, rules[id])
        for id, ats in times.items()
        for at in ats[: workspace.store(rules[id].scope).periods.times_said_again(id)]
    ]


def _learned(
    workspace: Workspace,
    since: str,
    teacher: Teacher,
    additions: Sequence[tuple[Periods, Additions]],
) -> Learned:
    own = [(periods, added) for periods, added in additions if added.by_teacher[teacher]]
    own.sort(key=lambda each: each[1].at, reverse=True)
    ids: list[str] = []
    for are_rules in (True, False):
        for periods, added in own:
            if (room := _EXAMPLES - len(ids)) and (added.has_rules or not are_rules):
                ids += periods.newest_added(since, added, teacher, room, are_rules=are_rules)
    latest = _latest(workspace, ids)
    shown = [latest[id].id for id in ids if id in latest]
    records = _records(workspace, shown)
    return Learned(sum(added.by_teacher[teacher] for _, added in own), [records[i] for i in shown])


def _tally(outcomes: Iterable[Outcome]) -> Outcomes:
    return Outcomes(**{str(name): times for name, times in Counter(outcomes).items()})


def _by_ground(found: Sequence[Occasion]) -> dict[Ground, Outcomes]:
    pairs = [(each.ground, each.outcome) for each in found]
    return {ground: _tally(end for each, end in pairs if each == ground) for ground in GROUNDS}


def _interventions(
    workspace: Workspace, found: Sequence[Occasion], most: int | None
) -> list[Intervention]:
    groups: dict[tuple[Ground, str], list[tuple[str, Part]]] = defaultdict(list)
    for at, parts, _, _ in found:
        for part in parts:
            groups[part.ground, part.memory.id if part.memory else ""].append((at, part))
    shown = sorted(groups, key=lambda key: (len(groups[key]), groups[key][-1][0]), reverse=True)
    records = _records(workspace, {id for _, id in shown[:most]})
    listed = []
    for ground, id in shown[:most]:
        at, last = groups[ground, id][-1]
        outcomes = _tally(part.outcome for _, part in groups[ground, id])
        listed.append(Intervention(ground, records.get(id), outcomes, at, last.on))
    return listed


def _noise(
    workspace: Workspace, found: Sequence[Occasion], demoted: Mapping[str, str]
) -> list[Noisy]:
    muted, overridden, changed = Counter[str](), Counter[str](), Counter[str]()
    for occasion in found:
        for memory, ground, outcome, _ in occasion.parts:
            if memory and outcome == "not_relevant":
                muted[memory.id] += 1
            elif memory and outcome == "went_ahead" and ground in _CAN_BE_OVERRIDDEN:
                overridden[memory.id] += 1
            elif memory and outcome == "changed":
                changed[memory.id] += 1
    ids = list(dict.fromkeys([*demoted, *overridden, *muted]))
    rules, noisy = _records(workspace, ids), []
    for id in ids:
        remedy = _remedy(rules[id], is_overridden=id in overridden, is_demoted=id in demoted)
        counts = muted[id], overridden[id], changed[id]
        noisy.append(Noisy(rules[id], *counts, demoted.get(id), remedy))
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
    additions: Sequence[Additions],
    found: Sequence[Occasion],
    repeats: Sequence[str],
) -> list[Span]:
    starts = [clock.parse(day) for day in days]
    learned: Counter[int] = Counter()
    for added in additions:
        learned[bisect_right(starts, added.at)] += sum(added.by_teacher.values())
    repeated = Counter(bisect_right(starts, at) for at in repeats)
    outcomes: dict[int, list[Outcome]] = defaultdict(list)
    for each in found:
        outcomes[bisect_right(starts, each.at)].append(each.outcome)
    return [
        Span(day, learned[number], _tally(outcomes[number]), repeated[number])
        for number, day in enumerate(days, 1)
    ]
