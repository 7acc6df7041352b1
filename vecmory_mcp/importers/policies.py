"""What each importer may do with a memory that is already there."""

import re

from vecmory_mcp import words
from vecmory_mcp.admission import UNWANTED, Policy
from vecmory_mcp.records import STATES, Draft, Record, State


def history() -> Policy:
    """Commits, tickets and other tools' memories, which are named by their refs."""
    return Policy(
        is_same=_is_same_event,
        known_in=_all_but("reverted"),
        revives=("reverted",),  # under its old id, which other links may still name
        rewords=_was_edited,
        barred_by=UNWANTED,
    )


def rule_file() -> Policy:
    return Policy(
        known_in=("active", "superseded", "expired"), revives=("archived",), barred_by=UNWANTED
    )


def export() -> Policy:
    """A line is the memory with its id, or a twin, as when two people stored the same words."""
    return Policy(
        is_same=_is_exported_twin,
        known_in=_all_but("reverted", "purged"),
        revives=("reverted",),
        barred_by=UNWANTED,
    )


def is_commit(draft: Draft | Record) -> bool:
    return bool(re.fullmatch("[0-9a-f]+", draft.ref or ""))


def _all_but(*states: State) -> tuple[State, ...]:
    return tuple(state for state in STATES if state not in states)


def _is_same_event(draft: Draft, memory: Record) -> bool:
    if memory.state == "reverted":
        return (memory.ref, memory.text, memory.kind) == (draft.ref, draft.text, draft.kind)
    # The same words from the same second under another ref, as after a rebase.
    may_be_renamed = bool(draft.ref and memory.ref) and "#" not in str(draft.ref)
    return may_be_renamed and memory.created_at == draft.created_at


def _was_edited(draft: Draft, memory: Record) -> bool:
    """A ticket's title alone, from an export without bodies, is no edit."""
    unchanged = [memory.text]
    if not is_commit(draft):
        unchanged.append(memory.text.partition("\n")[0])
    is_unchanged = words.sameness(draft.text) in map(words.sameness, unchanged)
    return memory.state == "active" and not is_unchanged


def _is_exported_twin(draft: Draft, memory: Record) -> bool:
    is_alike = (memory.kind, memory.ref, memory.key) == (draft.kind, draft.ref, draft.key)
    return is_alike and memory.state not in ("reverted", "candidate")
