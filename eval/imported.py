"""A project's git history, imported as the server does it, and found again in what hooks say."""

import re
from collections.abc import Sequence

from vecmory_mcp.importers import following
from vecmory_mcp.memory import upkeep
from vecmory_mcp.records import Record
from vecmory_mcp.workspace import Workspace


def follow_history(workspace: Workspace) -> None:
    following.follow_history(workspace)
    upkeep.fill_in_vectors(workspace, lambda _: None)
    upkeep.write_caches(workspace, with_hnsw=False)


def commits(workspace: Workspace) -> list[Record]:
    stored = workspace.store().memories.everything()
    return [each for each in stored if re.fullmatch(r"[0-9a-f]{12,}", each.ref or "")]


def named_in(said: str, memories: Sequence[Record]) -> list[Record]:
    return [each for each in memories if each.id in said]
