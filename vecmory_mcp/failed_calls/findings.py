"""A finding as a memory: its fields, storing and ending it, and which of them matter most."""

import json
import math
import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from vecmory_mcp import limits
from vecmory_mcp.records import TAKEN_BACK, Actor, Draft, Record, new_id
from vecmory_mcp.store.store import Store
from vecmory_mcp.workspace import Workspace

PREFIX = "call:"
"""Begins a finding's key and its ref."""

_HALF_LIFE = timedelta(days=14)  # of a failure's weight; see `python -m eval calls`
_STORED = ("trait", "cause", "works", "sentence", "path", "needs", "worktree", "program")


@dataclass(frozen=True, kw_only=True)
class Finding:
    """That calls with some trait cannot work here."""

    ref: str
    """A digest of the trait. It outlasts a purge, so that what was erased stays out."""
    trait: str
    """The trait's key."""
    cause: str
    works: str
    """Empty if no working form is known."""
    sentence: str
    path: str = ""
    """What is missing, if that is a file or a folder."""
    needs: str = ""
    """The file that the working form depends on, which another worktree may lack."""
    worktree: str = ""
    """In which the path was missed."""
    program: str = ""
    """What is missing, if that is a program which the hook's own PATH lacked too."""
    memory: Record | None = None
    times: tuple[str, ...] = ()
    """When it last failed in each conversation, oldest first."""

    @property
    def conversations(self) -> int:
        return len(self.times)

    @property
    def is_in_force(self) -> bool:
        return self.memory is not None and self.memory.state == "active"

    def is_disproved_in(self, root: Path) -> bool:
        if self.program:
            return is_installed(self.program)
        return bool(self.path) and exists(root, self.path)


def is_installed(program: str) -> bool:
    return shutil.which(program) is not None


def exists(root: Path, path: str) -> bool:
    # Unlike those of `Path`, these raise for no name. A link that leads nowhere is no file.
    return os.path.exists(root / os.path.expanduser(path))  # noqa: PTH110, PTH111


def in_force(workspace: Workspace) -> list[Finding]:
    """Those that failed most often and most lately come first."""
    found = []
    for store in workspace.stores():
        memories = store.memories.with_ref_prefix(PREFIX) if store.scope == "project" else []
        for finding in filter(None, (of(store, memory) for memory in memories)):
            assert finding.memory
            failures = workspace.activity().failed_calls.failures(finding.ref)
            times = tuple(each.at for each in failures) or (finding.memory.created_at,)
            found.append(replace(finding, times=times))
    latest = max((finding.times[-1] for finding in found), default="")
    return sorted(found, key=lambda finding: _weight(finding, latest), reverse=True)


def _weight(finding: Finding, latest: str) -> float:
    ages = (datetime.fromisoformat(latest) - datetime.fromisoformat(at) for at in finding.times)
    weight = sum(math.pow(0.5, age / _HALF_LIFE) for age in ages)
    return weight / 2 if finding.path and not finding.works else weight  # it tells the least


def of(store: Store, memory: Record) -> Finding | None:
    """None for a memory that only looks like one: a teammate's, or one that somebody reworded."""
    if memory.author or not (memory.ref or "").startswith(PREFIX):
        return None
    try:
        stored = json.loads(store.memories.evidence(memory.id) or "")
        fields = {name: str(stored[name]) for name in _STORED}
    except (ValueError, TypeError, KeyError):
        return None
    finding = Finding(ref=memory.ref or "", memory=memory, times=(), **fields)
    return finding if finding.sentence == memory.text else None


def _versions(workspace: Workspace, ref: str) -> list[Record]:
    """In any state, newest first."""
    stores = (store for store in workspace.stores() if store.scope == "project")
    return [m for store in stores for m in store.memories.by_ref(ref) if not m.author]


def latest(workspace: Workspace, ref: str) -> Finding | None:
    """The one in force, or the one that has ended."""
    known = (m for m in _versions(workspace, ref) if m.state in ("active", "archived"))
    return next((of(workspace.store(), memory) for memory in known), None)


def is_unwanted(workspace: Workspace, ref: str, actor: Actor) -> bool:
    """Whether the person took it back."""
    states = {memory.state for memory in _precedents(workspace, ref, actor)}
    return "active" not in states and not states.isdisjoint(TAKEN_BACK)


def _precedents(workspace: Workspace, ref: str, actor: Actor) -> list[Record]:
    """An import that was reverted can be made again."""
    undone = ("reverted", "import", "import")
    return [m for m in _versions(workspace, ref) if (m.state, m.source, actor.way) != undone]


def keep(
    workspace: Workspace, actor: Actor, finding: Finding, at: str, *, is_private: bool
) -> Finding | None:
    """Returns the one in force. None if the person took it back, or other words replaced it."""
    from vecmory_mcp.admission import Matches, Policy, admit, versions  # not for the brief
    from vecmory_mcp.store import operations

    store, key = workspace.store(), f"{PREFIX}{finding.trait}"[: limits.LABEL]
    evidence = json.dumps({name: getattr(finding, name) for name in _STORED})
    draft = Draft(finding.sentence, key=key, ref=finding.ref, evidence=evidence, id=new_id())
    draft = replace(draft, private=is_private, created_at=at if actor.way == "import" else None)
    policy = Policy(
        revives=("archived",), rewords=lambda new, old: new.text != old.text, barred_by=TAKEN_BACK
    )

    def keeping() -> Iterator[operations.Operation]:
        known = _precedents(workspace, finding.ref, actor)
        rivals = [m for m in (*store.memories.by_key(key), *known) if not m.author]
        if any(m.state == "active" and m.text != draft.text and not of(store, m) for m in rivals):
            return
        if any(m.state in TAKEN_BACK and m.text == draft.text for m in known):
            return
        admission = admit(draft, Matches(named=known), policy)
        if admission.outcome == "new":
            yield operations.add(draft, actor.source)
        elif admission.outcome == "reworded" and admission.memory:
            yield from versions.rewording(store, admission.memory, draft, actor.source)
        elif admission.outcome != "refused":
            if admission.outcome == "revived":
                yield operations.change(admission.id, "state", "active")
            if store.memories.evidence(admission.id) != evidence:
                yield operations.change(admission.id, "evidence", evidence)

    store.apply("notice", actor, keeping())
    kept = latest(workspace, finding.ref)
    return kept if kept and kept.is_in_force else None


def end(workspace: Workspace, actor: Actor, findings: Iterable[Finding]) -> None:
    if ids := [finding.memory.id for finding in findings if finding.memory]:
        from vecmory_mcp.store import operations

        store = workspace.store()

        def ending() -> Iterator[operations.Operation]:
            for memory in store.memories.by_id(ids).values():
                if memory.state == "active":  # or a hook beside this one has ended it
                    yield operations.change(memory.id, "state", "archived")

        store.apply("retire", actor, ending())
