"""What hooks did, and what each session has seen.

It has a file of its own, so that a long write to the store never holds up a hook.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from vecmory_mcp import clock
from vecmory_mcp.records import new_id
from vecmory_mcp.store import recalled
from vecmory_mcp.store.database import Database, script

FILE_NAME = "activity.db"
Deed = Literal["brief", "injection", "objection", "stop", "repeat"]

_MIGRATIONS = (
    script(
        """CREATE TABLE notes (session, name, value, at, PRIMARY KEY (session, name)) WITHOUT ROWID;
           CREATE TABLE acts (deed, memories, cause, characters, session, id UNIQUE, at);
           CREATE INDEX acts_by_time ON acts (at);
           CREATE TABLE recalled (memory PRIMARY KEY) WITHOUT ROWID;
           CREATE TABLE notices (text PRIMARY KEY)"""
    ),
    script("ALTER TABLE acts ADD COLUMN sentences NOT NULL DEFAULT '{}'"),
)


@dataclass(frozen=True)
class Act:
    """One time that memory spoke, or that a person had to repeat a correction."""

    deed: Deed
    memories: Sequence[str]
    trigger: str
    characters: int
    session: str
    id: str = field(default_factory=new_id)
    at: str = field(default_factory=clock.now)
    sentences: Mapping[str, str] = field(default_factory=dict)
    """Of an objection: the part of the report that each memory answers, by the memory's id."""

    def sentence_of(self, memory_id: str) -> str:
        """The first release kept one sentence for all the memories of an objection."""
        return self.sentences.get(memory_id, self.trigger)


class Activity:
    def __init__(self, folder: Path, patience: float) -> None:
        self.db = Database(folder / FILE_NAME, _MIGRATIONS, patience, durable=False)

    def close(self) -> None:
        self.db.close()

    def note(self, session: str, name: str, since: str = "") -> str:
        sql = "SELECT value FROM notes WHERE session = ? AND name = ? AND at > ?"
        return str(self.db.value(sql, session, name, since) or "")

    def notes(self, session: str, prefix: str) -> list[tuple[str, str]]:
        """Names and values, oldest first."""
        sql = "SELECT name, value FROM notes WHERE session = ? AND instr(name, ?) = 1 ORDER BY at"
        return self.db.rows(sql, session, prefix)

    def put(self, session: str, name: str, value: str) -> None:
        self.db.run("REPLACE INTO notes VALUES (?, ?, ?, ?)", session, name, value, clock.now())

    def claim(self, session: str, name: str, value: str = "1", since: str = "") -> bool:
        """Set a note, and say whether that changed it. Of racing processes, one wins."""
        return bool(
            self.db.run(
                """INSERT INTO notes VALUES (?, ?, ?, ?) ON CONFLICT (session, name) DO UPDATE
                   SET value = excluded.value, at = excluded.at
                   WHERE value != excluded.value OR at < ?""",
                *(session, name, value, clock.now(), since),
            )
        )

    def take(self, session: str, name: str) -> str:
        """Read a note and remove it."""
        value = self.note(session, name)
        sql = "DELETE FROM notes WHERE session = ? AND name = ?"
        return value if value and self.db.run(sql, session, name) else ""

    def drop(self, session: str, prefix: str) -> None:
        self.db.run("DELETE FROM notes WHERE session = ? AND instr(name, ?) = 1", session, prefix)

    def record(self, act: Act) -> None:
        self.db.run(
            "INSERT INTO acts VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            act.deed,
            json.dumps(act.memories),
            act.trigger,
            act.characters,
            act.session,
            act.id,
            act.at,
            json.dumps(act.sentences),
        )

    def acts(self, since: str = "", limit: int = -1) -> list[Act]:
        return self._acts("at > ? ORDER BY at DESC LIMIT ?", since, limit)

    def objection(self, id: str) -> Act | None:
        """The objection with this id, or the latest that the memory with this id made."""
        where = "deed = 'objection' AND (id = ? OR instr(memories, ?)) ORDER BY at DESC LIMIT 1"
        return next(iter(self._acts(where, id, json.dumps(id))), None)

    def hand_over_recalled(self) -> None:
        """The first release kept these here, where deleting the file would lose them."""
        if ids := self.db.column("SELECT memory FROM recalled"):
            recalled.add(self.db.path.parent, ids)
            self.db.run("DELETE FROM recalled")

    def leave_notice(self, text: str) -> None:
        """Keep a line for the person until a hook can show it."""
        self.db.run("INSERT OR IGNORE INTO notices VALUES (?)", text)

    def take_notices(self) -> list[str]:
        texts = self.db.column("SELECT text FROM notices ORDER BY rowid LIMIT 5")
        return [text for text in texts if self.db.run("DELETE FROM notices WHERE text = ?", text)]

    def expire(self, before: str) -> None:
        self.db.run("DELETE FROM notes WHERE at < ?", before)
        self.db.run("DELETE FROM acts WHERE at < ?", before)

    def erase_text(self, ids: Collection[str]) -> None:
        """Drop the notices about purged memories, and every quoted prompt and report."""
        with self.db.transaction():
            self.db.run("UPDATE acts SET cause = '', sentences = '{}'")
            self.db.run("DELETE FROM notes WHERE name LIKE 'text:%' OR name LIKE 'told:%'")
            self.db.run_many("DELETE FROM notices WHERE instr(text, ?)", [(id,) for id in ids])
        self.db.scrub()

    def _acts(self, where: str, *values: object) -> list[Act]:
        rows = self.db.rows(f"SELECT * FROM acts WHERE {where}", *values)
        return [
            Act(deed, json.loads(memories), trigger, size, session, id, at, json.loads(sentences))
            for deed, memories, trigger, size, session, id, at, sentences in rows
        ]
