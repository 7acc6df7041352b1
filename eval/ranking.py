"""How well each mode ranks real tickets. A change to search must not lower these figures."""

from argparse import Namespace

from eval import figures, scratch
from eval.corpus import Corpus, corpora, is_held_out
from vecmory_mcp import Memory

_MODES = ("cosine", "precise", "broad")
_DEPTH = 20


def run(options: Namespace) -> None:
    with scratch.home(options.model), scratch.cached_vectors():
        for corpus in corpora(options):
            stored = corpus.paired() - set(corpus.queries)
            with Memory.open(scratch.project(tickets=corpus.exported(stored))) as memory:
                rows = [[mode, *_scores(corpus, memory, mode)] for mode in _MODES]
            header = ["mode", "report", "report, untuned half", "title", "title, untuned half"]
            figures.table(f"{corpus.name}: MRR", header, rows)


def _scores(corpus: Corpus, memory: Memory, mode: str) -> list[str]:
    """A whole duplicate report must find its original.

    Its title alone must find the whole story, so the original and its fix count alike.
    """
    by_report, by_title = [], []
    originals = [corpus.originals[query] for query in corpus.queries]
    for report, original in zip(map(corpus.query, corpus.queries), originals, strict=True):
        refs = [hit.ref for hit in memory.recall(report, mode, _DEPTH)]
        by_report.append(1 / figures.rank(refs, [f"#{original}"]))
        refs = [hit.ref for hit in memory.recall(report.partition("\n")[0], mode, _DEPTH)]
        story = ([f"#{original}"], [f"#{fix}" for fix in corpus.fixes[original]])
        by_title.append(sum(1 / figures.rank(refs, wanted) for wanted in story) / len(story))
    everything = range(len(originals))
    return [
        figures.mean([values[i] for i in part], [originals[i] for i in part], percent=False)
        for values in (by_report, by_title)
        for part in (everything, [i for i in everything if is_held_out(originals[i])])
    ]
