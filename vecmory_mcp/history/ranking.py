"""Which of a file's commits and pull requests stand out for a task, among all the project's.

It goes by words alone, as a hook before a tool has no time for the model.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from vecmory_mcp import words
from vecmory_mcp.store.keywords import Keywords

# `python -m eval decisions`, against `python -m eval calls --figures history`.
_LEAST_LEAD = 1.0  # in words that no other memory has
_LEAD_SHARE = 0.3  # of the rivals' score
_BY_CHANCE, _BY_CHANCE_AT_FIRST = 0.04, 0.16  # of the task's terms
_RIVALS = slice(2, 6)  # a decision and its amendment must not mask each other
_AS_GOOD = 0.85  # of the project's best score
_EARLIER_PROMPT = 0.7
_ENOUGH_TERMS = 20
_USUAL_LENGTH = 80
_USUAL_FILES = 10

SHORT_HISTORY = 5  # commits and pull requests
SHORT_MESSAGE = 600  # characters; a longer one shares a word with any task
_ONE_WORD = 0.5  # even if a few memories have it
_SHARE_OF_TASK = 0.1
_OF_ANY_TASK = "add change file fix less make more new now often remove test update use work"

_MOST_TERMS = 200
_MOST_POSTINGS = 30_000
_UNSEEN_MEMORIES = 20  # lets a short history tell rare from common


def task_terms(prompts: Sequence[str]) -> dict[str, float]:
    """The latest prompt comes first. Earlier ones count for less, and only while it says little."""
    terms: dict[str, float] = {}
    for age, prompt in enumerate(prompts):
        # Every commit to a file shares its folders, which say nothing of the task.
        incidental = words.incidental_terms(prompt)
        for term in words.terms(prompt):
            if term not in incidental and len(terms) < _MOST_TERMS:
                terms.setdefault(term, _EARLIER_PROMPT**age)
        if len(terms) >= _ENOUGH_TERMS:
            break
    return terms


def scores(keywords: Keywords, size: int, task: Mapping[str, float]) -> dict[int, float]:
    """By memory's number. A shared term is worth most where it is rare and the text is short."""
    frequencies, size = keywords.frequencies(list(task)), size + _UNSEEN_MEMORIES
    found: dict[int, float] = defaultdict(float)
    postings = 0
    for term in sorted(frequencies, key=lambda term: (frequencies[term], term)):
        postings += frequencies[term]
        if postings > _MOST_POSTINGS:
            break
        weight = task[term] * max(math.log(size / frequencies[term], size), 0)
        for number, length in keywords.holders(term):
            found[number] += weight * min(1, math.sqrt(_USUAL_LENGTH / length))
    return found


def bar(scores: Collection[float], size: int, task: Mapping[str, float]) -> float:
    """What stands out. A file always has a best commit, so it must beat other files' too.

    A long task shares words by chance, most of all with a history too short to show what is common.
    """
    best = heapq.nlargest(_RIVALS.stop, scores)
    rivals = sum(best[_RIVALS]) / (_RIVALS.stop - _RIVALS.start)
    chance = max(_BY_CHANCE, _BY_CHANCE_AT_FIRST * _UNSEEN_MEMORIES / (size + _UNSEEN_MEMORIES))
    lead = max(_LEAST_LEAD, _LEAD_SHARE * rivals, chance * sum(task.values()))
    return max(rivals + lead, _AS_GOOD * max(best, default=0))


def subject(task: Mapping[str, float]) -> dict[str, float]:
    """Without the words of any task, which a short history cannot show to be common."""
    common = set(words.terms(_OF_ANY_TASK))
    return {term: weight for term, weight in task.items() if term not in common}


def bar_without_rivals(task: Mapping[str, float]) -> float:
    """The few commits of a short history are all on one subject, so none can stand out."""
    return max(_ONE_WORD, _SHARE_OF_TASK * sum(task.values()))


def focus(files: int) -> float:
    """What a commit's score is worth for one of its files: less, the more of them it changed."""
    return math.pow(_USUAL_FILES / max(files, _USUAL_FILES), 1 / 4)
