"""Erasing a memory from every file of ours, also when the first attempt is cut short.

A purge finds all that must go, records the ids, and only then erases. Each step can be repeated,
so whoever finds the record can finish it. Hooks never do: it rewrites whole files.
"""

import os
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from vecmory_mcp import home, render
from vecmory_mcp.conversations.turn_log import Traces
from vecmory_mcp.corrections import postponed
from vecmory_mcp.dead_ends import keeping
from vecmory_mcp.dead_ends.evidence import Evidence
from vecmory_mcp.errors import DamagedError, InputError, StoreError, describe
from vecmory_mcp.memory import browse
from vecmory_mcp.records import SCOPES, Actor, Record, Scope, Turn
from vecmory_mcp.store import activity, backups, conversations, purges, quotes
from vecmory_mcp.store.activity import Activity
from vecmory_mcp.store.conversations import Conversations
from vecmory_mcp.store.operations import Purged
from vecmory_mcp.store.purges import Purge
from vecmory_mcp.store.store import CACHE, Store
from vecmory_mcp.workspace import Workspace

_MOST_NAMED = 10
_KEPT_AT_EACH_END = 400


@dataclass(frozen=True)
class Extent:
    """How much a purge takes."""

    memories: int
    turns: int
    quotes: int

    def __str__(self) -> str:
        return (
            f"{render.memories(self.memories)}, {render.count(self.turns, 'logged turn')} "
            f"and {render.count(self.quotes, 'quote')} of the words in activity"
        )


def extent(workspace: Workspace, actor: Actor, id: str) -> Extent:
    """What `purge` would take now."""
    store, doomed = _with_copies(workspace, actor, id)
    wanted = _by_words(workspace, store, actor, doomed)
    return Extent(len(wanted.memories), len(wanted.occasions), len(wanted.quotes))


def planned(workspace: Workspace, actor: Actor, id: str) -> tuple[Store, list[Purged]]:
    """The operations that `purge` would record now, and where."""
    store, doomed = _with_copies(workspace, actor, id)
    return store, [Purged(memory.id) for memory in doomed]


def purge(workspace: Workspace, actor: Actor, id: str) -> list[str]:
    """Erase a memory's text, and return the ids that had that text."""
    store, doomed = _with_copies(workspace, actor, id)
    text = workspace.find(id)[1].text
    erase(workspace, store, actor, doomed)
    quoting = (id for each in workspace.stores() for id in each.memories.quoting(text))
    if text and (others := ", ".join(islice(quoting, _MOST_NAMED))):
        workspace.notice(f"other memories hold the same words, and were left alone: {others}")
    versions = [each for memory in doomed for each in browse.versions_of(store, memory.id)]
    if others := ", ".join(dict.fromkeys(each.id for each in versions if each.state != "purged")):
        workspace.notice(f"other versions of it were left alone: {others}")
    return [memory.id for memory in doomed]


def erase(
    workspace: Workspace,
    store: Store,
    actor: Actor,
    doomed: Collection[Record],
    *,
    with_log: bool = True,
) -> None:
    """Purge exactly these memories.

    Without the log, nothing is looked for by its words: whoever chose those is not the person
    whose turns and other memories hold them.
    """
    if with_log:
        wanted = _by_words(workspace, store, actor, doomed)
    else:
        wanted = Purge([memory.id for memory in doomed], [], actor, with_echoes=False)
    carry_out(workspace, store.scope, wanted)


def carry_out(workspace: Workspace, scope: Scope, wanted: Purge) -> None:
    with _lock(workspace.folder(scope), workspace.caller.patience):
        purges.begin(workspace.folder(scope), wanted)
        _finish(workspace, scope)


def finish(workspace: Workspace, scope: Scope, patience: float = 0) -> bool:
    """Finish a store's interrupted purges, and say whether it had any."""
    if not purges.any_pending(workspace.folder(scope)):
        return False
    with _lock(workspace.folder(scope), patience):
        _finish(workspace, scope)
    return True


def finish_interrupted(workspace: Workspace) -> None:
    """For a caller that came for something else, to whom a fault here is only a notice."""
    for scope in SCOPES:
        try:
            if finish(workspace, scope):
                workspace.notice("finished a purge that had been interrupted")
        except (StoreError, OSError) as error:
            workspace.notice(describe(error))


def logged_turns(workspace: Workspace, folders: Collection[Path]) -> int:
    """How many turns `erase_logs` would take from these projects."""
    turns = 0
    for folder in folders:
        if (folder / conversations.FILE_NAME).exists():
            patience = workspace.caller.patience
            with suppress(DamagedError), closing(Conversations(folder, patience)) as log:
                turns += log.size()
    return turns


def erase_logs(workspace: Workspace, folders: Collection[Path]) -> None:
    """A lesson that waits to become a memory stays, and so does a notice that waits."""
    workspace.close_conversations()
    for folder in folders:
        if (folder / conversations.FILE_NAME).exists():
            try:
                with closing(Conversations(folder, workspace.caller.patience)) as log:
                    log.erase_all()
            except DamagedError:
                conversations.delete(folder)
        if (path := folder / activity.FILE_NAME).exists():
            with (
                _unless_damaged(workspace, path),
                closing(Activity(folder, workspace.caller.patience)) as hooks,
            ):
                hooks.erase_text((), lambda _, kind: kind in ("prompt", "other"))


