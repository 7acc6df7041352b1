"""Whether the team has a memory, and which of the team's rules this person has dropped."""

from dataclasses import dataclass
from typing import Literal

from vecmory_mcp.corrections import precedence
from vecmory_mcp.errors import InputError
from vecmory_mcp.records import FROM_TEAM, Actor, Record
from vecmory_mcp.store import operations
from vecmory_mcp.store.operations import Changed
from vecmory_mcp.store.store import Store
from vecmory_mcp.team.outbox import Outbox
from vecmory_mcp.team.progress import Progress
from vecmory_mcp.workspace import Workspace

Standing = Literal["shared", "partly shared", "leaving", "waiting", "private", "staying"]


@dataclass(frozen=True)
class Dropped:
    rule: Record
    at: str
    is_proposed: bool
    """Its owner was asked to end it for all."""


def of(store: Store, state: Progress, memory: Record) -> Standing:
    """`store` is the project's."""
    if memory.private:
        return "private"
    if memory.scope == "user":
        return "staying"
    outbox = Outbox(store, state)
    waits = bool(outbox.awaiting_consent([memory.id]))
    if store.exchange.is_shared(memory.id):
        return "partly shared" if waits else "shared"
    if waits:
        return "waiting"
    return "leaving" if outbox.goes(memory.id) and not state.is_read_only else "staying"


def shared_predecessors(store: Store, memory: Record) -> list[Record]:
    older = filter(store.exchange.is_shared, sorted(store.links.superseded_by([memory.id])))
    return list(store.memories.by_id(list(older)).values())


def dropped(store: Store) -> list[Dropped]:
    """The latest first."""
    ended = [*store.memories.newest(["correction"], "forgotten")]
    ended += store.memories.newest(["correction"], "reverted")
    found = filter(None, (as_dropped(store, rule) for rule in ended))
    return sorted(found, key=lambda each: each.at, reverse=True)


def as_dropped(store: Store, rule: Record) -> Dropped | None:
    """None unless it is a teammate's rule that has ended here, and holds for the others."""
    if not rule.is_teammates_rule or rule.state not in ("forgotten", "reverted"):
        return None
    changes = [
        (each.heading, each.operation.value)
        for each in store.operations.about(rule.id).values()
        if isinstance(each.operation, Changed) and each.operation.field == "state"
    ]
    theirs = [state for heading, state in changes if heading.actor.way == FROM_TEAM]
    own = [heading for heading, _ in changes if heading.actor.way != FROM_TEAM]
    heir = store.memories.successor(rule)
    is_replaced = heir is not None and heir.id != rule.id and heir.state == "active"
    if not own or is_replaced or (theirs and theirs[-1] != "active"):
        return None
    return Dropped(rule, own[-1].at, own[-1].action == "propose")


def take_back(workspace: Workspace, actor: Actor, id: str) -> str:
    """Let a dropped rule hold here again. Returns the journal entry."""
    store, rule = workspace.find(id)
    if not as_dropped(store, rule):
        raise InputError("that is no rule that you have dropped, or its owner has ended it since")
    written = store.apply("restore", actor, [operations.change(rule.id, "state", "active")])
    precedence.follow(workspace, written)
    return written.id
