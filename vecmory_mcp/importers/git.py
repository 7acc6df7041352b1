"""Fixes and reverts from the project's git history."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from vecmory_mcp import clock
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers import references
from vecmory_mcp.importers.run import History, Run
from vecmory_mcp.project import origin
from vecmory_mcp.records import Draft, Kind, Link

_FIX = re.compile(
    r"(?i)\b(?:(?:bug|hot)?fix(?:e[sd]|ing)?|resolve[sd]|repair(?:s|ed)?|work ?around|arregl\w+"
    r"|corrig\w+)\b|^(?:\S+: )?(?:prevent|correct|avoid|don't crash)\b"
)
_CULPRIT = re.compile(r"(?im)^Fixes: *(?:commit )?([0-9a-f]{7,64})\b")
_REVERTED = re.compile(r"(?i)\breverts commit ([0-9a-f]{7,64})\b")


@dataclass(frozen=True)
class Commit:
    hash: str
    seconds: int
    subject: str
    body: str

    @property
    def ref(self) -> str:
        return self.hash[:12]

    def draft(self, kind: Kind, text: str | None = None) -> Draft:
        text = text or references.text_of(self.subject, self.body)
        return Draft(text, kind, ref=self.ref, created_at=clock.from_seconds(self.seconds))


def import_git(run: Run) -> None:
    root = run.workspace.project.root
    run.take(history(read_log(root), origin(root).partition("/")[2]))


def read_log(root: Path) -> list[Commit]:
    """Oldest first. All of it each time: a late commit can change what an early one meant."""
    options = ["-z", "--reverse", "--topo-order", "--no-show-signature", "--encoding=UTF-8"]
    command = ["git", "-C", str(root), "log", *options, "--format=%H %at%n%s%n%b"]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    except FileNotFoundError:
        raise InputError("git is not installed, or not on PATH") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise InputError(f"{root} has no git history to read ({cause})")
    commits = []
    for entry in filter(None, done.stdout.decode(errors="replace").split("\0")):
        head, subject, body = entry.split("\n", 2)
        hash, _, seconds = head.partition(" ")
        if subject.startswith("Merge pull request") and body.strip():
            subject, _, body = body.partition("\n")
        commits.append(Commit(hash, int(seconds or 0), subject, body))
    return commits


def history(commits: list[Commit], repository: str) -> History:
    found = History()
    by_prefix = {commit.hash[:7]: commit for commit in commits}
    standing = _standing_reverts(commits, by_prefix)
    drafts: dict[str, Draft] = {}
    for commit in commits:
        message = f"{commit.subject}\n\n{commit.body}"
        if commit.hash in standing:
            title, reverted = standing[commit.hash]
            if not references.is_noise(title):
                reason = commit.body if title in commit.subject else message
                drafts[commit.ref] = commit.draft("failure", references.failure_text(title, reason))
            if reverted and reverted.ref in drafts:
                found.links.append(Link(commit.ref, "supersedes", reverted.ref))
            continue
        title, times = references.unwrapped(commit.subject)
        if times % 2 or _REVERTED.search(commit.body):
            found.withdrawn.append(commit.ref)
            continue
        closed = references.tickets(references.CLOSES, message, repository)
        culprits = [_find(hash, by_prefix) for hash in _CULPRIT.findall(commit.body)]
        if closed or culprits or (_FIX.search(title) and not references.is_noise(title)):
            drafts[commit.ref] = commit.draft("fix")
        found.links += [Link(f"#{number}", "followed_by", commit.ref) for number in closed]
        for culprit in filter(None, culprits):
            drafts.setdefault(culprit.ref, culprit.draft("event"))
            found.links.append(Link(commit.ref, "caused_by", culprit.ref))
    found.drafts = list(drafts.values())
    return found


def _standing_reverts(
    commits: list[Commit], by_prefix: dict[str, Commit]
) -> dict[str, tuple[str, Commit | None]]:
    """For each revert that was not itself undone, the title and the commit that it took back."""
    standing: dict[str, tuple[Commit, Commit | None]] = {}
    applied: dict[str, Commit] = {}
    meaning: dict[str, tuple[str, int]] = {}
    for commit in commits:
        named = _REVERTED.search(commit.body)
        target = _find(named[1], by_prefix) if named else None
        title, times = references.unwrapped(commit.subject)
        if target and target.hash in meaning:
            title, times = meaning[target.hash][0], meaning[target.hash][1] + 1
        meaning[commit.hash] = title, times
        if times % 2:
            standing[title] = commit, applied.get(title)
        else:
            standing.pop(title, None)
            applied[title] = applied.get(title, commit) if named else commit
    return {revert.hash: (title, reverted) for title, (revert, reverted) in standing.items()}


def _find(hash: str, by_prefix: dict[str, Commit]) -> Commit | None:
    commit = by_prefix.get(hash[:7].lower())
    return commit if commit and commit.hash.startswith(hash.lower()) else None
