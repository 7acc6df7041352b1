"""One project's open stores, and the search over them, each opened only when it is needed."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from vecmory_mcp import home, render
from vecmory_mcp.embedding.model import Model
from vecmory_mcp.errors import InputError, ModelError, StoreError
from vecmory_mcp.project import Project, circumstances
from vecmory_mcp.records import SCOPES, TURN_ID, Record, Scope
from vecmory_mcp.settings import Settings
from vecmory_mcp.store import purges, recalled
from vecmory_mcp.store.activity import Activity
from vecmory_mcp.store.conversations import FILE_NAME as LOG_FILE_NAME
from vecmory_mcp.store.conversations import Conversations
from vecmory_mcp.store.database import PATIENCE
from vecmory_mcp.store.store import FILE_NAME, Store, was_created

if TYPE_CHECKING:
    from vecmory_mcp.embedding.embedder import Embedder
    from vecmory_mcp.search.searcher import Searcher


@dataclass(frozen=True)
class Pace:
    """How much a caller may be kept waiting."""

    patience: float
    """Seconds to wait for another writer."""
    fills_in: int
    """Missing vectors to compute before a search."""
    downloads: bool
    tends_caches: bool


HOOK = Pace(patience=0.6, fills_in=16, downloads=False, tends_caches=False)
SERVER_READS = Pace(patience=HOOK.patience, fills_in=16, downloads=False, tends_caches=True)
SERVER = Pace(patience=5, fills_in=16, downloads=False, tends_caches=True)
COMMAND = Pace(patience=PATIENCE, fills_in=500, downloads=True, tends_caches=True)


class Workspace:
    def __init__(
        self,
        folder: Path,
        pace: Pace = COMMAND,
        model: Model | None = None,
        data: Path | None = None,
    ) -> None:
        self.home = data or home.data_folder()
        self.pace = pace
        self.project = Project.of(folder, self.home, pace.patience)
        self.model = model or Model(self.home)
        self._opened_in = folder.absolute()
        self._circumstances: object = None
        self._stores: dict[Scope, Store] = {}
        self._activities: dict[Scope, Activity] = {}
        self._conversations: Conversations | None = None
        self._searcher: Searcher | None = None
        self._notices: dict[str, None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for shelf in self._searcher.shelves if self._searcher else ():
            shelf.close()
        for store in self._stores.values():
            store.close()
        for activity in self._activities.values():
            activity.close()
        self.close_conversations()
        self._stores, self._activities, self._searcher = {}, {}, None

    def settings(self) -> Settings:
        return Settings.read(self.home)

    def folder(self, scope: Scope) -> Path:
        if scope == "user":
            return self.home / "user"
        return self.home / "projects" / self.project.id

    def follow_project(self) -> None:
        """For a workspace that stays open: be in the project that a new process would find."""
        if not self._opened_in.is_dir() and self.folder("project").is_dir():
            return  # a folder that is moved takes its project along
        now = circumstances(self._opened_in, self.home)
        if now != self._circumstances:
            project = Project.of(self._opened_in, self.home, self.pace.patience)
            if project.id != self.project.id:
                self.close()
            self.project, self._circumstances = project, now

    def store(self, scope: Scope = "project") -> Store:
        """The store to write to, created if need be."""
        if any(store.is_replaced() for store in self._stores.values()):
            self.close()
        if scope not in self._stores:
            self._stores[scope] = Store(self.folder(scope) / FILE_NAME, scope, self.pace.patience)
        return self._stores[scope]

    def stores(self) -> list[Store]:
        """The stores to read: those that exist, or should, as they have backups."""
        return [self.store(scope) for scope in SCOPES if was_created(self.folder(scope))]

    def activity(self, scope: Scope = "project") -> Activity:
        if scope in self._activities and self._activities[scope].is_replaced():
            self._activities.pop(scope).close()
        if scope not in self._activities:
            self._activities[scope] = Activity(self.folder(scope), HOOK.patience)
        return self._activities[scope]

    def has_pending_purge(self) -> bool:
        return any(purges.any_pending(self.folder(scope)) for scope in SCOPES)

    def has_conversations(self) -> bool:
        return (self.folder("project") / LOG_FILE_NAME).exists()

    def conversations(self) -> Conversations:
        """The conversation log, created if need be."""
        if self._conversations and self._conversations.is_replaced():
            self.close_conversations()
        if self._conversations is None:
            # A server answers prompts too, which must not wait long for the log.
            patience = HOOK.patience if self.pace is SERVER else self.pace.patience
            self._conversations = Conversations(self.folder("project"), patience)
        return self._conversations

    def close_conversations(self) -> None:
        if self._conversations:
            self._conversations.close()
        self._conversations = None

    def find(self, id: str) -> tuple[Store, Record]:
        """A memory in any state, with its store."""
        wanted = render.printable(str(id)).strip().strip("[]")
        for store in self.stores():
            if memory := store.memories.get(wanted) or store.memories.get(wanted.lower()):
                return store, memory
        if wanted.startswith(TURN_ID):
            raise InputError(f"{wanted[:40]!r} is a turn of the conversation log, not a memory")
        raise InputError(f"there is no memory {wanted[:40]!r} here; recall or list shows the ids")

    def mark_recalled(self, memories: Iterable[Record]) -> None:
        """Only prune reads this, and it is not worth failing a recall for."""
        memories = list(memories)
        for scope in {memory.scope for memory in memories}:
            with suppress(OSError):
                recalled.add(self.folder(scope), [m.id for m in memories if m.scope == scope])

    def notice(self, text: str) -> None:
        """Something that the caller should pass on, though its call succeeded."""
        self._notices[text] = None

    def take_notices(self) -> list[str]:
        notices, self._notices = list(self._notices), {}
        return notices

    def embedder(self) -> "Embedder | None":
        try:
            return self.model.embedder(download=self.pace.downloads)
        except ModelError as error:
            self._do_without_model(error)
            return None

    def searcher(self) -> "Searcher":
        """The search over both stores as they are now."""
        from vecmory_mcp.search.searcher import Searcher  # brings NumPy, which most hooks avoid

        stores = self.stores()
        searcher = self._searcher = self._searcher or Searcher(self._do_without_model)
        try:
            searcher.use(self.embedder())
        except ModelError as error:
            self._do_without_model(error)
        for store in stores if searcher.embedder else ():
            self._catch_up(store)
        searcher.refresh(stores, tend=self.pace.tends_caches)
        return searcher

    def fill_in(self, store: Store, most: int) -> int:
        """Compute up to so many missing vectors, and return how many that was."""
        embedder = self.model.embedder(download=self.pace.downloads)
        if store.vectors.model() != embedder.spec.id:
            store.vectors.reset(embedder.spec.id)
        first, texts = store.vectors.waiting(most)
        if texts:
            vectors = [vector.tobytes() for vector in embedder.embed(texts)]
            store.vectors.append(embedder.spec.id, first, vectors)
        return len(texts)

    def _catch_up(self, store: Store) -> None:
        assert self._searcher and self._searcher.embedder
        is_current = store.vectors.model() == self._searcher.embedder.spec.id
        missing = store.memories.size() - (store.vectors.size() if is_current else 0)
        if missing and not is_current and store.vectors.model():
            self.notice("the model has changed, so this store's vectors are being computed anew")
        if missing and (missing <= self.pace.fills_in or self.pace.downloads):
            with suppress(StoreError, ModelError):  # a store that is busy can still be read
                missing -= self.fill_in(store, self.pace.fills_in)
        if missing > 0:
            self.notice(
                "some memories have no vector yet and are found by keyword only; "
                "`vecmory reindex` fills them in now"
            )

    def _do_without_model(self, error: ModelError) -> None:
        self.notice(f"working by keyword only: {error}")
