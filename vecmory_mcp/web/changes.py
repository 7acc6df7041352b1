"""What each form does, and how to take it back."""

from collections.abc import Mapping
from dataclasses import dataclass

from vecmory_mcp import redaction, render
from vecmory_mcp.errors import InputError
from vecmory_mcp.memory import curate, linking, undo
from vecmory_mcp.memory.remember import Request, remember
from vecmory_mcp.memory.revise import revise
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import Actor, Record
from vecmory_mcp.web.wording import address

Form = Mapping[str, str]

_PERSON = Actor("human", "ui")


@dataclass(frozen=True)
class Done:
    message: str
    undo: str | None = None
    """The journal entry to revert."""
    go_to: str | None = None
    """The page to show next, if not the one that the form was on."""


def accept(workspace: Workspace, form: Form) -> Done:
    _, memory = workspace.find(form["id"])
    curate.accept(workspace, _PERSON, memory.id)
    return Done(f"Accepted {_quoted(memory)}", _latest(workspace, memory, "accept"))


def forget(workspace: Workspace, form: Form) -> Done:
    memory, entry = curate.forget(workspace, _PERSON, form["id"])
    verb = "Dismissed" if memory.state == "candidate" else "Forgot"
    return Done(f"{verb} {_quoted(memory)}", entry)


def edit(workspace: Workspace, form: Form) -> Done:
    new = revise(
        workspace, _PERSON, form["id"], *(form.get(f, "") for f in ("text", "avoid", "unless"))
    )
    message = f"Saved as a new version.{_about_secrets(new)}"
    return Done(message, _latest(workspace, new, "edit"), address(new))


def supersede(workspace: Workspace, form: Form) -> Done:
    old = linking.usable(workspace, form["id"])
    text, other = form.get("text", "").strip(), form.get("by", "").strip()
    if bool(text) == bool(other):
        raise InputError("give either a new text or the id of an existing memory")
    if old.state == "superseded":
        raise InputError(f"memory {old.id} is already superseded; change its latest version")
    if other:
        _, new = workspace.find(other)
        if new.state != "active":
            raise InputError(f"memory {new.id} is {new.state}; choose one that is in force")
        linking.link(workspace, _PERSON, new.id, "supersedes", old.id)
    else:
        request = Request.checked(text, old.kind, supersedes=old.id)
        if workspace.store(old.scope).memories.by_text(request.draft.text)[:1] == [old]:
            raise InputError("this memory already says that; write what is true instead")
        new = remember(workspace, _PERSON, [request], old.scope)[0].memory
    message = f"This now stands in place of {_quoted(old)}{_about_secrets(new)}"
    return Done(message, _latest(workspace, old, "link" if other else "remember"), address(new))


def not_relevant(workspace: Workspace, form: Form) -> Done:
    _, memory = workspace.find(form["id"])
    curate.dismiss(workspace, _PERSON, form.get("objection") or memory.id, memory.id)
    message = f"{_quoted(memory)} will not object to the like again."
    return Done(message, _latest(workspace, memory, "dismiss"))


def revert(workspace: Workspace, form: Form) -> Done:
    touched = undo.memories_changed(undo.revert(workspace, _PERSON, form.get("entry", "")))
    return Done(f"Reverted. That changed {render.memories(touched)}.")


def _latest(workspace: Workspace, memory: Record, action: str) -> str | None:
    entries = workspace.store(memory.scope).journal.about(memory.id)
    own = (e.id for e in reversed(entries) if (e.action, e.way) == (action, _PERSON.way))
    return next(own, None)


def _quoted(memory: Record) -> str:
    return f"“{render.one_line(memory.text, 80)}”"


def _about_secrets(memory: Record) -> str:
    return " A secret was left out of it." if redaction.MARK in memory.text else ""
