"""From format 1, whose journal held rows of the view, to a journal of operations.

The view stays as it is. Like every released migration this never changes, and so it writes its
own JSON instead of using today's classes.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from vecmory_mcp.records import new_id
from vecmory_mcp.store import keywords

Row = dict[str, Any]

_SCHEMA = (
    "ALTER TABLE texts ADD COLUMN id TEXT",
    "ALTER TABLE memories ADD COLUMN family TEXT",
    "ALTER TABLE memories ADD COLUMN avoid_text INTEGER",
    "ALTER TABLE memories ADD COLUMN paths INTEGER",
    "ALTER TABLE memories ADD COLUMN evidence INTEGER",
    "ALTER TABLE memories ADD COLUMN branch TEXT",
    "ALTER TABLE memories ADD COLUMN author TEXT",
    "ALTER TABLE memories ADD COLUMN sharing TEXT",
    "CREATE TABLE team_memories (id TEXT PRIMARY KEY) WITHOUT ROWID",
    "CREATE TABLE team_outbox (n INTEGER PRIMARY KEY)",
    "CREATE TABLE team_aliases (alias TEXT PRIMARY KEY, name TEXT NOT NULL) WITHOUT ROWID",
    "CREATE TABLE team_skipped (line TEXT PRIMARY KEY)",
    "REPLACE INTO meta VALUES ('secret', hex(randomblob(16)))",
    "ALTER TABLE journal ADD COLUMN author TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE journal ADD COLUMN origin TEXT",
    "ALTER TABLE journal ADD COLUMN undoes TEXT",
    """CREATE TABLE operations (
           n INTEGER PRIMARY KEY, id TEXT NOT NULL, replica TEXT NOT NULL, clock INTEGER NOT NULL,
           entry INTEGER NOT NULL, type TEXT NOT NULL, memory TEXT NOT NULL, target TEXT,
           fields TEXT NOT NULL)""",
    """CREATE TABLE items (
           n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, address INTEGER NOT NULL,
           content INTEGER, place INTEGER NOT NULL, version INTEGER NOT NULL UNIQUE,
           expires TEXT)""",
    "CREATE TABLE item_vectors (content INTEGER PRIMARY KEY, model TEXT, vectors BLOB)",
    "DROP TRIGGER journal_no_update",
)
_APPEND_ONLY = "BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END"
_FINISH = (
    "DROP TABLE changes",
    "CREATE UNIQUE INDEX idx_texts_id ON texts (id)",
    "CREATE INDEX idx_later_versions ON memories (family) WHERE family != id",
    "CREATE INDEX idx_avoid_text ON memories (avoid_text) WHERE avoid_text IS NOT NULL",
    "CREATE INDEX idx_paths ON memories (paths) WHERE paths IS NOT NULL",
    "CREATE INDEX idx_evidence ON memories (paths) WHERE evidence IS NOT NULL",
    "CREATE INDEX idx_reverts ON journal (n) WHERE undoes IS NOT NULL",
    "CREATE UNIQUE INDEX idx_operations_entry ON operations (entry, id)",
    "CREATE INDEX idx_operations_memory ON operations (memory)",
    "CREATE INDEX idx_operations_target ON operations (target) WHERE target IS NOT NULL",
    f"CREATE TRIGGER journal_no_update BEFORE UPDATE ON journal {_APPEND_ONLY}",
    f"CREATE TRIGGER operations_no_update BEFORE UPDATE ON operations {_APPEND_ONLY}",
    f"CREATE TRIGGER operations_no_delete BEFORE DELETE ON operations {_APPEND_ONLY}",
)
_CHANGES = """SELECT entry, j.id, action, place, before, after
              FROM changes c JOIN journal j ON j.n = c.entry ORDER BY c.n"""
_TYPES = {
    "links": ("linked", "unlinked"),
    "sayings": ("said", "unsaid"),
    "dismissals": ("muted", "unmuted"),
}
_TEXTS = ("text", "key", "avoid", "unless")


def migrate(connection: sqlite3.Connection) -> None:
    for statement in _SCHEMA:
        connection.execute(statement)
    connection.create_function("text_id", 3, _text_id)
    connection.execute("UPDATE texts SET id = text_id(n, memory, body)")
    _Translation(connection).run()
    for statement in _FINISH:
        connection.execute(statement)
    keywords.rebuild_on(connection)  # the parts of a qualified name have become terms


def _text_id(number: int, memory: str, body: str | None) -> str:
    words = f"\0erased {number}" if body is None else body
    return hashlib.sha256(f"{memory}\0{words}".encode(errors="replace")).hexdigest()[:20]


class _Translation:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._replica = new_id()
        self._text_ids = dict(connection.execute("SELECT n, id FROM texts"))
        self._families: dict[str, str] = {}
        self._superseded: set[str] = set()
        self._last_writer: dict[tuple[object, ...], str] = {}
        self._clock = 0

    def run(self) -> None:
        changes = self._connection.execute(_CHANGES)
        for (number, entry, action), rows in groupby(changes, key=lambda row: row[:3]):
            operations = [each for row in rows for each in self._operations(*row[3:])]
            self._find_families(operations)
            self._find_undone(entry, action, operations)
            for place, (kind, fields) in enumerate(operations):
                self._insert(f"{entry}.{place}", number, kind, fields)
        self._connection.execute("UPDATE memories SET family = id")
        self._connection.executemany(
            "UPDATE memories SET family = ? WHERE id = ?",
            [(family, memory) for memory, family in self._families.items()],
        )
        self._connection.execute("REPLACE INTO meta VALUES ('replica', ?)", [self._replica])
        self._connection.execute("REPLACE INTO meta VALUES ('clock', ?)", [self._clock])

    def _operations(self, table: str, *rows: str | None) -> Iterator[tuple[str, Row]]:
        before, after = (self._with_text_ids(json.loads(row or "{}")) for row in rows)
        if table != "memories":
            made, retracted = _TYPES[table]
            yield (made, after) if after else (retracted, before)
            return
        memory = after.pop("id")
        del after["n"]
        if not before:
            yield "added", {"memory": memory, "family": memory, **after}
            return
        for field, value in after.items():
            if value == before[field]:
                continue
            if (field, value) == ("state", "purged"):
                yield "purged", {"memory": memory, "echoes": []}
            else:
                change = {"field": field, "value": value, "former": before[field]}
                yield "changed", {"memory": memory, **change}

    def _with_text_ids(self, row: Row) -> Row:
        texts = {name: {"text": self._text_ids[row[name]]} for name in _TEXTS if row.get(name)}
        return row | texts

    def _find_families(self, operations: list[tuple[str, Row]]) -> None:
        """A memory that was added in place of exactly one other is a version of it."""
        replaced: dict[str, list[str]] = {}
        for kind, fields in operations:
            if fields.get("relation") != "supersedes":
                continue
            if kind == "unlinked":
                self._superseded.discard(fields["target"])
            elif fields["target"] not in self._superseded:
                self._superseded.add(fields["target"])
                replaced.setdefault(fields["memory"], []).append(fields["target"])
        for kind, fields in operations:
            if kind == "added" and len(older := replaced.get(fields["memory"], [])) == 1:
                fields["family"] = self._families.get(older[0], older[0])
                self._families[fields["memory"]] = fields["family"]

    def _find_undone(self, entry: str, action: str, operations: list[tuple[str, Row]]) -> None:
        """Format 1 did not record what a revert took back: it is whatever it overwrote."""
        parts = [_part(kind, fields) for kind, fields in operations]
        if action == "revert":
            undone = sorted(
                {self._last_writer[part] for part in parts if part in self._last_writer}
            )
            sql = "UPDATE journal SET undoes = ? WHERE id = ?"
            self._connection.execute(sql, [json.dumps(undone) if undone else None, entry])
        self._last_writer |= dict.fromkeys(parts, entry)

    def _insert(self, id: str, entry: int, kind: str, fields: Row) -> None:
        self._clock += 1
        memory = fields.pop("memory")
        as_json = json.dumps(fields, separators=(",", ":"))
        self._connection.execute(
            "INSERT INTO operations VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            [id, self._replica, self._clock, entry, kind, memory, fields.get("target"), as_json],
        )


def _part(kind: str, fields: Row) -> tuple[object, ...]:
    """The part of the view that an operation writes."""
    memory = fields["memory"]
    match kind:
        case "changed":
            return memory, fields["field"]
        case "linked" | "unlinked":
            return memory, fields["relation"], fields["target"]
        case "said" | "unsaid":
            return memory, "said", fields["occasion"]
        case "muted" | "unmuted":
            return memory, "muted", fields["text"]["text"]
        case _:
            return memory, "state"
