"""Whether a line about a failed call concerns a row, by its words and the row's labels alone.

The product's own reading of a call is not used, so that a fault in it cannot count as a success.
"""

import posixpath
import re
from functools import cache, lru_cache

from eval.calls.checkout import FOUND_NOTHING
from eval.calls.rows import PROJECT, Row

_CODE = re.compile(r"`([^`]+)`")
_WORD = re.compile(r"""[^\s'"`=,;:()|&]+""")
_QUOTED_PATTERN = re.compile(r"""(?<=\s)(?:"[^"]*\|[^"]*"|'[^']*\|[^']*')""")
_SEPARATOR = re.compile(r"&&|[;|\n]")
_NEED_THEIR_PATHS = ("cat", "cd", "head", "ls", "sed", "tail", "wc")
_NAMING_ARGUMENTS = ("file_path", "filePath", "notebook_path", "path", "skill", "subagent_type")


def names_culprit(line: str, row: Row) -> bool:
    """All that the line says will fail is in the call, and one of its culprits is among that."""
    return is_in_call(line, row) and any(
        _is_among(word, _words(" ".join(row.fields.get("culprits") or []), row.cwd))
        for word in _failing(line)
    )


def names_error(line: str, row: Row) -> bool:
    """For a row whose culprits are missing or beside the point, such as the `ls` of `ls: x`."""
    return is_in_call(line, row) and _is_among(_failing(line)[-1], _words(row.output, row.cwd))


def concerns(line: str, row: Row) -> bool:
    return names_culprit(line, row) or names_error(line, row)


def has_working_form(line: str) -> bool:
    return "worked" in line.partition("; ")[2]


def is_contradicted(line: str, row: Row) -> bool:
    """The row passed, and did what the line says will fail."""
    if row.kind != "call" or row.failed or row.fields.get("cause") or "||" in row.command:
        return False
    if row.output.startswith(FOUND_NOTHING) or "No such file" in row.output:
        return False
    if not row.command:
        return "is not found" not in line and is_in_call(line, row)
    if not line.startswith("`"):  # general advice, which no one call disproves
        return False
    failing = _failing(line)
    is_path = len(failing) == 1 and "does not exist" in line
    starts = tuple(f"{each} " for each in (_CODE.findall(line)[0], *_NEED_THEIR_PATHS * is_path))
    unquoted = _QUOTED_PATTERN.sub("", row.command.partition("<<")[0])
    return any(
        all(_is_among(word, _words(part, row.cwd), or_bare=False) for word in failing)
        for part in map(str.strip, _SEPARATOR.split(unquoted))
        if f"{part} ".startswith(starts)
    )


@cache
def _failing(line: str) -> list[str]:
    return " ".join(_CODE.findall(line.partition("; ")[0])).split()


def is_in_call(line: str, row: Row) -> bool:
    named = (str(row.arguments.get(name, "")) for name in _NAMING_ARGUMENTS)
    words = _words(row.command or " ".join([row.tool, *named]), row.cwd)
    return bool(failing := _failing(line)) and all(_is_among(word, words) for word in failing)


@lru_cache(maxsize=256)  # each finding is held against the same row
def _words(text: str, cwd: str) -> set[str]:
    """Each also as a path from the top of the checkout."""
    words = _WORD.findall(text.replace("</", " "))
    paths = (posixpath.normpath(posixpath.join(cwd, word)) for word in words)
    return {each.removeprefix(f"{PROJECT}/") for each in (*words, *paths)}


def _is_among(word: str, words: set[str], *, or_bare: bool = True) -> bool:
    """A missing folder stands for what is in it. A flag may be named without its dashes."""
    return any(
        f"{each}/".startswith(f"{word}/") or (or_bare and each == word.lstrip("-"))
        for each in words
    )
