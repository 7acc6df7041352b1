"""Reads JSON, JSON Lines or JSON pages run together, holding one item at a time."""

import re
from collections.abc import Iterator
from typing import IO, Any

import ijson

from vecmory_mcp import limits, textfiles
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers.json_constants import ConstantsAsNull

_DEEPEST = 200
# Python and JavaScript write half of an emoji that was cut in two, which the parser mishandles.
_ESCAPE = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..(?=.{6}|.*[\n\"])", re.I)


class JsonStream:
    """The items of a file, whether they stand alone, in lists or under an envelope's key."""

    def __init__(self, file: IO[bytes], name: str, envelopes: tuple[str, ...] = ()) -> None:
        self.envelopes: list[dict[str, Any]] = []
        """The numbers and texts that stood beside each envelope's items, such as a total."""
        self._name = name
        self._envelope_keys = envelopes
        self._events = self._parse(file)
        self._line = self._first_line = 1
        self._is_one_a_line = False
        self._held = 0

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        """Each item with its place."""
        is_empty = True
        for event, value in self._events:
            is_empty, self._first_line = False, self._line
            for position, (item, is_alone) in enumerate(self._items(event, value, 0), 1):
                place = f"{self._name}, line {self._first_line}"
                yield place if is_alone else f"{place}, item {position}", item
                self._held = 0
            self._is_one_a_line = False
        if is_empty:
            raise InputError(f"{self._name} is empty; the command that wrote it may have failed")

    def _items(self, event: str, value: Any, depth: int) -> Iterator[tuple[Any, bool]]:
        self._check(depth)
        if event == "start_array":
            for inner, content in self._until("end_array"):
                yield from self._items(inner, content, depth + 1)
        elif event == "start_map":
            yield from self._object_or_envelope(depth)
        else:
            yield value, depth == 0

    def _object_or_envelope(self, depth: int) -> Iterator[tuple[Any, bool]]:
        fields: dict[str, Any] = {}
        is_envelope = False
        for _, key in self._until("end_map"):
            if depth == 0 and not fields:
                self._is_one_a_line = self._line == self._first_line
            event, value = next(self._events)
            if plain(key) in self._envelope_keys and event in ("start_array", "start_map"):
                is_envelope = True
                yield from self._items(event, value, depth + 1)
            elif is_envelope and event in ("start_array", "start_map"):
                self._skip()
            else:
                fields[key] = self._built(event, value, depth + 1)
        if is_envelope:
            self.envelopes.append({k: v for k, v in fields.items() if isinstance(v, int | str)})
        else:
            yield fields, depth == 0

    def _built(self, event: str, value: Any, depth: int) -> Any:
        if event == "start_array":
            self._check(depth)
            return [self._built(inner, v, depth + 1) for inner, v in self._until("end_array")]
        if event == "start_map":
            self._check(depth)
            fields = {}
            for _, key in self._until("end_map"):
                inner, content = next(self._events)
                fields[key] = self._built(inner, content, depth + 1)
            return fields
        return value

    def _skip(self) -> None:
        unclosed = 1
        while unclosed:
            event, _ = next(self._events)
            unclosed += event.startswith("start_") - event.startswith("end_")
            self._held = 0

    def _until(self, end: str) -> Iterator[tuple[str, Any]]:
        return iter(self._events.__next__, (end, None))

    def _check(self, depth: int) -> None:
        if depth > _DEEPEST:
            raise self._invalid("too large or deep")

    def _parse(self, file: IO[bytes]) -> Iterator[tuple[str, Any]]:
        """The parser is fed by lines, as it does not count them."""
        events = ijson.sendable_list()
        parser = ijson.basic_parse_coro(events, multiple_values=True)
        constants = ConstantsAsNull()
        size, is_blank = 0, True
        try:
            for piece in textfiles.pieces(file):
                size += len(piece)
                self._held += len(piece)
                self._check_sizes(size)
                is_blank = is_blank and not piece.strip()
                text = constants.replaced(_ESCAPE.sub(lambda found: found[1] or "?", piece))
                if text:  # an empty one would end the parse
                    parser.send(text.encode())
                yield from events
                events.clear()
                self._line += piece.endswith("\n")
            if constants.held_back:
                parser.send(constants.held_back.encode())
            if not is_blank:
                parser.close()
            yield from events
        except UnicodeError:
            raise InputError(
                f"{self._name}, line {self._line}: not UTF-8 text; "
                "save it as UTF-8, or unpack it if it is compressed"
            ) from None
        except (SystemError, ArithmeticError):  # how the parser fails on thousands of digits
            raise self._invalid("a number is too large") from None
        except ijson.JSONError as error:
            yield from events  # they tell in which value the fault is
            cause = error.args[0]
            if isinstance(cause, bytes):
                cause = cause.decode(errors="replace")
            raise self._invalid(cause.partition("\n")[0].rstrip(".")) from None

    def _check_sizes(self, size: int) -> None:
        if size > limits.IMPORT:  # a pipe or an archive, whose size was not known
            raise InputError(f"{self._name} is over the limit of {limits.IMPORT:,} bytes")
        if self._held > limits.IMPORTED_ITEM:
            raise InputError(
                f"{self._name}, line {self._line}: one item is over the limit of "
                f"{limits.IMPORTED_ITEM:,} characters; shorten it or take it out"
            )

    def _invalid(self, cause: str) -> InputError:
        # In JSON Lines, a line that was cut short is only noticed on the next.
        line = self._first_line if self._is_one_a_line else self._line
        return InputError(f"{self._name}, line {line}: not valid JSON ({cause})")


def plain(name: str) -> str:
    """`created_at` and `createdAt` are both `createdat`."""
    return name.lower().replace("_", "").strip()
