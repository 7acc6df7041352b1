"""Corrections that reflection learned too late for this conversation's brief."""

from vecmory_mcp import clock
from vecmory_mcp.memory import lookup
from vecmory_mcp.moments.session import Session
from vecmory_mcp.records import Record

_MOST = 3


def corrections(session: Session) -> list[Record]:
    """Those that the agent has neither been shown nor heard from the person."""
    ids = session.activity.just_learned(since=clock.ago(days=1))
    known = lookup.by_id(session.workspace, ids) if ids else {}
    learned = [known[id] for id in ids if id in known and known[id].kind == "correction"]
    return [
        memory
        for memory in learned[:_MOST]
        if memory.state == "active"
        and not session.is_in_context(memory)
        and not _was_said_here(session, memory)
    ]


def _was_said_here(session: Session, memory: Record) -> bool:
    sayings = session.workspace.store(memory.scope).sayings.of(memory.id)
    return any(saying.occasion.rpartition(":")[0] == session.event.session for saying in sayings)
