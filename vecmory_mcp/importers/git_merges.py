"""A pull request and the commit that it merged are one change, told in two messages."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from vecmory_mcp.importers import reverts
from vecmory_mcp.importers.git_log import Commit

_NUMBER = re.compile(r"^Merge pull request #(\d{1,9})\b|\(#(\d{1,9})\)$")
_TITLE_IN_BODY = re.compile(
    r"Merge pull request |Merged in .*\(pull request #|Merge branch '.*' into '"
)  # GitHub, Bitbucket, GitLab
_SIGNATURE = re.compile(r"(?m)^See merge request \S+$")
_SHORTEST_HASH = 7


class Changes:
    """A history's commits, oldest first, with each such merge folded into its commit."""

    def __init__(self, commits: Sequence[Commit]) -> None:
        self._commits = {commit.hash: commit for commit in commits}
        self._folded: dict[str, str] = {}
        self._by_prefix: dict[str, list[str]] = {}
        self._by_number: dict[int, str] = {}
        self._merged: set[str] = set()
        main_line = {commit.hash for commit in self._line(commits[-1].hash)} if commits else set()
        for commit in commits:
            self._by_prefix.setdefault(commit.hash[:_SHORTEST_HASH], []).append(commit.hash)
            if number := _NUMBER.search(commit.subject):
                self._by_number[int(number[1] or number[2])] = commit.hash
            # A branch that catches up with the main line brings in nothing of its own.
            if commit.is_merge and commit.parents[1] not in main_line:
                self._fold(_titled(commit))

    def __iter__(self) -> Iterator[Commit]:
        return (commit for commit in self._commits.values() if commit.hash not in self._folded)

    def find(self, prefix: str) -> Commit | None:
        for hash in self._by_prefix.get(prefix[:_SHORTEST_HASH].lower(), []):
            if hash.startswith(prefix.lower()):
                return self._commits[self._folded.get(hash, hash)]
        return None

    def pull_request(self, number: int) -> Commit | None:
        return self.find(self._by_number.get(number, ""))

    def landing(self, number: int) -> str:
        """The hash of a pull request's merge or squash, which has all its files."""
        return self._by_number.get(number, "")

    def _fold(self, merge: Commit) -> None:
        branch = self._branch(merge)
        title = reverts.without_number(merge.subject)
        twins = [commit for commit in branch if reverts.without_number(commit.subject) == title]
        if body := merge.body.strip():
            twins += [commit for commit in branch if commit.body.strip() == body]
        undoing = [commit for commit in branch if _is_revert(commit)]
        if undoing and (_is_revert(merge) or undoing == branch):
            for commit in undoing:
                remark = "" if commit in twins else reverts.reason_in(title)
                self._add_words(commit, remark, merge.body)
            self._folded[merge.hash] = undoing[0].hash
        elif twins:
            self._add_words(twins[0], merge.body)
            self._folded[merge.hash] = twins[0].hash
        elif _is_revert(merge) and len(branch) == 1:
            self._add_words(merge, reverts.reason_in(branch[0].subject), branch[0].body)
        else:
            self._commits[merge.hash] = merge

    def _branch(self, merge: Commit) -> list[Commit]:
        """The commits that a merge brought in, newest first."""
        self._merged.update(commit.hash for commit in self._line(merge.parents[0]))
        branch = self._line(merge.parents[1])
        self._merged.update(commit.hash for commit in branch)
        return [commit for commit in branch if not commit.is_merge]

    def _line(self, hash: str) -> list[Commit]:
        """A commit and its first parents, as far as no earlier merge had them."""
        line = []
        while hash in self._commits and hash not in self._merged:
            line.append(self._commits[hash])
            hash = next(iter(line[-1].parents), "")
        return line

    def _add_words(self, commit: Commit, *texts: str) -> None:
        news = [text.strip() for text in texts if text.strip() not in commit.message]
        self._commits[commit.hash] = replace(commit, body="\n\n".join([commit.body, *news]))


def _titled(merge: Commit) -> Commit:
    if not (_TITLE_IN_BODY.match(merge.subject) and merge.body.strip()):
        return merge
    subject, _, body = merge.body.partition("\n")
    return replace(merge, subject=subject, body=_SIGNATURE.sub("", body))


def _is_revert(commit: Commit) -> bool:
    return reverts.Change.titled("", commit.subject, reverts.HASH.findall(commit.body)).is_revert
