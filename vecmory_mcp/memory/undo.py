"""Reverting entries of the journal. A revert is an entry too, and can be reverted."""

from collections.abc import Iterator, Sequence

from vecmory_mcp import render
from vecmory_mcp.admission import versions
from vecmory_mcp.conversations import turn_log
from vecmory_mcp.corrections import precedence
from vecmory_mcp.errors import InputError
from vecmory_mcp.memory import curate, old_versions
from vecmory_mcp.records import Actor
from vecmory_mcp.store import operations
from vecmory_mcp.store.journal import Entry
from vecmory_mcp.store.operations import (
    Added,
    Changed,
    Linked,
    Operation,
    Put,
    Said,
    Unlinked,
    Written,
)
from vecmory_mcp.store.store import Store
from vecmory_mcp.workspace import Workspace


def revert(workspace: Workspace, actor: Actor, name: str) -> list[Written]:
    """Undo a journal entry, or all of a session or an import. Returns an entry for each store."""
    name = render.printable(name).strip()
    found = [(s, entries) for s in workspace.stores() if (entries := s.journal.named(name))]
    had_turns = _drop_turns(workspace, name.lower())
    if not (found or had_turns):
        raise InputError(f"{name[:60]!r} is no entry, session or import; `vecmory log` lists them")
    reverts = []
    for store, entries in found:
        undoes = tuple(entry.id for entry in entries)
        written = store.apply("revert", actor, _reverting(store, entries), undoes=undoes)
        curate.tell_of_retired_corrections(workspace, store, written)
        precedence.follow(workspace, written)
        if store.item_history.is_shortened(name.lower()):
            workspace.notice("part of what that session wrote to items is too old to undo")
        if written.operations:
            reverts.append(written)
            undone = {id for entry in entries for id in store.operations.memories_of(entry.id)}
            old_versions.tell_of_later_ones(workspace, store, undone)
    if not (reverts or had_turns):
        raise InputError(f"nothing to undo: what {name} did was undone, changed or purged since")
    return reverts


def changed(reverts: Sequence[Written]) -> set[str]:
    """The ids of the memories and items."""
    return {operation.memory for written in reverts for operation in written.operations}


def _reverting(store: Store, entries: Sequence[Entry]) -> Iterator[Operation]:
    done = [store.operations.of_entry(entry.id) for entry in entries]
    everything = [operation for each in done for operation in each]
    concerned = _concerned(store, everything)
    in_force = {m.id for m in store.memories.by_id(concerned).values() if m.state == "active"}
    parted = set()
    for entry, each in zip(entries, done, strict=True):
        if entry.action == "link":
            parted |= {(link.memory, link.target) for link in each if isinstance(link, Linked)}
        yield from _retracting(store, each)
        yield from _withdrawing(store, each, is_edit=entry.action == "edit")
    renamed = {each.memory for each in everything if _changes_identity(each)}
    yield from versions.settling(store, (concerned - in_force) | renamed, parted)
    if any(entry.way == "import" for entry in entries):
        store.meta.drop_bookmarks()


def _concerned(store: Store, done: Sequence[Operation]) -> set[str]:
    """The memories that can come into force when these operations are taken back."""
    touched = {operation.memory for operation in done}
    linked = {each.target for each in done if isinstance(each, Linked | Unlinked)}
    return touched | linked | store.links.superseded_by(touched)


def _changes_identity(operation: Operation) -> bool:
    return isinstance(operation, Changed) and operation.field in ("kind", "key", "family")


def _retracting(store: Store, done: Sequence[Operation]) -> Iterator[Operation]:
    """Whatever was changed again since is left alone."""
    for operation in reversed(done):
        if not _is_overtaken(store, operation) and (retraction := operations.retraction(operation)):
            yield retraction


def _is_overtaken(store: Store, operation: Operation) -> bool:
    match operation:
        case Changed(memory, field, value):
            return not store.holds(memory, field, value)
        case Put():
            return not store.items.holds(operation)
    return False


def _withdrawing(store: Store, done: Sequence[Operation], *, is_edit: bool) -> Iterator[Operation]:
    """A memory goes with the last reason for it. An edit's version has no other reason."""
    for operation in done:
        id = operation.memory
        if isinstance(operation, Added):
            if is_edit or not store.sayings.was_said(id):
                yield operations.change(id, "state", "reverted")
            else:  # someone else has stated it too, so it stays as a memory of its own
                yield operations.change(id, "family", id)
        elif isinstance(operation, Said) and _has_lost_its_sayings(store, id):
            yield operations.change(id, "state", "reverted")


def _has_lost_its_sayings(store: Store, id: str) -> bool:
    return not store.sayings.was_said(id) and store.operations.was_born_said(id)


def _drop_turns(workspace: Workspace, name: str) -> bool:
    """Take an import's turns out of the conversation log, and say whether it had any."""
    dropped = 0
    with turn_log.sparing_the_caller(workspace):
        if name.startswith("import-") and workspace.has_conversations():
            dropped = workspace.conversations().drop_import(name)
    if dropped:
        workspace.store().meta.drop_bookmarks()
        workspace.notice(f"took {render.count(dropped, 'turn')} out of the conversation log")
    return bool(dropped)
