"""Answering a query in each mode."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from vecmory_mcp import clock, limits
from vecmory_mcp.errors import InputError
from vecmory_mcp.places import staleness
from vecmory_mcp.records import CAUSAL, KINDS, MODES, TURN_ID, Hit, Record, Step, one_of
from vecmory_mcp.workspace import Workspace, lookup

if TYPE_CHECKING:
    from vecmory_mcp.search.searcher import Match

_ID = r"[\[`]?([\w-]{1,64})[\]`]?"
_READABLE = ("active", "superseded", "expired")  # the label tells the last two
_MOST_ATTACHED = 2
_MOST_PROBLEMS = 3


@dataclass(frozen=True)
class GateScore:
    """What the gate makes of a hit."""

    standout: float
    bar: float
    hook_would_speak: bool

    def __str__(self) -> str:
        outcome = "would speak" if self.hook_would_speak else "would stay silent"
        return f"stands out by {self.standout:.2f} against a bar of {self.bar}: a hook {outcome}"


def recall(
    workspace: Workspace,
    query: str,
    mode: str = "precise",
    k: int = 5,
    *,
    kind: str | None = None,
    as_of: clock.When | None = None,
) -> list[Hit]:
    if not isinstance(query, str):
        raise InputError("the query must be a string")
    limits.check("the query", len(query), limits.QUERY)
    if not isinstance(k, int) or not 1 <= k <= limits.HITS:
        raise InputError(f"k must be a whole number from 1 to {limits.HITS:,}")
    chosen = one_of(MODES, mode, "mode")
    kinds = (one_of(KINDS, kind, "kind"),) if kind else KINDS
    then = clock.parse(as_of, end_of_day=True, is_local=True) if as_of else None
    if not query.strip():
        return []
    if (named := _by_id(workspace, query)) is not None:
        return named
    if chosen == "conversation":
        from vecmory_mcp.conversations import turn_search

        if "event" in kinds:
            return turn_search.recall(workspace, query, k, then)
        workspace.notice(f"no turn of a conversation is a {kinds[0]}; search again without a kind")
        return []
    if not workspace.stores():
        return []
    from vecmory_mcp.search import modes
    from vecmory_mcp.search.searcher import Filter

    searcher = workspace.searcher()
    found = modes.MODES[chosen](searcher, searcher.query(query), Filter(kinds, as_of=then), k)
    hits = as_hits(workspace, [(f.memory, f.signals, f.path) for f in found], then)
    workspace.mark_recalled(hits)
    return staleness.marked(workspace, hits)


def _by_id(workspace: Workspace, query: str) -> list[Hit] | None:
    """What an id names, whatever the mode. None if the query is no id."""
    if not (named := re.fullmatch(_ID, query.strip())):
        return None
    id = named[1]
    if re.fullmatch(rf"{TURN_ID}\d+", id.lower()):
        from vecmory_mcp.conversations import turn_search

        return [turn] if (turn := turn_search.by_id(workspace, id.lower())) else []
    found = lookup.by_id(workspace, [id, id.lower()])
    if not (memory := found.get(id) or found.get(id.lower())):
        return None
    if memory.state not in _READABLE:
        return []
    hits = with_causes_and_fixes(workspace, [memory])
    workspace.mark_recalled(hits)
    return staleness.marked(workspace, hits)


def worth_saying(workspace: Workspace, text: str) -> list["Match"]:
    """The memories that stand out for a text, enough for a hook to speak."""
    if all(store.memories.is_empty() for store in workspace.stores()):
        return []
    leaders, bar = _at_the_gate(workspace, text)
    return [match for match in leaders if match.score >= bar]


def _at_the_gate(workspace: Workspace, text: str) -> tuple[list["Match"], float]:
    """The leaders for a text, and the bar that they must clear."""
    from vecmory_mcp.search import gate
    from vecmory_mcp.search.signals import Query

    searcher = workspace.searcher()
    # To a model that cannot read a language, all that is written in it looks alike.
    query = searcher.query(text) if searcher.can_read(text) else Query(text, None, searcher.indexes)
    return searcher.leaders(query), gate.bar(query.terms)


def gate_scores(workspace: Workspace, query: str, hits: Sequence[Hit]) -> dict[str, GateScore]:
    """By hit id. A hit that was reached by a path is judged by its seed, and a turn is not."""
    hits = [hit for hit in hits if not hit.id.startswith(TURN_ID)]
    if not hits:
        return {}
    leaders, bar = _at_the_gate(workspace, query)
    scores = {match.memory.id: match.score for match in leaders}
    found = {}
    for hit in hits:
        judged = hit.path[0].memory if hit.path else hit
        score = scores.get(judged.id, 0)
        found[hit.id] = GateScore(score, bar, hook_would_speak=score >= bar)
    return found


def causes_and_fixes(workspace: Workspace, error: str) -> list[Hit]:
    """The past problems that stand out for an error, and what lies further along their chains."""
    leaders = worth_saying(workspace, error)[:_MOST_PROBLEMS]
    if not leaders:
        return []
    from vecmory_mcp.search import walks

    direct = with_causes_and_fixes(workspace, [match.memory for match in leaders])
    attached = {memory.id for hit in direct for memory in (*hit.causes, *hit.fixes)}
    telling = [h for h in direct if h.causes or h.fixes or h.kind in ("fix", "failure")]
    reached = walks.causal(leaders, None)
    further = [Hit(**vars(r.memory), score=r.score, path=r.path) for r in reached]
    return [
        hit for hit in (*telling, *further) if hit.id not in attached or hit.causes or hit.fixes
    ]


def as_hits(
    workspace: Workspace,
    found: Sequence[tuple[Record, Mapping[str, float], tuple[Step, ...]]],
    as_of: str | None = None,
) -> list[Hit]:
    """Give each memory its direct causes and fixes."""
    attached: dict[tuple[str, str], list[Record]] = {}
    for scope in {memory.scope for memory, _, _ in found}:
        ids = [memory.id for memory, _, _ in found if memory.scope == scope]
        for link, target in workspace.store(scope).links.followed(ids, CAUSAL, as_of):
            attached.setdefault((link.source, link.relation), []).append(target)
    for (_, relation), targets in attached.items():
        if relation == "followed_by":  # what was tried in vain must not crowd out the fix
            targets.sort(key=lambda target: target.kind in ("failure", "problem"))
    return [
        Hit(
            **vars(memory),
            score=sum(signals.values()),
            signals=signals,
            path=path,
            causes=tuple(attached.get((memory.id, "caused_by"), ())[:_MOST_ATTACHED]),
            fixes=tuple(attached.get((memory.id, "followed_by"), ())[:_MOST_ATTACHED]),
        )
        for memory, signals, path in found
    ]


def with_causes_and_fixes(workspace: Workspace, memories: Sequence[Record]) -> list[Hit]:
    return as_hits(workspace, [(memory, {}, ()) for memory in memories])
