"""Figures with their 95% confidence intervals, and tables of them."""

import math
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

SEED = 0
_RESAMPLES = 1_000


def share(outcomes: Sequence[bool]) -> str:
    """Wilson's interval, which stays honest at none and at all."""
    if not (n := len(outcomes)):
        return "-"
    p, z = sum(outcomes) / n, 1.96
    centre, spread = p + z**2 / (2 * n), z * math.sqrt(p * (1 - p) / n + z**2 / (4 * n**2))
    low, high = (max(0, centre + sign * spread) / (1 + z**2 / n) for sign in (-1, 1))
    return f"{sum(outcomes)}/{n} = {p:.1%} ({low:.0%}–{high:.0%})"


def mean(values: Sequence[float], groups: Sequence[Hashable] = (), *, percent: bool = True) -> str:
    """A bootstrap over groups, as two duplicates of one report are not independent."""
    if not len(values):
        return "-"
    _, places = np.unique(groups or range(len(values)), return_inverse=True)
    sums, sizes = np.bincount(places, np.array(values, float)), np.bincount(places)
    draws = np.random.default_rng(SEED).integers(len(sums), size=(_RESAMPLES, len(sums)))
    low, high = np.quantile(sums[draws].sum(1) / sizes[draws].sum(1), [0.025, 0.975])
    if percent:
        return f"{np.mean(values):.1%} ({low:.0%}–{high:.0%})"
    return f"{np.mean(values):.3f} ({low:.2f}–{high:.2f})"


def rank(found: Sequence[object], wanted: Iterable[object]) -> float:
    """Of the first that is wanted, from 1; infinite if there is none."""
    wanted = set(wanted)
    return next((place for place, each in enumerate(found, 1) if each in wanted), math.inf)


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
