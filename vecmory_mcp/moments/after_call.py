"""Notes in a host that passes context on only after a tool call."""

from dataclasses import replace

from vecmory_mcp.moments.event import Reply
from vecmory_mcp.moments.session import Session


def with_note_moved(session: Session, reply: Reply) -> Reply:
    if session.event.moment == "before_tool":
        if reply.text or not reply.note:  # a denial does reach the model
            return reply
        session.keep_waiting_note(reply.note)
        return replace(reply, note="")
    notes = [session.take_waiting_notes(), reply.note]
    return replace(reply, note="\n".join(filter(None, notes)))
