"""On each prompt: notice a correction, and bring the memories or the talk that stand out."""

from contextlib import ExitStack
from dataclasses import replace

from vecmory_mcp import redaction, render, words
from vecmory_mcp.conversations import excerpts, turn_log, unfinished
from vecmory_mcp.conversations.event import Reply
from vecmory_mcp.conversations.session import Session, heading
from vecmory_mcp.corrections import learn, orders, teaching
from vecmory_mcp.embedding import languages
from vecmory_mcp.language import speech
from vecmory_mcp.memory import recall
from vecmory_mcp.places import notes
from vecmory_mcp.records import Record
from vecmory_mcp.store.state import PROJECT, PromptedTurn, Told

_MOST_IMPORTED = 2
_SECONDS_FOR_A_LOCK = 0.2  # enough for one commit; what a prompt writes can also be written later
_UNREADABLE_PROMPTS = 3  # fewer may be a passing remark
_USE_MULTILINGUAL = (
    "the embedding model reads only English, so memories in your language are found "
    "only by their exact words. To mend that, run `vecmory model use multilingual`."
)


def respond(session: Session) -> Reply:
    event = session.event
    PromptedTurn(session.activity, event.session, event.turn).create()
    if not speech.is_from_a_person(event.text):
        if orders.is_slash_command(event.text):
            orders.keep(session, event.text, "")
        return Reply()
    prompt = speech.without_injections(redaction.redact(event.text))
    turn_log.on_prompt(session, learn.occasion(event.session, event.turn, prompt), prompt)
    offer = session.main_turn.offer.get()
    session.begin_turn()
    with ExitStack() as hurry:
        for store in session.workspace.stores():
            hurry.enter_context(store.waiting_at_most(_SECONDS_FOR_A_LOCK))
        advice, alerts = teaching.learn_from(session, prompt)
        recalled, shown = _recall(session, prompt)
        _mind_the_language(session, prompt)
    orders.keep(session, prompt, offer)
    text = render.frame([recalled, *advice])
    if text:
        session.record("injection", shown, prompt, text)
        session.mark_answered()
    what = render.memories(len(shown)) if shown else "an earlier conversation"
    return Reply(text, f"recalled {what}" if recalled else "", tuple(alerts))


def catch_up(session: Session) -> list[str]:
    """Keep and learn from a prompt whose hook did not run. Returns lines for the person."""
    event = replace(session.event, moment="prompt")
    text = event.find_prompt()
    if not (text and speech.is_from_a_person(text)):
        return []
    session = Session(session.workspace, session.settings, event)
    prompt = speech.without_injections(redaction.redact(text))
    turn_log.on_prompt(session, learn.occasion(event.session, event.turn, prompt), prompt)
    return teaching.learn_from(session, prompt)[1]


def _recall(session: Session, prompt: str) -> tuple[str, list[Record]]:
    if not session.settings.prompt_recall or session.was_answered():
        return "", []
    last_work = unfinished.answer(session, prompt)
    leaders = teaching.late_corrections(session)
    if words.terms(prompt[:1_000]):
        leaders += [match.memory for match in recall.worth_saying(session.workspace, prompt)]
    elif not leaders:
        return last_work, []
    if not leaders:
        return last_work or excerpts.excerpt(session, prompt), []
    leaders = notes.holding(session, leaders, prompt)
    history = [m for m in leaders if m.source == "import" and m.ref and m.kind != "correction"]
    new = [m for m in leaders if m not in history[_MOST_IMPORTED:] and not session.is_in_context(m)]
    new.sort(key=lambda m: (not _is_persons_correction(session, m), m.kind != "correction"))
    hits = recall.with_causes_and_fixes(session.workspace, new)
    recalled, shown = session.inject(heading("Memories that may bear on this prompt", hits), hits)
    return f"{last_work}\n{recalled}".strip(), shown


def _mind_the_language(session: Session, prompt: str) -> None:
    """Tell a person who keeps writing what the model cannot read, once, how to mend that."""
    if not languages.is_foreign(prompt) or session.is_scripted():
        return
    counted = Told(session.activity, PROJECT, "unreadable prompts").about
    count = int(counted.get() or 0) + 1
    if count <= _UNREADABLE_PROMPTS:
        embedder = session.workspace.searcher().embedder
        if embedder is None or embedder.can_read(speech.own_words(prompt)):
            return
    counted.set(str(count))  # also after telling, or the row would expire and it be told again
    if count == _UNREADABLE_PROMPTS:
        session.activity.leave_notice(_USE_MULTILINGUAL)


def _is_persons_correction(session: Session, memory: Record) -> bool:
    return session.workspace.store(memory.scope).sayings.is_persons_correction(memory)
