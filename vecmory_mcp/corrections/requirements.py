"""Whether a command that a correction requires has passed since its files last changed.

What is not known counts for the agent: a wrong stop costs more trust than a missed one.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vecmory_mcp import git, project, render
from vecmory_mcp.conversations import changed_files, work
from vecmory_mcp.conversations.session import Session
from vecmory_mcp.conversations.work import FileChange, Run
from vecmory_mcp.corrections import orders
from vecmory_mcp.corrections.patterns import covers
from vecmory_mcp.corrections.required_commands import innermost, is_among, is_one_of, steps
from vecmory_mcp.guards import commands, programs, shell, tasks
from vecmory_mcp.guards.form import Guard
from vecmory_mcp.guards.shell import Command
from vecmory_mcp.records import DEFAULT_BEFORE, Record

_REPORT = "report"
_FORMATTER = r"black|isort|prettier|gofmt|gofumpt|goimports|rustfmt|clang-format|dprint|shfmt"
_FORMATTING = r"(?:\w+:)?(?:fmt|format|fix)(?::\w+)?|--fix|--write"
_MOVING_FILES = ("checkout", "switch", "pull", "merge", "rebase", "stash", "restore", "reset")
_OF_THE_BRANCH = r"git (?:branch|checkout|switch|fetch|pull|rebase)\b"  # no edit outdates these


class Unmet(NamedTuple):
    rule: Record
    changes: list[FileChange]
    """The last change of each file that the command has not passed with."""

    @property
    def about(self) -> str:
        """Differs once another change is made."""
        return f"requires {max(change.position for change in self.changes)}"

    @property
    def reason(self) -> str:
        files = render.first_few([change.path for change in self.changes])
        wanted = " or ".join(f"`{each}`" for each in _listed(self.rule.requires))
        return f"{wanted} has not passed since {files} changed."


def before_command(session: Session, rules: Sequence[Record]) -> list[Unmet]:
    event = session.event
    alike = {rule.before: rule for rule in rules}.values()  # most wait for the same commands
    waiting = [rule for rule in alike if commands.may_offend(_moments(rule), event.command)]
    if not (waiting and is_recorded(session)):
        return []
    line = list(shell.commands(event.command, str(event.cwd or event.folder)))
    places = {rule.before: list(_places_due(rule, line)) for rule in waiting}
    due = [(rule, place) for rule in rules for place in places.get(rule.before, ())]
    if not due:
        return []
    record, found = read(session), {}
    for rule, place in due:
        with suppress(git.OutOfTimeError):
            if changes := record.owed_at(rule, line[: place + 1]):
                found[rule.id] = Unmet(rule, changes)
    return _not_waived(session, list(found.values()))


def before_report(session: Session, rules: Sequence[Record]) -> list[Unmet]:
    """Only a turn that changed one of the files is held to it."""
    rules = [rule for rule in rules if _REPORT in _listed(rule.before)]
    if not (rules and is_recorded(session)):
        return []
    record, began, found = read(session), work.turn_began(session), []
    for rule in rules:
        with suppress(git.OutOfTimeError):
            changes = record.owed(rule, session.workspace.project.root)
            if any(change.call and change.position > began for change in changes):
                found.append(Unmet(rule, changes))
    return _not_waived(session, found)


def would_have_fired(runs: Sequence[Run], changes: Sequence[FileChange], rule: Record) -> bool:
    """Whether it would have stopped, or objected to, one conversation that is on record."""
    with suppress(git.OutOfTimeError):
        return any(owed for _, owed in occasions(runs, changes, rule))
    return False


def occasions(
    runs: Sequence[Run], changes: Sequence[FileChange], rule: Record
) -> Iterator[tuple[Run | None, list[FileChange]]]:
    """Each time that a conversation was held to it, with what it owed. Its end has no run."""
    whole = WorkRecord(runs, changes)
    for run in whole.runs:
        line = whole.line(run) if commands.may_offend(_moments(rule), run.line) else []
        if places := list(_places_due(rule, line)):
            owed = (whole.until(run).owed_at(rule, line[: place + 1]) for place in places)
            yield run, next(filter(None, owed), [])
    if _REPORT in _listed(rule.before) and changes:
        trees = sorted({each.worktree for each in changes})
        yield None, [change for tree in trees for change in whole.owed(rule, Path(tree))]


def is_run_in(runs: Sequence[Run], rule: Record) -> bool:
    """Whether one of them ran the command, also within a task or script, whatever came of it."""
    record = WorkRecord(runs, ())
    with suppress(git.OutOfTimeError):
        for run in runs:
            root = Path(run.worktree)
            known = tasks.Tasks(root)
            line = [] if run.tool else record.line(run)
            ran = [step for each in line for step in known.reached(each)]
            if any(is_among(innermost(c, root), ran, known) for c in _listed(rule.requires)):
                return True
    return False


class WorkRecord:
    """A conversation's runs and changes. Each line is parsed once, and only if it is needed."""

    def __init__(self, runs: Sequence[Run], changes: Sequence[FileChange]) -> None:
        self.runs = [run for run in runs if not run.tool]
        self.changes = changes
        self._lines: dict[Run, list[Command]] = {}
        self._tasks: dict[Path, tasks.Tasks] = {}

    def until(self, run: Run) -> "WorkRecord":
        earlier = WorkRecord(
            [each for each in self.runs if each.position < run.position],
            [each for each in self.changes if each.position < run.position],
        )
        earlier._lines, earlier._tasks = self._lines, self._tasks
        return earlier

    def line(self, run: Run) -> list[Command]:
        if run not in self._lines:
            self._lines[run] = list(shell.commands(run.line, str(Path(run.worktree, run.folder))))
        return self._lines[run]

    def owed_at(self, rule: Record, line: Sequence[Command]) -> list[FileChange]:
        """As the last command of the line is about to run."""
        if not (root := _checkout(line[-1])):
            return []
        changes = self.owed(rule, root, line)
        is_committing = any(is_one_of("git commit", each) for each in line)
        if changes and (is_one_of("git push", line[-1]) or is_one_of("gh pr create", line[-1])):
            # What is not committed does not leave the machine.
            committed = self._last(root, "git commit")
            changes = [each for each in changes if is_committing or each.position < committed]
        for step in ("git commit", "git push"):
            # What an earlier one took along is past stopping.
            if changes and is_one_of(step, line[-1]):
                taken = self._last(root, step)
                changes = [each for each in changes if each.position > taken]
        return changes

    def owed(self, rule: Record, root: Path, line: Sequence[Command] = ()) -> list[FileChange]:
        changes = [
            c
            for c in self.changes
            if Path(c.worktree) == root and covers(rule.check_paths, rule.paths, c.path)
        ]
        if not changes:
            return []
        known = self._tasks.setdefault(root, tasks.Tasks(root))
        wanted = [innermost(each, root) for each in _listed(rule.requires)]
        ran: list[Command] = []

        def is_met_with(more: Sequence[Command]) -> bool:
            here = [each for each in more if _checkout(each) in (root, None)]
            ran.extend(step for each in here for step in known.reached(each))
            return any(is_among(each, ran, known) for each in wanted)

        if is_met_with(line):
            return []
        if any(re.match(_OF_THE_BRANCH, each) for each in _listed(rule.requires)):
            earlier = [each for run in self.runs for each in self._may_have_passed(run)]
            return [] if is_met_with(earlier) else lasting(changes, self.is_mechanical)
        for run in reversed(self.runs):
            if run.position < changes[0].position:
                break
            if is_met_with(self._may_have_passed(run)):
                changes = [each for each in changes if each.position > run.position]
                break
        return lasting(changes, self.is_mechanical)

    def _may_have_passed(self, run: Run) -> list[Command]:
        """A line has one outcome. Of one that failed, only the last step is surely to blame."""
        if run.outcome in ("passed", "unknown"):
            return self.line(run)
        if run.outcome != "failed":
            return []
        return steps(self.line(run))[:-1]

    def _last(self, root: Path, step: str) -> int:
        for run in reversed(self.runs):
            if run.outcome in ("passed", "unknown") and step.split()[-1] in run.line:
                done = (each for each in self.line(run) if is_one_of(step, each))
                if root in map(_checkout, done):
                    return run.position
        return 0

    def is_mechanical(self, change: FileChange) -> bool:
        """A formatter made it, or git did."""
        if change.by_tool or not change.call:
            return False
        line = [each for run in self.runs if run.call == change.call for each in self.line(run)]
        is_named = any(file.endswith(Path(change.path).name) for c in line for file in c.written)
        return not is_named and any(map(_formats_or_moves, line))


