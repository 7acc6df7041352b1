"""What each page shows. Only a search loads the model."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, get_args

from vecmory_mcp.errors import InputError
from vecmory_mcp.memory import browse, curate, old_versions, recall
from vecmory_mcp.memory.purge import extent
from vecmory_mcp.places import staleness
from vecmory_mcp.records import KINDS, MODES, SOURCES, Record, State, one_of
from vecmory_mcp.store.activity import Act, ActKind
from vecmory_mcp.web import dead_ends, graph, journal
from vecmory_mcp.web.changes import PERSON
from vecmory_mcp.workspace import Workspace, lookup

Fields = Mapping[str, str]

_STATES: tuple[State, ...] = get_args(State)
_ACT_KINDS: tuple[ActKind, ...] = get_args(ActKind)
_AT_A_GLANCE = 6
_A_PAGE = 50
_HITS = 20
_OWN_ADDRESS = re.compile(r"/(?!/)[\w%/.~+=&?-]*", re.ASCII)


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
class Voice:
    """A memory that spoke, and the text that it answered."""

    memory: Record
    sentence: str
    is_dismissed: bool = False


@dataclass(frozen=True)
class Spoken:
    act: Act
    voices: list[Voice]


def search(workspace: Workspace, fields: Fields) -> Page:
    query, kind = fields.get("q", "").strip(), fields.get("kind")
    mode = one_of(MODES, fields.get("mode") or "precise", "mode")
    id = query.strip("[]")
    hits = recall.recall(
        workspace, query, mode, _HITS, kind=None if mode == "conversation" else kind
    )
    values = {
        "query": query,
        "mode": mode,
        "kind": kind,
        "named": lookup.by_id(workspace, [id, id.lower()]).values(),
        "is_logging": workspace.settings().conversation_log,
        "hits": hits,
        "gate_scores": recall.gate_scores(workspace, query, hits),
        "telling": {name for hit in hits for name, part in hit.signals.items() if part},
        "strongest": max((part for hit in hits for part in hit.signals.values()), default=0),
    }
    return Page("search", values)


def memories(workspace: Workspace, fields: Fields) -> Page:
    kind = one_of(KINDS, fields["kind"], "kind") if fields.get("kind") else None
    state = one_of(_STATES, fields.get("state") or "active", "state")
    only_stale = bool(fields.get("stale"))
    origin = fields.get("from", "")
    author = origin.removeprefix("author:") if origin.startswith("author:") else None
    source = one_of(SOURCES, origin, "from") if origin and author is None else None
    by_repeats = (kind, state) == ("correction", "active") and not (only_stale or origin)
    newest = partial(lookup.newest, workspace, kind, state, source=source, author=author)

    def read(start: int, end: int) -> list[Record]:
        if only_stale:
            placed = [id for store in workspace.stores() for id in store.memories.with_a_place()]
            return staleness.only_stale(workspace, newest(among=placed))[start:]
        if by_repeats:
            return lookup.corrections(workspace, end)[start:]
        return newest(end - start, offset=start)

    values = {"kind": kind, "state": state, "states": _STATES, "by_repeats": by_repeats}
    authors = {name for store in workspace.stores() for name in store.memories.authors()}
    origins = {"origin": origin, "authors": sorted(authors)}
    sheet = sheet_of(fields, read)
    if not only_stale:
        sheet = replace(sheet, items=staleness.marked(workspace, sheet.items))
    return Page("memories", {**values, **origins, "sheet": sheet, "only_stale": only_stale})


def thrown_away(workspace: Workspace, fields: Fields) -> Page:
    sheet = sheet_of(fields, partial(dead_ends.newest, workspace))
    return Page("dead_ends", {"sheet": sheet, "settings": workspace.settings()})


def failed_calls(workspace: Workspace, fields: Fields) -> Page:
    sheet = sheet_of(fields, lambda start, _: dead_ends.failed_calls(workspace)[start:])
    return Page("failed_calls", {"sheet": sheet, "settings": workspace.settings()})


def memory(workspace: Workspace, fields: Fields) -> Page:
    try:
        store, found = workspace.find(fields["id"])
    except InputError:
        return fault("this project has no memory with that id", 404)
    details = browse.of(workspace, found.id)
    values = {
        "memory": details.memory,
        "dead_end": next(iter(dead_ends.among(workspace, [details.memory])), None),
        "failed_call": dead_ends.failed_call(workspace, found),
        "settings": workspace.settings(),
        "current": old_versions.in_its_place(store, found),
        "branch": store.memories.branch(found.id),
        "details": details,
        "rows": journal.rows(workspace, reversed(details.history)),
        "successor": store.memories.successor(found),
        "dismissals": store.sayings.dismissals(found.id),
        "drawing": graph.draw(store, found),
        "is_editable": found.state in curate.EDITABLE,
    }
    return Page("memory", values)


def activity(workspace: Workspace, fields: Fields) -> Page:
    act_kind = one_of(_ACT_KINDS, fields["kind"], "kind") if fields.get("kind") else None

    def read(start: int, end: int) -> list[Act]:
        return workspace.activity().acts(limit=end, kind=act_kind)[start:]

    sheet = sheet_of(fields, read)
    return Page(
        "activity",
        {"act_kind": act_kind, "sheet": sheet, "lately": _spoken(workspace, sheet.items)},
    )


def changes(workspace: Workspace, fields: Fields) -> Page:
    session = fields.get("session")
    sheet = sheet_of(fields, lambda start, end: journal.latest(workspace, end, session)[start:])
    rows = journal.rows(workspace, sheet.items)
    return Page("journal", {"session": session, "sheet": sheet, "rows": rows})


def revert(workspace: Workspace, fields: Fields) -> Page:
    """Asks before a large revert."""
    name = fields.get("entry", "")
    entries = journal.named(workspace, name)
    if not entries:
        return fault("the journal has no such entry, session or import", 404)
    values = {
        "name": name,
        "summary": journal.summary(workspace, [name]),
        "rows": journal.rows(workspace, entries[:_AT_A_GLANCE]),
        "has_more": len(entries) > _AT_A_GLANCE and not entries[0].run,
        "is_import": entries[0].way == "import",
        "back": way_back(fields),
    }
    return Page("revert", values)


def purge(workspace: Workspace, fields: Fields) -> Page:
    """Asks before a purge, with what it would take."""
    store, memory = workspace.find(fields["id"])
    values = {"memory": memory, "current": old_versions.in_its_place(store, memory)}
    return Page("purge", values | {"extent": extent(workspace, PERSON, memory.id)})


def way_back(fields: Fields) -> str:
    """The page that a form was on, if it is one of ours."""
    back = fields.get("back", "")
    return back if _OWN_ADDRESS.fullmatch(back) else "/"


def fault(message: str, status: int) -> Page:
    return Page("fault", {"message": message, "status": status}, status)


def sheet_of(fields: Fields, read: Callable[[int, int], Sequence[Any]]) -> Sheet:
    """`read` gives the items from a start, at least as far as an end."""
    page = fields.get("page") or "1"
    if not (page.isdecimal() and len(page) < 7 and int(page) > 0):
        raise InputError("the page must be a whole number from 1 to 999,999")
    start = (int(page) - 1) * _A_PAGE
    items = read(start, start + _A_PAGE + 1)
    return Sheet(items[:_A_PAGE], int(page), len(items) > _A_PAGE)


def _spoken(workspace: Workspace, acts: Sequence[Act]) -> list[Spoken]:
    known = lookup.by_id(workspace, [id for act in acts for id in act.memories])

    def voice(memory: Record, sentence: str) -> Voice:
        current = curate.version_in_force(workspace, memory)
        dismissals = workspace.store(current.scope).sayings.dismissals(current.id)
        return Voice(current, sentence, is_dismissed=sentence in dismissals)

    spoken = []
    for act in acts:
        memories = [known[id] for id in act.memories if id in known]
        if act.kind == "objection":
            voices = [voice(memory, act.sentences[memory.id]) for memory in memories]
        else:
            voices = [Voice(memory, act.trigger) for memory in memories]
        spoken.append(Spoken(act, voices))
    return spoken
