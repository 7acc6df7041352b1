"""The work record: what a conversation and its subagents ran, and which files changed.

Runs and changes share one order, that of the clock by which files are dated. So no call waits for
git: a change that is found later still takes its place before or after each run.
"""

import math
import re
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from vecmory_mcp import limits, redaction
from vecmory_mcp.conversations import changed_files
from vecmory_mcp.conversations.session import Session
from vecmory_mcp.store.work import DAYS_KEPT, FileChange, Run

if TYPE_CHECKING:
    from vecmory_mcp.conversations.outcomes import Ending
    from vecmory_mcp.guards.shell import Command

__all__ = [
    "FileChange",
    "Run",
    "changed_since",
    "changes",
    "commands",
    "files_of_turn",
    "last_pass",
    "note",
    "note_stop",
    "runs",
    "turn_began",
]

_LINE = 2_000  # characters kept
_ERROR = 300
_TAIL = 600
_DELIVERY = 10**9  # nanoseconds that may pass between the end of a call and its hook
_MAY_DISCARD = r"\bgit\b[^|;&\n]* (?:checkout|restore|reset|stash|clean|switch)\b"


# Questions.


def runs(session: Session, after: int = 0) -> list[Run]:
    """In order, with those of subagents."""
    is_on = session.settings.work_record
    return session.activity.work.runs(session.event.session, after) if is_on else []


def changes(session: Session, after: int = 0) -> list[FileChange]:
    """In order, as far as they are known. `changed_files.look` brings them up to date."""
    is_on = session.settings.work_record
    return session.activity.work.changes(session.event.session, after) if is_on else []


def commands(run: Run) -> "list[Command]":
    """Its simple commands, each also without its wrappers and runners."""
    from vecmory_mcp.guards import shell  # loads a parser

    return [] if run.tool else list(shell.commands(run.line, run.folder))


def turn_began(session: Session) -> int:
    """The position of the person's last prompt."""
    return session.activity.work.turn_at(session.event.session, _position(session))[1]


def files_of_turn(session: Session, *, is_previous: bool = False) -> list[str]:
    """What the agent changed in this turn, as far as is known. What git moved is not its work."""
    tables, name = session.activity.work, session.event.session
    began, ended = turn_began(session), None
    if is_previous:
        began, ended = tables.turn_at(name, began - 1)[1], began
    found = [c for c in changes(session, began) if c.call and c.position < (ended or math.inf)]
    if not all(change.by_tool for change in found):
        by_git = {run.call for run in runs(session, began) if re.search(r"\b(git|gh) ", run.line)}
        found = [change for change in found if change.call not in by_git]
    found.sort(key=lambda change: not change.by_tool)
    return list(dict.fromkeys(change.path for change in found))


def last_pass(session: Session, is_meant: "Callable[[Command], bool]") -> Run | None:
    """The last run in this worktree that passed with such a command in it."""
    here = str(session.workspace.project.root)
    passed = (run for run in runs(session)[::-1] if run.outcome == "passed")
    return next((r for r in passed if r.worktree == here and any(map(is_meant, commands(r)))), None)


def changed_since(session: Session, position: int) -> list[FileChange]:
    """The last change of each file that is no longer as it was at that position."""
    changed_files.look(session)
    before: dict[tuple[str, str], str | None] = {}
    last = {}
    for change in changes(session, position):
        before.setdefault((change.worktree, change.path), change.before)
        last[change.worktree, change.path] = change
    return [change for file, change in last.items() if change.after != before[file]]


# Noting.


def note(session: Session) -> Run | None:
    """Whatever this event adds. Returns the run, if the event ends one.

    It runs git only before a command that may discard changes.
    """
    event = session.event
    if not (session.settings.work_record and event.session):
        return None
    if event.moment == "prompt":
        _begin_turn(session)
    elif event.moment == "report":
        changed_files.settle_edits(session)
    elif event.moment == "before_tool":
        if "git" in event.command and re.search(_MAY_DISCARD, event.command):
            changed_files.meet_worktree(session)
            changed_files.look(session)
        if event.paths:
            changed_files.await_edits(session)
        elif event.command and changed_files.settle_edits(session):
            # What has not landed by now was denied.
            session.activity.work.stop_awaiting(event.session, event.agent)
    elif event.moment == "tool_failed" or (event.moment == "tool_passed" and event.command):
        from vecmory_mcp.conversations import outcomes

        if event.outcome:
            ending = outcomes.Ending(event.outcome, "person" if event.outcome == "refused" else "")
        else:
            has_failed = event.moment == "tool_failed"
            ending = outcomes.ending(event.command, event.text, has_failed=has_failed)
        is_kept = outcomes.is_worth_keeping(event.command, ending)
        return _add_run(session, ending, event.text if is_kept else "")
    return None


def note_stop(session: Session) -> None:
    """This event's call was stopped by vecmory itself."""
    from vecmory_mcp.conversations.outcomes import Ending

    if session.settings.work_record and session.event.session:
        _add_run(session, Ending("refused", "hook"), "")


def _begin_turn(session: Session) -> None:
    tables, event = session.activity.work, session.event
    changed_files.settle_edits(session)
    position = _position(session)
    with session.activity.exclusively():
        if tables.begin_turn(event.session, event.turn or str(position), position):
            tables.stop_awaiting(event.session, event.agent)
        if changed_files.meet_worktree(session):  # once a conversation
            tables.expire(session.workspace.clock.ago(days=DAYS_KEPT))


def _add_run(session: Session, ending: "Ending", output: str) -> Run:
    tables, event, root = session.activity.work, session.event, session.workspace.project.root
    settings = session.settings
    began = tables.latest_position(event.session)
    position = _after(began)
    if event.seconds is not None:
        began = position - int(event.seconds * 1e9) - _DELIVERY
    tail = output if settings.conversation_log else ""
    run = Run(
        position=position,
        began=began,
        agent=event.agent,
        turn=event.turn or tables.turn_at(event.session, position)[0],
        call=event.call or str(position),
        tool="" if event.command else event.tool,
        line=_redacted(event.command or event.gist, _LINE),
        folder=changed_files.within(root, event.cwd or event.folder) or "",
        worktree=str(root),
        outcome=ending.outcome,
        cause=ending.cause,
        is_hidden=ending.is_hidden,
        error=_error(ending.error, output),
        tail=_redacted(tail, 4 * _TAIL).strip()[-_TAIL:] if tail else "",
        at=session.workspace.clock.now(),
    )
    # With the log off, a command is quoted only where a dead end may be learned from it.
    if settings.conversation_log or (settings.learn and tables.files(event.session)):
        with session.activity.exclusively():
            changed_files.meet_worktree(session)
            tables.add_run(event.session, run)
        changed_files.settle_edits(session)
    return run


def _error(line: str, output: str) -> str:
    """Redacted among the lines before it, which may be what gives a secret away."""
    start = output.find(line)
    if line and start > 0:
        line = _redacted(output[: start + len(line)], _LINE).rpartition("\n")[2]
        return limits.clip(line.strip().removeprefix("E ").lstrip(), _ERROR)
    return _redacted(line, _ERROR) if line else ""


def _redacted(text: str, most: int) -> str:
    return redaction.redact(redaction.clip(text, most))


def _position(session: Session) -> int:
    return _after(session.activity.work.latest_position(session.event.session))


def _after(latest: int) -> int:
    """Now, but later than all before it, also when the clock is set back."""
    return max(time.time_ns(), latest + 1)
