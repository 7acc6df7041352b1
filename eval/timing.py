"""Real texts to fill stores with, and a stopwatch."""

import random
import statistics
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, pairwise

from eval import figures
from eval.corpus import Corpus

_QUERIES = 300
_PARAGRAPH = range(40, 300)


@dataclass(frozen=True)
class Texts:
    memories: list[dict]
    """Titles and paragraphs, shuffled, with each issue's fix after it."""
    queries: list[str]
    """Titles of issues that are not among the memories."""

    @classmethod
    def of(cls, sources: Sequence[Corpus]) -> "Texts":
        chance = random.Random(figures.SEED)
        groups, queries = [], []
        for corpus in sources:
            paired = corpus.paired()
            loose = [n for n, t in corpus.tickets.items() if not t.is_pull and n not in paired]
            asked = set(chance.sample(loose, min(len(loose) // 2, _QUERIES // len(sources))))
            queries += [corpus.tickets[number].title for number in sorted(asked)]
            groups += _groups(corpus, asked)
        chance.shuffle(groups)
        chance.shuffle(queries)
        unique = {line["text"].lower().strip(" ."): line for group in groups for line in group}
        return cls(list(unique.values()), queries)

    def lines(self, size: int) -> Iterator[dict]:
        ids = {line["id"] for line in self.memories[:size]}
        for line in self.memories[:size]:
            links = [link for link in line.get("links", ()) if link["target"] in ids]
            yield line | {"links": links, "source": "agent"}


def in_turns(
    calls: dict[Hashable, Callable[[str], object]], inputs: Sequence[str], turn: int = 1
) -> dict[Hashable, list[float]]:
    """Milliseconds for each input. The calls take turns, so that a busy moment slows them all."""
    times = {name: [] for name in calls}
    for first in range(0, len(inputs), turn):
        for name, call in calls.items():
            for each in inputs[first : first + turn]:
                start = time.perf_counter()
                call(each)
                times[name].append((time.perf_counter() - start) * 1000)
    return times


def medians(
    calls: dict[Hashable, Callable[[str], object]], inputs: Sequence[str], warm_up: float = 0.25
) -> dict:
    times = in_turns(calls, inputs)
    return {name: statistics.median(ms[int(len(ms) * warm_up) :]) for name, ms in times.items()}


def while_busy(call: Callable, inputs: Sequence, is_busy: Callable[[], bool]) -> list[float]:
    """Milliseconds for each call. One begins as the last ends, so no stall can fall between."""
    ends = [time.perf_counter()]
    for each in cycle(inputs):
        call(each)
        is_last = not is_busy()
        ends.append(time.perf_counter())
        if is_last:
            break
    return [(end - start) * 1000 for start, end in pairwise(ends)]


def ratio(measure: float, baseline: float) -> str:
    return f"{measure / baseline:.2f}×"


def _groups(corpus: Corpus, left_out: set[int]) -> Iterator[list[dict]]:
    def title(number: int, kind: str) -> dict:
        return {"id": f"{corpus.name}-{number}", "text": corpus.tickets[number].title, "kind": kind}

    paired = corpus.paired()
    for number, ticket in corpus.tickets.items():
        if number in left_out or not ticket.title.strip():
            continue
        if fixes := [title(fix, "fix") for fix in sorted(corpus.fixes.get(number, ()))]:
            links = [{"relation": "followed_by", "target": fix["id"]} for fix in fixes]
            yield [title(number, "problem") | {"links": links}, *fixes]
        elif number not in paired:
            yield [title(number, "fix" if ticket.is_merged else "problem")]
        for i, paragraph in enumerate(corpus.text(number).partition("\n")[2].split("\n\n")):
            if len(text := " ".join(paragraph.split())) in _PARAGRAPH:
                yield [{"id": f"{corpus.name}-{number}-{i}", "text": text, "kind": "fact"}]
