"""One exchange with the team. Each step can be repeated, so being killed loses nothing.

An operation counts as sent only when a pull has shown it.
"""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice

from vecmory_mcp import clock, render
from vecmory_mcp.errors import StoreError, VecmoryError, describe
from vecmory_mcp.memory import purge
from vecmory_mcp.records import Actor, Record
from vecmory_mcp.store.operations import Added, Recorded
from vecmory_mcp.store.state import PROJECT, Told
from vecmory_mcp.store.store import Store, was_created
from vecmory_mcp.team import arrivals, documents, membership, parcels, progress, vectors
from vecmory_mcp.team.outbox import Outbox
from vecmory_mcp.team.ownership import Me
from vecmory_mcp.team.progress import Progress
from vecmory_mcp.team.transport import ReadOnlyError, TeamError, Transport
from vecmory_mcp.workspace import Workspace

_PULLED_AT_ONCE = 500
_PUSHED_AT_ONCE = 1_000
_MOST_ROUNDS = 10
_MOST_NAMED = 5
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
    """How many changes the team lacks, counting one for each missing memory."""
    fault: str | None = None
    skipped: tuple[str, ...] = ()
    is_read_only: bool = False
    unsent: tuple[Record, ...] = ()
    """The newest of the memories that wait here to be sent."""
    missing: tuple[Record, ...] = ()
    """Memories from other machines that the team's store has lost."""

    @property
    def has_something_to_push(self) -> bool:
        return self.waiting > len(self.missing) and not self.is_read_only


def sync(workspace: Workspace, seconds: float = 30, *, push: bool = True) -> Report:
    """`seconds` bounds each wait: for another sync to end, and for each answer of the store."""
    team = membership.required(workspace)
    with progress.lock(workspace, seconds):
        purge.finish_interrupted(workspace)
        store = workspace.store()
        known = progress.read(store, team.target, team.project)
        state = known or progress.begin(store, team.target, team.project)
        try:
            with closing(membership.open_transport(workspace, team, seconds)) as transport:
                me = Me.of(workspace.project.root, store)
                return _Exchange(workspace, store, transport, state, me).run(push=push)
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
        known = progress.read(store, team.target, team.project)
        state = known or Progress(team.target, team.project)
        outbox = Outbox(store, state)
        ids = dict.fromkeys(each.operation.memory for each in reversed(outbox.operations.values()))
        # After an upgrade, nothing is known of the team's store until it has been read again.
        missing = outbox.missing if state.format else []
        return Status(
            state.last_sync,
            outbox.count() + len(missing),
            state.fault,
            tuple(store.exchange.skipped()),
            state.is_read_only,
            tuple(store.memories.by_id(list(islice(ids, _MOST_NAMED))).values()),
            tuple(missing),
        )


def is_due(workspace: Workspace) -> bool:
    """At once after a change, and otherwise once a minute. Each failure doubles the wait."""
    team = membership.current(workspace)
    if team is None:
        return False
    state = progress.read(workspace.store(), team.target, team.project)
    if state is None or not state.last_try:
        return True
    wait = _SECONDS_BETWEEN_PULLS
    if state.failures:
        wait = min(_SECONDS_BEFORE_A_RETRY * 2 ** (state.failures - 1), _LONGEST_BACK_OFF)
    elif not state.is_read_only and status(workspace).has_something_to_push:
        return True
    return not clock.ago(seconds=wait) <= state.last_try <= clock.now()


def what_is_missing(missing: Sequence[Record]) -> str:
    owners = ", ".join(sorted({memory.author or "you on another machine" for memory in missing}))
    return (
        f"the team's store has lost {render.memories(len(missing))} by {owners}. They are back "
        "once their owners sync. To send your copies instead, run `vecmory team join` again"
    )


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
    me: Me

    def run(self, *, push: bool) -> Report:
        state, report = self.state, Report()
        if not state.is_prepared:
            state.is_read_only, state.is_prepared = not self.transport.prepare(), True
        report.pulled = self._pull()
        if push:
            try:
                self._push_until_nothing_lacks(report)
            except ReadOnlyError:
                if not state.is_read_only:  # a right that was lost is a fault
                    raise
        state.last_sync = state.last_try = clock.now()
        state.fault, state.failures = None, 0
        state.save(self.store)
        return report

    def _pull(self) -> int:
        store, state = self.store, self.state
        if state.format != documents.FORMAT:  # what was too new may be readable now
            state.cursor, state.format = "", documents.FORMAT
        skipped_before = set(store.exchange.skipped())
        count, has_more = 0, True
        while has_more:
            pulled = self.transport.pull(state.cursor, _PULLED_AT_ONCE)
            if pulled.was_rewritten or not state.cursor:
                self._start_over()
            if pulled.parcels or pulled.faults:
                unshared = [p for p in pulled.parcels if self._is_here_and_unshared(p.memory)]
                count += arrivals.take(self.workspace, store, pulled, self.me)
                if unshared:  # a push that was given up on has landed after all
                    state.scanned = 0
            state.cursor, has_more = pulled.cursor, pulled.has_more
            state.save(store)
        store.exchange.drop_doubts()
        if skipped := [line for line in store.exchange.skipped() if line not in skipped_before]:
            self.workspace.notice(
                f"{render.count(len(skipped), 'change')} of the team's could not be used, and "
                f"`vecmory team status` lists them. The first: {skipped[0]}"
            )
        return count

    def _is_here_and_unshared(self, memory: str) -> bool:
        return self.store.has(memory) and not self.store.exchange.is_shared(memory)

    def _start_over(self) -> None:
        """The team's store is read from its start, and has only what that shows."""
        with self.store.exclusively():
            self.store.exchange.unsee_all()
            self.store.exchange.clear_skipped()
            self.state.cursor = ""
            self.state.save(self.store)

    def _push_until_nothing_lacks(self, report: Report) -> None:
        store, state = self.store, self.state
        sent: set[int] = set()
        for _ in range(_MOST_ROUNDS):  # what arrives can call for an answer, such as a link
            with store.snapshot():
                head, outbox = store.exchange.head(), Outbox(store, state)
                bridges, lacking, missing = outbox.bridges, outbox.operations, outbox.missing
            if bridges:
                store.apply("settle", Actor.syncing(), bridges)
            elif lacking:
                self._push(list(lacking.values()))
                sent |= lacking.keys()
                report.pushed = len(sent)
                report.pulled += self._pull()
            else:
                state.scanned, state.resends_all = head, False
                self._tell_of(missing)
                return
        raise TeamError("The team's store took this machine's changes, but does not show them.")

    def _push(self, lacking: Sequence[Recorded]) -> None:
        store = self.store
        for start in range(0, len(lacking), _PUSHED_AT_ONCE):
            records = lacking[start : start + _PUSHED_AT_ONCE]
            operations = [recorded.operation for recorded in records]
            added = [each.memory for each in operations if isinstance(each, Added)]
            if added:
                vectors.fill_in(self.workspace, store, added[-1])
            with store.exclusively():
                for memory in added:
                    store.exchange.mark_in_doubt(memory)
                packed = [parcels.parcel(store, recorded, self.me) for recorded in records]
            self.transport.push(packed, list(parcels.cards(store, operations, self.me)))
            self.state.is_read_only = False

    def _tell_of(self, missing: Sequence[Record]) -> None:
        activity = self.workspace.activity()
        if missing and Told(activity, PROJECT, "sync").about.claim(f"missing {missing[0].id}"):
            activity.leave_notice(what_is_missing(missing))
