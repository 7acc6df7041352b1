"""Reading the journal's entries: who did what, and when."""

import json
from dataclasses import dataclass

from vecmory_mcp.records import Source
from vecmory_mcp.store.database import Database

_ENTRIES = """
    SELECT id, at, action, source, way, session,
        (SELECT count(DISTINCT memory) FROM operations WHERE entry = journal.n),
        (SELECT memory FROM operations WHERE entry = journal.n ORDER BY n LIMIT 1),
        author, origin
    FROM journal"""
_LATEST = f"{_ENTRIES} ORDER BY n DESC LIMIT ?"
_LATEST_OF_SESSION = f"{_ENTRIES} WHERE session = ? ORDER BY n DESC LIMIT ?"
_NAMED = f"{_ENTRIES} WHERE id = :name OR session = :name AND action != 'revert' ORDER BY n DESC"
_ABOUT = f"""{_ENTRIES} WHERE n IN (
    SELECT entry FROM operations WHERE memory = :memory
    UNION SELECT entry FROM operations o WHERE target = :memory AND type = 'linked'
        AND json_extract(fields, '$.relation') = 'supersedes'
        AND EXISTS (SELECT 1 FROM links
                    WHERE memory = o.memory AND relation = 'supersedes' AND target = :memory))
    ORDER BY n"""
_ANONYMOUS_SINCE = """
    SELECT memory FROM (SELECT * FROM journal ORDER BY n DESC LIMIT 100) j
    CROSS JOIN operations ON entry = j.n
    WHERE at > ? AND session IS NULL AND way = 'mcp' AND type = 'said'"""


@dataclass(frozen=True)
class Entry:
    id: str
    at: str
    action: str
    source: Source
    way: str
    session: str | None
    size: int
    """How many memories it touched."""
    memory: str
    """The first of them."""
    author: str
    origin: str | None


class Journal:
    def __init__(self, db: Database) -> None:
        self._db = db

    def head(self) -> int:
        """Grows with every operation, whichever process applies it."""
        return int(self._db.value("SELECT coalesce(max(n), 0) FROM operations"))

    def latest(self, limit: int, session: str | None = None) -> list[Entry]:
        if session:
            return [Entry(*row) for row in self._db.rows(_LATEST_OF_SESSION, session, limit)]
        return [Entry(*row) for row in self._db.rows(_LATEST, limit)]

    def named(self, name: str) -> list[Entry]:
        """The entry with this id, or all that a session or import wrote; newest first."""
        return [Entry(*row) for row in self._db.rows(_NAMED, name=name)]

    def about(self, memory: str) -> list[Entry]:
        """The entries that changed a memory or superseded it, oldest first."""
        return [Entry(*row) for row in self._db.rows(_ABOUT, memory=memory)]

    def anonymous_since(self, at: str) -> list[str]:
        """The memories that an agent in no known session lately stored through a tool."""
        return self._db.column(_ANONYMOUS_SINCE, at)

    def reverted(self) -> dict[str, str]:
        """The entries that stand reverted, each with the revert that did it."""
        found: dict[str, str] = {}
        sql = "SELECT id, undoes FROM journal WHERE undoes IS NOT NULL ORDER BY n DESC"
        for revert, undoes in self._db.rows(sql):
            if revert not in found:  # or else a later one has taken it back
                found = dict.fromkeys(json.loads(undoes), revert) | found
        return found
