"""One run of an importer: short transactions, journalled under one name."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from tqdm import tqdm

from vecmory_mcp import limits, words
from vecmory_mcp.errors import InputError, ModelError
from vecmory_mcp.memory import corrections, remember, upkeep
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import Actor, Draft, Link, Record, new_id
from vecmory_mcp.store.edit import Edit

_BATCH = 200
_WAITING_LINKS = "links"


@dataclass
class History:
    """Memories that are named by their `ref`, and links between refs."""

    drafts: list[Draft] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    withdrawn: list[str] = field(default_factory=list)
    """Refs that an earlier run may have stored, and that no longer hold."""


class Run:
    def __init__(self, workspace: Workspace) -> None:
        self.id = f"import-{new_id()}"
        self.workspace = workspace
        self.actor = Actor("import", "import", self.id)
        self.added = self.linked = self.known = self.archived = 0

    def take(self, history: History) -> None:
        store = self.workspace.store()
        with progress(len(history.drafts), "memories") as bar:
            for start in range(0, len(history.drafts), _BATCH):
                batch = [fitted(draft) for draft in history.drafts[start : start + _BATCH]]
                with store.edit("import", self.actor) as edit:
                    for draft in filter(None, batch):
                        self._put(edit, draft)
                self.embed(len(batch))
                bar.update(len(batch))
        with store.edit("import", self.actor) as edit:
            self.archive(edit, (m for ref in history.withdrawn for m in store.memories.by_ref(ref)))
        self._link(history.links)

    def named(self, ref: str) -> Record | None:
        """The latest memory with a ref."""
        return next(iter(self.workspace.store().memories.by_ref(ref)), None)

    def is_purged(self, text: str) -> bool:
        stores = self.workspace.stores()
        return any(m.state == "purged" for store in stores for m in store.memories.by_text(text))

    def archive(self, edit: Edit, memories: Iterable[Record]) -> None:
        for memory in memories:
            if memory.state == "active" and memory.source == "import":
                edit.set(memory.id, state="archived")
                self.archived += 1

    def embed(self, most: int) -> None:
        with suppress(ModelError):  # `finish` says so
            self.workspace.fill_in(self.workspace.store(), most)

    def finish(self) -> None:
        """Leave the store quick for the hooks, which never build caches themselves."""
        if self.workspace.stores() and self.workspace.embedder():
            with progress(upkeep.missing_vectors(self.workspace), "vectors") as bar:
                upkeep.fill_in_vectors(self.workspace, bar.update)
            upkeep.write_caches(self.workspace, with_hnsw=False)

    def _put(self, edit: Edit, draft: Draft) -> None:
        known = self.named(draft.ref or "")
        if known is None or known.state == "reverted":
            if not self.is_purged(draft.text):
                edit.add(draft)
                self.added += 1
        elif (
            known.state == "active" and _was_edited(known, draft) and not self.is_purged(draft.text)
        ):
            corrections.rephrase(
                edit, self.workspace.store(), known, replace(draft, created_at=None)
            )
            self.added += 1
        else:
            if known.kind == "event" and known.state == "active":
                edit.set(known.id, kind=draft.kind)
            self.known += 1

    def _link(self, links: Sequence[Link]) -> None:
        """A link whose other end has not been imported yet waits for a later run."""
        store = self.workspace.store()
        earlier = [Link(*link) for link in json.loads(store.meta.bookmark(_WAITING_LINKS) or "[]")]
        wanted, waiting = list(dict.fromkeys([*earlier, *links])), []
        for start in range(0, len(wanted), 10 * _BATCH):
            with store.edit("import", self.actor) as edit:
                for link in wanted[start : start + 10 * _BATCH]:
                    source, target = self.named(link.source), self.named(link.target)
                    if not (source and target) or "reverted" in (source.state, target.state):
                        waiting.append((link.source, link.relation, link.target))
                    elif link.relation != "followed_by" or source.kind == "problem":
                        with suppress(InputError):  # tickets do name themselves, and each other
                            self.linked += edit.link(Link(source.id, link.relation, target.id))
        store.meta.put_bookmark(_WAITING_LINKS, json.dumps(waiting))


def fitted(draft: Draft) -> Draft | None:
    """Cleaned, and cut to the limit. None if nothing is left."""
    text = remember.clean_text(draft.text[: limits.TEXT])[: limits.TEXT]
    return replace(draft, text=text) if remember.has_substance(text) else None


def progress(total: int | None, unit: str) -> "tqdm[Any]":
    """A bar that shows only on a terminal, and only for work that takes a while."""
    return tqdm(total=total, unit=f" {unit}", disable=None, delay=0.5, leave=False)


def _was_edited(known: Record, draft: Draft) -> bool:
    """An export with fewer fields is no edit."""
    return not words.sameness(known.text).startswith(words.sameness(draft.text))
