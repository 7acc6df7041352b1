"""What the Team page's buttons do, and those on a teammate's rule."""

import hashlib

from vecmory_mcp import render
from vecmory_mcp.errors import InputError
from vecmory_mcp.memory import curate
from vecmory_mcp.records import Record
from vecmory_mcp.team import membership, proposals, sharing, standing
from vecmory_mcp.team.sharing import Leaving
from vecmory_mcp.web.changes import PERSON, Done, Form
from vecmory_mcp.web.wording import gist
from vecmory_mcp.workspace import Workspace


def seal(leaving: Leaving) -> str:
    """By which a form names the very words that it showed."""
    shown = ascii((leaving.memory.id, leaving.numbers, leaving.words))
    return f"{leaving.memory.id}:{hashlib.sha256(shown.encode()).hexdigest()[:20]}"


def share(workspace: Workspace, form: Form) -> Done:
    shown = _still_as_shown(workspace, form)
    sharing.share(workspace, PERSON, shown)
    what = _quoted(shown[0].memory) if len(shown) == 1 else render.memories(len(shown))
    message = f"Sharing {what} with the team."
    if changed := len(form["shown"].split()) - len(shown):
        message += f" Left alone, as changed since you read the page: {render.memories(changed)}."
    return Done(message)


def keep_private(workspace: Workspace, form: Form) -> Done:
    shown = _still_as_shown(workspace, form)[:1]
    entry = sharing.keep_private(workspace, PERSON, shown)
    return Done(f"{_quoted(shown[0].memory)} stays on this machine.", [entry])


def accept(workspace: Workspace, form: Form) -> Done:
    entry = proposals.accept(workspace, PERSON, form["proposal"])
    return Done("Accepted the proposal.", [entry])


def decline(workspace: Workspace, form: Form) -> Done:
    proposals.decline(workspace, PERSON, form["proposal"])
    return Done("Declined. Your rule stays as it is, and nobody is told.")


def drop(workspace: Workspace, form: Form) -> Done:
    rule, entry = curate.forget(workspace, PERSON, _teammates_rule(workspace, form).id)
    return Done(f"Dropped {_quoted(rule)} for you alone.", [entry])


def propose(workspace: Workspace, form: Form) -> Done:
    """It offers no Undo, which could not withdraw the proposal."""
    rule, _ = curate.forget(workspace, PERSON, _teammates_rule(workspace, form).id, for_all=True)
    return Done(f"Dropped {_quoted(rule)} for you, and proposed the same to {rule.author}.")


def take_back(workspace: Workspace, form: Form) -> Done:
    entry = standing.take_back(workspace, PERSON, form["id"])
    _, rule = workspace.find(form["id"])
    holds = " It holds for you again." if rule.state == "active" else ""
    return Done(f"Took back {_quoted(rule)}{holds}", [entry])


def sync(workspace: Workspace, _: Form) -> Done:
    """Only asks for one: the site syncs in the background after every change."""
    membership.required(workspace)
    return Done("Syncing in the background. Reload this page to see how it went.")


def _still_as_shown(workspace: Workspace, form: Form) -> list[Leaving]:
    seals = set(form.get("shown", "").split())
    ids = [each.partition(":")[0] for each in seals]
    if found := [each for each in sharing.waiting(workspace, ids) if seal(each) in seals]:
        return found
    raise InputError("that has changed since you read the page, so nothing was done; read it anew")


def _teammates_rule(workspace: Workspace, form: Form) -> Record:
    rule = curate.version_in_force(workspace, workspace.find(form["id"])[1])
    if not rule.is_teammates_rule:
        raise InputError("that is no teammate's rule")
    return rule


def _quoted(memory: Record) -> str:
    return f"“{gist(memory.text, 80)}”"
