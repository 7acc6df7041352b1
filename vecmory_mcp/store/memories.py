"""Questions about the current view, and about the view as it was."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from vecmory_mcp import clock, words
from vecmory_mcp.errors import InputError
from vecmory_mcp.records import CAUSAL, KINDS, Kind, Link, Record, Relation, Saying, Scope, State
from vecmory_mcp.store.database import Database

# Superseded and expired are never stored: they follow from links and from the clock.
_SUCCESSORS = """links l CROSS JOIN memories newer ON newer.id = l.memory
    WHERE l.relation = 'supersedes' AND l.target = m.id AND newer.state != 'reverted'"""
_STATE = f"""CASE WHEN m.state NOT IN ('active', 'candidate', 'archived') THEN m.state
    WHEN EXISTS (SELECT 1 FROM {_SUCCESSORS}) THEN 'superseded'
    WHEN m.expires <= :at THEN 'expired' ELSE m.state END"""
_LATER = "operations o JOIN journal j ON j.n = o.entry AND j.at > :at"
_STATE_THEN = f"""CASE WHEN m.state = 'purged' THEN 'purged' WHEN m.created_at > :at THEN 'reverted'
    WHEN EXISTS (SELECT 1 FROM {_SUCCESSORS} AND l.at <= :at) OR EXISTS (
        SELECT 1 FROM {_LATER} WHERE o.target = m.id AND o.type = 'unlinked'
        AND j.action = 'revert' AND json_extract(fields, '$.at') <= :at
        AND json_extract(fields, '$.relation') = 'supersedes') THEN 'superseded'
    WHEN m.expires <= :at THEN 'expired'
    ELSE coalesce((SELECT json_extract(fields, '$.former') FROM {_LATER}
        WHERE o.memory = m.id AND o.type = 'changed' AND json_extract(fields, '$.field') = 'state'
        ORDER BY o.clock LIMIT 1), m.state) END"""
_ACTIVE = f"m.state = 'active' AND {_STATE} = 'active'"
_TIMES_SAID = "(SELECT count(*) FROM sayings s WHERE s.memory = m.id AND s.source != 'agent')"
_IS_WORDING = """(EXISTS (SELECT 1 FROM memories WHERE id = t.memory AND text = t.n)
    OR EXISTS (SELECT 1 FROM sayings WHERE memory = t.memory AND text = t.n))"""
_AMONG = "IN (SELECT value FROM json_each(:among))"
_NEWEST = "ORDER BY m.created_at DESC, m.n DESC LIMIT :limit"
_WIDEST = 2_000  # links read at once, so that a hub cannot flood a walk
_FIELDS = ("id", "kind", "source", "created_at", "ref", "expires", "repeats", "state")
_TEXTS = ("text", "key", "avoid", "unless")
_BODIES = ", ".join(f"(SELECT body FROM texts WHERE n = m.{name})" for name in _TEXTS)


class Memories:
    def __init__(self, db: Database, scope: Scope) -> None:
        self._db = db
        self._scope = scope
        self._view: object = None
        self._latest: dict[str, str] = {}

    def size(self) -> int:
        """How many were ever stored; also the number of the last."""
        return int(self._db.value("SELECT coalesce(max(n), 0) FROM memories"))

    def count(self) -> int:
        """How many are active. The few exceptions are counted apart, which is far quicker."""
        marked = self._db.value("SELECT count(*) FROM memories WHERE state = 'active'")
        lapsed = self._db.value(
            f"""SELECT count(*) FROM memories m WHERE +state = 'active' AND {_STATE} != 'active'
                AND id IN (SELECT target FROM links WHERE relation = 'supersedes'
                           UNION SELECT id FROM memories WHERE expires <= :at)""",
            at=clock.now(),
        )
        return int(marked - lapsed)

    def get(self, id: str, as_of: str | None = None) -> Record | None:
        return next(iter(self._select("m.id = :id", as_of, id=id).values()), None)

    def by_id(self, ids: Collection[str], as_of: str | None = None) -> dict[int, Record]:
        return self._select(f"m.id {_AMONG}", as_of, among=json.dumps(list(ids)))

    def by_number(self, numbers: Sequence[int], as_of: str | None = None) -> dict[int, Record]:
        return self._select(f"m.n {_AMONG}", as_of, among=json.dumps(numbers))

    def by_ref(self, ref: str) -> list[Record]:
        return self._list("m.ref = :ref ORDER BY m.n DESC", ref=ref)

    def by_key(self, key: str) -> list[Record]:
        """Those that hold a key and were not replaced or taken back; newest first."""
        return self._list(
            f"""(m.id, m.key) IN (SELECT memory, n FROM texts WHERE digest = :digest)
                AND {_STATE} IN ('active', 'archived', 'expired') {_NEWEST}""",
            digest=words.digest(key),
            limit=-1,
        )

    def by_text(self, text: str) -> list[Record]:
        """Those with this text or wording, in any state; newest first."""
        return self._list(
            f"""m.id IN (SELECT memory FROM texts t WHERE digest = :digest AND {_IS_WORDING})
                ORDER BY m.n DESC""",
            digest=words.digest(text),
        )

    def said_on(self, occasion: str) -> list[Record]:
        """Those that were stated on one occasion, in any state."""
        return self._list("m.id IN (SELECT memory FROM sayings WHERE occasion = :on)", on=occasion)

    def copies(self, id: str) -> list[str]:
        """A memory's id, and those of the others whose text is one of its wordings."""
        return self._db.column(
            f"""SELECT m.id FROM texts t CROSS JOIN texts same USING (digest)
                CROSS JOIN memories m ON m.id = same.memory AND m.text = same.n
                WHERE t.memory = :id AND {_IS_WORDING} UNION SELECT :id""",
            id=id,
        )

    def quoting(self, text: str) -> list[str]:
        """The ids of those in which a text occurs."""
        return self._db.column("SELECT DISTINCT memory FROM texts WHERE instr(body, ?)", text)

    def everything(self) -> list[Record]:
        return self._list("1 ORDER BY m.created_at, m.id")

    def newest(
        self, kinds: Sequence[Kind] = KINDS, state: State = "active", limit: int = -1
    ) -> list[Record]:
        stored = "1" if state in ("superseded", "expired") else "m.state = :state"
        where = f"{stored} AND m.kind {_AMONG} AND {_STATE} = :state {_NEWEST}"
        return self._list(where, state=state, among=json.dumps(kinds), limit=limit)

    def corrections(self, limit: int = -1) -> list[Record]:
        """The most often said come first. An import's dates and repeats outrank none from here."""
        return self._list(
            f"""m.kind = 'correction' AND {_ACTIVE}
                ORDER BY m.source = 'import', max({_TIMES_SAID}, m.source != 'agent') DESC,
                m.source = 'human' DESC, m.created_at DESC LIMIT :limit""",
            limit=limit,
        )

    def newest_own_corrections(self, limit: int) -> list[Record]:
        where = f"m.kind = 'correction' AND +m.source != 'import' AND {_ACTIVE} {_NEWEST}"
        return self._list(where, limit=limit)

    def news(self, limit: int) -> list[Record]:
        """Recent decisions, failures and replacements, without those of an imported history."""
        return self._list(
            f"""m.n IN (SELECT n FROM memories WHERE state = 'active'
                        AND kind IN ('decision', 'failure') AND (source != 'import' OR ref IS NULL)
                        UNION SELECT n FROM links CROSS JOIN memories ON id = memory
                        WHERE relation = 'supersedes' AND +kind IN ('fact', 'procedure')
                        AND +source != 'import')
                AND {_STATE} = 'active'
                ORDER BY m.source = 'import', m.created_at DESC, m.n DESC LIMIT :limit""",
            limit=limit,
        )

    def enforceable(self) -> list[Record]:
        where = "m.n IN (SELECT n FROM memories INDEXED BY idx_avoid WHERE avoid IS NOT NULL)"
        return [m for m in self._list(where) if m.state == "active"]

    def prunable(self, before: str) -> list[Record]:
        """Those stored before a time that prune may archive. An import's age starts at import."""
        return self._list(
            f"""{_ACTIVE} AND m.kind NOT IN ('correction', 'failure') AND m.source != 'human'
                AND m.id NOT IN (SELECT memory FROM links WHERE relation {_AMONG}
                                 UNION SELECT target FROM links WHERE relation {_AMONG})
                AND NOT EXISTS (SELECT 1 FROM operations o JOIN journal j ON j.n = o.entry
                                WHERE o.memory = m.id AND j.at > :before)""",
            before=before,
            among=json.dumps(CAUSAL),
        )

    def numbers(self, kinds: Sequence[Kind], state: State | None, limit: int = -1) -> list[int]:
        """Those of some kinds that were stored in a state, or in any that leads to an answer."""
        states = [state] if state else ["active", "archived", "forgotten", "reverted"]
        return self._db.column(
            f"""SELECT n FROM memories WHERE state IN (SELECT value FROM json_each(:states))
                AND kind {_AMONG} LIMIT :limit""",
            states=json.dumps(states),
            among=json.dumps(kinds),
            limit=limit,
        )

    def own_numbers(self, limit: int) -> list[int]:
        """Those that a person or an agent stored, and every correction."""
        return self._db.column(
            """SELECT n FROM memories WHERE source IN ('human', 'agent') UNION ALL
               SELECT n FROM memories WHERE source = 'import' AND kind = 'correction' LIMIT ?""",
            limit,
        )

    def successor(self, memory: Record, as_of: str | None = None) -> Record | None:
        """What stands in a memory's place: itself, its latest replacement, or nothing."""
        if memory.state != "superseded":
            return memory
        # A search meets every version of a long history, so each step is walked only once.
        if (view := (self._db.state(), as_of)) != self._view:
            self._view, self._latest = view, {}
        walked = []
        current: Record | None = memory
        while current and current.state == "superseded":
            walked.append(current.id)
            newer = self._latest.get(current.id) or self._db.value(
                f"""SELECT newer.id FROM memories m CROSS JOIN {_SUCCESSORS} AND m.id = :id
                    AND l.at <= :at ORDER BY l.at DESC LIMIT 1""",
                id=current.id,
                at=as_of or "9",
            )
            current = self.get(newer, as_of) if newer else None
        if current:
            self._latest |= dict.fromkeys(walked, current.id)
        return current

    def family(self, id: str) -> str:
        return str(self._db.value("SELECT family FROM memories WHERE id = ?", id))

    def relatives(self, id: str) -> list[Record]:
        """All versions of a memory, itself among them."""
        return self._list(
            """m.n IN (SELECT n FROM memories WHERE family = :family AND family != id
                       UNION SELECT n FROM memories WHERE id = :family AND family = id)""",
            family=self.family(id),
        )

    def superseded_by(self, ids: Collection[str]) -> set[str]:
        sql = f"SELECT target FROM links WHERE memory {_AMONG} AND +relation = 'supersedes'"
        return set(self._db.column(sql, among=json.dumps(list(ids))))

    def leads_to(self, newer: str, older: str) -> bool:
        """Whether one memory is, or supersedes, another by any number of steps."""
        # Towards the newer, where there usually is nothing, however long the history.
        return bool(
            self._db.value(
                """WITH RECURSIVE later(id) AS (
                       SELECT :older UNION SELECT memory FROM later CROSS JOIN links
                       ON relation = 'supersedes' AND target = later.id)
                   SELECT 1 FROM later WHERE id = :newer""",
                newer=newer,
                older=older,
            )
        )

    def has_link(self, link: Link) -> bool:
        sql = "SELECT 1 FROM links WHERE memory = ? AND relation = ? AND target = ?"
        return bool(self._db.value(sql, link.source, link.relation, link.target))

    def check_link(self, link: Link) -> None:
        if link.source == link.target:
            raise InputError(f"memory {link.source} cannot be linked to itself")
        if link.relation == "supersedes" and self.leads_to(link.target, link.source):
            raise InputError(
                f"{link.source} cannot supersede {link.target}, which already supersedes "
                "it: that would be a cycle. Remember the old text again, or revert that change"
            )

    def was_said(self, id: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM sayings WHERE memory = ?", id))

    def links_from(
        self, ids: Collection[str], relations: Sequence[Relation], as_of: str | None = None
    ) -> list[Link]:
        return self._links("memory", "+relation", ids, relations, as_of)

    def links_to(
        self, ids: Collection[str], relations: Sequence[Relation], as_of: str | None = None
    ) -> list[Link]:
        return self._links("target", "relation", ids, relations, as_of)

    def followed(
        self, ids: Collection[str], relations: Sequence[Relation], as_of: str | None = None
    ) -> list[tuple[Link, Record]]:
        """The links from some memories, each with the active memory now at its other end."""
        links = self.links_from(ids, relations, as_of)
        targets = self.by_id({link.target for link in links}, as_of).values() if links else ()
        current = {target.id: self.successor(target, as_of) for target in targets}
        return [
            (link, memory)
            for link in links
            if (memory := current[link.target])
            and memory.state == "active"
            and memory.id != link.source
        ]

    def fixes_of_originals(self) -> list[Link]:
        """The links that imported duplicates lack to their originals' fixes."""
        rows = self._db.rows(
            """SELECT same.memory, 'followed_by', fix.target FROM links same
               CROSS JOIN memories m ON m.id = same.memory
               CROSS JOIN links fix ON fix.memory = same.target AND +fix.relation = 'followed_by'
               WHERE same.relation = 'similar_to' AND m.kind = 'problem' AND m.source = 'import'
               AND same.memory != fix.target AND NOT EXISTS (SELECT 1 FROM links
               WHERE (memory, relation, target) = (same.memory, 'followed_by', fix.target))"""
        )
        return [Link(*row) for row in rows]

    def dated_links(self) -> dict[Link, str]:
        return {Link(*row[:3]): row[3] for row in self._db.rows("SELECT * FROM links")}

    def sayings(self, id: str) -> list[Saying]:
        rows = self._db.rows(
            """SELECT body, source, occasion, at FROM sayings s JOIN texts ON texts.n = s.text
               WHERE s.memory = ? AND body IS NOT NULL ORDER BY at, occasion""",
            id,
        )
        return [Saying(*row) for row in rows]

    def dismissals(self, id: str) -> list[str]:
        """The texts that a person said this memory has nothing to do with."""
        return self._db.column(
            """SELECT body FROM dismissals d JOIN texts ON texts.n = d.text
               WHERE d.memory = ? AND body IS NOT NULL""",
            id,
        )

    def _links(
        self,
        end: str,
        relation: str,
        ids: Collection[str],
        relations: Sequence[Relation],
        as_of: str | None,
    ) -> list[Link]:
        rows = self._db.rows(
            f"""SELECT memory, relation, target FROM links WHERE {end} {_AMONG} AND at <= :at
                AND {relation} IN (SELECT value FROM json_each(:relations))
                ORDER BY at DESC LIMIT {_WIDEST}""",
            among=json.dumps(list(ids)),
            relations=json.dumps(relations),
            at=as_of or "9",
        )
        return [Link(*row) for row in rows]

    def _list(self, where: str, **values: object) -> list[Record]:
        return list(self._select(where, None, **values).values())

    def _select(self, where: str, as_of: str | None, **values: object) -> dict[int, Record]:
        rows = self._db.rows(
            f"""SELECT m.n, m.id, m.kind, m.source, m.created_at, m.ref, m.expires,
                max(1, {_TIMES_SAID}), {_STATE_THEN if as_of else _STATE}, {_BODIES}
                FROM memories m WHERE {where}""",
            at=as_of or clock.now(),
            **values,
        )
        return {row[0]: self._record(row[1:]) for row in rows}

    def _record(self, row: Sequence[Any]) -> Record:
        fields = dict(zip(_FIELDS + _TEXTS, row, strict=True))
        fields["text"] = fields["text"] or ""
        return Record(**fields, scope=self._scope)
