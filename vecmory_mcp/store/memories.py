"""Questions about memories. `records`, in these queries, is defined in record_reader.py.

A `+` before a column is a hint to SQLite's planner: do not use an index on that column.
`CROSS JOIN` is another: read the tables in the order written.
"""

import json
from collections.abc import Collection, Sequence

from vecmory_mcp import words
from vecmory_mcp.records import CAUSAL, GUARDS, KINDS, GuardField, Kind, Record, Source, State
from vecmory_mcp.store.database import Database
from vecmory_mcp.store.record_reader import RecordReader, cutoff

_COUNT_STORED_AS_ACTIVE = "SELECT count(*) FROM memories WHERE state = 'active'"
_COUNT_LAPSED = """
    SELECT count(*) FROM records
    WHERE +stored_state = 'active' AND state != 'active'
    AND id IN (SELECT target FROM links WHERE relation = 'supersedes'
               UNION SELECT id FROM memories WHERE expires <= :at)"""
_HAS_TEAMMATES_CORRECTIONS = """
    SELECT 1 FROM memories
    WHERE state IN ('active', 'archived') AND kind = 'correction' AND author IS NOT NULL"""
_COUNT_STORED_AS = """
    SELECT count(*)
    FROM (SELECT 1 FROM memories WHERE state = :state AND kind = :kind LIMIT :most)"""
_WITH_ID = "SELECT * FROM records WHERE id = :id"
_WITH_IDS = "SELECT * FROM records WHERE id IN (SELECT value FROM json_each(:ids))"
_WITH_REF = "SELECT * FROM records WHERE ref = :ref ORDER BY n DESC"
_WITH_REF_PREFIX = """
    SELECT * FROM records WHERE ref > :prefix AND ref < :prefix || '~' AND state = 'active'"""
_WITH_KEY = """
    SELECT * FROM records
    WHERE (id, key_number) IN (SELECT memory, n FROM texts WHERE digest = :digest)
    AND state IN ('active', 'archived', 'expired')
    ORDER BY created_at DESC, n DESC"""
_WITH_WORDING = """
    SELECT * FROM records WHERE id IN (
        SELECT memory FROM texts t WHERE digest = :digest
        AND (EXISTS (SELECT 1 FROM memories WHERE id = t.memory AND text = t.n)
             OR EXISTS (SELECT 1 FROM sayings WHERE memory = t.memory AND text = t.n)))
    ORDER BY n DESC"""
_SAID_ON = """
    SELECT * FROM records WHERE id IN (SELECT memory FROM sayings WHERE occasion = :occasion)"""
_COPIES = """
    SELECT m.id FROM texts t
    CROSS JOIN texts same USING (digest)
    CROSS JOIN memories m ON m.id = same.memory AND m.text = same.n
    WHERE t.memory = :id
    AND (EXISTS (SELECT 1 FROM memories WHERE id = t.memory AND text = t.n)
         OR EXISTS (SELECT 1 FROM sayings WHERE memory = t.memory AND text = t.n))
    UNION SELECT :id"""
_QUOTING = "SELECT memory, body FROM texts WHERE body IS NOT NULL"
_EVERYTHING = "SELECT * FROM records ORDER BY created_at, id"
_UNACCEPTED = "SELECT * FROM records WHERE stored_state = 'candidate' ORDER BY n"
# Whole records are slow to sort, so these three leave the texts to a second query.
_IS_FROM = """(:source IS NULL OR source = :source AND author IS NULL)
    AND (:author IS NULL OR author = :author)"""
_NEWEST_IN_STORED_STATE = f"""
    SELECT created_at, id FROM records
    WHERE stored_state = :state AND kind IN (SELECT value FROM json_each(:kinds)) AND state = :state
    AND {_IS_FROM}
    ORDER BY created_at DESC, n DESC LIMIT :limit"""
_NEWEST_AMONG = f"""
    SELECT created_at, id FROM records
    WHERE id IN (SELECT value FROM json_each(:among))
    AND +kind IN (SELECT value FROM json_each(:kinds)) AND state = :state
    AND {_IS_FROM}
    ORDER BY created_at DESC, n DESC LIMIT :limit"""
_NEWEST_IN_DERIVED_STATE = f"""
    SELECT created_at, id FROM records
    WHERE kind IN (SELECT value FROM json_each(:kinds)) AND state = :state
    AND {_IS_FROM}
    ORDER BY created_at DESC, n DESC LIMIT :limit"""
