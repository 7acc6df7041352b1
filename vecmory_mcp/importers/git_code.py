"""What the code says where messages do not: what a revert undid, and whether that is back."""

from collections.abc import Iterable, Sequence
from itertools import islice

from vecmory_mcp.importers.git_log import Commit, Patch, Repository

_MOST_OF_IT = 0.7
"""The share of a change's lines that makes it the same change. A second try is often mended."""
_FEW_LINES = 3
_NEIGHBOURS = 10
_MOST_FILES = 200


class Code:
    def __init__(self, repository: Repository, commits: Sequence[Commit]) -> None:
        self._repository = repository
        self._commits = commits
        self._places = {commit.hash: place for place, commit in enumerate(commits)}

    def undone_by(self, revert: Commit) -> Commit | None:
        """The earlier commit that it takes back whole."""
        earlier = reversed(self._commits[: self._places[revert.hash]])
        suspects = _neighbours(revert, (c for c in earlier if c.files <= revert.files))
        own, *patches = self._repository.patches([revert, *suspects])
        for suspect, patch in zip(suspects, patches, strict=True):
            if _repeats(own.inverse(), patch) and _repeats(patch, own.inverse()):
                return suspect
        return None

    def undoes(self, revert: Commit, earlier: Commit) -> bool:
        own, patch = self._repository.patches([revert, earlier])
        return _repeats(own.inverse(), patch)

    def is_back(self, revert: Commit) -> bool:
        """Whether what it took out came again, in one later commit or bit by bit."""
        if not 0 < len(revert.files) <= _MOST_FILES:
            return False
        later = self._commits[self._places[revert.hash] + 1 :]
        own, *patches = self._repository.patches([revert, *_neighbours(revert, later)])
        tried = own.inverse()
        if any(_repeats(patch, tried) for patch in patches):
            return True
        if not tried.added:  # lines that are gone from a file may only have moved to another
            return False
        return _repeats(self._repository.patch_between(revert, self._commits[-1]), tried)


def _neighbours(revert: Commit, commits: Iterable[Commit]) -> list[Commit]:
    """The first few that change at least half of the same files."""
    alike = (
        commit
        for commit in commits
        if not commit.is_merge
        and len(commit.files) <= _MOST_FILES
        and 2 * len(commit.files & revert.files) >= len(revert.files) > 0
    )
    return list(islice(alike, _NEIGHBOURS))


def _repeats(patch: Patch, original: Patch) -> bool:
    """A line or two prove little, so what they replaced must then agree too."""
    shared, size = len(patch.added & original.added), len(original.added)
    if size < _FEW_LINES:
        if shared < size:
            return False
        shared += len(patch.removed & original.removed)
        size += len(original.removed)
    return size > 0 and shared >= _MOST_OF_IT * size
