"""Verdicts on one memory: forget it, accept it, or say that its objection was beside the point."""

from vecmory_mcp import render
from vecmory_mcp.errors import InputError
from vecmory_mcp.memory import linking, oversight
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import TAKEN_BACK, Actor, Record
from vecmory_mcp.store import operations


def forget(workspace: Workspace, actor: Actor, id: str) -> tuple[Record, str]:
    """Returns the memory, and the journal entry to revert to have it back."""
    store, memory = workspace.find(id)
    if memory.state in TAKEN_BACK:
        raise InputError(f"memory {memory.id} is already {memory.state}")
    written = store.apply("forget", actor, [operations.change(memory.id, "state", "forgotten")])
    oversight.tell_of_retired_corrections(workspace, store, written)
    return memory, written.id


def accept(workspace: Workspace, actor: Actor, id: str) -> None:
    """Put a candidate into force."""
    store, memory = workspace.find(id)
    if memory.state != "candidate":
        raise InputError(f"memory {memory.id} is {memory.state}, not a candidate")
    store.apply("accept", actor, operations.put_in_force(memory.id))


def dismiss(workspace: Workspace, actor: Actor, id: str, memory_id: str | None = None) -> list[str]:
    """Say that an objection was not relevant, naming it or its memory. Returns the memories."""
    id = render.printable(id)
    objection = workspace.activity().objection(id)
    if objection is None or not objection.trigger:
        raise InputError(f"no objection by {id[:40]!r} is on record; `vecmory stats` lists them")
    only = memory_id or id
    chosen = [only] if only in objection.memories else list(objection.memories)
    for each in chosen:
        memory = linking.usable(workspace, each)
        store = workspace.store(memory.scope)
        mute = operations.mute(memory.id, objection.sentence_of(each))
        written = store.apply("dismiss", actor, [mute])
        oversight.tell_of_retired_corrections(workspace, store, written)
    return chosen
