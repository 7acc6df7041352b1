"""vecmory's own format: JSON Lines, one memory a line, in an order that diffs well."""

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from vecmory_mcp import clock, limits, textfiles
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers.run import Run, progress
from vecmory_mcp.memory import curate, remember
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import (
    KINDS,
    RELATIONS,
    SCOPES,
    SOURCES,
    Draft,
    Link,
    Saying,
    Scope,
    Source,
    State,
    one_of,
)  # fmt: skip
from vecmory_mcp.store.edit import Edit
from vecmory_mcp.store.store import Store

VERSION = 1
_SHARED: tuple[State, ...] = ("active", "superseded", "expired", "archived")
_OPTIONAL = ("ref", "key", "expires", "avoid", "unless")


@dataclass(frozen=True)
class _Line:
    place: str
    id: str
    draft: Draft
    source: Source
    scope: Scope
    links: dict[Link, str]
    wordings: list[Saying]


def export(workspace: Workspace, *, with_user: bool) -> Iterator[str]:
    """Everything but what was forgotten, reverted or is only a candidate."""
    yield json.dumps({"format": "vecmory", "version": VERSION})
    for store in workspace.stores():
        if with_user or store.scope == "project":
            with store.db.transaction(writing=False):
                yield from _exported(store)


def import_jsonl(run: Run, path: Path, *, restore: bool) -> None:
    """All of a file or none of it. Only a restore may claim a source or write to user scope."""
    lines = _read(path) if restore else [_as_imported(line) for line in _read(path)]
    workspace = run.workspace
    with ExitStack() as stack, progress(len(lines), "memories") as bar:
        for scope in sorted({line.scope for line in lines}):
            store = workspace.store(scope)
            edits = stack.enter_context(curate.watching_corrections(workspace, store))
            edits.append(edit := stack.enter_context(store.edit("import", run.actor)))
            own = [line for line in lines if line.scope == scope]
            ids = {}
            with_history = {
                end
                for line in own
                for link in line.links
                if link.relation == "supersedes"
                for end in (link.source, link.target)
            }
            for line in own:
                ids[line.id] = _put(run, store, edit, line, merges=line.id not in with_history)
                bar.update()
            for line in own:
                _link(run, store, edit, line, ids)
            for key in {line.draft.key for line in own if line.draft.key}:
                keyed = sorted(store.memories.by_key(key), key=lambda memory: memory.created_at)
                for earlier in keyed[:-1]:
                    edit.link(Link(keyed[-1].id, "supersedes", earlier.id))


def _exported(store: Store) -> Iterator[str]:
    memories = {m.id: m for m in store.memories.everything() if m.state in _SHARED}
    links: dict[str, list[dict[str, str]]] = {}
    replaced = set()
    for link, at in sorted(store.memories.dated_links().items(), key=lambda pair: str(pair[0])):
        if link.source in memories and link.target in memories:
            entry = {"relation": link.relation, "target": link.target, "at": at}
            links.setdefault(link.source, []).append(entry)
            replaced |= {link.target} if link.relation == "supersedes" else set()
    for memory in memories.values():
        fields = asdict(memory)
        del fields["repeats"]  # it follows from the wordings
        # Without its replacement in the file, a superseded memory would come back to life.
        is_stranded = memory.state == "superseded" and memory.id not in replaced
        fields["state"] = "archived" if is_stranded or memory.state == "archived" else None
        fields["links"] = links.get(memory.id)
        fields["wordings"] = [asdict(saying) for saying in store.memories.sayings(memory.id)]
        line = json.dumps({k: v for k, v in fields.items() if v}, ensure_ascii=False)
        yield re.sub("[\x7f-\x9f\u2028\u2029]", lambda c: f"\\u{ord(c[0]):04x}", line)


def _read(path: Path) -> list[_Line]:
    lines = []
    for number, value in textfiles.json_values(textfiles.read(path), str(path)):
        place = f"{path}, line {number}"
        try:
            fields = _fields(value)
            if "text" in fields or "version" not in fields:
                lines.append(_parse(place, fields))
            elif fields["version"] != VERSION:
                raise InputError(
                    f"this vecmory reads version {VERSION}; upgrade it for a newer one"
                )
        except KeyError as error:
            raise InputError(f"{place}: {error} is missing; nothing was imported") from None
        except InputError as error:
            raise InputError(f"{place}: {error}; nothing was imported") from None
    return lines


