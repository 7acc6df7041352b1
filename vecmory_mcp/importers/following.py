"""The import that nobody asks for: a repository's rules and recent history, as they change.

It needs no embedding model. Whoever starts it fills in the vectors afterwards.
"""

import json
import os
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vecmory_mcp import clock, git, project, render
from vecmory_mcp.admission import Admission, Matches, Policy
from vecmory_mcp.checkout import Checkout
from vecmory_mcp.importers import policies, rule_files, transcripts
from vecmory_mcp.importers.git import import_git
from vecmory_mcp.importers.run import Run
from vecmory_mcp.places import rule_sources
from vecmory_mcp.records import Draft, Record
from vecmory_mcp.store.meta import FOLLOWED_AT
from vecmory_mcp.store.operations import Added, Operation, Written
from vecmory_mcp.store.state import Brief
from vecmory_mcp.store.store import FILE_NAME, Store, was_created
from vecmory_mcp.workspace import Workspace

MOST_COMMITS = 1_000

_ORIGIN = "rule files and git history, followed"  # by its first words, it never goes to a team

# Names in the store's meta.
_RUN = "followed as"
_CHECKOUTS = "followed checkouts"
_TOLD = "told of following"
_OFFERED = "offered transcripts"

_SECONDS_WRITING = 0.03  # a prompt waits 0.2 for the lock
_SECONDS_BETWEEN_WRITES = 0.03  # in which a waiting writer gets its turn
_LENGTH_OF_UUID = 36
_OFFER = (
    "this project has earlier conversations, which were not read. "
    "To learn your corrections from them: vecmory import transcripts"
)


def head(root: Path) -> str:
    """Empty before the first commit."""
    if (checkout := Checkout.at(root)) and checkout.head:
        return checkout.head
    return git.output(root, "rev-parse", "--quiet", "--verify", "HEAD").decode().strip()


def stamp(paths: Iterable[Path]) -> str:
    """Differs when any of these files does. Empty if there are none."""
    found = []
    for path in sorted(set(paths)):
        try:
            status = path.stat()
        except OSError:
            continue
        found.append((str(path), status.st_mtime_ns, status.st_ctime_ns, status.st_size))
    return str(zlib.crc32(ascii(found).encode())) if found else ""


def rule_paths(workspace: Workspace) -> list[Path]:
    """Those that would be found now, and those read before, such as what they include."""
    root = workspace.project.root
    known = json.loads(_meta(workspace, rule_sources.FOUND) or "{}")
    return [*rule_files.found_unasked(root), *(root / name for name in known)]


def is_due(workspace: Workspace) -> bool:
    now = {"rules": stamp(rule_paths(workspace)), "history": head(workspace.project.root)}
    if not (any(now.values()) or _meta(workspace, _RUN)):
        return False
    return not _meta(workspace, _OFFERED) or any(now[p] != _done(workspace, p) for p in now)


def create_store(workspace: Workspace) -> None:
    """Aside, as a hook that met a half-made store would have to wait for it."""
    if was_created(folder := workspace.folder("project")):
        return
    with tempfile.TemporaryDirectory(dir=folder) as aside:
        Store(made := Path(aside, FILE_NAME), "project").close()
        with suppress(OSError):  # a hook came first, or there are no links here
            os.link(made, folder / FILE_NAME)


def follow_rules(workspace: Workspace) -> None:
    paths = rule_paths(workspace)
    if (before := stamp(paths)) == _done(workspace, "rules"):
        return
    began = time.time()
    rule_files.import_rules(_Following(workspace), [])
    # Reading may have brought included files to light, and any file may have changed meanwhile.
    now = rule_paths(workspace)
    after = stamp(now)
    are_new_ones_still = all(p.stat().st_ctime < began for p in {*now} - {*paths} if p.exists())
    is_still = are_new_ones_still and stamp(paths) == before
    _note_done(workspace, "rules", after if is_still else before)


def follow_history(workspace: Workspace) -> None:
    if (commit := head(workspace.project.root)) == _done(workspace, "history"):
        return
    if commit:
        import_git(_Following(workspace), most=MOST_COMMITS)
    _note_done(workspace, "history", commit)


def tell(workspace: Workspace, server_began: float) -> None:
    """Each line once in a project's life."""
    meta, activity = workspace.store().meta, workspace.activity()
    if not meta.get(_TOLD) and (found := _found(workspace)):
        activity.leave_notice(
            f"remembered {found} from this repository, and will follow its changes. "
            f"To undo: vecmory revert {meta.get(_RUN)}"
        )
        meta.put(_TOLD, "yes")
    if not meta.get(_OFFERED):
        if any(_is_unread(workspace, path, server_began) for path in _transcripts(workspace)):
            activity.leave_notice(_OFFER)
        meta.put(_OFFERED, "yes")


