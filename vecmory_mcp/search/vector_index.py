"""Nearest vectors in one store: by exact scan, or by HNSW once that is ready and worth it."""

import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from vecmory_mcp.search.matrix import Floats, Matrix, Numbers, load
from vecmory_mcp.store.store import Store

if TYPE_CHECKING:
    from vecmory_mcp.search.hnsw import Hnsw

LARGE = 20_000
"""Below this, a scan costs less than embedding the query does: `python -m eval speed`."""
_ROWS_A_RESULT = 50  # HNSW is used only if it holds this many vectors for each one wanted
_LAG = 1_000  # vectors that the cache files may be behind
_WARM_AFTER = 2.0  # seconds; a one-off command ends before HNSW would repay loading it
_SUFFIXES = (".npy", ".usearch")
_DRAFT_SECONDS = 3600


class VectorIndex:
    """Valid for one epoch. It knows nothing of states: callers skip what is no longer active."""

    def __init__(self, store: Store, dimension: int) -> None:
        self._store = store
        self._epoch = store.meta.epoch()
        self._first_tended: float | None = None
        self.matrix = Matrix(self._load_saved(dimension), np.empty((0, dimension), np.float32))
        self._replacing_matrix = threading.Lock()
        self._hnsw: Hnsw | None = None
        self._worker: threading.Thread | None = None
        self._stop = threading.Event()

    def refresh(self) -> None:
        """Take in what any process has stored since."""
        if blobs := self._store.vectors.after(len(self.matrix)):
            new = np.frombuffer(b"".join(blobs), np.float32).reshape(len(blobs), -1)
            with self._replacing_matrix:
                self.matrix = self.matrix.with_more(new)

    def nearest(self, vector: Floats, k: int) -> Numbers:
        """At least the k closest memories, in any order."""
        if self._hnsw is None or k * _ROWS_A_RESULT > self._hnsw.size:
            return self.matrix.nearest(vector, k)
        found, searched = self._hnsw.nearest(vector, k)
        if searched == len(self.matrix):
            return found
        return np.concatenate([found, self.matrix.nearest(vector, k, after=searched)])

    def tend(self, *, staying: bool | None = None) -> None:
        """Bring the cache files up to date in the background, if they are behind.

        Only a process that is staying gets HNSW. Unless it says, that is judged by its age.
        """
        self._first_tended = self._first_tended or time.monotonic()
        if staying is None:
            staying = time.monotonic() > self._first_tended + _WARM_AFTER
        covered = self._hnsw.size if self._hnsw else 0
        with_hnsw = staying and len(self.matrix) >= max(LARGE, covered + _LAG)
        if with_hnsw and self._hnsw is None:
            from vecmory_mcp.search.hnsw import Hnsw

            self._hnsw = Hnsw(self._store.cache, self._epoch, self.matrix.recent.shape[1])
        idle = not (self._stop.is_set() or self.is_tending)
        if idle and (with_hnsw or len(self.matrix.recent) >= _LAG):
            self._worker = threading.Thread(target=self._tend, args=[with_hnsw], daemon=True)
            self._worker.start()

    @property
    def is_tending(self) -> bool:
        return self._worker is not None and self._worker.is_alive()

    def wait(self) -> None:
        if self._worker:
            self._worker.join()

    def close(self) -> None:
        """Waits for one bounded step at most, unless a one-off command is saving the matrix."""
        self._stop.set()
        if self._hnsw:
            self._hnsw.stop()
        self.wait()
        if self._hnsw:
            self._hnsw.close()

    def _tend(self, with_hnsw: bool) -> None:
        try:
            if len(self.matrix.recent) >= _LAG:
                # A one-off command finishes its file, or each one after it would begin again.
                self._save(self._stop if with_hnsw else threading.Event())
            self._clear_outdated()
            if with_hnsw and self._hnsw:
                self._hnsw.extend(self.matrix, _LAG)
        except (OSError, MemoryError):
            self._stop.set()  # only speed is lost; trying again on every call would cost more

    def _save(self, stop: threading.Event) -> None:
        matrix = self.matrix  # held to the end, so that freeing it falls to this thread
        # A new name each time, as Windows cannot replace a file that is mapped.
        path = self._store.cache / f"{self._epoch}-{len(matrix):010}.npy"
        saved = matrix.save(path, stop)
        with self._replacing_matrix:
            self.matrix = self.matrix.with_saved(saved)
        for old in set(self._store.cache.glob("*.npy")) - {path}:
            with suppress(OSError):
                old.unlink()

    def _clear_outdated(self) -> None:
        for path in self._store.cache.iterdir():
            with suppress(OSError):
                if path.suffix == ".tmp":
                    is_outdated = path.stat().st_mtime < time.time() - _DRAFT_SECONDS
                else:
                    is_outdated = path.suffix not in _SUFFIXES or self._epoch not in path.name
                if is_outdated:
                    path.unlink()

    def _load_saved(self, dimension: int) -> Floats:
        for path in sorted(self._store.cache.glob(f"{self._epoch}-*.npy"), reverse=True):
            with suppress(Exception):  # NumPy raises many kinds for a damaged file
                saved = load(path)
                sample = np.linspace(0, len(saved) - 1, 16, dtype=int).tolist()
                if all(self._store.vectors.after(i, 1) == [saved[i].tobytes()] for i in sample):
                    return saved
        return np.empty((0, dimension), np.float32)
