"""`avoid_text`: a literal that no command may write and no edit may add."""

import re
from collections import Counter

from vecmory_mcp.guards import programs, shell

_TRAILER = r"(?i)[a-z]+(?:-[a-z]+)*-by\b"
_SEARCHERS = ("grep", "egrep", "fgrep", "rg", "ag", "ack", "findstr", "Select-String", "vecmory")
_GIT_SEARCHES = frozenset({"grep", "log", "show", "diff", "blame", "rev-list", "shortlog"})
_STREAM_EDITORS = ("sed", "gsed", "perl", "awk")
# What a script looks for: the first half of `s/old/new/`, or an address as in `/old/d`.
_SOUGHT = r"(?:^|[;{\s])(?:[\d,$]*s([/|#,@:!])|!?(/))((?:\\.|(?!\1|\2).){1,1000}+)"
_DIFF = r"(?m)^@@.*\n(?:[-+ ].*\n|\n)*"


def holds(text: str, literal: str) -> bool:
    return _count(text, literal) > 0


def added_lines(before: str, after: str, literal: str) -> list[str]:
    """A line that is only moved or indented is not added."""
    return list(_lines_with(after, literal) - _lines_with(before, literal))


def is_written_by(line: str, literal: str) -> bool:
    """Whether a command line holds it other than to look for it or to take it out."""
    literal = _unescaped(literal)
    if not holds(_unescaped(line), literal):
        return False
    written = re.sub(_DIFF, _added_by_diff, line)
    sought = "\n".join(text for command in shell.commands(line) for text in _sought(command))
    return _count(_unescaped(written), literal) > _count(_unescaped(sought), literal)


def _sought(command: shell.Command) -> list[str]:
    arguments = command.words[1:]
    _, operands = programs.arguments(command.program, arguments)
    is_git_search = command.program == "git" and not _GIT_SEARCHES.isdisjoint(operands[:1])
    if command.program in _SEARCHERS or is_git_search:
        return list(arguments)
    if command.program in _STREAM_EDITORS:
        return [found[3] for word in arguments for found in re.finditer(_SOUGHT, word)]
    return []


def _added_by_diff(hunk: re.Match[str]) -> str:
    return "".join(line for line in hunk[0].splitlines(keepends=True) if line.startswith("+"))


def _lines_with(text: str, literal: str) -> Counter[str]:
    lines = text.splitlines() if holds(text, literal) else []
    return Counter(line.strip() for line in lines if holds(line, literal))


def _count(text: str, literal: str) -> int:
    if re.match(_TRAILER, literal):  # git reads a trailer in any letter case
        return text.lower().count(literal.lower())
    return text.count(literal)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(?=[^\w\s])", "", text)
