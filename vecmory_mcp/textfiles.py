"""Reads text and JSON as people and their editors save them."""

import codecs
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vecmory_mcp import limits
from vecmory_mcp.errors import InputError

_BETWEEN_VALUES = re.compile(r"[\s\ufeff]*")


def decode(data: bytes, errors: str = "strict") -> str:
    """UTF-8, UTF-16 or UTF-32 with any line ending, as text with plain newlines."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encoding = "utf-32"
    elif data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif 0 in data[:2] and any(data[:2]):
        encoding = "utf-16-le" if data[0] else "utf-16-be"
    else:
        encoding = "utf-8"
    return data.decode(encoding, errors).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read(path: Path, limit: int = limits.IMPORT) -> str:
    """The text of a file, or of standard input for `-`."""
    name = "standard input" if str(path) == "-" else str(path)
    try:
        if str(path) == "-":
            data = sys.stdin.buffer.read(limit + 1)
        else:
            limits.check(name, path.stat().st_size, limit, "bytes")
            with path.open("rb") as file:
                data = file.read(limit + 1)
        if len(data) > limit:  # a pipe, whose whole size is not known
            raise InputError(f"{name} is over the limit of {limit:,} bytes; split it up")
        return decode(data)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}, line {line}: not UTF-8 text; save it as UTF-8") from None


def json_values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Each value of JSON, JSON Lines or JSON pages run together, with the line it starts on."""
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            cause = "too large or deep"
            if isinstance(error, json.JSONDecodeError):
                # In JSON Lines, a line that was cut short is only noticed on the next.
                is_spread = text.startswith(("[", "{\n"), start)
                line, cause = error.lineno if is_spread else line, error.msg
            raise InputError(f"{name}, line {line}: not valid JSON ({cause})") from None
        yield line, value
