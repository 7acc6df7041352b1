"""The person's decision on what hooks, reflection, imports and agents stored: share it, or not."""

from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import dataclass

from vecmory_mcp import render
from vecmory_mcp.dead_ends.evidence import Evidence
from vecmory_mcp.errors import InputError
from vecmory_mcp.records import Actor, Record
from vecmory_mcp.store import operations
from vecmory_mcp.store.operations import Added, Changed, Recorded, Text
from vecmory_mcp.store.store import Store
from vecmory_mcp.team import membership, parcels, progress
from vecmory_mcp.team.outbox import Outbox
from vecmory_mcp.team.progress import Progress
from vecmory_mcp.workspace import Workspace

_READ_AT_ONCE = 64  # a page must not wait for all of a large import to be judged
_MOST_COUNTED = 100  # nor must the start of a session


@dataclass(frozen=True)
class Leaving:
    memory: Record
    words: dict[str, str]
    """All that would leave, by field."""
    numbers: tuple[int, ...]
    """Of the operations that carry them."""


def waiting(
    workspace: Workspace, among: Collection[str] | None = None, most: int | None = None
) -> list[Leaving]:
    """What stays here until the person shares it, oldest first."""
    store, state = with_team(workspace)
    found: list[Leaving] = []
    with store.snapshot():
        outbox, exchange = Outbox(store, state), store.exchange
        ids = exchange.may_ever_leave(exchange.with_unshared_words() if among is None else among)
        for start in range(0, len(ids), _READ_AT_ONCE):
            found += _described(store, outbox.awaiting_consent(ids[start : start + _READ_AT_ONCE]))
            if most is not None and len(found) >= most:
                break
    return found[:most]


def reminder(workspace: Workspace) -> str:
    """One line on what waits, if anything does."""
    found = waiting(workspace, most=_MOST_COUNTED + 1) if membership.current(workspace) else []
    if not found:
        return ""
    example = render.one_line(found[-1].memory.text, 60)
    is_many = len(found) > _MOST_COUNTED
    number = f"over {_MOST_COUNTED} memories" if is_many else render.memories(len(found))
    lacking = f'your team has yet to get {number}, such as "{example}"'
    return f"{render.ended(lacking)} To read and share them: vecmory share"


def on_joining(workspace: Workspace, *, shares_all: bool) -> tuple[list[Record], int]:
    """The memories in force that a team would get, newest first, and how many more would wait."""
    store = workspace.store()
    terms = Progress("", "", joined_to_share_all=shares_all, resends_all=True)
    with store.snapshot():
        outbox = Outbox(store, terms)
        leaving = {recorded.operation.memory for recorded in outbox.operations.values()}
        in_force = store.memories.newest()
        going = [m for m in in_force if m.id in leaving or store.exchange.is_shared(m.id)]
        return going, len(outbox.awaiting_consent())


def chosen(workspace: Workspace, ids: Sequence[str]) -> list[Leaving]:
    by_id = {each.memory.id: each for each in waiting(workspace)}
    memories = [workspace.find(id)[1] for id in ids]
    for memory in memories:
        if memory.id not in by_id:
            why = _why_not(workspace.store(memory.scope), memory, by_id)
            raise InputError(f"memory {memory.id} does not wait to be shared: {why}")
    return [by_id[id] for id in dict.fromkeys(memory.id for memory in memories)]


def share(workspace: Workspace, actor: Actor, shown: Iterable[Leaving]) -> None:
    """Let these words leave with the next sync. Words that came since go on waiting."""
    check_is_person(actor)
    store, state = with_team(workspace)
    with store.exclusively():
        if not progress.read(store, state.target, state.project):
            progress.begin(store, state.target, state.project)
        store.exchange.allow(number for each in shown for number in each.numbers)


def keep_private(workspace: Workspace, actor: Actor, shown: Sequence[Leaving]) -> str:
    """Returns the journal entry."""
    check_is_person(actor)
    store = workspace.store()
    for each in shown:
        if store.exchange.is_shared(each.memory.id):
            raise InputError(f"the team has memory {each.memory.id}; only a purge takes it back")
    changes = [operations.change(each.memory.id, "sharing", "private") for each in shown]
    return store.apply("withhold", actor, changes).id


def check_is_person(actor: Actor) -> None:
    if actor.source != "human":
        raise InputError("only the person can decide this, in a terminal of their own")


def with_team(workspace: Workspace) -> tuple[Store, Progress]:
    team, store = membership.required(workspace), workspace.store()
    known = progress.read(store, team.target, team.project)
    return store, known or Progress(team.target, team.project)


def _described(store: Store, held: dict[str, dict[int, Recorded]]) -> list[Leaving]:
    memories = store.memories.by_id(held)
    return [
        Leaving(memories[id], words_of(lacking.values()), tuple(lacking))
        for id, lacking in held.items()
    ]


def words_of(lacking: Iterable[Recorded]) -> dict[str, str]:
    """Read from the operations as they would be packed, so that nothing else can leave."""
    found: dict[str, object] = {}
    for recorded in sorted(lacking, key=lambda each: each.clock):
        match parcels.as_shared(recorded):
            case Added() as added:
                found |= {"kind": added.kind, "ref": added.ref, "branch": added.branch}
                found |= {name: v for name, v in vars(added).items() if isinstance(v, Text)}
            case Changed(_, field, value) if field == "kind" or isinstance(value, Text):
                found[field] = value
    words = {name: v.body if isinstance(v, Text) else v for name, v in found.items()}
    if evidence := Evidence.decode(str(words.pop("evidence", ""))):
        files = ", ".join(evidence.fingerprint.paths)
        words |= {"command": evidence.command, "error": evidence.error}
        words |= {"tried": evidence.tried, "hashes of": files}
    return {name: str(value) for name, value in words.items() if value}


def _why_not(store: Store, memory: Record, waits: Container[str]) -> str:
    # The heir is only named: its words are not those that the person read.
    if memory.state == "superseded" and (heir := store.memories.successor(memory)):
        way_on = ", which waits" if heir.id in waits else ""
        return f"it is superseded by {render.quoted(heir)}{way_on}"
    if memory.scope == "user" or memory.private:
        return "it is private" if memory.private else "it has user scope"
    if memory.state != "active":
        return f"it is {memory.state}"
    return "it travels by itself, or each clone imports it"
