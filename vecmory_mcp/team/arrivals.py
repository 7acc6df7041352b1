"""Taking in what a team's store holds. None of it is trusted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from vecmory_mcp import render, words
from vecmory_mcp.admission import drafts, versions
from vecmory_mcp.corrections import precedence
from vecmory_mcp.errors import InputError
from vecmory_mcp.memory import purge
from vecmory_mcp.records import FROM_TEAM, Actor, Draft, Record
from vecmory_mcp.store import operations
from vecmory_mcp.store.operations import (
    TEXT_FIELDS,
    Added,
    Changed,
    Operation,
    Proposed,
    Purged,
    Recorded,
    Said,
    Text,
    Unsaid,
)
from vecmory_mcp.store.store import Store
from vecmory_mcp.team import ownership, parcels, vectors
from vecmory_mcp.team.ownership import Me
from vecmory_mcp.team.transport import Parcel, Pulled
from vecmory_mcp.team.watch import Watch
from vecmory_mcp.workspace import Workspace

_LONGEST_LEAP = 2**32
"""Of the logical clock. Without a limit, one operation could use up all that are left."""


def take(workspace: Workspace, store: Store, pulled: Pulled, me: Me) -> int:
    """Returns how many operations were new. Whatever is cut short can be done again."""
    screen = _Screen(store, me)
    arrivals = [each for parcel in pulled.parcels if (each := screen.admitted(parcel))]
    arrivals = list(_without_purged_words(arrivals))
    watch = Watch(workspace, store, arrivals, me)
    _purge_known(workspace, store, arrivals)
    with store.exclusively():
        for fault in [*pulled.faults, *screen.faults]:
            store.exchange.skip(render.one_line(drafts.clean_text(fault), 300))
        store.receive(arrivals)
        store.exchange.see(parcel.id for parcel in pulled.parcels)
        for memory in screen.shared:
            store.exchange.mark_shared(memory)
        concerned = parcels.concerned(store, [recorded.operation for recorded in arrivals])
        watch.note_losers(
            store.apply("settle", Actor.syncing(), versions.settling(store, concerned))
        )
        said = {each.operation.memory for each in arrivals if isinstance(each.operation, Said)}
        store.apply("settle", Actor.syncing(), versions.catching_up(store, said))
        precedence.arrange(workspace, concerned)
        watch.tell()  # before the commit, so that no guard comes into force untold
    vectors.keep(workspace, store, arrivals, pulled.parcels)
    return len(arrivals)


def _without_purged_words(arrivals: Sequence[Recorded]) -> Iterator[Recorded]:
    """They must not touch this disk on their way to being erased."""
    purged = {each.operation.memory for each in arrivals if isinstance(each.operation, Purged)}
    for recorded in arrivals:
        operation = recorded.operation
        if operation.memory not in purged:
            yield recorded
        elif isinstance(operation, Added):
            blank: dict[str, Any] = dict.fromkeys(TEXT_FIELDS)
            wordless = replace(operation, text=Text.wordless(operation.memory), **blank)
            yield replace(recorded, operation=wordless)
        elif not isinstance(operation, Changed | Proposed):
            yield recorded


def _purge_known(workspace: Workspace, store: Store, arrivals: Sequence[Recorded]) -> None:
    """First, as the log is searched for the words that this person's purge is about to erase."""
    purgers = {r.operation.memory: r.heading.actor for r in arrivals if type(r.operation) is Purged}
    known = [m for m in store.memories.by_id(purgers).values() if m.state != "purged"]
    if own := [memory for memory in known if not memory.author]:
        purge.erase(workspace, store, purgers[own[0].id], own)
    if theirs := [memory for memory in known if memory.author]:
        store.apply(
            "learn", Actor.syncing(), (step for m in theirs for step in _own_words(store, m))
        )
        purge.erase(workspace, store, purgers[theirs[0].id], theirs, with_log=False)


def _own_words(store: Store, doomed: Record) -> Iterator[Operation]:
    """What this person has said too outlives its owner's purge, in their own words."""
    sayings = [saying for saying in store.sayings.of(doomed.id) if saying.source == "human"]
    if sayings and doomed.state == "active":
        draft = drafts.with_implied_guard(Draft(sayings[-1].text, doomed.kind))
        yield (added := operations.add(draft, "human"))
        yield from (operations.say(added.memory, saying) for saying in sayings)


