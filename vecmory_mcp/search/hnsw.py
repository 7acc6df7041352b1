"""The approximate search that serves a large store in a warm process."""

import threading
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import hnswlib
import numpy as np

from vecmory_mcp import home
from vecmory_mcp.records import new_id
from vecmory_mcp.search.matrix import Floats, Matrix, Numbers

# Recall@10 of 0.98 or more on real texts: `python -m eval speed`.
_LINKS = 16
_BUILD_BREADTH = 100
_SEARCH_BREADTH = 100
_STEP = 200


class Hnsw:
    """Covers a matrix's first `size` rows. One thread may extend it while another searches."""

    def __init__(self, folder: Path, epoch: str, matrix: Matrix) -> None:
        self._folder = folder
        self._epoch = epoch
        self._busy = threading.Lock()
        self._index: Any = self._load(matrix)
        if self._index is None:
            self._index = hnswlib.Index("ip", matrix.recent.shape[1])
            self._index.init_index(len(matrix), M=_LINKS, ef_construction=_BUILD_BREADTH)
        self._index.set_ef(_SEARCH_BREADTH)
        self.size = self._saved = int(self._index.element_count)

    def nearest(self, vector: Floats, k: int) -> tuple[Numbers, int]:
        """Close memories, and how many rows were searched: none, rather than wait."""
        if self._busy.acquire(blocking=False):
            try:
                with suppress(RuntimeError):  # it could not reach k memories
                    labels, _ = self._index.knn_query(vector, k, num_threads=1)
                    return labels[0].astype(np.int64), self.size
            finally:
                self._busy.release()
        return np.empty(0, np.int64), 0

    def extend(self, matrix: Matrix, stop: threading.Event) -> None:
        while self.size < len(matrix) and not stop.is_set():
            numbers = np.arange(self.size, min(self.size + _STEP, len(matrix))) + 1
            with self._busy:
                if self._index.max_elements < len(matrix):
                    self._index.resize_index(len(matrix) * 5 // 4)
                self._index.add_items(matrix.rows(numbers), numbers, num_threads=1)
                self.size += len(numbers)
            if self.size >= max(self._saved * 2, 50 * _STEP):  # a short session's work is kept
                self._save()
        is_complete = self.size == len(matrix)
        if is_complete and self.size >= self._saved * 1.1:
            self._save()

    def _save(self) -> None:
        draft = self._folder / f"{new_id()}.tmp"
        home.make_file(draft)
        try:
            self._index.save_index(str(draft))
            path = draft.replace(self._folder / f"{self._epoch}-{_checksum(draft)}.hnsw")
        finally:
            draft.unlink(missing_ok=True)
        for old in set(self._folder.glob("*.hnsw")) - {path}:
            old.unlink(missing_ok=True)
        self._saved = self.size

    def _load(self, matrix: Matrix) -> "hnswlib.Index | None":
        """The saved index, if it is whole and holds this matrix: hnswlib itself checks nothing."""
        for path in self._folder.glob(f"{self._epoch}-*.hnsw"):
            with suppress(OSError, RuntimeError):
                if path.stem.endswith(_checksum(path)):
                    index = hnswlib.Index("ip", matrix.recent.shape[1])
                    index.load_index(str(path))
                    last = np.array([index.element_count])
                    if last[0] <= len(matrix) and np.array_equal(
                        index.get_items(last), matrix.rows(last)
                    ):
                        return index
        return None


def _checksum(path: Path) -> str:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            crc = zlib.crc32(block, crc)
    return f"{crc:08x}"
