"""A store's vectors as an array, and the exact scan over it. Row i is memory number i + 1."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vecmory_mcp import home

Floats = NDArray[np.float32]
Numbers = NDArray[np.int64]


@dataclass(frozen=True)
class Matrix:
    """A memory-mapped file, which costs nothing to load, and the vectors stored since."""

    saved: Floats
    recent: Floats

    def __len__(self) -> int:
        return len(self.saved) + len(self.recent)

    def rows(self, numbers: Numbers) -> Floats:
        is_saved = numbers <= len(self.saved)
        rows = np.empty((len(numbers), self.recent.shape[1]), np.float32)
        rows[is_saved] = self.saved[numbers[is_saved] - 1]
        rows[~is_saved] = self.recent[numbers[~is_saved] - 1 - len(self.saved)]
        return rows

    def nearest(self, vector: Floats, k: int, after: int = 0) -> Numbers:
        """The k memories with the highest cosine, in any order."""
        parts = self.saved[after:], self.recent[max(0, after - len(self.saved)) :]
        return top(np.concatenate([part @ vector for part in parts]), k) + after + 1

    def save(self, path: Path) -> Floats:
        with home.replacing(path) as draft, draft.open("wb") as file:
            shape = (len(self), self.recent.shape[1])
            header = {"descr": "<f4", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
            self.saved.tofile(file)
            self.recent.tofile(file)
        return load(path)


def load(path: Path) -> Floats:
    return np.asarray(np.load(path, mmap_mode="r"))


def top(scores: NDArray[np.floating], k: int) -> Numbers:
    """The positions of the k highest scores, in any order."""
    return np.argpartition(scores, -k)[-k:] if k < len(scores) else np.arange(len(scores))
