"""Ranks the memories of several stores as one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vecmory_mcp.errors import ModelError
from vecmory_mcp.records import KINDS, Kind, Record, State
from vecmory_mcp.search import fusion, gate, reference
from vecmory_mcp.search.background import Background
from vecmory_mcp.search.matrix import Floats, Numbers
from vecmory_mcp.search.signals import Query, Signals
from vecmory_mcp.search.store_index import StoreIndex
from vecmory_mcp.store.store import Store

if TYPE_CHECKING:
    from vecmory_mcp.embedding.embedder import Embedder

_DEPTH = 50  # candidates by each signal, at first
_DEEPER = 8  # times as many in each further round
_ALIKE = 6
_MAY_HAVE_ACTIVE_SUCCESSOR: tuple[State, ...] = ("active", "archived", "forgotten", "reverted")


@dataclass(frozen=True)
class Match:
    memory: Record
    score: float
    signals: Mapping[str, float]
    index: StoreIndex
    number: int
    """Of the text that matched, which may be a wording that `memory` replaced."""


@dataclass(frozen=True)
class Filter:
    """Which memories may answer."""

    kinds: tuple[Kind, ...] = KINDS
    state: State = "active"
    as_of: str | None = None
    own: bool = False
    """Leave out an imported history, where it outnumbers what was stored here."""

    def subset(self, index: StoreIndex) -> Numbers | None:
        """The numbers of all that could answer, or None if they are too many to score each."""
        numbering = index.store.numbering
        if self.own:
            return index.subset("own", numbering.own)
        if self.kinds == KINDS and self.state == "active":
            return None
        states = _MAY_HAVE_ACTIVE_SUCCESSOR if self.state == "active" else (self.state,)
        return index.subset((self.kinds, states), partial(numbering.stored_as, self.kinds, states))

    def admits(self, memory: Record) -> bool:
        return memory.state == self.state and memory.kind in self.kinds


class _Scored(NamedTuple):
    """A memory whose record has not been read yet."""

    owner: StoreIndex
    number: int
    signals: dict[str, float]


class Searcher:
    def __init__(self, complain: Callable[[ModelError], None]) -> None:
        self.indexes: list[StoreIndex] = []
        self.embedder: Embedder | None = None
        self._reference: Floats | None = None
        self._unrelated: Floats | None = None
        """The mean of the reference, whose product with a vector is its mean cosine with them."""
        self._complain = complain
        self._background = Background()

    def close(self) -> None:
        self._background.close()
        for index in self.indexes:
            index.close()

    def use(self, embedder: "Embedder | None") -> None:
        if embedder is not self.embedder:
            self._reference = reference.vectors(embedder) if embedder else None
            self._unrelated = None if self._reference is None else self._reference.mean(axis=0)
            self.embedder = embedder

    def refresh(self, stores: Sequence[Store]) -> None:
        known = {index.store: index for index in self.indexes}
        self.indexes = [known.get(store) or StoreIndex(store) for store in stores]
        model = self.embedder.spec.id if self.embedder else None
        for index in self.indexes:
            index.refresh(model, 0 if self._reference is None else self._reference.shape[1])

    def tend(self) -> None:
        for index in self.indexes:
            if index.vectors:
                index.vectors.tend()

    def embed(self, texts: Sequence[str]) -> Sequence[Floats | None]:
        """A vector for each text, or None for each when the model is missing or fails."""
        try:
            return list(self.embedder.embed(texts)) if self.embedder else [None] * len(texts)
        except ModelError as error:
            self._complain(error)
            return [None] * len(texts)

    def can_read(self, text: str) -> bool:
        """Whether there is a model, and its vector of a text says what that text is about."""
        return self.embedder is not None and self.embedder.can_read(text)

    def query(self, text: str, vector: Floats | None = None) -> Query:
        query = Query(text, vector, self.indexes)
        if vector is None and self.embedder:
            # The model leaves Python's interpreter lock free, and the other cores idle.
            with self._background.meanwhile(query.match_keywords):
                [query.vector] = self.embed([text])
        return query

    def ranked(
        self, query: Query, recipe: fusion.Recipe, allowed: Filter, wanted: int
    ) -> Iterator[Match]:
        """Every memory that may answer, best first. It digs deeper only as it is consumed."""
        depth = max(_DEPTH, wanted)
        ceiling = np.inf
        tried: set[tuple[StoreIndex, int]] = set()
        given: set[str] = set()
        while True:
            scored = self._scored(query, recipe, allowed, depth)
            untried = (each for each in scored if (each.owner, each.number) not in tried)
            while batch := list(islice(untried, wanted)):
                tried.update((each.owner, each.number) for each in batch)
                for match in self._resolved(batch, allowed):
                    if match.memory.id not in given:
                        given.add(match.memory.id)
                        ceiling = min(ceiling, match.score)  # a deeper pool has another scale
                        yield match if match.score == ceiling else replace(match, score=ceiling)
            if all(depth >= self._reach(index, allowed) for index in self.indexes):
                return
            depth *= _DEEPER
            wanted *= _DEEPER

    def best(self, query: Query, recipe: fusion.Recipe, allowed: Filter, k: int) -> list[Match]:
        return list(islice(self.ranked(query, recipe, allowed, k), k))

    def leaders(self, query: Query) -> list[Match]:
        """The leaders, best first, with how far each stands out as its score.

        What was stored here is judged apart from an imported history, which would drown it.
        """
        leaders = self._leaders(query, Filter())
        if self.has_imports():
            imported = [match for match in leaders if match.memory.source == "import"]
            own = self._leaders(query, Filter(own=True))
            ids = {match.memory.id for match in own}
            leaders = own + [match for match in imported if match.memory.id not in ids]
        return leaders

    def own_leaders(self, query: Query) -> list[Match]:
        return self._leaders(query, Filter(own=True))

    def has_imports(self) -> bool:
        for index in self.indexes:
            own = Filter(own=True).subset(index)
            if own is not None and len(own) < index.keywords.size:
                return True
        return False

    def alike(
        self, text: str, vector: Floats | None, allowed: Filter
    ) -> list[tuple[Record, float | None]]:
        """The few memories most like a text, with their closeness if there are vectors."""
        query = self.query(text, vector)
        return [
            (match.memory, self.closeness(query.vector, match.index.vector(match.number)))
            for match in self.best(query, fusion.likeness, allowed, _ALIKE)
        ]

    def closeness(self, one: Floats | None, other: Floats | None) -> float | None:
        """A cosine on a scale that suits any model: 0 for unrelated texts, 1 for the same."""
        if one is None or other is None or self._unrelated is None:
            return None
        unrelated = float(self._unrelated.dot(one + other)) / 2
        return (float(one.dot(other)) - unrelated) / (1 - unrelated)

    def _leaders(self, query: Query, allowed: Filter) -> list[Match]:
        matches = self.best(query, fusion.likeness, allowed, gate.DEPTH)
        built_in = sum(fusion.likeness(query.measure_reference(self._reference)).values())
        field: list[tuple[float, Match | None]] = [(match.score, match) for match in matches]
        field += [(score, None) for score in np.asarray(built_in).tolist()]
        field.sort(key=lambda entry: -entry[0])
        leads = gate.leads([score for score, _ in field], is_tiny=len(matches) < gate.DEPTH)
        leaders = zip(field, leads, strict=False)  # only the first few have a lead
        return [replace(match, score=lead) for (_, match), lead in leaders if match]

    def _reach(self, index: StoreIndex, allowed: Filter) -> int:
        subset = allowed.subset(index)
        return index.keywords.size if subset is None else len(subset)

    def _scored(
        self, query: Query, recipe: fusion.Recipe, allowed: Filter, depth: int
    ) -> Iterator[_Scored]:
        """The best `depth` memories, whatever their state, with the parts of their scores."""
        by_keyword = recipe is not fusion.cosine or query.vector is None
        pools = []
        for index in self.indexes:
            pool = allowed.subset(index)
            if pool is None:
                pool = query.candidates(index, depth, by_keyword=by_keyword)
            pools.append(pool)
        if not any(map(len, pools)):
            return
        measured = [
            query.measure(index, pool, by_keyword=by_keyword)
            for index, pool in zip(self.indexes, pools, strict=True)
        ]
        rows = np.concatenate(measured, axis=1)
        owners: list[StoreIndex] = []
        for index, pool in zip(self.indexes, pools, strict=True):
            owners += [index] * len(pool)
        numbers = np.concatenate(pools)
        parts = recipe(Signals(*rows))
        scores = sum(parts.values(), np.zeros(1))
        order = np.lexsort((-numbers, -scores))  # the best first, and of equals the newest
        order = order[rows[:, order].any(axis=0)]  # only those with a signal
        for i in order[: depth * len(pools)].tolist():
            signals = {name: part.item(i) for name, part in parts.items()}
            yield _Scored(owners[i], numbers.item(i), signals)

    def _resolved(self, batch: Sequence[_Scored], allowed: Filter) -> Iterator[Match]:
        """Those that may answer; a superseded one answers through its replacement."""
        records = {}
        for index in {each.owner for each in batch}:
            numbers = [each.number for each in batch if each.owner is index]
            records[index] = index.store.numbering.records(numbers, allowed.as_of)
        for index, number, signals in batch:
            memory = index.store.memories.successor(records[index][number], allowed.as_of)
            if memory and allowed.admits(memory):
                yield Match(memory, sum(signals.values()), signals, index, number)
