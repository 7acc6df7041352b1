"""The objects in an imported JSON file, and errors that say where the fault is."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vecmory_mcp import limits, textfiles
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers.json_stream import JsonStream, plain

Fields = dict[str, Any]


class Room:
    """Bounds what an import holds, which is all that it takes from its files."""

    def __init__(self) -> None:
        self._items = self._characters = 0

    def take(self, text: str) -> None:
        self._items += 1
        self._characters += len(text)
        if self._items > limits.IMPORTED_ITEMS or self._characters > limits.IMPORTED_TEXT:
            raise InputError(
                f"one import holds up to {limits.IMPORTED_ITEMS:,} items and "
                f"{limits.IMPORTED_TEXT:,} characters of text, so import it in parts"
            )


def read(path: Path, envelopes: tuple[str, ...] = ()) -> Iterator[tuple[str, Fields]]:
    with textfiles.opened(path) as file:
        yield from objects(JsonStream(file, str(path), envelopes))


def objects(stream: JsonStream) -> Iterator[tuple[str, Fields]]:
    """Each with its place."""
    for place, item in stream:
        with at(place):
            fields = fields_of(item)
        yield place, fields


def fields_of(value: Any) -> Fields:
    """Without nulls, and under plain names: `created_at` and `createdAt` are `createdat`."""
    if not isinstance(value, dict):
        raise InputError("a JSON object was expected")
    return {plain(name): item for name, item in value.items() if item is not None}


def listed(fields: Fields, name: str) -> list[Any]:
    if not isinstance(items := fields.get(name, []), list):
        raise InputError(f"`{name}` must be a list")
    return items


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
