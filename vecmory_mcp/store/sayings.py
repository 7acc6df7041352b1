"""What was said of a memory: each time that it was stated, and where it does not apply."""

from vecmory_mcp.records import Record, Saying, Source
from vecmory_mcp.store.database import Database

_SAYINGS = """
    SELECT body, source, occasion, at FROM sayings s JOIN texts ON texts.n = s.text
    WHERE s.memory = ? AND body IS NOT NULL ORDER BY at, occasion"""
_WORDLESS = """
    SELECT occasion, source, at FROM sayings s JOIN texts ON texts.n = s.text
    WHERE s.memory = ? AND texts.digest = texts.id ORDER BY at, occasion"""
_WAS_SAID = "SELECT 1 FROM sayings WHERE memory = ?"
_DISMISSALS = """
    SELECT body FROM dismissals d JOIN texts ON texts.n = d.text
    WHERE d.memory = ? AND body IS NOT NULL"""


class Sayings:
    def __init__(self, db: Database) -> None:
        self._db = db

    def of(self, id: str) -> list[Saying]:
        """Oldest first."""
        return [Saying(*row) for row in self._db.rows(_SAYINGS, id)]

    def wordless(self, id: str) -> list[tuple[str, Source, str]]:
        """The occasion, source and time of those that came from the team."""
        return self._db.rows(_WORDLESS, id)

    def was_said(self, id: str) -> bool:
        return bool(self._db.value(_WAS_SAID, id))

    def is_persons(self, memory: Record) -> bool:
        """Whether this person said it, though an agent or a teammate may have been the first."""
        if memory.source == "human" and not memory.author:
            return True
        return any(saying.source == "human" for saying in self.of(memory.id))

    def is_persons_correction(self, memory: Record) -> bool:
        return memory.kind == "correction" and self.is_persons(memory)

    def dismissals(self, id: str) -> list[str]:
        """The texts that a person said this memory has nothing to do with."""
        return self._db.column(_DISMISSALS, id)
