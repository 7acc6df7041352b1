"""One store's keyword index and vector index, kept in step with it."""

from collections.abc import Callable, Hashable

import numpy as np

from vecmory_mcp.search.keyword_index import KeywordIndex
from vecmory_mcp.search.matrix import Floats, Numbers
from vecmory_mcp.search.vector_index import VectorIndex
from vecmory_mcp.store.store import Store

FEW = 5_000
"""Up to here, a subset of a store is scored whole instead of being sifted from the top."""


class StoreIndex:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.keywords = KeywordIndex(store)
        self.vectors: VectorIndex | None = None
        self._version: tuple[str, str | None] | None = None
        self._head = 0
        self._subsets: dict[Hashable, Numbers | None] = {}

    def refresh(self, model: str | None, dimension: int) -> None:
        """Follow the store. Vectors of another model than the query's are left out."""
        usable = model if model == self.store.vectors.model() else None
        if (version := (self.store.meta.epoch(), usable)) != self._version:
            self.close()
            self._version = version
            self.keywords = KeywordIndex(self.store)
            self.vectors = VectorIndex(self.store, dimension) if usable else None
        if (head := self.store.journal.head()) != self._head:
            self._head, self._subsets = head, {}
        self.keywords.refresh()
        if self.vectors:
            self.vectors.refresh()

    def close(self) -> None:
        if self.vectors:
            self.vectors.close()

    def subset(self, name: Hashable, read: Callable[[int], list[int]]) -> Numbers | None:
        """The memories that `read` selects, or None if there are more than a few."""
        if name not in self._subsets:
            numbers = read(FEW + 1)
            self._subsets[name] = np.array(numbers, np.int64) if len(numbers) <= FEW else None
        return self._subsets[name]

    def vector(self, number: int) -> Floats | None:
        if self.vectors is None or number > len(self.vectors.matrix):
            return None
        return self.vectors.matrix.row(number)

    def cosines(self, vector: Floats | None, numbers: Numbers) -> Floats:
        """NaN where a vector is missing."""
        cosines = np.full(len(numbers), np.nan, np.float32)
        if vector is not None and self.vectors:
            known = numbers <= len(self.vectors.matrix)
            cosines[known] = self.vectors.matrix.cosines(vector, numbers[known])
        return cosines
