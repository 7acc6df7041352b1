"""The conversation log: each prompt and final report, from which memories are distilled.

It has a file of its own, which no export, backup or journal entry includes.
"""

import json
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from vecmory_mcp import clock, words
from vecmory_mcp.records import Turn
from vecmory_mcp.store.conversation_migrations import MIGRATIONS
from vecmory_mcp.store.database import Database
from vecmory_mcp.store.turn_index import TURN_COLUMNS, TurnIndex, turn_of

FILE_NAME = "conversations.db"

_ROWS_AT_ONCE = 1_000
_PAGES_AT_ONCE = 200

# Live turns count in the order of their arrival, as a clock may be wrong, and after imported ones.
_PLACE = "iif(import_id IS NULL, n, 0)"
_LATEST_OCCASION = f"""
    SELECT occasion FROM (
        SELECT occasion, at, {_PLACE} AS place FROM turns WHERE conversation = :conversation
        UNION ALL SELECT occasion, at, place FROM purged WHERE conversation = :conversation)
    ORDER BY place DESC, at DESC LIMIT 1"""

_NAMES = """
    SELECT path FROM changed_files UNION SELECT branch FROM turns UNION SELECT worktree FROM turns
    EXCEPT SELECT '' """


class Conversations:
    def __init__(self, folder: Path, patience: float, now: Callable[[], str] = clock.now) -> None:
        """`now` gives the time from which a new turn ages."""
        self._now = now
        self._db = Database(folder / FILE_NAME, MIGRATIONS, patience, durable=False)
        self.index = TurnIndex(self._db)

    @property
    def path(self) -> Path:
        return self._db.path

    def is_replaced(self) -> bool:
        return self._db.is_replaced()

    def close(self) -> None:
        self._db.close()

    def check(self) -> None:
        """Raise if the file or its index is damaged, or cannot be written."""
        self._db.check()
        self._db.run("INSERT INTO terms (terms) VALUES ('integrity-check')")

    def exclusively(self) -> AbstractContextManager[None]:
        """All that is written within it, or none."""
        return self._db.transaction()

    def identity(self) -> str:
        """Differs for a log that was deleted and begun again."""
        return str(self._db.value("SELECT id FROM identity"))

    def size(self) -> int:
        return int(self._db.value("SELECT turns FROM tally"))

    def bytes_in_use(self) -> int:
        sql = """SELECT (page_count - freelist_count) * page_size
                 FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
        return int(self._db.value(sql))

    def add(self, turn: Turn, import_id: str | None = None) -> bool:
        """Log a turn, and say whether its occasion is new."""
        terms = _terms(turn.prompt), _terms(turn.report)
        with self._db.transaction():
            if self._db.value("SELECT 1 FROM purged WHERE occasion = ?", turn.occasion):
                return False
            is_new = self._db.run(
                f"""INSERT OR IGNORE INTO turns ({TURN_COLUMNS}, import_id, logged_at)
                    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                turn.occasion,
                turn.conversation,
                turn.at,
                turn.prompt,
                turn.report,
                turn.is_scripted,
                turn.is_promising,
                turn.branch,
                turn.worktree,
                import_id,
                self._now(),
            )
            if is_new:
                self._db.run(
                    """INSERT INTO terms (rowid, of_prompt, of_report)
                       VALUES (last_insert_rowid(), ?, ?)""",
                    *terms,
                )
        return bool(is_new)

    def add_report(self, conversation: str, report: str) -> None:
        """It answers the conversation's latest prompt, in place of any earlier report."""
        if occasion := self.latest_occasion(conversation):
            self.put_report(occasion, report)

    def put_report(self, occasion: str, report: str) -> None:
        terms = _terms(report)
        with self._db.transaction():
            sql = "SELECT n FROM turns WHERE occasion = ? AND report != ?"
            if number := self._db.value(sql, occasion, report):
                self._db.run("UPDATE turns SET report = ? WHERE n = ?", report, number)
                self._db.run("UPDATE terms SET of_report = ? WHERE rowid = ?", terms, number)

    def add_files(self, occasion: str, paths: Collection[str]) -> None:
        """Files that the turn changed, from the top of its worktree."""
        sql = "INSERT OR IGNORE INTO changed_files SELECT ?, n FROM turns WHERE occasion = ?"
        if paths:
            with self._db.transaction():
                self._db.run_many(sql, [(path, occasion) for path in paths])

    def put_place(self, occasion: str, branch: str, worktree: str) -> None:
        """An empty name leaves what is known."""
        sql = """UPDATE turns SET branch = iif(?2 = '', branch, ?2),
                                  worktree = iif(?3 = '', worktree, ?3)
                 WHERE occasion = ?1 AND (?2 NOT IN ('', branch) OR ?3 NOT IN ('', worktree))"""
        self._db.run(sql, occasion, branch, worktree)

    def files_of(self, numbers: Collection[int]) -> list[str]:
        """What these turns changed, the latest first."""
        sql = """SELECT path FROM changed_files WHERE turn IN (SELECT value FROM json_each(?))
                 GROUP BY path ORDER BY max(turn) DESC, path"""
        return self._db.column(sql, json.dumps(list(numbers)))

    def occasion_at(self, conversation: str, time: str) -> str:
        """Of the turn that was under way."""
        sql = "SELECT occasion, max(at) FROM turns WHERE conversation = ? AND at <= ?"
        return str(self._db.value(sql, conversation, time) or "")

    def latest_occasion(self, conversation: str) -> str:
        return str(self._db.value(_LATEST_OCCASION, conversation=conversation) or "")

    def by_occasion(self, occasions: Collection[str]) -> list[Turn]:
        """Oldest first."""
        sql = f"""SELECT {TURN_COLUMNS} FROM turns
                  WHERE occasion IN (SELECT value FROM json_each(?)) ORDER BY at, n"""
        return [turn_of(row) for row in self._db.rows(sql, json.dumps(list(occasions)))]

    def latest_prompt(self, conversation: str) -> str:
        occasion = self.latest_occasion(conversation)
        return str(self._db.value("SELECT prompt FROM turns WHERE occasion = ?", occasion) or "")

    def latest_prompts(self, conversation: str, most: int) -> list[str]:
        sql = f"""SELECT prompt FROM turns WHERE conversation = ?
                  ORDER BY {_PLACE} DESC, at DESC LIMIT ?"""
        return self._db.column(sql, conversation, most)

    def has_prompt_in(self, conversation: str, prompt: str) -> bool:
        sql = "SELECT 1 FROM turns WHERE conversation = ? AND prompt = ?"
        return bool(self._db.value(sql, conversation, prompt))

    def has_prompt_at(self, at: str, prompt: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM turns WHERE at = ? AND prompt = ?", at, prompt))

    def drop_logged_before(self, time: str, most: int) -> int:
        sql = "SELECT n FROM turns WHERE logged_at < ? LIMIT ?"
        return self._drop(self._db.column(sql, time, most))

    def drop_oldest(self, most: int) -> int:
        return self._drop(self._db.column("SELECT n FROM turns ORDER BY at LIMIT ?", most))

    def drop_import(self, import_id: str) -> int:
        return self._drop(self._db.column("SELECT n FROM turns WHERE import_id = ?", import_id))

    def clear_dropped_words(self) -> None:
        """FTS5 keeps them until it merges its index. Small steps leave hooks their turn."""
        if not self._db.value("SELECT seq > turns FROM sqlite_sequence, tally"):
            return
        pages = -_PAGES_AT_ONCE  # the sign starts a merge of the whole index
        while self._merge(pages):
            pages = _PAGES_AT_ONCE
        self._db.value("PRAGMA wal_checkpoint(TRUNCATE)")

    def turns_where(self, is_wanted: Callable[[Turn], bool]) -> list[Turn]:
        sql = f"SELECT n, {TURN_COLUMNS} FROM turns WHERE n > ? ORDER BY n LIMIT ?"
        found: list[Turn] = []
        last = 0
        while rows := self._db.rows(sql, last, _ROWS_AT_ONCE):
            found += filter(is_wanted, (turn_of(row[1:]) for row in rows))
            last = rows[-1][0]
        return found

    def names(self) -> list[str]:
        """Of every file, branch and worktree."""
        return self._db.column(_NAMES)

    def erase(self, occasions: Sequence[str], names: Collection[str] = ()) -> None:
        """Destroy turns, and keep only their occasions so that no import brings them back.

        The turns that stay lose these `names`.
        """
        with self._db.transaction():
            for name in names:
                self._db.run("DELETE FROM changed_files WHERE path = ?", name)
                self._db.run("UPDATE turns SET branch = '' WHERE branch = ?", name)
                self._db.run("UPDATE turns SET worktree = '' WHERE worktree = ?", name)
            self._db.run(
                f"""REPLACE INTO purged SELECT occasion, conversation, at, {_PLACE} FROM turns
                   WHERE occasion IN (SELECT value FROM json_each(?))""",
                json.dumps(occasions),
            )
            self._drop(self._db.column("SELECT n FROM purged JOIN turns USING (occasion)"))
            # FTS5 only marks a term as deleted, also for turns that expired or reports replaced.
            self._db.run("INSERT INTO terms (terms) VALUES ('rebuild')")
        self._db.scrub()

    def erase_all(self) -> None:
        """The file stays, as it keeps imports from bringing purged turns back."""
        self._drop(self._db.column("SELECT n FROM turns"))
        self.erase([])

    def _merge(self, pages: int) -> bool:
        """Says whether there was work to do. The command itself counts as one change."""
        before = int(self._db.value("SELECT total_changes()"))
        self._db.run("INSERT INTO terms (terms, rank) VALUES ('merge', ?)", pages)
        return int(self._db.value("SELECT total_changes()")) > before + 1

    def _drop(self, numbers: Sequence[int]) -> int:
        if numbers:
            rows = [(number,) for number in sorted(numbers)]
            with self._db.transaction():
                self._db.run_many("DELETE FROM turns WHERE n = ?", rows)
                self._db.run_many("DELETE FROM terms WHERE rowid = ?", rows)
                self._db.run_many("DELETE FROM changed_files WHERE turn = ?", rows)
        return len(numbers)


def delete(folder: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        (folder / f"{FILE_NAME}{suffix}").unlink(missing_ok=True)


def _terms(text: str) -> str:
    return " ".join(dict.fromkeys(words.terms(text)))
