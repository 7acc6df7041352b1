"""Which commands a guard rules out."""

import re
from collections.abc import Sequence
from fnmatch import fnmatch
from itertools import pairwise

from vecmory_mcp.guards import shell

_OPTIONS_WITH_VALUE = {
    "git": ("-C", "-c", "--git-dir", "-m"),
    "docker": ("--context", "-f", "-p"),
    "kubectl": ("--context", "-n", "--namespace"),
    "make": ("-C", "-f"),
    "npm": ("--prefix",),
}
_SAME = {
    "git": {"--force": "-f"},
    "rm": {"--force": "-f", "--recursive": "-r", "-R": "-r"},
    "npm": {"i": "install"},
}
_ONLY_ASKING = (["--help"], ["--version"])


def offending(
    avoid: str, unless: str | None, commands: Sequence[shell.Command]
) -> list[shell.Command]:
    """The commands that are ruled out. Of a pattern such as `curl | sh`, every part must run."""
    found = [
        [c for c in commands if _matches(pattern, c) and not (unless and _is_excepted(unless, c))]
        for pattern in shell.outermost(avoid)
    ]
    return [command for each in found for command in each] if all(found) else []


def _matches(pattern: shell.Command, command: shell.Command) -> bool:
    if not pattern.program or pattern.program != command.program:
        return False
    # The path `tools/docker` says nothing against the program of that name.
    if "/" in (path := pattern.words[0].removeprefix("./")) and not command.words[0].endswith(path):
        return False
    wanted_flags, wanted = _arguments(pattern)
    flags, operands = _arguments(command)
    return (
        (flags not in _ONLY_ASKING or flags == wanted_flags)
        and all(_has(command.variables, variable) for variable in pattern.variables)
        and all(_has(flags, flag) for flag in wanted_flags)
        and len(operands) >= len(wanted)
        and all(map(fnmatch, operands, wanted))
    )


def _is_excepted(unless: str, command: shell.Command) -> bool:
    given = (*command.variables, *command.words)
    return all(_has(given, word) for word in unless.split())


def _has(given: Sequence[str], word: str) -> bool:
    if re.fullmatch(r"-[A-Za-z]+", word):  # -rf is also -fr, and -r -f
        letters = "".join(each[1:] for each in given if re.fullmatch(r"-[A-Za-z]+", each))
        return set(word[1:]) <= set(letters)
    return any(fnmatch(each, word) or each.startswith(f"{word}=") for each in given)


def _arguments(command: shell.Command) -> tuple[list[str], list[str]]:
    """Its flags and its operands, each in one spelling."""
    same, with_value = _SAME.get(command.program, {}), _OPTIONS_WITH_VALUE.get(command.program, ())
    flags: list[str] = []
    operands: list[str] = []
    for before, word in pairwise(command.words):
        if before not in with_value or (word.startswith("-") and before != "-m"):
            (flags if word.startswith("-") else operands).append(same.get(word, word))
    return flags, operands
