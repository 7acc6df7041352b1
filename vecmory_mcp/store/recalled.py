"""Which memories were ever recalled, and so are never pruned.

It is a list of ids that is only appended to. A hook takes no lock to write it, and it outlives
both a restored store and a deleted `activity.db`.
"""

from collections.abc import Iterable
from pathlib import Path

from vecmory_mcp import home

FILE_NAME = "recalled.txt"


def ids(folder: Path) -> set[str]:
    return set(_content(folder / FILE_NAME).decode("utf-8", "replace").split())


def add(folder: Path, memories: Iterable[str]) -> None:
    path = folder / FILE_NAME
    content = _content(path)
    if new := [id for id in memories if f"\n{id}\n".encode() not in content]:
        if not content:
            home.make_file(path)
        # The first line break ends whatever a full disk cut short.
        with path.open("ab") as file:
            file.write(("\n" + "\n".join(new) + "\n").encode())


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes().replace(b"\r", b"")  # earlier releases wrote CRLF on Windows
    except FileNotFoundError:
        return b""
