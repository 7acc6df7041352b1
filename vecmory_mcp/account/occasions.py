"""Each time that memory stepped in, and what came of it.

Acts say what was stopped or objected to, and firings what the agent did next. Those of one event
bear the same conversation and time.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from vecmory_mcp.account.figures import GROUNDS, Ground, Outcome
from vecmory_mcp.store.activity import Act
from vecmory_mcp.store.firings import Cause, Firing
from vecmory_mcp.store.periods import Version

_NOTES: dict[Cause, Ground] = {"avoid_pattern": "check", "failed_call": "failed_call"}
# Of several that belong together, the first here stands for all.
_DECISIVE: tuple[Outcome, ...] = ("went_ahead", "unknown", "changed", "not_relevant")


class Part(NamedTuple):
    """One memory's share in an occasion."""

    memory: Version | None
    ground: Ground
    outcome: Outcome
    on: str


class Occasion(NamedTuple):
    """One call, plan or report."""

    at: str
    parts: list[Part]
    ground: Ground
    outcome: Outcome


def of(
    acts: Sequence[Act],
    firings: Sequence[Firing],
    latest: Mapping[str, Version],
    false_alarms: set[tuple[str, str]],
) -> list[Occasion]:
    """Oldest first. A false alarm is the id of a latest version, and the sentence muted for it."""
    outcomes = dict(_outcomes(firings))
    events: dict[tuple[str, str], dict[str, Part]] = defaultdict(dict)
    checked = {(each.at, each.session, each.memory) for each in firings if each.kind == "requires"}
    for act in acts:
        for id in act.memories or [""]:
            memory, key = latest.get(id), (act.at, act.session, id)
            on, outcome = act.sentences.get(id, act.trigger), outcomes.get(key, "unknown")
            if act.kind == "objection" and memory and (memory.id, on) in false_alarms:
                outcome = "not_relevant"
            ground = "check" if key in checked else _ground(act, memory)
            events[act.at, act.session][id] = Part(memory, ground, outcome, on)
    for each in firings:
        if each.kind in _NOTES:
            outcome = outcomes[each.at, each.session, each.memory]
            part = Part(latest.get(each.memory), _NOTES[each.kind], outcome, each.file)
            events[each.at, each.session].setdefault(each.memory, part)
    return [_occasion(at, list(parts.values())) for (at, _), parts in sorted(events.items())]


def _occasion(at: str, parts: list[Part]) -> Occasion:
    if len(parts) == 1:  # as nearly all are
        return Occasion(at, parts, parts[0].ground, parts[0].outcome)
    ground = min((part.ground for part in parts), key=GROUNDS.index)
    return Occasion(at, parts, ground, min((part.outcome for part in parts), key=_DECISIVE.index))


def _ground(act: Act, memory: Version | None) -> Ground:
    if act.kind == "objection":
        return "objection" if act.memories else "claim"
    return "dead_end" if memory and memory.kind == "failure" else "guard"


def _outcomes(firings: Sequence[Firing]) -> Iterator[tuple[tuple[str, str, str], Outcome]]:
    """An agent that broke the same rule another way later in the turn did not change course."""
    last_insisted = {_matter(each): each.at for each in firings if each.response == "insisted"}
    together: dict[tuple[str, str, str], list[Outcome]] = defaultdict(list)
    for each in firings:
        outcome: Outcome = "changed" if each.response == "changed" else "unknown"
        if last_insisted.get(_matter(each), "") >= each.at:
            outcome = "went_ahead"
        together[each.at, each.session, each.memory].append(outcome)
    return ((key, min(found, key=_DECISIVE.index)) for key, found in together.items())


def _matter(firing: Firing) -> tuple[str, ...]:
    """A failed call's note is answered at once, so no later one bears on it."""
    about = firing.about if firing.kind == "failed_call" else ""
    return firing.session, firing.turn, firing.memory, firing.kind, firing.version, about
