"""Turns of the log as hits: in the recall mode `conversation`, and by their ids."""

import re
from dataclasses import replace

from vecmory_mcp import render, words
from vecmory_mcp.conversations import turn_log
from vecmory_mcp.records import TURN_ID, Hit
from vecmory_mcp.search import turns
from vecmory_mcp.search.turns import Subject
from vecmory_mcp.store.turn_index import IndexedTurn
from vecmory_mcp.workspace import Workspace

_JUDGED_BY_MEANING = 32  # each is embedded on the spot
_COSINE = 2.0
_PROMPT_IN_A_HIT = 600
_REPORT_IN_A_HIT = 800


def recall(workspace: Workspace, query: str, k: int, as_of: str | None) -> list[Hit]:
    """Keywords nominate turns, and meaning orders the best. The newest fill any places left."""
    log = turn_log.readable(workspace)
    if log is None:
        if not workspace.settings().conversation_log:
            workspace.notice("the setting conversation_log is off, so there is no log to search")
        elif workspace.has_pending_purge():
            workspace.notice("the log is closed until a purge is finished; run `vecmory doctor`")
        return []
    reach = replace(turn_log.reach(workspace), with_scripted=True)
    if as_of:
        reach = replace(reach, until=as_of)
    subject = Subject.of(words.terms(query), log)
    pool = turns.best(log, subject, reach, max(k, _JUDGED_BY_MEANING))
    newest = [each for each in log.index.newest(reach, _JUDGED_BY_MEANING) if each not in pool]
    pool += newest[: max(0, _JUDGED_BY_MEANING - len(pool))]
    if not pool:
        return []
    searcher = workspace.searcher()
    wanted, *vectors = searcher.embed([query, *map(turns.gist, pool[:_JUDGED_BY_MEANING])])
    vectors += [None] * (len(pool) - len(vectors))
    strongest = max(subject.score(pool[0]), 1)
    hits = []
    for each, vector in zip(pool, vectors, strict=True):
        cosine = 0 if wanted is None or vector is None else float(wanted @ vector)
        signals = {"cosine": cosine * _COSINE, "keywords": subject.score(each) / strongest}
        if any(signals.values()):
            hit = _shortened(each, subject)
            hits.append(replace(hit, score=sum(signals.values()), signals=signals))
    return sorted(hits, key=lambda hit: (hit.score, hit.created_at), reverse=True)[:k]


def by_id(workspace: Workspace, id: str) -> Hit | None:
    """The whole turn, with the files that it changed."""
    log, number = turn_log.readable(workspace), re.fullmatch(rf"{TURN_ID}([0-9]{{1,18}})", id)
    reach = replace(turn_log.reach(workspace), with_scripted=True)
    if not (log and number and (found := log.index.numbered(int(number[1]), reach))):
        return None
    hit, files = as_hit(found), log.files_of([found.number])
    text = f"{hit.text}\nchanged: {', '.join(files)}" if files else hit.text
    return replace(hit, text=text, paths=tuple(files))


def id_of(each: IndexedTurn) -> str:
    return f"{TURN_ID}{each.number}"


def as_hit(each: IndexedTurn) -> Hit:
    """With all that the log has of its prompt and its report."""
    turn = each.turn
    return _quoting(each, render.unattributed(turn.prompt), render.unattributed(turn.report))


def _shortened(each: IndexedTurn, subject: Subject) -> Hit:
    prompt = _passage(each.turn.prompt, subject, _PROMPT_IN_A_HIT)
    hit = _quoting(each, prompt, _passage(each.turn.report, subject, _REPORT_IN_A_HIT))
    is_whole = hit.text == as_hit(each).text
    return hit if is_whole else replace(hit, text=f"{hit.text} {render.the_rest(hit.id)}")


def _quoting(each: IndexedTurn, prompt: str, report: str) -> Hit:
    turn = each.turn
    text = f"{'script' if turn.is_scripted else 'person'}: {prompt}"
    return Hit(
        id=id_of(each),
        text=f"{text}\nagent: {report}" if report else text,
        kind="event",
        source="agent" if turn.is_scripted else "human",
        scope="project",
        created_at=turn.at,
        ref=f"conversation {turn.conversation}",
        score=0,
    )


def _passage(text: str, subject: Subject, width: int) -> str:
    text = render.unattributed(text)
    if len(text) <= width:
        return text
    return turns.passage(words.sentences(text), subject, width) or render.opening(text, width)
