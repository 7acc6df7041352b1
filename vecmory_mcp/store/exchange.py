"""What a store keeps about its team: which memories are shared, and what waits to be pushed."""

import hmac
import re
from collections.abc import Iterable

from vecmory_mcp.store.database import Database
from vecmory_mcp.store.meta import Meta

ALIAS = re.compile(r"team-[0-9a-f]{24}")
_MOST_SKIPPED = 100

_BIRTH = """
    SELECT o.n, j.way, j.origin FROM operations o JOIN journal j ON j.n = o.entry
    WHERE o.memory = ? AND o.type = 'added' ORDER BY o.n LIMIT 1"""
_WAS_IN_FORCE = """
    SELECT 1 FROM operations WHERE memory = ? AND 'active' IN (
        json_extract(fields, '$.state'),
        iif(json_extract(fields, '$.field') = 'state', json_extract(fields, '$.value'), NULL))"""
_TRIM_SKIPPED = "DELETE FROM team_skipped WHERE rowid <= (SELECT max(rowid) FROM team_skipped) - ?"


class Exchange:
    def __init__(self, db: Database, meta: Meta) -> None:
        self._db = db
        self._meta = meta

    def start_afresh(self) -> None:
        with self._db.transaction():
            self._db.run("DELETE FROM team_memories")
            self._db.run("DELETE FROM team_outbox")
            self.clear_skipped()

    def is_shared(self, memory: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM team_memories WHERE id = ?", memory))

    def mark_shared(self, memory: str) -> None:
        self._db.run("INSERT OR IGNORE INTO team_memories VALUES (?)", memory)

    def birth(self, memory: str) -> tuple[int, str, str | None]:
        """The number, way and origin of the operation that added a memory."""
        [(number, way, origin)] = self._db.rows(_BIRTH, memory)
        return number, way, origin

    def was_in_force(self, memory: str) -> bool:
        return bool(self._db.value(_WAS_IN_FORCE, memory))

    def enqueue(self, numbers: Iterable[int]) -> None:
        self._db.run_many("INSERT OR IGNORE INTO team_outbox VALUES (?)", [(n,) for n in numbers])

    def dequeue(self, numbers: Iterable[int]) -> None:
        with self._db.transaction():
            self._db.run_many("DELETE FROM team_outbox WHERE n = ?", [(n,) for n in numbers])

    def queued(self, most: int = -1) -> list[int]:
        return self._db.column("SELECT n FROM team_outbox ORDER BY n LIMIT ?", most)

    def alias(self, name: str) -> str:
        """Stands for a session or an occasion. Without this store's secret it tells nothing."""
        if ALIAS.fullmatch(name):
            return name
        secret = self._meta.get("secret").encode()
        alias = f"team-{hmac.digest(secret, name.encode(errors='replace'), 'sha256').hex()[:24]}"
        self._db.run("INSERT OR IGNORE INTO team_aliases VALUES (?, ?)", alias, name)
        return alias

    def behind(self, alias: str) -> str:
        """An occasion of ours that comes back must not count a second time."""
        return str(self._db.value("SELECT name FROM team_aliases WHERE alias = ?", alias) or alias)

    def skip(self, line: str) -> None:
        self._db.run("INSERT OR IGNORE INTO team_skipped VALUES (?)", line)
        self._db.run(_TRIM_SKIPPED, _MOST_SKIPPED)

    def skipped(self) -> list[str]:
        return self._db.column("SELECT line FROM team_skipped ORDER BY rowid")

    def clear_skipped(self) -> None:
        self._db.run("DELETE FROM team_skipped")
