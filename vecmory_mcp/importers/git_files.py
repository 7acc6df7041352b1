"""The files that a commit or a pull request changed, under today's names."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from vecmory_mcp import globs, limits
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers.git_log import Commit, Repository
from vecmory_mcp.importers.git_merges import Changes
from vecmory_mcp.importers.run import Run
from vecmory_mcp.places.paths import checked_paths
from vecmory_mcp.places.renames import Moves
from vecmory_mcp.records import Record
from vecmory_mcp.store import operations
from vecmory_mcp.store.operations import Operation

MOST_FILES = 40
"""A wider change is about none of its files in particular."""


class Files:
    def __init__(self, repository: Repository, oldest_first: Sequence[Commit]) -> None:
        self._tracked = repository.tracked()
        self._moves: Moves = {}
        self._by_commit: dict[str, list[str]] = {}
        renames = repository.renames(oldest_first)
        for commit in reversed(oldest_first):
            own = renames.get(commit.hash, {})
            if len(files := commit.files - (own.keys() - own.values())) <= MOST_FILES:
                self._by_commit[commit.hash] = [self._moves.get(file, file) for file in files]
            if not commit.is_merge:  # its branch has the same renames, at their own time
                self._moves |= {old: self._moves.get(new, new) for old, new in own.items()}

    def of(self, hash: str) -> tuple[str, ...]:
        return self.today(self._by_commit.get(hash, ()))

    def today(self, files: Collection[str]) -> tuple[str, ...]:
        """Without those that are gone, for which a memory would only be marked as stale."""
        if len(files) > MOST_FILES:
            return ()
        return as_paths(self._tracked.intersection(map(self._name, files)))

    def follow(self, run: Run, further: Moves) -> None:
        """Give what earlier runs stored the new names of its files."""
        self._moves = further | self._moves
        run.apply(self._following(run))

    def _following(self, run: Run) -> Iterator[Operation]:
        places = run.store.places
        names = {old: self._name(old) for old in self._moves.keys() & places.all_globs()}
        moved = {o: n for o, n in names.items() if o != n and n in self._tracked and _is_plain(n)}
        memories = {
            m.id: m for old in moved for m in places.covering(old) if _moves_with_its_file(m)
        }
        for memory in memories.values():
            # A failure's fingerprint is found by the names that it was taken under.
            kept = memory.paths if memory.kind == "failure" else ()
            paths = tuple(dict.fromkeys([*kept, *(moved.get(p, p) for p in memory.paths)]))
            if paths != memory.paths:
                yield operations.place(memory.id, paths[: limits.PATHS])

    def _name(self, file: str) -> str:
        return file if file in self._tracked else self._moves.get(file, file)


class PullRequests:
    """What the project's own history tells of them, if it has one."""

    def __init__(self, root: Path) -> None:
        self._files: Files | None = None
        self._changes = Changes([])
        with suppress(InputError):
            repository = Repository(root)
            commits = repository.commits()
            self._files, self._changes = Files(repository, commits), Changes(commits)

    def files(self, number: int, listed: Collection[str] = (), merge: str = "") -> tuple[str, ...]:
        """Those that GitHub `listed`, or else those of its merge or squash."""
        if not self._files:
            return as_paths(listed)
        if listed:
            return self._files.today(listed)
        return self._files.of(self._changes.landing(number)) or self._files.of(merge)


def as_paths(files: Collection[str]) -> tuple[str, ...]:
    return tuple(sorted(filter(_is_plain, files))) if len(files) <= MOST_FILES else ()


def _moves_with_its_file(memory: Record) -> bool:
    """History does. The paths of a rule file's lines are that file's to change."""
    return memory.source == "import" and memory.kind in ("decision", "fix", "failure", "event")


@lru_cache(maxsize=10_000)
def _is_plain(file: str) -> bool:
    """Whether, read as a glob, the name means this file and no other."""
    try:
        return not globs.has_wildcard(file) and checked_paths([file]) == (file,)
    except InputError:
        return False
