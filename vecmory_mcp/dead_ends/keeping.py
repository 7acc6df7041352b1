"""Storing a change that was thrown away, and what worked after it."""

from collections.abc import Iterator
from dataclasses import replace

from vecmory_mcp import clock, words
from vecmory_mcp.admission import UNWANTED, Matches, Policy, admit, drafts, versions
from vecmory_mcp.dead_ends.evidence import Evidence, named
from vecmory_mcp.dead_ends.retry import in_force
from vecmory_mcp.places.paths import checked_paths
from vecmory_mcp.records import Actor, Draft, Link, Record, Saying, new_id
from vecmory_mcp.store import operations
from vecmory_mcp.store.dead_end_rows import AwaitedFix
from vecmory_mcp.store.operations import Operation
from vecmory_mcp.store.store import Store
from vecmory_mcp.workspace import Workspace

_POLICY = Policy(revives=("archived",), barred_by=(*UNWANTED, "reverted"))


def keep(workspace: Workspace, actor: Actor, evidence: Evidence, occasion: str) -> Record | None:
    """None if the change is known already, or the person had it forgotten. An archived one returns.

    Two attempts at one task can fail in the same words, so its ref names the change itself.
    """
    store, change = workspace.store(), evidence.fingerprint
    ref = f"edit:{words.digest(repr(change.marks))[:8]}"
    draft = Draft(evidence.redacted().text(), "failure", ref=ref, evidence=evidence.encode())
    paths = checked_paths(change.paths)
    draft = replace(draft, paths=paths, id=new_id(), branch=workspace.branch())
    failed_again: list[str] = []

    def keeping() -> Iterator[Operation]:
        admission = admit(draft, Matches(named=_versions(store, ref)), _POLICY)
        if admission.memory:
            failed_again.append(store.memories.family(admission.id))
        if admission.outcome == "revived":
            yield operations.change(admission.id, "state", "active")
        elif admission.outcome == "new":
            yield operations.add(draft, actor.source)
            if occasion:
                saying = Saying(draft.text, actor.source, occasion, clock.now())
                yield operations.say(admission.id, saying)

    written = store.apply("notice", actor, keeping()).operations
    for family in failed_again:
        workspace.activity().dead_ends.end_second_tries(family)
    return store.memories.get(written[0].memory) if written else None


def _versions(store: Store, ref: str) -> list[Record]:
    """An edit has no ref, but keeps the evidence. What became of it holds for the change."""
    named = store.memories.by_ref(ref)
    latest = filter(None, map(store.memories.successor, named))
    return named + [each for each in latest if not each.ref and store.memories.evidence(each.id)]


def add_account(workspace: Workspace, actor: Actor, id: str, tried: str) -> Record | None:
    """For a dead end that was stored before its turn's report. Returns the version in force."""
    store = workspace.store()

    def rewording() -> Iterator[Operation]:
        known, evidence = store.memories.get(id), Evidence.decode(store.memories.evidence(id))
        if not (known and evidence) or known.state != "active" or evidence.tried:
            return
        if evidence.is_worded_as(known.text):
            told = replace(evidence, tried=tried).redacted()
            draft = Draft(told.text(), "failure", ref=known.ref, evidence=told.encode())
            draft = replace(draft, id=new_id(), paths=known.paths)
            yield from versions.rewording(store, known, draft, actor.source)

    if tried:
        store.apply("notice", actor, rewording())
    return in_force(store, id)


def archive(workspace: Workspace, actor: Actor, id: str) -> str:
    """Returns the journal's entry."""
    return workspace.store().apply("retire", actor, [operations.change(id, "state", "archived")]).id


def keep_fix(workspace: Workspace, actor: Actor, failures: list[str], fix: AwaitedFix) -> None:
    store, paths = workspace.store(), fix.paths.split("\n")
    outcome = f"made `{fix.command}` pass" if fix.command else "drew no complaint"
    text = f"Another change, to {named(paths)}, {outcome}. {fix.summary}"
    draft = drafts.cleaned(Draft(text.strip(), "fix", paths=tuple(paths)))
    draft = replace(draft, id=new_id(), branch=workspace.branch())

    def keeping() -> Iterator[Operation]:
        current = list(filter(None, (in_force(store, id) for id in failures)))
        matches = Matches(same_text=store.memories.by_text(draft.text))
        admission = admit(draft, matches, _POLICY)
        if not current or admission.outcome == "refused":
            return
        if admission.outcome == "new":
            yield operations.add(draft, actor.source)
        elif admission.outcome == "revived":
            yield operations.change(admission.id, "state", "active")
        for failure in current:
            yield operations.link(Link(failure.id, "followed_by", admission.id))

    store.apply("notice", actor, keeping())


def is_worded_by_hooks(workspace: Workspace, memory: Record) -> bool:
    """Whether it is a dead end whose text is only its fields, as nobody has reworded it."""
    evidence = Evidence.decode(workspace.store(memory.scope).memories.evidence(memory.id))
    return evidence is not None and evidence.is_worded_as(memory.text)


def first_wordings(workspace: Workspace, memory: Record) -> list[Record]:
    """What a dead end was before it got its account. Nobody chose that, so it shares its fate."""
    if not (memory.ref and is_worded_by_hooks(workspace, memory)):
        return []
    versions = workspace.store(memory.scope).memories.by_ref(memory.ref)
    return [m for m in versions if m.state == "superseded" and is_worded_by_hooks(workspace, m)]
