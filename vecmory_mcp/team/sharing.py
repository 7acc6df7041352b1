"""What leaves this machine, and in what form."""

import re
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vecmory_mcp.code.evidence import Evidence
from vecmory_mcp.records import FROM_TEAM, Record
from vecmory_mcp.store.operations import (
    Added,
    Changed,
    Linked,
    Muted,
    Operation,
    Recorded,
    Said,
    Text,
    Unlinked,
    Unmuted,
    Unsaid,
)
from vecmory_mcp.store.store import Store
from vecmory_mcp.team import documents
from vecmory_mcp.team.progress import Progress
from vecmory_mcp.team.transport import Card, Parcel, Vector

_IMPORTED_BY_EACH_CLONE = ("git history", "GitHub (", "rule files")
_COMPLAINT = re.compile(r'the person said: ".*"', re.DOTALL)


def may_share(store: Store, memory: Record) -> bool:
    if memory.private or not store.exchange.was_in_force(memory.id):
        return False
    _, way, origin = store.exchange.birth(memory.id)
    if way != "import" or not memory.ref:
        return True
    # Format 1 did not record what an import read.
    return origin is not None and not origin.startswith(_IMPORTED_BY_EACH_CLONE)


def chosen(store: Store, progress: Progress, numbers: Iterable[int], met: set[str]) -> set[int]:
    """Which operations to push on account of these. Memories that are first shared join `met`."""

    def is_shared(id: str) -> bool:
        return id in met or store.exchange.is_shared(id)

    found = store.operations.numbered(numbers)
    news = [each for number, each in found.items() if not _is_with_the_team(progress, number, each)]
    for id in concerned(store, [recorded.operation for recorded in news]):
        memory = None if is_shared(id) else store.memories.get(id)
        if not (memory and may_share(store, memory)):
            continue
        # What was over before joining stays here, as the person was not shown it.
        is_wanted = (
            memory.state == "active"
            or store.exchange.birth(id)[0] > progress.joined_at
            or any(map(is_shared, store.links.superseded_by([id])))
        )
        if is_wanted:
            met.add(id)
            found |= store.operations.numbered(store.operations.numbers_about(id))
    return {
        number
        for number, recorded in found.items()
        if not _is_with_the_team(progress, number, recorded)
        and _travels(recorded.operation)
        and all(map(is_shared, _ends(recorded.operation)))
    }


def concerned(store: Store, operations: Iterable[Operation]) -> list[str]:
    """The memories that these operations can bring into force, or out of it."""
    operations = list(operations)
    ends = [id for operation in operations for id in _ends(operation)]
    changed = [operation.memory for operation in operations if isinstance(operation, Changed)]
    return list(dict.fromkeys([*ends, *sorted(store.links.superseded_by(changed))]))


def parcel(store: Store, recorded: Recorded, author: str | None) -> Parcel:
    actor, operation = recorded.heading.actor, recorded.operation
    if author and actor.way != FROM_TEAM:
        actor = replace(actor, author=author)
    actor = replace(actor, session=store.exchange.alias(actor.session) if actor.session else None)
    heading = replace(recorded.heading, actor=actor)
    shared = _as_shared(store, operation)
    packed = documents.packed(replace(recorded, heading=heading, operation=shared))
    if isinstance(operation, Added) and isinstance(shared, Added) and operation.text == shared.text:
        return replace(packed, vector=_vector(store, operation.memory))
    return packed


def cards(store: Store, operations: Iterable[Operation], author: str | None) -> Iterator[Card]:
    ids = list(filter(store.exchange.is_shared, concerned(store, operations)))
    for memory in store.memories.by_id(ids).values():
        if memory.state == "purged":
            continue
        text = _without_prompts(memory.text, store.memories.evidence(memory.id))
        yield Card(
            memory.id,
            text,
            memory.kind,
            memory.author or documents.author_name(author or _login_of(store, memory)),
            memory.created_at,
            is_in_force=memory.state in ("active", "archived", "expired"),
            expires=memory.expires,
            clock=store.meta.clock(),
            vector=_vector(store, memory.id) if text == memory.text else None,
        )


def git_author(root: Path) -> str | None:
    """The name by which teammates know this person's commits."""
    for setting in ("user.name", "user.email"):
        with suppress(OSError, subprocess.TimeoutExpired):
            command = ["git", "-C", str(root), "config", "--get", setting]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=2)
            if name := done.stdout.decode(errors="replace").strip():
                return documents.author_name(name)
    return None


def _login_of(store: Store, memory: Record) -> str:
    birth = store.exchange.birth(memory.id)[0]
    return store.operations.numbered([birth])[birth].heading.actor.author


def _is_with_the_team(progress: Progress, number: int, recorded: Recorded) -> bool:
    return recorded.heading.actor.way == FROM_TEAM and number > progress.relays_until


def _ends(operation: Operation) -> list[str]:
    if isinstance(operation, Linked | Unlinked):
        return [operation.target, operation.memory]
    return [operation.memory]


def _travels(operation: Operation) -> bool:
    match operation:
        case Muted() | Unmuted() | Changed(field="sharing"):
            return False
        case Changed(field="state", value="archived"):
            return False
        case Changed(field="state", value="active", former="archived"):
            return False
    return True


def _as_shared(store: Store, operation: Operation) -> Operation:
    """Without one machine's pruning, and without the prompts that a dead end quotes."""
    match operation:
        case Added(memory=memory, text=text, evidence=evidence):
            if text.body and evidence:
                text = Text.of(memory, _without_prompts(text.body, evidence.body))
            state = "active" if operation.state in ("archived", "purged") else operation.state
            return replace(operation, text=text, state=state, evidence=_evidence(evidence))
        case Changed(field="state", former="archived"):
            return replace(operation, former="active")
        case Changed(field="evidence", value=value, former=former):
            return replace(operation, value=_evidence(value), former=_evidence(former))
        case Said() | Unsaid():
            return replace(operation, occasion=store.exchange.alias(operation.occasion))
    return operation


def _evidence(text: Text | str | None) -> Text | None:
    if isinstance(text, Text) and (evidence := Evidence.decode(text.body)):
        error = "" if evidence.is_complaint else evidence.error
        return Text.of(text.memory, Evidence(evidence.fingerprint, error).encode())
    return None


def _without_prompts(text: str, encoded: str | None) -> str:
    evidence = Evidence.decode(encoded) if encoded else None
    if evidence is None:
        return text
    text = text.replace(f' for "{evidence.task}"', "")
    return _COMPLAINT.sub("a complaint.", text) if evidence.is_complaint else text


def _vector(store: Store, memory: str) -> Vector | None:
    data = store.vectors.of(memory)
    return Vector(store.vectors.model(), data) if data and any(data) else None
