"""Which rules and news fit into a brief."""

from collections.abc import Callable, Iterable, Sequence

from vecmory_mcp import render
from vecmory_mcp.records import Record

FRAMING = 450
"""Characters that a brief needs beside its memories."""

_WIDTH_OF_NEWS = 600
# News fills a brief up to the first size, and gets the second beside any rules that leave room.
_SMALL_BRIEF, _LEAST_NEWS = 1_600, 400
_NEWEST_RULES = 2

Mark = Callable[[Record], Record]


def entry(memory: Record) -> str:
    if memory.kind == "correction":
        return render.rule(memory)
    return render.entry(memory, _WIDTH_OF_NEWS)


def size(memories: Iterable[Record]) -> int:
    return sum(len(entry(memory)) + 1 for memory in memories)


def _packed(memories: Iterable[Record], room: int, mark: Mark) -> tuple[list[Record], int]:
    """Those that fit, in order, and the room left. One too long keeps no shorter one out."""
    chosen = []
    for memory in memories:
        # A mark costs a look at the checkout, so only what may fit gets one.
        if (needed := size([memory])) > room:
            continue
        if (marked := mark(memory)).stale != memory.stale:
            needed = size([marked])
        if needed <= room:
            chosen.append(marked)
            room -= needed
    return chosen, room


def choose(
    rules: Sequence[Record], newest: Sequence[Record], news: Sequence[Record], room: int, mark: Mark
) -> list[Record]:
    """Rules, then news. Where not all rules fit, old favourites cannot keep out a new one."""
    persons_first = sorted(newest, key=lambda rule: rule.source == "agent")
    by_need = [*rules[:1], *persons_first[:_NEWEST_RULES], *newest[:1], *rules]
    wanted = {rule.id: rule for rule in by_need}
    packed, left = _packed(wanted.values(), room, mark)
    fit = {rule.id: rule for rule in packed}
    chosen = [fit[id] for id in dict.fromkeys(r.id for r in (*rules, *newest)) if id in fit]
    for_news = min(left, max(_SMALL_BRIEF - (room - left), _LEAST_NEWS))
    return chosen + _packed((m for m in news if m.id not in wanted), for_news, mark)[0]
