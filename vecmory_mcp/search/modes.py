"""The recall modes, each a short recipe over the searcher and the walks."""

from collections.abc import Callable
from dataclasses import replace

from vecmory_mcp import words
from vecmory_mcp.records import KINDS, Mode
from vecmory_mcp.search import fusion, gate, walks
from vecmory_mcp.search.searcher import Filter, Match, Searcher
from vecmory_mcp.search.signals import Query
from vecmory_mcp.search.walks import Reached

_CAUSAL_SEEDS = 40
_BROAD_SEEDS = 20
# On the scale of `Searcher.closeness`. These only ever reorder hits that were both returned.
_MAY_DISAGREE = 0.6
_SAME_SUBJECT = 0.4
_BELIEFS = ("fact", "decision", "correction", "procedure")
_MOST_REORDERED = 10


def cosine(searcher: Searcher, query: Query, allowed: Filter, k: int) -> list[Reached]:
    return [Reached.of(match) for match in searcher.best(query, fusion.cosine, allowed, k)]


def precise(searcher: Searcher, query: Query, allowed: Filter, k: int) -> list[Reached]:
    matches = searcher.best(query, fusion.hybrid, allowed, k)
    if allowed == Filter() and k > 1 and searcher.has_imports():
        matches = _with_own_leader(searcher, query, matches, k)
    for later in range(1, min(len(matches), _MOST_REORDERED)):
        for earlier in range(later):
            if _overrules(searcher, query, matches[later], matches[earlier]):
                matches.insert(earlier, _lifted(matches.pop(later), matches[earlier].score))
                break
    return [Reached.of(match) for match in matches]


def causal(searcher: Searcher, query: Query, allowed: Filter, k: int) -> list[Reached]:
    seeds = searcher.best(
        query, fusion.hybrid, replace(allowed, kinds=KINDS), max(k, _CAUSAL_SEEDS)
    )
    return [each for each in walks.causal(seeds, allowed.as_of) if allowed.admits(each.memory)][:k]


def broad(searcher: Searcher, query: Query, allowed: Filter, k: int) -> list[Reached]:
    seeds = searcher.best(query, fusion.hybrid, allowed, max(k, _BROAD_SEEDS))
    return [each for each in walks.broad(seeds, allowed.as_of) if allowed.admits(each.memory)][:k]


MODES: dict[Mode, Callable[[Searcher, Query, Filter, int], list[Reached]]] = {
    "precise": precise,
    "causal": causal,
    "broad": broad,
    "cosine": cosine,
}


def _with_own_leader(searcher: Searcher, query: Query, matches: list[Match], k: int) -> list[Match]:
    """Keep the last place for a correction or failure that imported tickets would crowd out."""
    for own in searcher.own_leaders(query):
        if own.score >= gate.LOW_BAR and own.memory.kind in ("correction", "failure"):
            if all(match.memory.id != own.memory.id for match in matches):
                score = matches[-1].score if matches else own.score
                return [*matches[: k - 1], replace(own, score=score, signals={"own pass": score})]
            break
    return matches


def _overrules(searcher: Searcher, query: Query, one: Match, other: Match) -> bool:
    """Of two close memories, a person's correction goes first, and otherwise the newer."""
    challenger, holder = one.memory, other.memory
    is_agents = holder.source == "agent" and not _is_persons_correction(other)
    if is_agents and _is_persons_correction(one):
        return _closeness(searcher, one, other) >= _SAME_SUBJECT
    if challenger.kind not in _BELIEFS or holder.kind not in _BELIEFS:
        return False
    if challenger.created_at <= holder.created_at:
        return False
    if _is_persons_correction(other) and not _is_persons_correction(one):
        return False
    if _closeness(searcher, one, other) < _MAY_DISAGREE:
        return False
    # The newer must match every asked word that the older does. Otherwise a query for the
    # staging port would get a newer note about production's port first.
    answered = query.terms.keys() & set(words.terms(holder.text))
    return answered <= set(words.terms(challenger.text))


def _is_persons_correction(match: Match) -> bool:
    return match.index.store.sayings.is_persons_correction(match.memory)


def _closeness(searcher: Searcher, one: Match, other: Match) -> float:
    """0 where a vector is missing."""
    return searcher.closeness(one.index.vector(one.number), other.index.vector(other.number)) or 0


def _lifted(match: Match, score: float) -> Match:
    return replace(match, score=score, signals={**match.signals, "precedence": score - match.score})
