"""Storing a lesson: as a new memory, as a repeat of a known one, or in place of an old one."""

from dataclasses import dataclass, replace

from vecmory_mcp import words
from vecmory_mcp.learning import stance
from vecmory_mcp.memory import corrections, history
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import Actor, Link, Record, Saying
from vecmory_mcp.reflection.lessons import Lesson
from vecmory_mcp.store.edit import Edit
from vecmory_mcp.store.store import Store

_HOLDING = ("active", "candidate")
_TAKEN_BACK = ("forgotten", "reverted", "purged", "superseded")


@dataclass(frozen=True)
class Kept:
    memory: Record
    quote: str
    is_repeat: bool
    """It was in force already, and the person had to say it again."""
    replaced: Record | None = None


def keep(workspace: Workspace, lesson: Lesson, actor: Actor) -> Kept | None:
    """None if the lesson changes nothing. The memory's source is the actor's."""
    workspace.store()
    old = _overruled(workspace, lesson)
    if _was_taken_back(workspace, lesson) or (old and _was_said_since(workspace, old, lesson)):
        return None
    known = _known(workspace, lesson, other_than=old)
    store = workspace.store(known.scope if known else "project")
    # One project's change of mind does not end a rule that holds in every project.
    replaced = old if old and old.scope == store.scope == "project" else None
    # The words are the person's, but the journal must show that a model did the writing.
    with store.edit("learn", replace(actor, source="agent")) as edit:
        id = _put(edit, store, lesson, known, actor)
        is_new_occasion = edit.say(
            id, Saying(lesson.quote, "human", lesson.turn.occasion, lesson.turn.at)
        )
        if replaced:
            edit.link(Link(id, "supersedes", replaced.id))
        memory = store.memories.get(id)
    assert memory
    if not edit.changes:
        return None
    is_repeat = is_new_occasion and known is not None and known.state == "active"
    return Kept(memory, lesson.quote, is_repeat, replaced)


def _put(edit: Edit, store: Store, lesson: Lesson, known: Record | None, actor: Actor) -> str:
    draft = lesson.draft
    if known is None:
        return edit.add(draft, actor.source)
    is_reworded = words.sameness(known.text) != words.sameness(draft.text)
    is_rough = known.kind == "correction" and corrections.should_rephrase(known, draft.text, actor)
    if is_rough or (is_reworded and known.state == "candidate"):
        id = corrections.rephrase(edit, store, known, draft)
        edit.set(id, source=actor.source)
        return id
    if known.state == "candidate":
        edit.set(known.id, state="active", expires=None)
    if draft.avoid and known.kind == "correction" and not known.avoid:
        edit.set(known.id, avoid=draft.avoid, unless=draft.unless)
    return known.id


def _known(workspace: Workspace, lesson: Lesson, other_than: Record | None) -> Record | None:
    """The memory that already says this: by text, by the model's word, by turn, or by meaning."""
    draft = lesson.draft
    found = [
        *(memory for store in workspace.stores() for memory in store.memories.by_text(draft.text)),
        *filter(None, [_named(workspace, lesson.repeats)]),
        *_caught_by_hook(workspace, lesson),
    ]
    if draft.kind == "correction":
        searcher = workspace.searcher()
        [vector] = searcher.embed([draft.text])
        for store in workspace.stores():
            if twin := corrections.twin(workspace, searcher, store.scope, draft.text, vector):
                found.append(twin)
    for memory in found:
        is_other = other_than is None or memory.id != other_than.id
        if is_other and memory.state in _HOLDING and memory.kind == draft.kind:
            return memory
    return None


def _overruled(workspace: Workspace, lesson: Lesson) -> Record | None:
    """The memory that the person no longer means: by the model's word, or as its exact reverse."""
    text = lesson.draft.text
    if named := _named(workspace, lesson.replaces):
        is_same = words.sameness(named.text) == words.sameness(text)
        return None if is_same else named
    # Rules that are merely opposed often hold side by side, each for its own files or occasions.
    terms = stance.content(text)
    for rule in history.corrections(workspace):
        if stance.content(rule.text) == terms and stance.are_opposed(rule.text, text):
            return rule
    return None


def _named(workspace: Workspace, id: str) -> Record | None:
    """The memory in force under an id, which an earlier lesson may just have reworded."""
    memory = history.by_id(workspace, [id]).get(id) if id else None
    if memory is None or memory.state == "active":
        return memory
    memories = workspace.store(memory.scope).memories
    current = memories.successor(memory)
    if current is None or current.state != "active":
        return None
    # A rewording inherits the occasions. A change of mind does not, and is not what the id meant.
    earlier = {saying.occasion for saying in memories.sayings(memory.id)}
    is_rewording = any(saying.occasion in earlier for saying in memories.sayings(current.id))
    return current if is_rewording else None


def _caught_by_hook(workspace: Workspace, lesson: Lesson) -> list[Record]:
    """The memories, in any state, that were made of the quoted words as they were typed."""
    quote = words.sameness(lesson.quote).casefold()
    found = []
    for store in workspace.stores():
        for memory in store.memories.said_on(lesson.turn.occasion):
            wordings = {words.sameness(s.text) for s in store.memories.sayings(memory.id)}
            text = words.sameness(memory.text)
            is_verbatim = text in wordings and (
                text.casefold() in quote or quote in text.casefold()
            )
            if is_verbatim:
                found.append(memory)
    return found


def _was_taken_back(workspace: Workspace, lesson: Lesson) -> bool:
    """Whether this lesson was taken back or replaced after the turn that teaches it."""
    same = _caught_by_hook(workspace, lesson)
    for store in workspace.stores():
        same += store.memories.by_text(lesson.draft.text)
        # A reverted memory has lost its occasions, so only its words lead to it.
        same += [m for m in store.memories.by_text(lesson.quote) if m.state == "reverted"]
    if any(memory.state in _HOLDING for memory in same):
        return False
    return any(
        memory.state in _TAKEN_BACK and _ended(workspace, memory) > lesson.turn.at
        for memory in same
    )


def _ended(workspace: Workspace, memory: Record) -> str:
    store = workspace.store(memory.scope)
    successor = store.memories.successor(memory)
    if successor and successor.id != memory.id:
        return successor.created_at
    return store.journal.about(memory.id)[-1].at


def _was_said_since(workspace: Workspace, memory: Record, lesson: Lesson) -> bool:
    """A turn from an imported past cannot overrule what the person has said after it."""
    sayings = workspace.store(memory.scope).memories.sayings(memory.id)
    return any(s.at > lesson.turn.at and s.occasion != lesson.turn.occasion for s in sayings)
