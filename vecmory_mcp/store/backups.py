"""Rotating copies of a store, and the way back from one."""

import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from vecmory_mcp import clock, home
from vecmory_mcp.errors import DamagedError, StoreError
from vecmory_mcp.records import Actor, Scope
from vecmory_mcp.store.store import BACKUPS, FILE_NAME, Store

KEPT = 3
_GROWTH = 1.25


def existing(folder: Path) -> list[Path]:
    """The backups of the store in a folder, newest first."""
    return sorted(folder.glob(BACKUPS), reverse=True)


def is_due(store: Store) -> bool:
    """Once a day if anything changed, and whenever the journal has grown by a quarter."""
    at, _, head = store.meta.get("backup").partition(" ")
    then, now = int(head or 0), store.journal.head()
    return now > then and (now >= then * _GROWTH or at < clock.ago(days=1))


def make(store: Store) -> None:
    """Copy a store if it is sound: damage must never rotate a good backup away."""
    store.db.check()
    head = store.journal.head()
    with (
        home.replacing(store.folder / "backups" / f"memory-{_stamp()}.db") as draft,
        closing(sqlite3.connect(draft)) as copy,
    ):
        try:
            store.db.connection.backup(copy)
        except sqlite3.Error as error:
            raise store.db.explain(error) from error
    store.meta.put("backup", f"{clock.now()} {head}")
    for old in existing(store.folder)[KEPT:]:
        old.unlink(missing_ok=True)


def erase(store: Store, ids: Sequence[str], actor: Actor) -> None:
    """Purge memories from every backup, so that restoring one cannot bring them back."""
    for leftover in store.folder.glob("backups/*.tmp*"):
        leftover.unlink(missing_ok=True)
    for path in existing(store.folder):
        try:
            with closing(Store(path, store.scope)) as backup:
                if backup.memories.by_id(ids):
                    backup.erase(ids, actor)
        except DamagedError:
            path.unlink()


def restore(folder: Path, scope: Scope) -> tuple[Path, Path]:
    """Set a damaged store aside and put its newest sound backup in place. Returns both."""
    backup = next((path for path in existing(folder) if _is_sound(path, scope)), None)
    if backup is None:
        raise StoreError(f"{folder} has no sound backup; move the folder away to start afresh")
    aside = folder / f"damaged-{_stamp()}"
    with home.replacing(folder / FILE_NAME) as draft:
        shutil.copyfile(backup, draft)
        home.make_folder(aside)
        for suffix in ("", "-wal", "-shm"):
            if (part := folder / f"{FILE_NAME}{suffix}").exists():
                part.rename(aside / part.name)
    with closing(Store(folder / FILE_NAME, scope)) as store:
        store.meta.begin_epoch()
    return backup, aside


def _is_sound(path: Path, scope: Scope) -> bool:
    try:
        with closing(Store(path, scope)) as backup:
            backup.db.check()
            return backup.journal.head() > 0
    except StoreError:
        return False


def _stamp() -> str:
    return clock.now().replace(":", "")
