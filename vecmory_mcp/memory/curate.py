"""Decisions about a stored memory: forget, accept, edit, link or replace it, or mute it."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from vecmory_mcp import clock, render
from vecmory_mcp.admission import Matches, admit, drafts, versions
from vecmory_mcp.corrections import policies, precedence
from vecmory_mcp.errors import InputError, StoreError
from vecmory_mcp.memory import old_versions
from vecmory_mcp.places import placing
from vecmory_mcp.records import (
    RELATIONS,
    TAKEN_BACK,
    Actor,
    Draft,
    Link,
    Record,
    Saying,
    Scope,
    State,
    guards_of,
    new_id,
    one_of,
)
from vecmory_mcp.store import operations
from vecmory_mcp.store.activity import Act
from vecmory_mcp.store.operations import Changed, Linked, Muted, Operation, Unsaid, Written
from vecmory_mcp.store.store import Store
from vecmory_mcp.workspace import Workspace

EDITABLE: tuple[State, ...] = ("active", "candidate")


def forget(
    workspace: Workspace, actor: Actor, id: str, *, for_all: bool = False
) -> tuple[Record, str]:
    """Returns the memory, and the journal entry to revert to have it back.

    An earlier wording's id stands for the one in force. A teammate's correction ends only here;
    `for_all` proposes the same to its owner.
    """
    store, named = workspace.find(id)
    memory = old_versions.meant(store, named)
    is_proposal = for_all and memory.is_teammates_rule
    steps = [operations.change(memory.id, "state", "forgotten")]
    if is_proposal and memory.state == "forgotten":  # at first only for oneself
        store.apply("prefer", actor, [operations.change(memory.id, "state", "active")])
    elif memory.state in TAKEN_BACK:
        raise InputError(f"memory {memory.id} is already {memory.state}")
    written = store.apply("propose" if is_proposal else "forget", actor, steps)
    tell_of_retired_corrections(workspace, store, written)
    precedence.follow(workspace, written)
    if memory.id != named.id:
        workspace.notice(f"[{named.id}] was an old wording, so the one in force was forgotten")
    old_versions.tell_of_later_ones(workspace, store, [memory.id])
    return memory, written.id


def accept(workspace: Workspace, actor: Actor, id: str) -> None:
    """Put a candidate into force."""
    store, memory = workspace.find(id)
    if memory.state != "candidate":
        raise InputError(f"memory {memory.id} is {memory.state}, not a candidate")
    precedence.follow(workspace, store.apply("accept", actor, operations.put_in_force(memory.id)))


def supersede_by(
    workspace: Workspace, actor: Actor, old_id: str, heir_id: str, *, with_guards: bool = True
) -> str:
    """Put an existing memory in another's place. Returns the journal entry.

    The heir takes the key, and if wanted the guards and checks, unless it has its own.
    """
    store, heir = workspace.find(heir_id)
    old = usable(workspace, old_id, store)
    if heir.state != "active":
        raise InputError(f"memory {heir.id} is {heir.state}; choose one that is in force")
    steps: list[operations.Operation] = [operations.supersede(heir.id, old.id)]
    if old.key and not heir.key:
        steps.append(operations.change(heir.id, "key", old.key))
    if heir.kind == "correction" and with_guards:
        left = old
        if store.memories.has_models_check(old.id):  # or it would pass for the person's own words
            left = replace(left, avoid_pattern=None, requires=None, before=None, check_paths=())
        steps += operations.set_guards(heir.id, versions.joined_guards(heir, left))
    written = store.apply("link", actor, steps)
    tell_of_retired_corrections(workspace, store, written)
    precedence.follow(workspace, written)
    return written.id


def dismiss(workspace: Workspace, actor: Actor, id: str, memory_id: str | None = None) -> list[str]:
    """Say that an objection was not relevant, naming it or its memory. Returns the memories.

    A memory that was edited since it objected is muted in the version that is now in force.
    """
    id = render.printable(id).strip().strip("[]")
    objection = workspace.activity().objection(id.lower())
    if objection is None or objection.id != id.lower():
        memory_id = memory_id or id
        objection = _latest_objection_by(workspace, id)
    if objection is None or not objection.trigger:
        raise InputError(f"no objection by {id[:40]!r} is on record; `vecmory ui` lists them")
    if not objection.memories:
        raise InputError("that objection came from the work record, so it has no memory to mute")
    sentences = {
        version_in_force(workspace, workspace.find(each)[1]).id: objection.sentences[each]
        for each in objection.memories
    }
    if memory_id:
        only = version_in_force(workspace, workspace.find(memory_id)[1]).id
        if only not in sentences:
            raise InputError(f"memory {only} had no part in that objection")
        sentences = {only: sentences[only]}
    for memory in [usable(workspace, each) for each in sentences]:
        store = workspace.store(memory.scope)
        written = store.apply("dismiss", actor, [operations.mute(memory.id, sentences[memory.id])])
        tell_of_retired_corrections(workspace, store, written)
    return list(sentences)


def version_in_force(workspace: Workspace, memory: Record) -> Record:
    """What an edit, or the revert of one, has put in a memory's place; or else the memory."""
    if memory.state not in ("superseded", "reverted"):
        return memory
    memories = workspace.store(memory.scope).memories
    for other in [memories.successor(memory), *memories.relatives(memory.id)]:
        if other and other.state == "active" and other.kind == memory.kind:
            return other
    return memory


