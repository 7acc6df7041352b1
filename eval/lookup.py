"""The easy case: a stored issue's own title as the query. It must never be the headline."""

import random
from argparse import Namespace

from eval import figures, scratch
from eval.corpus import corpora
from vecmory_mcp import Memory

_QUERIES = 300


def run(options: Namespace) -> None:
    with scratch.home(options.model), scratch.cached_vectors():
        for corpus in corpora(options):
            issues = sorted(corpus.fixes.keys() - set(corpus.queries))
            asked = random.Random(figures.SEED).sample(issues, min(_QUERIES, len(issues)))
            stored = corpus.paired() - set(corpus.queries)
            with Memory.open(scratch.project(tickets=corpus.exported(stored))) as memory:
                rows = []
                for mode, target in (("precise", "issue"), ("cosine", "fix"), ("causal", "fix")):
                    found = []
                    for issue in asked:
                        refs = {hit.ref for hit in memory.recall(corpus.tickets[issue].title, mode)}
                        wanted = corpus.fixes[issue] if target == "fix" else {issue}
                        found.append(any(f"#{number}" in refs for number in wanted))
                    rows.append(
                        [
                            mode,
                            f"its {target}" if target == "fix" else "itself",
                            figures.share(found),
                        ]
                    )
            figures.table(
                f"{corpus.name}: look-up, the easy case", ["mode", "finds", "hit@5"], rows
            )
