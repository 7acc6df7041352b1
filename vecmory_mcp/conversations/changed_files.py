"""Notices which files a conversation changed, and by which call, for the work record."""

import os
import time
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

from vecmory_mcp import limits
from vecmory_mcp.conversations.session import Session
from vecmory_mcp.store.work import FileChange, Run, SeenFile, SeenTree

_MOST_FILES = 500  # of those that one look finds changed in a worktree
_SECONDS_TO_LOOK = 1.0


def look(session: Session) -> bool:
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


def meet_worktree(session: Session) -> bool:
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


def await_edits(session: Session) -> None:
    """An edit is a change only once its file differs: it may yet be denied, or fail."""
    tables, event, root = session.activity.work, session.event, session.workspace.project.root
    named = (within(root, (event.cwd or event.folder) / path) for path in event.paths)
    paths = list(filter(None, named))[:_MOST_FILES]
    meet_worktree(session)
    for tree in tables.trees(event.session):
        if tree.worktree == str(root):
            # One that was not seen before is taken as it is: only git knows whether it differs.
            known = [path for path in paths if tables.file(event.session, tree.worktree, path)]
            _look_at(session, tree, known)
    for path in paths:
        stamp, digest = _stamp(root / path)[0], _digest(root / path)
        file = SeenFile(str(root), path, stamp, digest, True, event.agent, event.turn, event.call)
        tables.keep_file(event.session, file)


def settle_edits(session: Session) -> bool:
    """Say whether any was awaited."""
    tables, name = session.activity.work, session.event.session
    if awaited := tables.files(name, only_awaited=True):
        for tree in tables.trees(name):
            _look_at(session, tree, [f.path for f in awaited if f.worktree == tree.worktree])
    return bool(awaited)


def within(root: Path, path: Path) -> str | None:
    real = Path(os.path.realpath(path))
    return "/".join(real.relative_to(root).parts) if real.is_relative_to(root) else None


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
