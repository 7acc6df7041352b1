"""Whether what was run is the command that a rule requires, through wrappers and tasks."""

import re
from collections.abc import Sequence
from pathlib import Path

from vecmory_mcp.guards import commands, form, programs, shell, tasks
from vecmory_mcp.guards.shell import Command

DOING_NOTHING = {"--help", "--version", "--dry-run", "--collect-only", "--delete"}
_INCIDENTAL = (
    r"|cd|pushd|popd|echo|printf|set|export|exit|true|false|test|\[|:|\.|source|mkdir|rm|ls|cat"
    r"|tail|head|grep|rg|tee|wc|sort|cut|sed|awk|dirname|pwd|sleep|git"
)
_WHOLE_VARIANTS = ("ci", "all", "full")
_SAME_VARIANTS = ("fix", "cov", "coverage", "verbose", "quiet")
_DEEPEST = 4


def is_one_of(prefix: str, command: Command) -> bool:
    return any(_does(part, command) for part in form.commands(prefix))


def _does(wanted: Command, command: Command) -> bool:
    if DOING_NOTHING & (set(command.words) - set(wanted.words)):
        return False
    asked, given = tasks.named(wanted), tasks.named(command)
    if asked and all(
        any(runner == other and _includes(task, name) for other, task in given)
        for runner, name in asked
    ):
        return True
    return commands.matches(wanted, command)


def _includes(task: str, wanted: str) -> bool:
    """`lint:fix` checks as `lint` does, and `test:ci` runs `test` and `test:integration`."""
    base, _, variant = task.rpartition(":")
    if variant in _WHOLE_VARIANTS and base == wanted.partition(":")[0]:
        return True
    return task == wanted or (variant in _SAME_VARIANTS and base == wanted)


def innermost(prefix: str, root: Path) -> list[Command]:
    """`uv run pytest` asks for pytest, however it is started."""
    line = list(shell.commands(prefix, str(root)))
    return steps(line) or line[-1:]


def steps(line: Sequence[Command]) -> list[Command]:
    """Without wrappers, and without what only prepares or shows."""
    return [
        each
        for each in line
        if not re.fullmatch(_INCIDENTAL, each.program)
        and not programs.wrapped(each.program, each.words[1:])[1]
        and not programs.scripts(each.program, each.words[1:])
    ]


def is_among(
    wanted: Sequence[Command], ran: Sequence[Command], known: tasks.Tasks, depth: int = 0
) -> bool:
    """Each was run, or else all that it consists of."""

    def was_run(command: Command) -> bool:
        loose = _without_details(command) if depth else _without_whole_tree(command)
        if any(_does(loose, each) for each in ran):
            return True
        parts = steps(known.steps(command)) if depth < _DEEPEST else []
        return is_among(parts, ran, known, depth + 1)

    return bool(wanted) and all(map(was_run, wanted))


def _without_details(command: Command) -> Command:
    """No one repeats a task's options and paths to the letter."""
    if tasks.named(command):
        return command._replace(before=())
    subcommand = [word for word in command.words[1:2] if word.isalpha() and not _is_folder(word)]
    return Command.of([command.program, *subcommand])


def _is_folder(word: str) -> bool:
    return word in ("src", "lib", "app", "tests", "spec")


def _without_whole_tree(command: Command) -> Command:
    return Command.of([word for word in command.words if word not in (".", "./...")])