def _latest_objection_by(workspace: Workspace, id: str) -> Act | None:
    """By any version of a memory."""
    try:
        store, memory = workspace.find(id)
    except InputError:
        return None
    current = version_in_force(workspace, memory)
    ids = {memory.id} | store.links.superseded_by([current.id])
    ids |= {relative.id for relative in store.memories.relatives(current.id)}
    versions = [
        other
        for other in store.memories.by_id(ids).values()
        if version_in_force(workspace, other).id == current.id
    ]
    found = [workspace.activity().objection(version.id) for version in versions]
    return max(filter(None, found), key=lambda objection: objection.at, default=None)


def add_as_given(
    workspace: Workspace, actor: Actor, draft: Draft, scope: Scope, old: Record | None = None
) -> tuple[Record, list[str]]:
    """Store a draft, perhaps in place of an `old` memory. Returns it, and the journal entries.

    Unlike `remember`, it reads no guard or path from the words, and joins it to no other memory.
    """
    store = workspace.store(scope)
    branch = workspace.branch() if scope == "project" else None
    draft = drafts.cleaned(replace(draft, branch=branch))
    replaced = [old] if old and old.scope == scope else []
    added = operations.add(draft, actor.source, versions.family_of(store, replaced))
    saying = Saying(draft.text, actor.source, new_id(), clock.now())
    steps: list[Operation] = [added, operations.say(added.memory, saying)]
    steps += [operations.supersede(added.memory, each.id) for each in replaced]
    written = store.apply("remember", actor, steps)
    precedence.follow(workspace, written)
    # No link crosses scopes, so a memory in the other one can only be forgotten.
    ended = [forget(workspace, actor, old.id)[1]] if old and not replaced else []
    return workspace.find(added.memory)[1], [written.id, *ended]


def move(
    workspace: Workspace, actor: Actor, old: Record, draft: Draft, scope: Scope
) -> tuple[Record, list[str]]:
    """Edit a memory into the other scope. It keeps its count and dismissals, but no links."""
    sayings = workspace.store(old.scope).sayings
    added = operations.add(drafts.cleaned(draft), actor.source)
    steps: list[Operation] = [added]
    steps += [operations.say(added.memory, saying) for saying in sayings.of(old.id)]
    steps += [operations.mute(added.memory, text) for text in sayings.dismissals(old.id)]
    written = workspace.store(scope).apply("edit", actor, steps)
    precedence.follow(workspace, written)
    _, ended = forget(workspace, actor, old.id)
    return workspace.find(added.memory)[1], [written.id, ended]


def as_draft(memory: Record) -> Draft:
    """All that a person can set. It has no ref, or the next import would put its words back."""
    return Draft(
        memory.text,
        memory.kind,
        key=memory.key,
        expires=memory.expires if memory.state == "active" else None,
        paths=memory.paths,
        private=memory.private,
        **guards_of(memory),
    )


def revise(workspace: Workspace, actor: Actor, id: str, /, text: str, **fields: Any) -> Record:
    """Make a new version with this text and these fields of a `Draft`. The others stay.

    It keeps the count, links and dismissals, and a candidate's is in force. If another memory in
    force has those words already, that one takes the old one's place.
    """
    store, old = workspace.find(id)
    fields.setdefault("paths", placing.of_new_words(old, text))
    draft = drafts.cleaned(replace(as_draft(old), text=text, **fields))
    written = store.apply("edit", actor, _editing(store, actor, old.id, draft))
    precedence.follow(workspace, written)
    return workspace.find(written.operations[0].memory)[1]