def read(session: Session) -> WorkRecord:
    changed_files.look(session)
    changes = work.changes(session)
    if not all(change.by_tool for change in changes):
        # A look at the files also finds what a conversation beside this one has edited.
        theirs = session.activity.work.edited_by_others(session.event.session)
        changes = [c for c in changes if c.by_tool or (c.worktree, c.path) not in theirs]
    return WorkRecord(work.runs(session), changes)


def is_recorded(session: Session) -> bool:
    return session.settings.work_record and session.settings.conversation_log


def _not_waived(session: Session, found: list[Unmet]) -> list[Unmet]:
    given = orders.current(session) if found else orders.Orders()
    found = [each for each in found if not given.waive(_listed(each.rule.requires))]
    return [each for each in found if _holds(session, each)]


def _holds(session: Session, unmet: Unmet) -> bool:
    from vecmory_mcp.corrections import standing  # most commits owe nothing
    from vecmory_mcp.guards.calls import Call

    root = session.workspace.project.root
    files = [Path(change.worktree, change.path) for change in unmet.changes]
    return standing.holds(session.workspace, unmet.rule, Call("", files, root, root))


def _listed(prefixes: str | None) -> tuple[str, ...]:
    return Guard.read("", prefixes, None).patterns


def _moments(rule: Record) -> Guard:
    named = _listed(rule.before or DEFAULT_BEFORE)
    return Guard("", tuple(each for each in named if each != _REPORT), ())


def _places_due(rule: Record, line: Sequence[Command]) -> Iterator[int]:
    for place, command in enumerate(line):
        if any(is_one_of(moment, command) for moment in _moments(rule).patterns):
            yield place


def _checkout(command: Command) -> Path | None:
    """None where a variable names the folder, or it has yet to be made."""
    folder = tasks.folder_of(command)
    if not os.path.isdir(folder):  # noqa: PTH112 (`is_dir` raises for too long a name)
        return None
    return project.locate(folder)[0]


def _formats_or_moves(command: Command) -> bool:
    if command.program == "git":
        operands = programs.arguments("git", command.words)[1]
        return bool(operands) and operands[0] in (*_MOVING_FILES, "commit")
    is_asked_to = any(re.fullmatch(_FORMATTING, word) for word in command.words[1:])
    return is_asked_to or bool(re.fullmatch(_FORMATTER, command.program))


def lasting(
    changes: Sequence[FileChange], is_mechanical: Callable[[FileChange], bool]
) -> list[FileChange]:
    """The last real change of each file that has not been put back as it was."""
    first = {change.path: change.before for change in reversed(changes)}
    now = {change.path: change.after for change in changes}
    real = {change.path: change for change in changes if not is_mechanical(change)}
    return [change for path, change in real.items() if now[path] != first[path]]
