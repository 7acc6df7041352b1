"""The work record: what a conversation and its subagents ran, and which files changed.

Runs and changes share one order, that of the clock by which files are dated. So no call waits for
git: a change that is found later still takes its place before or after each run.
"""

import math
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import TYPE_CHECKING

from vecmory_mcp import limits, redaction
from vecmory_mcp.conversations.session import Session
from vecmory_mcp.store.work import DAYS_KEPT, FileChange, Run, SeenFile, SeenTree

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
    "look_at_files",
    "note",
    "note_stop",
    "runs",
    "turn_began",
]

_LINE = 2_000  # characters kept
_ERROR = 300
_TAIL = 600
_MOST_FILES = 500  # of those that one look finds changed in a worktree
_SECONDS_TO_LOOK = 1.0
_DELIVERY = 10**9  # nanoseconds that may pass between the end of a call and its hook
_MAY_DISCARD = r"\bgit\b[^|;&\n]* (?:checkout|restore|reset|stash|clean|switch)\b"


# Questions.


def runs(session: Session, after: int = 0) -> list[Run]:
    """In order, with those of subagents."""
    is_on = session.settings.work_record
    return session.activity.work.runs(session.event.session, after) if is_on else []


def changes(session: Session, after: int = 0) -> list[FileChange]:
    """In order, as far as they are known. `look_at_files` brings them up to date."""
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
    look_at_files(session)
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
        _settle_edits(session)
    elif event.moment == "before_tool":
        if "git" in event.command and re.search(_MAY_DISCARD, event.command):
            _meet_worktree(session)
            look_at_files(session)
        if event.paths:
            _await_edits(session)
        elif event.command and _settle_edits(session):  # what has not landed by now was denied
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


def look_at_files(session: Session) -> bool:
    """Record what has changed by any means. False if there may be more, as git was too slow."""
    if not session.settings.work_record:
        return False
    tables, name = session.activity.work, session.event.session
    deadline, is_whole = time.monotonic() + _SECONDS_TO_LOOK, True
    for tree in tables.trees(name):
        now = time.time_ns()
        listed = _listed_by_git(tree, deadline - time.monotonic())  # outside the lock
        head, paths = listed or (tree.head, [])
        has_all = listed is not None and len(paths) <= _MOST_FILES
        known = [file.path for file in tables.files(name) if file.worktree == tree.worktree]
        _look_at(session, tree, [*known, *paths[:_MOST_FILES]])
        if has_all:
            tables.keep_tree(name, SeenTree(tree.worktree, head, now))
        is_whole &= has_all
    return is_whole


def _begin_turn(session: Session) -> None:
    tables, event = session.activity.work, session.event
    _settle_edits(session)
    position = _position(session)
    with session.activity.exclusively():
        if tables.begin_turn(event.session, event.turn or str(position), position):
            tables.stop_awaiting(event.session, event.agent)
        if _meet_worktree(session):  # once a conversation
            tables.expire(session.workspace.clock.ago(days=DAYS_KEPT))


def _meet_worktree(session: Session) -> bool:
    """Say whether the conversation is new to it."""
    tables, root = session.activity.work, session.workspace.project.root
    if any(tree.worktree == str(root) for tree in tables.trees(session.event.session)):
        return False
    from vecmory_mcp.checkout import Checkout

    checkout = Checkout.at(root)
    since = tables.latest_position(session.event.session) or time.time_ns()
    tree = SeenTree(str(root), checkout.head if checkout else "", since)
    tables.keep_tree(session.event.session, tree)
    return True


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
        folder=_within(root, event.cwd or event.folder) or "",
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
            _meet_worktree(session)
            tables.add_run(event.session, run)
        _settle_edits(session)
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


# Files.


def _await_edits(session: Session) -> None:
    """An edit is a change only once its file differs: it may yet be denied, or fail."""
    tables, event, root = session.activity.work, session.event, session.workspace.project.root
    named = (_within(root, (event.cwd or event.folder) / path) for path in event.paths)
    paths = list(filter(None, named))[:_MOST_FILES]
    _meet_worktree(session)
    for tree in tables.trees(event.session):
        if tree.worktree == str(root):
            # One that was not seen before is taken as it is: only git knows whether it differs.
            known = [path for path in paths if tables.file(event.session, tree.worktree, path)]
            _look_at(session, tree, known)
    for path in paths:
        stamp, digest = _stamp(root / path)[0], _digest(root / path)
        file = SeenFile(str(root), path, stamp, digest, True, event.agent, event.turn, event.call)
        tables.keep_file(event.session, file)


