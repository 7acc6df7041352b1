import numpy as np
import pytest

from tests import support
from vecmory_mcp.records import Draft
from vecmory_mcp.search import vector_index
from vecmory_mcp.search.vector_index import VectorIndex

DIMENSION = 16


def unit_vectors(count, seed):
    vectors = np.random.default_rng(seed).normal(size=(count, DIMENSION)).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def add(workspace, vectors):
    store = workspace.store()
    first = store.numbering.last() + 1
    support.add(workspace, *(Draft(f"note {first + n}") for n in range(len(vectors))))
    store.vectors.append("synthetic", first, [vector.tobytes() for vector in vectors])


def warm(workspace):
    index = VectorIndex(workspace.store(), DIMENSION)
    index.refresh()
    index.tend(staying=True)
    index.wait()
    index.refresh()
    return index


def recall_at_10(index, vectors):
    queries = unit_vectors(30, seed=9)
    best = np.argsort(-(queries @ vectors.T))[:, :10] + 1
    return np.mean([np.isin(b, index.nearest(q, 10)) for q, b in zip(queries, best, strict=True)])


@pytest.fixture
def vectors(workspace, monkeypatch):
    monkeypatch.setattr(vector_index, "LARGE", 1_000)
    workspace.store().vectors.reset("synthetic")
    add(workspace, vectors := unit_vectors(1_500, seed=1))
    return vectors


def test_hnsw_agrees_with_the_exact_scan(workspace, vectors):
    scan = VectorIndex(workspace.store(), DIMENSION)
    scan.refresh()
    assert recall_at_10(scan, vectors) == 1
    hnsw = warm(workspace)
    assert hnsw._hnsw.size == len(vectors)
    assert recall_at_10(hnsw, vectors) >= 0.98


def test_vectors_newer_than_the_index_are_found_at_once(workspace, vectors):
    index = warm(workspace)
    add(workspace, newer := unit_vectors(300, seed=2))
    index.refresh()
    assert recall_at_10(index, np.concatenate([vectors, newer])) >= 0.98


def test_a_search_scans_rather_than_wait_for_the_builder(workspace, vectors):
    index = warm(workspace)
    with index._hnsw._busy:
        assert recall_at_10(index, vectors) == 1


def test_saved_files_are_used_and_not_rewritten(workspace, vectors):
    warm(workspace)
    files = {path: path.stat().st_mtime_ns for path in workspace.store().cache.iterdir()}
    assert {path.suffix for path in files} == {".npy", ".hnsw"}
    assert len(warm(workspace).matrix.saved) == len(vectors)
    assert {path: path.stat().st_mtime_ns for path in workspace.store().cache.iterdir()} == files


@pytest.mark.parametrize("suffix", [".npy", ".hnsw"])
@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b[:200].ljust(len(b))])
def test_a_damaged_file_is_rebuilt(workspace, vectors, suffix, damage):
    warm(workspace)
    [path] = workspace.store().cache.glob(f"*{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert recall_at_10(warm(workspace), vectors) >= 0.98
