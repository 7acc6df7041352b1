"""How signals become a score. A recipe returns the score's parts by name; they add up."""

from collections.abc import Callable

import numpy as np

from vecmory_mcp.search.matrix import Floats
from vecmory_mcp.search.signals import Signals

Recipe = Callable[[Signals], dict[str, Floats]]

# `python -m eval fixes` and `python -m eval locomo`.
_EXACT = 0.3
_LEAST_SPREAD = 0.3
_LEAST_BM25 = 1.5


def cosine(signals: Signals) -> dict[str, Floats]:
    return {"cosine": signals.cosine}


def hybrid(signals: Signals) -> dict[str, Floats]:
    """Meaning and keywords, each scaled by its best. A best that is poor is not scaled up."""
    floor = float(np.median(signals.cosine)) if len(signals.cosine) > 20 else 0.0
    spread = max(float(signals.cosine.max()) - floor, _LEAST_SPREAD)
    return {
        "cosine": (signals.cosine - floor) / spread,
        "keywords": signals.bm25 / max(float(signals.bm25.max()), _LEAST_BM25),
        "identifiers": signals.exact * _EXACT,
    }


def likeness(signals: Signals) -> dict[str, Floats]:
    """On a fixed scale of at most 2, as the gate needs."""
    return {"cosine": signals.cosine, "keywords": signals.overlap}
