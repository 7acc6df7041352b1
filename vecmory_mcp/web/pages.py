"""What each page shows. Only a search loads the model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

from vecmory_mcp.errors import InputError
from vecmory_mcp.memory import history, recall, revise
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import KINDS, MODES, Record, State, one_of
from vecmory_mcp.store.activity import Act, ActKind
from vecmory_mcp.web import graph

Fields = Mapping[str, str]

_STATES: tuple[State, ...] = get_args(State)
_DEEDS: tuple[ActKind, ...] = get_args(ActKind)
_DAYS = 30
_AT_A_GLANCE = 6
_A_PAGE = 50
_HITS = 20


class Page(NamedTuple):
    template: str
    values: Mapping[str, object]
    status: int = 200


@dataclass(frozen=True)
class Sheet:
    """One page of a long list."""

    items: Sequence[Any]
    number: int
    has_more: bool


@dataclass(frozen=True)
class Spoken:
    """An act with its memories, and the ids of those that were called not relevant to it."""

    act: Act
    memories: list[Record]
    dismissed: set[str]


def overview(workspace: Workspace, _: Fields) -> Page:
    stats = history.stats(workspace, _DAYS)
    # Injections are frequent, and would push the rare objections off the page.
    rare = [act for act in stats.acts if act.kind in ("objection", "stop")][: _AT_A_GLANCE - 2]
    rest = [act for act in stats.acts if act.kind == "injection"][: _AT_A_GLANCE - len(rare)]
    values = {
        "total": sum(store.memories.count() for store in workspace.stores()),
        "days": _DAYS,
        "stats": stats,
        "corrections": _first(history.corrections(workspace, _AT_A_GLANCE + 1)),
        "candidates": _first(history.listing(workspace, None, "candidate", _AT_A_GLANCE + 1)),
        "lately": _spoken(workspace, rare + rest),
    }
    return Page("overview", values)


def search(workspace: Workspace, fields: Fields) -> Page:
    query, kind = fields.get("q", "").strip(), fields.get("kind")
    mode = one_of(MODES, fields.get("mode") or "precise", "mode")
    hits = recall.recall(workspace, query, mode, _HITS, kind=kind)
    values = {
        "query": query,
        "mode": mode,
        "kind": kind,
        "named": history.by_id(workspace, [query.strip("[]")]).values(),
        "hits": hits,
        "verdicts": recall.verdicts(workspace, query, hits),
        "telling": {name for hit in hits for name, part in hit.signals.items() if part},
        "strongest": max((part for hit in hits for part in hit.signals.values()), default=0),
    }
    return Page("search", values)


def memories(workspace: Workspace, fields: Fields) -> Page:
    kind = one_of(KINDS, fields["kind"], "kind") if fields.get("kind") else None
    state = one_of(_STATES, fields.get("state") or "active", "state")
    by_repeats = (kind, state) == ("correction", "active")

    def read(limit: int) -> list[Record]:
        if by_repeats:
            return history.corrections(workspace, limit)
        return history.listing(workspace, kind, state, limit)

    values = {"kind": kind, "state": state, "states": _STATES, "by_repeats": by_repeats}
    return Page("memories", values | {"sheet": _sheet(fields, read)})


def memory(workspace: Workspace, fields: Fields) -> Page:
    try:
        store, found = workspace.find(fields["id"])
    except InputError:
        return fault("this project has no memory with that id", 404)
    dossier = history.dossier(workspace, found.id)
    values = {
        "memory": found,
        "dossier": dossier,
        "successor": store.memories.successor(found),
        "dismissals": store.memories.dismissals(found.id),
        "drawing": graph.draw(store.memories, found),
        "is_editable": found.state in revise.EDITABLE,
    }
    return Page("memory", values)


def activity(workspace: Workspace, fields: Fields) -> Page:
    deed = one_of(_DEEDS, fields["deed"], "deed") if fields.get("deed") else None

    def read(limit: int) -> list[Act]:
        acts = workspace.activity().acts(limit=-1 if deed else limit)
        return [act for act in acts if deed in (None, act.kind)]

    sheet = _sheet(fields, read)
    return Page(
        "activity", {"deed": deed, "sheet": sheet, "lately": _spoken(workspace, sheet.items)}
    )


def journal(workspace: Workspace, fields: Fields) -> Page:
    session = fields.get("session")
    sheet = _sheet(fields, lambda limit: history.log(workspace, limit, session))
    return Page("journal", {"session": session, "sheet": sheet})


def fault(message: str, status: int) -> Page:
    return Page("fault", {"message": message, "status": status}, status)


def _first(items: Sequence[Record]) -> Sheet:
    return Sheet(items[:_AT_A_GLANCE], 1, len(items) > _AT_A_GLANCE)


def _sheet(fields: Fields, read: Callable[[int], Sequence[Any]]) -> Sheet:
    page = fields.get("page") or "1"
    if not (page.isdecimal() and len(page) < 7 and int(page) > 0):
        raise InputError("the page must be a whole number from 1 to 999,999")
    end = int(page) * _A_PAGE
    items = read(end + 1)
    return Sheet(items[end - _A_PAGE : end], int(page), len(items) > end)


def _spoken(workspace: Workspace, acts: Sequence[Act]) -> list[Spoken]:
    known = history.by_id(workspace, [id for act in acts for id in act.memories])

    def is_dismissed(memory: Record, act: Act) -> bool:
        dismissals = workspace.store(memory.scope).memories.dismissals
        return act.kind == "objection" and act.trigger in dismissals(memory.id)

    spoken = []
    for act in acts:
        memories = [known[id] for id in act.memories if id in known]
        spoken.append(Spoken(act, memories, {m.id for m in memories if is_dismissed(m, act)}))
    return spoken
