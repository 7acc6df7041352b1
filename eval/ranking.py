"""Which ranking should be the default, and why popularity is no part of it."""

import json
from argparse import Namespace
from collections import Counter
from collections.abc import Callable

from eval import figures, scratch
from eval.corpus import Corpus, corpora, is_held_out
from vecmory_mcp import Memory

_DEPTH = 20
_POPULARITY = 0.5  # the share of the score that in-degree gets, in the variant that has it


def run(options: Namespace) -> None:
    with scratch.home(options.model), scratch.cached_vectors():
        for corpus in corpora(options):
            project = scratch.project(
                tickets=corpus.exported(corpus.paired() - set(corpus.queries))
            )
            lines = map(json.loads, scratch.command(project, "export").split("\n")[:-1])
            degree = Counter(link["target"] for line in lines for link in line.get("links", ()))
            with Memory.open(project) as memory:
                rankings = _rankings(memory, degree)
                rows = [[name, *_scores(corpus, ranking)] for name, ranking in rankings.items()]
            header = ["ranking", "precise", "precise, untuned half", "broad", "broad, untuned half"]
            figures.table(f"{corpus.name}: MRR", header, rows)


def _rankings(memory: Memory, degree: Counter) -> dict[str, Callable[[str], list]]:
    most = max(degree.values(), default=1)

    def with_in_degree(query: str) -> list:
        hits = memory.recall(query, k=100)
        best = hits[0].score if hits else 1
        return sorted(
            hits,
            key=lambda h: -(1 - _POPULARITY) * h.score / best - _POPULARITY * degree[h.id] / most,
        )[:_DEPTH]

    return {
        "cosine": lambda query: memory.recall(query, "cosine", _DEPTH),
        "hybrid (`precise`, the default)": lambda query: memory.recall(query, k=_DEPTH),
        "hybrid with in-degree": with_in_degree,
        "PageRank (`broad`)": lambda query: memory.recall(query, "broad", _DEPTH),
    }


def _scores(corpus: Corpus, ranking: Callable[[str], list]) -> list[str]:
    """Precise: a whole duplicate report must find its original.

    Broad: its title alone must find the whole story, so the original and its fix count alike.
    """
    precise, broad = [], []
    originals = [corpus.originals[query] for query in corpus.queries]
    for query, original in zip(corpus.queries, originals, strict=True):
        refs = [hit.ref for hit in ranking(corpus.query(query))]
        precise.append(1 / figures.rank(refs, [f"#{original}"]))
        refs = [hit.ref for hit in ranking(corpus.query(query).partition("\n")[0])]
        story = ([f"#{original}"], [f"#{fix}" for fix in corpus.fixes[original]])
        broad.append(sum(1 / figures.rank(refs, wanted) for wanted in story) / len(story))
    everything = range(len(originals))
    return [
        figures.mean([values[i] for i in part], [originals[i] for i in part], percent=False)
        for values in (precise, broad)
        for part in (everything, [i for i in everything if is_held_out(originals[i])])
    ]
