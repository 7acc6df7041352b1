"""Which files a tool call changes, told from the names of the tool and of its arguments.

Any MCP server may bring editing tools, so there can be no list of them. The matchers in `hooks/`
let through the names that hold one of these verbs.
"""

import re
from collections.abc import Mapping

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
_MOST_FILES = 200


def changed_files(tool: str, arguments: Mapping[str, object]) -> list[str]:
    """`tool` is its own name, without its server's."""
    given = _with_plain_names(arguments)
    verb = _verb(tool)
    only_looks = given.get("dryrun") is True or given.get("command") in ("view", "read")
    if verb not in EDITING or only_looks:
        return []
    if verb == "copy":
        return _files(given, _DESTINATIONS)
    if verb in ("move", "rename"):
        return _files(given, _FILES | _ORIGINS | _DESTINATIONS)
    return _files(given, _FILES)


def _verb(tool: str) -> str:
    """The first one decides: `get_edit_history` reads."""
    words = (word.lower() for word in _WORD.findall(tool))
    return next((word for word in words if word in EDITING or word in _READING), "")


def _files(given: Mapping[str, object], names: frozenset[str]) -> list[str]:
    found: list[object] = []
    for name, value in given.items():
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):  # one of a batch of edits
                found += [v for key, v in _with_plain_names(item).items() if key in names]
            elif name in names:
                found.append(item)
    return [file for file in found if isinstance(file, str)][:_MOST_FILES]


def _with_plain_names(arguments: Mapping[str, object]) -> dict[str, object]:
    return {name.lower().replace("_", ""): value for name, value in arguments.items()}
