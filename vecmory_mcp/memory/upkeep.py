"""Chores that no hook waits for: vectors, caches, backups and pruning."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from vecmory_mcp import clock, render
from vecmory_mcp.errors import StoreError, VecmoryError, describe
from vecmory_mcp.memory import conversations, purge
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import Actor, Record
from vecmory_mcp.store import backups, operations, recalled
from vecmory_mcp.store.operations import Operation
from vecmory_mcp.store.store import Store

_VECTORS_AT_ONCE = 256
_ACTIVITY_DAYS = 90
_DAYS_BETWEEN_PRUNES = 7


@dataclass(frozen=True)
class Pruned:
    memories: list[Record]
    entries: list[str]
    """The journal entries to revert to have them back."""


def missing_vectors(workspace: Workspace) -> int:
    model = workspace.model.embedder(download=workspace.caller.downloads).spec.id
    return sum(store.vectors.missing(model) for store in workspace.stores())


def fill_in_vectors(workspace: Workspace, advance: Callable[[int], object]) -> None:
    for store in workspace.stores():
        while done := workspace.fill_in(store, _VECTORS_AT_ONCE):
            advance(done)


def write_caches(workspace: Workspace, *, with_hnsw: bool) -> None:
    for index in workspace.searcher().indexes:
        if index.vectors:
            index.vectors.wait()
            index.vectors.refresh()
            index.vectors.tend(staying=with_hnsw)
            index.vectors.wait()


def prune(workspace: Workspace, actor: Actor, days: int, *, dry_run: bool = False) -> Pruned:
    """Archive what is old and was never recalled."""
    pruned, before = Pruned([], []), clock.ago(days=days)
    for store in workspace.stores():
        workspace.activity(store.scope).hand_over_recalled()
        in_use = recalled.ids(store.folder)
        old = [m for m in store.memories.prunable(before) if m.id not in in_use]
        pruned.memories.extend(old)
        if old and not dry_run:
            pruned.entries.append(store.apply("prune", actor, _archiving(store, before, old)).id)
    return pruned


def chores(workspace: Workspace) -> None:
    """Whatever is due. It costs next to nothing when nothing is."""
    purge.finish_interrupted(workspace)
    stores = workspace.stores()
    for store in stores:
        if backups.is_due(store):
            backups.make(store)
        with suppress(StoreError):  # prune insists on it
            workspace.activity(store.scope).hand_over_recalled()
    if stores and _claim_prune(stores[0]):
        workspace.activity().expire(clock.ago(days=_ACTIVITY_DAYS))
        if days := workspace.settings().prune_after_days:
            _prune_and_tell(workspace, days)
    with conversations.sparing_the_caller(workspace):
        conversations.keep_in_bounds(workspace)


def chores_after_change(workspace: Workspace) -> None:
    """The change itself is safe, so a fault here is only a notice."""
    try:
        chores(workspace)
    except (VecmoryError, OSError) as error:
        workspace.notice(f"done, but the upkeep after it failed: {describe(error)}")


def _archiving(store: Store, before: str, old: list[Record]) -> Iterator[Operation]:
    still_prunable = {memory.id for memory in store.memories.prunable(before)}
    for memory in old:
        if memory.id in still_prunable:
            yield operations.change(memory.id, "state", "archived")


def _prune_and_tell(workspace: Workspace, days: int) -> None:
    pruned = prune(workspace, Actor("agent", "upkeep"), days)
    if pruned.entries:
        undo = "; ".join(f"vecmory revert {entry}" for entry in pruned.entries)
        workspace.activity().leave_notice(
            f"archived {render.memories(len(pruned.memories))}, over {days} days old and never "
            f"recalled. To undo: {undo}"
        )


def _claim_prune(store: Store) -> bool:
    # A time in the future was written by a wrong clock, and must not put pruning off.
    if clock.ago(days=_DAYS_BETWEEN_PRUNES) <= store.meta.get("pruned") <= clock.now():
        return False
    store.meta.put("pruned", clock.now())
    return True
