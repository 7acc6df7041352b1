"""One page of memories, as a program asks for it."""

import os

from vecmory_mcp.errors import InputError
from vecmory_mcp.guards import paths
from vecmory_mcp.memory import listings
from vecmory_mcp.memory.staleness import Inspection
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import KINDS, STATES, Record, one_of

_MORE_THAN_ANY_STORE = 2**40  # Python's numbers can be too large for SQLite


def page(
    workspace: Workspace,
    kind: str | None,
    state: str,
    path: str | os.PathLike[str] | None,
    limit: int | None,
    offset: int,
) -> list[Record]:
    inspection = Inspection(workspace)
    memories = listings.newest(
        workspace,
        None if kind is None else one_of(KINDS, kind, "kind"),
        one_of(STATES, state, "state"),
        -1 if limit is None else _count(limit, "limit"),
        offset=_count(offset, "offset"),
        among=None if path is None else _ids_about(workspace, inspection, path),
    )
    return [inspection.marked(memory) for memory in memories]


def _count(value: object, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < 0:
        raise InputError(f"{name} must be a whole number, 0 or more, not {repr(value)[:40]}")
    return min(value, _MORE_THAN_ANY_STORE)


def _ids_about(workspace: Workspace, inspection: Inspection, path: object) -> list[str]:
    """Those whose `paths` cover a file, or covered it before it was renamed."""
    ids = []
    for name in _names(workspace, path):
        ids += [id for store in workspace.stores() for id in store.places.ids_covering(name)]
        ids += [memory.id for memory in inspection.inherited_by(name)]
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
