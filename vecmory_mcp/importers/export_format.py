"""vecmory's own format: JSON Lines, one memory a line, in an order that diffs well."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict, astuple, dataclass, replace
from pathlib import Path
from typing import Any

from vecmory_mcp import clock, limits, records, render
from vecmory_mcp.admission import drafts
from vecmory_mcp.dead_ends.evidence import Evidence
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers import json_items, rule_files
from vecmory_mcp.importers.json_items import Fields, required
from vecmory_mcp.importers.progress import progress
from vecmory_mcp.places.paths import checked_paths
from vecmory_mcp.records import Draft, Record, Relation, Saying, Scope, Source, State, one_of
from vecmory_mcp.store.store import Store
from vecmory_mcp.workspace import Workspace

VERSION = 1

_SHARED: tuple[State, ...] = ("active", "superseded", "expired", "archived")
_WRITTEN: tuple[State, ...] = ("active", "archived")
_FIELDS = ("id", "text", "kind", "source", "scope", "created_at")
_LABELS = ("ref", "key", *records.GUARD_FIELDS)
_OF_OTHER_TOOLS = frozenset(
    {"memory", "memories", "results", "content", "entities", "observations", "relationtype"}
)
_OWN_ID = re.compile("[a-z0-9]{10}")  # too short to be a secret, so it needs no search for one
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029]")  # JSON allows them; terminals and diffs do not


@dataclass(frozen=True)
class Edge:
    relation: Relation
    target: str
    at: str | None


@dataclass(frozen=True)
class Line:
    place: str
    draft: Draft
    source: Source
    scope: Scope
    links: list[Edge]
    wordings: list[Saying]


def export(workspace: Workspace, *, with_user: bool) -> Iterator[str]:
    """With `with_user` it is the person's own backup. Without, it is fit to hand over."""
    yield json.dumps({"format": "vecmory", "version": VERSION})
    for store in workspace.stores():
        if with_user or store.scope == "project":
            with store.snapshot():
                known = _ever_in_force(store)
                chosen = [memory for memory in known if with_user or not _is_personal(memory)]
                yield from map(_written, _exported(store, chosen, with_words=with_user))
            if left_out := len(known) - len(chosen):
                workspace.notice(
                    f"left out {render.memories(left_out)} that only you may see; "
                    "for a backup of your own, add --include-user"
                )


def read(path: Path) -> list[Line]:
    lines, room = [], json_items.Room()
    is_export = False
    with progress(None, "lines read") as bar:
        for place, fields in json_items.read(path):
            with json_items.at(place):
                if "text" in fields:
                    lines.append(line := _line(place, fields, is_export))
                    room.take("".join([line.draft.text, *(w.text for w in line.wordings)]))
                else:
                    _check_header(fields)
                    is_export = True
            bar.update()
    return lines


def _check_header(fields: Fields) -> None:
    if not _OF_OTHER_TOOLS.isdisjoint(fields):
        raise InputError("this is another tool's export, which `vecmory import mem0` reads")
    is_ours = str(fields.get("format")).strip().lower() == "vecmory" or set(fields) == {"version"}
    if not is_ours:
        raise InputError("`text` is missing")
    if not re.fullmatch(rf"{VERSION}(\.0+)?", str(required(fields, "version")).strip()):
        raise InputError(f"this vecmory reads only version {VERSION}; upgrade it")


def _ever_in_force(store: Store) -> list[Record]:
    # An expired candidate looks like any expired memory, but nobody ever saw it.
    candidates = {candidate.id for candidate in store.memories.unaccepted()}
    return [m for m in store.memories.everything() if m.state in _SHARED and m.id not in candidates]


def _is_personal(memory: Record) -> bool:
    return memory.private or rule_files.is_personal(memory)


