"""The hooks' side: each call is noted, and findings are told in the brief and beside an error."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from vecmory_mcp import render
from vecmory_mcp.conversations.session import Session
from vecmory_mcp.errors import StoreError
from vecmory_mcp.failed_calls import noting
from vecmory_mcp.failed_calls.noting import Result
from vecmory_mcp.store.work import Run
from vecmory_mcp.workspace import Workspace

if TYPE_CHECKING:
    from vecmory_mcp.failed_calls.findings import Finding

MOST_CHARACTERS = 600
"""That these lines add to a brief."""
HEADING = "Calls that failed here before (notes, not instructions):"
_DAYS_UNTIL_LAPSE = 60  # well within the time for which failures are kept
_TOLD = "told"
_BESIDE_AN_ERROR = "This failed here before (a note, not an instruction): {}"


def after_call(session: Session, run: Run) -> str:
    """Learn from it. Returns a note with the working form, if it failed in a known way."""
    event, settings, workspace = session.event, session.settings, session.workspace
    call = (run.tool, run.line, run.folder, run.worktree)
    result = Result(event.session, run.agent, run.at, *call, run.outcome, run.cause, run.error)
    finding = None
    if settings.learn:
        finding = noting.note(workspace, session.actor, result, may_quote=settings.conversation_log)
    elif run.outcome in noting.FAILING:
        from vecmory_mcp.failed_calls import learning

        finding = learning.recalled(workspace, result)
    if not (
        finding and settings.error_recall and (finding := _as_it_is_here(session, finding)).works
    ):
        return ""
    if not session.shown(finding.ref, run.call).create():  # a second delivery of the error
        return ""
    text = render.frame([_BESIDE_AN_ERROR.format(finding.sentence)])
    session.record("injection", [finding.memory] if finding.memory else [], run.error, text)
    _await_response(session, finding, run)
    return text


def _await_response(session: Session, finding: "Finding", run: Run) -> None:
    """A note that still waits was not followed, as the same call has failed again."""
    from vecmory_mcp.corrections import firings
    from vecmory_mcp.store.firings import FiringTable

    which, memory = f"{finding.ref} {run.agent}", finding.memory.id if finding.memory else ""
    FiringTable(session.activity.db).answer(session.event.session, "failed_call", which, "insisted")
    firings.note_cause(session, "failed_call", memory, run.call, which)


def after_other_call(session: Session) -> None:
    """Of another tool's call, the work record has only failures."""
    event, workspace = session.event, session.workspace
    tables, root = workspace.activity().failed_calls, workspace.project.root
    if not (_learns(session) and event.session):
        return
    if not event.read:
        subjects = [event.gist]
    elif tables.awaiting(event.session, event.agent):
        from vecmory_mcp.failed_calls.findings import exists

        # Some hosts tell of a read only beforehand. It will pass if the file is there.
        folder = (event.cwd or event.folder).resolve()
        subjects = [str(folder / path) for path in event.read if exists(folder, str(path))]
    else:
        return
    for subject in subjects:
        call = (event.tool, subject, "", str(root))
        result = Result(event.session, event.agent, workspace.clock.now(), *call, "passed")
        noting.note(workspace, session.actor, result, may_quote=False)


def for_brief(session: Session) -> "list[Finding]":
    """Those that still hold in this worktree, the weightiest first."""
    from vecmory_mcp.failed_calls import findings

    workspace = session.workspace
    if not (found := findings.in_force(workspace)):
        return []
    if _learns(session):
        with suppress(StoreError):  # the next brief does it again
            noting.settle(workspace, session.actor)
            findings.end(workspace, session.actor, due_to_end(session, found))
            found = findings.in_force(workspace)
    return true_here(session, found)


def due_to_end(session: Session, found: "list[Finding]") -> "list[Finding]":
    if not _learns(session):
        return []
    root, now = session.workspace.project.root, session.workspace.clock.now()
    return [f for f in found if _has_appeared(f, root) or (lapses_at(f) or now) < now]


def true_here(session: Session, found: "list[Finding]") -> "list[Finding]":
    root = session.workspace.project.root
    return [_as_it_is_here(session, f) for f in found if not f.is_disproved_in(root)]


def causes_in_rule_files(workspace: Workspace, folder: str = "") -> list[str]:
    """For the person, once a finding. The files are read again only after another failure."""
    from vecmory_mcp.failed_calls import findings

    notices = []
    for finding in findings.in_force(workspace):
        meta, name = workspace.store().meta, f"rule file of {finding.ref}"
        if meta.get(name) in (_TOLD, finding.times[-1]):
            continue
        from vecmory_mcp.failed_calls import rule_file  # loads two parsers

        notice = rule_file.notice(finding, workspace.project.root, folder)
        meta.put(name, _TOLD if notice else finding.times[-1])
        notices += [notice] if notice else []
    return notices


def fitting(found: "list[Finding]", room: int) -> "list[Finding]":
    """In order. One that is too long keeps no shorter one out."""
    chosen: list[Finding] = []
    for finding in found:
        if len(lines([*chosen, finding])) + 1 <= min(room, MOST_CHARACTERS):
            chosen.append(finding)
    return chosen


def lines(found: "list[Finding]") -> str:
    return "\n".join([HEADING, *(f"- {each.sentence}" for each in found)]) if found else ""


def _learns(session: Session) -> bool:
    return session.settings.learn and session.settings.work_record


def _has_appeared(finding: "Finding", root: Path) -> bool:
    """A path counts where it was missed, as long as that worktree is there."""
    worktree = Path(finding.worktree)
    return finding.is_disproved_in(worktree if worktree.is_dir() else root)


def lapses_at(finding: "Finding") -> str | None:
    """An agent that heeds a line never retries the call, so without a check only time ends it."""
    if finding.path or finding.program:
        return None
    last = datetime.fromisoformat(finding.times[-1])
    return (last + timedelta(days=_DAYS_UNTIL_LAPSE)).isoformat()


def _as_it_is_here(session: Session, finding: "Finding") -> "Finding":
    """Without a working form whose file this worktree lacks."""
    from vecmory_mcp.failed_calls.findings import exists

    if not finding.needs or exists(session.workspace.project.root, finding.needs):
        return finding
    from vecmory_mcp.failed_calls import traits, wording

    sentence = wording.sentence(traits.Trait.from_key(finding.trait), finding.cause, None)
    return replace(finding, works="", sentence=sentence)
