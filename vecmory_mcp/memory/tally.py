"""What memory has been doing lately, counted."""

from collections import Counter
from dataclasses import dataclass

from vecmory_mcp import clock
from vecmory_mcp.memory import lookup
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import Record
from vecmory_mcp.store.activity import Act, ActKind


@dataclass(frozen=True)
class Stats:
    times: Counter[ActKind]
    characters: Counter[ActKind]
    repeated: list[tuple[Record, int]]
    """Corrections that a person had to say again after they were known."""
    acts: list[Act]


def stats(workspace: Workspace, days: int) -> Stats:
    acts = workspace.activity().acts(since=clock.ago(days=days))
    characters: Counter[ActKind] = Counter()
    for act in acts:
        characters[act.kind] += act.characters
    again = Counter(id for act in acts if act.kind == "repeat" for id in act.memories)
    known = lookup.by_id(workspace, list(again))
    repeated = [(known[id], times) for id, times in again.most_common() if id in known]
    return Stats(Counter(act.kind for act in acts), characters, repeated, acts)
