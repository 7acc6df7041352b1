"""Memories by the files that they are about."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence

from vecmory_mcp import globs
from vecmory_mcp.records import Record
from vecmory_mcp.store.database import Database
from vecmory_mcp.store.meta import Meta
from vecmory_mcp.store.record_reader import RecordReader

_ALL_PATHS = """
    SELECT m.n, t.body FROM memories m INDEXED BY idx_paths CROSS JOIN texts t ON t.n = m.paths
    WHERE m.paths IS NOT NULL AND t.body IS NOT NULL"""
_IS_HISTORY = "source = 'import' AND kind != 'correction'"
_HISTORY = f"""
    SELECT n FROM memories WHERE n IN (SELECT value FROM json_each(:numbers)) AND {_IS_HISTORY}
    AND kind IN ('decision', 'fix', 'failure')"""
_SOME_HISTORY = f"""
    SELECT n FROM memories INDEXED BY idx_paths WHERE paths IS NOT NULL AND {_IS_HISTORY}
    AND kind IN ('decision', 'fix', 'failure') LIMIT ?"""
_ACTIVE = """
    SELECT * FROM records
    WHERE n IN (SELECT value FROM json_each(:numbers)) AND +stored_state = 'active'
    AND state = 'active'"""
_NEWEST_ACTIVE = f"""
    {_ACTIVE} AND (:with_history OR NOT ({_IS_HISTORY})) ORDER BY created_at DESC, n DESC"""
_IDS = "SELECT id FROM memories WHERE n IN (SELECT value FROM json_each(:numbers))"
_LOADED_SOMETIMES = "rule files loaded sometimes"


class Places:
    def __init__(self, db: Database, records: RecordReader, meta: Meta) -> None:
        self._meta = meta
        self._db = db
        self._records = records
        self._by_glob: dict[str, list[int]] = {}
        self._wildcards: list[str] = []
        self._read_at: object = None

    def covering(self, file: str, *, with_history: bool = True) -> list[Record]:
        """The active memories whose `paths` cover a file, newest first.

        The file is named from the top of the checkout, with forward slashes.
        """
        numbers = self._numbers_covering(file)
        if not numbers:
            return []
        listed = json.dumps(numbers)
        return self._records.read(_NEWEST_ACTIVE, numbers=listed, with_history=with_history)

    def history_of(self, file: str) -> list[int]:
        """The numbers of its imported decisions, fixes and failures. They may be thousands."""
        numbers = self._numbers_covering(file)
        return self._db.column(_HISTORY, numbers=json.dumps(numbers)) if numbers else []

    def has_more_history_than(self, count: int) -> bool:
        """Of all files together."""
        return len(self._db.column(_SOME_HISTORY, count + 1)) > count

    def active(self, numbers: Sequence[int]) -> dict[int, Record]:
        """In the order given."""
        found = self._records.read_numbered(_ACTIVE, None, numbers=json.dumps(numbers))
        return {number: found[number] for number in numbers if number in found}

    def size(self) -> int:
        """How many memories were ever stored."""
        return int(self._db.value("SELECT max(n) FROM memories") or 0)

    def ids_covering(self, file: str) -> list[str]:
        """In any state, and in no order."""
        return self._db.column(_IDS, numbers=json.dumps(self._numbers_covering(file)))

    def all_globs(self) -> Collection[str]:
        self._refresh()
        return self._by_glob.keys()

    def loaded_sometimes(self) -> dict[str, list[str]]:
        """The imported rule files that a host does not always load, each with its globs."""
        files: dict[str, list[str]] = json.loads(self._meta.get(_LOADED_SOMETIMES) or "{}")
        return files

    def keep_loaded_sometimes(self, files: dict[str, list[str]]) -> None:
        self._meta.put(_LOADED_SOMETIMES, json.dumps(files))

    def _numbers_covering(self, file: str) -> list[int]:
        self._refresh()
        met = globs.with_folders(file)
        met += [glob for glob in self._wildcards if globs.matches(glob, file)]
        return [number for glob in met for number in self._by_glob.get(glob, ())]

    def _refresh(self) -> None:
        """A server is asked at every read and edit, and the store seldom changes in between."""
        state = self._db.state()
        if state == self._read_at:
            return
        by_glob = defaultdict(list)
        for number, paths in self._db.rows(_ALL_PATHS):
            for glob in paths.split("\n"):
                by_glob[glob].append(number)
        self._by_glob = by_glob
        self._wildcards = list(filter(globs.has_wildcard, by_glob))
        self._read_at = state
