"""What recognises a change when it is made again: hashes of the runs of tokens that it moved.

`python -m eval retries` justifies the constants.
"""

import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from vecmory_mcp.code import tokens

_EXACT_RUN = 3
_SHAPE_RUN = 4
_MOST_MARKS = 200
_MOST_FILES = 20
_FULL_WEIGHT = 12

_Run = tuple[str, ...]


class Change(NamedTuple):
    """One file's whole text, before and after. A file that is not there is empty."""

    path: str
    """From the top of the checkout, with forward slashes."""
    before: str
    after: str


class Mark(NamedTuple):
    path: str
    is_shape: bool
    """It is of the code's shape, which other names for the same things leave as it is."""
    hash: int
    weight: int
    """Greater for what is rarer in the file, and negative for what the change took out."""


@dataclass(frozen=True)
class Fingerprint:
    """Empty, and so false, for a change to nothing but comments and layout."""

    marks: tuple[Mark, ...] = ()

    @classmethod
    def of(cls, changes: Iterable[Change]) -> "Fingerprint":
        by_file = sorted(map(marks_of, changes), key=len, reverse=True)[:_MOST_FILES]
        # The lowest hashes are a fair sample of a large change.
        marks = sorted((mark for marks in by_file for mark in marks), key=lambda mark: mark.hash)
        exact = [mark for mark in marks if not mark.is_shape][:_MOST_MARKS]
        shape = [mark for mark in marks if mark.is_shape][:_MOST_MARKS]
        return cls(tuple(sorted(exact + shape)))

    def __bool__(self) -> bool:
        return bool(self.marks)

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(sorted({mark.path for mark in self.marks}))

    def is_repeated_by(self, changes: Iterable[Change]) -> bool:
        paths = self.paths
        moves = {change.path: moved(change) for change in changes if change.path in paths}
        return self.is_complete(self.made_by(moves))

    def made_by(self, moves: Mapping[str, Mapping[int, int]]) -> set[Mark]:
        """The marks that went the same way, given by how much each file's hashes rose or fell."""
        return {m for m in self.marks if moves.get(m.path, {}).get(m.hash, 0) * m.weight > 0}

    def is_complete(self, made: set[Mark]) -> bool:
        exact = [mark for mark in self.marks if not mark.is_shape]
        return _share(exact, made) >= 0.7


def marks_of(change: Change) -> list[Mark]:
    marks = []
    old, new = _runs(change.path, change.before), _runs(change.path, change.after)
    for run in {run for run, _ in old.items() ^ new.items()}:
        weight = max(_FULL_WEIGHT // (1 + min(old[run], new[run])), 1)
        sign = 1 if new[run] > old[run] else -1
        marks.append(Mark(change.path, len(run) == _SHAPE_RUN, _hash(run), sign * weight))
    return marks


def moved(change: Change) -> dict[int, int]:
    """By how much each hash became more or less frequent."""
    old, new = _runs(change.path, change.before), _runs(change.path, change.after)
    return {_hash(run): new[run] - old[run] for run, _ in old.items() ^ new.items()}


def counts(path: str, text: str) -> Counter[int]:
    return Counter({_hash(run): count for run, count in _runs(path, text).items()})


def _share(marks: list[Mark], made: set[Mark]) -> float:
    whole = sum(abs(mark.weight) for mark in marks)
    return sum(abs(mark.weight) for mark in marks if mark in made) / whole if whole else 0.0


def _runs(path: str, text: str) -> Counter[_Run]:
    runs: Counter[_Run] = Counter()
    for found, length in zip(tokens.read(path, text), (_EXACT_RUN, _SHAPE_RUN), strict=True):
        padded = ["", *found, ""]
        runs.update(zip(*(padded[start:] for start in range(length)), strict=False))
    return runs


def _hash(run: _Run) -> int:
    return zlib.crc32(" ".join(run).encode(errors="replace"))
