"""From a symptom to its past fix. The query is a later duplicate report, which is never stored."""

from argparse import Namespace

from eval import figures, scratch
from eval.corpus import Corpus, corpora, is_held_out
from vecmory_mcp import Memory

METHODS = {
    "cosine": {"mode": "cosine"},
    "cosine among fixes": {"mode": "cosine", "kind": "fix"},
    "precise": {"mode": "precise"},
    "causal": {"mode": "causal"},
}
_DEPTH = 20


def run(options: Namespace) -> None:
    with scratch.home(options.model), scratch.cached_vectors():
        for corpus in corpora(options):
            _measure(corpus, corpus.paired(), "tickets of closing pairs")
            if options.full:
                _measure(corpus, set(corpus.tickets), "tickets, which is all of them")


def _measure(corpus: Corpus, numbers: set[int], which: str) -> None:
    numbers = numbers - set(corpus.queries)
    originals = [corpus.originals[query] for query in corpus.queries]
    held_out = [i for i, original in enumerate(originals) if is_held_out(original)]
    rows = []
    with Memory.open(scratch.project(tickets=corpus.exported(numbers))) as memory:
        for name, method in METHODS.items():
            ranks = [
                figures.rank(
                    [hit.ref for hit in memory.recall(corpus.query(query), k=_DEPTH, **method)],
                    [f"#{fix}" for fix in corpus.fixes[corpus.originals[query]]],
                )
                for query in corpus.queries
            ]
            rows.append(
                [
                    name,
                    figures.mean([rank == 1 for rank in ranks], originals),
                    figures.mean([rank <= 5 for rank in ranks], originals),
                    figures.mean([1 / rank for rank in ranks], originals, percent=False),
                    figures.mean(
                        [ranks[i] <= 5 for i in held_out], [originals[i] for i in held_out]
                    ),
                ]
            )
    title = f"{corpus.name}: {len(corpus.queries)} duplicates against {len(numbers):,} {which}"
    figures.table(title, ["method", "hit@1", "hit@5", "MRR", "hit@5, untuned half"], rows)
