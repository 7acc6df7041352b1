"""Changing what is already stored: linking, retiring and undoing."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from vecmory_mcp import render
from vecmory_mcp.errors import InputError, StoreError
from vecmory_mcp.memory import conversations
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import RELATIONS, Link, Record, one_of
from vecmory_mcp.store.edit import Edit
from vecmory_mcp.store.journal import Change
from vecmory_mcp.store.store import Store

_TAKEN_BACK = ("forgotten", "reverted", "purged")


def usable(workspace: Workspace, id: str, store: Store | None = None) -> Record:
    """A memory that can still be linked, and if a store is named, one of that store."""
    home, memory = workspace.find(id)
    if memory.state in _TAKEN_BACK:
        raise InputError(f"memory {memory.id} is {memory.state}; `vecmory show` has its history")
    if store and home is not store:
        raise InputError(
            f"memory {memory.id} has {home.scope} scope, and a link cannot cross scopes; "
            "keep both memories in one"
        )
    return memory


def link(workspace: Workspace, source_id: str, relation: str, target_id: str) -> Link:
    chosen = one_of(RELATIONS, relation, "relation")
    store, _ = workspace.find(source_id)
    source, target = (usable(workspace, id, store) for id in (source_id, target_id))
    with _editing(workspace, store, "link") as edit:
        edit.link(made := Link(source.id, chosen, target.id))
    return made


def forget(workspace: Workspace, id: str) -> tuple[Record, str]:
    """Returns the memory, and the journal entry to revert to have it back."""
    store, memory = workspace.find(id)
    if memory.state in _TAKEN_BACK:
        raise InputError(f"memory {memory.id} is already {memory.state}")
    with _editing(workspace, store, "forget") as edit:
        edit.set(memory.id, state="forgotten")
    return memory, edit.id


def accept(workspace: Workspace, id: str) -> None:
    """Put a candidate into force."""
    store, memory = workspace.find(id)
    if memory.state != "candidate":
        raise InputError(f"memory {memory.id} is {memory.state}, not a candidate")
    with store.edit("accept", workspace.actor) as edit:
        edit.set(memory.id, state="active", expires=None)


def dismiss(workspace: Workspace, id: str, memory_id: str | None = None) -> list[str]:
    """Say that an objection was not relevant, naming it or its memory. Returns the memories."""
    id = render.printable(id)
    objection = workspace.activity().objection(id)
    if objection is None or not objection.trigger:
        raise InputError(f"no objection by {id[:40]!r} is on record; `vecmory stats` lists them")
    only = memory_id or id
    chosen = [only] if only in objection.memories else list(objection.memories)
    for each in chosen:
        store, memory = workspace.find(each)
        with _editing(workspace, store, "dismiss") as edit:
            edit.dismiss(usable(workspace, memory.id).id, objection.trigger)
    return chosen


def revert(workspace: Workspace, name: str) -> int:
    """Undo a journal entry, or all of a session or an import. Returns how many memories changed."""
    name = render.printable(name).strip()
    found = [(s, entries) for s in workspace.stores() if (entries := s.journal.named(name))]
    had_turns = _drop_turns(workspace, name)
    if not (found or had_turns):
        raise InputError(f"{name[:60]!r} is no entry, session or import; `vecmory log` lists them")
    touched = 0
    for store, entries in found:
        with _editing(workspace, store, "revert") as edit:
            for entry in entries:
                edit.undo(list(store.journal.changes(entry)))
            _settle_keys(store, edit)
            if any(entry.way == "import" for entry in entries):
                store.meta.drop_bookmarks()
        touched += len({change.memory for change in edit.changes})
    if not (touched or had_turns):
        raise InputError(f"nothing to undo: what {name} did was undone, changed or purged since")
    return touched


def is_persons(store: Store, memory: Record) -> bool:
    """Whether a person said it, though an agent may have been the first."""
    sayings = store.memories.sayings(memory.id)
    return memory.source == "human" or any(saying.source == "human" for saying in sayings)


@contextmanager
def watching_corrections(workspace: Workspace, store: Store) -> Iterator[list[Edit]]:
    """Tell the person if, in the edits collected here, another retires their correction."""
    edits: list[Edit] = []
    yield edits
    for edit in (edit for edit in edits if edit.actor.source != "human"):
        # In order, so that "forgot", which comes last, is what is said of a whole revert.
        for id, deed in dict(filter(None, map(_retired, edit.changes))).items():
            memory = store.memories.get(id)
            if memory and memory.kind == "correction" and _was_in_force(store, memory, edit):
                _tell(workspace, memory, deed, edit)


@contextmanager
def _editing(workspace: Workspace, store: Store, action: str) -> Iterator[Edit]:
    with (
        watching_corrections(workspace, store) as edits,
        store.edit(action, workspace.actor) as edit,
    ):
        edits.append(edit)
        yield edit


def _drop_turns(workspace: Workspace, name: str) -> bool:
    """Take an import's turns out of the conversation log, and say whether it had any."""
    dropped = 0
    with conversations.sparing_the_caller(workspace):
        if name.startswith("import-") and workspace.has_conversations():
            dropped = workspace.conversations().drop_import(name)
    if dropped:
        workspace.store().meta.drop_bookmarks()
        workspace.notice(f"took {render.count(dropped, 'turn')} out of the conversation log")
    return bool(dropped)


def _settle_keys(store: Store, edit: Edit) -> None:
    """A memory that a revert brings back yields to a later one with its key."""
    unlinked = {
        (change.memory, change.row["target"])
        for change in edit.changes
        if change.after is None and change.row.get("relation") == "supersedes"
    }
    touched = {change.memory for change in edit.changes} | {older for _, older in unlinked}
    for memory in store.memories.by_id(touched).values():
        if memory.key and memory.state == "active":
            newest = store.memories.by_key(memory.key)[0]
            if newest.id != memory.id and (newest.id, memory.id) not in unlinked:
                edit.link(Link(newest.id, "supersedes", memory.id))


def _retired(change: Change) -> tuple[str, str] | None:
    before, after = change.before or {}, change.after or {}
    if after.get("relation") == "supersedes":
        return after["target"], "superseded"
    if change.table == "dismissals" and after:
        return change.memory, "muted"
    if before.get("state") == "active" and after["state"] != "active":
        return change.memory, "forgot"
    if change.table == "sayings" and not after and before["source"] == "human":
        return change.memory, "reverted"
    return None


def _was_in_force(store: Store, memory: Record, edit: Edit) -> bool:
    """Whether, before an edit, a memory was a person's and more than a hidden candidate."""
    earlier = [c.before for c in edit.changes if c.before and c.memory == memory.id]
    now = edit.find("memories", {"id": memory.id}) or {}
    state = next(row["state"] for row in (*earlier, now) if "state" in row)
    return state != "candidate" and (
        is_persons(store, memory) or any(row.get("source") == "human" for row in earlier)
    )


def _tell(workspace: Workspace, memory: Record, deed: str, edit: Edit) -> None:
    notice = (
        f"the {edit.actor.source} {deed} your correction [{memory.id}] "
        f'"{render.one_line(memory.text, 80)}". To undo: vecmory revert {edit.id}'
    )
    workspace.notice(notice)
    with suppress(StoreError):  # the reply to the agent still says it
        workspace.activity().leave_notice(notice)
