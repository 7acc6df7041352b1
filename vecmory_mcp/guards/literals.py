"""`avoid_text`: a literal that no command may write and no edit may add."""

import re
from collections import Counter
from functools import lru_cache

from vecmory_mcp.guards import programs, shell

_TRAILER = r"(?i)[a-z]+(?:-[a-z]+)*-by\b"
_LETTER = r"[A-Za-z0-9]"
_WORD_START = r"(?:(?<![A-Za-z0-9_])|(?<=\\[nt]))"  # also after an escaped line break or tab
_WORD_END = r"(?![A-Za-z0-9_])"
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
    # An option runs into its value, as in `git log -S'import x'`, so a word has no edges there.
    times_sought = len(re.findall(_anywhere(literal), _unescaped(sought)))
    return _count(_unescaped(written), literal) > times_sought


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
    """`print(` is not in `pprint(`. A single word may be meant as a part, as a key's prefix is."""
    pattern = _anywhere(literal)
    if not re.search(pattern, text):  # far quicker than a search that begins by looking behind
        return 0
    if not re.fullmatch(r"[\w-]+", literal):
        start = _WORD_START if re.match(_LETTER, literal) else ""
        end = _WORD_END if re.match(_LETTER, literal[-1]) else ""
        pattern = start + pattern + end
    return len(re.findall(pattern, text))


@lru_cache(maxsize=1_000)  # a server looks for every literal at every call
def _anywhere(literal: str) -> str:
    if re.match(_TRAILER, literal):  # git reads a trailer in any letter case
        return f"(?i:{re.escape(literal)})"
    return re.escape(literal)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(?=[^\w\s])", "", text) if "\\" in text else text
