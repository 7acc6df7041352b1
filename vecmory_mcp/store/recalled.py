"""Which memories were ever recalled, and so are never pruned.

It is a list of ids that is only appended to. A hook takes no lock to write it, and it outlives
both a restored store and a deleted `activity.db`.
"""

from collections.abc import Iterable
from pathlib import Path

from vecmory_mcp import home

FILE_NAME = "recalled.txt"


def ids(folder: Path) -> set[str]:
    return set(_content(folder).split())


def add(folder: Path, memories: Iterable[str]) -> None:
    content = _content(folder)
    if new := [id for id in memories if f"\n{id}\n" not in content]:
        home.make_file(folder / FILE_NAME)
        # The first line break ends whatever a full disk cut short.
        with (folder / FILE_NAME).open("a", encoding="utf-8") as file:
            file.write("\n" + "\n".join(new) + "\n")


def _content(folder: Path) -> str:
    try:
        return (folder / FILE_NAME).read_text("utf-8", "replace")
    except FileNotFoundError:
        return ""