_CORRECTIONS = """
    SELECT * FROM records
    WHERE kind = 'correction' AND stored_state = 'active' AND state = 'active'
    ORDER BY source = 'import',
        author IS NOT NULL AND NOT EXISTS (  -- the team's, unless this person said it too
            SELECT 1 FROM sayings s JOIN texts t ON t.n = s.text
            WHERE s.memory = records.id AND s.source = 'human' AND t.body IS NOT NULL),
        source = 'import' AND paths IS NOT NULL,  -- a monorepo's would crowd out the general ones
        max(times_said, source != 'agent') DESC,  -- only an agent's can count as never said
        source = 'human' DESC, created_at DESC
    LIMIT :limit"""
_NEWEST_OWN_CORRECTIONS = """
    SELECT * FROM records
    WHERE kind = 'correction' AND +source != 'import' AND author IS NULL
    AND stored_state = 'active' AND state = 'active'
    ORDER BY created_at DESC, n DESC LIMIT :limit"""
_NEWS = """
    SELECT * FROM records WHERE n IN (
        SELECT n FROM memories
        WHERE state = 'active' AND kind IN ('decision', 'failure')
        AND (source != 'import' OR ref IS NULL)
        UNION
        SELECT n FROM links CROSS JOIN memories ON id = memory
        WHERE relation = 'supersedes' AND +kind IN ('fact', 'procedure') AND +source != 'import')
    AND state = 'active'
    ORDER BY source = 'import', created_at DESC, n DESC LIMIT :limit"""
_ENFORCED = " UNION ALL ".join(
    f"SELECT n FROM memories INDEXED BY idx_{name} WHERE {name} IS NOT NULL" for name in GUARDS
)
_WITH_A_GUARD = f"SELECT * FROM records WHERE n IN ({_ENFORCED})"
# A new version only inherits its check, and a revert only puts one back. So the writer is
# whoever last changed a version to these words, or else stored the first version that had them.
_SETTING = """
    SELECT j.source, j.way FROM memories m
    CROSS JOIN texts present ON present.n = m.{field}
    CROSS JOIN texts t ON t.digest = present.digest AND t.body = present.body
    CROSS JOIN memories version ON version.id = t.memory AND version.family = m.family
    CROSS JOIN operations o ON o.memory = version.id
    CROSS JOIN journal j ON j.n = o.entry AND j.action != 'revert'
    WHERE m.id = :id AND t.id IN (
        json_extract(fields, '$.{field}.text'),
        iif(o.type = 'changed', json_extract(fields, '$.value.text'), NULL))
    ORDER BY iif(o.type = 'changed', -o.n, o.n) LIMIT 1"""
# What follows a recent entry in the journal is recent too, whatever a wrong clock dated it.
_PRUNABLE = """
    SELECT * FROM records r
    WHERE stored_state = 'active' AND state = 'active'
    AND kind NOT IN ('correction', 'failure') AND source != 'human'
    AND id NOT IN (
        SELECT memory FROM links WHERE relation IN (SELECT value FROM json_each(:causal))
        UNION SELECT target FROM links WHERE relation IN (SELECT value FROM json_each(:causal)))
    AND NOT EXISTS (
        SELECT 1 FROM operations o JOIN journal j ON j.n = o.entry
        WHERE o.memory = r.id AND (j.at > :before OR j.n > (
            SELECT min(n) FROM journal WHERE at > :before AND at <= :at)))"""
_REPLACEMENT = """
    SELECT newer.id FROM links l CROSS JOIN memories newer ON newer.id = l.memory
    WHERE l.relation = 'supersedes' AND l.target = :id AND l.at <= :cutoff
    AND newer.state != 'reverted'
    ORDER BY l.at DESC LIMIT 1"""
_EVIDENCE = "SELECT body FROM memories m JOIN texts t ON t.n = m.evidence WHERE m.id = :id"
_PATHS_WITH_EVIDENCE = """
    SELECT m.id, t.body FROM memories m INDEXED BY idx_evidence CROSS JOIN texts t ON t.n = m.paths
    WHERE m.evidence IS NOT NULL AND t.body IS NOT NULL"""
_WITH_A_PLACE = r"""
    SELECT m.id FROM memories m JOIN texts t ON t.n = m.text
    WHERE m.paths IS NOT NULL OR m.branch IS NOT NULL
    OR instr(t.body, '/') OR instr(t.body, '\') OR t.body GLOB '*.[^ ]*'"""
_BRANCHES_OF_RULES = """
    SELECT id, branch FROM memories WHERE state = 'active' AND kind = 'correction'"""
