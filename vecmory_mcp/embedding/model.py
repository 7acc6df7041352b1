"""The model in use: loaded once, shared between threads, and followed when it is switched."""

import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

from vecmory_mcp.embedding import files
from vecmory_mcp.errors import ModelError

if TYPE_CHECKING:
    from vecmory_mcp.embedding.embedder import Embedder

_SECONDS_BETWEEN_DOWNLOADS = 60


class Model:
    def __init__(self, data: Path) -> None:
        self._data = data
        self._lock = threading.Lock()
        self._loaded: Embedder | None = None
        self._next_download = 0.0
        self._why_missing = "no model is installed; run `vecmory model use default`"

    def embedder(self, *, download: bool) -> "Embedder":
        """The chosen model, or a `ModelError` that says why there is none."""
        spec = files.chosen(self._data)
        loaded = self._loaded
        if loaded and loaded.spec == spec and loaded.folder.is_dir():
            return loaded
        if spec is None or not spec.folder(self._data).is_dir():
            if not download or time.monotonic() < self._next_download:
                raise ModelError(self._why_missing)
            self._next_download = time.monotonic() + _SECONDS_BETWEEN_DOWNLOADS
            try:
                spec = self.use(spec.name if spec else files.DEFAULT)
            except ModelError as error:
                self._why_missing = str(error)
                raise
        with self._lock:
            if self._loaded is None or self._loaded.spec != spec:
                from vecmory_mcp.embedding.embedder import Embedder

                self._loaded = Embedder(spec, spec.folder(self._data))
            return self._loaded

    def use(self, name: str) -> files.Spec:
        """Fetch a model and make it the choice of every process."""
        from vecmory_mcp.embedding.fetch import fetch

        spec = fetch(name, self._data)
        files.choose(self._data, spec)
        return spec
