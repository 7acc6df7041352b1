"""Where a rule's guards and checks would have fired in recent work. It writes nothing."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from vecmory_mcp import git, redaction
from vecmory_mcp.checkout import tracked_in
from vecmory_mcp.conversations import file_edits
from vecmory_mcp.corrections import requirements
from vecmory_mcp.corrections.patterns import covers
from vecmory_mcp.guards import literals, patterns
from vecmory_mcp.guards.calls import Call
from vecmory_mcp.guards.form import Guard
from vecmory_mcp.records import GuardField, Record
from vecmory_mcp.store.work import FileChange, Run
from vecmory_mcp.workspace import Workspace

COMMITS = 50
_SECONDS = 1.0  # for each way of enforcing, on each kind of work
_SECONDS_FOR_GIT = 2.0
_MOST_LISTED = 8
_MOST_NEW_FILES = 200
_MOST_LINES = 100_000
# With its own marks, an added line cannot be taken for a file's heading.
_DIFF = (
    *("--unified=0", "--find-renames", "--no-color", "--no-ext-diff", "--no-textconv"),
    *("--no-prefix", "--relative", "--output-indicator-new=>", "--output-indicator-old=<"),
)
_SETTINGS = ("-c", "core.quotePath=false", "-c", "core.bigFileThreshold=1m")


class Case(NamedTuple):
    """A command, an edit or an added line."""

    text: str
    file: str = ""
    at: str = ""
    commit: str = ""
    reason: str = ""


@dataclass(frozen=True)
class Result:
    check: GuardField
    unit: str
    """What was looked at: a "command", "edit", "added line" or "occasion"."""
    total: int
    fired: int
    latest: list[Case]
    """Of those at which it fired. They are redacted."""
    is_complete: bool
    """False if time ran out, and `total` is only what was reached."""


_Verdicts = Iterator[tuple[Case, bool]]


def rehearse(workspace: Workspace, rule: Record) -> list[Result]:
    """What the person asked for at the time is not weighed, though a hook lets that pass."""
    work, results = _RecentWork(workspace), []
    with git.budget(_SECONDS_FOR_GIT):
        if rule.avoid:
            results.append(_counted("avoid", "command", _banned_commands(work, rule)))
            results.append(_counted("avoid", "edit", _banned_edits(work, rule)))
        if literal := rule.avoid_text:
            results.append(_counted("avoid_text", "command", _writing(work, rule, literal)))
            results.append(_counted("avoid_text", "added line", _holding(work, rule, literal)))
        if pattern := rule.avoid_pattern:
            results.append(_counted("avoid_pattern", "added line", _matching(work, rule, pattern)))
        if rule.requires:
            results.append(_counted("requires", "occasion", _unmet(work, rule)))
    return results


def _counted(check: GuardField, unit: str, verdicts: _Verdicts) -> Result:
    total, fired, deadline, is_complete = 0, [], None, True
    try:
        for case, has_fired in verdicts:
            deadline = deadline or time.monotonic() + _SECONDS  # the work has been read by now
            if time.monotonic() > deadline:
                is_complete = False
                break
            total += 1
            fired += [case] * has_fired
    except git.OutOfTimeError:
        is_complete = False
    latest = [
        case._replace(text=redaction.redact(redaction.clip(case.text, 2_000)))
        for case in fired[:_MOST_LISTED]
    ]
    return Result(check, unit, total, len(fired), latest, is_complete)


def _banned_commands(work: "_RecentWork", rule: Record) -> _Verdicts:
    guard = Guard.read(rule.text, rule.avoid, rule.unless)
    for case, call in work.commands():
        found = call.offending_commands(guard, rule.paths) or call.offending_files(
            guard, rule.paths, in_any_project=rule.scope == "user"
        )
        yield case, bool(found)


def _banned_edits(work: "_RecentWork", rule: Record) -> _Verdicts:
    guard = Guard.read(rule.text, rule.avoid, rule.unless)
    for case, call in work.edits():
        found = call.offending_files(guard, rule.paths, in_any_project=rule.scope == "user")
        yield case, bool(found)


def _writing(work: "_RecentWork", rule: Record, literal: str) -> _Verdicts:
    for case, call in work.commands():
        yield case, literals.is_written_by(call.line, literal) and call.line_works_in(rule.paths)


def _holding(work: "_RecentWork", rule: Record, literal: str) -> _Verdicts:
    for case in work.lines_within((), rule.paths):
        yield case, literals.holds(case.text, literal)


def _matching(work: "_RecentWork", rule: Record, pattern: str) -> _Verdicts:
    for case in work.lines_within(rule.check_paths, rule.paths):
        yield case, bool(patterns.matching_lines(pattern, [case.text]))


def _unmet(work: "_RecentWork", rule: Record) -> _Verdicts:
    for runs, changes in work.conversations:
        for run, owed in requirements.occasions(runs, changes, rule):
            reason = requirements.Unmet(rule, owed).reason if owed else ""
            at = (run or changes[-1]).at
            yield Case(run.line if run else "", at=at, reason=reason), bool(owed)


class _RecentWork:
    """Each kind comes newest first."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._root = workspace.project.root

    @cached_property
    def conversations(self) -> list[tuple[list[Run], list[FileChange]]]:
        record = self._workspace.activity().work
        return [(record.runs(name), record.changes(name)) for name in record.sessions()[::-1]]

    def commands(self) -> Iterator[tuple[Case, Call]]:
        runs = [run for runs, _ in self.conversations for run in runs if not run.tool]
        for run in sorted(runs, key=lambda run: -run.position):
            root = Path(run.worktree)
            yield Case(run.line, at=run.at), Call(run.line, (), root / run.folder, root, tracked_in)

    def edits(self) -> Iterator[tuple[Case, Call]]:
        edits = [each for _, changes in self.conversations for each in changes if each.by_tool]
        for edit in sorted(edits, key=lambda edit: -edit.position):
            root = Path(edit.worktree)
            yield Case("", edit.path, edit.at), Call("", [root / edit.path], root, root)

    def lines_within(self, check_paths: tuple[str, ...], paths: tuple[str, ...]) -> Iterator[Case]:
        files = {case.file for case in self._lines}
        within = {file for file in files if covers(check_paths, paths, file)}
        yield from (case for case in self._lines if case.file in within)
        if len(self._lines) >= _MOST_LINES:
            raise git.OutOfTimeError

    @cached_property
    def _lines(self) -> list[Case]:
        """The record keeps no content, so these come from git."""
        found = list(_added("", self._git("diff", *_DIFF, "HEAD", "--")))
        new_files = self._git("ls-files", "-z", "--others", "--exclude-standard").split("\0")
        for name in filter(None, new_files[:_MOST_NEW_FILES]):
            if len(found) < _MOST_LINES:
                lines = (file_edits.source_text(self._root / name) or "").split("\n")
                found += [Case(line, name) for line in lines if line.strip()]
        log = self._git("log", f"-{COMMITS}", "--no-merges", "--format=%x00%h", "-p", *_DIFF)
        for entry in log.split("\0"):
            if len(found) < _MOST_LINES:
                commit, _, diff = entry.partition("\n")
                found += _added(commit, diff)
        return found

    def _git(self, *arguments: str) -> str:
        return git.output(self._root, *_SETTINGS, *arguments).decode(errors="replace")


def _added(commit: str, diff: str) -> Iterable[Case]:
    """As for a hook, a line that is only moved or indented is not added."""
    lines, file = diff.split("\n"), ""
    removed = Counter(line[1:].strip() for line in lines if line.startswith("<"))
    for line in lines:
        if line.startswith("+++ "):
            file = line[4:].removesuffix("\t")
        elif line.startswith(">") and (bare := line[1:].strip()):
            removed[bare] -= 1
            if removed[bare] < 0:
                yield Case(line[1:], file, commit=commit)
