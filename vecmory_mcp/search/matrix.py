"""A store's vectors as an array, and the exact scan over it. Row i is memory number i + 1."""

import os
import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vecmory_mcp import home

Floats = NDArray[np.float32]
Numbers = NDArray[np.int64]

_BLOCK = 10_000  # rows
_SCAN_OVER_COPY = 6  # rows that are scanned in the time that it takes to pick one out


@dataclass(frozen=True)
class Matrix:
    """A memory-mapped file, which costs nothing to load, and the vectors stored since."""

    saved: Floats
    recent: Floats

    def __len__(self) -> int:
        return len(self.saved) + len(self.recent)

    def row(self, number: int) -> Floats:
        if number <= len(self.saved):
            return np.array(self.saved[number - 1])
        return np.array(self.recent[number - 1 - len(self.saved)])

    def rows(self, numbers: Numbers) -> Floats:
        if not len(self.recent):
            return self.saved.take(numbers - 1, axis=0)
        is_saved = numbers <= len(self.saved)
        rows = np.empty((len(numbers), self.recent.shape[1]), np.float32)
        rows[is_saved] = self.saved[numbers[is_saved] - 1]
        rows[~is_saved] = self.recent[numbers[~is_saved] - 1 - len(self.saved)]
        return rows

    def cosines(self, vector: Floats, numbers: Numbers) -> Floats:
        if len(numbers) * _SCAN_OVER_COPY < len(self):
            return _products(self.rows(numbers), vector)
        parts = [_products(part, vector) for part in (self.saved, self.recent)]
        return np.concatenate(parts)[numbers - 1]

    def nearest(self, vector: Floats, k: int, after: int = 0) -> Numbers:
        """The k memories with the highest cosine, in any order."""
        parts = self.saved[after:], self.recent[max(0, after - len(self.saved)) :]
        return top(np.concatenate([_products(part, vector) for part in parts]), k) + (after + 1)

    def with_more(self, vectors: Floats) -> "Matrix":
        return Matrix(self.saved, np.concatenate([self.recent, vectors]))

    def with_saved(self, saved: Floats) -> "Matrix":
        """The same rows, of which a file now holds more."""
        return Matrix(saved, self.recent[len(saved) - len(self.saved) :].copy())

    def save(self, path: Path, stop: threading.Event) -> Floats:
        """In blocks, so that neither `stop` nor a write to the store waits for the whole file."""
        with home.replacing(path, like="*.npy") as draft, draft.open("wb") as file:
            shape = (len(self), self.recent.shape[1])
            header = {"descr": "<f4", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
            for part in (self.saved, self.recent):
                for first in range(0, len(part), _BLOCK):
                    if stop.is_set():
                        raise InterruptedError
                    part[first : first + _BLOCK].tofile(file)
                    os.fsync(file.fileno())
        return load(path)


def _products(rows: Floats, vector: Floats) -> Floats:
    """`@` wakes other threads, and on a busy machine waits for them far longer than they save."""
    products: Floats = np.vecdot(rows, vector)
    return products


def load(path: Path) -> Floats:
    return np.asarray(np.load(path, mmap_mode="r"))


def top(scores: NDArray[np.floating], k: int) -> Numbers:
    """The positions of the k highest scores, in any order."""
    return scores.argpartition(-k)[-k:] if k < len(scores) else np.arange(len(scores))
