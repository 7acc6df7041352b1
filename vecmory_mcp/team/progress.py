"""How far a store has come with its team. It is kept in the store, and so is restored with it."""

import json
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass

from vecmory_mcp import home
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.store.store import Store
from vecmory_mcp.team.transport import TeamError

_NAME = "team"


@dataclass
class Progress:
    target: str
    project: str
    joined_at: int = 0
    """The journal's head on joining."""
    relays_until: int = 0
    """Up to this head, the team's store may lack even what teammates wrote."""
    scanned: int = 0
    """Up to this head, whatever is to be shared was queued."""
    cursor: str = ""
    is_prepared: bool = False
    is_read_only: bool = False
    format: int = 0
    """The newest that could be read when the cursor was moved."""
    last_sync: str | None = None
    last_try: str = ""
    failures: int = 0
    fault: str | None = None

    def save(self, store: Store) -> None:
        store.meta.put(_NAME, json.dumps(asdict(self)))


def read(store: Store, target: str, project: str) -> Progress | None:
    """None if the store has not yet met this team."""
    saved = store.meta.get(_NAME)
    found = Progress(**json.loads(saved)) if saved else None
    return found if found and (found.target, found.project) == (target, project) else None


def begin(store: Store, target: str, project: str, *, is_prepared: bool = False) -> Progress:
    with store.exclusively():
        if read(store, target, project) is None:
            store.exchange.start_afresh()
        head = store.journal.head()
        begun = Progress(target, project, head, head, is_prepared=is_prepared)
        begun.save(store)
    return begun


def lock(workspace: Workspace, seconds: float) -> AbstractContextManager[None]:
    busy = TeamError("Another process is syncing this project; let it finish.")
    return home.locked(workspace.folder("project") / "sync.lock", seconds, busy)
