"""The note that tells why a file is as it is, when its history bears on the task."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from vecmory_mcp import limits, redaction, render, words
from vecmory_mcp.checkout import Checkout
from vecmory_mcp.conversations import excerpts, turn_log, turn_search
from vecmory_mcp.conversations.session import NOT_ORDERS, Session
from vecmory_mcp.git import OutOfTimeError
from vecmory_mcp.history import ranking, undoing
from vecmory_mcp.language import speech
from vecmory_mcp.records import TURN_ID, Record
from vecmory_mcp.search import turns

_MOST_ENTRIES = 2
_ROOM = 2_400  # characters; a second entry comes only if both are whole in them
_PROMPTS = 4
_MAY_BE_RECALLED = 5  # of a file's best by words, which the prompt hook may have given by meaning
_SAME_STORY = 0.6  # of the shorter text's terms, as of a pull request and its commit
_SECONDS_FOR_GIT = 0.6

Task = Mapping[str, float]
"""Its terms, with their weights."""


class Entry(NamedTuple):
    memory: Record
    file: str


def note(session: Session, files: Sequence[str], commits: Mapping[int, str]) -> str:
    """`commits` has the file that nominated each memory, by the memory's number."""
    task = _task(session)
    leaders, recalled = _commits(session, task, commits)
    with turn_log.sparing_the_caller(session.workspace):
        leaders += _turns(session, task, files)
    chosen = _chosen(session, leaders)
    checkout = Checkout.at(session.workspace.project.root, _SECONDS_FOR_GIT)
    lines = []
    for entry in sorted(chosen, key=lambda entry: entry.memory.created_at):
        # The commit's other files are beside the point, and this one is there.
        marked = session.staleness_check.marked(replace(entry.memory, paths=()))
        lines += [render.entry(marked, _ROOM), _undone(session, checkout, entry)]
    earlier = [entry for entry in recalled if entry not in chosen][: _MOST_ENTRIES - len(chosen)]
    lines += [_undone(session, checkout, entry) for entry in earlier]
    if not any(lines):
        return ""
    about = list(dict.fromkeys(entry.file for entry in chosen or earlier))
    heading = f"From the history of {render.one_line(', '.join(about), 200)}, the latest last."
    text = render.frame([f"{heading} {NOT_ORDERS}", *lines])
    stored = [memory for memory, _ in chosen if not memory.id.startswith(TURN_ID)]
    session.record("injection", stored, " ".join(about), text)
    return text


def _task(session: Session) -> dict[str, float]:
    """Some hosts tell a subagent's own task. Their transcripts also stand in for the log."""
    event = session.event
    if not (event.agent and (told := event.find_prompt())):
        with turn_log.sparing_the_caller(session.workspace):
            log = turn_log.readable(session.workspace)
            if log and (prompts := log.latest_prompts(event.session, _PROMPTS)):
                return ranking.task_terms(prompts)
        told = event.find_prompt()
    return ranking.task_terms([limits.clip(speech.without_injections(told), limits.LOGGED_PROMPT)])


def _commits(
    session: Session, task: Task, nominated: Mapping[int, str]
) -> tuple[list[Entry], list[Entry]]:
    """Those that stand out, and those that this context has been given before; best first."""
    if not nominated:
        return [], []
    store = session.workspace.store()
    size = store.places.size()
    is_short = not store.places.has_more_history_than(ranking.SHORT_HISTORY)
    task = ranking.subject(task) if is_short else task
    scores = ranking.scores(store.keywords, size, task)
    ranked = sorted(nominated, key=lambda number: (scores.get(number, 0), number), reverse=True)
    best = store.places.active(ranked[:_MAY_BE_RECALLED])
    worth = {n: scores.get(n, 0) * ranking.focus(len(memory.paths)) for n, memory in best.items()}
    bar = ranking.bar(scores.values(), size, task)
    low_bar = min(bar, ranking.bar_without_rivals(task)) if is_short else bar
    bars = {n: bar if len(m.text) > ranking.SHORT_MESSAGE else low_bar for n, m in best.items()}
    entries = {number: Entry(memory, nominated[number]) for number, memory in best.items()}
    return (
        [entry for number, entry in entries.items() if worth[number] >= bars[number]],
        [entry for entry in entries.values() if session.shown(entry.memory.id).exists()],
    )


def _turns(session: Session, task: Task, files: Sequence[str]) -> list[Entry]:
    """A conversation's last word on the file, and its turn that is most like the task."""
    workspace, own = session.workspace, session.event.session
    nominated = {file: turn_log.turns_that_changed(workspace, file, outside=own) for file in files}
    if not (any(nominated.values()) and (log := turn_log.readable(workspace))):
        return []
    subject = turns.Subject.of(task, log)
    reach = replace(turn_log.reach(workspace), outside=own)
    for best, *_ in turns.leading_conversations(log, subject, reach):
        conversation = best.turn.conversation
        # Or a sweeping turn would bring another last word at each of its files.
        if any(session.shown(id).exists() for id in (conversation, turn_search.id_of(best))):
            continue
        for file, changes in nominated.items():
            if best in changes:
                last = next(each for each in changes if each.turn.conversation == conversation)
                told = [best] if last == best else [last, best]
                if not excerpts.is_retired(workspace, told):
                    return [Entry(turn_search.as_hit(each), file) for each in told]
    return []


def _chosen(session: Session, leaders: Sequence[Entry]) -> list[Entry]:
    """Marks them as shown. One that the context has seen keeps its place from a lesser one."""
    chosen: list[Entry] = []
    room = _ROOM
    for place, entry in enumerate(leaders[:_MOST_ENTRIES]):
        memory = entry.memory
        is_retold = any(_tell_the_same(memory, better.memory) for better in leaders[:place])
        fits = not chosen or len(memory.text) <= room
        if fits and not is_retold and _is_news(session, memory):
            chosen.append(entry)
            room -= len(memory.text)
    return chosen


def _is_news(session: Session, memory: Record) -> bool:
    return not session.is_in_context(memory) and session.mark_shown(memory)


def _tell_the_same(one: Record, other: Record) -> bool:
    fewer, more = sorted((set(words.terms(each.text)) for each in (one, other)), key=len)
    return len(fewer & more) > _SAME_STORY * len(fewer)


def _undone(session: Session, checkout: Checkout | None, entry: Entry) -> str:
    """Told once in a context, in however many files it was undone."""
    memory, file = entry
    with suppress(OutOfTimeError):
        if checkout and memory.ref and (later := undoing.undone_by(checkout, memory.ref, file)):
            if not session.mark_shown(memory, "undone"):
                return ""
            subject = render.one_line(redaction.redact(later.subject), 120)
            what = f"what [{memory.id}] put in {render.one_line(file, 200)}"
            return f'  A later commit undid {what}: {later.hash[:12]} "{subject}"'
    return ""
