"""Storing memories."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from vecmory_mcp import clock, limits, redaction, render
from vecmory_mcp.errors import InputError
from vecmory_mcp.guards import checks
from vecmory_mcp.memory import corrections, curate
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import KINDS, RELATIONS, SCOPES, Actor, Draft, Link, Record, Saying, one_of
from vecmory_mcp.store.edit import Edit
from vecmory_mcp.store.store import Store

if TYPE_CHECKING:
    from vecmory_mcp.search.matrix import Floats

_CLOSE = 0.45  # on the scale of `Searcher.closeness`; it only decides what a reply mentions
_MOST_CLOSE = 3


@dataclass(frozen=True)
class Request:
    draft: Draft
    supersedes: tuple[str, ...] = ()

    @classmethod
    def checked(
        cls,
        text: str,
        kind: str = "fact",
        *,
        supersedes: str | Sequence[str] | None = None,
        expires: clock.When | None = None,
        key: str | None = None,
        avoid: str | None = None,
        unless: str | None = None,
    ) -> "Request":
        draft = Draft(
            text,
            one_of(KINDS, kind, "kind"),
            key=key,
            expires=clock.parse(expires, end_of_day=True) if expires else None,
            avoid=avoid,
            unless=unless,
        )
        older = supersedes if isinstance(supersedes, list | tuple) else [supersedes]
        if not all(isinstance(id, str | None) for id in older):
            raise InputError("`supersedes` must be a memory's id, or a list of ids")
        return cls(cleaned(draft), tuple(str(id) for id in older if id))


@dataclass(frozen=True)
class Remembered:
    memory: Record
    is_new: bool
    superseded: tuple[str, ...]
    former_avoid: str | None
    vector: "Floats | None" = None


def cleaned(draft: Draft, *, was_stored: bool = False) -> Draft:
    """A draft within the limits and free of secrets. Nothing is stored without passing here.

    A guard that `was_stored` before, as in an export, stays as it is if it would now be refused.
    """
    if not isinstance(draft.text, str):
        raise InputError("a memory's text must be a string")
    limits.check("the text", len(draft.text), limits.TEXT)
    text = render.without_label(clean_text(draft.text))
    if not has_substance(text):
        raise InputError("there is nothing to remember: the text is empty, or all of it is private")
    key, avoid, unless, ref = (_label(draft, name) for name in ("key", "avoid", "unless", "ref"))
    if avoid and draft.kind != "correction":
        raise InputError("only a correction can have `avoid`; give it the kind correction")
    if unless and not avoid:
        raise InputError("`unless` is an exception to `avoid`; give both")
    if avoid and (not was_stored or checks.usable(text, avoid, unless)[0]):
        guard = checks.checked(text, avoid, unless)
        avoid, unless = guard.avoid, guard.unless
    return replace(draft, text=text, key=key, avoid=avoid, unless=unless, ref=ref)


def clean_text(text: str) -> str:
    storable = text.encode(errors="replace").decode().replace("\0", "").replace("\r\n", "\n")
    return redaction.redact(storable.lstrip("\ufeff")).strip()


def has_substance(text: str) -> bool:
    return bool(text.replace(redaction.MARK, "").strip())


def remember(
    workspace: Workspace,
    requests: Sequence[Request],
    scope: str = "project",
    links: Sequence[tuple[str, str, str]] = (),
) -> list[Remembered]:
    """Store all of the requests and links or none. A link may name the first request as `$1`."""
    limits.check("the batch", len(requests), limits.BATCH, "memories")
    limits.check("the batch", len(links), limits.BATCH, "links")
    store = workspace.store(one_of(SCOPES, scope, "scope"))
    # The slow work comes first, so that other writers wait only for the writing.
    searcher = workspace.searcher()
    vectors = searcher.embed([request.draft.text for request in requests])
    twins = [
        corrections.twin(workspace, searcher, store.scope, request.draft.text, vector)
        if request.draft.kind == "correction" and not request.supersedes
        else None
        for request, vector in zip(requests, vectors, strict=True)
    ]
    with curate.watching_corrections(workspace, store) as edits, store.db.transaction():
        results = []
        for request, vector, twin in zip(requests, vectors, twins, strict=True):
            with store.edit("remember", workspace.actor) as edit:
                edits.append(edit)
                size = store.memories.size()
                result = _store(workspace, edit, store, request, twin)
                results.append(replace(result, vector=vector))
                if store.memories.size() > size and vector is not None and searcher.embedder:
                    _keep_vector(store, searcher.embedder.spec.id, size + 1, vector)
        with store.edit("link", workspace.actor) as edit:
            edits.append(edit)
            for source, relation, target in links:
                ends = [_end(workspace, store, results, end) for end in (source, target)]
                edit.link(Link(ends[0], one_of(RELATIONS, relation, "relation"), ends[1]))
    return results


def outcome(workspace: Workspace, result: Remembered, batch: Sequence[Remembered]) -> list[str]:
    """What was stored, and the close memories that it might replace."""
    from vecmory_mcp.search.searcher import Among

    memory, stored = result.memory, {each.memory.id for each in batch}
    lines = [f"{'Remembered' if result.is_new else 'Already known:'} {render.line(memory, 200)}"]
    lines += [f"  It supersedes [{id}]." for id in result.superseded]
    if memory.avoid:
        lines.append(f"  {checks.promise(memory.text, memory.avoid, memory.unless)}")
    if result.former_avoid not in (None, memory.avoid):
        former = render.one_line(str(result.former_avoid))
        lines.append(f"  It no longer stops `{former}`; that needs a correction of its own.")
    if redaction.MARK in memory.text:
        lines.append("  A secret was left out of it.")
    alike = workspace.searcher().alike(memory.text, result.vector, Among())
    if close := [m for m, near in alike if m.id not in stored and (near or 0) >= _CLOSE]:
        lines.append("  Close to it; if it replaces one of them, link it with `supersedes`:")
        lines += [f"  - {render.line(other, 160)}" for other in close[:_MOST_CLOSE]]
    return lines


def _store(
    workspace: Workspace,
    edit: Edit,
    store: Store,
    request: Request,
    twin: Record | None,
) -> Remembered:
    draft, actor = request.draft, edit.actor
    if draft.kind == "correction" and not draft.avoid and actor.source == "human":
        avoid, unless = checks.implied(draft.text)
        draft = replace(draft, avoid=avoid, unless=unless)
    older = [curate.usable(workspace, id, store).id for id in request.supersedes]
    keyed = [memory.id for memory in store.memories.by_key(draft.key)] if draft.key else []
    known = _same(store, draft, actor) or (None if twin is None or twin.id in keyed else twin)
    if known is None:
        id = edit.add(draft)
    elif corrections.should_rephrase(known, draft.text, actor):
        id = corrections.rephrase(edit, store, known, draft)
    else:
        id = _merge(edit, store, known, draft)
    edit.say(id, Saying(draft.text, actor.source, _occasion(edit), edit.at))
    superseded = tuple(dict.fromkeys(other for other in older + keyed if other != id))
    for other in superseded:
        edit.link(Link(id, "supersedes", other))
    memory = store.memories.get(id)
    assert memory
    is_new = known is None or known.state != "active"
    return Remembered(memory, is_new, superseded, known.avoid if known else None)


def _same(store: Store, draft: Draft, actor: Actor) -> Record | None:
    """The memory with this text. One that was superseded is history, and is not revived."""
    for memory in store.memories.by_text(draft.text):
        same_kind = "fact" in (memory.kind, draft.kind) or memory.kind == draft.kind
        if (memory.kind, draft.kind, memory.source) == ("fact", "correction", "human"):
            same_kind = actor.source == "human"  # nobody else makes a rule in a person's name
        same_key = None in (memory.key, draft.key) or memory.key == draft.key
        if same_kind and same_key and memory.state in ("active", "candidate", "archived"):
            return memory
    return None


def _merge(edit: Edit, store: Store, known: Record, draft: Draft) -> str:
    """Add what is new to a known memory. An agent cannot weaken what a person said."""
    in_charge = edit.actor.source == "human" or not curate.is_persons(store, known)
    edit.set(known.id, state="active", key=known.key or draft.key)
    if known.kind == "fact":
        edit.set(known.id, kind=draft.kind)
    if edit.actor.source == "human":
        edit.set(known.id, source="human")
    if known.state == "candidate" or (draft.expires and in_charge):
        edit.set(known.id, expires=draft.expires)
    if known.state == "candidate" and known.kind == "correction" and not draft.avoid:
        avoid, unless = checks.implied(known.text)
        draft = replace(draft, avoid=avoid, unless=unless)
    if draft.avoid and (in_charge or not known.avoid):
        edit.set(known.id, avoid=draft.avoid, unless=draft.unless)
    return known.id


def _occasion(edit: Edit) -> str:
    """Each time counts for a person. An agent that repeats itself in a session adds nothing."""
    return edit.id if edit.actor.source == "human" else f"agent:{edit.actor.session or ''}"


def _keep_vector(store: Store, model: str, number: int, vector: "Floats") -> None:
    if number == 1:  # an empty store takes on whichever model comes first
        store.vectors.reset(model)
    store.vectors.append(model, number, [vector.tobytes()])


def _end(workspace: Workspace, store: Store, results: list[Remembered], name: str) -> str:
    if not (position := re.fullmatch(r"\$(\d{1,6})", name)):
        return curate.usable(workspace, name, store).id
    if not 1 <= int(position[1]) <= len(results):
        raise InputError(f"{name} names no memory of this call, which has $1 to ${len(results)}")
    return results[int(position[1]) - 1].memory.id


def _label(draft: Draft, name: str) -> str | None:
    value = getattr(draft, name)
    if value is None:
        return None
    if not isinstance(value, str):
        raise InputError(f"`{name}` must be a string")
    limits.check(f"`{name}`", len(value), limits.LABEL)
    return clean_text(value) or None
