"""Keeps a project in step with its team, in workspaces that no hook ever queues for."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from vecmory_mcp import home, settings
from vecmory_mcp.embedding.model import Model
from vecmory_mcp.errors import VecmoryError
from vecmory_mcp.project import circumstances, is_excluded
from vecmory_mcp.team import membership, summary, sync
from vecmory_mcp.team.transport import TeamError
from vecmory_mcp.workspace import SERVER, Workspace

_SECONDS_IN_A_TOOL = 5
_SECONDS_AT_THE_END = 10


def sync_if_due(folder: Path, model: Model) -> bool:
    """Whether anything arrived."""
    if _is_excluded(folder) or not _has_a_team(folder):
        return False
    with Workspace(folder, SERVER, model) as own:
        try:
            return sync.is_due(own) and sync.sync(own).pulled > 0
        except TeamError as error:
            summary.leave_fault_notice(own, error)
            raise
        finally:
            _keep_notices(own)


def push_before_replying(folder: Path, model: Model) -> None:
    """A throwaway home may be gone right after the agent's last word, so a tool's write waits."""
    if not os.environ.get(settings.TEAM_VARIABLE):
        return

    def push() -> None:
        # The background tries again, and tells of the fault.
        with suppress(VecmoryError, OSError), Workspace(folder, SERVER, model) as own:
            state = membership.last_progress(own)
            if (state is None or state.can_push) and sync.status(own).has_something_to_push:
                sync.sync(own, _SECONDS_IN_A_TOOL)
                _keep_notices(own)

    pushing = threading.Thread(target=push, daemon=True)
    pushing.start()
    pushing.join(_SECONDS_IN_A_TOOL)


def push_before_ending(folder: Path) -> None:
    """In a process of its own, which goes on when the host kills the server half a second later."""
    if _is_excluded(folder):
        return
    with Workspace(folder, SERVER) as own:
        if not sync.status(own).has_something_to_push:
            return
    pushing = subprocess.Popen(
        # -P keeps the project's own files from being imported.
        [sys.executable, "-P", "-m", "vecmory_mcp", "sync", "--project", str(folder)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    with suppress(subprocess.TimeoutExpired):
        pushing.wait(_SECONDS_AT_THE_END)


def _has_a_team(folder: Path) -> bool:
    """Asked every few seconds, so it opens no database until the folder's project may differ."""
    if os.environ.get(settings.TEAM_VARIABLE):
        return True
    data = home.data_folder()
    return _membership_file(folder, data, circumstances(folder, data)).exists()


@lru_cache(maxsize=64)
def _membership_file(folder: Path, data: Path, _circumstances: object) -> Path:
    with Workspace(folder, SERVER, data=data) as own:
        return own.folder("project") / membership.FILE_NAME


def _keep_notices(workspace: Workspace) -> None:
    for notice in workspace.take_notices():
        workspace.activity().leave_notice(notice)


def _is_excluded(folder: Path) -> bool:
    return is_excluded(folder, settings.Settings.read(home.data_folder()))
