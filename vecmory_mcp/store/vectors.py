"""One vector a memory, all from one model, filled in strictly in the memories' order."""

from collections.abc import Callable, Sequence

from vecmory_mcp.store.database import Database
from vecmory_mcp.store.meta import Meta

_BYTES_A_VALUE = 4  # float32

_TEXTS_FROM = """
    SELECT coalesce(body, '') FROM memories m JOIN texts ON texts.n = m.text
    WHERE m.n >= ? ORDER BY m.n LIMIT ?"""
# A memory that was purged while its vector was being computed gets zeros.
_APPEND = """
    INSERT INTO vectors
    SELECT n, iif(state = 'purged', zeroblob(length(?)), ?) FROM memories WHERE n = ?"""


class Vectors:
    def __init__(self, db: Database, meta: Meta) -> None:
        self._db = db
        self._meta = meta

    def model(self) -> str:
        return self._meta.get("model")

    def size(self) -> int:
        return int(self._db.value("SELECT coalesce(max(n), 0) FROM vectors"))

    def reset(self, model: str) -> None:
        with self._db.transaction():
            self._db.run("DELETE FROM vectors")
            self._meta.put("model", model)
            self._meta.begin_epoch()

    def dimension(self) -> int:
        """0 while there are no vectors."""
        length = self._db.value("SELECT length(vector) FROM vectors LIMIT 1") or 0
        return int(length) // _BYTES_A_VALUE

    def missing(self, model: str) -> int:
        """How many memories have no vector from this model."""
        stored = int(self._db.value("SELECT coalesce(max(n), 0) FROM memories"))
        return stored - self.size() if model == self.model() else stored

    def fill_in(self, model: str, embed: Callable[[list[str]], list[bytes]], most: int) -> int:
        """Compute up to so many missing vectors, and return how many that was."""
        if model != self.model():
            self.reset(model)
        first = self.size() + 1
        texts = self._db.column(_TEXTS_FROM, first, most)
        if texts:
            self.append(model, first, embed(texts))
        return len(texts)

    def append(self, model: str, first: int, vectors: Sequence[bytes]) -> None:
        """Store those of these consecutive vectors that still come next and are still wanted."""
        with self._db.transaction():
            size = self.size()
            if model == self.model() and first <= size + 1:
                rows = [(v, v, number) for number, v in enumerate(vectors, first) if number > size]
                self._db.run_many(_APPEND, rows)

    def offer(self, model: str, memory: str, vector: bytes) -> None:
        """Keep a new memory's vector if it comes next. Otherwise it is computed in its turn."""
        number = self._db.value("SELECT n FROM memories WHERE id = ?", memory)
        if number == 1:  # an empty store takes on whichever model comes first
            self.reset(model)
        self.append(model, number, [vector])

    def of(self, memory: str) -> bytes | None:
        sql = "SELECT vector FROM vectors WHERE n = (SELECT n FROM memories WHERE id = ?)"
        vector: bytes | None = self._db.value(sql, memory)
        return vector

    def missing_before(self, memory: str) -> int:
        """How many vectors must be filled in before this memory's can be kept."""
        number = self._db.value("SELECT n FROM memories WHERE id = ?", memory)
        return max(0, int(number) - 1 - self.size())

    def erase(self, memory: str) -> None:
        self._db.run(
            """UPDATE vectors SET vector = zeroblob(length(vector))
               WHERE n = (SELECT n FROM memories WHERE id = ?)""",
            memory,
        )

    def after(self, number: int, limit: int = -1) -> list[bytes]:
        sql = "SELECT vector FROM vectors WHERE n > ? ORDER BY n LIMIT ?"
        return self._db.column(sql, number, limit)
