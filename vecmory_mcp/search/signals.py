"""What one query has in common with memories, measured alike over every store."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from vecmory_mcp import words
from vecmory_mcp.search import reference
from vecmory_mcp.search.matrix import Floats, Numbers, top
from vecmory_mcp.search.store_index import StoreIndex

_SATURATION, _LENGTH_PENALTY = 1.2, 0.75  # BM25's customary k1 and b
# The rarest terms carry the signal, and the commonest the cost: `python -m eval fixes`.
_MOST_TERMS = 64
_POSTINGS_PER_TERM = 1_500
_INCIDENTAL = 0.1  # unrelated files share their folders and extensions


@dataclass(frozen=True)
class Signals:
    """Parallel arrays, with one place for each memory under consideration."""

    cosine: Floats
    bm25: Floats
    overlap: Floats
    """The cosine of term weights (SMART's lnc.ltc). Unlike BM25 it has a scale: 0 to 1."""
    exact: Floats
    """The share of the query's identifiers that a memory holds, by rarity."""


class Query:
    def __init__(self, text: str, vector: Floats | None, indexes: Sequence[StoreIndex]) -> None:
        self.text = text
        self.vector = vector
        self._indexes = indexes
        self._matches: dict[StoreIndex, tuple[Numbers, Floats]] = {}

    @cached_property
    def terms(self) -> Counter[str]:
        return words.weighted_terms(self.text)

    def match_keywords(self) -> None:
        """Do ahead of time all that needs no vector."""
        for index in self._indexes:
            self._keyword_matches(index)

    def candidates(self, index: StoreIndex, depth: int, *, by_keyword: bool = True) -> Numbers:
        """The best by vector together with the best by keyword."""
        found = [np.empty(0, np.int64)]
        if self.vector is not None and index.vectors:
            found.append(index.vectors.nearest(self.vector, depth))
        if by_keyword:
            numbers, scores = self._keyword_matches(index)
            found.append(numbers[top(scores[0], depth)])
        return np.unique(np.concatenate(found))

    def measure(self, index: StoreIndex, numbers: Numbers, *, by_keyword: bool = True) -> Floats:
        """The fields of `Signals`, as rows."""
        rows = np.zeros((4, len(numbers)), np.float32)
        if by_keyword:
            matched, scores = self._keyword_matches(index)
            if len(matched):
                places = matched[:-1].searchsorted(numbers)  # so that none lies past the end
                rows[1:] = scores.take(places, axis=1) * (matched[places] == numbers)
        cosines = index.cosines(self.vector, numbers)
        rows[0] = np.where(np.isnan(cosines), rows[2], cosines)  # words stand in for a vector
        return rows

    def measure_reference(self, vectors: Floats | None) -> Signals:
        overlap = np.zeros(len(reference.SENTENCES), np.float32)
        for term in self.terms.keys() & reference.weights().keys():
            for number, weight in reference.weights()[term].items():
                overlap[number] += weight * self._weights[term] / self._norm
        cosine = overlap if vectors is None or self.vector is None else vectors @ self.vector
        zeros = np.zeros_like(overlap)
        return Signals(cosine=cosine, bm25=zeros, overlap=overlap, exact=zeros)

    @cached_property
    def _frequencies(self) -> dict[str, int]:
        each = [index.keywords.frequencies(self.terms) for index in self._indexes]
        return {term: sum(counts[term] for counts in each) for term in self.terms}

    @cached_property
    def _weights(self) -> dict[str, float]:
        """Rarity times dampened count. The reference keeps rarity sane in a tiny store."""
        size = 1 + len(reference.SENTENCES) + sum(index.keywords.size for index in self._indexes)
        weights = {}
        for term, count in self.terms.items():
            frequency = self._frequencies[term] + len(reference.weights().get(term, ()))
            weights[term] = (1 + math.log(count)) * (math.log(size / (1 + frequency)) + 0.3)
        for term in words.incidental_terms(self.text) & weights.keys():
            weights[term] *= _INCIDENTAL
        return weights

    @cached_property
    def _norm(self) -> float:
        return math.hypot(*self._weights.values())

    @cached_property
    def _searched(self) -> list[str]:
        """The rarest terms, as many as can be looked up quickly, and at least one."""
        frequencies = self._frequencies
        known = [term for term in self.terms if frequencies[term]]
        rarest = sorted(known, key=frequencies.__getitem__)[:_MOST_TERMS]
        affordable = _POSTINGS_PER_TERM * max(len(rarest), 4)
        spent = list(accumulate(frequencies[term] for term in rarest))
        return rarest[: max(1, bisect(spent, affordable))]

    def _keyword_matches(self, index: StoreIndex) -> tuple[Numbers, Floats]:
        if index not in self._matches:
            self._matches[index] = self._match(index)
        return self._matches[index]

    def _match(self, index: StoreIndex) -> tuple[Numbers, Floats]:
        """The memories that share a term with the query, with their BM25, overlap and exact."""
        held = index.keywords.frequencies(self._searched)
        terms = [term for term in self._searched if held[term]]
        if not terms:
            return np.empty(0, np.int64), np.empty((3, 0), np.float32)
        postings = [index.keywords.postings(term) for term in terms]
        sizes = [len(each.numbers) for each in postings]
        counts = np.concatenate([each.counts for each in postings])
        lengths = np.concatenate([each.lengths for each in postings])
        weights = np.repeat([self._weights[term] for term in terms], sizes)
        is_identifier = np.repeat([term[0] == words.IDENTIFIER for term in terms], sizes)

        keywords = [other.keywords for other in self._indexes]
        usual = sum(k.total_length for k in keywords) / sum(k.size for k in keywords)
        damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * lengths / usual)
        identifiers = sum(w for term, w in self._weights.items() if term[0] == words.IDENTIFIER)
        bm25 = weights * counts * (_SATURATION + 1) / (counts + damping) / self._norm
        overlap = weights * (1 + np.log(counts)) / np.sqrt(lengths) / self._norm
        exact = weights * is_identifier / (identifiers or 1)
        every = np.concatenate([each.numbers for each in postings])
        numbers, places = np.unique(every, return_inverse=True)
        sums = [np.bincount(places, part) for part in (bm25, overlap, exact)]
        return numbers, np.array(sums, np.float32)
