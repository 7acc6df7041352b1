"""What a tool call reads and changes, told from the names of the tool and of its arguments.

Any MCP server may bring editing tools, so there can be no list of them. The matchers in `hooks/`
let through the names that hold one of these verbs.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from vecmory_mcp import limits
from vecmory_mcp.conversations.event import Edit

EDITING = frozenset(
    {"write", "edit", "editor", "replace", "patch", "create", "update", "insert", "append"}
    | {"modify", "save", "delete", "remove", "move", "rename", "copy"}
)
_READING = frozenset({"read", "get", "list", "view", "show", "preview"})
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# In lower case and without underscores, as `file_path` is also written `filePath`.
_FILES = frozenset(
    {"path", "paths", "file", "files", "filepath", "filepaths", "filename", "relativepath"}
    | {"absolutepath", "notebookpath", "pathinproject", "targetfile"}
)
_ORIGINS = frozenset({"source", "sourcepath", "src", "oldpath", "from"})
_DESTINATIONS = frozenset(
    {"destination", "destinationpath", "dest", "dst", "newpath", "target", "targetpath", "to"}
)
_OLD = ("oldstring", "oldstr", "oldtext", "oldcontent", "search", "find", "needle")
_NEW = ("newstring", "newstr", "newtext", "newcontent", "replace", "replacement", "repl")
_WHOLE = ("content", "contents", "filetext", "text")
_EVERYWHERE = ("replaceall", "allowmultiple", "allowmultipleoccurrences")
_PART_OF_FILE = frozenset(
    {"line", "lines", "range", "symbol", "cell", "startline", "linenumber", "insertline"}
)
# What a command reads is only a hint, and not worth loading a shell parser for.
_SHOWING = (
    r"(?:^|[;&|\n(]|-l?c [\"']) *(?:cat|nl|head|tail|bat|less|more|sed(?! -i)|Get-Content) "
    r"((?:'[^'\n]*'|[^;&|<>\n)])*+)(?:(?<= 2)|(?![<>]))"
)
_MOVE_FIRST = r"""\s*cd +["']?([^"'&;\n]+?)["']? *(?:&&|;|\n)"""
_CHARACTERS_READ = 2_000
MOST_FILES = 200
_LONGEST_PATH = 4_096


def changed_files(tool: str, arguments: Mapping[str, object]) -> tuple[Path, ...]:
    """`tool` is its own name, without its server's."""
    given = _with_plain_names(arguments)
    verb = _verb(tool)
    only_looks = given.get("dryrun") is True or given.get("command") in ("view", "read")
    if verb not in EDITING or only_looks:
        return ()
    if verb == "copy":
        return _files(given, _DESTINATIONS)
    if verb in ("move", "rename"):
        return _files(given, _FILES | _ORIGINS | _DESTINATIONS)
    return _files(given, _FILES)


def read_files(tool: str, arguments: Mapping[str, object]) -> tuple[Path, ...]:
    given = _with_plain_names(arguments)
    reads = _verb(tool) in ("read", "view") or given.get("command") in ("view", "read")
    return _files(given, _FILES) if reads else ()


def shown_by(command: str, folder: Path) -> tuple[Path, ...]:
    """The files that a shell command prints, as `cat` and `sed -n` do."""
    arguments = " ".join(re.findall(_SHOWING, command[:_CHARACTERS_READ]))
    if not arguments:
        return ()
    folder /= folder_moved_to(command)
    named = (folder / word.strip("\"'") for word in re.findall(r"""'.*?'|".*?"|\S+""", arguments))
    return tuple(filter(os.path.isfile, named))


def folder_moved_to(command: str) -> str:
    moved = re.match(_MOVE_FIRST, command[:_CHARACTERS_READ])
    return moved[1] if moved else ""


def changes(tool: str, arguments: Mapping[str, object]) -> tuple[Edit, ...]:
    """The texts are whole, as they will be in the file. A call that does not tell them has none."""
    if not changed_files(tool, arguments):
        return ()
    given = _with_plain_names(arguments)
    batch = [
        given | _with_plain_names(item)
        for value in given.values()
        if isinstance(value, list)
        for item in value
        if isinstance(item, dict)
    ]
    found = (_change(tool, each) for each in batch or [given])
    return tuple(edit for edit in found if edit and len(edit.new) <= limits.SOURCE_FILE)


def encodable(text: str) -> str:
    """JSON can hold half a character."""
    return text.encode(errors="replace").decode()


def _change(tool: str, given: Mapping[str, object]) -> Edit | None:
    named = {name: value for name, value in given.items() if isinstance(value, str)}
    if not (files := _files(named, _FILES)) or given.get("mode") == "regex":
        return None
    old, new = _text(given, _OLD), _text(given, _NEW)
    if old is not None:
        count = given.get("expectedreplacements")
        several = isinstance(count, int) and count > 1
        everywhere = several or any(given.get(name) is True for name in _EVERYWHERE)
        return Edit(files[0], old, new or "", everywhere)
    whole, verb = _text(given, _WHOLE), _verb(tool)
    if whole is None or _PART_OF_FILE & {*given, *_words(tool)}:
        return None
    if "append" in (verb, given.get("mode")) or given.get("append") is True:
        return Edit(files[0], "", whole, at_end=True)
    writes = verb in ("write", "create", "save", "update") or given.get("command") == "create"
    return Edit(files[0], None, whole) if writes else None


def _text(given: Mapping[str, object], names: tuple[str, ...]) -> str | None:
    texts = (encodable(value) for value in map(given.get, names) if isinstance(value, str))
    return next(texts, None)


def _words(tool: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(tool)]


def _verb(tool: str) -> str:
    """The first one decides: `get_edit_history` reads."""
    return next((word for word in _words(tool) if word in EDITING or word in _READING), "")


def _files(given: Mapping[str, object], names: frozenset[str]) -> tuple[Path, ...]:
    found: list[object] = []
    for name, value in given.items():
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):  # one of a batch of edits
                found += [v for key, v in _with_plain_names(item).items() if key in names]
            elif name in names:
                found.append(item)
    files = [file.strip() for file in found if isinstance(file, str)][:MOST_FILES]
    return tuple(as_path(file) for file in files if file)


def as_path(name: str) -> Path:
    return Path(encodable(name[:_LONGEST_PATH]).replace("\0", ""))


def _with_plain_names(arguments: Mapping[str, object]) -> dict[str, object]:
    return {name.lower().replace("_", ""): value for name, value in arguments.items()}