def _exported(store: Store, memories: list[Record], *, with_words: bool) -> Iterator[Fields]:
    shared = {memory.id: memory for memory in memories}
    edges: dict[str, list[Edge]] = {}
    for link, at in store.links.dated().items():
        if link.source in shared and link.target in shared:
            edges.setdefault(link.source, []).append(Edge(link.relation, link.target, at))
    replaced = {e.target for own in edges.values() for e in own if e.relation == "supersedes"}
    for memory in memories:
        sayings = store.sayings.of(memory.id)
        if not with_words:  # that it was said again is enough to count the repeats
            sayings = [replace(saying, text=memory.text) for saying in sayings]
        yield {
            **{name: getattr(memory, name) for name in (*_FIELDS, *_LABELS, "expires")},
            "paths": memory.paths,
            "private": memory.private,
            "evidence": store.memories.evidence(memory.id),
            "state": "archived" if _is_put_away(memory, replaced) else None,
            "links": [asdict(edge) for edge in sorted(edges.get(memory.id, []), key=astuple)],
            "wordings": [asdict(saying) for saying in sayings],
        }


def _is_put_away(memory: Record, replaced: set[str]) -> bool:
    """Without its replacement in the file, a superseded memory would come back to life."""
    return memory.state in ("archived", "superseded") and memory.id not in replaced


def _written(fields: Fields) -> str:
    line = json.dumps({name: value for name, value in fields.items() if value}, ensure_ascii=False)
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", line)


def _line(place: str, fields: Fields, is_export: bool) -> Line:
    draft = Draft(
        required(fields, "text"),
        one_of(records.KINDS, fields.get("kind", "fact"), "kind"),
        id=_id(fields["id"]) if "id" in fields else None,
        created_at=_time(fields.get("createdat")),
        expires=_time(fields.get("expires"), end_of_day=True),
        state=one_of(_WRITTEN, fields.get("state", "active"), "state"),
        paths=checked_paths(fields.get("paths")),
        private=fields.get("private") is True,
        evidence=_evidence(fields.get("evidence")),
        **{
            name: fields[key]
            for name in _LABELS
            if fields.get(key := name.replace("_", "")) is not None
        },
    )
    return Line(
        place,
        drafts.cleaned(draft, was_stored=is_export),
        one_of(records.SOURCES, fields.get("source", "import"), "source"),
        one_of(records.SCOPES, fields.get("scope", "project"), "scope"),
        [_edge(link, draft.created_at) for link in _listed(fields, "links")],
        [_saying(wording) for wording in _listed(fields, "wordings")],
    )


def _evidence(value: Any) -> str | None:
    """Encoded anew, which redacts it. Another tool's field of this name is passed over."""
    if not isinstance(value, str) or not (evidence := Evidence.decode(value)):
        return None
    limits.check("`evidence`", len(value), limits.QUERY)
    return evidence.encode()


def _edge(fields: Fields, default_time: str | None) -> Edge:
    return Edge(
        one_of(records.RELATIONS, required(fields, "relation"), "relation"),
        _id(required(fields, "target")),
        _time(fields.get("at")) or default_time,
    )


def _saying(fields: Fields) -> Saying:
    return Saying(
        drafts.cleaned(Draft(required(fields, "text"))).text,
        one_of(records.SOURCES, required(fields, "source"), "source"),
        drafts.clean_text(str(required(fields, "occasion")))[: limits.LABEL],
        clock.parse(required(fields, "at")),
    )


def _listed(fields: Fields, name: str) -> list[Fields]:
    return [json_items.fields_of(item) for item in json_items.listed(fields, name)]


def _time(value: Any, *, end_of_day: bool = False) -> str | None:
    return clock.parse(value, end_of_day=end_of_day) if value else None


def _id(value: Any) -> str:
    id = value.strip() if isinstance(value, str) else ""
    if _OWN_ID.fullmatch(id):
        return id
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", id, re.ASCII) or drafts.clean_text(id) != id:
        raise InputError("an id is a string of up to 64 letters, digits and dashes, and no secret")
    return id.lower()
