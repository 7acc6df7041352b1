"""Why a file is as it is: the commits, pull requests and conversations that changed it."""

from collections.abc import Sequence

from vecmory_mcp.conversations.session import Session
from vecmory_mcp.errors import StoreError


def note_on(session: Session, files: Sequence[str]) -> str:
    """For files that this context meets for the first time. Usually empty.

    Many a file has no history, and its hook is spared loading what would rank one.
    """
    commits = {
        number: file
        for store in session.workspace.stores()
        if store.scope == "project"
        for file in files
        for name in (file, *session.staleness_check.former_names(file))
        for number in store.places.history_of(name)
    }
    if not (commits or _may_have_turns(session, files)):
        return ""
    from vecmory_mcp.history import note

    return note.note(session, files, commits)


def _may_have_turns(session: Session, files: Sequence[str]) -> bool:
    workspace = session.workspace
    if not (session.settings.conversation_log and workspace.has_conversations()):
        return False
    from vecmory_mcp.store.turn_index import Reach

    others = Reach(logged_since="", outside=session.event.session)
    try:
        return any(workspace.conversations().index.that_changed(file, others, 1) for file in files)
    except (StoreError, OSError):  # the prompt hook tells of it
        return False
