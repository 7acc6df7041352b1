"""What a long job shows on a terminal meanwhile. Each line is gone when its work is done."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

_SECONDS = 0.5
"""Before a line first shows, and between two turns of its clock."""

_is_quiet = ContextVar("progress is not shown", default=False)


@contextmanager
def job(label: str, *, quiet: bool) -> Iterator[None]:
    """A line with a clock, so that a phase which has nothing to count shows life too."""
    token = _is_quiet.set(quiet)
    try:
        with _line(desc=label, bar_format="{desc} [{elapsed}]"):
            yield
    finally:
        _is_quiet.reset(token)


@contextmanager
def progress(total: int | None, unit: str) -> "Iterator[tqdm[Any]]":
    with _line(total=total, unit=f" {unit}") as bar:
        yield bar


@contextmanager
def _line(**look: Any) -> "Iterator[tqdm[Any]]":
    # With only its output in a pipe, a line would be drawn over the pager.
    is_hidden = _is_quiet.get() or not all(s and s.isatty() for s in (sys.stdout, sys.stderr))
    look |= {"miniters": 0, "smoothing": 0}  # so a tick draws the line, and leaves its rate true
    with tqdm(disable=is_hidden, delay=_SECONDS, leave=False, **look) as bar:
        if is_hidden:
            yield bar
            return
        done = threading.Event()
        clock = threading.Thread(target=_tick, args=(bar, done), daemon=True)
        clock.start()
        try:
            yield bar
        finally:
            done.set()
            clock.join()


def _tick(bar: "tqdm[Any]", done: threading.Event) -> None:
    """tqdm draws only when it is told of a step, and one step can take a minute."""
    while not done.wait(_SECONDS):
        bar.update(0)
