"""Ranks the turns of the conversation log, and tells when one conversation stands out.

It goes by keywords, as the log has no vectors: no hook has time to keep them up to date.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from vecmory_mcp import render, words
from vecmory_mcp.store.conversations import Conversations
from vecmory_mcp.store.turn_index import IndexedTurn, Reach

# `python -m eval decisions`, against the characters a prompt of `python -m eval conversations`.
_LEAST_LEAD = 0.12
_LEAST_RARE_WORDS = 1.5
_FEWEST_TERMS = 4
_SAME_PROMPT = 0.6
_IN_REPORT_ONLY = 0.7
_IN_ANOTHER_TURN = 0.7
_USUAL_TERMS = 60
_UNSEEN_TURNS = 20  # lets a log of one conversation tell rare from common

_CANDIDATES = 120
_TURNS_A_CONVERSATION = 3
_LEADERS = 2  # a decision and its amendment must not mask each other
_RIVALS = 3
_MOST_TERMS = 200
_MOST_POSTINGS = 20_000
_PROMPT_IN_GIST = 400
GIST = 600


@dataclass(frozen=True)
class Subject:
    """A text's terms, each weighed by its rarity in the log: 1 for one that no turn holds."""

    weights: Mapping[str, float]
    telling: Mapping[str, float]
    """The rarest that occur, as many as can be looked up quickly."""

    @classmethod
    def of(cls, terms: Iterable[str], log: Conversations) -> "Subject":
        terms = list(dict.fromkeys(terms))[:_MOST_TERMS]
        frequencies, size = log.index.frequencies(terms), log.size() + _UNSEEN_TURNS
        weights = {term: math.log(size / (frequencies.get(term, 0) + 1), size) for term in terms}
        telling: dict[str, float] = {}
        postings = 0
        for term in sorted(frequencies, key=frequencies.__getitem__):
            postings += frequencies[term]
            if telling and postings > _MOST_POSTINGS:
                break
            telling[term] = weights[term]
        return cls(weights, telling)

    def weigh(self, terms: Iterable[str]) -> float:
        return sum(self.weights.get(term, 0) for term in set(terms))

    def found_in(self, turn: IndexedTurn) -> dict[str, float]:
        """What each shared term is worth: most in the person's own words, and in a short text."""
        in_prompt = _brevity(turn.prompt_terms)
        in_report = _brevity(turn.terms) * _IN_REPORT_ONLY
        return {
            term: self.weights[term] * (in_prompt if term in turn.prompt_terms else in_report)
            for term in self.weights.keys() & turn.terms
        }

    def score(self, turn: IndexedTurn) -> float:
        return sum(self.found_in(turn).values())

    def is_repeated_by(self, turn: IndexedTurn) -> bool:
        own = self.weights.keys()
        return len(own & turn.prompt_terms) > _SAME_PROMPT * len(own | turn.prompt_terms)


def best(log: Conversations, subject: Subject, reach: Reach, most: int) -> list[IndexedTurn]:
    candidates = log.index.holding_most(subject.telling, reach, max(most, _CANDIDATES))
    return sorted(candidates, key=subject.score, reverse=True)[:most]


def leading_conversations(
    log: Conversations, subject: Subject, reach: Reach, known: Collection[str] = ()
) -> list[list[IndexedTurn]]:
    """For each conversation that stands out, its turns that match; both best first.

    A routine prompt has too few words to stand out, or too many rivals, or was typed before.
    The `known` conversations are neither leaders nor rivals.
    """
    perfect = sum(subject.weights.values())
    if len(subject.weights) < _FEWEST_TERMS or perfect < _LEAST_RARE_WORDS:
        return []
    conversations: dict[str, list[IndexedTurn]] = defaultdict(list)
    repeated_in = set()
    for each in best(log, subject, reach, _CANDIDATES):
        if each.turn.conversation in known:
            continue
        if subject.is_repeated_by(each):
            repeated_in.add(each.turn.conversation)
        else:
            conversations[each.turn.conversation].append(each)
    if len(repeated_in) > 1:
        return []
    scores = {id: _coverage(subject, turns) for id, turns in conversations.items()}
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    rivals = sum(scores[id] for id in ranked[_LEADERS : _LEADERS + _RIVALS]) / _RIVALS
    bar = rivals + max(_LEAST_LEAD * (perfect - rivals), _LEAST_RARE_WORDS)
    leaders = [id for id in ranked[:_LEADERS] if scores[id] >= bar]
    return [conversations[id][:_TURNS_A_CONVERSATION] for id in leaders]


def runners_up(
    log: Conversations, subject: Subject, reach: Reach, leaders: Collection[str]
) -> list[IndexedTurn]:
    """The best turn of each of the conversations that come next after the leaders."""
    found: dict[str, IndexedTurn] = {}
    for each in best(log, subject, reach, _CANDIDATES):
        if each.turn.conversation not in leaders and not subject.is_repeated_by(each):
            found.setdefault(each.turn.conversation, each)
    return list(found.values())[:_RIVALS]


def passage(sentences: Sequence[str], subject: Subject, width: int) -> str:
    """The run of sentences that fits a width and has the most of a subject."""
    sentences = [render.opening(render.unattributed(s), width) for s in sentences]
    terms = [words.terms(sentence) for sentence in sentences]
    best, most = "", -1.0
    for start in range(len(sentences)):
        end = start + 1
        while end < len(sentences) and len(" ".join(sentences[start : end + 1])) <= width:
            end += 1
        weight = subject.weigh(term for each in terms[start:end] for term in each)
        if weight > most:
            best, most = " ".join(sentences[start:end]), weight
    return best


def gist(each: IndexedTurn) -> str:
    """The text by which a turn's meaning is judged."""
    return render.one_line(f"{each.turn.prompt[:_PROMPT_IN_GIST]} {each.turn.report}", GIST)


def _coverage(subject: Subject, turns: Sequence[IndexedTurn]) -> float:
    """A subject may come up piece by piece, so a conversation's next best turns add to its best."""
    found = subject.found_in(turns[0])
    for turn in turns[1:_TURNS_A_CONVERSATION]:
        for term, worth in subject.found_in(turn).items():
            found[term] = max(found.get(term, 0), worth * _IN_ANOTHER_TURN)
    return sum(found.values())


def _brevity(terms: Collection[str]) -> float:
    """A long text shares words by chance."""
    return 1 / (0.75 + 0.25 * max(len(terms) / _USUAL_TERMS, 1))
