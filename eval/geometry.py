"""Cosines of random pairs and of nearest neighbours, for real and for random vectors."""

import random
from argparse import Namespace

import numpy as np

from eval import figures, plots, scratch
from eval.corpus import corpora
from vecmory_mcp.embedding.model import Model

_TEXTS = 2_000


def run(options: Namespace) -> None:
    corpus = next(corpora(options))
    issues = sorted(corpus.fixes)
    chosen = random.Random(figures.SEED).sample(issues, min(_TEXTS, len(issues)))
    vectors = {}
    for model in dict.fromkeys([options.model, *(["multilingual"] if options.full else [])]):
        with scratch.home(model) as home, scratch.cached_vectors():
            embedder = Model(home / "data").embedder(download=False)
            vectors[f"{model} model"] = embedder.embed([corpus.text(number) for number in chosen])
    noise = np.random.default_rng(figures.SEED).normal(size=next(iter(vectors.values())).shape)
    vectors["random vectors"] = noise / np.linalg.norm(noise, axis=1, keepdims=True)

    cosines = {name: _cosines(each) for name, each in vectors.items()}
    rows = [
        [
            name,
            *(
                " / ".join(f"{q:.2f}" for q in np.quantile(c, [0.01, 0.5, 0.99]))
                for c in both.values()
            ),
        ]
        for name, both in cosines.items()
    ]
    title = f"{corpus.name}: {len(chosen):,} issues; 1st / 50th / 99th percentile of the cosine"
    figures.table(title, ["vectors", "random pairs", "nearest neighbours"], rows)
    plots.histograms(cosines, "cosine", options.plots / "geometry.png")


def _cosines(vectors: np.ndarray) -> dict[str, np.ndarray]:
    matrix = vectors @ vectors.T
    pairs = matrix[np.triu_indices(len(matrix), 1)]
    np.fill_diagonal(matrix, -1)
    return {"random pairs": pairs, "nearest neighbours": matrix.max(axis=1)}
