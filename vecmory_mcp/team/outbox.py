"""What the team lacks and should have. It is worked out anew each time, and never queued.

So what is forgotten or reworded before it has left does not leave.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from vecmory_mcp.records import CAPTURING, TAKEN_BACK, Link, Record
from vecmory_mcp.store import operations
from vecmory_mcp.store.operations import (
    TEXT_FIELDS,
    Added,
    Changed,
    Linked,
    Muted,
    Operation,
    Proposed,
    Purged,
    Recorded,
    Text,
    Unlinked,
    Unmuted,
)
from vecmory_mcp.store.store import Store
from vecmory_mcp.team import ownership
from vecmory_mcp.team.consent import History
from vecmory_mcp.team.progress import Progress


class Outbox:
    """Read it within one snapshot of the store."""

    def __init__(self, store: Store, progress: Progress) -> None:
        self._store = store
        self._shares_all = progress.shares_all
        self._resends_all = progress.resends_all
        self._scanned = progress.scanned
        self._histories: dict[str, History] = {}

    @cached_property
    def operations(self) -> dict[int, Recorded]:
        """By number. A memory comes before all that is about it."""
        found = {
            number: recorded
            for history in self._concerned
            if self._reaches_the_team(history)
            for number, recorded in self._lacking(history, self._shares_all).items()
        }
        return dict(sorted(found.items()))

    @cached_property
    def bridges(self) -> list[Operation]:
        """To be applied first. They end a shared memory whose heir itself ended before leaving."""
        found = (
            each
            for one in self._concerned
            for each in (*self._bridges(one), *self._bridges_over_private(one))
        )
        return list(dict.fromkeys(found))

    @cached_property
    def missing(self) -> list[Record]:
        """Memories from other machines that the team's store has lost.

        They are not sent from here, as their owner may have purged them in what was lost.
        """
        return [
            history.memory
            for history in self._concerned
            if history.is_shared and not self._reaches_the_team(history)
            if history.memory.state != "purged"
        ]

    def count(self) -> int:
        return len(self.operations) + len(self.bridges)

    def awaiting_consent(
        self, among: Iterable[str] | None = None
    ) -> dict[str, dict[int, Recorded]]:
        """For each memory in force, what more would leave if the person shared it."""
        found = {}
        ids = self._store.exchange.with_unshared_words() if among is None else among
        for history in self._read(ids):
            if history.memory.state == "active" and not history.is_lost:
                free = self._lacking(history, self._shares_all)
                if not self._reaches_the_team(history):
                    free = {}
                whole = self._lacking(history, has_consent=True)
                if more := {number: each for number, each in whole.items() if number not in free}:
                    found[history.memory.id] = more
        return found

    @cached_property
    def _concerned(self) -> list[History]:
        exchange, links = self._store.exchange, self._store.links
        ids = set(exchange.unsettled(self._scanned))
        if self._shares_all:
            ids.update(exchange.with_unshared_words())
        older = ids
        while older := links.superseded_by(older) - ids:  # a revert can bring them back
            ids |= older
        found = self._read(ids)
        leaving = [each.memory.id for each in found if not each.is_there(each.birth)]
        linking = {id for memory in leaving for id in self._store.operations.linking_to(memory)}
        return found + self._read(linking - ids)

    def _read(self, ids: Iterable[str]) -> list[History]:
        """Of those that may ever leave."""
        wanted = self._store.exchange.may_ever_leave(list(ids))
        unread = [id for id in wanted if id not in self._histories]
        for id, memory in self._store.memories.by_id(unread).items():
            self._histories[id] = History(self._store, memory)
        return [self._histories[id] for id in wanted]

    def goes(self, id: str) -> bool:
        return any(map(self._reaches_the_team, self._read([id])))

    def _reaches_the_team(self, history: History) -> bool:
        """Whether the team has a memory, or is about to get it."""
        state = history.memory.state
        if history.is_there(history.birth):
            return True
        if history.has_arrived(history.birth):
            is_due = _is_erased_for_all(history) if state == "purged" else self._resends_all
            return history.is_shared and is_due
        if history.is_shared:
            return True
        return state == "active" and (self._shares_all or not history.needs_consent(history.birth))

    def _lacking(self, history: History, has_consent: bool) -> dict[int, Recorded]:
        """A memory's operations that are to leave, without the words that later ones replaced."""
        found = {}
        overwritten: set[str] = set()
        for number, recorded in reversed(history.operations.items()):
            operation = recorded.operation
            is_due = (
                not history.is_there(number)
                and self._travels(history, number)
                and (has_consent or not history.needs_consent(number))
            )
            if isinstance(operation, Changed) and operation.field in TEXT_FIELDS:
                is_due = is_due and operation.field not in overwritten
                is_demoted = recorded.heading.action == "demote" and not getattr(
                    history.memory, operation.field
                )  # a check that proved noisy before it left stays here
                if is_due or history.is_there(number) or is_demoted:
                    overwritten.add(operation.field)
            if is_due and isinstance(operation, Added):
                blank: dict[str, Any] = dict.fromkeys(overwritten)
                found[number] = replace(recorded, operation=replace(operation, **blank))
            elif is_due and isinstance(operation, Purged) and _is_anothers(history, number):
                found[number] = ownership.as_request_to_purge(recorded)
            elif is_due:
                found[number] = recorded
        return found

    def _travels(self, history: History, number: int) -> bool:
        recorded, memory = history.operations[number], history.memory
        operation, heading = recorded.operation, recorded.heading
        match operation:
            case Added():
                return number == history.birth
            case _ if _is_local(operation) or heading.action in ("prefer", "demote"):
                return False
            case Changed(value=None) if heading.id in _demotions(history):
                return False
            case Purged() if any(map(history.is_there, _purges(history))):
                return False
            case Linked() | Unlinked() if not self.goes(operation.target):
                return False
            case Changed(value=Text()) if memory.state == "purged":
                return False
        if history.has_arrived(number):  # the team's store has lost it
            has_words = isinstance(operation, Changed) and isinstance(operation.value, Text)
            return history.is_allowed(number) and (self._resends_all or not has_words)
        if isinstance(operation, Changed) and memory.is_teammates_rule:
            # Dropping a teammate's rule is for oneself, unless it is meant as a proposal.
            if operation.field == "state":
                return heading.action == "propose"
            return heading.actor.way not in CAPTURING
        return True

    def _bridges(self, skipped: History) -> Iterator[Operation]:
        store, memory = self._store, skipped.memory
        if memory.state in ("active", "reverted") or self._reaches_the_team(skipped):
            return
        heir = store.memories.successor(memory)
        has_ended = heir is not None and heir.state in (*TAKEN_BACK, "expired")
        is_free = self._shares_all or not skipped.needs_consent(skipped.birth)
        for older in filter(self.goes, store.links.superseded_by([memory.id])):
            if heir and self.goes(heir.id):
                if not store.links.has(Link(heir.id, "supersedes", older)):
                    yield Linked(heir.id, "supersedes", older, heir.created_at)
            elif has_ended and is_free and store.holds(older, "state", "active"):
                yield operations.change(older, "state", "forgotten")

    def _bridges_over_private(self, leaving: History) -> Iterator[Operation]:
        """A private version is never read here, so its heir looks back past it."""
        links, heir = self._store.links, leaving.memory
        is_new = heir.state == "active" and not leaving.is_there(leaving.birth)
        if not is_new or not self._reaches_the_team(leaving):
            return
        seen = {heir.id}
        staying = {heir.id}
        while staying and (older := links.superseded_by(staying) - seen):
            seen |= older
            staying = {id for id in older if not self.goes(id)}
            for id in sorted(older - staying):
                if not links.has(Link(heir.id, "supersedes", id)):
                    yield Linked(heir.id, "supersedes", id, heir.created_at)


def _is_local(operation: Operation) -> bool:
    """One machine's own affair: its mutes, its pruning, and what it was asked."""
    match operation:
        case Muted() | Unmuted() | Proposed() | Changed(field="sharing"):
            return True
        case Changed(field="state", value=value, former=former):
            return value == "archived" or (value, former) == ("active", "archived")
    return False


def _demotions(history: History) -> set[str]:
    """The entries that turned a guard or check off here, and those that only undo such entries."""
    entries = {each.heading.id: each.heading for each in history.operations.values()}
    found: set[str] = set()
    for id, heading in entries.items():
        undone = entries.keys() & heading.undoes
        if heading.action == "demote" or (undone and undone <= found):
            found.add(id)
    return found


def _purges(history: History) -> list[int]:
    return [n for n, each in history.operations.items() if isinstance(each.operation, Purged)]


def _is_erased_for_all(history: History) -> bool:
    """If not, its owner still has the words, and a wordless copy would take their place."""
    return not all(_is_anothers(history, purge) for purge in _purges(history))


def _is_anothers(history: History, purge: int) -> bool:
    """Whether this person has purged a teammate's memory."""
    return bool(history.memory.author) and not history.has_arrived(purge)
