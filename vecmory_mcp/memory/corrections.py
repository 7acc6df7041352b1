"""Recognising a correction that is already known, in whatever words."""

from typing import TYPE_CHECKING

from vecmory_mcp import clock
from vecmory_mcp.learning import repeats, stance
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import Actor, Record, Scope, State

if TYPE_CHECKING:
    from vecmory_mcp.search.matrix import Floats
    from vecmory_mcp.search.searcher import Searcher

_JUST_NOW = 3_600  # seconds that an agent may take to get round to `remember`
_WORDINGS_COMPARED = 5
_STATES: tuple[State, ...] = ("active", "candidate")


def twin(
    workspace: Workspace, actor: Actor, scope: Scope, text: str, vector: "Floats | None"
) -> Record | None:
    """The correction or candidate that a text says again."""
    searcher = workspace.searcher()
    nearby = [
        (memory, closeness)
        for state in _STATES
        for memory, closeness in _alike(searcher, text, vector, state)
        if memory.scope == scope
    ]
    for memory, closeness in nearby:
        if _says_again(workspace, memory, text, closeness):
            return memory
    if actor.source == "agent":
        caught = workspace.activity().just_caught(actor.session, clock.ago(seconds=_JUST_NOW))
        for memory, closeness in nearby:
            if memory.id in caught and repeats.is_distilled_from(
                memory.text, text, closeness, is_rule=not _is_rough(memory)
            ):
                return memory
    return None


def twins(workspace: Workspace, actor: Actor, text: str) -> list[Record]:
    """One for each scope at most."""
    [vector] = workspace.searcher().embed([text])
    found = (twin(workspace, actor, store.scope, text, vector) for store in workspace.stores())
    return [memory for memory in found if memory]


def dismissed(workspace: Workspace, text: str) -> list[Record]:
    """The forgotten corrections and candidates that a text says again."""
    if not any(s.memories.has_any("correction", "forgotten") for s in workspace.stores()):
        return []
    nearby = _alike(workspace.searcher(), text, None, "forgotten")
    return [memory for memory, near in nearby if _says_again(workspace, memory, text, near)]


def opposite(workspace: Workspace, correction: Record) -> Record | None:
    """A correction that seems to say the reverse. Only a person or the agent may retire it."""
    for other, _ in _alike(workspace.searcher(), correction.text, None, "active"):
        if other.id != correction.id and stance.are_opposed(other.text, correction.text):
            return other
    return None


def _says_again(workspace: Workspace, memory: Record, text: str, closeness: float | None) -> bool:
    latest = workspace.store(memory.scope).sayings.of(memory.id)[-_WORDINGS_COMPARED:]
    wordings = {memory.text, *(saying.text for saying in latest)}
    return not stance.are_opposed(memory.text, text) and any(
        repeats.is_rewording(wording, text, closeness) for wording in wordings
    )


def _is_rough(correction: Record) -> bool:
    """Whether it is worded as a complaint."""
    return correction.state == "candidate" or stance.stance(correction.text).blames


def _alike(
    searcher: "Searcher", text: str, vector: "Floats | None", state: State
) -> list[tuple[Record, float | None]]:
    from vecmory_mcp.search.searcher import Filter

    return searcher.alike(text, vector, Filter(("correction",), state))
