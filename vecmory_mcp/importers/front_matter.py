"""When a host loads a rule file, by what its front matter says.

It looks like YAML but often is none: Cursor writes `globs: *.ts, *.tsx`, which a parser refuses.
"""

import re

_FIELD = re.compile(r"(?m)^[ \t]*[\"']?([\w-]+)[\"']?[ \t]*:(.*(?:\n(?![ \t]*[\w-]+[ \t]*:).*)*)")
_COMMENT = re.compile(r"(?m)(?:^|\s)#.*$")
_ITEM = re.compile(r"(?:\{[^{}\n]*\}|[^,\n])+")
_PLACES = ("globs", "paths", "applyto")
_NOTHING = ("", "null", "~", "|", ">", "|-", ">-")


def always_applies(front: str) -> bool:
    return _fields(front).get("alwaysapply", "").strip("\"'").lower() in ("true", "yes")


def globs(front: str) -> list[str]:
    fields = _fields(front)
    return [glob for name in _PLACES for glob in _items(fields.get(name, ""))]


def _fields(front: str) -> dict[str, str]:
    return {name.lower(): _COMMENT.sub("", value).strip() for name, value in _FIELD.findall(front)}


def _items(value: str) -> list[str]:
    if value.startswith("[") and value.endswith("]"):
        value = value[1:-1]
    items = [item.strip().removeprefix("- ").strip(" \t\"'") for item in _ITEM.findall(value)]
    return [item for item in items if item.lower() not in _NOTHING]
