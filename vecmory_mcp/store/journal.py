"""The append-only journal. Every row of the current view is written through it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from vecmory_mcp import clock
from vecmory_mcp.records import Actor, Source, new_id
from vecmory_mcp.store.database import Database

Row = dict[str, Any]

KEYS = {
    "memories": ("id",),
    "links": ("memory", "relation", "target"),
    "sayings": ("memory", "occasion"),
    "dismissals": ("memory", "text"),
}
"""The journalled tables, and the columns that name a row. The first is a memory's id."""


@dataclass(frozen=True)
class Change:
    table: str
    before: Row | None
    after: Row | None

    @property
    def row(self) -> Row:
        return self.after or self.before or {}

    @property
    def memory(self) -> str:
        return str(self.row[KEYS[self.table][0]])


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


class Writer:
    """Writes one entry, inside a transaction. An entry that changes nothing leaves no trace."""

    def __init__(self, db: Database, action: str, actor: Actor) -> None:
        self.id = new_id()
        self.at = clock.now()
        self.actor = actor
        self.changes: list[Change] = []
        self._db = db
        self._action = action
        self._number: int | None = None

    def find(self, table: str, key: Row) -> Row | None:
        sql = f"SELECT * FROM {table} WHERE {_matching(table)}"
        return self._db.named_row(sql, *(key[name] for name in KEYS[table]))

    def insert(self, table: str, row: Row) -> bool:
        """Add a row, unless one of that name is there."""
        if self.find(table, row):
            return False
        self._write(Change(table, None, row))
        return True

    def update(self, table: str, key: Row, values: Row) -> None:
        before = self.find(table, key)
        if before and before | values != before:
            self._write(Change(table, before, before | values))

    def delete(self, table: str, key: Row) -> None:
        if before := self.find(table, key):
            self._write(Change(table, before, None))

    def _write(self, change: Change) -> None:
        if self._number is None:
            self._number = self._db.append(
                "INSERT INTO journal VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                *(self.id, self.at, self._action),
                *(self.actor.source, self.actor.way, self.actor.session),
            )
        self._db.run(
            "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?)",
            *(self._number, change.memory, change.table),
            *(
                row and json.dumps(row, separators=(",", ":"))
                for row in (change.before, change.after)
            ),
        )
        apply(self._db, change)
        self.changes.append(change)


class Journal:
    def __init__(self, db: Database) -> None:
        self._db = db

    def head(self) -> int:
        """Grows with every change, whichever process makes it."""
        return int(self._db.value("SELECT coalesce(max(n), 0) FROM changes"))

    def latest(self, limit: int, session: str | None = None) -> list[Entry]:
        if session:
            return self._entries("session = ? ORDER BY n DESC LIMIT ?", session, limit)
        return self._entries("1 ORDER BY n DESC LIMIT ?", limit)

    def named(self, name: str) -> list[Entry]:
        """The entry with this id, or all that a session or import wrote; newest first."""
        return self._entries(
            "id = ? OR session = ? AND action != 'revert' ORDER BY n DESC", name, name
        )

    def about(self, memory: str) -> list[Entry]:
        """The entries that changed a memory or superseded it, oldest first."""
        return self._entries(
            """n IN (SELECT entry FROM changes WHERE memory = ?
               UNION SELECT entry FROM links JOIN changes USING (memory)
               WHERE relation = 'supersedes' AND target = ?
               AND place = 'links' AND json_extract(after, '$.target') = target) ORDER BY n""",
            memory,
            memory,
        )

    def anonymous_since(self, at: str) -> list[str]:
        """The memories that an agent in no known session lately stored through a tool."""
        return self._db.column(
            """SELECT memory FROM (SELECT * FROM journal ORDER BY n DESC LIMIT 100) j
               CROSS JOIN changes ON entry = j.n
               WHERE at > ? AND session IS NULL AND way = 'mcp' AND place = 'sayings'""",
            at,
        )

    def changes(self, entry: Entry) -> Iterator[Change]:
        for table, *rows in self._db.rows(
            """SELECT place, before, after FROM changes
               WHERE entry = (SELECT n FROM journal WHERE id = ?) ORDER BY n""",
            entry.id,
        ):
            yield Change(table, *(row and json.loads(row) for row in rows))

    def _entries(self, where: str, *values: object) -> list[Entry]:
        rows = self._db.rows(
            f"""SELECT id, at, action, source, way, session,
                (SELECT count(DISTINCT memory) FROM changes WHERE entry = journal.n),
                (SELECT memory FROM changes WHERE entry = journal.n ORDER BY n LIMIT 1)
                FROM journal WHERE {where}""",
            *values,
        )
        return [Entry(*row) for row in rows]


def apply(db: Database, change: Change) -> None:
    """Bring the view in line with one change. Applying them all, in order, rebuilds it."""
    if change.after is None:
        key = (change.row[name] for name in KEYS[change.table])
        db.run(f"DELETE FROM {change.table} WHERE {_matching(change.table)}", *key)
    else:
        names, marks = ", ".join(change.after), ", ".join("?" * len(change.after))
        db.run(f"REPLACE INTO {change.table} ({names}) VALUES ({marks})", *change.after.values())


def undo(writer: Writer, change: Change) -> None:
    """Take back one change, leaving alone whatever was changed again since."""
    current = writer.find(change.table, change.row)
    if change.after is None:
        writer.insert(change.table, change.row)
    elif current is None or current.get("state") == "purged":
        return
    elif change.before is not None:
        earlier = {k: v for k, v in change.before.items() if current[k] == change.after[k] != v}
        writer.update(change.table, current, earlier)
    elif change.table != "memories":  # a memory's row is never deleted
        writer.delete(change.table, current)


def _matching(table: str) -> str:
    return " AND ".join(f"{name} = ?" for name in KEYS[table])
