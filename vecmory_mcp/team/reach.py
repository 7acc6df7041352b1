"""What a change would do to other people, found by making it and reading the outbox."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from vecmory_mcp.records import Record
from vecmory_mcp.store.operations import (
    Added,
    Changed,
    Linked,
    Operation,
    Proposed,
    Purged,
    Recorded,
    Said,
    Unlinked,
    Unsaid,
)
from vecmory_mcp.store.store import Store
from vecmory_mcp.team import ownership, sharing, standing
from vecmory_mcp.team.outbox import Outbox
from vecmory_mcp.team.ownership import Me
from vecmory_mcp.team.progress import Progress
from vecmory_mcp.workspace import Workspace

_Result = TypeVar("_Result")
_SOMEONE_ELSE = Me(None, "someone else")

Outcome = Literal[
    "shared",
    "replaced",
    "ended",
    "restored",
    "changed",
    "linked",
    "unlinked",
    "repeated",
    "unrepeated",
    "erased",
    "hidden",
]


@dataclass(frozen=True)
class Consequence:
    """What becomes of one memory on teammates' machines."""

    outcome: Outcome
    memory: Record
    other: Record | None = None
    """What replaces it, or the other end of a link."""
    words: dict[str, str] = field(default_factory=dict)
    """Those that leave, by field. A field that is cleared has none."""
    is_proposal: bool = False
    """Its owner is asked, and until then nothing changes."""


class _TakenBackError(Exception):
    pass


def attempt(
    workspace: Workspace,
    change: Callable[[], _Result],
    is_wanted: Callable[[_Result, list[Consequence]], bool],
) -> tuple[_Result, list[Consequence]]:
    """Make a change, and keep it only if it is wanted, with these consequences.

    Until that is decided no other process sees any of it, so no sync can send it.
    """
    store, state = sharing.with_team(workspace)
    notices = workspace.take_notices()
    try:
        with suppress(_TakenBackError), ExitStack() as writing:
            for each in workspace.stores():
                writing.enter_context(each.exclusively())
            writing.enter_context(workspace.activity().db.transaction())
            if workspace.has_conversations():
                writing.enter_context(workspace.conversations().exclusively())
            result, found = _observed(store, state, change)
            if not is_wanted(result, found):
                raise _TakenBackError
            notices += workspace.take_notices()
        return result, found
    finally:
        workspace.take_notices()  # of what did not happen after all
        for notice in notices:
            workspace.notice(notice)


def _observed(
    store: Store, state: Progress, change: Callable[[], _Result]
) -> tuple[_Result, list[Consequence]]:
    if state.is_read_only:
        return change(), []
    before = Outbox(store, state)
    due, bridged = before.operations, before.bridges
    result = change()
    after = Outbox(store, state)
    leaving = [each for number, each in after.operations.items() if number not in due]
    found = list(_consequences(store, leaving))
    for bridge in after.bridges:
        if bridge not in bridged:
            found += _of_operation(store, bridge)
    return result, _without_the_obvious(found)


def _without_the_obvious(found: list[Consequence]) -> list[Consequence]:
    """Each is told once, and a new version's taking over the count goes without saying."""
    heirs = {each.other.id for each in found if each.outcome == "replaced" and each.other}
    once = {(each.outcome, each.memory.id, each.other and each.other.id): each for each in found}
    return [
        each
        for each in once.values()
        if not (each.outcome == "repeated" and each.memory.id in heirs)
    ]


def _consequences(store: Store, leaving: Iterable[Recorded]) -> Iterator[Consequence]:
    by_subject: dict[str, list[Recorded]] = {}
    for recorded in leaving:
        by_subject.setdefault(ownership.subject(recorded.operation), []).append(recorded)
    memories = store.memories.by_id(by_subject)
    new = {id for id, records in by_subject.items() if any(map(_is_birth, records))}
    for id in sorted(by_subject, key=lambda id: id not in new):
        memory, records = memories[id], by_subject[id]
        if id in new:
            yield Consequence("shared", memory, words=sharing.words_of(records))
            continue
        heeded = [each for each in records if _is_heeded(store, memory, each)]
        if any(map(ownership.is_request_to_purge, heeded)):
            yield Consequence("hidden", memory)
            continue
        changes = [each for each in heeded if _changed_field(each) not in (None, "state")]
        if changes and memory.state != "purged":
            cleared = {name: "" for each in changes if (name := _changed_field(each))}
            words = cleared | sharing.words_of(changes)
            if "expires" in words:
                words["expires"] = memory.expires or ""
            yield Consequence("changed", memory, None, words, memory.is_teammates_rule)
        has_new_state = any(_changed_field(each) == "state" for each in heeded)
        for recorded in heeded:
            if not (has_new_state and isinstance(recorded.operation, Said | Unsaid)):
                yield from _of_operation(store, recorded.operation)


def _is_heeded(store: Store, memory: Record, recorded: Recorded) -> bool:
    """Some operations travel, and change nothing that a teammate would see."""
    if _changed_field(recorded) in ownership.BOOKKEEPING:
        return False
    if not memory.is_teammates_rule:
        return True
    history = list(store.operations.about(memory.id).values())
    judged = ownership.judged(recorded, history, _SOMEONE_ELSE, have_said_it=True)
    return judged is not None and not (
        isinstance(judged.operation, Proposed) and judged.operation.value == "active"
    )


def _of_operation(store: Store, operation: Operation) -> Iterator[Consequence]:
    memory = store.memories.get(ownership.subject(operation))
    assert memory
    is_proposal = memory.is_teammates_rule
    match operation:
        case Purged():
            yield Consequence("erased", memory)
        case Changed(field="state", value="active"):
            yield Consequence("restored", memory)
            for older in standing.shared_predecessors(store, memory):
                if older.state == "superseded":
                    yield Consequence("replaced", older, memory, {}, older.is_teammates_rule)
        case Changed(field="state"):
            yield Consequence("ended", memory, is_proposal=is_proposal)
            for older in standing.shared_predecessors(store, memory):
                if older.state == "active" and not (is_proposal or older.is_teammates_rule):
                    yield Consequence("restored", older)
        case Linked(heir, "supersedes"):
            yield Consequence("replaced", memory, store.memories.get(heir), {}, is_proposal)
        case Unlinked(relation="supersedes"):
            if memory.state == "active":
                yield Consequence("restored", memory)
        case Linked(target=target):
            yield Consequence("linked", memory, store.memories.get(target))
        case Unlinked(target=target):
            yield Consequence("unlinked", memory, store.memories.get(target))
        case Said():
            yield Consequence("repeated", memory)
        case Unsaid():
            yield Consequence("unrepeated", memory)


def _is_birth(recorded: Recorded) -> bool:
    return isinstance(recorded.operation, Added)


def _changed_field(recorded: Recorded) -> str | None:
    return recorded.operation.field if isinstance(recorded.operation, Changed) else None
