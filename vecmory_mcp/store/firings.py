"""When memory stepped in, and what the agent did next. It quotes nothing but paths."""

from collections.abc import Callable, Collection
from typing import Literal, NamedTuple

from vecmory_mcp.store.database import Database

Check = Literal["avoid", "avoid_text", "avoid_pattern", "requires"]
"""The field of a correction that fired."""
Cause = Literal[Check, "dead_end", "claim", "failed_call"]
Response = Literal["changed", "insisted", "unknown"]

MOST_KEPT = 10_000

_ADD = "INSERT OR IGNORE INTO firings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_TRIM = "DELETE FROM firings WHERE rowid <= (SELECT max(rowid) FROM firings) - ?"
_TRIMMED_BEFORE = "SELECT min(at) FROM firings HAVING max(rowid) - min(rowid) + 1 >= ?"
_RESPOND = """
    UPDATE firings SET response = ?
    WHERE session = ? AND turn = ? AND memory = ? AND kind = ? AND about = ?"""
_ANSWER = """
    UPDATE firings SET response = ?
    WHERE session = ? AND kind = ? AND version = ? AND response = 'unknown'"""
_INSIST = """
    UPDATE firings SET response = 'insisted' WHERE session = ? AND memory = ? AND about = ?"""


class Firing(NamedTuple):
    session: str
    turn: str
    memory: str
    kind: Cause
    about: str
    """A digest of what it fired on."""
    version: str
    """A digest of the check, as one that is rewritten starts afresh.

    Of a claim or a failed call: which one it is, and whose.
    """
    position: int
    """In the order of the work record."""
    file: str
    lines: str
    """For a pattern, JSON by which to tell later whether the lines are still in the file."""
    response: Response
    at: str


class FiringTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, firing: Firing) -> None:
        self._db.run(_ADD, *firing)
        self._db.run(_TRIM, MOST_KEPT)

    def of(self, memory: str) -> list[Firing]:
        """Oldest first."""
        rows = self._db.rows("SELECT * FROM firings WHERE memory = ? ORDER BY rowid", memory)
        return [Firing(*row) for row in rows]

    def since(self, since: str) -> list[Firing]:
        """Oldest first."""
        rows = self._db.rows("SELECT * FROM firings WHERE at > ? ORDER BY rowid", since)
        return [Firing(*row) for row in rows]

    def trimmed_before(self) -> str:
        """The time of the oldest, if older ones have had to make room."""
        return str(self._db.value(_TRIMMED_BEFORE, MOST_KEPT) or "")

    def in_turn(self, session: str, turn: str) -> list[Firing]:
        rows = self._db.rows("SELECT * FROM firings WHERE session = ? AND turn = ?", session, turn)
        return [Firing(*row) for row in rows]

    def respond(self, firing: Firing, response: Response) -> None:
        key = (firing.session, firing.turn, firing.memory, firing.kind, firing.about)
        self._db.run(_RESPOND, response, *key)

    def answer(self, session: str, kind: Cause, version: str, response: Response) -> None:
        """For those of one claim or failed call that still wait for a response."""
        self._db.run(_ANSWER, response, session, kind, version)

    def insist(self, session: str, memory: str, about: str) -> None:
        self._db.run(_INSIST, session, memory, about)

    def conversations_since(self, since: str) -> set[str]:
        """Those in which a person has spoken since."""
        sql = "SELECT session FROM conversations WHERE turn_began_at IS NOT NULL AND at >= ?"
        return set(self._db.column(sql, since))


def erase(db: Database, ids: Collection[str], is_doomed: Callable[[str], bool]) -> None:
    for id in ids:
        db.run("DELETE FROM firings WHERE memory = ?", id)
    for file in db.column("SELECT DISTINCT file FROM firings WHERE file != ''"):
        if is_doomed(file):
            db.run("UPDATE firings SET file = '', lines = '' WHERE file = ?", file)
