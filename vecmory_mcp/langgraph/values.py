"""What a value passes before it is stored: it is JSON, within the limits, and has no secret."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from vecmory_mcp import limits
from vecmory_mcp.errors import InputError
from vecmory_mcp.redaction.fields import redact_field

_LABELS = ("name", "key", "label", "type", "attribute", "predicate")


def cleaned(value: object) -> dict[str, Any]:
    """A copy that equals the value, but for its secrets. What would not come back is refused."""
    if not isinstance(value, Mapping):
        raise InputError(f"a value must be a dict, not {type(value).__name__}")
    _Inspection().visit(value, "value", depth=0)
    return _redacted_object(value, own_name="")


class _Inspection:
    def __init__(self) -> None:
        self._size = 0

    def visit(self, part: object, where: str, depth: int) -> None:
        limits.check("the value", depth, limits.ITEM_DEPTH, "levels")
        match part:
            case str():
                self._count(len(part) + 1)
            case float() if not math.isfinite(part):
                raise InputError(f"{where} is {part}, which JSON cannot hold")
            case int() if part.bit_length() > 10_000:  # Python refuses to print much more
                raise InputError(f"{where} is too large a number; give it as a string")
            case None | int() | float():
                self._count(len(json.dumps(part)))
            case list():
                self._count(2)
                for element in part:
                    self.visit(element, where, depth + 1)
            case Mapping():
                self._count(2)
                for name, field in part.items():
                    if not isinstance(name, str):
                        kind = type(name).__name__
                        raise InputError(f"{where} has a key of type {kind}; JSON's are strings")
                    self._count(len(name))
                    self.visit(field, f"the field {name[:40]!r}", depth + 1)
            case _:
                raise InputError(
                    f"{where} holds a {type(part).__name__}, which would not come back as it is; "
                    "use dicts, lists, strings, numbers, booleans and None"
                )

    def _count(self, characters: int) -> None:
        self._size += characters
        limits.check("the value", self._size, limits.ITEM, "or more characters")


def _redacted(part: object, name: str, nearby: Sequence[str]) -> object:
    match part:
        case str():
            return redact_field(part, name, nearby)
        case list():
            return [_redacted(element, name, nearby) for element in part]
        case Mapping():
            return _redacted_object(part, name)
    return part


def _redacted_object(fields: Mapping[str, object], own_name: str) -> dict[str, Any]:
    labels = _labels(fields)
    found: dict[str, Any] = {}
    for name, field in fields.items():
        shown = redact_field(name)
        while shown != name and (shown in found or shown in fields):
            shown += "_"  # two secrets must not become one key
        if name.lower() == "value":  # as in {"name": "DB_PASSWORD", "value": ...}
            given = labels.get("name") or labels.get("key") or own_name
            found[shown] = _redacted(field, given, list(labels.values()))
        elif name.lower() == "object":  # as in a triple
            found[shown] = _redacted(field, name, list(labels.values()))
        else:
            found[shown] = _redacted(field, name, [] if _is_id(name) else [own_name])
    return found


def _labels(fields: Mapping[str, object]) -> dict[str, str]:
    """The fields that say what a neighbour holds."""
    return {
        name.lower(): field
        for name, field in fields.items()
        if name.lower() in _LABELS and isinstance(field, str)
    }


def _is_id(name: str) -> bool:
    """An id looks random too, but it is no secret that a secret has one."""
    return name.lower() == "id" or name.endswith(("_id", "Id"))
