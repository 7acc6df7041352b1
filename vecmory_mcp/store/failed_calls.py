"""What hooks know of calls: which traits passed, and which failed in which conversation.

A trait is named by a digest. A call's words stay only until they have been read or answered.
"""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from vecmory_mcp.store.database import Database

MOST_PASSES = 20_000
MOST_FAILURES = 2_000

_FAILURES = """
    SELECT trait, session, agent, at, cause, word, works, tool, line, folder, root, calls_left
    FROM trait_failures"""
_ADD_FAILURE = """
    INSERT INTO trait_failures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, '')
    ON CONFLICT (trait, session) DO UPDATE SET
        agent = excluded.agent, at = excluded.at, word = excluded.word, tool = excluded.tool,
        line = excluded.line, folder = excluded.folder, root = excluded.root,
        calls_left = excluded.calls_left
    WHERE excluded.at >= at"""
_ADD_PASS = """
    REPLACE INTO trait_passes
    SELECT ?1, max(?2, coalesce((SELECT at FROM trait_passes WHERE trait = ?1), ''))"""
_MAY_END = """
    SELECT 1 FROM trait_failures f WHERE memory != '' AND instr(?, word)
    AND at > coalesce((SELECT at FROM trait_passes WHERE trait = f.trait), '') LIMIT 1"""
_AWAITING = "session = ? AND agent = ? AND calls_left"
_CLOSE = "UPDATE trait_failures SET calls_left = 0, line = '', folder = '', root = ''"


class Failure(NamedTuple):
    """A trait's latest failure in one conversation."""

    trait: str
    session: str
    agent: str
    at: str
    cause: str
    word: str
    """A call without it cannot have the trait, and need not be parsed at once."""
    works: str
    tool: str
    line: str
    folder: str
    root: str
    calls_left: int
    """How many more passing calls may be its working form."""


class UnreadPass(NamedTuple):
    at: str
    tool: str
    line: str
    folder: str
    root: str


class FailedCallTables:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add_unread(self, call: UnreadPass) -> int:
        """Returns how many are unread."""
        self._db.run("INSERT INTO unread_passes VALUES (?, ?, ?, ?, ?)", *call)
        return int(self._db.value("SELECT count(*) FROM unread_passes"))

    def unread(self) -> list[UnreadPass]:
        return [UnreadPass(*row) for row in self._db.rows("SELECT * FROM unread_passes")]

    def has_unread(self) -> bool:
        return bool(self._db.value("SELECT 1 FROM unread_passes LIMIT 1"))

    def add_passes(self, times: Iterable[tuple[str, str]], read: Iterable[UnreadPass]) -> None:
        """Each trait comes with the time at which it passed."""
        with self._db.transaction():
            self._db.run_many(_ADD_PASS, times)
            sql = "DELETE FROM unread_passes WHERE (at, tool, line, folder, root) = (?, ?, ?, ?, ?)"
            self._db.run_many(sql, read)
            self._keep_newest("trait_passes", MOST_PASSES)

    def passed_at(self, trait: str) -> str:
        return self._db.value("SELECT at FROM trait_passes WHERE trait = ?", trait) or ""

    def add_failure(self, failure: Failure) -> None:
        with self._db.transaction():
            self._db.run(_ADD_FAILURE, *failure)
            self._keep_newest("trait_failures", MOST_FAILURES)

    def failures(self, trait: str) -> list[Failure]:
        """Oldest first."""
        rows = self._db.rows(f"{_FAILURES} WHERE trait = ? ORDER BY at", trait)
        return [Failure(*row) for row in rows]

    def awaiting(self, session: str, agent: str) -> list[Failure]:
        """Those whose working form may be this agent's next call."""
        rows = self._db.rows(f"{_FAILURES} WHERE {_AWAITING}", session, agent)
        return [Failure(*row) for row in rows]

    def count_call(self, session: str, agent: str) -> None:
        with self._db.transaction():
            self._db.run(f"{_CLOSE} WHERE {_AWAITING} = 1", session, agent)
            sql = f"UPDATE trait_failures SET calls_left = calls_left - 1 WHERE {_AWAITING}"
            self._db.run(sql, session, agent)

    def answer(self, failure: Failure, works: str) -> None:
        sql = f"{_CLOSE}, works = ? WHERE trait = ? AND session = ?"
        self._db.run(sql, works, failure.trait, failure.session)

    def mark_kept(self, trait: str, memory: str) -> None:
        self._db.run("UPDATE trait_failures SET memory = ? WHERE trait = ?", memory, trait)

    def has_kept(self, session: str) -> bool:
        """Whether one of this conversation's failures belongs to a finding."""
        sql = "SELECT 1 FROM trait_failures WHERE session = ? AND memory != '' LIMIT 1"
        return bool(self._db.value(sql, session))

    def may_end_a_finding(self, line: str) -> bool:
        return bool(self._db.value(_MAY_END, line))

    def expire(self, before: str) -> None:
        for table in ("unread_passes", "trait_failures"):
            self._db.run(f"DELETE FROM {table} WHERE at < ?", before)

    def _keep_newest(self, table: str, most: int) -> None:
        if self._db.value(f"SELECT count(*) FROM {table}") > most:
            last = f"SELECT rowid FROM {table} ORDER BY at DESC, rowid DESC LIMIT -1 OFFSET ?"
            self._db.run(f"DELETE FROM {table} WHERE rowid IN ({last})", most)


def erase(db: Database, ids: Collection[str], is_doomed: Callable[[str], bool]) -> None:
    for id in ids:
        db.run("DELETE FROM trait_failures WHERE memory = ?", id)
    for table, columns in (
        ("unread_passes", "line, folder"),
        ("trait_failures", "line, folder, word, works"),
    ):
        for row, *texts in db.rows(f"SELECT rowid, {columns} FROM {table}"):
            if [text for text in texts if text and is_doomed(text)]:
                db.run(f"DELETE FROM {table} WHERE rowid = ?", row)
