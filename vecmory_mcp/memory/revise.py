"""Editing a memory. Its text never changes, so an edit is a new version that supersedes it."""

from dataclasses import replace

from vecmory_mcp.errors import InputError
from vecmory_mcp.memory import corrections, remember
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import Draft, Record, State

EDITABLE: tuple[State, ...] = ("active", "candidate")


def revise(workspace: Workspace, id: str, text: str, avoid: str = "", unless: str = "") -> Record:
    """The new version keeps the count, links and dismissals. A candidate's is in force."""
    store, _ = workspace.find(id)
    with store.edit("edit", workspace.actor) as edit:
        # Read under the lock, so that two edits of one version cannot both succeed.
        _, known = workspace.find(id)
        if known.state not in EDITABLE:
            raise InputError(f"memory {known.id} is {known.state}, so it cannot be edited")
        draft = remember.cleaned(Draft(text, known.kind, avoid=avoid, unless=unless))
        if known.state == "active":
            if (draft.text, draft.avoid, draft.unless) == (known.text, known.avoid, known.unless):
                raise InputError("nothing was changed, so there is no new version")
            draft = replace(draft, expires=known.expires)
        # It takes no ref, or the next import would put the original's words back.
        new = corrections.rephrase(edit, store, known, draft)
        edit.set(new, avoid=draft.avoid, unless=draft.unless)  # an edit may also clear them
    return workspace.find(new)[1]
