"""Answers that lie along links: causal chains, and the broad neighbourhood."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vecmory_mcp.records import CAUSAL, Record, Relation, Step
from vecmory_mcp.search.searcher import Match
from vecmory_mcp.search.store_index import StoreIndex
from vecmory_mcp.store.store import Store

# `python -m eval fixes`, `locomo` and `ranking`.
_HOPS = 6
_HOP_DECAY = 0.85
_OWN_MATCH = 0.3
_WEAKEST_SEED = 0.25
_DAMPING = 0.7
_SHARPNESS = 3  # how much a better seed outweighs a worse
_SIMILAR_WEIGHT = 0.1
_SEEDS_WITH_SIMILAR = 5
_SIMILAR = 3
_STORED: tuple[Relation, ...] = (*CAUSAL, "similar_to")


@dataclass(frozen=True)
class Reached:
    memory: Record
    signals: Mapping[str, float]
    path: tuple[Step, ...] = ()

    @classmethod
    def of(cls, match: Match) -> "Reached":
        return cls(match.memory, match.signals)

    @property
    def score(self) -> float:
        return sum(self.signals.values())


def causal(seeds: Sequence[Match], as_of: str | None) -> list[Reached]:
    """The causes and fixes that the seeds lead to, each by its strongest path."""
    seeds = [seed for seed in seeds if seed.score >= min(1, _WEAKEST_SEED * seeds[0].score)]
    own = {seed.memory.id: max(seed.score, 0) for seed in seeds}
    reached: dict[str, Reached] = {}
    for index in {seed.index for seed in seeds}:
        frontier = {
            s.memory.id: Reached(s.memory, {"seed": s.score}, (Step(None, s.memory),))
            for s in seeds
            if s.index is index
        }
        reached |= _self_contained_fixes(index, frontier)
        for hop in range(_HOPS):
            starts, frontier = frontier, {}
            for link, memory in index.store.links.followed(starts, CAUSAL, as_of):
                start = starts[link.source]
                strength = start.signals["seed"] * (_HOP_DECAY if hop else 1)
                known = reached.get(memory.id)
                if known and known.signals["seed"] >= strength:
                    continue
                if any(step.memory.id == memory.id for step in start.path):  # a cycle
                    continue
                signals = {"seed": strength, "own match": _OWN_MATCH * own.get(memory.id, 0)}
                path = (*start.path, Step(link.relation, memory))
                frontier[memory.id] = reached[memory.id] = Reached(memory, signals, path)
            if not frontier:
                break
    return sorted(reached.values(), key=lambda each: -each.score)


def broad(seeds: Sequence[Match], as_of: str | None) -> list[Reached]:
    """Personalised PageRank from the seeds, over their neighbourhood and every kind of link."""
    if not seeds:
        return []
    import networkx  # slow to import, and no hook needs it

    graph: networkx.Graph[str] = networkx.Graph()
    memories = {seed.memory.id: seed.memory for seed in seeds}
    graph.add_nodes_from(memories)
    for seed in seeds[:_SEEDS_WITH_SIMILAR]:
        for memory in similar(seed.index, seed.number, as_of):
            memories[memory.id] = memory
            graph.add_edge(seed.memory.id, memory.id, weight=_SIMILAR_WEIGHT)
    for index in {seed.index for seed in seeds}:
        store = index.store
        frontier = {seed.memory.id for seed in seeds if seed.index is index}
        for _ in range(2):
            links = store.links.starting_at(frontier, _STORED, as_of)
            links += store.links.ending_at(frontier, _STORED, as_of)
            frontier = {id for link in links for id in (link.source, link.target)} - memories.keys()
            neighbours = store.memories.by_id(frontier, as_of)
            memories |= {id: memory for id, memory in neighbours.items() if _is_active(memory)}
            frontier &= memories.keys()
            for link in links:
                if link.source in memories and link.target in memories:
                    graph.add_edge(link.source, link.target, weight=1.0)
    # A loop on each memory keeps a lone one's weight from draining to the well-linked.
    graph.add_edges_from(((id, id) for id in memories), weight=1.0)
    start = {seed.memory.id: float(np.exp(_SHARPNESS * seed.score)) for seed in seeds}
    # networkx.pagerank would add SciPy to the install; on so few nodes NumPy does as well.
    steps = networkx.google_matrix(graph, _DAMPING, start, nodelist=list(memories))
    rank = np.full(len(memories), 1 / len(memories))
    for _ in range(20):
        rank = rank @ steps
    scored = zip(memories.values(), rank.tolist(), strict=True)
    return sorted((Reached(m, {"pagerank": r}) for m, r in scored), key=lambda each: -each.score)


def similar(index: StoreIndex, number: int, as_of: str | None = None) -> list[Record]:
    """A memory's automatic `similar_to` links. They are found when needed, so never go stale."""
    if (vector := index.vector(number)) is None or index.vectors is None:
        return []
    numbers = index.vectors.nearest(vector, _SIMILAR * 3)
    closest = numbers[np.argsort(-index.cosines(vector, numbers))][: _SIMILAR * 3].tolist()
    records = index.store.numbering.records(closest, as_of)
    return [records[n] for n in closest if n != number and _is_active(records[n])][:_SIMILAR]


def similar_in_store(store: Store, id: str) -> list[Record]:
    """As `similar`, by the stored vectors alone, so that no model is loaded."""
    dimension = store.vectors.dimension()
    if not dimension:
        return []
    index = StoreIndex(store)
    index.refresh(store.vectors.model(), dimension)
    return similar(index, store.numbering.of(id))


def _self_contained_fixes(index: StoreIndex, seeds: dict[str, Reached]) -> dict[str, Reached]:
    """An imported commit tells of its problem and its fix at once, so no link leads to it."""
    ids = {id for id, s in seeds.items() if (s.memory.kind, s.memory.source) == ("fix", "import")}
    ids -= {link.target for link in index.store.links.ending_at(ids, ["followed_by"])}
    return {id: seed for id, seed in seeds.items() if id in ids}


def _is_active(memory: Record) -> bool:
    return memory.state == "active"
