"""Questions about the links between memories.

`+relation` is a hint to SQLite's planner: go by the memory, not by the index on relations.
"""

import json
from collections.abc import Collection, Sequence

from vecmory_mcp.errors import InputError
from vecmory_mcp.records import Link, Record, Relation
from vecmory_mcp.store.database import Database
from vecmory_mcp.store.memories import Memories
from vecmory_mcp.store.record_reader import cutoff

_MOST_AT_ONCE = 2_000  # so that a hub cannot flood a walk

_STARTING_AT = """
    SELECT memory, relation, target FROM links
    WHERE memory IN (SELECT value FROM json_each(:ids)) AND at <= :cutoff
    AND +relation IN (SELECT value FROM json_each(:relations))
    ORDER BY at DESC LIMIT :limit"""
_ENDING_AT = """
    SELECT memory, relation, target FROM links
    WHERE target IN (SELECT value FROM json_each(:ids)) AND at <= :cutoff
    AND relation IN (SELECT value FROM json_each(:relations))
    ORDER BY at DESC LIMIT :limit"""
_SUPERSEDED_BY = """
    SELECT target FROM links
    WHERE memory IN (SELECT value FROM json_each(:ids)) AND +relation = 'supersedes'"""
# Towards the newer, where there usually is nothing, however long the history.
_LEADS_TO = """
    WITH RECURSIVE later(id) AS (
        SELECT :older
        UNION SELECT memory FROM later CROSS JOIN links
        ON relation = 'supersedes' AND target = later.id)
    SELECT 1 FROM later WHERE id = :newer"""
_EXISTS = "SELECT 1 FROM links WHERE memory = ? AND relation = ? AND target = ?"
_FIXES_OF_ORIGINALS = """
    SELECT same.memory, 'followed_by', fix.target FROM links same
    CROSS JOIN memories m ON m.id = same.memory
    CROSS JOIN links fix ON fix.memory = same.target AND +fix.relation = 'followed_by'
    WHERE same.relation = 'similar_to' AND m.kind = 'problem' AND m.source = 'import'
    AND same.memory != fix.target
    AND NOT EXISTS (
        SELECT 1 FROM links
        WHERE (memory, relation, target) = (same.memory, 'followed_by', fix.target))"""
_EVERYTHING = "SELECT memory, relation, target, at FROM links"


class Links:
    def __init__(self, db: Database, memories: Memories) -> None:
        self._db = db
        self._memories = memories

    def starting_at(
        self, ids: Collection[str], relations: Sequence[Relation], as_of: str | None = None
    ) -> list[Link]:
        return self._read(_STARTING_AT, ids, relations, as_of)

    def ending_at(
        self, ids: Collection[str], relations: Sequence[Relation], as_of: str | None = None
    ) -> list[Link]:
        return self._read(_ENDING_AT, ids, relations, as_of)

    def followed(
        self, ids: Collection[str], relations: Sequence[Relation], as_of: str | None = None
    ) -> list[tuple[Link, Record]]:
        """The links from some memories, each with the active memory now at its other end."""
        links = self.starting_at(ids, relations, as_of)
        if not links:
            return []
        targets = self._memories.by_id({link.target for link in links}, as_of)
        current = {id: self._memories.successor(target, as_of) for id, target in targets.items()}
        found = []
        for link in links:
            memory = current[link.target]
            if memory and memory.state == "active" and memory.id != link.source:
                found.append((link, memory))
        return found

    def superseded_by(self, ids: Collection[str]) -> set[str]:
        return set(self._db.column(_SUPERSEDED_BY, ids=json.dumps(list(ids))))

    def leads_to(self, newer: str, older: str) -> bool:
        """Whether one memory is, or supersedes, another by any number of steps."""
        return bool(self._db.value(_LEADS_TO, newer=newer, older=older))

    def has(self, link: Link) -> bool:
        return bool(self._db.value(_EXISTS, link.source, link.relation, link.target))

    def check(self, link: Link) -> None:
        if link.source == link.target:
            raise InputError(f"memory {link.source} cannot be linked to itself")
        if link.relation == "supersedes" and self.leads_to(link.target, link.source):
            raise InputError(
                f"{link.source} cannot supersede {link.target}, which already supersedes "
                "it: that would be a cycle. Remember the old text again, or revert that change"
            )

    def fixes_of_originals(self) -> list[Link]:
        """The links that imported duplicates lack to their originals' fixes."""
        return [Link(*row) for row in self._db.rows(_FIXES_OF_ORIGINALS)]

    def dated(self) -> dict[Link, str]:
        """Every link, with the time it was made."""
        rows = self._db.rows(_EVERYTHING)
        return {Link(source, relation, target): at for source, relation, target, at in rows}

    def _read(
        self, query: str, ids: Collection[str], relations: Sequence[Relation], as_of: str | None
    ) -> list[Link]:
        rows = self._db.rows(
            query,
            ids=json.dumps(list(ids)),
            relations=json.dumps(relations),
            cutoff=cutoff(as_of),
            limit=_MOST_AT_ONCE,
        )
        return [Link(*row) for row in rows]
