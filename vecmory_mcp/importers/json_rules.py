"""The statements of a rules file that is written as JSON, as many a `.cursorrules` is."""

import json
from collections.abc import Iterator
from typing import Any

from vecmory_mcp.importers import markdown
from vecmory_mcp.importers.markdown import Statement

_SAY_NOTHING = ("rule", "rules", "instructions", "text", "description", "content", "message")
_NAMES = ("name", "title", "category")
_BOOKKEEPING = ("id", "version", "$schema", "severity", "priority")
_FEWEST_WORDS = 3


def statements(text: str) -> list[Statement]:
    """Empty if it is not JSON."""
    try:
        value = json.loads(text, strict=False)
        return list(_within(value, ())) if isinstance(value, list | dict) else []
    except (ValueError, RecursionError):
        return []


def _within(value: Any, context: tuple[str, ...]) -> Iterator[Statement]:
    if isinstance(value, dict):
        yield from _fields(value, context)
    elif isinstance(value, list) and context and value and all(map(_is_term, value)):
        yield Statement(context, ", ".join(value))
    elif isinstance(value, list):
        for item in value:
            yield from _within(item, context)
    elif isinstance(value, str):
        yield from markdown.statements(value, context[-2:])
    elif value is not None and context:
        yield Statement(context[-2:], json.dumps(value))


def _fields(fields: dict[str, Any], context: tuple[str, ...]) -> Iterator[Statement]:
    told = {key: value for key, value in fields.items() if key.lower() not in _BOOKKEEPING}
    name = next((key for key in _NAMES if isinstance(told.get(key), str)), None)
    if name and len(told) > 1:
        context = (*context, told.pop(name))
    for key, value in told.items():
        label = () if key.lower() in _SAY_NOTHING else (key.replace("_", " "),)
        yield from _within(value, context + label)


def _is_term(value: Any) -> bool:
    if not isinstance(value, str):
        return False
    return len(value.split()) < _FEWEST_WORDS and not markdown.ORDER.search(value)