def _parse(place: str, fields: dict[str, Any]) -> _Line:
    text = fields["text"]
    given = {name: fields.get(name) for name in _OPTIONAL}
    given["expires"] = given["expires"] and clock.parse(given["expires"], end_of_day=True)
    id = _id(fields["id"]) if "id" in fields else None
    created_at = clock.parse(fields["created_at"]) if fields.get("created_at") else clock.now()
    kind = one_of(KINDS, fields.get("kind", "fact"), "kind")
    states: tuple[State, ...] = ("active", "archived")
    state = one_of(states, fields.get("state", "active"), "state")
    draft = remember.cleaned(Draft(text, kind, id=id, created_at=created_at, state=state, **given))
    name = id or place
    return _Line(
        place,
        name,
        draft,
        one_of(SOURCES, fields.get("source", "import"), "source"),
        one_of(SCOPES, fields.get("scope", "project"), "scope"),
        {
            Link(name, one_of(RELATIONS, link["relation"], "relation"), _id(link["target"])):
            clock.parse(link.get("at") or created_at)
            for link in _listed(fields, "links")
        },
        [
            Saying(
                remember.cleaned(Draft(wording["text"])).text,
                one_of(SOURCES, wording["source"], "source"),
                remember.clean_text(str(wording["occasion"])[: limits.LABEL]),
                clock.parse(wording["at"]),
            )
            for wording in _listed(fields, "wordings")
        ],
    )  # fmt: skip


def _as_imported(line: _Line) -> _Line:
    wordings = [w if w.source == "agent" else replace(w, source="import") for w in line.wordings]
    return replace(line, source="import", scope="project", wordings=wordings)


def _put(run: Run, store: Store, edit: Edit, line: _Line, *, merges: bool) -> str | None:
    """The id that a line has here, or None if it was purged here.

    `merges`: the same text under another id is the same memory. Not so for one of several
    versions, as "use npm" may come before and after "use pnpm".
    """
    draft = line.draft
    same_text = store.memories.by_text(draft.text)
    known = store.memories.get(line.id)
    if run.is_purged(draft.text) or (known and known.state == "purged"):
        return None
    if known is None and merges:
        alike = (
            m for m in same_text if (m.kind, m.ref, m.key) == (draft.kind, draft.ref, draft.key)
        )
        known = next((m for m in alike if m.state in ("active", "forgotten")), None)
    if known and known.state == "reverted":
        edit.set(known.id, state=draft.state)
    is_new = known is None or known.state == "reverted"
    run.added, run.known = run.added + is_new, run.known + (not is_new)
    id = known.id if known else edit.add(draft, line.source)
    for wording in line.wordings:
        if not run.is_purged(wording.text):
            edit.say(id, wording)
    return id


def _link(run: Run, store: Store, edit: Edit, line: _Line, ids: dict[str, str | None]) -> None:
    source = ids[line.id]
    try:
        for link, at in line.links.items():
            target = ids.get(link.target, link.target)
            if target and not store.memories.get(target):
                raise InputError(f"its link leads to {target}, which is not in the file or here")
            if source and target and source != target:
                run.linked += edit.link(Link(source, link.relation, target), at)
            elif target and not source and link.relation == "supersedes":
                edit.set(target, state="archived")
    except InputError as error:
        raise InputError(f"{line.place}: {error}; nothing was imported") from None


def _fields(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError("a JSON object was expected")
    return {name.lower(): item for name, item in value.items() if item is not None}


def _listed(fields: dict[str, Any], name: str) -> list[dict[str, Any]]:
    if not isinstance(items := fields.get(name, []), list):
        raise InputError(f"`{name}` must be a list")
    return [_fields(item) for item in items]


def _id(value: Any) -> str:
    if not (isinstance(value, str) and re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", value, re.ASCII)):
        raise InputError(f"{str(value)[:40]!r} is not a memory's id")
    return value.lower()
