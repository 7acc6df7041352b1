"""A git checkout: what its files tell without git, and git itself within a time limit."""

import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from vecmory_mcp import git
from vecmory_mcp.project import locate

_HEADS = "refs/heads/"
_USUAL_TRUNKS = ("main", "master", "trunk", "develop")
_SECONDS_TO_LIST = 0.4
_MOST_COMMITS_SEARCHED = 5_000
_REFLOG_BYTES = 500_000
_LONGEST_INDEXED_NAME = 0xFFF


class Checkout:
    """As it was when first asked. Make a new one for each occasion."""

    def __init__(self, root: Path, shared: Path, seconds: float) -> None:
        self.root = root
        self._seconds_left = seconds
        self._shared = shared

    @classmethod
    def at(cls, folder: Path, seconds: float = 0) -> "Checkout | None":
        root, shared = locate(folder)
        return cls(root, shared, seconds) if shared else None

    @property
    def seconds_left(self) -> float:
        return min(self._seconds_left, git.seconds_left())

    def has(self, path: str) -> bool:
        return os.path.lexists(self.root / path)

    def surely_tracked(self, paths: Iterable[str]) -> set[str]:
        """Those that are plainly in the index. Of a split or compressed one, only git can tell."""
        try:
            index = (self._own / "index").read_bytes()
        except OSError:
            return set()
        return {path for path in paths if _index_entry(path) in index}

    @cached_property
    def branch(self) -> str | None:
        """The one that is checked out, or being rebased."""
        for name in ("HEAD", "rebase-merge/head-name", "rebase-apply/head-name"):
            ref = _read(self._own / name).removeprefix("ref: ")
            if ref.startswith(_HEADS) and ref != f"{_HEADS}.invalid":  # a reftable's placeholder
                return ref.removeprefix(_HEADS)
        return None

    @cached_property
    def head(self) -> str:
        head = _read(self._own / "HEAD")
        return self._commit(head.removeprefix("ref: ")) if head.startswith("ref: ") else head

    @cached_property
    def stamp(self) -> str:
        """Differs after a commit, a switch of branch, or a change to what is staged."""
        with suppress(OSError):
            return f"{self.head}:{(self._own / 'index').stat().st_mtime_ns}"
        return self.head

    @cached_property
    def trunks(self) -> set[str]:
        """The names of the branches into which work is merged."""
        default = _read(self._shared / "refs/remotes/origin/HEAD")
        return {*_USUAL_TRUNKS, default.removeprefix("ref: refs/remotes/origin/")} - {""}

    @cached_property
    def recent_history(self) -> tuple[str, ...]:
        """Git's arguments for a search of the latest commits, which may find nothing.

        A date stops the walk, where a range would have git go through it all before it answers.
        """
        skip = f"--skip={_MOST_COMMITS_SEARCHED}"
        then = self.git("rev-list", skip, "-1", "--timestamp", "HEAD", "--").partition(" ")[0]
        return (f"--since=@{int(then) + 1} +0000", "HEAD") if then else ("HEAD",)

    def tips(self, branch: str) -> list[str]:
        """The branch's last commit here, and at the origin."""
        refs = (f"{_HEADS}{branch}", f"refs/remotes/origin/{branch}")
        return [commit for ref in refs if (commit := self._commit(ref))]

    def left_at(self, branch: str) -> str:
        """The commit at which a branch was last left. This outlives the branch."""
        with suppress(OSError), (self._own / "logs/HEAD").open("rb") as reflog:
            reflog.seek(max(0, reflog.seek(0, os.SEEK_END) - _REFLOG_BYTES))
            for line in reversed(reflog.read().decode(errors="replace").splitlines()):
                if f"\tcheckout: moving from {branch} to " in line:
                    return _as_commit(line.partition(" ")[0])
        return ""

    def git(self, *arguments: str) -> str:
        """Git's output, or nothing if it fails."""
        start = time.monotonic()
        try:
            printed = git.output(self.root, *arguments, seconds=self._seconds_left)
        finally:
            self._seconds_left -= time.monotonic() - start
        return printed.decode(errors="replace")

    @cached_property
    def _own(self) -> Path:
        """The git folder of this worktree alone."""
        own = self.root / ".git"
        return own if own.is_dir() else self.root / _read(own).removeprefix("gitdir:").strip()

    @cached_property
    def _packed_refs(self) -> str:
        return _read(self._shared / "packed-refs") + "\n"

    def _commit(self, ref: str) -> str:
        if loose := _read(self._shared / ref):
            return _as_commit(loose)
        before, found, _ = self._packed_refs.partition(f" {ref}\n")
        return _as_commit(before.rpartition("\n")[2]) if found else ""


def tracked_in(folder: Path) -> list[str]:
    """The files that git tracks below a folder, as named from there. None if git is slow."""
    with suppress(git.OutOfTimeError):
        if checkout := Checkout.at(folder, _SECONDS_TO_LIST):
            return checkout.git("-C", str(folder), "ls-files", "-z").split("\0")[:-1]
    return []


def _index_entry(path: str) -> bytes:
    """How a file's entry ends."""
    name = os.fsencode(path)
    return min(len(name), _LONGEST_INDEXED_NAME).to_bytes(2) + name + b"\0"


def _as_commit(text: str) -> str:
    return text if re.fullmatch("[0-9a-f]{40,64}", text) else ""


def _read(path: Path) -> str:
    with suppress(OSError, ValueError):
        return path.read_text("utf-8", "replace").strip()
    return ""
