"""One exchange with the team. Each step can be repeated, so being killed loses nothing."""

import time
from contextlib import closing, suppress
from dataclasses import dataclass

from vecmory_mcp import clock, render
from vecmory_mcp.errors import StoreError, VecmoryError, describe
from vecmory_mcp.memory import purge
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import Record
from vecmory_mcp.store.operations import Added
from vecmory_mcp.store.store import Store, was_created
from vecmory_mcp.team import arrivals, documents, membership, progress, sharing, vectors
from vecmory_mcp.team.progress import Progress
from vecmory_mcp.team.transport import ReadOnlyError, TeamError, Transport

_PULLED_AT_ONCE = 500
_PUSHED_AT_ONCE = 1_000
_SCANNED_AT_ONCE = 500
_SECONDS_BETWEEN_PULLS = 60
_SECONDS_BEFORE_A_RETRY = 5
_LONGEST_BACK_OFF = 900


@dataclass
class Report:
    pulled: int = 0
    pushed: int = 0


@dataclass(frozen=True)
class Status:
    last_sync: str | None = None
    waiting: int = 0
    """Operations that are yet to be pushed."""
    fault: str | None = None
    skipped: tuple[str, ...] = ()
    is_read_only: bool = False


def sync(
    workspace: Workspace, seconds: float = 30, *, pull: bool = True, push: bool = True
) -> Report:
    """`seconds` bounds each wait: for another sync to end, and for each answer of the store."""
    team = membership.current(workspace)
    if team is None:
        raise TeamError("This project has joined no team; see `vecmory team join --help`.")
    with progress.lock(workspace, seconds):
        purge.finish_interrupted(workspace)
        store = workspace.store()
        known = progress.read(store, team.target, team.project)
        state = known or progress.begin(store, team.target, team.project)
        try:
            with closing(membership.open_transport(workspace, team, seconds)) as transport:
                return _Exchange(workspace, store, transport, state).run(pull=pull, push=push)
        except (VecmoryError, OSError) as error:
            with suppress(StoreError):
                _record_fault(store, team, error)
            raise


def status(workspace: Workspace) -> Status:
    team = membership.current(workspace)
    if team is None or not was_created(workspace.folder("project")):
        return Status()
    store = workspace.store()
    with store.snapshot():
        head = store.journal.head()
        known = progress.read(store, team.target, team.project)
        state = known or Progress(team.target, team.project, head, head)
        waiting = _waiting(store, state)
        skipped = tuple(store.exchange.skipped())
    return Status(state.last_sync, waiting, state.fault, skipped, state.is_read_only)


def preview(workspace: Workspace) -> list[Record]:
    """The memories that joining would share, newest first."""
    if not was_created(workspace.folder("project")):
        return []
    store = workspace.store()
    return [memory for memory in store.memories.newest() if sharing.may_share(store, memory)]


def is_due(workspace: Workspace) -> bool:
    """At once after a change, and otherwise once a minute. Each failure doubles the wait."""
    team = membership.current(workspace)
    if team is None:
        return False
    store = workspace.store()
    state = progress.read(store, team.target, team.project)
    if state is None or not state.last_try:
        return True
    wait = _SECONDS_BETWEEN_PULLS
    if state.failures:
        wait = min(_SECONDS_BEFORE_A_RETRY * 2 ** (state.failures - 1), _LONGEST_BACK_OFF)
    elif not state.is_read_only and _waiting(store, state):
        return True
    return not clock.ago(seconds=wait) <= state.last_try <= clock.now()


def _waiting(store: Store, state: Progress) -> int:
    """How many operations are queued, or will be by the next push."""
    with store.snapshot():
        unscanned = range(state.scanned + 1, store.journal.head() + 1)
        chosen = sharing.chosen(store, state, unscanned, set())
        return len(chosen.union(store.exchange.queued()))


def _record_fault(store: Store, team: membership.Membership, error: Exception) -> None:
    # Read anew, as the step that failed may have been rolled back.
    if state := progress.read(store, team.target, team.project):
        state.fault = describe(error)
        state.failures += 1
        state.last_try = clock.now()
        state.save(store)


@dataclass
class _Exchange:
    workspace: Workspace
    store: Store
    transport: Transport
    state: Progress

    def run(self, *, pull: bool, push: bool) -> Report:
        state, report = self.state, Report()
        if not state.is_prepared:
            self.transport.prepare()
            state.is_prepared = True
        if pull:
            report.pulled = self._pull()
        if push:
            self._queue()
            report.pushed = self._push()
        state.last_sync = state.last_try = clock.now()
        state.fault, state.failures = None, 0
        state.save(self.store)
        return report

    def _pull(self) -> int:
        store, state = self.store, self.state
        if state.format != documents.FORMAT:  # what was too new may be readable now
            store.exchange.clear_skipped()
            state.cursor, state.format = "", documents.FORMAT
        skipped_before = set(store.exchange.skipped())
        count, has_more = 0, True
        while has_more:
            pulled = self.transport.pull(state.cursor, _PULLED_AT_ONCE)
            if pulled.was_rewritten:
                state.scanned, state.relays_until = 0, store.journal.head()
            if pulled.parcels or pulled.faults:
                count += arrivals.take(self.workspace, store, pulled)
            state.cursor, has_more = pulled.cursor, pulled.has_more
            state.save(store)
        if skipped := [line for line in store.exchange.skipped() if line not in skipped_before]:
            self.workspace.notice(
                f"{render.count(len(skipped), 'change')} of the team's could not be used, and "
                f"`vecmory team status` lists them. The first: {skipped[0]}"
            )
        return count

    def _queue(self) -> None:
        """A memory is marked as shared before it leaves, so that its purge is sure to follow."""
        store, state = self.store, self.state
        head = store.journal.head()
        while state.scanned < head:
            last = min(head, state.scanned + _SCANNED_AT_ONCE)
            with store.exclusively():
                met: set[str] = set()
                numbers = range(state.scanned + 1, last + 1)
                store.exchange.enqueue(sharing.chosen(store, state, numbers, met))
                for memory in met:
                    store.exchange.mark_shared(memory)
                state.scanned = last
                state.save(store)
            if last < head:
                time.sleep(0.002)  # or a waiting hook might never get the lock

    def _push(self) -> int:
        store, count = self.store, 0
        if not store.exchange.queued(1):
            return 0
        author = sharing.git_author(self.workspace.project.root)
        while numbers := store.exchange.queued(_PUSHED_AT_ONCE):
            records = list(store.operations.numbered(numbers).values())
            operations = [recorded.operation for recorded in records]
            if added := [each for each in operations if isinstance(each, Added)]:
                vectors.fill_in(self.workspace, store, added[-1].memory)
            with store.exclusively():  # for the aliases
                parcels = [sharing.parcel(store, recorded, author) for recorded in records]
            cards = list(sharing.cards(store, operations, author))
            try:
                self.transport.push(parcels, cards)
            except ReadOnlyError as error:
                if not self.state.is_read_only:
                    self.workspace.notice(f"{error}; what is learned here stays here")
                self.state.is_read_only = True
                break
            self.state.is_read_only = False
            store.exchange.dequeue(numbers)
            count += len(numbers)
        return count
