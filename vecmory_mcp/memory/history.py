"""All that is known about one memory, and about what memory has been doing."""

from collections import Counter
from dataclasses import dataclass

from vecmory_mcp import clock, render
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import KINDS, RELATIONS, Kind, Link, Record, Saying, State
from vecmory_mcp.store.activity import Act, ActKind
from vecmory_mcp.store.journal import Entry
from vecmory_mcp.store.store import Store

_MOST_LINKS = 50
_MOST_VERSIONS = 50


@dataclass(frozen=True)
class Dossier:
    memory: Record
    wordings: list[Saying]
    links: list[tuple[Link, Record]]
    """Each with the memory at its other end."""
    versions: list[Record]
    """Those that it replaced or was replaced by, and itself; oldest first."""
    history: list[Entry]

    @property
    def has_other_wordings(self) -> bool:
        """Whether the wordings tell more than the text does."""
        return len(self.wordings) > 1 or any(w.text != self.memory.text for w in self.wordings)


@dataclass(frozen=True)
class Stats:
    times: Counter[ActKind]
    characters: Counter[ActKind]
    repeated: list[tuple[Record, int]]
    """Corrections that a person had to say again after they were known."""
    acts: list[Act]


def dossier(workspace: Workspace, id: str) -> Dossier:
    from vecmory_mcp.search import walks
    from vecmory_mcp.search.shelf import Shelf

    store, memory = workspace.find(id)
    id, memories = memory.id, store.memories
    links = memories.links_from([id], RELATIONS) + memories.links_to([id], RELATIONS)
    del links[_MOST_LINKS:]
    ends = [link.target if link.source == id else link.source for link in links]
    others = {other.id: other for other in memories.by_id(ends).values()}
    linked = [(link, others[end]) for link, end in zip(links, ends, strict=True)]
    if memory.state == "active" and (stored := store.vectors.after(0, 1)):
        shelf = Shelf(store)  # its own vectors suffice, so no model is loaded
        shelf.refresh(store.vectors.model(), len(stored[0]) // 4)
        similar = walks.similar(shelf, next(iter(memories.by_id([id]))))
        linked += [(Link(id, "similar_to", m.id), m) for m in similar if m.id not in others]
    return Dossier(
        memory, memories.sayings(id), linked, _versions(store, id), store.journal.about(id)
    )


def listing(
    workspace: Workspace, kind: Kind | None = None, state: State = "active", limit: int = -1
) -> list[Record]:
    """Newest first."""
    kinds = [kind] if kind else KINDS
    found = [m for store in workspace.stores() for m in store.memories.newest(kinds, state, limit)]
    found.sort(key=lambda memory: memory.created_at, reverse=True)
    return found if limit < 0 else found[:limit]


def corrections(workspace: Workspace, limit: int = -1) -> list[Record]:
    """Most often repeated first, then an agent's own claims, and the imported last."""
    found = [m for store in workspace.stores() for m in store.memories.corrections(limit)]
    return sorted(found, key=_rank)


def _rank(correction: Record) -> tuple[bool, bool, int]:
    is_only_a_claim = correction.source == "agent" and correction.repeats == 1
    return correction.source == "import", is_only_a_claim, -correction.repeats


def log(workspace: Workspace, limit: int, session: str | None = None) -> list[tuple[Entry, Record]]:
    """The latest journal entries, each with the first memory that it touched."""
    session = session and render.printable(session)
    found = [
        (entry, memory)
        for store in workspace.stores()
        for entry in store.journal.latest(limit, session)
        if (memory := store.memories.get(entry.memory))
    ]
    return sorted(found, key=lambda pair: pair[0].at, reverse=True)[:limit]


def describe(entry: Entry) -> str:
    session = f", session {entry.session}" if entry.session else ""
    when = entry.at[:16].replace("T", " ")
    return f"{entry.id}  {when}  {entry.action} by {entry.source} ({entry.way}{session})"


def stats(workspace: Workspace, days: int) -> Stats:
    acts = workspace.activity().acts(since=clock.ago(days=days))
    characters: Counter[ActKind] = Counter()
    for act in acts:
        characters[act.kind] += act.characters
    again = Counter(id for act in acts if act.kind == "repeat" for id in act.memories)
    known = by_id(workspace, list(again))
    repeated = [(known[id], times) for id, times in again.most_common() if id in known]
    return Stats(Counter(act.kind for act in acts), characters, repeated, acts)


def by_id(workspace: Workspace, ids: list[str]) -> dict[str, Record]:
    return {m.id: m for store in workspace.stores() for m in store.memories.by_id(ids).values()}


def by_text(workspace: Workspace, text: str) -> list[Record]:
    """Those with this text or wording, in any state and either scope."""
    return [memory for store in workspace.stores() for memory in store.memories.by_text(text)]


def as_they_are_now(workspace: Workspace, memories: list[Record]) -> list[Record]:
    current = by_id(workspace, [memory.id for memory in memories]) if memories else {}
    return [current[memory.id] for memory in memories if memory.id in current]


def _versions(store: Store, id: str) -> list[Record]:
    seen = frontier = {id}
    while frontier and len(seen) < _MOST_VERSIONS:
        links = store.memories.links_from(frontier, ["supersedes"])
        links += store.memories.links_to(frontier, ["supersedes"])
        frontier = {end for link in links for end in (link.source, link.target)} - seen
        seen = seen | frontier
    return sorted(store.memories.by_id(seen).values(), key=lambda memory: memory.created_at)