def _settle_edits(session: Session) -> bool:
    """Say whether any was awaited."""
    tables, name = session.activity.work, session.event.session
    if awaited := tables.files(name, only_awaited=True):
        for tree in tables.trees(name):
            _look_at(session, tree, [f.path for f in awaited if f.worktree == tree.worktree])
    return bool(awaited)


def _look_at(session: Session, tree: SeenTree, paths: list[str]) -> None:
    tables, name = session.activity.work, session.event.session
    later_runs = None
    for path in dict.fromkeys(paths):
        seen = tables.file(name, tree.worktree, path)
        stamp, position = _stamp(Path(tree.worktree, path))
        if seen and seen.stamp == stamp:
            continue
        digest = _digest(Path(tree.worktree, path))
        differs = digest != seen.digest if seen else position > tree.position
        edit = seen if seen and seen.is_awaited else None
        maker: SeenFile | Run | None = edit
        if differs and not edit:
            later_runs = later_runs or tables.runs(name, tree.position)
            under_way = (run for run in later_runs if run.began <= position <= run.position)
            maker = next((run for run in under_way if _has_run(run)), None)
        change = FileChange(
            position=position,
            agent=maker.agent if maker else "",
            turn=(maker and maker.turn) or tables.turn_at(name, position)[0],
            call=(maker.call or str(position)) if maker else "",
            worktree=tree.worktree,
            path=path,
            before=seen.digest if seen else None,
            after=digest,
            by_tool=bool(edit),
            at=session.workspace.clock.now(),
        )
        with session.activity.exclusively():
            if tables.file(name, tree.worktree, path) == seen:  # or a hook beside this one saw it
                tables.keep_file(name, SeenFile(tree.worktree, path, stamp, digest))
                if differs:
                    tables.add_change(name, change)


def _has_run(run: Run) -> bool:
    return not run.tool and run.outcome != "refused"


def _listed_by_git(tree: SeenTree, seconds: float) -> tuple[str, list[str]] | None:
    """The commit, and the files that differ from it or were committed since the last look."""
    from vecmory_mcp.checkout import Checkout
    from vecmory_mcp.git import OutOfTimeError

    checkout = Checkout.at(Path(tree.worktree), seconds)
    if not checkout or str(checkout.root) != tree.worktree:
        return None
    try:
        status = checkout.git("status", "--porcelain", "-z", "-b", "-uall", "--no-renames")
        paths = [entry[3:] for entry in status.split("\0")[1:-1]]
        if checkout.head != tree.head:
            since = ("diff", "--no-renames", tree.head) if tree.head else ("ls-tree", "-r")
            paths += checkout.git(*since, "--name-only", "-z", "HEAD").split("\0")[:-1]
    except OutOfTimeError:
        return None
    # A name with a slash at its end is another repository or worktree within this one.
    return (checkout.head, [path for path in paths if not path.endswith("/")]) if status else None


def _within(root: Path, path: Path) -> str | None:
    real = Path(os.path.realpath(path))
    return "/".join(real.relative_to(root).parts) if real.is_relative_to(root) else None


def _stamp(file: Path) -> tuple[str, int]:
    """What differs after a write, and when that was. A removal dates the folder above."""
    for path in (file, *file.parents):
        with suppress(OSError):
            status = path.lstat()
            # A file that is moved into place keeps its time of modification, but not its ctime.
            written = status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns
            return f"{written} {status.st_size}" if path is file else "", written
    return "", 0


def _digest(file: Path) -> str:
    import hashlib

    try:
        status = file.lstat()
        if not S_ISREG(status.st_mode) or status.st_size > limits.SOURCE_FILE:
            return f"{status.st_mtime_ns} {status.st_size}"
        return hashlib.sha256(file.read_bytes()).hexdigest()[:16]
    except OSError:
        return ""
