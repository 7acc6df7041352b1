"""Memory as a person or a program reads it: one memory, a page of them, and changes."""

import os
from dataclasses import dataclass

from vecmory_mcp import render
from vecmory_mcp.corrections import explanations
from vecmory_mcp.errors import InputError
from vecmory_mcp.guards import paths
from vecmory_mcp.places import staleness
from vecmory_mcp.places.staleness import StalenessCheck
from vecmory_mcp.records import (
    CAUSAL,
    FROM_TEAM,
    KINDS,
    RELATIONS,
    STATES,
    Link,
    Record,
    Saying,
    is_item,
    one_of,
)
from vecmory_mcp.store.journal import Entry
from vecmory_mcp.store.store import Store
from vecmory_mcp.workspace import Workspace, lookup

_MOST_LINKS = 50
_MOST_VERSIONS = 50
_MORE_THAN_ANY_STORE = 2**40  # Python's numbers can be too large for SQLite


@dataclass(frozen=True)
class Details:
    memory: Record
    wordings: list[Saying]
    links: list[tuple[Link, Record]]
    """Each with the memory at its other end."""
    versions: list[Record]
    """Those that it replaced or was replaced by, and itself; oldest first."""
    history: list[Entry]
    checks: list[explanations.Explanation]

    @property
    def has_other_wordings(self) -> bool:
        """Whether the wordings tell more than the text does."""
        return len(self.wordings) > 1 or any(w.text != self.memory.text for w in self.wordings)


def of(workspace: Workspace, id: str) -> Details:
    store, memory = workspace.find(id)
    return Details(
        memory=staleness.StalenessCheck(workspace, staleness.ON_REQUEST).marked(memory),
        wordings=store.sayings.of(memory.id),
        links=_linked(store, memory),
        versions=versions_of(store, memory.id),
        history=store.journal.about(memory.id),
        checks=explanations.of(workspace, memory),
    )


def _linked(store: Store, memory: Record) -> list[tuple[Link, Record]]:
    """The stored links, and then the automatic ones to similar memories."""
    from vecmory_mcp.search import walks

    id = memory.id
    links = store.links.starting_at([id], RELATIONS) + store.links.ending_at([id], RELATIONS)
    # An edit copies the links that start at a memory. Those that end at it are followed.
    inherited = store.links.ending_at(store.links.superseded_by([id]) - {id}, CAUSAL)
    links = (links + [Link(link.source, link.relation, id) for link in inherited])[:_MOST_LINKS]
    ends = [link.target if link.source == id else link.source for link in links]
    others = store.memories.by_id(ends)
    current: dict[Link, Record] = {}
    for link, end in zip(links, ends, strict=True):
        other = others[end]
        if link.relation != "supersedes":
            other = store.memories.successor(other) or other
        if other.id != id:
            source, target = (id, other.id) if link.source == id else (other.id, id)
            current[Link(source, link.relation, target)] = other
    linked, shown = list(current.items()), {other.id for other in current.values()}
    if memory.state == "active":
        for similar in walks.similar_in_store(store, id):
            if similar.id not in shown:
                linked.append((Link(id, "similar_to", similar.id), similar))
    return linked


def versions_of(store: Store, id: str) -> list[Record]:
    seen = frontier = {id}
    while frontier and len(seen) < _MOST_VERSIONS:
        links = store.links.starting_at(frontier, ["supersedes"])
        links += store.links.ending_at(frontier, ["supersedes"])
        frontier = {end for link in links for end in (link.source, link.target)} - seen
        seen = seen | frontier
    return sorted(store.memories.by_id(seen).values(), key=lambda memory: memory.created_at)


def page(
    workspace: Workspace,
    kind: str | None,
    state: str,
    path: str | os.PathLike[str] | None,
    limit: int | None,
    offset: int,
) -> list[Record]:
    staleness_check = StalenessCheck(workspace)
    memories = lookup.newest(
        workspace,
        None if kind is None else one_of(KINDS, kind, "kind"),
        one_of(STATES, state, "state"),
        -1 if limit is None else _count(limit, "limit"),
        offset=_count(offset, "offset"),
        among=None if path is None else _ids_about(workspace, staleness_check, path),
    )
    return [staleness_check.marked(memory) for memory in memories]


def _count(value: object, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < 0:
        raise InputError(f"{name} must be a whole number, 0 or more, not {repr(value)[:40]}")
    return min(value, _MORE_THAN_ANY_STORE)


def _ids_about(workspace: Workspace, staleness_check: StalenessCheck, path: object) -> list[str]:
    """Those whose `paths` cover a file, or covered it before it was renamed."""
    ids = []
    for name in _names(workspace, path):
        ids += [id for store in workspace.stores() for id in store.places.ids_covering(name)]
        ids += [memory.id for memory in staleness_check.inherited_by(name)]
    return ids


def _names(workspace: Workspace, path: object) -> list[str]:
    named = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(named, str) or "\0" in named:
        raise InputError(f"path must be a file's name, not {repr(path)[:40]}")
    root = workspace.project.root
    names = [name for file in paths.located(root / named, root) for name in paths.names(file)]
    if not names:
        raise InputError(f"path must name a file within {root}, not {named[:200]!r}")
    return names


def latest(workspace: Workspace, limit: int, session: str | None = None) -> list[tuple[Entry, str]]:
    """The latest journal entries, each with the words for the first thing that it touched."""
    session = session and render.printable(session)
    found = [
        (entry, words)
        for store in workspace.stores()
        for entry in store.journal.latest(limit, session)
        if (words := subject(store, entry)) is not None
    ]
    return sorted(found, key=lambda pair: pair[0].at, reverse=True)[:limit]


def subject(store: Store, entry: Entry) -> str | None:
    """A memory's text, or an item's name."""
    if is_item(entry.memory):
        row = store.items.get(entry.memory)
        return row.name if row else ""
    memory = store.memories.get(entry.memory)
    return memory.text if memory else None


def describe(entry: Entry) -> str:
    session = f", session {entry.session}" if entry.session else ""
    when = entry.at[:16].replace("T", " ")
    way = f"{entry.author} in the team" if entry.way == FROM_TEAM else entry.way
    return f"{entry.id}  {when}  {entry.action} by {entry.source} ({way}{session})"
