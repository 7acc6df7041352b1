"""The journal's operations, as they are kept: JSON, with each text replaced by its id."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, get_args

from vecmory_mcp.records import Actor
from vecmory_mcp.store.database import Database
from vecmory_mcp.store.operations import Heading, Operation, Recorded, Text
from vecmory_mcp.store.texts import Texts

_TYPES = {kind.__name__.lower(): kind for kind in get_args(Operation)}

# Every replica puts operations in this one order, and the last writer wins.
_OF_MEMORY = """SELECT type, memory, fields FROM operations WHERE memory = ?
                ORDER BY clock, replica, id"""
_SUPERSESSIONS = """SELECT type, memory, fields FROM operations
                    WHERE target IS NOT NULL AND json_extract(fields, '$.relation') = 'supersedes'
                    ORDER BY clock, replica, id"""
_OF_ENTRY = """SELECT type, memory, fields FROM operations
               WHERE entry = (SELECT n FROM journal WHERE id = ?) ORDER BY clock"""
_HAS = "SELECT 1 FROM operations WHERE entry = (SELECT n FROM journal WHERE id = ?) AND id = ?"
_AFTER = """SELECT o.id, replica, clock, j.id, at, action, undoes, source, way, session, author,
                   origin, person, type, memory, fields
            FROM operations o JOIN journal j ON j.n = o.entry
            WHERE o.n > ? ORDER BY o.n LIMIT ?"""
_WITH_NUMBERS = """SELECT o.n, o.id, replica, clock, j.id, at, action, undoes, source, way, session,
                          author, origin, person, type, memory, fields
                   FROM operations o JOIN journal j ON j.n = o.entry"""
_NUMBERED = f"{_WITH_NUMBERS} WHERE o.n IN (SELECT value FROM json_each(?)) ORDER BY o.n"
_ABOUT = f"{_WITH_NUMBERS} WHERE memory = ? ORDER BY clock, replica, o.id"
_ACTOR = "SELECT source, way, session, author, origin, person FROM journal WHERE id = ?"
_WAS_BORN_SAID = """SELECT 1 FROM operations WHERE memory = :memory AND type = 'said' AND +entry IN
                    (SELECT entry FROM operations WHERE memory = :memory AND type = 'added')"""


class OperationLog:
    def __init__(self, db: Database, texts: Texts) -> None:
        self._db = db
        self._texts = texts

    def of_entry(self, entry: str) -> list[Operation]:
        return [self._decoded(*row) for row in self._db.rows(_OF_ENTRY, entry)]

    def memories_of(self, entry: str) -> list[str]:
        return [memory for _, memory, _ in self._db.rows(_OF_ENTRY, entry)]

    def of_memory(self, memory: str) -> list[Operation]:
        return [self._decoded(*row) for row in self._db.rows(_OF_MEMORY, memory)]

    def supersessions(self) -> list[Operation]:
        return [self._decoded(*row) for row in self._db.rows(_SUPERSESSIONS)]

    def linking_to(self, memory: str) -> list[str]:
        """The memories that were ever linked to one."""
        return self._db.column("SELECT DISTINCT memory FROM operations WHERE target = ?", memory)

    def was_born_said(self, memory: str) -> bool:
        """Whether a memory came with a saying, and so rests on its sayings. An import does not."""
        return bool(self._db.value(_WAS_BORN_SAID, memory=memory))

    def after(self, head: int = 0, limit: int = -1) -> list[Recorded]:
        """Those that came after the journal had this head, for another replica to receive."""
        return [self._recorded(row) for row in self._db.rows(_AFTER, head, limit)]

    def numbered(self, numbers: Iterable[int]) -> dict[int, Recorded]:
        rows = self._db.rows(_NUMBERED, json.dumps(list(numbers)))
        return {row[0]: self._recorded(row[1:]) for row in rows}

    def about(self, memory: str) -> dict[int, Recorded]:
        """A memory's operations by number, in the order in which every replica applies them."""
        return {row[0]: self._recorded(row[1:]) for row in self._db.rows(_ABOUT, memory)}

    def actor_of(self, entry: str) -> Actor | None:
        return next((Actor(*row) for row in self._db.rows(_ACTOR, entry)), None)

    def has(self, recorded: Recorded) -> bool:
        return bool(self._db.value(_HAS, recorded.heading.id, recorded.id))

    def append(self, recorded: Recorded) -> None:
        """Its texts must be stored already."""
        fields = dict(vars(recorded.operation))
        memory = fields.pop("memory")
        self._db.run(
            "INSERT INTO operations VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            recorded.id,
            recorded.replica,
            recorded.clock,
            self._entry_number(recorded.heading),
            type(recorded.operation).__name__.lower(),
            memory,
            fields.get("target"),
            json.dumps(fields, separators=(",", ":"), default=lambda text: {"text": text.id}),
        )

    def _entry_number(self, heading: Heading) -> int:
        if number := self._db.value("SELECT n FROM journal WHERE id = ?", heading.id):
            return int(number)
        actor = heading.actor
        return self._db.append(
            "INSERT INTO journal VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            heading.id,
            heading.at,
            heading.action,
            actor.source,
            actor.way,
            actor.session,
            actor.author,
            actor.origin,
            json.dumps(heading.undoes) if heading.undoes else None,
            actor.person,
        )

    def _recorded(self, row: Any) -> Recorded:
        id, replica, clock, entry, at, action, undoes, *actor, kind, memory, fields = row
        heading = Heading(entry, at, action, Actor(*actor), tuple(json.loads(undoes or "[]")))
        return Recorded(id, replica, clock, heading, self._decoded(kind, memory, fields))

    def _decoded(self, kind: str, memory: str, fields: str) -> Operation:
        values = {name: self._value(value) for name, value in json.loads(fields).items()}
        operation: Operation = _TYPES[kind](memory=memory, **values)
        return operation

    def _value(self, stored: Any) -> Any:
        if isinstance(stored, list):
            return tuple(map(self._value, stored))
        return self._texts.get(stored["text"]) if isinstance(stored, dict) else stored


def texts_in(operation: Operation) -> Iterator[Text]:
    for value in vars(operation).values():
        if isinstance(value, Text):
            yield value
        elif isinstance(value, tuple):
            yield from value
