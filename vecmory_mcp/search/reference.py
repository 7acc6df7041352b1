"""Built-in sentences about nothing in particular: the rivals that even a store of one has."""

import zlib
from collections import Counter, defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vecmory_mcp import home, words
from vecmory_mcp.search.matrix import Floats

if TYPE_CHECKING:
    from vecmory_mcp.embedding.embedder import Embedder

_TEXT = Path(__file__).with_name("reference.txt").read_text(encoding="utf-8")
SENTENCES = _TEXT.splitlines()


@cache
def weights() -> dict[str, dict[int, float]]:
    """For each term, the sentences that hold it and its weight in each."""
    found: dict[str, dict[int, float]] = defaultdict(dict)
    for number, sentence in enumerate(SENTENCES):
        terms = Counter(set(words.terms(sentence)))
        for term in terms:
            found[term][number] = words.length(terms) ** -0.5
    return dict(found)


def vectors(embedder: "Embedder") -> Floats:
    """Kept beside the model, so that a hook need not compute them."""
    path = embedder.folder / f"reference-{zlib.crc32(_TEXT.encode()):08x}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(path))
    computed = embedder.embed(SENTENCES)
    with suppress(OSError), home.replacing(path) as draft, draft.open("wb") as file:
        np.save(file, computed)
    return computed
