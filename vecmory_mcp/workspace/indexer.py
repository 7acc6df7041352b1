"""Keeps the stores' vectors, and the searcher over them, up to date."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from vecmory_mcp import clock
from vecmory_mcp.embedding.model import Model
from vecmory_mcp.errors import ModelError, StoreError
from vecmory_mcp.store.meta import FOLLOWED_AT
from vecmory_mcp.store.store import Store
from vecmory_mcp.workspace import Caller, Notices

if TYPE_CHECKING:
    from vecmory_mcp.embedding.embedder import Embedder
    from vecmory_mcp.search.searcher import Searcher

_SECONDS_TO_FILL_IN = 600  # that a server gets for what it imported, before the person hears of it


class Indexer:
    def __init__(self, model: Model, notices: Notices) -> None:
        self._model = model
        self._notices = notices
        self._searcher: Searcher | None = None
        self._in_step_with: object = None

    def close(self) -> None:
        if self._searcher:
            self._searcher.close()
        self._searcher = self._in_step_with = None

    def embedder(self, caller: Caller) -> "Embedder | None":
        try:
            return self._model.embedder(download=caller.downloads)
        except ModelError as error:
            self._do_without_model(error)
            return None

    def searcher(self, stores: Sequence[Store], caller: Caller) -> "Searcher":
        from vecmory_mcp.search.searcher import Searcher  # brings NumPy, which most hooks avoid

        if self._searcher is None:
            self._searcher = Searcher(self._do_without_model)
        searcher = self._searcher
        try:
            searcher.use(self.embedder(caller))
        except ModelError as error:
            self._do_without_model(error)
        state = searcher.embedder, [(store, store.state()) for store in stores]
        if state != self._in_step_with:
            self._in_step_with = None
            missing = 0
            if searcher.embedder:
                for store in stores:
                    missing += self._catch_up(store, searcher.embedder.spec.id, caller)
            searcher.refresh(stores)
            if not missing:
                self._in_step_with = state
        if caller.tends_caches:
            searcher.tend()
        return searcher

    def fill_in(self, store: Store, most: int, caller: Caller) -> int:
        """Compute up to so many missing vectors, and return how many that was."""
        embedder = self._model.embedder(download=caller.downloads)

        def embed(texts: list[str]) -> list[bytes]:
            return [vector.tobytes() for vector in embedder.embed(texts)]

        return store.vectors.fill_in(embedder.spec.id, embed, most)

    def _catch_up(self, store: Store, model: str, caller: Caller) -> int:
        """Returns how many vectors are still missing."""
        missing = store.vectors.missing(model)
        if not missing:
            return 0
        if store.vectors.model() not in ("", model):
            self._notices.add(
                "the model has changed, so this store's vectors are being computed anew"
            )
        if missing <= caller.fills_in or caller.downloads:
            with suppress(StoreError, ModelError):  # a store that is busy can still be read
                missing -= self.fill_in(store, caller.fills_in, caller)
        if missing > 0 and store.meta.get(FOLLOWED_AT) < clock.ago(seconds=_SECONDS_TO_FILL_IN):
            self._notices.add(
                "some memories have no vector yet and are found by keyword only; "
                "`vecmory reindex` fills them in now"
            )
        return max(0, missing)

    def _do_without_model(self, error: ModelError) -> None:
        self._notices.add(f"working by keyword only: {error}")
