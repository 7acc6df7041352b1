"""The paths that a memory takes to exist. Whether the repository ever had them is for git."""

import re
from collections.abc import Callable, Iterable

from vecmory_mcp import globs, words

_LONGEST_TEXT = 2_000
_MOST = 8
# Not a part of a URL, of an absolute path, of a glob or of a path that leads outside.
_PATH = re.compile(
    r"(?<![\w./\\:~@$*}>-])(?=[\w-]*+[./\\])"  # nor a plain word
    r"(?:\./)?(\.?\w[\w.-]*(?:[/\\]\.?\w[\w.-]*)*/?)"
)
_WANTS_IT_ABSENT = (
    r"(?i)\b(?:never|not|don['\u2019]t|no|avoid|stop)\b(?: \w+){0,2} "
    r"(?:(?:re-?)?(?:creat|add|introduc|generat)|commit|restor|bring|check(?:ing)? in)"
    r"(?![^;:,]* (?:to|in|into|from|under|inside|without) )[^;:,]*$"
    r"|\b(?:no|removed|deleted|dropped)(?: an?| the)?(?: old)? [`'\"]?$"
)


def in_text(text: str, exists: Callable[[str], bool]) -> list[str]:
    found = []
    text = text[:_LONGEST_TEXT]
    for match in _PATH.finditer(text):
        path = match[1].rstrip(".-").replace("\\", "/")
        if ("." in path or "/" in path) and _is_plainly_a_path(path, exists):
            clause = re.split(r"[.!?]\s|\n", text[: match.start()])[-1]
            if not re.search(_WANTS_IT_ABSENT, clause):
                found.append(path.rstrip("/"))
    return list(dict.fromkeys(found))[:_MOST]


def in_globs(patterns: Iterable[str]) -> list[str]:
    """The file that each names, or the folder to which it is confined."""
    found = []
    for glob in patterns:
        path = globs.base(glob).rstrip("/")
        if path and not path.startswith(("/", "!")) and ".." not in path.split("/"):
            found.append(path)
    return list(dict.fromkeys(found))


def _is_plainly_a_path(token: str, exists: Callable[[str], bool]) -> bool:
    top, slash, _ = token.partition("/")
    if slash and exists(top):
        return True
    is_a_site = bool(slash) and "." in top[1:]
    return not is_a_site and (token.endswith("/") or words.is_file_name(token))
