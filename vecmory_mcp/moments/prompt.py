"""On each prompt: notice a correction, and bring the few memories that stand out."""

from vecmory_mcp import render, words
from vecmory_mcp.learning import rules, secrets, speech
from vecmory_mcp.memory import corrections, learn, recall
from vecmory_mcp.moments import report
from vecmory_mcp.moments.event import Reply
from vecmory_mcp.moments.session import NOT_ORDERS, Session
from vecmory_mcp.records import Record

_HEADING = f"Memories that may bear on this prompt. {NOT_ORDERS}"
_DISTIL = (
    "If this prompt corrects you in a lasting way, put it in one sentence to vecmory's `remember` "
    "(kind correction, with `avoid` for a command or path that it rules out); if not, ignore this."
)
_LEARNED_FROM = "learned from"
_MOST_IMPORTED = 2


def respond(session: Session) -> Reply:
    event = session.event
    session.put(f"{report.PROMPTED}{event.turn}", "1")
    if not speech.is_from_a_person(event.text):
        return Reply()
    prompt = speech.without_injections(secrets.redact(event.text))
    dead_end = report.begin_turn(session)
    advice, alerts = _learn(session, prompt)
    recalled, shown = _recall(session, prompt) if session.settings.prompt_recall else ("", [])
    if dead_end:
        advice.append(
            f'Your last report gave up an approach ("{dead_end}"). If that failure is worth '
            "knowing next time, store it with vecmory's `remember` (kind failure)."
        )
    text = render.frame([recalled, *advice])
    if text:
        session.record("injection", shown, prompt, text)
    return Reply(text, f"recalled {render.memories(len(shown))}" if shown else "", tuple(alerts))


def _recall(session: Session, prompt: str) -> tuple[str, list[Record]]:
    if not words.terms(prompt[:1_000]):
        return "", []
    leaders = [match.memory for match in recall.standouts(session.workspace, prompt)]
    history = [m for m in leaders if m.source == "import" and m.ref and m.kind != "correction"]
    new = [m for m in leaders if m not in history[_MOST_IMPORTED:] and not session.is_in_context(m)]
    new.sort(key=lambda memory: not (memory.kind == "correction" and memory.source == "human"))
    return session.inject(_HEADING, recall.with_causes_and_fixes(session.workspace, new))


def _learn(session: Session, prompt: str) -> tuple[list[str], list[str]]:
    """Lines for the model, and lines for the person."""
    event, settings, workspace = session.event, session.settings, session.workspace
    by_script = not event.attended or session.note("unattended")
    if not settings.learn or event.agent or (by_script and not settings.learn_unattended):
        return [], []
    occasion = learn.occasion(event.session, event.turn, prompt)
    taught = learn.from_prompt(workspace, rules.lessons(prompt), occasion)
    if session.claim(_LEARNED_FROM, occasion) or taught:
        caught = " ".join(lesson.memory.id for lesson in taught)
        for known_as in (event.session, ""):  # not every host tells a tool call's session
            session.activity.put(known_as, corrections.JUST_CAUGHT, caught)
    # The agent would store a copy of a user-scope correction in the project.
    advice = [_DISTIL] if any(lesson.memory.scope == "project" for lesson in taught) else []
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
        elif memory.state == "active":
            alerts.append(f'noted the correction "{quoted}". To undo: vecmory forget {memory.id}')
        if memory.state == "active" and (other := corrections.opposite(workspace, memory)):
            advice.append(
                f"Stored as [{memory.id}], it may reverse {render.line(other, 200)} "
                "If it does, `link` the first to the second with `supersedes`."
            )
        session.mark_shown(memory)
    return advice, alerts
