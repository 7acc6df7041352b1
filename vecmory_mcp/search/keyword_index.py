"""A store's keyword postings as arrays, kept while no new memory uses their term."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from vecmory_mcp.search.matrix import Floats, Numbers
from vecmory_mcp.store.keywords import unpack
from vecmory_mcp.store.store import Store

_MOST_TERMS_KEPT = 20_000
_MOST_TO_CATCH_UP = 200


@dataclass(frozen=True)
class Postings:
    """The memories that hold a term, how often each does, and each one's length."""

    numbers: Numbers
    counts: Floats
    lengths: Floats


class KeywordIndex:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._frequencies: dict[str, int] = {}
        self._postings: dict[str, Postings] = {}
        self.size = self.total_length = 0

    def refresh(self) -> None:
        size = self._store.numbering.last()
        if size - self.size > _MOST_TO_CATCH_UP or len(self._frequencies) > _MOST_TERMS_KEPT:
            self._frequencies, self._postings = {}, {}
        elif size > self.size and self._frequencies:
            for term in self._store.keywords.terms_after(self.size):
                self._frequencies.pop(term, None)
                self._postings.pop(term, None)
        self.size, self.total_length = size, self._store.keywords.total_length()

    def frequencies(self, terms: Iterable[str]) -> dict[str, int]:
        if unknown := [term for term in terms if term not in self._frequencies]:
            self._frequencies |= dict.fromkeys(unknown, 0)
            self._frequencies |= self._store.keywords.frequencies(unknown)
        return self._frequencies

    def postings(self, term: str) -> Postings:
        if term not in self._postings:
            uses = np.fromstring(self._store.keywords.uses(term), np.int64, sep=",")
            rows, counts = np.unique(uses, return_counts=True)
            numbers, lengths = unpack(rows)
            self._postings[term] = Postings(
                numbers, counts.astype(np.float32), lengths.astype(np.float32)
            )
        return self._postings[term]
