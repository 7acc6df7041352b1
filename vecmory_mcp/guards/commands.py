"""Which commands a guard rules out."""

import re
from collections.abc import Sequence
from fnmatch import fnmatch

from vecmory_mcp.guards import form, programs, wording
from vecmory_mcp.guards.form import Guard
from vecmory_mcp.guards.shell import Command

_ONLY_ASKING = (["--help"], ["--version"])
_ONLY_MENTIONING = ("echo", "printf", "grep", "rg")


def may_offend(guard: Guard, line: str) -> bool:
    """A quick look, which spares most lines the parser."""
    unquoted = line.replace("'", "").replace('"', "").replace("\\", "")
    if "git" in unquoted:  # its flags have short forms
        unquoted += " --no-verify --force"
    return any(
        all(part.program.partition("=")[0] in unquoted for part in form.commands(pattern))
        for pattern in guard.patterns
    )


def offending(guard: Guard, commands: Sequence[Command]) -> list[Command]:
    """The commands that are ruled out. Of a pattern such as `curl | sh`, every part must run."""
    offences = []
    for pattern in guard.patterns:
        found = [
            [
                each
                for each in commands
                if matches(part, each) and not _is_allowed(guard, part, each)
            ]
            for part in form.commands(pattern)
        ]
        if all(found):
            offences += [command for each in found for command in each]
    return offences


def is_excepted(exception: str, command: Command) -> bool:
    given = (*command.before, *command.words)
    return all(_has(given, word) or is_named_in(given, word) for word in form.words(exception))


def is_named_in(given: Sequence[str], word: str) -> bool:
    """As `dev/requirements.txt` names `requirements`, while `pytest` does not name `test`."""
    if not word or word.startswith("-") or "=" in word:
        return False
    start = r"(?<![^\W_])" if word[:1].isalnum() else ""
    end = r"(?![^\W_])" if word[-1:].isalnum() else ""
    return any(re.search(start + re.escape(word) + end, each) for each in given)


def _is_allowed(guard: Guard, pattern: Command, command: Command) -> bool:
    if any(is_excepted(exception, command) for exception in guard.exceptions):
        return True
    return any(_is_asked_for(runner, guard.rule, pattern) for runner in command.runners)


def _is_asked_for(runner: str, rule: str, pattern: Command) -> bool:
    """A rule for `uv run pytest` over `pytest` must not stop the very thing it asks for."""
    if runner not in (*programs.RUNNERS, *programs.RUN_AFTER_DASHES, "python -m"):
        return False
    if wording.recommends(rule, runner):
        return True
    # "Use uv, not python" asks for `uv run python`. "Use uv, not pip" asks for no pip at all.
    is_replaced = re.fullmatch(programs.INSTALLERS, pattern.program)
    if is_replaced or pattern.words[1:] or runner == "python -m":
        return False
    return wording.recommends(rule, runner.split()[0])


def matches(pattern: Command, command: Command) -> bool:
    if not all(_has(command.before, variable) for variable in pattern.before):
        return False
    if not pattern.words:
        return True
    flags, operands = programs.arguments(command.program, command.words)
    if pattern.words[0].startswith("--"):  # a flag alone is ruled out for every program
        wanted_flags, _ = programs.arguments(command.program, ("", *operands[:1], *pattern.words))
        is_run = command.program not in _ONLY_MENTIONING
        return is_run and all(_has(flags, flag) for flag in wanted_flags)
    if not pattern.program or pattern.program != command.program:
        return False
    # The path `tools/docker` says nothing against the program of that name.
    path = pattern.words[0].removeprefix("./")
    if "/" in path and not command.words[0].endswith(path):
        return False
    wanted_flags, wanted = programs.arguments(pattern.program, pattern.words)
    return (
        (flags not in _ONLY_ASKING or flags == wanted_flags)
        and all(_has(flags, flag) for flag in wanted_flags)
        and len(operands) >= len(wanted)
        and all(map(_fits, operands, wanted))
    )


def _has(given: Sequence[str], word: str) -> bool:
    if re.fullmatch(r"-[A-Za-z]+", word):  # -rf is also -fr, and -r -f
        letters = "".join(each[1:] for each in given if re.fullmatch(r"-[A-Za-z]+", each))
        return set(word[1:]) <= set(letters)
    return any(_fits(each, word) or each.startswith(f"{word}=") for each in given)


def _fits(word: str, wanted: str) -> bool:
    return word == wanted or fnmatch(word, wanted)
