"""One run of an importer: short transactions, journalled under one name."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from vecmory_mcp import limits
from vecmory_mcp.admission import Admission, Matches, Policy, admit, drafts, versions
from vecmory_mcp.errors import InputError, ModelError
from vecmory_mcp.importers import policies
from vecmory_mcp.importers.progress import progress
from vecmory_mcp.memory import upkeep
from vecmory_mcp.records import Actor, Draft, Link, Record, new_id
from vecmory_mcp.store import operations
from vecmory_mcp.store.operations import Operation, Unlinked, Written
from vecmory_mcp.store.store import Store
from vecmory_mcp.workspace import Workspace

_Item = TypeVar("_Item")
_BATCH = 200
_LOOSE_LINKS = "loose links"
_LONGEST_CHAIN_OF_DUPLICATES = 5


@dataclass
class History:
    """Memories that are named by their `ref`, and links between refs."""

    drafts: list[Draft] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    bystanders: list[Draft] = field(default_factory=list)
    """Worth storing only if they turn out to be a cause, or to follow a known problem."""
    withdrawn: list[str] = field(default_factory=list)
    """Refs of failures that an earlier run may have stored, and that no longer hold."""
    former_refs: dict[str, str] = field(default_factory=dict)
    """The ref under which a draft was stored before its commit was rewritten."""


class Run:
    is_asked_for = True

    def __init__(self, workspace: Workspace, since: str = "", origin: str | None = None) -> None:
        self.id = f"import-{new_id()}"
        self.workspace = workspace
        self.since = since
        """The time before which a history is left out, if any."""
        self.actor = Actor("import", "import", self.id, origin=origin)
        self.added = self.linked = self.known = self.archived = self.logged = 0
        self._former_refs: dict[str, str] = {}
        self._withdrawn: set[str] = set()

    @property
    def store(self) -> Store:
        return self.workspace.store()

    @property
    def has_written(self) -> bool:
        stores = self.workspace.stores()
        return bool(self.logged) or any(store.journal.named(self.id) for store in stores)

    def is_too_old(self, time: str | None) -> bool:
        return bool(time and time < self.since)

    def apply(self, operations: Iterable[Operation]) -> Written:
        return self.store.apply("import", self.actor, operations)

    def admit(self, draft: Draft, matches: Matches, policy: Policy) -> Admission:
        return admit(draft, matches, policy)

    def take(self, history: History) -> None:
        self._withdrawn.update(history.withdrawn)
        self._former_refs |= history.former_refs
        links = [*self._loose_links, *history.links]
        causes = {link.target for link in links if link.relation == "caused_by"}
        sequels = {
            link.target
            for link in history.links
            if link.relation == "followed_by" and self.named(link.source)
        }
        wanted = causes | sequels
        chosen = history.drafts + [draft for draft in history.bystanders if draft.ref in wanted]
        with progress(len(chosen), "memories") as bar:
            for batch in _batches(chosen, _BATCH):
                storable = list(filter(None, map(fitted, batch)))
                self.apply(each for draft in storable for each in self._putting(draft))
                self.embed(len(batch))
                bar.update(len(batch))
        arrived = {draft.ref for draft in chosen}
        met = [link for link in self._loose_links if arrived & {link.source, link.target}]
        self._link([*met, *history.links])
        self._lead_duplicates_to_fixes()
        self.apply(self._withdrawing(history.withdrawn))

    def named(self, ref: str) -> Record | None:
        """The latest memory with a ref, unless its import was reverted."""
        with_ref = self.store.memories.by_ref(self._former_refs.get(ref, ref))
        return next((memory for memory in with_ref if memory.state != "reverted"), None)

    def elsewhere(self, store: Store, text: str) -> list[Record]:
        """The memories with this text in the other scope."""
        others = (other for other in self.workspace.stores() if other is not store)
        return [memory for other in others for memory in other.memories.by_text(text)]

    def archiving(self, memories: Iterable[Record]) -> Iterator[Operation]:
        for memory in memories:
            if memory.state == "active" and memory.source == "import":
                self.archived += 1
                yield operations.change(memory.id, "state", "archived")

    def embed(self, most: int) -> None:
        with suppress(ModelError):  # `finish` says so
            self.workspace.fill_in(self.store, most)

    def finish(self) -> None:
        """Leave the store quick for the hooks, which never build caches themselves."""
        if self.workspace.stores() and self.workspace.embedder():
            with progress(upkeep.missing_vectors(self.workspace), "vectors") as bar:
                upkeep.fill_in_vectors(self.workspace, bar.update)
            upkeep.write_caches(self.workspace, with_hnsw=False)

    def _putting(self, draft: Draft) -> Iterator[Operation]:
        admission = self._admit(replace(draft, id=new_id()))
        known = admission.memory
        if known and known.ref and draft.ref and known.ref != draft.ref:
            self._former_refs[draft.ref] = known.ref
        if admission.outcome in ("known", "refused"):
            self.known += 1
        else:
            self.added += 1
        if admission.outcome == "new":
            yield operations.add(admission.draft, "import")
        elif known and admission.outcome == "revived":
            yield operations.change(known.id, "state", "active")
        elif known and admission.outcome == "reworded":
            yield from self._updating(known, admission)
        elif known and known.state == "active":
            if known.kind == "event" and draft.kind in ("fix", "decision"):
                yield operations.change(known.id, "kind", draft.kind)
            if draft.paths and (not known.paths or known.ref != draft.ref):  # as after an amend
                yield from self._placing(known, draft.paths)

    def _placing(self, known: Record, paths: tuple[str, ...]) -> Iterator[Operation]:
        if not set(paths) <= set(known.paths):
            joined = list(dict.fromkeys([*paths, *known.paths]))
            yield operations.place(known.id, joined[: limits.PATHS])

    def _admit(self, draft: Draft) -> Admission:
        store = self.store
        same_text = store.memories.by_text(draft.text)
        # A withdrawn revert is still in the history, so a draft with its words is a new revert.
        withdrawn = [m for m in same_text if m.ref in self._withdrawn and m.ref != draft.ref]
        matches = Matches(
            named=[memory for memory in [self.named(draft.ref or "")] if memory],
            same_text=[memory for memory in same_text if memory not in withdrawn],
            precedents=withdrawn + self.elsewhere(store, draft.text),
        )
        return self.admit(draft, matches, policies.history())

    def _updating(self, known: Record, admission: Admission) -> Iterator[Operation]:
        draft = admission.draft
        if not policies.is_commit(draft):  # it was edited since; a commit is only read anew
            draft = replace(draft, created_at=None)
        yield from versions.rewording(self.store, known, draft, "import")
        for link in self.store.links.ending_at([known.id], ["similar_to"]):
            yield operations.link(replace(link, target=admission.id))  # duplicates await its fix

    def _lead_duplicates_to_fixes(self) -> None:
        for _ in range(_LONGEST_CHAIN_OF_DUPLICATES):
            if not (missing := self.store.links.fixes_of_originals()):
                return
            self.linked += len(self.apply(map(operations.link, missing)).operations)

    def _withdrawing(self, refs: Sequence[str]) -> Iterator[Operation]:
        """Archive these failures, and put back in force what they superseded."""
        for failure in filter(None, map(self.named, refs)):
            if (failure.kind, failure.source) != ("failure", "import"):
                continue
            yield from self.archiving([failure])
            own = {m.id for m in self.store.memories.by_ref(failure.ref or "")}
            for link in self.store.links.starting_at(own, ["supersedes"]):
                if link.target not in own:
                    yield Unlinked(link.source, "supersedes", link.target)

    @cached_property
    def _loose_links(self) -> dict[Link, None]:
        """Links that lacked an end, which a later run may bring, or bring again after a revert."""
        stored = [Link(*link) for link in json.loads(self.store.meta.get(_LOOSE_LINKS) or "[]")]
        return dict.fromkeys(link for link in stored if not self._was_reverted(link))

    def _was_reverted(self, link: Link) -> bool:
        ends = (m for ref in (link.source, link.target) for m in self.store.memories.by_ref(ref))
        return {memory.state for memory in ends} == {"reverted"}

    def _link(self, links: Sequence[Link]) -> None:
        with progress(len(links), "links") as bar:
            for batch in _batches(links, 10 * _BATCH):
                self.linked += len(self.apply(self._linking(batch)).operations)
                bar.update(len(batch))
        self.store.meta.put(_LOOSE_LINKS, json.dumps(list(map(astuple, self._loose_links))))

    def _linking(self, links: Sequence[Link]) -> Iterator[Operation]:
        for link in links:
            source, target = self.named(link.source), self.named(link.target)
            if not (source and target):
                self._loose_links[link] = None
            elif link.relation != "followed_by" or source.kind == "problem":
                made = Link(source.id, link.relation, target.id)
                try:
                    self.store.links.check(made)
                except InputError:  # tickets do name themselves, and each other
                    continue
                yield operations.link(made)


def fitted(draft: Draft) -> Draft | None:
    """Cleaned, and then cut to the limit. None if nothing is left."""
    text = drafts.clean_text(draft.text)[: limits.TEXT].strip()
    return replace(draft, text=text) if drafts.has_substance(text) else None


def _batches(items: Sequence[_Item], size: int) -> Iterator[Sequence[_Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))