def _editing(store: Store, actor: Actor, id: str, draft: Draft) -> Iterator[Operation]:
    old = store.memories.get(id)  # anew, so that two edits of one version cannot both succeed
    assert old
    if old.state not in EDITABLE:
        raise InputError(f"memory {old.id} is {old.state}, so it cannot be edited")
    if old.state == "active" and draft == as_draft(old):
        raise InputError("nothing was changed, so there is no new version")
    evidence, branch = store.memories.evidence(old.id), store.memories.branch(old.id)
    draft = replace(draft, id=new_id(), evidence=evidence, branch=branch)
    matches = Matches(same_text=store.memories.by_text(draft.text), alike=[old])
    admission = admit(draft, matches, policies.edit_of(old))
    if admission.outcome == "reworded":
        yield operations.add(draft, actor.source, store.memories.family(old.id))
    yield from versions.succeeding(store, admission.id, old.id)
    if admission.outcome == "known" and (known := admission.memory):
        yield from operations.set_guards(known.id, versions.joined_guards(draft, known))
    if admission.outcome == "known" and draft.key:
        yield operations.change(admission.id, "key", draft.key)


def link(workspace: Workspace, actor: Actor, source_id: str, relation: str, target_id: str) -> Link:
    chosen = one_of(RELATIONS, relation, "relation")
    store, _ = workspace.find(source_id)
    source, target = (usable(workspace, id, store) for id in (source_id, target_id))
    if chosen == "supersedes" and source.state == "active":
        refuse_second_successor(store, target.id, [source.id])
    if chosen != "supersedes":
        source = old_versions.meant(store, source)
    made = Link(source.id, chosen, target.id)
    written = store.apply("link", actor, [operations.link(made)])
    tell_of_retired_corrections(workspace, store, written)
    precedence.follow(workspace, written)
    return made


def refuse_second_successor(store: Store, id: str, allowed: Collection[str]) -> None:
    """Two memories in one's place would both hold, and may contradict each other."""
    old = store.memories.get(id)
    heir = store.memories.successor(old) if old and old.state == "superseded" else None
    if heir and heir.state == "active" and heir.id not in allowed:
        raise InputError(
            f'memory {id} is already superseded by {heir.id} ("{render.one_line(heir.text, 80)}"); '
            "supersede that one instead"
        )


def usable(workspace: Workspace, id: str, store: Store | None = None) -> Record:
    """A memory that can still be linked, and if a store is named, one of that store."""
    home, memory = workspace.find(id)
    if memory.state in TAKEN_BACK:
        raise InputError(f"memory {memory.id} is {memory.state}; `vecmory show` has its history")
    if store and home is not store:
        raise InputError(
            f"memory {memory.id} has {home.scope} scope, and a link cannot cross scopes; "
            "keep both memories in one"
        )
    return memory


def tell_of_retired_corrections(workspace: Workspace, store: Store, written: Written) -> None:
    actor = written.heading.actor
    if actor.source == "human":
        return
    # In order, so that "forgot", which comes last, is what is said of a whole revert.
    for id, verb in dict(filter(None, map(_retired, written.operations))).items():
        memory = store.memories.get(id)
        if memory and memory.kind == "correction" and _was_in_force(store, memory, written):
            told = f"the {actor.source} {verb} your correction {render.quoted(memory)}"
            notice = f"{render.ended(told)} To undo: vecmory revert {written.id}"
            workspace.notice(notice)
            with suppress(StoreError):  # the reply to the agent still says it
                workspace.activity().leave_notice(notice)


def _retired(operation: Operation) -> tuple[str, str] | None:
    match operation:
        case Linked(relation="supersedes", target=older):
            return older, "superseded"
        case Muted(memory):
            return memory, "muted"
        case Changed(memory, field="state", former="active"):
            return memory, "forgot"
        case Unsaid(memory, source="human"):
            return memory, "reverted"
    return None


def _was_in_force(store: Store, memory: Record, written: Written) -> bool:
    """Whether, before an entry, a memory was a person's and more than a hidden candidate."""
    was_candidate = store.holds(memory.id, "state", "candidate")
    was_persons = store.sayings.is_persons(memory)
    for operation in reversed(written.operations):
        match operation:
            case Changed(memory.id, field="state", former=former):
                was_candidate = former == "candidate"
            case Changed(memory.id, field="source", former="human"):
                was_persons = True
            case Unsaid(memory.id, source="human"):
                was_persons = True
    return was_persons and not was_candidate
