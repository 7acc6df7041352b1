"""The journal as a person reads it: one row for a change, or for a whole import or reflection."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from vecmory_mcp import render
from vecmory_mcp.memory import browse
from vecmory_mcp.records import FROM_TEAM, Record, is_item
from vecmory_mcp.store.journal import Entry
from vecmory_mcp.store.store import Store
from vecmory_mcp.web import effects
from vecmory_mcp.web.effects import Effect
from vecmory_mcp.workspace import Workspace

_MOST_SPELLED_OUT = 3  # a change to more memories than this is told in numbers


@dataclass(frozen=True)
class Row:
    name: str
    """What to revert in order to take all of it back."""
    entry: Entry
    """Its latest."""
    memory: Record | None
    """The one that it is about, unless it is about many."""
    effects: Sequence[Effect]
    summary: str
    """What it did in short, where the effects are too many to list or concern items."""
    undone: Entry | None
    """For a revert, an entry that it took back."""
    is_reverted: bool
    is_partly_reverted: bool

    @property
    def is_drop(self) -> bool:
        """Whether this person forgot a teammate's rule, which ends it here alone."""
        is_own = self.entry.action == "forget" and self.entry.way != FROM_TEAM
        return is_own and self.memory is not None and self.memory.is_teammates_rule

    @property
    def is_request_to_purge(self) -> bool:
        """A purge by anyone but its owner only hides a memory on the other machines."""
        is_kept = self.memory is not None and self.memory.state != "purged"
        return is_kept and (self.entry.action, self.entry.way) == ("purge", FROM_TEAM)

    @property
    def can_be_reverted(self) -> bool:
        if self.entry.action == "purge":
            return self.is_request_to_purge
        return (self.entry.action, self.entry.way) != ("propose", FROM_TEAM)


def latest(workspace: Workspace, limit: int, session: str | None) -> list[Entry]:
    """One entry for each row, newest first. A run can have written to both stores."""
    found = [e for store in workspace.stores() for e in store.journal.changes(limit, session)]
    found.sort(key=lambda entry: entry.at, reverse=True)
    return _one_for_each_row(found)[:limit]


def rows(workspace: Workspace, entries: Iterable[Entry]) -> list[Row]:
    reverted = {id for store in workspace.stores() for id in store.journal.reverted()}
    return [_row(workspace, entry, reverted) for entry in _one_for_each_row(entries)]


def named(workspace: Workspace, name: str) -> list[Entry]:
    return [entry for store in workspace.stores() for entry in store.journal.named(name)]


def summary(workspace: Workspace, names: Iterable[str]) -> str:
    """What these entries, sessions or runs did, in numbers."""
    tally: Counter[str] = Counter()
    for name in names:
        for store in workspace.stores():
            tally.update(store.journal.tally(name))
    return effects.in_numbers(tally)


def _one_for_each_row(entries: Iterable[Entry]) -> list[Entry]:
    first: dict[str, Entry] = {}
    for entry in entries:
        first.setdefault(entry.run or entry.id, entry)
    return list(first.values())


def _row(workspace: Workspace, entry: Entry, reverted: set[str]) -> Row:
    name = entry.run or entry.id
    parts = {store: store.journal.ids(name) for store in workspace.stores()}
    ids = {id for each in parts.values() for id in each}
    store = next(store for store, each in parts.items() if entry.id in each)
    is_about_many = bool(entry.run) or entry.size > _MOST_SPELLED_OUT
    if is_item(entry.memory):
        more = f" and {entry.size - 1:,} more" if entry.size > 1 else ""
        item = browse.subject(store, entry) or "(erased)"
        told = f"the item {render.one_line(item, 80)}{more}"
    else:
        told = summary(workspace, [name]) if is_about_many else ""
    return Row(
        name=name,
        entry=entry,
        memory=None if told else store.memories.get(entry.memory),
        effects=() if told else effects.of_entry(store, entry),
        summary=told,
        undone=_undone(store, entry),
        is_reverted=ids <= reverted,
        is_partly_reverted=bool(ids & reverted) and not ids <= reverted,
    )


def _undone(store: Store, entry: Entry) -> Entry | None:
    """None for the revert of a session, which took back changes of many kinds."""
    ids = store.journal.undone_by(entry.id) if entry.action == "revert" else []
    found = store.journal.named(ids[0]) if ids else []
    return found[0] if found and (len(ids) == 1 or found[0].run) else None
