"""What hooks did, and what each session has seen.

It has a file of its own, so that a long write to the store never holds up a hook.
"""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from vecmory_mcp import clock
from vecmory_mcp.records import new_id
from vecmory_mcp.store import state
from vecmory_mcp.store.activity_migrations import MIGRATIONS
from vecmory_mcp.store.dead_ends import DeadEndTables
from vecmory_mcp.store.failed_calls import FailedCallTables
from vecmory_mcp.store.rows import RowFile
from vecmory_mcp.store.work import WorkTables

if TYPE_CHECKING:
    from vecmory_mcp.store.quotes import IsDoomed

FILE_NAME = "activity.db"
DAYS_KEPT = 90
ActKind = Literal["brief", "injection", "objection", "stop", "repeat"]

_ACTS_SINCE = """
    SELECT * FROM acts WHERE at > ? AND kind = coalesce(?, kind)
    ORDER BY at DESC, rowid DESC LIMIT ?"""
_TOTALS = "SELECT kind, count(*), sum(characters) FROM acts WHERE at > ? GROUP BY kind"
_LATEST_OBJECTION = """
    SELECT * FROM acts WHERE kind = 'objection' AND (id = ? OR instr(memories, ?))
    ORDER BY at DESC LIMIT 1"""


@dataclass(frozen=True)
class Act:
    """One time that memory spoke, or that a person had to repeat a correction."""

    kind: ActKind
    memories: Sequence[str]
    trigger: str
    characters: int
    session: str
    id: str = field(default_factory=new_id)
    at: str = field(default_factory=clock.now)
    sentences: Mapping[str, str] = field(default_factory=dict)
    """Of an objection: the part of the report that each memory answers, by the memory's id."""
    is_to_plan: bool = False
    """Of an objection: it answered a plan, and not a report."""


class Activity(RowFile):
    def __init__(self, folder: Path, patience: float, now: Callable[[], str] = clock.now) -> None:
        """`now` dates the rows."""
        super().__init__(folder / FILE_NAME, MIGRATIONS, patience, now)
        self.dead_ends = DeadEndTables(self.db, now)
        self.work = WorkTables(self.db, now)
        self.failed_calls = FailedCallTables(self.db)

    @property
    def path(self) -> Path:
        return self.db.path

    def is_replaced(self) -> bool:
        return self.db.is_replaced()

    def check(self) -> None:
        """Raise unless the file is whole and can be written."""
        self.db.check()
        state.Told(self, state.PROJECT, "doctor").about.set(new_id())

    def record(self, act: Act) -> None:
        self.db.run(
            "INSERT INTO acts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            act.kind,
            json.dumps(act.memories),
            act.trigger,
            act.characters,
            act.session,
            act.id,
            act.at,
            json.dumps(act.sentences),
            act.is_to_plan,
        )

    def acts(self, since: str = "", limit: int = -1, kind: ActKind | None = None) -> list[Act]:
        return self._acts(_ACTS_SINCE, since, kind, limit)

    def totals(self, since: str) -> dict[str, tuple[int, int]]:
        """The times and characters of each kind of act."""
        return {kind: (times, size) for kind, times, size in self.db.rows(_TOTALS, since)}

    def objection(self, id: str) -> Act | None:
        """The objection with this id, or the latest that the memory with this id made."""
        return next(iter(self._acts(_LATEST_OBJECTION, id, json.dumps(id))), None)

    def has_firings(self, session: str) -> bool:
        """It spares most hooks the import of `firings`."""
        return bool(self.db.value("SELECT 1 FROM firings WHERE session = ? LIMIT 1", session))

    def leave_notice(self, text: str) -> None:
        """Keep a line for the person until a hook can show it."""
        self.db.run("INSERT OR IGNORE INTO notices VALUES (?)", text)

    def take_notices(self) -> list[str]:
        texts = self.db.column("SELECT text FROM notices ORDER BY rowid LIMIT 5")
        return [text for text in texts if self.db.run("DELETE FROM notices WHERE text = ?", text)]

    def expire(self, before: str) -> None:
        self.expire_rows(state.TABLES, before)
        self.dead_ends.expire(before)
        self.work.expire(before)
        self.failed_calls.expire(before)
        self.db.run("DELETE FROM acts WHERE at < ?", before)
        self.db.run("DELETE FROM firings WHERE at < ?", before)

    def quotes_where(self, is_doomed: "IsDoomed") -> set[str]:
        """Their digests."""
        from vecmory_mcp.store import quotes  # no hook needs it

        return quotes.find(self.db, is_doomed)

    def erase_text(self, ids: Collection[str], is_doomed: "IsDoomed") -> None:
        """Erase the doomed quotes, and what was quoted for these memories."""
        from vecmory_mcp.store import quotes

        with self.db.transaction():
            quotes.erase(self.db, ids, is_doomed)
        self.db.scrub()

    def _acts(self, sql: str, *values: object) -> list[Act]:
        rows = self.db.rows(sql, *values)
        return [
            Act(kind, json.loads(ids), trigger, size, session, id, at, json.loads(said), bool(plan))
            for kind, ids, trigger, size, session, id, at, said, plan in rows
        ]
