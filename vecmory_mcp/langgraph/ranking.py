"""The vectors of the items' fields, in one matrix that is only appended to."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from vecmory_mcp.embedding.embedder import Embedder, Floats
from vecmory_mcp.errors import StoreError
from vecmory_mcp.langgraph import fields
from vecmory_mcp.store.items import Namespace, Row
from vecmory_mcp.store.store import Store

_UNUSED = -1
_AT_ONCE = 2_000
_FIRST_SORTED = 256
"""A search seldom reads further, and to sort all would take longer than to score them."""


class Ranking:
    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        self._waiting: defaultdict[Namespace, dict[str, Row]] = defaultdict(dict)
        """Their vectors are read when their namespace is first searched."""
        self._numbers: dict[Namespace, int] = {}
        self._lines: dict[str, slice] = {}
        self._unused = 0
        # For each line of the matrix, whose it is.
        self._owners: list[Row] = []
        self._namespaces = np.zeros(0, np.int32)
        self._matrix = np.zeros((0, 0), np.float32)

    def replace(self, row: Row) -> None:
        self.drop(row)
        self._waiting[row.namespace][row.id] = row

    def drop(self, row: Row) -> None:
        self._waiting[row.namespace].pop(row.id, None)
        if lines := self._lines.pop(row.id, None):
            self._namespaces[lines] = _UNUSED
            self._unused += lines.stop - lines.start

    def is_mostly_unused(self) -> bool:
        return self._unused > max(len(self._owners) // 2, _AT_ONCE)

    def fill_in(self, store: Store, namespaces: Sequence[Namespace], dimension: int) -> None:
        waiting = [row for each in namespaces for row in self._waiting.get(each, {}).values()]
        for start in range(0, len(waiting), _AT_ONCE):
            rows = waiting[start : start + _AT_ONCE]
            vectors = self._vectors(store, rows)
            for row in rows:
                data = vectors[row.content_number]
                self._append(row, np.frombuffer(data, np.float32).reshape(-1, dimension))
                del self._waiting[row.namespace][row.id]

    def best(self, namespaces: Sequence[Namespace], query: Floats) -> Iterator[tuple[Row, float]]:
        """Every field in these namespaces, by its cosine."""
        size = len(self._owners)
        wanted = [self._numbers[each] for each in namespaces if each in self._numbers]
        lines = np.flatnonzero(np.isin(self._namespaces[:size], wanted))
        if not len(lines):
            return
        # Not `@`, which rounds a line by its place in the matrix: equal values must tie.
        if len(lines) < size // 4:  # to copy a few lines is quicker than to score all
            scores = np.vecdot(self._matrix[lines], query)
        else:
            scores = np.vecdot(self._matrix[:size], query)[lines]
        for place in _descending(scores):
            yield self._owners[lines[place]], float(scores[place])

    def _vectors(self, store: Store, rows: Sequence[Row]) -> dict[int, bytes]:
        """They are missing after a revert, a change of model, or a put without a model."""
        model = self.embedder.spec.id
        found = store.items.vectors(model, rows)
        if missing := [row for row in rows if row.content_number not in found]:
            texts = [fields.texts(row.content.value, row.content.index) for row in missing]
            computed = list(zip(missing, fields.vectors(self.embedder, texts), strict=True))
            with suppress(StoreError):  # a store that is busy can still be searched
                store.items.keep_vectors(model, computed)
            found |= {row.content_number: data for row, data in computed}
        return found

    def _append(self, row: Row, vectors: Floats) -> None:
        lines = slice(len(self._owners), len(self._owners) + len(vectors))
        if lines.stop > len(self._matrix):
            room = lines.stop * 3 // 2 + _FIRST_SORTED
            self._matrix = np.resize(self._matrix, (room, vectors.shape[1]))
            self._namespaces = np.resize(self._namespaces, room)
        if len(vectors):
            self._matrix[lines] = vectors
            self._namespaces[lines] = self._numbers.setdefault(row.namespace, len(self._numbers))
            self._owners += [row] * len(vectors)
            self._lines[row.id] = lines


def _descending(scores: Floats) -> Iterator[int]:
    first = min(_FIRST_SORTED, len(scores))
    places = np.argpartition(-scores, first - 1)
    for part in (places[:first], places[first:]):
        yield from part[np.argsort(-scores[part])].tolist()
