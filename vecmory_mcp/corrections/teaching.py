"""What a prompt teaches without a language model, and what the agent and the person are told."""

from contextlib import suppress

from vecmory_mcp import clock, render
from vecmory_mcp.conversations.session import Session
from vecmory_mcp.corrections import learn, postponed, repeats, rules
from vecmory_mcp.errors import LockedError, StoreError
from vecmory_mcp.language import classifier
from vecmory_mcp.records import Record
from vecmory_mcp.store.state import PROJECT, LatestLessons
from vecmory_mcp.workspace import lookup

_DISTIL = (
    "If this prompt sets a lasting rule, put it in one sentence to vecmory's `remember` "
    "(kind correction; if it can be checked, `avoid` for a banned command or path, `avoid_text` "
    "or `avoid_pattern` for banned text, `requires` for a command to pass before a commit)."
)
_POSTPONED = "the store is locked by another process, so your correction is kept for later"
_MOST = 3


def learn_from(session: Session, prompt: str) -> tuple[list[str], list[str]]:
    """Lines for the model, and lines for the person."""
    event, settings, workspace = session.event, session.settings, session.workspace
    if (
        not settings.learn
        or event.agent
        or (session.is_scripted() and not settings.learn_unattended)
    ):
        return [], []
    occasion = learn.occasion(event.session, event.turn, prompt)
    lessons = rules.lessons(prompt)
    with suppress(StoreError):
        postponed.catch_up(workspace)
    try:
        taught = learn.from_prompt(workspace, session.actor, lessons, occasion)
    except LockedError:
        postponed.keep(workspace, session.actor, lessons, occasion)
        is_worth_saying = lessons.rules and session.conversation.learned_from.claim(occasion)
        return [], [_POSTPONED] if is_worth_saying else []
    if not (session.conversation.learned_from.claim(occasion) or taught):
        return [], []  # a second delivery of the same prompt
    ids = " ".join(lesson.memory.id for lesson in taught)
    for known_as in (event.session, PROJECT):  # not every host tells a tool call's session
        LatestLessons(session.activity, "prompt", known_as).memories.set(ids)
    advice = [_DISTIL] if _should_ask(session, prompt, taught) else []
    advice += [
        f"The person may be withdrawing {render.line(rule, 200)} If so, `forget` it."
        for rule in repeats.taken_back(workspace, prompt)[:_MOST]
        if rule.id not in ids
    ]
    alerts = []
    for lesson in taught:
        memory, quoted = lesson.memory, render.one_line(lesson.memory.text, 100)
        if lesson.was_known:
            session.record("repeat", [memory], prompt, "")
            advice.append(f"The person has had to say this again: {render.line(memory, 300)}")
            alerts.append(
                f'you have now said "{quoted}" {memory.repeats} times. '
                f"To undo: vecmory revert {lesson.entry}"
            )
        elif memory.state == "active" and not lesson.replaced:
            place = f" for {', '.join(memory.paths)} only" if memory.paths else ""
            noted = render.ended(f'noted the correction "{quoted}"{place}')
            alerts.append(f"{noted} To undo: vecmory forget {memory.id}")
        for old in lesson.replaced:
            replaces = render.ended(f'"{quoted}" now replaces "{render.one_line(old.text, 100)}"')
            alerts.append(f"{replaces} To undo: vecmory revert {lesson.entry}")
        # One more complaint about a known correction is no change of mind.
        may_reverse = memory.state == "active" and (lessons.rules or not lesson.was_known)
        if may_reverse and (other := repeats.opposite(workspace, memory)):
            advice.append(
                f"Stored as [{memory.id}]. Only if it contradicts this earlier rule, `link` it to "
                f"that one with `supersedes`: {render.line(other, 200)}"
            )
        session.mark_shown(memory)
    return advice, alerts


def _should_ask(session: Session, prompt: str, taught: list[learn.Learned]) -> bool:
    """Whether the agent should be asked to write the lesson down."""
    if session.is_scripted() or session.will_be_reflected_on():
        return False
    if in_force := [lesson.memory for lesson in taught if lesson.memory.state == "active"]:
        # The agent would store a copy of a user-scope correction in the project.
        return any(memory.scope == "project" for memory in in_force)
    return classifier.may_hold_a_rule(prompt)


def late_corrections(session: Session) -> list[Record]:
    """Those that the agent has neither been shown nor heard from the person."""
    latest = LatestLessons(session.activity, "reflection", PROJECT)
    ids = latest.memories.get(since=clock.ago(days=1)).split()
    known = lookup.by_id(session.workspace, ids) if ids else {}
    learned = [known[id] for id in ids if id in known and known[id].kind == "correction"]
    return [
        memory
        for memory in learned[:_MOST]
        if memory.state == "active"
        and not session.is_in_context(memory)
        and not _was_said_here(session, memory)
    ]


def _was_said_here(session: Session, memory: Record) -> bool:
    sayings = session.workspace.store(memory.scope).sayings.of(memory.id)
    return any(saying.occasion.rpartition(":")[0] == session.event.session for saying in sayings)
