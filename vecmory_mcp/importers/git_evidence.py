"""The fingerprint of the change that a revert took out."""

from vecmory_mcp import textfiles
from vecmory_mcp.dead_ends import evidence, fingerprint
from vecmory_mcp.dead_ends.evidence import Evidence
from vecmory_mcp.dead_ends.fingerprint import Change, Fingerprint
from vecmory_mcp.importers.git_log import Commit, Repository
from vecmory_mcp.importers.progress import progress
from vecmory_mcp.importers.run import Run
from vecmory_mcp.store import operations

_MOST_FILES = 8
"""Of a wider change, the files that it changed most stand for it."""


def add(run: Run, repository: Repository, commits: list[Commit]) -> None:
    """Give each failure that came from a revert its evidence, be it from this run or an earlier."""
    memories, by_ref = run.store.memories, {commit.ref: commit for commit in commits}
    lacking = [
        (failure, by_ref[failure.ref])
        for failure in memories.newest(["failure"])
        if failure.ref and failure.ref in by_ref and failure.source == "import"
        if not run.is_too_old(failure.created_at) and not memories.evidence(failure.id)
    ]
    with progress(len(lacking), "fingerprints") as bar:
        for failure, revert in lacking:
            if found := Fingerprint.of(taken_out(repository, revert)):
                recognising = operations.change(failure.id, "evidence", Evidence(found).encode())
                others = evidence.may_fingerprint(repository.root, failure.paths)
                paths = dict.fromkeys([*found.paths, *others])
                run.apply([recognising, operations.place(failure.id, paths)])
            bar.update()


def taken_out(repository: Repository, revert: Commit) -> list[Change]:
    """As it would be made again."""
    allowed = evidence.may_fingerprint(repository.root, repository.most_changed(revert))
    undoing = changes(repository, revert, fingerprint.telling(allowed)[:_MOST_FILES])
    return [Change(change.path, change.after, change.before) for change in undoing]


def changes(repository: Repository, commit: Commit, paths: list[str]) -> list[Change]:
    """What a commit did to those of the files that are text, and are not too large."""
    if not commit.parents:
        return []
    old, new = (repository.contents(hash, paths) for hash in (commit.parents[0], commit.hash))
    found = []
    for path, before, after in zip(paths, old, new, strict=True):
        if before is not None and after is not None:
            found.append(Change(path, _text(before), _text(after)))
    return [change for change in found if "\0" not in change.before + change.after]


def _text(content: bytes) -> str:
    return textfiles.decode(content, "replace")
