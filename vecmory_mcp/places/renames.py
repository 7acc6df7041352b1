"""What became of a path that is missing from a checkout."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from vecmory_mcp import globs
from vecmory_mcp.checkout import Checkout

GONE: Literal[""] = ""
_MOST_RENAMES = 6
_RECENT_COMMITS = 200
# Each path that was never here costs a walk of recent history. For many, one listing is quicker.
_MOST_WALKS = 4
_SECONDS_TO_LIST = 10
_REMOVALS = ("-r", "-z", "-M", "--name-status", "--diff-filter=DR")
_RENAMES = ("-r", "-z", "-M", "--name-status", "--diff-filter=R")

Moves = dict[str, str]
"""The new name of each file that a change took away, or `GONE`."""


class Renames:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._by_commit: dict[str, Moves] = {}
        self._walks = 0
        self._may_list = checkout.seconds_left >= _SECONDS_TO_LIST

    def fate(self, path: str) -> str | None:
        """A file's or folder's present name, `GONE`, or None if git did not lately see it go."""
        for _ in range(_MOST_RENAMES):
            successor = _successor(path, self._uncommitted)
            if successor is None:
                successor = _successor(path, self._last_change(path))
            if successor == GONE and self._is_ignored(path):
                return None  # it is now made by a build, or by each person
            if not successor or self._checkout.has(successor):
                return successor
            path = successor
        return None

    def namesakes(self, name: str) -> list[str]:
        """The tracked files of this name in any folder."""
        return self._checkout.git("ls-files", "-z", "--", f":(glob)**/{name}").split("\0")[:-1]

    def recent(self) -> Moves:
        """The latest name of each file that was renamed lately, in a commit or for the next."""
        git = self._checkout.git
        before = git("rev-list", "--first-parent", f"--skip={_RECENT_COMMITS}", "-1", "HEAD", "--")
        commits = f"{before.strip()}..HEAD" if before else "HEAD"
        newest_first = [
            git("diff-index", "--cached", *_RENAMES, "HEAD", "--"),
            git(
                "log", "--format=", "--topo-order", "--no-show-signature", *_RENAMES, commits, "--"
            ),
        ]
        latest: Moves = {}
        for old, new in pairs("".join(newest_first)):
            latest.setdefault(old, latest.get(new, new))
        return latest

    @cached_property
    def _uncommitted(self) -> Moves:
        return dict(pairs(self._checkout.git("diff-index", *_REMOVALS, "HEAD", "--")))

    @cached_property
    def _lately_removed(self) -> set[str]:
        """Files, with their folders."""
        options = ("-z", "--format=", "--name-only", "--no-renames", "--diff-filter=D")
        commits = self._checkout.recent_history
        files = self._checkout.git("log", "--no-show-signature", *options, *commits, "--")
        return {name for file in files.split("\0") for name in globs.with_folders(file)}

    def _last_change(self, path: str) -> Moves:
        git = self._checkout.git
        self._walks += 1
        if self._walks > _MOST_WALKS and self._may_list and path not in self._lately_removed:
            return {}
        commits = self._checkout.recent_history
        commit = git("rev-list", "-1", *commits, "--", f":(literal){path}").strip()
        if commit and commit not in self._by_commit:
            listing = git("diff-tree", *_REMOVALS, f"{commit}^", commit)
            self._by_commit[commit] = dict(pairs(listing))
        return self._by_commit.get(commit, {})

    def _is_ignored(self, path: str) -> bool:
        return bool(self._checkout.git("check-ignore", "--no-index", "--", path, f"{path}/"))


def pairs(listing: str) -> Iterator[tuple[str, str]]:
    fields = iter(listing.split("\0")[:-1])
    for status in fields:
        old = next(fields)
        yield old, next(fields) if status.startswith("R") else GONE


def _successor(path: str, moves: Moves) -> str | None:
    """A folder has one only if all that left it went to the same place."""
    if path in moves:
        return moves[path]
    inside = {old[len(path) :]: new for old, new in moves.items() if old.startswith(f"{path}/")}
    if not inside:
        return None
    folders = {new.removesuffix(rest) for rest, new in inside.items() if new.endswith(rest)}
    return folders.pop() if len(folders) == 1 else GONE
