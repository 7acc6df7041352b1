"""A repository's commits, read through git."""

import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from vecmory_mcp import clock, git, limits, project
from vecmory_mcp.errors import InputError
from vecmory_mcp.places import renames
from vecmory_mcp.places.renames import Moves

_REF = 12
_HASH = re.compile(r"[0-9a-f]{40,64}")
_RENAMES = ("-r", "-z", "-l300", "--name-status", "--diff-filter=R")


def ref_of(hash: str) -> str:
    return hash[:_REF]


@dataclass(frozen=True)
class Commit:
    hash: str
    parents: tuple[str, ...]
    time: str
    subject: str
    body: str
    files: frozenset[str]
    """Those that differ from its first parent's."""
    author: str = ""
    may_rename: bool = False
    """It both takes a file away and adds one."""

    @property
    def ref(self) -> str:
        return ref_of(self.hash)

    @property
    def message(self) -> str:
        return f"{self.subject}\n\n{self.body}"

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1


@dataclass(frozen=True)
class Patch:
    """The lines that came and went, without those that were only moved or indented."""

    added: frozenset[str] = frozenset()
    removed: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, diff: str) -> "Patch":
        lines: dict[str, set[str]] = {"+": set(), "-": set()}
        for line in diff.split("\n"):
            is_change = line[:1] in lines and not line.startswith(("+++ ", "--- "))
            if is_change and re.search(r"\w", line):
                lines[line[0]].add(line[1:].strip())
        return cls(frozenset(lines["+"] - lines["-"]), frozenset(lines["-"] - lines["+"]))

    def inverse(self) -> "Patch":
        return Patch(added=self.removed, removed=self.added)


