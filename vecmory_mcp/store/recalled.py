"""Which memories were ever recalled, and so are never pruned.

It is a list of ids that is only appended to. A hook takes no lock to write it, and it outlives
both a restored store and a deleted `activity.db`.
"""

import os
from collections.abc import Iterable
from pathlib import Path

FILE_NAME = "recalled.txt"


def ids(folder: Path) -> set[str]:
    try:
        return set((folder / FILE_NAME).read_text("utf-8", "replace").split())
    except FileNotFoundError:
        return set()


def add(folder: Path, memories: Iterable[str]) -> None:
    # Every recall comes here, so the file is opened only once.
    with open(folder / FILE_NAME, "a+b", opener=_open_privately) as file:
        file.seek(0)
        content = file.read().replace(b"\r", b"")  # earlier releases wrote CRLF on Windows
        if new := [id for id in memories if f"\n{id}\n".encode() not in content]:
            # The first line break ends whatever a full disk cut short.
            file.write(("\n" + "\n".join(new) + "\n").encode())


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
