"""Taking in what a team's store holds. None of it is trusted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from vecmory_mcp import render, words
from vecmory_mcp.errors import InputError
from vecmory_mcp.memory import drafts, purge, versions
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import FROM_TEAM, Actor
from vecmory_mcp.store.operations import (
    TEXT_FIELDS,
    Added,
    Changed,
    Purged,
    Recorded,
    Said,
    Text,
    Unsaid,
)
from vecmory_mcp.store.store import Store
from vecmory_mcp.team import documents, sharing, vectors
from vecmory_mcp.team.transport import Parcel, Pulled
from vecmory_mcp.team.watch import Watch

_LONGEST_LEAP = 2**32
"""Of the logical clock. Without a limit, one operation could use up all that are left."""
_SETTLER = Actor("agent", "sync")


def take(workspace: Workspace, store: Store, pulled: Pulled) -> int:
    """Returns how many operations were new. Whatever is cut short can be done again."""
    screen = _Screen(store)
    arrivals = [each for parcel in pulled.parcels if (each := screen.admitted(parcel))]
    arrivals = list(_without_purged_words(arrivals))
    watch = Watch(workspace, store, arrivals)
    _purge_known(workspace, store, arrivals, watch)
    with store.exclusively():
        for fault in [*pulled.faults, *screen.faults]:
            store.exchange.skip(render.one_line(drafts.clean_text(fault), 300))
        for recorded in arrivals:
            store.exchange.mark_shared(recorded.operation.memory)
        store.receive(arrivals)
        concerned = sharing.concerned(store, [recorded.operation for recorded in arrivals])
        settled = store.apply("settle", _SETTLER, versions.settling(store, concerned))
        watch.note_losers(settled)
        store.apply("settle", _SETTLER, watch.keeping_what_is_own())
        watch.tell()  # before the commit, so that no guard comes into force untold
    vectors.keep(workspace, store, arrivals, pulled.parcels)
    return len(arrivals)


def _without_purged_words(arrivals: Sequence[Recorded]) -> Iterator[Recorded]:
    """Git's history keeps them. They must not touch this disk on their way to being erased."""
    purged = {each.operation.memory for each in arrivals if isinstance(each.operation, Purged)}
    for recorded in arrivals:
        operation = recorded.operation
        if operation.memory not in purged:
            yield recorded
        elif isinstance(operation, Added):
            blank: dict[str, Any] = dict.fromkeys(TEXT_FIELDS)
            wordless = replace(operation, text=Text.wordless(operation.memory), **blank)
            yield replace(recorded, operation=wordless)
        elif not isinstance(operation, Changed):
            yield recorded


def _purge_known(
    workspace: Workspace, store: Store, arrivals: Sequence[Recorded], watch: Watch
) -> None:
    """First, as the log is searched for the words that the purge is about to erase."""
    purges = {
        each.operation.memory: each for each in arrivals if isinstance(each.operation, Purged)
    }
    doomed = [m for m in store.memories.by_id(purges).values() if m.state != "purged"]
    if doomed:
        purge.erase(workspace, store, purges[doomed[0].id].heading.actor, doomed)
        watch.tell_of_purges()


class _Screen:
    """Holds parcels against what the store knows, in the order in which they came."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._clock = store.meta.clock()
        self._seen: set[str] = set()
        self._texts: dict[str, str] = {}
        self.faults: list[str] = []

    def admitted(self, parcel: Parcel) -> Recorded | None:
        try:
            recorded = documents.unpacked(parcel)
            if parcel.id in self._seen or self._store.operations.has(recorded):
                return None
            self._check(recorded)
            if self._is_ignored(recorded):
                return None
        except InputError as error:
            self.faults.append(f"{parcel.id[:80]!a} was skipped: {error}")
            return None
        self._seen.add(parcel.id)
        self._clock = max(self._clock, recorded.clock)
        operation = recorded.operation
        if isinstance(operation, Added):
            self._texts[operation.memory] = operation.text.body or ""
        if isinstance(operation, Said | Unsaid):
            operation = replace(operation, occasion=self._store.exchange.behind(operation.occasion))
        return replace(recorded, operation=operation)

    def _check(self, recorded: Recorded) -> None:
        store = self._store
        if recorded.clock > self._clock + _LONGEST_LEAP:
            raise InputError("its clock is too far ahead")
        writer = store.operations.actor_of(recorded.heading.id)
        if writer and writer.way != FROM_TEAM:
            raise InputError("it claims to have been written here")
        if writer and writer.author != recorded.heading.actor.author:
            raise InputError("it claims to be part of another author's change")
        memory = store.memories.get(recorded.operation.memory)
        if memory and not (store.exchange.is_shared(memory.id) or sharing.may_share(store, memory)):
            raise InputError("it is about a memory that is not shared")

    def _is_ignored(self, recorded: Recorded) -> bool:
        operation = recorded.operation
        memory = self._store.memories.get(operation.memory)
        text = memory.text if memory else self._texts.get(operation.memory)
        match operation:
            case Added() if text is not None:  # as when two people imported one export
                if text and words.sameness(operation.text.body or text) != words.sameness(text):
                    raise InputError("it gives other words to a memory that exists")
                return True
            case Changed(field="source"):
                return memory is not None and not memory.author
            case Changed():
                return text == ""  # it was purged
        return False
