"""One round of following, in a process of its own. It fails if a later round should try again."""

import sys
from pathlib import Path

import psutil

from vecmory_mcp import git, home
from vecmory_mcp.errors import LockedError
from vecmory_mcp.hosts import faults
from vecmory_mcp.importers import following
from vecmory_mcp.server.follower import FOLLOWING
from vecmory_mcp.workspace import SERVER, Workspace

_SECONDS_FOR_ANOTHER_SERVER = 60
_SECONDS_FOR_GIT = 120
_NICENESS = 10


def follow(folder: Path, server_began: float) -> bool:
    """Says whether it got to the end. A fault in one part does not hold up the others."""
    busy = LockedError("another server is reading this repository")
    with Workspace(folder, SERVER) as workspace, git.budget(_SECONDS_FOR_GIT):
        lock = workspace.folder("project") / "following.lock"
        try:
            with home.locked(lock, _SECONDS_FOR_ANOTHER_SERVER, busy):
                _read(workspace, server_began)
        except LockedError:
            return False
    return True


def _read(workspace: Workspace, server_began: float) -> None:
    following.create_store(workspace)
    for part in (following.follow_rules, following.follow_history):
        try:
            part(workspace)
        except LockedError:
            raise
        except Exception as error:
            faults.record(workspace.opened_in, FOLLOWING, error)
        _step_back()  # only the rules are urgent
    following.tell(workspace, server_began)


def _step_back() -> None:
    process = psutil.Process()
    if sys.platform == "win32":
        process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        process.nice(max(process.nice(), _NICENESS))


if __name__ == "__main__":
    with faults.recording(Path(sys.argv[1]), FOLLOWING):
        sys.exit(not follow(Path(sys.argv[1]), float(sys.argv[2])))
    sys.exit(1)
