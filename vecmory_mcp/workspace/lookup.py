"""Memories by id, by text or in lists, over both stores."""

from collections.abc import Sequence

from vecmory_mcp.records import KINDS, Kind, Record, Source, State
from vecmory_mcp.workspace import Workspace


def by_id(workspace: Workspace, ids: list[str]) -> dict[str, Record]:
    found: dict[str, Record] = {}
    for store in workspace.stores():
        found |= store.memories.by_id(ids)
    return found


def by_text(workspace: Workspace, text: str) -> list[Record]:
    """Those with this text or wording, in any state and either scope."""
    return [memory for store in workspace.stores() for memory in store.memories.by_text(text)]


def as_they_are_now(workspace: Workspace, memories: list[Record]) -> list[Record]:
    current = by_id(workspace, [memory.id for memory in memories]) if memories else {}
    return [current[memory.id] for memory in memories if memory.id in current]


def newest(
    workspace: Workspace,
    kind: Kind | None = None,
    state: State = "active",
    limit: int = -1,
    *,
    offset: int = 0,
    among: Sequence[str] | None = None,
    source: Source | None = None,
    author: str | None = None,
) -> list[Record]:
    """Equal times keep one order, the project's first, so pages neither overlap nor skip."""
    kinds = [kind] if kind else KINDS
    end = offset + limit if limit >= 0 else None
    stores, most = workspace.stores(), -1 if end is None else end
    timeline = [
        (time, store.scope, id)
        for store in stores
        for time, id in store.memories.timeline(kinds, state, most, among, source, author)
    ]
    timeline.sort(key=lambda entry: entry[0], reverse=True)
    page = timeline[offset:end]
    records = {
        store.scope: store.memories.by_id([id for _, scope, id in page if scope == store.scope])
        for store in stores
    }
    found = [records[scope][id] for _, scope, id in page]
    return [memory for memory in found if memory.state == state]  # another process may have written


def corrections(workspace: Workspace, limit: int = -1) -> list[Record]:
    """Most often repeated first, then an agent's own claims, the team's, and the imported."""
    found = [m for store in workspace.stores() for m in store.memories.corrections(limit)]
    return sorted(found, key=lambda correction: _rank(workspace, correction))


def _rank(workspace: Workspace, correction: Record) -> tuple[bool, bool, bool, int]:
    is_teams = bool(correction.author) and not workspace.store().sayings.is_persons(correction)
    is_only_a_claim = correction.source == "agent" and correction.repeats == 1
    return correction.source == "import", is_teams, is_only_a_claim, -correction.repeats
