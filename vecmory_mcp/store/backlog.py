"""The logged turns that reflection has yet to read, and who is reading which."""

import json
from collections.abc import Sequence

from vecmory_mcp import clock
from vecmory_mcp.records import Turn
from vecmory_mcp.store.conversations import Conversations
from vecmory_mcp.store.turn_index import TURN_COLUMNS

_WAITING = """NOT is_reflected AND (held_by = '' OR held_until NOT BETWEEN :now AND :tomorrow)
              AND (:with_scripts OR NOT is_scripted)"""
_IS_OVER = """(report != '' OR logged_at < :abandoned OR EXISTS (
                  SELECT 1 FROM turns later
                  WHERE later.conversation = turns.conversation AND later.n > turns.n))"""
_SECONDS_UNTIL_ABANDONED = 600  # an interrupted turn never gets a report


class Backlog:
    def __init__(self, log: Conversations, *, with_scripts: bool) -> None:
        self._db = log._db
        self._with_scripts = with_scripts

    def size(self) -> int:
        return int(self._db.value(f"SELECT count(*) FROM turns WHERE {_WAITING}", **self._values()))

    def has_finished_turn(self) -> bool:
        sql = f"SELECT 1 FROM turns WHERE {_WAITING} AND {_IS_OVER} LIMIT 1"
        return bool(self._db.value(sql, **self._values()))

    def has_fresh_promise(self) -> bool:
        """Whether a finished turn may hold a rule, and was neither imported nor tried before."""
        sql = f"""SELECT 1 FROM turns WHERE {_WAITING} AND is_promising AND import_id IS NULL
                  AND held_until = '' AND {_IS_OVER} LIMIT 1"""
        return bool(self._db.value(sql, **self._values()))

    def next(self, most: int, skip: int = 0, *, only_finished: bool = False) -> list[Turn]:
        """Those that were never tried come first, then live ones, then those that promise."""
        rows = self._db.rows(
            f"""SELECT {TURN_COLUMNS} FROM (
                    SELECT * FROM turns WHERE {_WAITING} AND (NOT :only_finished OR {_IS_OVER})
                    ORDER BY held_until, import_id IS NOT NULL,
                             import_id IS NOT NULL AND NOT is_promising, at, n
                    LIMIT :most OFFSET :skip)
                ORDER BY at, n""",
            most=most,
            skip=skip,
            only_finished=only_finished,
            **self._values(),
        )
        return [Turn(*row) for row in rows]

    def hold(
        self, reader: str, most: int, seconds: float = 0, *, only_finished: bool = False
    ) -> list[Turn]:
        """Take the next turns in place of any that a reader held, and keep others off a while."""
        with self._db.transaction():
            self._db.run(
                "UPDATE turns SET held_by = '' WHERE NOT is_reflected AND held_by = ?", reader
            )
            turns = self.next(most, only_finished=only_finished)
            self._db.run(
                """UPDATE turns SET held_by = ?, held_until = ?
                   WHERE occasion IN (SELECT value FROM json_each(?))""",
                reader,
                clock.ago(seconds=-seconds),
                _occasions(turns),
            )
        return turns

    def held_by(self, reader: str) -> list[Turn]:
        sql = f"""SELECT {TURN_COLUMNS} FROM turns
                  WHERE NOT is_reflected AND held_by = ? ORDER BY at, n"""
        return [Turn(*row) for row in self._db.rows(sql, reader)]

    def finish(self, turns: Sequence[Turn]) -> None:
        sql = "UPDATE turns SET is_reflected = 1 WHERE occasion IN (SELECT value FROM json_each(?))"
        self._db.run(sql, _occasions(turns))

    def report_before(self, turn: Turn) -> str:
        """What the person was answering."""
        report = self._db.value(
            """SELECT report FROM turns WHERE conversation = :conversation
               AND n < (SELECT n FROM turns WHERE occasion = :occasion) ORDER BY n DESC LIMIT 1""",
            conversation=turn.conversation,
            occasion=turn.occasion,
        )
        return str(report or "")

    def _values(self) -> dict[str, object]:
        return {
            "now": clock.now(),
            "tomorrow": clock.ago(days=-1),  # a longer hold was dated by a wrong clock
            "abandoned": clock.ago(seconds=_SECONDS_UNTIL_ABANDONED),
            "with_scripts": self._with_scripts,
        }


def _occasions(turns: Sequence[Turn]) -> str:
    return json.dumps([turn.occasion for turn in turns])
