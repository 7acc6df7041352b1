"""Reads text as people and their editors save it."""

import codecs
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from vecmory_mcp import limits
from vecmory_mcp.errors import InputError

_PIECE = 2**18


def decode(data: bytes, errors: str = "strict") -> str:
    """UTF-8, UTF-16 or UTF-32 with any line ending, as text with plain newlines."""
    text = data.decode(_encoding(data), errors)
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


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


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """A file to import, or standard input for `-`."""
    if str(path) == "-":
        yield sys.stdin.buffer
        return
    try:
        limits.check(str(path), path.stat().st_size, limits.IMPORT, "bytes")
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    with file:
        yield file


def pieces(file: IO[bytes], longest: int = _PIECE) -> Iterator[str]:
    """Each line, a long one in several pieces. A byte that is no text becomes a lone surrogate."""
    buffered = io.BufferedReader(file)  # type: ignore[type-var]
    text = io.TextIOWrapper(buffered, _encoding(buffered.peek(4)), "surrogateescape")
    try:
        while piece := text.readline(longest):
            yield piece.lstrip("\ufeff")
    finally:
        if not file.closed:
            text.detach().detach()  # the file is its opener's to close


def _encoding(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if 0 in start[:2] and any(start[:2]):
        return "utf-16-le" if start[0] else "utf-16-be"
    return "utf-8"
