"""What a store gained in a period, with all versions of a memory taken as one."""

import json
from collections.abc import Collection
from typing import NamedTuple

from vecmory_mcp.store.database import Database

_LATEST = """
    SELECT {} FROM memories later
    WHERE later.family = m.family AND later.family != later.id AND later.state != 'reverted'
    ORDER BY later.n DESC LIMIT 1"""
# By the journal's time: an imported memory bears the date of its source.
_ADDITIONS = f"""
    SELECT group_concat(m.id, char(10)), max(j.at), m.kind = 'correction' AS is_rule,
        CASE WHEN m.author IS NOT NULL THEN 'teammate'
             WHEN m.source = 'human' THEN 'person' ELSE m.source END AS teacher
    FROM journal j
    CROSS JOIN operations o ON o.entry = j.n AND o.type = 'added'
    CROSS JOIN memories m ON m.id = o.memory AND m.family = m.id
    WHERE j.at > ? AND 'active' = CASE
        WHEN m.id IN (SELECT family FROM memories WHERE family != id)
        THEN coalesce(({_LATEST.format("state")}), m.state) ELSE m.state END
    GROUP BY substr(j.at, 1, length('2026-12-31T18:00')), is_rule, teacher"""
_LATEST_VERSIONS = f"""
    SELECT m.id, coalesce(({_LATEST.format("id")}), (SELECT id FROM memories WHERE id = m.family),
        m.id)
    FROM memories m WHERE m.id IN (SELECT value FROM json_each(?))"""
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


class Addition(NamedTuple):
    """Those of one minute are read together, as an import brings thousands."""

    ids: list[str]
    at: str
    is_rule: bool
    teacher: str


class Periods:
    def __init__(self, db: Database) -> None:
        self._db = db

    def additions(self, since: str) -> list[Addition]:
        """First versions, unless the latest is still a candidate or was taken back or archived."""
        return [Addition(ids.split("\n"), *rest) for ids, *rest in self._db.rows(_ADDITIONS, since)]

    def latest_versions(self, ids: Collection[str]) -> dict[str, str]:
        return dict(self._db.rows(_LATEST_VERSIONS, json.dumps(list(ids))))

    def changed(self, action: str, since: str) -> list[tuple[str, str]]:
        """Each memory that an action changed, with the entry, unless that was reverted."""
        return self._db.rows(_CHANGED, action, since)

    def mutes(self) -> list[tuple[str, str]]:
        """Each memory with a text that it is not to object to."""
        return self._db.rows(_MUTES)

    def times_said_again(self, id: str) -> int:
        """By a person, in any version, apart from the time that taught it."""
        return max(int(self._db.value(_TIMES_SAID_AGAIN, id=id)), 0)
