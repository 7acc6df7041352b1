"""Syncing beside the page, so that no request waits on the network."""

import threading
from contextlib import suppress
from pathlib import Path

from vecmory_mcp.embedding.model import Model
from vecmory_mcp.errors import VecmoryError
from vecmory_mcp.team import sync
from vecmory_mcp.workspace import SERVER, Workspace


class Syncer:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._is_wanted = False
        self._thread: threading.Thread | None = None

    @property
    def is_running(self) -> bool:
        return self._thread is not None

    def ask(self, model: Model) -> None:
        """For a sync that begins after this moment."""
        with self._lock:
            self._is_wanted = True
            if self._thread is None:  # a daemon, as a sync that is killed loses nothing
                self._thread = threading.Thread(target=self._run, args=(model,), daemon=True)
                self._thread.start()

    def wait(self, seconds: float) -> None:
        if thread := self._thread:
            thread.join(seconds)

    def _run(self, model: Model) -> None:
        try:
            while self._takes_a_turn():
                # A sync records its own fault, which the Team page shows.
                with suppress(VecmoryError, OSError), Workspace(self._folder, SERVER, model) as own:
                    sync.sync(own)
        except BaseException:
            self._thread = None
            raise

    def _takes_a_turn(self) -> bool:
        with self._lock:
            is_wanted, self._is_wanted = self._is_wanted, False
            if not is_wanted:
                self._thread = None
            return is_wanted
