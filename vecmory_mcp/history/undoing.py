"""The later commit, if any, that undid what a commit put in a file."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from vecmory_mcp.checkout import Checkout

_MOST_LINES = 200
_TOKEN = r"\w+|[^\w\s\"'`,;(){}\[\]\\]"  # without what formatters add and take away
_COMMENT = r"\s*(?:#(?!\w|\[)|//|/\*|\*|--\s|<!--)"
_HASH = r"[0-9a-f]{7,64}"
_PULL_REQUEST = r"#[0-9]{1,9}"
_ENTRY = r"(?m)^\x01(\w+) (.*)\n+:\d+ \d+ (\w+) (\w+) "
_LOG = ("log", "--no-show-signature", "--no-color", "--no-ext-diff", "--no-textconv")


class Commit(NamedTuple):
    hash: str
    subject: str
    before: str
    after: str
    """The hashes of the file's contents."""


@dataclass(frozen=True)
class Change:
    """The lines that a commit put in a file and took out, in a form that ignores their layout."""

    put: Sequence[str]
    taken: Sequence[str]

    @classmethod
    def between(cls, before: str, after: str) -> "Change":
        return cls(_only_in(after, before), _only_in(before, after))

    def is_undone_in(self, text: str) -> bool:
        """Half of its lines are gone, or some are and half of what it replaced is back."""
        flat = _flat(text)
        gone = sum(line not in flat for line in self.put)
        back = sum(line in flat for line in self.taken)
        is_restored = back > 0 and 2 * back >= len(self.taken)
        return gone > 0 and (2 * gone >= len(self.put) or is_restored) if self.put else is_restored


def undone_by(checkout: Checkout, ref: str, file: str) -> Commit | None:
    """`ref` is a commit or a squashed pull request. Raises `OutOfTimeError`."""
    commits = _commits_since(checkout, ref, file)
    if len(commits) < 2:
        return None

    def text(contents: str) -> str:
        return checkout.git("cat-file", "blob", contents) if contents.strip("0") else ""

    own = commits.pop(0)
    change = Change.between(text(own.before), text(own.after))
    if not change.is_undone_in(text(commits[-1].after)):
        return None
    first = bisect_left(commits, True, key=lambda commit: change.is_undone_in(text(commit.after)))
    commit = commits[first]
    if change.is_undone_in(text(commit.before)):
        return None  # it was lost in a merge
    patch = checkout.git(*_LOG, "-1", "--format=", "-U0", commit.hash, "--")
    moved = "\n".join(line[1:] for line in patch.splitlines() if line.startswith("+"))
    return commit if change.is_undone_in(f"{text(commit.after)}\n{moved}") else None


def _commits_since(checkout: Checkout, ref: str, file: str) -> list[Commit]:
    """The commit and those that changed the file after it, under any name."""
    if re.fullmatch(_PULL_REQUEST, ref):
        squashed = ("--reverse", "--format=%H %s", "--fixed-strings", f"--grep=({ref})")
        titles = checkout.git(*_LOG, *squashed, *checkout.recent_history, "--").splitlines()
        ref = next((title.split()[0] for title in titles if title.endswith(f"({ref})")), "")
    if not re.fullmatch(_HASH, ref):
        return []
    options = ("--follow", "--topo-order", "--raw", "--no-abbrev", "--format=%x01%H %s")
    listing = checkout.git(*_LOG, *options, "HEAD", "--not", f"{ref}^@", "--", f":(literal){file}")
    commits = [Commit(*fields) for fields in reversed(re.findall(_ENTRY, listing))]
    return next((commits[n:] for n, each in enumerate(commits) if each.hash.startswith(ref)), [])


def _only_in(text: str, other: str) -> list[str]:
    """Comments count only where nothing else changed."""
    known, flat = set(other.splitlines()), _flat(other)
    lines = [line for line in dict.fromkeys(text.splitlines()) if line not in known]
    new = [line for line in lines[:_MOST_LINES] if _flat(line).strip() and _flat(line) not in flat]
    code = [line for line in new if not re.match(_COMMENT, line)]
    return [_flat(re.sub(r"\s(?:#|//) .*", "", line)) for line in code] or list(map(_flat, new))


def _flat(text: str) -> str:
    return f" {' '.join(re.findall(_TOKEN, text))} "
