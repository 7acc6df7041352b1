"""Reading the journal's entries: who did what, and when."""

import json
from dataclasses import dataclass

from vecmory_mcp.records import Source
from vecmory_mcp.store.database import Database

_ENTRIES = """
    SELECT id, at, action, source, way, session,
        (SELECT count(DISTINCT memory) FROM operations WHERE entry = journal.n),
        (SELECT memory FROM operations
         WHERE n = (SELECT min(n) FROM operations WHERE entry = journal.n)),
        author, origin
    FROM journal"""
_LATEST = f"{_ENTRIES} ORDER BY n DESC LIMIT ?"
_LATEST_OF_SESSION = f"""{_ENTRIES} WHERE session IN (:session, lower(:session))
    ORDER BY n DESC LIMIT :limit"""
_LATEST_WITH_RUNS_FOLDED = f"""{_ENTRIES}
    WHERE way NOT IN ('import', 'reflection') OR session IS NULL
        OR n = (SELECT max(n) FROM journal run WHERE run.session = journal.session)
    ORDER BY n DESC LIMIT ?"""
# Our own ids are in lower case, however they are typed. A host's session may be in any.
_HAS_NAME = "id = lower(:name) OR session IN (:name, lower(:name)) AND action != 'revert'"
_NAMED = f"{_ENTRIES} WHERE {_HAS_NAME} ORDER BY n DESC"
_BY_TEAMMATE = f"""{_ENTRIES} WHERE way = 'team' AND lower(author) = lower(?) AND action != 'settle'
    ORDER BY n DESC"""
_NAMED_IDS = f"SELECT id FROM journal WHERE {_HAS_NAME}"
_TALLY = f"""
    SELECT CASE WHEN type = 'changed' AND json_extract(fields, '$.field') = 'state'
                THEN json_extract(fields, '$.value') ELSE type END AS effect, count(*)
    FROM operations WHERE entry IN (SELECT n FROM journal WHERE {_HAS_NAME})
    GROUP BY effect"""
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

    @property
    def run(self) -> str | None:
        """The import or reflection that it is a part of."""
        return self.session if self.way in ("import", "reflection") else None


class Journal:
    def __init__(self, db: Database) -> None:
        self._db = db

    def head(self) -> int:
        """Grows with every operation, whichever process applies it."""
        return int(self._db.value("SELECT coalesce(max(n), 0) FROM operations"))

    def latest(self, limit: int, session: str | None = None) -> list[Entry]:
        if session:
            rows = self._db.rows(_LATEST_OF_SESSION, session=session, limit=limit)
            return [Entry(*row) for row in rows]
        return [Entry(*row) for row in self._db.rows(_LATEST, limit)]

    def changes(self, limit: int, session: str | None = None) -> list[Entry]:
        """Like `latest`, but among all sessions a run is there only by its last entry."""
        if session:
            return self.latest(limit, session)
        return [Entry(*row) for row in self._db.rows(_LATEST_WITH_RUNS_FOLDED, limit)]

    def named(self, name: str) -> list[Entry]:
        """The entry with this id, or all by a session, import or `author:NAME`; newest first."""
        if name.lower().startswith("author:"):
            author = name.partition(":")[2].strip()
            return [Entry(*row) for row in self._db.rows(_BY_TEAMMATE, author)]
        return [Entry(*row) for row in self._db.rows(_NAMED, name=name)]

    def ids(self, name: str) -> list[str]:
        """Those of the entries that `named` gives, without the cost of measuring each."""
        return [id for (id,) in self._db.rows(_NAMED_IDS, name=name)]

    def tally(self, name: str) -> dict[str, int]:
        """The operations of an entry, session or run, by type; a change of state by new state."""
        return dict(self._db.rows(_TALLY, name=name))

    def undone_by(self, revert: str) -> list[str]:
        undoes = self._db.value("SELECT undoes FROM journal WHERE id = ?", revert)
        return list(json.loads(undoes or "[]"))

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
                for entry in json.loads(undoes):
                    found.setdefault(entry, revert)
        return found
