"""Recognising a correction that is already known, in whatever words."""

from dataclasses import replace
from typing import TYPE_CHECKING

from vecmory_mcp import clock, words
from vecmory_mcp.learning import repeats, rules, stance
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import Actor, Draft, Link, Record, Scope, State
from vecmory_mcp.store.edit import Edit
from vecmory_mcp.store.store import Store

if TYPE_CHECKING:
    from vecmory_mcp.search.matrix import Floats
    from vecmory_mcp.search.searcher import Searcher

JUST_CAUGHT = "just caught"
"""The session note that lists the memories which the latest prompt taught or repeated."""
_JUST_NOW = 3_600  # seconds that an agent may take to get round to `remember`
_STATES: tuple[State, ...] = ("active", "candidate")


def twin(
    workspace: Workspace, searcher: "Searcher", scope: Scope, text: str, vector: "Floats | None"
) -> Record | None:
    """The correction or candidate that a text says again."""
    store = workspace.store(scope)
    nearby = [
        (memory, closeness)
        for state in _STATES
        for memory, closeness in _alike(searcher, text, vector, state)
        if memory.scope == scope
    ]
    for memory, closeness in nearby:
        wordings = {memory.text, *(s.text for s in store.memories.sayings(memory.id)[-5:])}
        if not stance.are_opposed(memory.text, text) and any(
            repeats.is_rewording(wording, text, closeness) for wording in wordings
        ):
            return memory
    if workspace.actor.source == "agent":
        session = workspace.actor.session or ""
        note = workspace.activity().note(session, JUST_CAUGHT, clock.ago(seconds=_JUST_NOW))
        for memory, closeness in nearby:
            if memory.id in note.split() and repeats.is_distilled_from(
                memory.text, text, closeness, is_rule=not _is_rough(memory)
            ):
                return memory
    return None


def opposite(workspace: Workspace, correction: Record) -> Record | None:
    """A correction that seems to say the reverse. Only a person or the agent may retire it."""
    for other, _ in _alike(workspace.searcher(), correction.text, None, "active"):
        if other.id != correction.id and stance.are_opposed(other.text, correction.text):
            return other
    return None


def should_rephrase(known: Record, text: str, actor: Actor) -> bool:
    """A rule reads better than a complaint, and only a person's words may count as theirs."""
    if words.sameness(known.text) == words.sameness(text):
        return False
    if actor.source == "human":
        return known.source != "human" or reads_better(text, known)
    return known.state == "candidate"


def reads_better(text: str, known: Record) -> bool:
    """An order that is in force is good enough, and keeps its id."""
    former = rules.wording(known.text)
    if known.state != "candidate" and former >= rules.Wording.ORDER:
        return False
    return rules.wording(text) > former


def rephrase(edit: Edit, store: Store, known: Record, draft: Draft) -> str:
    """Replace a memory by a new version, which keeps its wordings, count and links."""
    if not draft.avoid:
        draft = replace(draft, avoid=known.avoid, unless=known.unless)
    id = edit.add(replace(draft, key=draft.key or known.key))
    edit.link(Link(id, "supersedes", known.id))
    for saying in store.memories.sayings(known.id):
        edit.say(id, saying)
    for trigger in store.memories.dismissals(known.id):
        edit.dismiss(id, trigger)
    for link in store.memories.links_from([known.id], ("caused_by", "followed_by", "similar_to")):
        edit.link(replace(link, source=id))
    return id


def _is_rough(correction: Record) -> bool:
    """Whether it is worded as a complaint."""
    return correction.state == "candidate" or stance.stance(correction.text).blames


def _alike(
    searcher: "Searcher", text: str, vector: "Floats | None", state: State
) -> list[tuple[Record, float | None]]:
    from vecmory_mcp.search.searcher import Among

    return searcher.alike(text, vector, Among(("correction",), state))