class Repository:
    def __init__(self, root: Path) -> None:
        if project.locate(root)[1] is None:  # git itself would climb to the home folder's dotfiles
            raise InputError(f"{root} is not in a git repository; name one with --project")
        self.root = root

    def is_shallow(self) -> bool:
        return self._output(["rev-parse", "--is-shallow-repository"]).strip() == "true"

    def latest(self, most: int | None = None, tips: Sequence[str] = ("HEAD",)) -> list[str]:
        """Hashes. Any order but git's own, and any range, would make it walk all of the history."""
        done = self._run(["rev-list", f"--max-count={-1 if most is None else most}", *tips, "--"])
        if done.status:
            cause = done.errors.decode(errors="replace").strip()  # whole: git's remedy comes last
            raise InputError(f"{self.root} has no git history to read. git says: {cause}")
        return done.output.decode().split()

    def commits(self, hashes: Sequence[str] | None = None) -> list[Commit]:
        """Those that are given, newest first, or else all. Each comes after its parents."""
        hashes = self.latest() if hashes is None else hashes
        if not hashes:
            return []
        options = ["-z", "--stdin", "--no-walk=unsorted", "--no-show-signature", "--encoding=UTF-8"]
        log = self._output(["log", *options, "--format=%H %P%n%at%n%an%n%s%n%b"], "\n".join(hashes))
        entries = [entry.split("\n", 4) for entry in log.split("\0") if entry]
        pairs = [entry[0].split()[:2] for entry in entries]
        if self.is_shallow():  # its oldest commits seem to add every file
            pairs = [pair for pair in pairs if len(pair) > 1]
        listings = self._listings(["-r", "-z", "--name-status"], pairs)
        commits = {}
        for family, seconds, author, subject, body in entries:
            hash, *parents = family.split()
            time = clock.from_seconds(int(seconds or 0))
            fields = listings.get(hash, "").split("\0")
            files, may_rename = frozenset(fields[1::2]), {"A", "D"} <= set(fields[::2])
            commits[hash] = Commit(
                hash, tuple(parents), time, subject, body, files, author, may_rename
            )
        return _parents_first(commits)

    def tracked(self) -> frozenset[str]:
        return frozenset(self._output(["ls-tree", "-r", "-z", "--name-only", "HEAD"]).split("\0"))

    def renames(self, commits: Sequence[Commit]) -> dict[str, Moves]:
        """By each commit's hash."""
        return self._renames([[c.hash, c.parents[0]] for c in reversed(commits) if c.may_rename])

    def renames_between(self, old: str, new: str) -> Moves:
        return self._renames([[new, old]]).get(new, {})

    def patches(self, commits: Sequence[Commit]) -> list[Patch]:
        """One for each commit, against its first parent."""
        pairs = ([commit.hash, *commit.parents[:1]] for commit in commits)
        output = self._diff_tree(["--patch", "--unified=0"], pairs)
        _, *parts = re.split(rf"(?m)^({_HASH.pattern})$", output)
        diffs = dict(zip(parts[::2], parts[1::2], strict=True))
        return [Patch.parse(diffs.get(commit.hash, "")) for commit in commits]

    def patch_between(self, commit: Commit, later: Commit) -> Patch:
        """What became of a commit's files."""
        options = ["--patch", "--unified=0"]
        command = ["diff-tree", *options, commit.hash, later.hash, "--", *commit.files]
        return Patch.parse(self._output(command))

    def most_changed(self, commit: Commit) -> list[str]:
        """Its text files, those with the most changed lines first."""
        output = self._diff_tree(["-r", "--numstat", "-z"], [[commit.hash, *commit.parents[:1]]])
        rows = re.findall(r"(?<=\0)(\d+)\t(\d+)\t([^\0\n]+)(?=\0)", output)
        lines = {path: int(added) + int(removed) for added, removed, path in rows}
        return sorted(lines, key=lines.__getitem__, reverse=True)

    def contents(self, hash: str, paths: Sequence[str]) -> list[bytes | None]:
        """Empty for a file that the commit does not have, and None for one that is too large."""
        names = "".join(f"{hash}:{path}\n" for path in paths)
        output = io.BytesIO(self._run(["cat-file", "--batch"], names).output)
        contents: list[bytes | None] = []
        for _ in paths:
            heading = output.readline()
            if found := re.fullmatch(rb"[0-9a-f]+ (\w+) (\d+)\n", heading):
                content = output.read(int(found[2]) + 1)[:-1]
                is_source = found[1] == b"blob" and len(content) <= limits.SOURCE_FILE
                contents.append(content if is_source else None)
            else:
                contents.append(b"" if heading.endswith(b" missing\n") else None)
        return contents

    def _renames(self, pairs: list[list[str]]) -> dict[str, Moves]:
        """A partial clone lacks the contents to compare, but still shows the exact renames."""
        if not pairs:
            return {}
        exact, alike = (self._listings([*_RENAMES, how], pairs) for how in ("-M100%", "-M"))
        return {hash: dict(renames.pairs(listing)) for hash, listing in (exact | alike).items()}

    def _listings(self, options: list[str], pairs: Iterable[list[str]]) -> dict[str, str]:
        """For each commit, statuses that are each followed by a name, or by two for a rename."""
        listings: dict[str, list[str]] = {}
        current: list[str] = []
        fields = iter(self._diff_tree(options, pairs).split("\0")[:-1])
        for field in fields:
            if _HASH.fullmatch(field):
                current = listings.setdefault(field, [])
            else:
                current += [field, *islice(fields, 2 if field.startswith("R") else 1)]
        return {hash: "\0".join([*listing, ""]) for hash, listing in listings.items()}

    def _diff_tree(self, options: list[str], pairs: Iterable[list[str]]) -> str:
        lines = "".join(" ".join(pair) + "\n" for pair in pairs)
        return self._output(["diff-tree", "--stdin", "--root", *options], lines)

    def _output(self, arguments: list[str], stdin: str = "") -> str:
        """As far as git got: a partial clone lacks contents, and its messages must then do."""
        return self._run(arguments, stdin).output.decode(errors="replace")

    def _run(self, arguments: list[str], stdin: str = "") -> git.Result:
        try:
            return git.run(self.root, "--literal-pathspecs", *arguments, given=stdin.encode())
        except FileNotFoundError:
            raise InputError("git is not installed, or not on PATH") from None


def _parents_first(newest_first: dict[str, Commit]) -> list[Commit]:
    """The main line, then the branch that a merge brings in, then that merge."""
    ordered = []
    waiting = dict(newest_first)
    for tip in newest_first:
        stack = [waiting.pop(tip)] if tip in waiting else []
        while stack:
            parent = next((hash for hash in stack[-1].parents if hash in waiting), None)
            if parent:
                stack.append(waiting.pop(parent))
            else:
                ordered.append(stack.pop())
    return ordered
