"""The index and the store alone, with SYNTHETIC vectors and texts, at up to a million."""

import time
from argparse import Namespace
from contextlib import closing

import numpy as np

from eval import figures, scratch
from eval.timing import medians, while_busy
from vecmory_mcp.records import Actor, Draft
from vecmory_mcp.search.store_index import StoreIndex
from vecmory_mcp.search.vector_index import VectorIndex
from vecmory_mcp.store import operations
from vecmory_mcp.store.store import Store

_DIMENSION = 384
_LATENT = 24  # real embeddings lie near a space of few dimensions; uniform ones would defeat HNSW
_BATCH = 5_000
_NAP = 0.001  # seconds
_MODEL = "synthetic"


def run(options: Namespace) -> None:
    size = 1_000_000 if options.full else 20_000
    chance = np.random.default_rng(figures.SEED)
    basis = chance.normal(size=(_LATENT, _DIMENSION)).astype(np.float32)
    topics = chance.normal(size=(size // 100, _LATENT))

    def vectors(count: int) -> np.ndarray:
        latent = chance.choice(topics, count) + chance.normal(0, 0.5, (count, _LATENT))
        made = latent.astype(np.float32) @ basis
        return made / np.linalg.norm(made, axis=1, keepdims=True)

    with scratch.home(options.model) as home:
        store, start = Store(home / "million" / "memory.db", "project"), time.perf_counter()
        store.vectors.reset(_MODEL)
        for first in range(1, size, _BATCH):
            texts = (" ".join(map(str, terms)) for terms in chance.zipf(1.3, (_BATCH, 8)) % 50_000)
            added = [operations.add(Draft(text), "import") for text in texts]
            store.apply("import", Actor("import", "import"), added)
            store.vectors.append(_MODEL, first, [v.tobytes() for v in vectors(_BATCH)])
        rows = [["writing the store", f"{time.perf_counter() - start:.0f} s"]]
        rows += _searches(store, list(vectors(100)))
        for name, files in (("database", "memory.db"), ("index files", "cache/*")):
            megabytes = sum(path.stat().st_size for path in store.folder.glob(files)) / 1e6
            rows.append([name, f"{megabytes:,.0f} MB"])
        store.close()
    figures.table(f"{size:,} synthetic memories", ["measure", ""], rows)


def _searches(store: Store, queries: list[np.ndarray]) -> list[list[str]]:
    with closing(StoreIndex(store)) as building:
        rows = _indexing("building HNSW, one thread", building)
    with closing(StoreIndex(store)) as loading:
        rows += _indexing("loading it again", loading)
        return rows + _warm(store, loading.vectors, queries)


def _indexing(label: str, store_index: StoreIndex) -> list[list[str]]:
    store_index.refresh(_MODEL, _DIMENSION)
    index, start = store_index.vectors, time.perf_counter()
    index.tend(staying=True)
    # A search would scan meanwhile, and a stall would be hard to tell from the scan's own time.
    naps = while_busy(time.sleep, [_NAP], lambda: index.is_tending)
    return [
        [label, f"{time.perf_counter() - start:.1f} s"],
        ["the longest that the caller was held up", f"{max(naps) - _NAP * 1000:.0f} ms"],
    ]


def _warm(store: Store, index: VectorIndex, queries: list[np.ndarray]) -> list[list[str]]:
    calls = {
        "HNSW, top 50": lambda query: index.nearest(query, 50),
        "exact scan, top 50": lambda query: index.matrix.nearest(query, 50),
        "reading 50 memories": lambda _: store.numbering.records(
            np.random.default_rng().integers(1, len(index.matrix), 50).tolist()
        ),
        "counting the active, for the brief": lambda _: store.memories.count(),
    }
    rows = [[name, f"{ms:.2f} ms"] for name, ms in medians(calls, queries).items()]
    found = [np.isin(index.matrix.nearest(q, 10), index.nearest(q, 10)).mean() for q in queries]
    return [*rows, ["HNSW recall@10", f"{np.mean(found):.3f}"]]
