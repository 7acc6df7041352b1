"""A store's own bookkeeping: its model, the state of its caches, where imports stopped."""

from vecmory_mcp.records import new_id
from vecmory_mcp.store.database import Database

TEAM_PROGRESS = "team"
"""The name of how far the store has come with its team."""
FOLLOWED_AT = "followed at"
"""The name of when the server last began an import, whose vectors it is to fill in."""


class Meta:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, name: str) -> str:
        return str(self._db.value("SELECT value FROM meta WHERE name = ?", name) or "")

    def put(self, name: str, value: str) -> None:
        self._db.run("REPLACE INTO meta VALUES (?, ?)", name, value)

    def epoch(self) -> str:
        """Within one epoch, keywords and vectors are only appended to, so caches stay valid."""
        return self.get("epoch")

    def begin_epoch(self) -> None:
        self.put("epoch", new_id())

    def replica(self) -> str:
        """Names this copy of the store in the operations that are made in it."""
        return self.get("replica")

    def begin_replica(self) -> None:
        self.put("replica", new_id())

    def clock(self) -> int:
        """The highest of any operation in the journal."""
        return int(self.get("clock") or 0)

    def advance_clock(self, clock: int) -> None:
        self.put("clock", str(max(clock, self.clock())))

    def bookmark(self, source: str) -> str:
        return self.get(f"bookmark:{source}")

    def has_bookmark_with(self, part: str) -> bool:
        sql = "SELECT 1 FROM meta WHERE name LIKE 'bookmark:%' AND instr(name, ?)"
        return bool(self._db.value(sql, part))

    def put_bookmark(self, source: str, place: str) -> None:
        self.put(f"bookmark:{source}", place)

    def drop_bookmarks(self) -> None:
        self._db.run("DELETE FROM meta WHERE name LIKE 'bookmark:%'")
