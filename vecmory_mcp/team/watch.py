"""Tells the person when the team retires a correction of theirs, or brings a new guard."""

from collections.abc import Iterator, Sequence

from vecmory_mcp import render
from vecmory_mcp.memory import versions
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import Record
from vecmory_mcp.store import operations
from vecmory_mcp.store.operations import (
    Added,
    Changed,
    Heading,
    Linked,
    Operation,
    Recorded,
    Written,
)
from vecmory_mcp.store.store import Store
from vecmory_mcp.team import sharing

_MOST_GUARDS_NAMED = 3
_WIDTH = 80


class Watch:
    """Made before the arrivals are applied, so that it can compare."""

    def __init__(self, workspace: Workspace, store: Store, arrivals: Sequence[Recorded]) -> None:
        self._workspace = workspace
        self._store = store
        self._causes: dict[str, Heading] = {}
        self._guard_causes: dict[str, Heading] = {}
        for recorded in arrivals:
            if _may_bring_a_guard(recorded.operation):
                self._guard_causes[recorded.operation.memory] = recorded.heading
            for id in sharing.concerned(store, [recorded.operation]):
                self._causes[id] = recorded.heading
        before = [m for m in store.memories.by_id(self._causes).values() if m.state == "active"]
        self._guards = {memory.id: self._guard(memory) for memory in before}
        self._own = {memory.id: memory for memory in before if self._is_own_correction(memory)}

    def note_losers(self, settled: Written) -> None:
        """Settling can retire a correction that no arrival names."""
        for link in settled.operations:
            if isinstance(link, Linked) and link.relation == "supersedes":
                self._note_loser(link, settled)

    def keeping_what_is_own(self) -> Iterator[Operation]:
        """A correction stays this person's when a teammate's version of it takes its place."""
        store = self._store
        for old in store.memories.by_id(self._own).values():
            heir = store.memories.successor(old)
            if heir and heir.id != old.id and versions.are_copies(heir, old):
                for saying in store.sayings.of(old.id):
                    yield operations.say(heir.id, saying)
                for trigger in store.sayings.dismissals(old.id):
                    yield operations.mute(heir.id, trigger)
                if store.memories.family(heir.id) != store.memories.family(old.id):
                    yield from _widening(heir, old)

    def tell_of_purges(self) -> None:
        for memory in self._store.memories.by_id(self._own).values():
            if memory.state == "purged":
                author = self._causes[memory.id].actor.author
                self._say(f"{author} purged your correction [{memory.id}], which cannot be undone")
                del self._own[memory.id]

    def tell(self) -> None:
        memories = self._store.memories
        for memory in memories.by_id(self._own).values():
            self._tell_if_retired(self._own[memory.id], memory)
        in_force = [m for m in memories.by_id(self._causes).values() if m.state == "active"]
        self._tell_of_guards([memory for memory in in_force if self._has_new_guard(memory)])

    def _note_loser(self, link: Linked, settled: Written) -> None:
        loser = self._store.memories.get(link.target)
        if loser and self._is_own_correction(loser):
            self._own.setdefault(loser.id, loser)
            self._causes[loser.id] = settled.heading

    def _tell_if_retired(self, before: Record, now: Record) -> None:
        heir = self._store.memories.successor(now)
        is_kept = heir is not None and heir.state == "active" and versions.are_copies(heir, before)
        if heir and is_kept and _covers(heir, before):
            return
        cause = self._causes[now.id]
        if heir and heir.id != now.id and cause.action == "settle":
            # Reverting the link alone would only have the two settled again.
            birth = self._store.exchange.birth(heir.id)[0]
            arrival = self._store.operations.numbered([birth])[birth].heading
            cause = arrival if heir.author else self._causes.get(heir.id, cause)
        verb = "changed" if is_kept or now.state == "active" else "retired"
        self._say(
            f"{cause.actor.author} {verb} your correction [{now.id}] "
            f'"{render.one_line(before.text, _WIDTH)}". To undo: vecmory revert {cause.id}'
        )

    def _tell_of_guards(self, memories: Sequence[Record]) -> None:
        for memory in memories[:_MOST_GUARDS_NAMED]:
            cause = self._guard_causes.get(memory.id, self._causes[memory.id])
            stopped = memory.avoid or memory.avoid_text
            what = f"`{render.one_line(stopped, _WIDTH)}`" if stopped else "a repeat of that change"
            # A revert spares a memory that has been said again since.
            is_spared = memory.repeats > 1 and memory.id not in self._guards
            undo = f"forget {memory.id}" if is_spared else f"revert {cause.id}"
            self._say(
                f'from {cause.actor.author}: [{memory.id}] "{render.one_line(memory.text, _WIDTH)}"'
                f" now stops {what} once. To undo: vecmory {undo}"
            )
        if others := memories[_MOST_GUARDS_NAMED:]:
            self._say(
                f"{len(others):,} more of the team's memories, from [{others[0].id}] on, can now "
                "stop a command or an edit once; `vecmory log` lists what arrived"
            )

    def _has_new_guard(self, memory: Record) -> bool:
        guard = self._guard(memory)
        return guard is not None and guard != self._guards.get(memory.id)

    def _guard(self, memory: Record) -> object:
        evidence = self._store.memories.evidence(memory.id)
        if not (memory.avoid or memory.avoid_text or evidence):
            return None
        return memory.kind, memory.paths, memory.avoid, memory.unless, memory.avoid_text, evidence

    def _is_own_correction(self, memory: Record) -> bool:
        return self._store.sayings.is_persons_correction(memory)

    def _say(self, notice: str) -> None:
        self._workspace.notice(notice)
        self._workspace.activity().leave_notice(notice)


def _may_bring_a_guard(operation: Operation) -> bool:
    """A repeat or a link does not, so reverting one would leave the guard in force."""
    if isinstance(operation, Changed):
        return operation.field not in ("source", "family", "ref", "key", "branch")
    return isinstance(operation, Added)


def _widening(twin: Record, own: Record) -> Iterator[Operation]:
    """A twin that happens to be the newer must not weaken the correction that it replaces."""
    if own.avoid and not twin.avoid:
        yield from operations.guard(twin.id, own.avoid, own.unless)
    if own.avoid_text and not twin.avoid_text:
        yield operations.change(twin.id, "avoid_text", own.avoid_text)
    if twin.expires and (not own.expires or own.expires > twin.expires):
        yield operations.change(twin.id, "expires", own.expires)
    if twin.paths:
        yield operations.place(twin.id, sorted({*twin.paths, *own.paths}) if own.paths else ())


def _covers(now: Record, before: Record) -> bool:
    """Whether a correction holds wherever and as long as it did, and stops what it stopped."""
    lasts = not now.expires or bool(before.expires and before.expires <= now.expires)
    reaches = not now.paths or bool(before.paths and set(before.paths) <= set(now.paths))
    stops = not before.avoid or (before.avoid, before.unless) == (now.avoid, now.unless)
    return lasts and reaches and stops and before.avoid_text in (None, now.avoid_text)
