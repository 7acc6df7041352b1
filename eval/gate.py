"""Whether the prompt hook speaks, for a real duplicate with and without its original stored."""

import random
from argparse import Namespace
from collections.abc import Iterator

from eval import figures, scratch
from eval.corpus import Corpus, corpora, is_held_out

SIZES = (5, 50, 500, 2_000)
_MOST_STORES = 300  # of one size


def run(options: Namespace) -> None:
    with scratch.home(options.model), scratch.cached_vectors():
        scratch.stop_learning()
        for corpus in corpora(options):
            # A false alarm may still be a duplicate that nobody marked.
            related = corpus.originals.keys() | set(corpus.originals.values())
            others = sorted(corpus.fixes.keys() - related)
            rows = []
            for size in (size for size in SIZES if size <= len(others)):
                trials = list(_trials(corpus, others, size))
                row = [f"{size:,}", len(trials)]
                for part in (trials, [trial for trial in trials if is_held_out(trial[0])]):
                    groups = [original for original, _, _ in part]
                    row += [figures.mean([t[i] for t in part], groups) for i in (1, 2)]
                rows.append(row)
            header = ["memories", "queries", "caught", "false alarms"]
            header += ["caught, untuned half", "false alarms, untuned half"]
            figures.table(f"{corpus.name}: the gate", header, rows)


def _trials(corpus: Corpus, others: list[int], size: int) -> Iterator[tuple[int, bool, bool]]:
    """For each duplicate: its original, whether that came, and whether any did without it."""
    chance = random.Random(figures.SEED)
    duplicates: dict[int, list[int]] = {}
    for duplicate, original in corpus.originals.items():
        duplicates.setdefault(original, []).append(duplicate)
    originals = chance.sample(sorted(duplicates), len(duplicates))
    step = max(1, size // 10)  # originals are a tenth of a store
    for start in range(0, len(originals), step)[:_MOST_STORES]:
        present, filling = originals[start : start + step], chance.sample(others, size)
        with (
            scratch.Hooks(_store(corpus, present + filling[len(present) :])) as with_original,
            scratch.Hooks(_store(corpus, filling)) as without,
        ):
            for original in present:
                for prompt in map(corpus.query, duplicates[original]):
                    caught = f"[t{original}]" in with_original.send(
                        "UserPromptSubmit", prompt=prompt
                    )
                    yield original, caught, bool(without.send("UserPromptSubmit", prompt=prompt))


def _store(corpus: Corpus, numbers: list[int]):
    return scratch.project(
        {"id": f"t{number}", "text": corpus.text(number), "kind": "problem", "source": "agent"}
        for number in numbers
    )
