"""The objects in an imported JSON file, and errors that say where the fault is."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vecmory_mcp import textfiles
from vecmory_mcp.errors import InputError

Fields = dict[str, Any]


def read(path: Path, envelopes: tuple[str, ...] = ()) -> Iterator[tuple[str, Fields]]:
    """Each object with its place, whether it stands alone, in lists or under an envelope's key."""
    if not (text := textfiles.read(path)).strip():
        raise InputError(f"{path} is empty; the command that wrote it may have failed")
    for line, value in textfiles.json_values(text, str(path)):
        for position, item in enumerate(_unpacked(value, envelopes), 1):
            place = f"{path}, line {line}" + ("" if item is value else f", item {position}")
            with at(place):
                fields = fields_of(item)
            yield place, fields


def fields_of(value: Any) -> Fields:
    """Without nulls, and under plain names: `created_at` and `createdAt` are `createdat`."""
    if not isinstance(value, dict):
        raise InputError("a JSON object was expected")
    return {_plain(name): item for name, item in value.items() if item is not None}


def required(fields: Fields, name: str) -> Any:
    if name not in fields:
        raise InputError(f"`{name}` is missing")
    return fields[name]


@contextmanager
def at(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}; nothing was imported") from None


def _unpacked(value: Any, envelopes: tuple[str, ...]) -> Iterator[Any]:
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, list):
            waiting += reversed(item)
        elif isinstance(item, dict) and (names := [n for n in item if _plain(n) in envelopes]):
            waiting.append(item[names[0]])
        else:
            yield item


def _plain(name: str) -> str:
    return name.lower().replace("_", "").strip()
