"""Copies of databases that other processes may be writing to."""

import sqlite3
from contextlib import closing
from pathlib import Path

from vecmory_mcp import home
from vecmory_mcp.errors import StoreError


def copy_databases(folder: Path, to: Path) -> None:
    """Without `Database`, which would migrate the originals."""
    for path in folder.glob("*.db"):
        home.make_file(to / path.name)
        try:
            with (
                closing(sqlite3.connect(path)) as original,
                closing(sqlite3.connect(to / path.name)) as copy,
            ):
                original.backup(copy)
        except sqlite3.Error as error:
            raise StoreError(f"{path} cannot be copied ({error}); run `vecmory doctor`") from error
