"""The FTS5 index. It holds terms that `words` made, and is read term by term.

No text ever reaches FTS5's query syntax, and two stores can be scored as one.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from vecmory_mcp import words
from vecmory_mcp.store.database import Database
from vecmory_mcp.store.meta import Meta

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# A row's id is its memory's number followed by its length, so scoring needs no join.
_LENGTH_BITS = 14
_LONGEST = 2**_LENGTH_BITS - 1

_TEXTS = """SELECT m.n, body, ref FROM memories m JOIN texts ON texts.n = m.text
            WHERE m.n > ? AND body IS NOT NULL"""
_INSERT = "INSERT INTO keywords (rowid, terms) VALUES (?, ?)"
_CLEAR = "INSERT INTO keywords (keywords) VALUES ('delete-all')"


class Keywords:
    def __init__(self, db: Database, meta: Meta) -> None:
        self._db = db
        self._meta = meta

    def add(self, number: int, text: str, ref: str | None) -> None:
        row_id, terms, length = _row(number, text, ref)
        self._db.run(_INSERT, row_id, terms)
        self._meta.put("total_length", str(self.total_length() + length))

    def rebuild(self) -> None:
        self._db.run(_CLEAR)
        self._meta.put("total_length", "0")
        for number, text, ref in self._db.rows(_TEXTS, 0):
            self.add(number, text, ref)

    def total_length(self) -> int:
        return int(self._meta.get("total_length") or 0)

    def frequencies(self, terms: Sequence[str]) -> dict[str, int]:
        """How many memories hold each term, for the terms that any holds."""
        sql = "SELECT term, doc FROM json_each(?) CROSS JOIN keyword_counts ON term = value"
        return dict(self._db.rows(sql, json.dumps(terms)))

    def uses(self, term: str) -> str:
        """The row id of each use of a term, ascending and comma-separated."""
        sql = "SELECT group_concat(doc) FROM keyword_uses WHERE term = ?"
        return self._db.value(sql, term) or ""

    def holders(self, term: str) -> list[tuple[int, int]]:
        """The number and the length of each memory that holds a term."""
        row_ids = set(json.loads(f"[{self.uses(term)}]"))
        return [(row_id >> _LENGTH_BITS, row_id & _LONGEST) for row_id in row_ids]

    def terms_after(self, number: int) -> set[str]:
        terms: set[str] = set()
        for _, text, ref in self._db.rows(_TEXTS, number):
            terms.update(_terms(text, ref))
        return terms


def rebuild_on(connection: sqlite3.Connection) -> None:
    """For a migration, which has only a bare connection."""
    connection.execute(_CLEAR)
    total = 0
    for number, text, ref in connection.execute(_TEXTS, [0]):
        row_id, terms, length = _row(number, text, ref)
        connection.execute(_INSERT, [row_id, terms])
        total += length
    connection.execute("REPLACE INTO meta VALUES ('total_length', ?)", [str(total)])


def _row(number: int, text: str, ref: str | None) -> tuple[int, str, int]:
    """A memory's row id, terms and length."""
    counts = _terms(text, ref)
    length = min(words.length(counts), _LONGEST)
    return _pack(number, length), " ".join(counts.elements()), length


def _pack(number: int, length: int) -> int:
    return (number << _LENGTH_BITS) | length


def unpack(row_ids: "NDArray[np.int64]") -> "tuple[NDArray[np.int64], NDArray[np.int64]]":
    """The memories' numbers, and their lengths."""
    return row_ids >> _LENGTH_BITS, row_ids & _LONGEST


def _terms(text: str, ref: str | None) -> Counter[str]:
    counts = words.weighted_terms(text)
    counts.update(words.terms(ref or ""))
    return counts