class _Screen:
    """Holds parcels against what the store knows, in the order in which they came."""

    def __init__(self, store: Store, me: Me) -> None:
        self._store = store
        self._me = me
        self._clock = store.meta.clock()
        self._seen: set[str] = set()
        self._histories: dict[str, list[Recorded]] = {}
        self.faults: list[str] = []
        self.shared: set[str] = set()
        """The memories that the team turned out to have."""

    def admitted(self, parcel: Parcel) -> Recorded | None:
        if parcel.id in self._seen:
            return None
        from vecmory_mcp.team.checking import unpacked  # pydantic is too slow for a hook to load

        try:
            recorded = unpacked(parcel)
            is_known = self._store.operations.has(recorded)
            judged = None if is_known else self._judged(self._as_meant_here(recorded))
        except InputError as error:
            self.faults.append(f"{parcel.id[:80]!a} was skipped: {error}")
            return None
        self._seen.add(parcel.id)
        if isinstance(recorded.operation, Added):
            self.shared.add(recorded.operation.memory)
        if judged:
            self._clock = max(self._clock, judged.clock)
            self._history(judged.operation.memory).append(judged)
        return judged

    def _as_meant_here(self, recorded: Recorded) -> Recorded:
        store, operation = self._store, recorded.operation
        match operation:
            case Added() if self._me.wrote(recorded.heading.actor):
                operation = replace(operation, author=None)
            case Said() | Unsaid():
                operation = replace(operation, occasion=store.exchange.behind(operation.occasion))
            case Changed(memory, field) if field in TEXT_FIELDS:  # what it replaced never travels
                operation = replace(operation, former=_last_value(self._history(memory), field))
        return replace(recorded, operation=operation)

    def _judged(self, recorded: Recorded) -> Recorded | None:
        self._check(recorded)
        operation = recorded.operation
        subject = ownership.subject(operation)
        history = self._history(subject)
        birth = history[0].operation if history else None
        if not isinstance(birth, Added):
            # A memory comes before all that is about it, unless it was skipped.
            return recorded if isinstance(operation, Added) else None
        is_purged = birth.text.body is None
        match operation:
            case Added(text=text):  # as when two people imported one export
                known, given = birth.text.body, text.body
                if known and given and words.sameness(known) != words.sameness(given):
                    raise InputError("it gives other words to a memory that exists")
                return None
            case Changed(field="source") if birth.author is None:
                return recorded if self._me.wrote(recorded.heading.actor) else None
            case Changed() if is_purged:
                return None
        have_said_it = any(each.source == "human" for each in self._store.sayings.of(subject))
        return ownership.judged(recorded, history, self._me, have_said_it=have_said_it)

    def _check(self, recorded: Recorded) -> None:
        store = self._store
        if recorded.clock > self._clock + _LONGEST_LEAP:
            raise InputError("its clock is too far ahead")
        writer = store.operations.actor_of(recorded.heading.id)
        if writer and writer.way != FROM_TEAM:
            raise InputError("it claims to have been written here")
        if writer and writer.author != recorded.heading.actor.author:
            raise InputError("it claims to be part of another author's change")
        for id in {recorded.operation.memory, ownership.subject(recorded.operation)}:
            if store.has(id) and not self._is_the_teams(id, recorded.operation):
                raise InputError("it is about a memory that is not shared")

    def _is_the_teams(self, id: str, operation: Operation) -> bool:
        if isinstance(operation, Added):
            return bool(self._store.exchange.may_ever_leave([id]))
        return id in self.shared or self._store.exchange.is_shared(id)

    def _history(self, memory: str) -> list[Recorded]:
        if memory not in self._histories:
            known = self._store.operations.about(memory).values()
            self._histories[memory] = sorted(known, key=lambda r: type(r.operation) is not Added)
        return self._histories[memory]


def _last_value(history: Sequence[Recorded], field: str) -> Text | str | None:
    value = None
    for recorded in history:
        if isinstance(recorded.operation, Added):
            value = getattr(recorded.operation, field)
        elif isinstance(recorded.operation, Changed) and recorded.operation.field == field:
            value = recorded.operation.value
    return value
