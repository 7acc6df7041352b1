"""A second thread, for work that the first would otherwise come to later."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress


class Background:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1, "vecmory")

    def close(self) -> None:
        self._pool.shutdown()

    @contextmanager
    def meanwhile(self, work: Callable[[], None]) -> Iterator[None]:
        """Work that only fills a cache. It may be left out or fail, but never outlasts this."""
        started = None
        with suppress(RuntimeError):  # no thread is to be had, as when Python is ending
            started = self._pool.submit(work)
        try:
            yield
        finally:
            if started and not started.cancel():
                started.exception()  # waits; the caller meets any fault again when it does the work
