"""Memories by row number, for the search indexes alone. A number means nothing outside its file."""

import json
from collections.abc import Sequence

from vecmory_mcp.records import Kind, Record, State
from vecmory_mcp.store.database import Database
from vecmory_mcp.store.record_reader import RecordReader

_LAST = "SELECT coalesce(max(n), 0) FROM memories"
_NUMBER = "SELECT n FROM memories WHERE id = ?"
_RECORDS = "SELECT * FROM records WHERE n IN (SELECT value FROM json_each(:numbers))"
_STORED_AS = """
    SELECT n FROM memories
    WHERE state IN (SELECT value FROM json_each(:states))
    AND kind IN (SELECT value FROM json_each(:kinds))
    LIMIT :limit"""
_OWN = """
    SELECT n FROM memories WHERE source IN ('human', 'agent')
    UNION ALL SELECT n FROM memories WHERE source = 'import' AND kind = 'correction'
    LIMIT :limit"""


class Numbering:
    def __init__(self, db: Database, records: RecordReader) -> None:
        self._db = db
        self._records = records

    def last(self) -> int:
        """Also how many memories were ever stored."""
        return int(self._db.value(_LAST))

    def of(self, id: str) -> int:
        return int(self._db.value(_NUMBER, id))

    def records(self, numbers: Sequence[int], as_of: str | None = None) -> dict[int, Record]:
        return self._records.read_numbered(_RECORDS, as_of, numbers=json.dumps(numbers))

    def stored_as(self, kinds: Sequence[Kind], states: Sequence[State], limit: int) -> list[int]:
        return self._db.column(
            _STORED_AS, states=json.dumps(states), kinds=json.dumps(kinds), limit=limit
        )

    def own(self, limit: int) -> list[int]:
        """Those that a person or an agent stored, and every correction."""
        return self._db.column(_OWN, limit=limit)
