"""How signals become a score. A recipe returns the score's parts by name; they add up."""

from collections.abc import Callable

from vecmory_mcp.search.matrix import Floats
from vecmory_mcp.search.signals import Signals

Recipe = Callable[[Signals], dict[str, Floats]]

# `python -m eval fixes` and `python -m eval locomo`.
_EXACT = 0.3
_COSINE = 2.0
_LEAST_BM25 = 1.0


def cosine(signals: Signals) -> dict[str, Floats]:
    return {"cosine": signals.cosine}


def hybrid(signals: Signals) -> dict[str, Floats]:
    """Meaning and keywords. BM25 is scaled by its best, unless that is only a chance word."""
    return {
        "cosine": signals.cosine * _COSINE,
        "keywords": signals.bm25 / max(float(signals.bm25.max()), _LEAST_BM25),
        "identifiers": signals.exact * _EXACT,
    }


def likeness(signals: Signals) -> dict[str, Floats]:
    """On a fixed scale of at most 2, as the gate needs."""
    return {"cosine": signals.cosine, "keywords": signals.overlap}
