"""Fixes and reverts from the project's git history."""

import re
import subprocess
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from vecmory_mcp import clock, project
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers import references, reverts
from vecmory_mcp.importers.run import History, Run
from vecmory_mcp.records import Draft, Kind, Link

_FIX = re.compile(
    r"(?i)\b(?:(?:bug|hot)?fix(?:es|ing)?|resolve[sd]|repair(?:s|ed)?|work ?around|arregl\w+"
    r"|corrig\w+)\b|(?:^|[:\]] )(?:(?:bug|hot)?fixed\b(?!-)|prevent|correct\b|avoid|don't crash)"
)
_CULPRIT = re.compile(r"(?im)^Fixes: *(?:commit )?([0-9a-f]{7,64})\b")
_REVERTED = re.compile(r"(?i)\bthis reverts commit ([0-9a-f]{7,64})\b")
_PREVIOUS = re.compile(r"(?i)revert (?:the |my )?(?:previous|last) (?:commit|change|patch)\b")
_REF = 12
_SHORTEST_HASH = 7


@dataclass(frozen=True)
class Commit:
    hash: str
    ref: str
    seconds: int
    subject: str
    body: str

    def draft(self, kind: Kind, text: str | None = None) -> Draft:
        text = text or references.text_of(self.subject, self.body)
        return Draft(text, kind, ref=self.ref, created_at=clock.from_seconds(self.seconds))


class _Log:
    def __init__(self, commits: list[Commit]) -> None:
        self._previous = {later.hash: earlier.hash for earlier, later in pairwise(commits)}
        self._by_prefix: dict[str, list[Commit]] = {}
        for commit in commits:
            self._by_prefix.setdefault(commit.hash[:_SHORTEST_HASH], []).append(commit)

    def find(self, hash: str) -> Commit | None:
        alike = self._by_prefix.get(hash[:_SHORTEST_HASH].lower(), [])
        return next((commit for commit in alike if commit.hash.startswith(hash.lower())), None)

    def change(self, commit: Commit) -> reverts.Change:
        hashes = _REVERTED.findall(commit.body)
        if not hashes and _PREVIOUS.match(commit.subject) and commit.hash in self._previous:
            hashes = [self._previous[commit.hash]]
        change = reverts.Change.titled(commit.ref, commit.subject, hashes)
        # After a rebase the hashes lead nowhere, and the title has to do.
        return replace(change, names=tuple(c.ref for c in map(self.find, hashes) if c))


def import_git(run: Run) -> None:
    root = run.workspace.project.root
    run.take(history(read_log(root), project.origin(root).partition("/")[2]))


def read_log(root: Path) -> list[Commit]:
    """Oldest first. All of it each time: a late commit can change what an early one meant."""
    commits: list[Commit] = []
    for entry in filter(None, _git_log(root).split("\0")):
        head, subject, body = entry.split("\n", 2)
        hash, _, seconds = head.partition(" ")
        ref = hash[:_REF]
        if subject.startswith("Merge pull request") and body.strip():
            subject, _, body = body.partition("\n")
            if commits and commits[-1].subject == subject:  # one commit and its merge
                ref = commits[-1].ref
        commits.append(Commit(hash, ref, int(seconds or 0), subject, body))
    return commits


def history(commits: list[Commit], repository: str) -> History:
    log = _Log(commits)
    changes = [log.change(commit) for commit in commits]
    verdicts = reverts.judge(changes)
    found = History(withdrawn=sorted(verdicts.overturned))
    drafts: dict[str, Draft] = {}
    for commit, change in zip(commits, changes, strict=True):
        if commit.ref in verdicts.overturned:
            continue
        message = f"{commit.subject}\n\n{commit.body}"
        closed = references.tickets(references.CLOSES, message, repository)
        blamed = _CULPRIT.findall(commit.body)
        if revert := verdicts.standing.get(commit.ref):
            if not (text := revert.text(commit.subject, commit.body)):
                continue
            drafts[commit.ref] = commit.draft("failure", text)
            found.links += [Link(commit.ref, "supersedes", r) for r in revert.undone if r in drafts]
        elif closed or blamed or (_is_fix(commit.subject) and not change.names):
            drafts.setdefault(commit.ref, commit.draft("fix"))
        found.links += [Link(f"#{number}", "followed_by", commit.ref) for number in closed]
        for culprit in filter(None, map(log.find, blamed)):
            drafts.setdefault(culprit.ref, culprit.draft("event"))
            found.links.append(Link(commit.ref, "caused_by", culprit.ref))
    found.drafts = list(drafts.values())
    return found


def _is_fix(subject: str) -> bool:
    return bool(_FIX.search(subject)) and not references.is_noise(subject)


def _git_log(root: Path) -> str:
    if project.locate(root)[1] is None:  # git itself would climb to the home folder's dotfiles
        raise InputError(f"{root} is not in a git repository; name one with --project")
    options = ["-z", "--reverse", "--topo-order", "--no-show-signature", "--encoding=UTF-8"]
    command = ["git", "-C", str(root), "log", *options, "--format=%H %at%n%s%n%b"]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    except FileNotFoundError:
        raise InputError("git is not installed, or not on PATH") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise InputError(f"{root} has no git history to read ({cause})")
    return done.stdout.decode(errors="replace")
