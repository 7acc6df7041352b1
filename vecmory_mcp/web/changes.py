"""What each form does, and how to take it back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from vecmory_mcp.errors import InputError
from vecmory_mcp.memory import curate, undo
from vecmory_mcp.memory import purge as purging
from vecmory_mcp.records import Actor, Record
from vecmory_mcp.store.journal import Entry
from vecmory_mcp.web import journal
from vecmory_mcp.web.wording import address, gist
from vecmory_mcp.workspace import Workspace

Form = Mapping[str, str]

PERSON = Actor("human", "ui")
_MOST_REVERTED_UNASKED = 5  # memories, each counted once for every entry that touched it


@dataclass(frozen=True)
class Done:
    message: str
    undo: Sequence[str] = ()
    """The journal entries to revert."""
    go_to: str | None = None
    """The page to show next, if not the one that the form was on."""


@dataclass(frozen=True)
class Question:
    """Nothing was done yet: the page at this address asks first."""

    address: str


def accept(workspace: Workspace, form: Form) -> Done:
    _, memory = workspace.find(form["id"])
    curate.accept(workspace, PERSON, memory.id)
    return Done(f"Accepted {quoted(memory)}", latest(workspace, memory, "accept"))


def forget(workspace: Workspace, form: Form) -> Done:
    memory, entry = curate.forget(workspace, PERSON, form["id"])
    verb = "Dismissed" if memory.state == "candidate" else "Forgot"
    return Done(f"{verb} {quoted(memory)}", [entry])


def purge(workspace: Workspace, form: Form) -> Done | Question:
    """Only as much as the person was shown. If that has changed since, they are asked again."""
    _, memory = workspace.find(form["id"])
    extent = str(purging.extent(workspace, PERSON, memory.id))
    if form.get("extent") != extent:
        return Question(f"{address(memory)}/purge")
    purging.purge(workspace, PERSON, memory.id)
    return Done(f"Erased {extent}.", go_to=address(memory))


def not_relevant(workspace: Workspace, form: Form) -> Done:
    _, memory = workspace.find(form["id"])
    memory = curate.version_in_force(workspace, memory)
    curate.dismiss(workspace, PERSON, form.get("objection") or memory.id, memory.id)
    message = f"{quoted(memory)} will not object to the like again."
    return Done(message, latest(workspace, memory, "dismiss"))


def revert(workspace: Workspace, form: Form) -> Done | Question:
    name = form.get("entry", "").strip()
    if not form.get("confirmed") and _is_large(journal.named(workspace, name)):
        return Question(f"/revert?{urlencode({'entry': name})}")
    return _reverted(workspace, [name])


def take_back(workspace: Workspace, form: Form) -> Done:
    """The Undo button. What it takes back was only just done, so it does not ask."""
    if not (entries := form.get("entries", "").split()):
        raise InputError("there is nothing to undo")
    return _reverted(workspace, entries)


def _is_large(entries: Sequence[Entry]) -> bool:
    is_run = any(entry.run for entry in entries)
    return is_run or sum(entry.size for entry in entries) > _MOST_REVERTED_UNASKED


def _reverted(workspace: Workspace, names: Sequence[str]) -> Done:
    entries = [written.id for name in names for written in undo.revert(workspace, PERSON, name)]
    return Done(f"Reverted. That {journal.summary(workspace, entries)}.", entries)


def latest(workspace: Workspace, memory: Record, action: str) -> list[str]:
    entries = workspace.store(memory.scope).journal.about(memory.id)
    own = [entry.id for entry in entries if (entry.action, entry.way) == (action, PERSON.way)]
    return own[-1:]


def quoted(memory: Record) -> str:
    return f"“{gist(memory.text, 80)}”"
