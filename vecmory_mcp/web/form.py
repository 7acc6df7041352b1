"""The fields of a memory's form: what they show of a draft, and the draft that they stand for."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from vecmory_mcp import clock, invisible
from vecmory_mcp.admission import drafts
from vecmory_mcp.errors import InputError
from vecmory_mcp.records import GUARD_FIELDS, KINDS, SCOPES, Draft, Scope, one_of

Values = dict[str, str]

# In the order of checking: each field comes after those that it rests on.
LABELS = {
    "text": "Text",
    "kind": "Kind",
    "scope": "Holds in",
    "private": "Sharing",
    "paths": "Files and folders",
    "key": "Key",
    "expires": "Last day",
    "avoid": "Stop these commands or paths",
    "unless": "Except with",
    "avoid_text": "Stop this exact text",
    "avoid_pattern": "Point out added lines that match",
    "requires": "This command must pass",
    "before": "Before these commands",
    "check_paths": "Check only these files",
}
_LISTS = ("paths", "check_paths")
_OF_MANY_LINES = ("text", *_LISTS)
_NEEDS = {
    "unless": ("avoid",),
    "before": ("requires",),
    "check_paths": ("avoid_pattern", "requires"),
}
# How the product's own refusals name a field. After "and", one quotes what the person typed.
_FIELD_NAME = re.compile(rf"(?<!and )`({'|'.join(LABELS)})`|^(avoid_pattern)\b")


def shown(draft: Draft, scope: Scope) -> Values:
    """Exactly as a browser sends it back."""
    values = {name: getattr(draft, name, None) or "" for name in LABELS}
    values |= {name: "\n".join(getattr(draft, name)) for name in _LISTS}
    values["scope"] = scope
    values["private"] = "private" if draft.private else "shared"
    values["expires"] = clock.day(draft.expires) if draft.expires else ""
    return tidied(values)


def tidied(sent: Mapping[str, str]) -> Values:
    """Without the differences that nobody can see on the page."""
    values = {}
    for name in LABELS:
        lines = re.split(r"\r\n?|\n", invisible.removed(sent[name]))
        if name in _LISTS:
            lines = [line.strip() for line in lines if line.strip()]
        value = ("\n" if name in _OF_MANY_LINES else " ").join(lines)
        is_exact = name == "avoid_pattern" and value.strip()  # its spaces are part of it
        values[name] = value if is_exact else value.strip()
    return values


def marks(values: Values) -> list[str]:
    """A digest of each field, by which a form knows what it was opened with."""
    return [mark(values[name]) for name in LABELS]


def mark(value: str) -> str:
    return hashlib.sha256(value.encode(errors="replace")).hexdigest()[:12]


def read(values: Values) -> tuple[Draft, Scope, Values]:
    """The draft as it would be stored, its scope, and why each field left out of it is refused."""
    draft, scope, refusals = Draft("…"), SCOPES[0], Values()
    for name in LABELS:
        if any(other in refusals for other in _NEEDS.get(name, ())):
            continue
        try:
            if name == "scope":
                scope = one_of(SCOPES, values[name], "the choice")
            else:
                draft = drafts.cleaned(replace(draft, **{name: _value(name, values)}))
        except InputError as error:
            refusals[name] = _in_the_pages_words(str(error), name)
    return draft, scope, refusals


def _in_the_pages_words(refusal: str, own: str) -> str:
    names = {name: f"“{label}”" for name, label in LABELS.items()} | {own: "this field"}
    return _FIELD_NAME.sub(lambda found: names[found[1] or found[2]], refusal)


def _value(name: str, values: Values) -> Any:
    value = values[name]
    if value and name in GUARD_FIELDS and values["kind"] != "correction":
        raise InputError("only a correction can have this; choose that kind, or clear this field")
    if value and name in _NEEDS and not any(values[other] for other in _NEEDS[name]):
        others = " or ".join(f"`{other}`" for other in _NEEDS[name])
        raise InputError(f"this does nothing without {others}; fill that in, or clear this field")
    if name in _LISTS:
        return tuple(value.split("\n")) if value else ()
    match name:
        case "text":
            return value
        case "kind":
            return one_of(KINDS, value, "the kind")
        case "private":
            return one_of(("shared", "private"), value, "the choice") == "private"
        case "expires" if value:
            if (end := clock.parse(value, end_of_day=True, is_local=True)) < clock.now():
                raise InputError("that day is past, so the memory would never hold")
            return end
    return value or None