def _with_copies(workspace: Workspace, actor: Actor, id: str) -> tuple[Store, list[Record]]:
    with suppress(StoreError):  # as a memory, a lesson with these words is erased or named
        postponed.catch_up(workspace)
    store, memory = workspace.find(id)
    doomed = list(store.memories.by_id(store.memories.copies(memory.id)).values())
    doomed += [each for each in keeping.first_wordings(workspace, memory) if each not in doomed]
    if actor.source == "agent" and any(copy.kind == "correction" for copy in doomed):
        raise InputError("a purge cannot be undone, so only a person may purge a correction")
    return store, doomed


def _by_words(
    workspace: Workspace, store: Store, actor: Actor, doomed: Collection[Record]
) -> Purge:
    """All that must go, found while the words to look for are still known."""
    traces, patience = Traces.of(store, doomed), workspace.caller.patience
    turns: list[Turn] = []
    names: list[str] = []
    for path in _files(workspace, store.scope, conversations.FILE_NAME):
        with _unless_damaged(workspace, path), closing(Conversations(path.parent, patience)) as log:
            turns += log.turns_where(traces.are_in)
            names += filter(traces.wordings.are_in, log.names())
    prompts = {_ends(turn.prompt) for turn in turns}
    # A dead end's error is often too short to count as a quote of its text.
    dead_ends = filter(None, (Evidence.decode(store.memories.evidence(m.id)) for m in doomed))
    errors = {evidence.error for evidence in dead_ends if evidence.error}

    def is_doomed(quote: str, kind: quotes.Kind) -> bool:
        if kind == "lesson":
            return traces.wordings.include(quote)
        is_of_a_turn = kind == "prompt" and _ends(quote) in prompts
        return (
            is_of_a_turn or render.one_line(quote) in errors or traces.wordings.are_quoted_by(quote)
        )

    digests = {quotes.digest(name, "other") for name in names}
    for path in _files(workspace, store.scope, activity.FILE_NAME):
        with _unless_damaged(workspace, path), closing(Activity(path.parent, patience)) as hooks:
            digests |= hooks.quotes_where(is_doomed)
    ids, occasions = [memory.id for memory in doomed], [turn.occasion for turn in turns]
    return Purge(ids, occasions, actor, quotes=sorted(digests))


def _ends(prompt: str) -> tuple[str, str]:
    """What the log and activity both keep of a prompt, however long it is."""
    return prompt[:_KEPT_AT_EACH_END], prompt[-_KEPT_AT_EACH_END:]


def _finish(workspace: Workspace, scope: Scope) -> None:
    folder = workspace.folder(scope)
    for record, pending in purges.pending(folder).items():
        faults = []
        # One file that is locked, or too large to rewrite, must not keep the text in the others.
        for step in _steps(workspace, scope, pending):
            try:
                step()
            except (StoreError, OSError) as error:
                faults.append(error)
        if faults:
            raise StoreError(
                f"a purge is unfinished, and the next command takes it up: {describe(faults[0])}"
            ) from faults[0]
        record.unlink()
    # A backup from before the memory lacks the tombstone that keeps imports from bringing it back.
    with suppress(StoreError, OSError):  # upkeep tries again, and reports
        backups.make(workspace.store(scope))
    if damaged := ", ".join(map(str, folder.glob("damaged-*"))):
        workspace.notice(f"damaged copies cannot be purged; delete {damaged} yourself")


def _steps(workspace: Workspace, scope: Scope, pending: Purge) -> Iterator[Callable[[], None]]:
    folder = workspace.folder(scope)
    yield lambda: workspace.store(scope).erase(
        pending.memories, pending.actor, with_echoes=pending.with_echoes
    )
    yield partial(_delete_cache, folder / CACHE)
    yield partial(backups.erase, folder, scope, pending)
    for path in _files(workspace, scope, conversations.FILE_NAME):
        yield partial(_erase_turns, workspace, path, pending)
    for path in _files(workspace, scope, activity.FILE_NAME):
        yield partial(_erase_excerpts, workspace, path, pending)


def _delete_cache(cache: Path) -> None:
    """Raises if a file stays, as one does on Windows while a process has it mapped."""
    shutil.rmtree(cache, ignore_errors=True)  # another process may be filling or emptying it
    for parent, _, names in os.walk(cache):
        for file in (Path(parent, name) for name in names):
            with suppress(FileNotFoundError):
                file.chmod(0o600)  # Windows also keeps a read-only file, as git's objects are
                file.unlink()


def _erase_turns(workspace: Workspace, path: Path, pending: Purge) -> None:
    with (
        _unless_damaged(workspace, path),
        closing(Conversations(path.parent, workspace.caller.patience)) as log,
    ):
        names = [name for name in log.names() if quotes.digest(name, "other") in pending.quotes]
        log.erase(pending.occasions, names)


def _erase_excerpts(workspace: Workspace, path: Path, pending: Purge) -> None:
    with (
        _unless_damaged(workspace, path),
        closing(Activity(path.parent, workspace.caller.patience)) as hooks,
    ):
        doomed = set(pending.quotes)
        hooks.erase_text(pending.memories, lambda *quote: quotes.digest(*quote) in doomed)


def _files(workspace: Workspace, scope: Scope, name: str) -> list[Path]:
    """A memory of user scope may have been quoted in any project."""
    if scope == "user":
        return list(workspace.home.glob(f"projects/*/{name}"))
    return list(workspace.folder(scope).glob(name))


@contextmanager
def _unless_damaged(workspace: Workspace, path: Path) -> Iterator[None]:
    try:
        yield
    except DamagedError:
        workspace.notice(f"a damaged file cannot be purged; delete {path} yourself")


def _lock(folder: Path, patience: float) -> AbstractContextManager[None]:
    """Two processes that rewrite the same files would only get in each other's way."""
    busy = StoreError(f"another process is purging {folder}; let it finish")
    return home.locked(folder / "purge.lock", patience, busy)
