"""One run of an importer: short transactions, journalled under one name."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

from tqdm import tqdm

from vecmory_mcp import limits, words
from vecmory_mcp.errors import InputError, ModelError
from vecmory_mcp.memory import corrections, remember, upkeep
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import Actor, Draft, Link, Record, State, new_id
from vecmory_mcp.store.edit import Edit
from vecmory_mcp.store.store import Store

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


class Run:
    def __init__(self, workspace: Workspace, since: str = "") -> None:
        self.id = f"import-{new_id()}"
        self.workspace = workspace
        self.since = since
        """The time before which a history is left out, if any."""
        self.actor = Actor("import", "import", self.id)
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

    def editing(self) -> AbstractContextManager[Edit]:
        return self.store.edit("import", self.actor)

    def take(self, history: History) -> None:
        self._withdrawn.update(history.withdrawn)
        links = [*self._loose_links, *history.links]
        causes = {link.target for link in links if link.relation == "caused_by"}
        sequels = {
            link.target
            for link in history.links
            if link.relation == "followed_by" and self.named(link.source)
        }
        wanted = causes | sequels
        drafts = history.drafts + [draft for draft in history.bystanders if draft.ref in wanted]
        with progress(len(drafts), "memories") as bar:
            for batch in _batches(drafts, _BATCH):
                storable = list(filter(None, map(fitted, batch)))
                with self.editing() as edit:
                    for draft in storable:
                        self._put(edit, draft)
                self.embed(len(batch))
                bar.update(len(batch))
        arrived = {draft.ref for draft in drafts}
        met = [link for link in self._loose_links if arrived & {link.source, link.target}]
        self._link([*met, *history.links])
        self._lead_duplicates_to_fixes()
        self._withdraw(history.withdrawn)

    def named(self, ref: str) -> Record | None:
        """The latest memory with a ref, unless its import was reverted."""
        versions = self.store.memories.by_ref(self._former_refs.get(ref, ref))
        return next((memory for memory in versions if memory.state != "reverted"), None)

    def states_of(self, text: str) -> set[State]:
        """What became of the memories with this text, in either scope."""
        return {m.state for store in self.workspace.stores() for m in store.memories.by_text(text)}

    def is_unwanted(self, text: str) -> bool:
        """Whether someone purged this text, or forgot it and has not stored it again."""
        states = self.states_of(text)
        return "purged" in states or ("forgotten" in states and "active" not in states)

    def archive(self, edit: Edit, memories: Iterable[Record]) -> None:
        for memory in memories:
            if memory.state == "active" and memory.source == "import":
                edit.set(memory.id, state="archived")
                self.archived += 1

    def embed(self, most: int) -> None:
        with suppress(ModelError):  # `finish` says so
            self.workspace.fill_in(self.store, most)

    def finish(self) -> None:
        """Leave the store quick for the hooks, which never build caches themselves."""
        if self.workspace.stores() and self.workspace.embedder():
            with progress(upkeep.missing_vectors(self.workspace), "vectors") as bar:
                upkeep.fill_in_vectors(self.workspace, bar.update)
            upkeep.write_caches(self.workspace, with_hnsw=False)

    def _put(self, edit: Edit, draft: Draft) -> None:
        known = self.named(draft.ref or "") or self._renamed(draft)
        if known and (known.state != "active" or not _was_edited(known, draft)):
            if (known.kind, known.state, draft.kind) == ("event", "active", "fix"):
                edit.set(known.id, kind="fix")
            self.known += 1
        elif self.is_unwanted(draft.text):
            self.known += 1
        else:
            self._update(edit, known, draft) if known else self._add(edit, draft)
            self.added += 1

    def _add(self, edit: Edit, draft: Draft) -> None:
        """What a revert took away comes back under its id, which other links may still name."""
        for earlier in self.store.memories.by_ref(draft.ref or ""):
            if (earlier.text, earlier.kind) == (draft.text, draft.kind):
                return edit.set(earlier.id, state="active")
        edit.add(draft)
        return None

    def _update(self, edit: Edit, known: Record, draft: Draft) -> None:
        if not _is_commit(draft):  # it was edited since; a commit is only read anew
            draft = replace(draft, created_at=None)
        id = corrections.rephrase(edit, self.store, known, draft)
        for link in self.store.memories.links_to([known.id], ["similar_to"]):
            edit.link(replace(link, target=id))  # its duplicates still await its fix

    def _renamed(self, draft: Draft) -> Record | None:
        """The same words from the same second under another ref, as after a rebase."""
        if not draft.ref or "#" in draft.ref:  # a ticket keeps its number
            return None
        for memory in self.store.memories.by_text(draft.text):
            if memory.ref in self._withdrawn:  # still in the history, so the draft is a new revert
                continue
            if memory.ref and memory.created_at == draft.created_at and memory.state != "reverted":
                self._former_refs[draft.ref] = memory.ref
                return memory
        return None

    def _lead_duplicates_to_fixes(self) -> None:
        for _ in range(_LONGEST_CHAIN_OF_DUPLICATES):
            if not (missing := self.store.memories.fixes_of_originals()):
                return
            with self.editing() as edit:
                self.linked += sum(map(edit.link, missing))

    def _withdraw(self, refs: Sequence[str]) -> None:
        """Archive these failures, and put back in force what they superseded."""
        with self.editing() as edit:
            for failure in filter(None, map(self.named, refs)):
                if (failure.kind, failure.source) != ("failure", "import"):
                    continue
                self.archive(edit, [failure])
                versions = {m.id for m in self.store.memories.by_ref(failure.ref or "")}
                for link in self.store.memories.links_from(versions, ["supersedes"]):
                    if link.target not in versions:
                        row = {"memory": link.source, "relation": "supersedes"}
                        edit.delete("links", row | {"target": link.target})

    @cached_property
    def _loose_links(self) -> dict[Link, None]:
        """Links that lacked an end, which a later run may bring, or bring again after a revert."""
        stored = [Link(*link) for link in json.loads(self.store.meta.get(_LOOSE_LINKS) or "[]")]
        return dict.fromkeys(link for link in stored if not self._was_reverted(link))

    def _was_reverted(self, link: Link) -> bool:
        ends = (m for ref in (link.source, link.target) for m in self.store.memories.by_ref(ref))
        return {memory.state for memory in ends} == {"reverted"}

    def _link(self, links: Sequence[Link]) -> None:
        for batch in _batches(links, 10 * _BATCH):
            with self.editing() as edit:
                for link in batch:
                    source, target = self.named(link.source), self.named(link.target)
                    if not (source and target):
                        self._loose_links[link] = None
                    elif link.relation != "followed_by" or source.kind == "problem":
                        with suppress(InputError):  # tickets do name themselves, and each other
                            self.linked += edit.link(Link(source.id, link.relation, target.id))
        self.store.meta.put(_LOOSE_LINKS, json.dumps(list(map(astuple, self._loose_links))))


def fitted(draft: Draft) -> Draft | None:
    """Cleaned, and then cut to the limit. None if nothing is left."""
    text = remember.clean_text(draft.text)[: limits.TEXT].strip()
    return replace(draft, text=text) if remember.has_substance(text) else None


def progress(total: int | None, unit: str) -> "tqdm[Any]":
    """A bar that shows only on a terminal, and only for work that takes a while."""
    return tqdm(total=total, unit=f" {unit}", disable=None, delay=0.5, leave=False)


def _is_commit(draft: Draft) -> bool:
    return bool(re.fullmatch("[0-9a-f]+", draft.ref or ""))


def _was_edited(known: Record, draft: Draft) -> bool:
    """A ticket's title alone, from an export without bodies, is no edit."""
    unchanged = [known.text]
    if not _is_commit(draft):
        unchanged.append(known.text.partition("\n")[0])
    return words.sameness(draft.text) not in map(words.sameness, unchanged)


def _batches(items: Sequence[_Item], size: int) -> Iterator[Sequence[_Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))
