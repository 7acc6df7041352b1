"""One vector a memory, all from one model, filled in strictly in the memories' order."""

from collections.abc import Sequence

from vecmory_mcp.store.database import Database
from vecmory_mcp.store.meta import Meta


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

    def waiting(self, limit: int) -> tuple[int, list[str]]:
        """The number of the first memory without a vector, and the texts from there on."""
        first = self.size() + 1
        return first, self._db.column(
            """SELECT coalesce(body, '') FROM memories m JOIN texts ON texts.n = m.text
               WHERE m.n >= ? ORDER BY m.n LIMIT ?""",
            first,
            limit,
        )

    def append(self, model: str, first: int, vectors: Sequence[bytes]) -> None:
        """Store those of these consecutive vectors that still come next and are still wanted."""
        with self._db.transaction():
            size = self.size()
            if model == self.model() and first <= size + 1:
                self._db.run_many(
                    """INSERT INTO vectors SELECT n, iif(state = 'purged', zeroblob(length(?)), ?)
                       FROM memories WHERE n = ?""",
                    [(v, v, n) for n, v in enumerate(vectors, first) if n > size],
                )

    def offer(self, model: str, memory: str, vector: bytes) -> None:
        """Keep a new memory's vector if it comes next. Otherwise it is computed in its turn."""
        number = self._db.value("SELECT n FROM memories WHERE id = ?", memory)
        if number == 1:  # an empty store takes on whichever model comes first
            self.reset(model)
        self.append(model, number, [vector])

    def erase(self, memory: str) -> None:
        self._db.run(
            """UPDATE vectors SET vector = zeroblob(length(vector))
               WHERE n = (SELECT n FROM memories WHERE id = ?)""",
            memory,
        )

    def after(self, number: int, limit: int = -1) -> list[bytes]:
        sql = "SELECT vector FROM vectors WHERE n > ? ORDER BY n LIMIT ?"
        return self._db.column(sql, number, limit)
