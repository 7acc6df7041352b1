"""What a store gained in a period, with all versions of a memory taken as one."""

import json
from collections.abc import Collection
from typing import NamedTuple

from vecmory_mcp.records import Kind
from vecmory_mcp.store.database import Database

_LATEST = """
    SELECT {} FROM memories later
    WHERE later.family = m.family AND later.family != later.id AND later.state != 'reverted'
    ORDER BY later.n DESC LIMIT 1"""
# By the journal's time: an imported memory bears the date of its source.
_ADDED = f"""
    FROM journal j
    CROSS JOIN operations o ON o.entry = j.n AND o.type = 'added'
    CROSS JOIN memories m INDEXED BY idx_first_versions ON m.id = o.memory AND m.family = m.id
    WHERE j.at > :since AND 'active' = CASE
        WHEN m.id IN (SELECT family FROM memories WHERE family != id)
        THEN coalesce(({_LATEST.format("state")}), m.state) ELSE m.state END"""
_TAUGHT_BY = {
    "person": "m.source = 'human' AND m.author IS NULL",
    "agent": "m.source = 'agent' AND m.author IS NULL",
    "import": "m.source = 'import' AND m.author IS NULL",
    "teammate": "m.author IS NOT NULL",
}
# By entry first, which is the order of reading, so that an import's rows need no sorting.
_ADDITIONS = f"""
    SELECT max(at), min(n), max(n), max(has_rules),
        {", ".join(f"sum(by_{teacher})" for teacher in _TAUGHT_BY)}
    FROM (
        SELECT j.at, j.n, count(*) FILTER (WHERE m.kind = 'correction') > 0 AS has_rules,
        {", ".join(f"count(*) FILTER (WHERE {it}) AS by_{who}" for who, it in _TAUGHT_BY.items())}
        {_ADDED} GROUP BY j.n)
    GROUP BY substr(at, 1, length('2026-12-31T18:00'))"""
_NEWEST_ADDED = f"""
    SELECT m.id {_ADDED}
    AND j.n BETWEEN :first AND :last AND substr(j.at, 1, length(:minute)) = :minute
    AND (m.kind = 'correction') = :are_rules AND {{}}
    ORDER BY j.n DESC, o.n DESC LIMIT :limit"""
_LATEST_VERSIONS = f"""
    SELECT m.id, latest.id, latest.kind FROM json_each(?) CROSS JOIN memories m ON m.id = value
    CROSS JOIN memories latest ON latest.n = coalesce(
        ({_LATEST.format("n")}), (SELECT n FROM memories WHERE id = m.family), m.n)
    WHERE latest.state != 'purged'"""
_CHANGED = """
    SELECT DISTINCT o.memory, j.id FROM journal j CROSS JOIN operations o ON o.entry = j.n
    WHERE j.action = ? AND j.at > ?
    AND j.id NOT IN (SELECT value FROM journal, json_each(undoes) WHERE undoes IS NOT NULL)"""
_MUTES = """
    SELECT d.memory, body FROM dismissals d JOIN texts t ON t.n = d.text WHERE body IS NOT NULL"""
_TIMES_SAID_AGAIN = """
    WITH versions AS (
        SELECT id, family, source, author FROM memories
        WHERE family = (SELECT family FROM memories WHERE id = :id) AND family != id
        UNION SELECT id, family, source, author FROM memories
        WHERE id = (SELECT family FROM memories WHERE id = :id))
    SELECT count(DISTINCT occasion)
        - EXISTS (SELECT 1 FROM versions WHERE id = family AND source = 'human' AND author IS NULL)
    FROM sayings WHERE memory IN (SELECT id FROM versions) AND source = 'human'"""


class Additions(NamedTuple):
    """Those of one minute are counted together, as an import brings thousands."""

    at: str
    first_entry: int
    last_entry: int
    has_rules: bool
    by_teacher: dict[str, int]


class Version(NamedTuple):
    """Enough of a memory to count by. Whole records are slow to read."""

    id: str
    kind: Kind


class Periods:
    def __init__(self, db: Database) -> None:
        self._db = db

    def additions(self, since: str) -> list[Additions]:
        """First versions, unless the latest is still a candidate or was taken back or archived."""
        return [
            Additions(at, first, last, bool(has_rules), dict(zip(_TAUGHT_BY, counts, strict=True)))
            for at, first, last, has_rules, *counts in self._db.rows(_ADDITIONS, since=since)
        ]

    def newest_added(
        self, since: str, among: Additions, teacher: str, limit: int, *, are_rules: bool
    ) -> list[str]:
        return self._db.column(
            _NEWEST_ADDED.format(_TAUGHT_BY[teacher]),
            since=since,
            first=among.first_entry,
            last=among.last_entry,
            minute=among.at[: len("2026-12-31T18:00")],
            are_rules=are_rules,
            limit=limit,
        )

    def latest_versions(self, ids: Collection[str]) -> dict[str, Version]:
        """By the id of any version. What was purged is left out."""
        rows = self._db.rows(_LATEST_VERSIONS, json.dumps(list(ids)))
        return {id: Version(latest, kind) for id, latest, kind in rows}

    def changed(self, action: str, since: str) -> list[tuple[str, str]]:
        """Each memory that an action changed, with the entry, unless that was reverted."""
        return self._db.rows(_CHANGED, action, since)

    def mutes(self) -> list[tuple[str, str]]:
        """Each memory with a text that it is not to object to."""
        return self._db.rows(_MUTES)

    def times_said_again(self, id: str) -> int:
        """By a person, in any version, apart from the time that taught it."""
        return max(int(self._db.value(_TIMES_SAID_AGAIN, id=id)), 0)
