"""Tells the person when an agent or an import retires one of their corrections."""

from contextlib import suppress

from vecmory_mcp import render
from vecmory_mcp.errors import StoreError
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import Record
from vecmory_mcp.store.operations import Changed, Linked, Muted, Operation, Unsaid, Written
from vecmory_mcp.store.store import Store


def tell_of_retired_corrections(workspace: Workspace, store: Store, written: Written) -> None:
    actor = written.heading.actor
    if actor.source == "human":
        return
    # In order, so that "forgot", which comes last, is what is said of a whole revert.
    for id, verb in dict(filter(None, map(_retired, written.operations))).items():
        memory = store.memories.get(id)
        if memory and memory.kind == "correction" and _was_in_force(store, memory, written):
            notice = (
                f"the {actor.source} {verb} your correction [{id}] "
                f'"{render.one_line(memory.text, 80)}". To undo: vecmory revert {written.id}'
            )
            workspace.notice(notice)
            with suppress(StoreError):  # the reply to the agent still says it
                workspace.activity().leave_notice(notice)


def _retired(operation: Operation) -> tuple[str, str] | None:
    match operation:
        case Linked(relation="supersedes", target=older):
            return older, "superseded"
        case Muted(memory):
            return memory, "muted"
        case Changed(memory, field="state", former="active"):
            return memory, "forgot"
        case Unsaid(memory, source="human"):
            return memory, "reverted"
    return None


def _was_in_force(store: Store, memory: Record, written: Written) -> bool:
    """Whether, before an entry, a memory was a person's and more than a hidden candidate."""
    was_candidate = store.holds(memory.id, "state", "candidate")
    was_persons = store.sayings.is_persons(memory)
    for operation in reversed(written.operations):
        match operation:
            case Changed(memory.id, field="state", former=former):
                was_candidate = former == "candidate"
            case Changed(memory.id, field="source", former="human"):
                was_persons = True
            case Unsaid(memory.id, source="human"):
                was_persons = True
    return was_persons and not was_candidate
