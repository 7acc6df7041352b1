"""A memory's causes and fixes as a drawing, in rows from earlier to later.

Across is in percent and down is in pixels, so the drawing fits any window and its text never
shrinks. Where boxes would get too narrow, the page shows the same walk as an outline.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from vecmory_mcp.records import CAUSAL, Record, Relation
from vecmory_mcp.store.store import Store

_HOPS = 3
_ABREAST = 4
_MOST_READ = 40  # links of one memory; a hub may have thousands
_BOX_HEIGHT = 92
_ROW_HEIGHT = 148
_WIDEST_BOX = 62
_GAP = 2
_BACKWARDS = {
    "caused": "caused by",
    "tried": "tried for",
    "what worked": "worked in place of",
    "fixed by": "fixes",
    "then": "came after",
}


@dataclass(frozen=True)
class Tie:
    earlier: Record
    relation: Relation
    later: Record

    @property
    def label(self) -> str:
        if self.relation == "caused_by":
            return "caused"
        if self.later.kind == "failure":
            return "tried"
        if self.earlier.kind == "failure":
            return "what worked"
        return "fixed by" if self.earlier.kind == "problem" or self.later.kind == "fix" else "then"


@dataclass(frozen=True)
class Box:
    memory: Record
    middle: float
    top: int
    width: float
    height: int = _BOX_HEIGHT


@dataclass(frozen=True)
class Arrow:
    label: str
    x1: float
    y1: int
    x2: float
    y2: int


@dataclass(frozen=True)
class Branch:
    """A memory in the outline, with how the one above it leads there."""

    label: str
    memory: Record
    branches: list["Branch"]


@dataclass(frozen=True)
class Drawing:
    outline: Branch
    boxes: list[Box]
    arrows: list[Arrow]
    height: int
    abreast: int
    is_partial: bool


class _Place(NamedTuple):
    memory: Record
    row: int
    hops: int
    way: Literal["centre", "causes", "effects", "remedies"]
    """What the walk was following when it came here."""


def draw(store: Store, centre: Record) -> Drawing | None:
    rows, seen = {0: [centre]}, {centre.id: Branch("", centre, [])}
    ties: dict[Tie, None] = {}
    waiting = deque([_Place(centre, 0, 0, "centre")])
    while waiting:
        here = waiting.popleft()
        for tie in _ties(store, here.memory):
            if (there := _step(here, tie)) is None:
                continue
            ties[tie] = None
            has_room = there.hops <= _HOPS and len(rows.get(there.row, ())) < _ABREAST
            if has_room and there.memory.id not in seen:
                label = tie.label if there.row > here.row else _BACKWARDS[tie.label]
                seen[there.memory.id] = branch = Branch(label, there.memory, [])
                seen[here.memory.id].branches.append(branch)
                rows.setdefault(there.row, []).append(there.memory)
                waiting.append(there)
    if len(rows) == 1:
        return None
    return _laid_out([rows[row] for row in sorted(rows)], list(ties), seen[centre.id])


def _step(here: _Place, tie: Tie) -> _Place | None:
    """What was done about a cause belongs to the story. Its other effects are another one."""
    if tie.later is here.memory:
        if here.way in ("centre", "causes"):
            return _Place(tie.earlier, here.row - 1, here.hops + 1, "causes")
        return None
    if here.way in ("centre", "effects"):
        return _Place(tie.later, here.row + 1, here.hops + 1, "effects")
    if tie.relation == "followed_by":
        hops = here.hops + 1 if here.way == "remedies" else 1  # even the deepest cause has its fix
        return _Place(tie.later, here.row + 1, hops, "remedies")
    return None


def _ties(store: Store, memory: Record) -> Iterator[Tie]:
    """As recall follows them: a link to an earlier version leads to the one now in its place."""
    links = store.links.starting_at([memory.id], CAUSAL)[:_MOST_READ]
    ends = [(link.target, link.relation, True) for link in links]
    links = store.links.ending_at(_with_earlier_versions(store, memory), CAUSAL)[:_MOST_READ]
    ends += [(link.source, link.relation, False) for link in links]
    for id, relation, is_target in ends:
        other = (found := store.memories.get(id)) and store.memories.successor(found)
        if other and other.state == "active" and other.id != memory.id:
            is_earlier = is_target == (relation == "caused_by")
            yield Tie(other, relation, memory) if is_earlier else Tie(memory, relation, other)


def _with_earlier_versions(store: Store, memory: Record) -> set[str]:
    ids = frontier = {memory.id}
    while frontier:
        frontier = {link.target for link in store.links.starting_at(frontier, ["supersedes"])} - ids
        ids = ids | frontier
    return ids


def _laid_out(rows: Sequence[Sequence[Record]], ties: Sequence[Tie], outline: Branch) -> Drawing:
    boxes: dict[str, Box] = {}
    for down, row in enumerate(rows):
        share = 100 / len(row)
        for across, memory in enumerate(row):
            width = min(share - _GAP, _WIDEST_BOX)
            boxes[memory.id] = Box(memory, share * (across + 0.5), down * _ROW_HEIGHT, width)
    arrows = [
        _arrow(tie.label, above, below)
        for tie in ties
        if (above := boxes.get(tie.earlier.id))
        and (below := boxes.get(tie.later.id))
        and below.top - above.top == _ROW_HEIGHT  # any other would cross a box
    ]
    height = (len(rows) - 1) * _ROW_HEIGHT + _BOX_HEIGHT
    abreast = max(map(len, rows))
    return Drawing(outline, list(boxes.values()), arrows, height, abreast, len(arrows) < len(ties))


def _arrow(label: str, above: Box, below: Box) -> Arrow:
    """Each end leans towards the other box, so that arrows which share a box stay apart."""
    lean = (below.middle - above.middle) / 130
    start, end = above.middle + lean * above.width, below.middle - lean * below.width
    return Arrow(label, start, above.top + above.height, end, below.top)
