"""Workspaces that stay open in the server, each for one caller at a time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vecmory_mcp.embedding.model import Model
from vecmory_mcp.memory.callers import Caller
from vecmory_mcp.memory.workspace import Workspace


class Lane:
    def __init__(self, caller: Caller, model: Model) -> None:
        self._caller = caller
        self._model = model
        self._folder: Path | None = None
        self._workspace: Workspace | None = None
        self._lock = threading.RLock()

    @contextmanager
    def entered(self, folder: Path) -> Iterator[Workspace]:
        with self._lock:
            if self._workspace and folder != self._folder:
                self._workspace.close()
                self._workspace = None
            if self._workspace is None:
                self._workspace = Workspace(folder, self._caller, self._model)
                self._folder = folder
            self._workspace.follow_project()
            yield self._workspace

    @contextmanager
    def reserved(self, seconds: float) -> Iterator[bool]:
        """Whether it came free in time. If so, this thread enters it without waiting."""
        is_free = self._lock.acquire(timeout=seconds)
        try:
            yield is_free
        finally:
            if is_free:
                self._lock.release()

    def close(self) -> None:
        if self._lock.acquire(timeout=1) and self._workspace:
            self._workspace.close()
