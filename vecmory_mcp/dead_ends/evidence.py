"""What a failure keeps of the change that failed, and the files of which nothing may be kept."""

import base64
import json
import os
import re
import struct
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from vecmory_mcp import git, limits, redaction, render, words
from vecmory_mcp.checkout import Checkout
from vecmory_mcp.dead_ends.fingerprint import Fingerprint, Mark

_VERSION = 1
_MARK = struct.Struct(">?Ib")
_LONGEST_ERROR = 600
_LONGEST_TASK = 300
_FILES_NAMED = 3
_SHORTEST_KEPT = 3  # words in a row; fewer agree by chance
_NO_PLAIN_PATH = re.compile(r"[,*?{}\x00-\x1f]|^[!~ ]")  # `paths` would read it as a glob
_SECRET_FOLDERS = frozenset({".git", ".ssh", ".aws", ".gnupg", ".kube", "secrets", ".secrets"})
_SECRET_NAMES = [
    ".env",
    ".env.*",
    "*.env",
    ".envrc",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".htpasswd",
    ".git-credentials",
    "id_rsa*",
    "id_dsa*",
    "id_ecdsa*",
    "id_ed25519*",
    "*.pem",
    "*.key",
    "*.p12",
    "*.pfx",
    "*.jks",
    "*.keystore",
    "*.tfvars",
    "*.tfstate",
    "credentials",
    "credentials.*",
    "secret.*",
    "secrets.*",
    "*.secret",
    "*.secrets",
    "*.secrets.*",
    "kubeconfig",
    "service-account*.json",
]


@dataclass(frozen=True)
class Evidence:
    """Goes into `Draft.evidence` encoded, with `fingerprint.paths` in `Draft.paths`."""

    fingerprint: Fingerprint
    error: str = ""
    task: str = ""
    is_complaint: bool = False
    """Whether `error` is the person's own words."""
    command: str = ""
    """The one that failed."""
    tried: str = ""
    """The agent's own account of the change, from its report."""

    def text(self) -> str:
        """The failure's text, as the hooks word it. Lists cut it short, so the change is first."""
        if not self.tried:
            return self._what_happened()
        return f'{render.ended(self._what_happened())} The agent reported: "{self.tried}"'

    def _what_happened(self) -> str:
        purpose = f' for "{self.task}"' if self.task else ""
        opening = f"A change to {named(self.fingerprint.paths)}{purpose} was thrown away after"
        if self.is_complaint:
            said = f'the person said: "{self.error}"' if self.error else "a complaint."
            return f"{opening} {said}"
        command = f"`{self.command}`" if self.command else "a command"
        return f"{opening} {command} failed" + (f": {self.error}" if self.error else ".")

    def is_worded_as(self, text: str) -> bool:
        """Evidence that 0.1 stored lacks the command, which its text may name."""
        if words.sameness(text) == words.sameness(self.text()):
            return True
        before, gap, after = replace(self, command="\0").text().partition("\0")
        fits = text.startswith(before) and text.endswith(after)
        return bool(gap) and not self.command and fits

    def added_in(self, text: str) -> str:
        """What a rewording says beyond the hooks' own words."""
        from difflib import SequenceMatcher

        given = text.split()
        own, bare = ([w.strip('.,;:"') for w in each] for each in (self.text().split(), given))
        for _, start, size in SequenceMatcher(None, own, bare, False).get_matching_blocks()[::-1]:
            if size >= _SHORTEST_KEPT:
                del given[start : start + size]
        return " ".join(given)

    def without_prompts(self) -> "Evidence":
        return replace(self, task="", error="" if self.is_complaint else self.error)

    def redacted(self) -> "Evidence":
        """Each field by itself: across two, harmless words can read like a name and its secret."""
        error, task = _fitted(self.error, _LONGEST_ERROR), _fitted(self.task, _LONGEST_TASK)
        command, tried = _fitted(self.command, _LONGEST_ERROR), _fitted(self.tried, _LONGEST_ERROR)
        return replace(self, error=error, task=task, command=command, tried=tried)

    def encode(self) -> str:
        """Redacted and cut to size."""
        packed = dict.fromkeys(self.fingerprint.paths, b"")
        for mark in self.fingerprint.marks:
            packed[mark.path] += _MARK.pack(mark.is_shape, mark.hash, mark.weight)
        safe = self.redacted()
        fields = {
            "version": _VERSION,
            "error": safe.error,
            "task": safe.task,
            "marks": {path: base64.b64encode(marks).decode() for path, marks in packed.items()},
        }
        if self.is_complaint:
            fields["is_complaint"] = True
        if self.command:
            fields["command"] = safe.command
        if self.tried:
            fields["tried"] = safe.tried
        return json.dumps(fields)

    @classmethod
    def decode(cls, text: str | None) -> "Evidence | None":
        """None for what is missing, damaged or of a later version."""
        try:
            fields = json.loads(text or "")
            marks = tuple(
                Mark(path, *values)
                for path, packed in fields["marks"].items()
                for values in _MARK.iter_unpack(base64.b64decode(packed))
            )
            if fields["version"] != _VERSION or not all(map(_is_inside, fields["marks"])):
                return None
            error, task = str(fields["error"]), str(fields["task"])
            command, tried = str(fields.get("command", "")), str(fields.get("tried", ""))
            return cls(Fingerprint(marks), error, task, "is_complaint" in fields, command, tried)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError, struct.error):
            return None


def named(paths: Sequence[str]) -> str:
    first = ", ".join(paths[:_FILES_NAMED])
    more = len(paths) - _FILES_NAMED
    return f"{first} and {render.count(more, 'more file')}" if more > 0 else first


def may_fingerprint(root: Path, paths: Iterable[str]) -> list[str]:
    """Those that are in the checkout, and neither secret nor ignored. It may run git, once.

    They are given from the top of the checkout, and need not exist.
    """
    allowed = [path for path in paths if _is_inside(path) and not _is_secret(path)]
    allowed = [path for path in allowed if not _NO_PLAIN_PATH.search(path)]
    checkout = Checkout.at(root) if allowed else None
    tracked = checkout.surely_tracked(allowed) if checkout and checkout.root == root else set()
    doubtful = [path for path in allowed if path not in tracked]  # git ignores no tracked file
    ignored = _ignored(root, doubtful) if doubtful else set()
    return [path for path in allowed if path not in ignored]


def _is_inside(path: str) -> bool:
    return not Path(path).anchor and ".." not in Path(path).parts


def _is_secret(path: str) -> bool:
    file = PurePosixPath(path.lower())
    name = file.name
    in_secret_folder = not _SECRET_FOLDERS.isdisjoint(file.parts[:-1])
    return in_secret_folder or any(fnmatchcase(name, secret) for secret in _SECRET_NAMES)


def _ignored(root: Path, paths: list[str]) -> set[str]:
    """All of them, if git cannot tell."""
    names = b"\0".join(os.fsencode(f"./{path}") for path in paths)
    with suppress(OSError, git.OutOfTimeError):
        status, ignored, _ = git.run(root, "check-ignore", "--stdin", "-z", given=names, seconds=5)
        if status in (0, 1):
            return {os.fsdecode(name).removeprefix("./") for name in ignored.split(b"\0")}
    return set(paths) if (root / ".git").exists() else set()


def _fitted(text: str, limit: int) -> str:
    return limits.clip(redaction.redact(redaction.clip(text)).strip(), limit)
