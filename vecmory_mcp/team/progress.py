"""How far a store has come with its team. It is kept in the store, and so is restored with it."""

import json
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass

from vecmory_mcp import home, settings
from vecmory_mcp.store.meta import TEAM_PROGRESS
from vecmory_mcp.store.store import Store
from vecmory_mcp.team.transport import TeamError
from vecmory_mcp.workspace import Workspace


@dataclass
class Progress:
    target: str
    project: str
    scanned: int = 0
    """Up to this head of the journal, the team got whatever was free to leave."""
    cursor: str = ""
    format: int = 0
    """The newest that could be read when the cursor was moved."""
    is_prepared: bool = False
    is_read_only: bool = False
    """The login could only pull when it joined, and has pushed nothing since."""
    joined_to_share_all: bool = False
    resends_all: bool = False
    """The person has just joined, and agreed that teammates' memories go there too."""
    last_sync: str | None = None
    last_try: str = ""
    failures: int = 0
    fault: str | None = None

    @property
    def shares_all(self) -> bool:
        return self.joined_to_share_all or settings.shares_all()

    @property
    def can_push(self) -> bool:
        """As far as the last try showed."""
        return not (self.fault or self.is_read_only)

    def save(self, store: Store) -> None:
        store.meta.put(TEAM_PROGRESS, json.dumps(asdict(self)))


def read(store: Store, target: str, project: str) -> Progress | None:
    """None if the store has not yet met this team."""
    saved = store.meta.get(TEAM_PROGRESS)
    found = Progress(**json.loads(saved)) if saved else None
    return found if found and (found.target, found.project) == (target, project) else None


def begin(store: Store, target: str, project: str) -> Progress:
    """For a team that a variable names. Nobody was asked, so it gets nothing of another team's."""
    with store.exclusively():
        if store.exchange.has_met_a_team():
            store.exchange.start_afresh()
        begun = Progress(target, project)
        begun.save(store)
    return begun


def join(store: Store, target: str, project: str, *, may_push: bool, shares_all: bool) -> None:
    """The person has seen what goes there, which is all that was shared and is in force."""
    joined = Progress(target, project, is_prepared=True, is_read_only=not may_push)
    joined.joined_to_share_all, joined.resends_all = shares_all, True
    with store.exclusively():
        if not read(store, target, project):
            store.exchange.keep_ended_here()
        store.exchange.unsee_all()
        joined.save(store)


def lock(workspace: Workspace, seconds: float) -> AbstractContextManager[None]:
    busy = TeamError("Another process is syncing this project; let it finish.")
    return home.locked(workspace.folder("project") / "sync.lock", seconds, busy)
