"""Lists of memories, over both stores."""

from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import KINDS, Kind, Record, State


def newest(
    workspace: Workspace, kind: Kind | None = None, state: State = "active", limit: int = -1
) -> list[Record]:
    kinds = [kind] if kind else KINDS
    found = [m for store in workspace.stores() for m in store.memories.newest(kinds, state, limit)]
    found.sort(key=lambda memory: memory.created_at, reverse=True)
    return found if limit < 0 else found[:limit]


def corrections(workspace: Workspace, limit: int = -1) -> list[Record]:
    """Most often repeated first, then an agent's own claims, the team's, and the imported."""
    found = [m for store in workspace.stores() for m in store.memories.corrections(limit)]
    return sorted(found, key=lambda correction: _rank(workspace, correction))


def _is_only_the_teams(workspace: Workspace, memory: Record) -> bool:
    """Not by `oversight.is_persons`, as importing that module would slow every brief."""
    if not memory.author:
        return False
    return all(said.source != "human" for said in workspace.store().sayings.of(memory.id))


def _rank(workspace: Workspace, correction: Record) -> tuple[bool, bool, bool, int]:
    is_teams = _is_only_the_teams(workspace, correction)
    is_only_a_claim = correction.source == "agent" and correction.repeats == 1
    return correction.source == "import", is_teams, is_only_a_claim, -correction.repeats