class _Following(Run):
    """All of a project's following is one run, so the log has one line and one revert undoes it."""

    is_asked_for = False

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, origin=_ORIGIN)
        self._is_rewording = self._has_more = False
        meta = self.store.meta
        self.id = meta.get(_RUN) or self.id
        self.actor = replace(self.actor, session=self.id)
        meta.put(_RUN, self.id)
        meta.put(FOLLOWED_AT, clock.now())

    def apply(self, operations: Iterable[Operation]) -> Written:
        """In transactions so short that a hook need not wait for one."""
        rest = iter(operations)
        written = super().apply(self._for_a_moment(rest))
        while self._has_more:
            time.sleep(_SECONDS_BETWEEN_WRITES)
            more = super().apply(self._for_a_moment(rest))
            written = replace(more, operations=written.operations + more.operations)
        return written

    def admit(self, draft: Draft, matches: Matches, policy: Policy) -> Admission:
        """What was reverted stays out, until the person imports it."""
        named = self.store.memories.by_ref(draft.ref or "") if policies.is_commit(draft) else []
        fates = {memory.state for memory in (*named, *matches.same_text)}
        if "reverted" in fates and "active" not in fates:
            return Admission("refused", draft)
        admission = super().admit(draft, matches, policy)
        self._is_rewording = admission.outcome == "reworded"
        return admission

    def archiving(self, memories: Iterable[Record]) -> Iterator[Operation]:
        """Worktrees and clones share a memory, so a rule stays while any of them has it."""
        return super().archiving(m for m in memories if not self._is_in_another_checkout(m))

    def embed(self, most: int) -> None:
        """Left to the server, which has the model loaded."""

    def _for_a_moment(self, operations: Iterator[Operation]) -> Iterator[Operation]:
        """It never ends within a rewording, where a kill would leave both versions in force."""
        end = time.monotonic() + _SECONDS_WRITING
        self._is_rewording = self._has_more = False
        for operation in operations:
            yield operation
            if time.monotonic() > end and not self._is_rewording:
                self._has_more = True
                return

    def _is_in_another_checkout(self, memory: Record) -> bool:
        root = self.workspace.project.root
        others = {project.main_checkout(root), *map(Path, _checkouts(self.workspace))} - {root}
        paths = (other / name for other in others for name in rule_files.homes(memory))
        contents = (rule_sources.contents(self.workspace, path) for path in paths)
        return any(each and rule_sources.holds(each, memory) for each in contents)


def _meta(workspace: Workspace, name: str) -> str:
    """Without creating a store."""
    return next((s.meta.get(name) for s in workspace.stores() if s.scope == "project"), "")


def _checkouts(workspace: Workspace) -> dict[str, dict[str, str]]:
    """For each checkout, the state of its rules and of its history when they were last read."""
    return dict(json.loads(_meta(workspace, _CHECKOUTS) or "{}"))


def _done(workspace: Workspace, part: str) -> str:
    return _checkouts(workspace).get(str(workspace.project.root), {}).get(part, "")


def _note_done(workspace: Workspace, part: str, state: str) -> None:
    checkouts = {root: done for root, done in _checkouts(workspace).items() if Path(root).is_dir()}
    checkouts.setdefault(str(workspace.project.root), {})[part] = state
    workspace.store().meta.put(_CHECKOUTS, json.dumps(checkouts))


def _found(workspace: Workspace) -> str:
    """Counted from the journal, as a process that was killed may have done a part."""
    store = workspace.store()
    entries = store.journal.ids(run) if (run := store.meta.get(_RUN)) else []
    done = (operation for entry in entries for operation in store.operations.of_entry(entry))
    added = store.memories.by_id([each.memory for each in done if isinstance(each, Added)])
    kept = [memory for memory in added.values() if memory.state == "active"]
    commits = sum(map(policies.is_commit, kept))
    rules = sum(memory.kind == "correction" for memory in kept)
    counts = {"rule": rules, "note": len(kept) - rules - commits, "commit": commits}
    return render.listed([render.count(number, noun) for noun, number in counts.items() if number])


def _transcripts(workspace: Workspace) -> Iterable[Path]:
    """None where the person knows the way already."""
    if workspace.store().meta.has_bookmark_with(".jsonl"):
        return []
    return transcripts.of_project(workspace.project.root)


def _is_unread(workspace: Workspace, transcript: Path, server_began: float) -> bool:
    session = transcript.name.partition(".")[0][-_LENGTH_OF_UUID:]
    was_heard = Brief.under(workspace.activity(), session)
    return transcript.stat().st_mtime < server_began and not was_heard
