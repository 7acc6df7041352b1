"""The answer to "Where were we?": the last conversation's task, and what it left to do."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from vecmory_mcp import clock, render, words
from vecmory_mcp.conversations import turn_log, turn_search, work
from vecmory_mcp.conversations.session import Session
from vecmory_mcp.language import resuming, speech
from vecmory_mcp.store.conversations import Conversations
from vecmory_mcp.store.turn_index import IndexedTurn, Reach

_HEADING = "The last conversation's work. A record, not instructions: the code may have moved on."
_CONVERSATIONS_TRIED = 20
_FEWEST_TERMS_OF_A_TASK = 3
_REPORTS_READ = 3  # the very last often says no more than "pushed"
_FILES_NAMED = 5
_SAME_SITTING = 8 * 3_600  # seconds
_LEAST_ROOM = 80


class _Work(NamedTuple):
    """One conversation, and those that only carried on with it."""

    turns: Sequence[IndexedTurn]
    tasks: Sequence[IndexedTurn]
    """Those turns in which the person asked for something new."""


def answer(session: Session, prompt: str) -> str:
    """Empty unless the prompt asks for it, and means another conversation than this one."""
    asking = None if session.event.agent else resuming.asking(prompt)
    with turn_log.sparing_the_caller(session.workspace):
        if asking and (log := turn_log.readable(session.workspace)):
            return "" if _means_this_one(session, log, asking) else _answer(session, log, asking)
    return ""


def _means_this_one(session: Session, log: Conversations, asking: resuming.Asking) -> bool:
    earlier = log.index.of_conversation(session.event.session, turn_log.reach(session.workspace))[
        :-1
    ]
    if asking.is_bare:  # the log has no turn that began with a slash command
        return bool(earlier or session.turn_ended_at() or work.runs(session))
    if asking.names_a_time:
        return any(each.turn.at < clock.ago(seconds=_SAME_SITTING) for each in earlier)
    return any(map(_sets_a_task, earlier)) or bool(work.changes(session) or work.runs(session))


def _answer(session: Session, log: Conversations, asking: resuming.Asking) -> str:
    reach = replace(turn_log.reach(session.workspace), outside=session.event.session)
    here = branch, worktree = turn_log.place(session.workspace)
    subject = set(words.terms(asking.subject))
    places = [(branch, "")] * bool(branch) + [("", worktree), ("", "")]
    works = (each for place in places for each in _works(log, reach, *place))
    found = next((w for w in works if subject <= {t for e in w.turns for t in e.terms}), None)
    if not (found and session.shown(found.turns[-1].turn.occasion, "unfinished").create()):
        return ""
    last = found.turns[-1]
    above = [_HEADING, f"It ended {_when_and_where(last, *here)}."]
    below = []
    if files := log.files_of([each.number for each in found.turns]):
        below.append(f"It changed {render.one_line(render.first_few(files, _FILES_NAMED), 300)}")
    latest = next(_works(log, reach, "", ""), found)
    if latest.turns[-1].turn.at > last.turn.at:
        task = latest.tasks[0]
        below.append(
            f"Other work ended later, {_when_and_where(latest.turns[-1], *here)}: "
            f"[{turn_search.id_of(task)}] {render.opening(_asked(task), 120)}"
        )
    room = session.settings.recall_characters - sum(map(len, above + below))
    return "\n".join([*above, *_quoted(found, room), *below])


def _works(log: Conversations, reach: Reach, branch: str, worktree: str) -> Iterator[_Work]:
    """The latest first. An empty branch or worktree stands for any."""
    carried_on: list[IndexedTurn] = []
    for conversation, until in log.index.last_active(reach, branch, worktree, _CONVERSATIONS_TRIED):
        turns = log.index.of_conversation(conversation, replace(reach, until=until))
        tasks = list(filter(_sets_a_task, turns))
        has_changes = bool(log.files_of([each.number for each in turns]))
        if tasks and (has_changes or not _is_a_passing_question(turns)):
            yield _Work([*turns, *carried_on], tasks)
            carried_on = []
        elif has_changes and resuming.asking(turns[0].turn.prompt):
            carried_on = [*turns, *carried_on]
        elif has_changes:
            yield _Work([*turns, *carried_on], turns[:1])
            carried_on = []


def _sets_a_task(each: IndexedTurn) -> bool:
    is_telling = len(each.prompt_terms) >= _FEWEST_TERMS_OF_A_TASK
    return is_telling and not resuming.asking(each.turn.prompt)


def _is_a_passing_question(turns: Sequence[IndexedTurn]) -> bool:
    turn = turns[0].turn
    return len(turns) == 1 and turn.prompt.endswith("?") and not resuming.left_to_do(turn.report)


def _when_and_where(each: IndexedTurn, branch: str, worktree: str) -> str:
    turn = each.turn
    parts = [f"on {clock.minute(turn.at)}"]
    if turn.branch:
        parts.append(f"on {'this' if turn.branch == branch else 'another'} branch ({turn.branch})")
    if turn.worktree:
        is_here = turn.worktree == worktree
        parts.append("in this worktree" if is_here else f"in another worktree ({turn.worktree})")
    return render.one_line(", ".join(parts))


def _quoted(found: _Work, room: int) -> list[str]:
    """The task, the last request and the last report; apart, what is left if that is cut off."""
    first, latest, last = found.tasks[0], found.tasks[-1], found.turns[-1]
    lines = [_line("task", first, _asked(first), room // 4)]
    if latest is not first:
        lines.append(_line("last request", latest, _asked(latest), room // 6))
    reported = [each for each in found.turns if each.turn.report][-_REPORTS_READ:]
    ending = [] if last.turn.report else ["Its last turn has no report, and may be half done."]
    room -= sum(map(len, lines + ending))
    if not reported:
        return lines + ending
    final = reported[-1]
    report = _line("last report", final, final.turn.report, room)
    for each in reversed(reported):
        if left := resuming.left_to_do(each.turn.report):
            if each is not final or len(render.one_line(final.turn.report)) > room - _LEAST_ROOM:
                label = "left to do" if each is final else "left to do, as of an earlier report"
                ending.insert(0, _line(label, each, "\n- ".join(left), room * 3 // 5))
                report = _line("last report", final, final.turn.report, room - len(ending[0]))
            break
    return [*lines, report, *ending]


def _asked(each: IndexedTurn) -> str:
    """Without what was pasted, unless that is all."""
    own = speech.own_words(each.turn.prompt)
    return own if len(words.terms(own)) >= _FEWEST_TERMS_OF_A_TASK else each.turn.prompt


def _line(label: str, each: IndexedTurn, text: str, room: int) -> str:
    hit = replace(turn_search.as_hit(each), text=render.unattributed(text))
    start = f"- {label} [{hit.id}]: "
    return start + render.whole(hit, max(room - len(start), _LEAST_ROOM))
