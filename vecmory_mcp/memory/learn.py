"""Turning what a person typed, or an agent admitted, into memories."""

from contextlib import suppress
from dataclasses import dataclass

from vecmory_mcp import clock, words
from vecmory_mcp.errors import LockedError
from vecmory_mcp.guards import checks
from vecmory_mcp.learning import repeats, rules
from vecmory_mcp.learning.rules import Lessons, Wording
from vecmory_mcp.memory import corrections, remember
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import Draft, Record, Saying
from vecmory_mcp.store.edit import Edit
from vecmory_mcp.store.store import Store

_CANDIDATE_DAYS = 30
_CONVERSATIONS_TO_PROMOTE = 2
_CONVERSATIONS_FOR_A_QUESTION = 3  # "why did you ...?" is often only curiosity


@dataclass(frozen=True)
class Learned:
    memory: Record
    was_known: bool
    """It was in force already, and the person had to say it again."""
    entry: str


def occasion(session: str, turn: str, prompt: str) -> str:
    """Names one time that a person spoke, the same in a hook and in a transcript."""
    return f"{session}:{turn.replace(':', '-') or words.digest(prompt)}"


def from_prompt(
    workspace: Workspace, lessons: Lessons, occasion: str, said_at: str | None = None
) -> list[Learned]:
    """Learn from one prompt. An occasion counts once, however often it is delivered.

    `said_at` marks a prompt from the past, which cannot bring back what was retired since.
    """
    remark = lessons.complaint or lessons.echo
    if not (lessons.rules or lessons.complaint or (remark and _has_corrections(workspace))):
        return []
    found = [
        _learn(workspace, text, occasion, said_at, lessons)
        for text in lessons.rules or filter(None, [remark])
    ]
    return [learned for learned in found if learned]


def abandoned_attempt(workspace: Workspace, sentence: str) -> Record | None:
    """Keep a dead end as a hidden candidate, unless it is known in any form."""
    draft = Draft(sentence, "failure", expires=clock.ago(days=-_CANDIDATE_DAYS), state="candidate")
    draft, store = remember.cleaned(draft), workspace.store()
    # A guess is not worth the objection that a failed hook would lose.
    with suppress(LockedError), store.edit("notice", workspace.actor) as edit:
        if not store.memories.by_text(draft.text):
            return store.memories.get(edit.add(draft))
    return None


def _learn(
    workspace: Workspace, text: str, occasion: str, said_at: str | None, lessons: Lessons
) -> Learned | None:
    text = remember.clean_text(text)
    workspace.store()
    if any(_is_settled(store, text, occasion, said_at) for store in workspace.stores()):
        return None
    searcher = workspace.searcher()
    [vector] = searcher.embed([text])
    known = None
    for store in workspace.stores():
        same = (m for m in store.memories.by_text(text) if m.state in ("active", "candidate"))
        known = known or next((memory for memory in same if memory.kind == "correction"), None)
    for store in workspace.stores():
        known = known or corrections.twin(workspace, searcher, store.scope, text, vector)
    if known is None and (lessons.echo or (said_at and _was_replaced(workspace, text))):
        return None
    if known and lessons.is_aside and _is_template(known, text):
        return None

    store = workspace.store(known.scope if known else "project")
    with store.edit("learn", workspace.actor) as edit:
        saying = Saying(text, workspace.actor.source, occasion, said_at or edit.at)
        if _is_settled(store, text, occasion, said_at):  # a second delivery got here first
            return None
        sayings = [*store.memories.sayings(known.id), saying] if known else [saying]
        was_known = known is not None and known.state == "active"
        is_better = known is None or _should_replace(known, text, lessons, workspace)
        best = known.text if known and not is_better else text
        is_in_force = was_known or bool(lessons.rules) or _has_recurred(best, sayings)
        draft = _draft(text, saying.at, is_in_force=is_in_force)
        if known is None:
            id = edit.add(draft)
        elif is_better:
            id = corrections.rephrase(edit, store, known, draft)
        else:
            id = known.id
            if not was_known:
                edit.set(id, state=draft.state, expires=draft.expires)
            comes_into_force = is_in_force and not was_known
            if (lessons.rules or comes_into_force) and not known.avoid:
                _guard(edit, id, text if lessons.rules else known.text)
        is_new_occasion = edit.say(id, saying)
        memory = store.memories.get(id)
    return Learned(memory, was_known, edit.id) if memory and is_new_occasion else None


def _is_template(known: Record, text: str) -> bool:
    return known.state == "candidate" and words.sameness(known.text) == words.sameness(text)


def _has_recurred(best: str, sayings: list[Saying]) -> bool:
    if len(sayings) > 1 and repeats.was_said_before(sayings[-1].text):
        return True
    conversations = {saying.occasion.rpartition(":")[0] for saying in sayings}
    if rules.wording(best) == Wording.QUESTION:
        return len(conversations) >= _CONVERSATIONS_FOR_A_QUESTION
    return len(conversations) >= _CONVERSATIONS_TO_PROMOTE


def _should_replace(known: Record, text: str, lessons: Lessons, workspace: Workspace) -> bool:
    """Only a rule replaces what an agent wrote, and a mere echo replaces nothing."""
    if lessons.rules:
        return corrections.should_rephrase(known, text, workspace.actor)
    is_own = known.source == workspace.actor.source
    return bool(lessons.complaint) and is_own and corrections.reads_better(text, known)


def _guard(edit: Edit, id: str, text: str) -> None:
    implied, unless = checks.implied(text)
    if implied:
        edit.set(id, avoid=implied, unless=unless)


def _draft(text: str, at: str, *, is_in_force: bool) -> Draft:
    if not is_in_force:
        expires = clock.ago(days=-_CANDIDATE_DAYS)
        return Draft(text, "correction", expires=expires, created_at=at, state="candidate")
    implied, unless = checks.implied(text)
    return Draft(text, "correction", avoid=implied, unless=unless, created_at=at)


def _is_settled(store: Store, text: str, occasion: str, said_at: str | None) -> bool:
    """Whether this very saying is counted already, or is an old one of something retired."""
    for memory in store.memories.by_text(text):
        if any(saying.occasion == occasion for saying in store.memories.sayings(memory.id)):
            return True
        if said_at and memory.state in ("forgotten", "purged"):
            return True
    return False


def _was_replaced(workspace: Workspace, text: str) -> bool:
    same = (memory for store in workspace.stores() for memory in store.memories.by_text(text))
    return any(memory.state == "superseded" for memory in same)


def _has_corrections(workspace: Workspace) -> bool:
    return any(
        store.memories.numbers(["correction"], state, 1)
        for store in workspace.stores()
        for state in ("active", "candidate")
    )
