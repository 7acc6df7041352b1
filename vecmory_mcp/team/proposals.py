"""Teammates' changes to this person's corrections, which take effect only when accepted."""

from collections.abc import Iterator
from dataclasses import dataclass

from vecmory_mcp import clock, render
from vecmory_mcp.admission import versions
from vecmory_mcp.corrections import precedence
from vecmory_mcp.errors import InputError
from vecmory_mcp.records import GUARD_FIELDS, TAKEN_BACK, Actor, Record
from vecmory_mcp.store import operations
from vecmory_mcp.store.operations import Changed, Operation, Proposed, Recorded, Text
from vecmory_mcp.store.store import Store
from vecmory_mcp.team import sharing
from vecmory_mcp.workspace import Workspace

_WIDTH = 160


@dataclass(frozen=True)
class Proposal:
    id: str
    """That of the teammate's journal entry."""
    author: str
    memory: Record
    changes: tuple[str, ...]
    """Each in words, such as "forget it"."""
    ends_it: bool
    heir: Record | None
    words: dict[str, str]
    """By field: all of the heir's, or those that would change. One that is cleared has none."""

    def line(self) -> str:
        quoted = render.quoted(self.memory)
        return f"{self.author} proposes, for your correction {quoted}: {'; '.join(self.changes)}"


def unanswered(store: Store) -> list[Proposal]:
    """Oldest first. One that would no longer change anything is left out."""
    found: dict[tuple[str, str], list[tuple[Recorded, Proposed]]] = {}
    for recorded, proposed in _open(store):
        found.setdefault((recorded.heading.id, proposed.memory), []).append((recorded, proposed))
    memories = store.memories.by_id({memory for _, memory in found})
    return [_proposal(store, memories[memory], parts) for (_, memory), parts in found.items()]


def _proposal(store: Store, memory: Record, parts: list[tuple[Recorded, Proposed]]) -> Proposal:
    heading = parts[0][0].heading
    words = {proposed.field: _value(proposed) or "" for _, proposed in parts}
    ends_it = bool(words.pop("state", ""))
    heir = store.memories.get(words.pop("superseded_by", ""))
    inherited = sharing.words_of(store.operations.about(heir.id).values()) if heir else {}
    changes = tuple(_in_words(store, proposed) for _, proposed in parts)
    all_words = inherited | {str(name): value for name, value in words.items()}
    return Proposal(heading.id, heading.actor.author, memory, changes, ends_it, heir, all_words)


def accept(workspace: Workspace, actor: Actor, id: str) -> str:
    """Make the changes one's own. Returns the journal entry."""
    store = workspace.store()
    with store.exclusively():
        steps = (step for each in _answer(store, actor, id) for step in _accepting(store, each))
        written = store.apply("accept", actor, steps)
    precedence.follow(workspace, written)
    return written.id


def decline(workspace: Workspace, actor: Actor, id: str) -> None:
    _answer(workspace.store(), actor, id)


def _answer(store: Store, actor: Actor, id: str) -> list[Proposed]:
    sharing.check_is_person(actor)
    id = render.printable(id).strip().lower()
    parts = [proposed for recorded, proposed in _open(store) if recorded.heading.id == id]
    if not parts:
        raise InputError(f"{id[:40]!r} is no open proposal; `vecmory team proposals` lists them")
    store.exchange.answer(id)
    return parts


def _open(store: Store) -> list[tuple[Recorded, Proposed]]:
    return [
        (recorded, recorded.operation)
        for recorded in store.operations.numbered(store.exchange.unanswered()).values()
        if isinstance(recorded.operation, Proposed) and _would_change(store, recorded.operation)
    ]


def _would_change(store: Store, proposed: Proposed) -> bool:
    memory = store.memories.get(proposed.memory)
    if memory is None or memory.state != "active":
        return False
    if proposed.field == "superseded_by":
        heir = store.memories.get(str(proposed.value))
        return bool(heir and heir.state not in TAKEN_BACK)
    return not store.holds(memory.id, proposed.field, proposed.value)


def _accepting(store: Store, proposed: Proposed) -> Iterator[Operation]:
    memory, heir = proposed.memory, str(proposed.value)
    if proposed.field != "superseded_by":
        yield Changed(memory, proposed.field, proposed.value)
    elif store.memories.family(heir) == store.memories.family(memory):
        yield from versions.succeeding(store, heir, memory)
    else:
        yield operations.supersede(heir, memory)


def _value(proposed: Proposed) -> str | None:
    return proposed.value.body if isinstance(proposed.value, Text) else proposed.value


def _in_words(store: Store, proposed: Proposed) -> str:
    value = _value(proposed)
    match proposed.field:
        case "superseded_by":
            heir = store.memories.get(str(value))
            text = render.one_line(heir.text if heir else "", _WIDTH)
            return "; ".join([f'replace it by "{text}"', *_other_terms(store, proposed, heir)])
        case "state":
            return "forget it"
        case "expires":
            return _ending(value)
        case field:
            return _setting(field, value)


def _other_terms(store: Store, proposed: Proposed, heir: Record | None) -> Iterator[str]:
    """An edit may leave the text alone, and change only what the rule stops, or where."""
    old = store.memories.get(proposed.memory)
    if not (old and heir):
        return
    for field in (*GUARD_FIELDS, "paths"):
        if (value := getattr(heir, field)) != getattr(old, field):
            yield _setting(field, ", ".join(value) if isinstance(value, tuple) else value)
    if heir.expires != old.expires:
        yield _ending(heir.expires)


def _ending(expires: str | None) -> str:
    return f"let it end on {clock.day(expires)}" if expires else "let it hold for good"


def _setting(field: str, value: str | None) -> str:
    if value:
        return f"set its `{field}` to `{render.one_line(value, _WIDTH)}`"
    return f"clear its `{field}`"
