"""An old id lives on in notices, stops and links. This says what it stands for now."""

from collections.abc import Collection

from vecmory_mcp import render
from vecmory_mcp.records import Record
from vecmory_mcp.store.store import Store
from vecmory_mcp.workspace import Workspace

_REWORDING = ("edit", "notice")  # the journal's actions that only put a memory in other words
_MOST_TOLD = 3


def in_its_place(store: Store, memory: Record) -> Record | None:
    """What is in force instead of a memory, even if that was forgotten or erased since."""
    if memory.state == "active":
        return None
    others = [*_later(store, memory.id), *store.memories.relatives(memory.id)]
    return next((other for other in others if other.state == "active"), None)


def meant(store: Store, memory: Record) -> Record:
    """Its present wording. What replaced it by saying something else is another memory."""
    current = in_its_place(store, memory)
    return current if current and _is_reworded(store, memory, current) else memory


def tell_of_later_ones(workspace: Workspace, store: Store, changed: Collection[str]) -> None:
    """After a change to these memories, name the later versions that it did not reach."""
    replaced = {link.target for link in store.links.ending_at(changed, ["supersedes"])}
    spared = {
        later.id: later
        for id in sorted(replaced)
        for later in _later(store, id)
        if later.state == "active" and later.id not in changed
    }
    for later in list(spared.values())[:_MOST_TOLD]:
        words = render.one_line(later.text, 80)
        workspace.notice(
            f'that changed only an earlier version. [{later.id}] "{words}"'
            f" stays in force as it was; `vecmory forget {later.id}` ends it"
        )


def _later(store: Store, id: str) -> list[Record]:
    seen = frontier = {id}
    while frontier:
        frontier = {link.source for link in store.links.ending_at(frontier, ["supersedes"])} - seen
        seen = seen | frontier
    return list(store.memories.by_id(seen - {id}).values())


def _is_reworded(store: Store, one: Record, other: Record) -> bool:
    memories = store.memories
    if memories.family(one.id) != memories.family(other.id) or one.author != other.author:
        return False
    if (evidence := memories.evidence(one.id)) and evidence == memories.evidence(other.id):
        return True
    first, last = sorted([one.created_at, other.created_at])
    between = [each for each in memories.relatives(one.id) if first < each.created_at <= last]
    actions = {store.journal.about(each.id)[0].action for each in between}
    return bool(actions) and actions.issubset(_REWORDING)
