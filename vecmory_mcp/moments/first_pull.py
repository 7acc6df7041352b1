"""The one time that a hook waits for the team: before the first brief of a throwaway home."""

import threading
from contextlib import suppress
from pathlib import Path

from vecmory_mcp import home
from vecmory_mcp.errors import VecmoryError
from vecmory_mcp.store.state import PROJECT, Told
from vecmory_mcp.team import membership, summary, sync
from vecmory_mcp.workspace import SERVER, Workspace

_SECONDS = 6  # a command hook gives up after 10, and the brief is still to be made


def wait_for(workspace: Workspace) -> None:
    if workspace.home != home.data_folder():
        return  # a scratch store, such as the demo's
    if not Told(workspace.activity(), PROJECT, "first pull").create():
        return
    pulling = threading.Thread(target=_pull, args=(workspace.project.root,), daemon=True)
    pulling.start()
    pulling.join(_SECONDS)
    if pulling.is_alive():
        workspace.notice("the team's memory has not all arrived yet; it follows in the background")


def _pull(folder: Path) -> None:
    """In a workspace of its own, as the hook may go on without it."""
    # The hook itself tells of a store that cannot be used.
    with suppress(VecmoryError, OSError), Workspace(folder, SERVER) as own:
        try:
            state = membership.last_progress(own)
            if not (state and state.last_sync):
                sync.sync(own, _SECONDS, push=False)
        except VecmoryError as error:
            summary.leave_fault_notice(own, error)
        for notice in own.take_notices():
            own.activity().leave_notice(notice)
