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


class VectorIndex:
    """Valid for one epoch. It knows nothing of states: callers skip what is no longer active."""

    def __init__(self, store: Store, dimension: int) -> None:
        self._store = store
        self._epoch = store.meta.epoch()
        self._opened = time.monotonic()
        self._saved = self._load_saved(dimension)
        self.matrix = Matrix(self._saved, np.empty((0, dimension), np.float32))
        self._hnsw: Hnsw | None = None
        self._worker: threading.Thread | None = None
        self._stop = threading.Event()

    def refresh(self) -> None:
        """Take in what any process has stored since."""
        matrix, saved = self.matrix, self._saved
        recent = matrix.recent[len(saved) - len(matrix.saved) :]
        if blobs := self._store.vectors.after(len(matrix)):
            new = np.frombuffer(b"".join(blobs), np.float32).reshape(len(blobs), -1)
            recent = np.concatenate([recent, new])
        self.matrix = Matrix(saved, recent)

    def nearest(self, vector: Floats, k: int) -> Numbers:
        """At least the k closest memories, in any order."""
        if self._hnsw is None or k * _ROWS_A_RESULT > self._hnsw.size:
            return self.matrix.nearest(vector, k)
        found, searched = self._hnsw.nearest(vector, k)
        return np.concatenate([found, self.matrix.nearest(vector, k, after=searched)])

    def tend(self, *, staying: bool = False) -> None:
        """Bring the cache files up to date in the background, if they are behind."""
        staying = staying or time.monotonic() > self._opened + _WARM_AFTER
        covered = self._hnsw.size if self._hnsw else 0
        with_hnsw = staying and len(self.matrix) >= max(LARGE, covered + _LAG)
        idle = not (self._stop.is_set() or self.is_tending)
        if idle and (with_hnsw or len(self.matrix) - len(self._saved) >= _LAG):
            work = (self.matrix, with_hnsw)
            self._worker = threading.Thread(target=self._tend, args=work, daemon=True)
            self._worker.start()

    @property
    def is_tending(self) -> bool:
        return self._worker is not None and self._worker.is_alive()

    def wait(self) -> None:
        if self._worker:
            self._worker.join()

    def close(self) -> None:
        self._stop.set()
        self.wait()

    def _tend(self, matrix: Matrix, with_hnsw: bool) -> None:
        try:
            if len(matrix) - len(self._saved) >= _LAG:
                self._save(matrix)
            if with_hnsw:
                from vecmory_mcp.search.hnsw import Hnsw

                self._hnsw = self._hnsw or Hnsw(self._store.cache, self._epoch, matrix)
                self._hnsw.extend(matrix, self._stop)
        except (OSError, RuntimeError, MemoryError):
            self._stop.set()  # only speed is lost; trying again on every call would cost more

    def _save(self, matrix: Matrix) -> None:
        # A new name each time, as Windows cannot replace a file that is mapped.
        path = self._store.cache / f"{self._epoch}-{len(matrix):010}.npy"
        self._saved = matrix.save(path)
        for old in self._store.cache.iterdir():
            with suppress(OSError):
                abandoned = old.suffix == ".tmp" and old.stat().st_mtime < time.time() - 3600
                if abandoned or (old.suffix == ".npy" and old != path):
                    old.unlink()

    def _load_saved(self, dimension: int) -> Floats:
        for path in sorted(self._store.cache.glob(f"{self._epoch}-*.npy"), reverse=True):
            with suppress(Exception):  # NumPy raises many kinds for a damaged file
                saved = load(path)
                sample = np.linspace(0, len(saved) - 1, 16, dtype=int).tolist()
                if all(self._store.vectors.after(i, 1) == [saved[i].tobytes()] for i in sample):
                    return saved
        return np.empty((0, dimension), np.float32)
