"""Chores that no hook waits for: vectors, caches, backups and pruning."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass

from vecmory_mcp import clock, home, render
from vecmory_mcp.conversations import turn_log
from vecmory_mcp.errors import StoreError, VecmoryError, describe
from vecmory_mcp.memory import purge
from vecmory_mcp.records import Actor, Record
from vecmory_mcp.store import activity, backups, operations, recalled
from vecmory_mcp.store.activity import DAYS_KEPT, Activity
from vecmory_mcp.store.conversations import Conversations
from vecmory_mcp.store.operations import Operation
from vecmory_mcp.store.store import Store
from vecmory_mcp.workspace import Workspace

_VECTORS_AT_ONCE = 256
_DAYS_BETWEEN_PRUNES = 7
_LAST_SWEEP = "swept.txt"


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
    return _prune_before(workspace, actor, clock.ago(days=days), dry_run=dry_run)


def _prune_before(workspace: Workspace, actor: Actor, before: str, *, dry_run: bool) -> Pruned:
    pruned = Pruned([], [])
    for store in workspace.stores():
        workspace.activity(store.scope)  # its migration may add to the list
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
    if stores and _claim_prune(stores[0]) and (days := workspace.settings().prune_after_days):
        _prune_and_tell(workspace, days)
    with turn_log.sparing_the_caller(workspace):
        if workspace.has_conversations():
            turn_log.keep_in_bounds(workspace, workspace.conversations())
    if _claim_sweep(workspace):
        _sweep(workspace)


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
    before = workspace.clock.ago(days=days)
    pruned = _prune_before(workspace, Actor("agent", "upkeep"), before, dry_run=False)
    if pruned.entries:
        undo = "; ".join(f"vecmory revert {entry}" for entry in pruned.entries)
        workspace.activity().leave_notice(
            f"archived {render.memories(len(pruned.memories))}, over {days} days old and never "
            f"recalled. To undo: {undo}"
        )


def _sweep(workspace: Workspace) -> None:
    """Expire words in every project, also in those that nobody opens any more."""
    patience = workspace.caller.patience
    # A file that is busy waits for the next sweep. A damaged one is named when its project is used.
    for folder in turn_log.folders_with_a_log(workspace):
        with suppress(StoreError), closing(Conversations(folder, patience)) as log:
            turn_log.keep_in_bounds(workspace, log)
            log.clear_dropped_words()
    for path in workspace.home.glob(f"projects/*/{activity.FILE_NAME}"):
        with suppress(StoreError), closing(Activity(path.parent, patience)) as hooks:
            hooks.expire(workspace.clock.ago(days=DAYS_KEPT))


def _claim_sweep(workspace: Workspace) -> bool:
    path, confirmed = workspace.home / _LAST_SWEEP, workspace.clock.confirmed().encode()
    if path.exists() and path.read_bytes() == confirmed:
        return False
    with home.replacing(path) as draft:
        draft.write_bytes(confirmed)
    return True


def _claim_prune(store: Store) -> bool:
    # A time in the future was written by a wrong clock, and must not put pruning off.
    if clock.ago(days=_DAYS_BETWEEN_PRUNES) <= store.meta.get("pruned") <= clock.now():
        return False
    store.meta.put("pruned", clock.now())
    return True