_FAMILY = "SELECT family FROM memories WHERE id = :id"
# In two halves, as only the later versions are indexed by family.
_RELATIVES = """
    SELECT * FROM records WHERE n IN (
        SELECT n FROM memories WHERE family = :family AND family != id
        UNION SELECT n FROM memories WHERE id = :family AND family = id)"""


class Memories:
    def __init__(self, db: Database, records: RecordReader) -> None:
        self._db = db
        self._records = records
        self._successors: dict[str, str] = {}
        self._successors_hold_for: object = None
        self._evidence_by_file: dict[str, list[str]] = {}
        self._guards: list[Record] = []
        self._guards_hold_for: object = None
        self._evidence_holds_for: object = None

    def is_empty(self) -> bool:
        """Whether nothing was ever stored."""
        return not self._db.value("SELECT 1 FROM memories LIMIT 1")

    def count(self) -> int:
        """How many are active. The few exceptions are counted apart, which is far quicker."""
        return int(self._db.value(_COUNT_STORED_AS_ACTIVE)) - self._records.count(_COUNT_LAPSED)

    def count_stored_as(self, kind: Kind, state: State, most: int) -> int:
        """A quick count, which includes those that have since been superseded or expired."""
        return int(self._db.value(_COUNT_STORED_AS, kind=kind, state=state, most=most))

    def has_any(self, kind: Kind, state: State) -> bool:
        """Whether a search for such memories could find one. It counts as `count_stored_as`."""
        return self.count_stored_as(kind, state, most=1) > 0

    def has_teammates_corrections(self) -> bool:
        return bool(self._db.value(_HAS_TEAMMATES_CORRECTIONS))

    def get(self, id: str, as_of: str | None = None) -> Record | None:
        found = self._records.read(_WITH_ID, as_of, id=id)
        return found[0] if found else None

    def by_id(self, ids: Collection[str], as_of: str | None = None) -> dict[str, Record]:
        found = self._records.read(_WITH_IDS, as_of, ids=json.dumps(list(ids)))
        return {memory.id: memory for memory in found}

    def by_ref(self, ref: str) -> list[Record]:
        return self._records.read(_WITH_REF, ref=ref)

    def with_ref_prefix(self, prefix: str) -> list[Record]:
        """Those in force."""
        return self._records.read(_WITH_REF_PREFIX, prefix=prefix)

    def by_key(self, key: str) -> list[Record]:
        """Those that hold a key and were not replaced or taken back; newest first."""
        return self._records.read(_WITH_KEY, digest=words.digest(key))

    def by_text(self, text: str) -> list[Record]:
        """Those with this text or wording, in any state; newest first."""
        return self._records.read(_WITH_WORDING, digest=words.digest(text))

    def said_on(self, occasion: str) -> list[Record]:
        """Those that were stated on one occasion, in any state."""
        return self._records.read(_SAID_ON, occasion=occasion)

    def copies(self, id: str) -> list[str]:
        """A memory's id, and those of the others whose text is one of its wordings."""
        return self._db.column(_COPIES, id=id)

    def quoting(self, text: str) -> list[str]:
        """The ids of those in which a text occurs, as whole words."""
        from vecmory_mcp.store.wordings import Wordings  # no hook needs it

        wordings, rows = Wordings([text]), self._db.rows(_QUOTING)
        return list(dict.fromkeys(memory for memory, body in rows if wordings.are_in(body)))

    def everything(self) -> list[Record]:
        return self._records.read(_EVERYTHING)

    def unaccepted(self) -> list[Record]:
        """The candidates, with those that have since been superseded or expired."""
        return self._records.read(_UNACCEPTED)

    def newest(
        self, kinds: Sequence[Kind] = KINDS, state: State = "active", limit: int = -1
    ) -> list[Record]:
        with self._db.transaction(writing=False):
            ids = [id for _, id in self.timeline(kinds, state, limit)]
            found = self.by_id(ids) if ids else {}
        return [found[id] for id in ids]

    def timeline(
        self,
        kinds: Sequence[Kind],
        state: State,
        limit: int,
        among: Sequence[str] | None = None,
        source: Source | None = None,
        author: str | None = None,
    ) -> list[tuple[str, str]]:
        """The time and id of the newest. Of two with one time, the later stored comes first.

        `source` leaves out what came from the team, and `author` names a teammate.
        """
        values = {"state": state, "kinds": json.dumps(kinds), "limit": limit}
        values |= {"source": source, "author": author}
        if among is not None:
            return self._records.columns(_NEWEST_AMONG, among=json.dumps(among), **values)
        if state in ("superseded", "expired"):
            return self._records.columns(_NEWEST_IN_DERIVED_STATE, **values)
        return self._records.columns(_NEWEST_IN_STORED_STATE, **values)

    def authors(self) -> list[str]:
        """The teammates from whom any memory came."""
        return self._db.column("SELECT DISTINCT author FROM memories WHERE author IS NOT NULL")

    def corrections(self, limit: int = -1) -> list[Record]:
        """The most often said come first, and the imported last however often they were said."""
        return self._records.read(_CORRECTIONS, limit=limit)

    def newest_own_corrections(self, limit: int) -> list[Record]:
        return self._records.read(_NEWEST_OWN_CORRECTIONS, limit=limit)

    def news(self, limit: int) -> list[Record]:
        """Recent decisions, failures and replacements, without those of an imported history."""
        return self._records.read(_NEWS, limit=limit)

    def enforceable(self) -> list[Record]:
        state = self._db.state()  # every tool call asks, and only a write or an expiry matters
        if state != self._guards_hold_for or any(memory.expires for memory in self._guards):
            self._guards, self._guards_hold_for = self._records.read(_WITH_A_GUARD), state
        return [memory for memory in self._guards if memory.state == "active"]

    def has_models_check(self, id: str) -> bool:
        """Whether a model wrote its pattern or requirement, in this version or an earlier one."""
        settings = (self.setting_of(id, "avoid_pattern"), self.setting_of(id, "requires"))
        return any(setting and setting[1] == "reflection" for setting in settings)

    def setting_of(self, id: str, field: GuardField) -> tuple[Source, str] | None:
        """The source and the way of the journal entry that wrote this guard or check."""
        return next(iter(self._db.rows(_SETTING.format(field=field), id=id)), None)

    def evidence(self, id: str) -> str | None:
        evidence: str | None = self._db.value(_EVIDENCE, id=id)
        return evidence

    def with_evidence(self) -> list[str]:
        """The ids of those that have evidence, in any state."""
        return self._db.column("SELECT id FROM memories WHERE evidence IS NOT NULL")

    def with_evidence_in(self, files: Collection[str]) -> list[Record]:
        """The active failures that have evidence, and name one of these files; newest first."""
        if (state := self._db.state()) != self._evidence_holds_for:  # every edit asks
            self._evidence_by_file = {}
            for id, paths in self._db.rows(_PATHS_WITH_EVIDENCE):
                for path in paths.split("\n"):
                    self._evidence_by_file.setdefault(path, []).append(id)
            self._evidence_holds_for = state
        ids = {id for file in files for id in self._evidence_by_file.get(file, ())}
        found = self.by_id(ids).values() if ids else []
        failures = [m for m in found if (m.kind, m.state) == ("failure", "active")]
        return sorted(failures, key=lambda memory: memory.created_at, reverse=True)

    def branch(self, id: str) -> str | None:
        branch: str | None = self._db.value("SELECT branch FROM memories WHERE id = :id", id=id)
        return branch

    def branches_of_rules(self) -> dict[str, str | None]:
        """Of the active corrections, by id."""
        return dict(self._db.rows(_BRANCHES_OF_RULES))

    def with_a_place(self) -> list[str]:
        """The ids of those with paths, a branch, or a text that may name a file."""
        return self._db.column(_WITH_A_PLACE)

    def prunable(self, before: str) -> list[Record]:
        """Those stored before a time that prune may archive. An import's age starts at import."""
        return self._records.read(_PRUNABLE, before=before, causal=json.dumps(CAUSAL))

    def successor(self, memory: Record, as_of: str | None = None) -> Record | None:
        """What stands in a memory's place: itself, its latest replacement, or nothing."""
        if memory.state != "superseded":
            return memory
        # A search meets every version of a long history, so each step is walked only once.
        view = (self._db.state(), as_of)
        if view != self._successors_hold_for:
            self._successors = {}
            self._successors_hold_for = view
        walked = []
        current: Record | None = memory
        while current and current.state == "superseded":
            walked.append(current.id)
            newer = self._successors.get(current.id)
            if newer is None:
                newer = self._db.value(_REPLACEMENT, id=current.id, cutoff=cutoff(as_of))
            current = self.get(newer, as_of) if newer else None
        if current:
            self._successors |= dict.fromkeys(walked, current.id)
        return current

    def family(self, id: str) -> str:
        return str(self._db.value(_FAMILY, id=id))

    def relatives(self, id: str) -> list[Record]:
        """All versions of a memory, itself among them."""
        return self._records.read(_RELATIVES, family=self.family(id))
