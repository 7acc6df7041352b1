"""Merges an export into the stores: all of it or none."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from vecmory_mcp import clock
from vecmory_mcp.admission import Admission, Matches, admit
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers import effects, export_format, json_items, policies
from vecmory_mcp.importers.export_format import Edge, Line
from vecmory_mcp.importers.progress import progress
from vecmory_mcp.importers.run import Run
from vecmory_mcp.memory import curate
from vecmory_mcp.records import Draft, Link, Record, Scope, new_id
from vecmory_mcp.store import operations
from vecmory_mcp.store.operations import Operation, Written
from vecmory_mcp.store.store import Store
from vecmory_mcp.workspace import lookup


def import_jsonl(run: Run, path: Path, *, restore: bool) -> None:
    """Only a restore may claim a source or write to user scope."""
    lines = export_format.read(path)
    if not restore:
        now = clock.now()
        lines = [_as_imported(line, now) for line in lines]
    for store, written in _merged(run, lines, sorted({line.scope for line in lines})):
        curate.tell_of_retired_corrections(run.workspace, store, written)


def _merged(run: Run, lines: list[Line], scopes: list[Scope]) -> list[tuple[Store, Written]]:
    """Each further scope is written while the first is still open, so a fault undoes them all."""
    if not scopes:
        return []
    store, further = run.workspace.store(scopes[0]), []

    def merging() -> Iterator[Operation]:
        yield from _Merge(run, store, [line for line in lines if line.scope == store.scope]).all()
        further.extend(_merged(run, lines, scopes[1:]))

    written = store.apply("import", run.actor, merging())
    return [(store, written), *further]


def _as_imported(line: Line, now: str) -> Line:
    """A date in the future would make it the newest memory for good."""
    created = line.draft.created_at
    wordings = [
        replace(w, source="agent" if w.source == "agent" else "import", at=min(w.at, now))
        for w in line.wordings
    ]
    return replace(
        line,
        draft=replace(line.draft, created_at=created and min(created, now)),
        source="import",
        scope="project",
        links=[replace(link, at=min(link.at or now, now)) for link in line.links],
        wordings=wordings,
    )


def _with_id(stores: list[Store], id: str) -> list[Record]:
    return [memory for store in stores if id and (memory := store.memories.get(id))]


class _Merge:
    def __init__(self, run: Run, store: Store, lines: list[Line]) -> None:
        self._run, self._store, self._lines = run, store, lines
        self._taken = {line.draft.id for line in lines}
        """Ids that stand for one line, so that no other line with the same text merges in."""
        self._others = [other for other in run.workspace.stores() if other is not store]
        self._arrived: set[str] = set()
        self._guarded: list[str] = []
        """Those of the arrived that may stop or check something."""
        self._replaced: list[tuple[Record, str]] = []
        """Each memory that was in force here, with the id of what supersedes it."""
        self._replaced_at = {
            link.target: link.at
            for line in lines
            for link in line.links
            if link.relation == "supersedes"
        }

    def all(self) -> Iterator[Operation]:
        ids: list[str | None] = []
        with progress(len(self._lines), "memories") as bar:
            for line in self._lines:
                admission = self._admit(line.draft)
                ids.append(None if admission.outcome == "refused" else admission.id)
                yield from self._putting(line, admission)
                bar.update()
        here = {line.draft.id: id for line, id in zip(self._lines, ids, strict=True)}
        with progress(sum(len(line.links) for line in self._lines), "links") as bar:
            for line, id in zip(self._lines, ids, strict=True):
                for edge in line.links:
                    with json_items.at(line.place):
                        linking = self._linking(id, edge, here.get(edge.target, edge.target))
                    yield from linking
                    bar.update()
        for key in sorted({line.draft.key for line in self._lines if line.draft.key}):
            yield from self._settling(key)
        self._tell()

    def _tell(self) -> None:
        memories = self._store.memories
        for id in self._guarded:
            effects.tell_guard(self._run, memories.get(id))
        for older, newer in self._replaced:
            if older.id not in self._arrived:
                effects.tell_replaced(self._run, older, memories.get(newer))

    def _admit(self, draft: Draft) -> Admission:
        store, id = self._store, draft.id or ""
        same_text = store.memories.by_text(draft.text)
        free = [
            m for m in same_text if not id or (m.id not in self._taken and self._overlap(m, draft))
        ]
        matches = Matches(
            named=_with_id([store], id),
            same_text=free,
            precedents=same_text
            + [m for s in self._others for m in s.memories.by_text(draft.text)],
        )
        policy = policies.export()
        if any(memory.state != "reverted" for memory in _with_id(self._others, id)):
            policy = replace(policy, adds=False, revives=())
        admission = admit(draft if id else replace(draft, id=new_id()), matches, policy)
        if id and admission.memory:
            self._taken.add(admission.memory.id)
        return admission

    def _putting(self, line: Line, admission: Admission) -> Iterator[Operation]:
        draft, known = line.draft, admission.memory
        if admission.outcome in ("known", "refused"):
            self._run.known += 1
        else:
            self._run.added += 1
            self._arrived.add(admission.id)
            if known or draft.kind == "correction":
                self._guarded.append(admission.id)
        if admission.outcome == "refused":
            return
        if admission.outcome == "new":
            yield operations.add(admission.draft, line.source)
        elif admission.outcome == "revived":
            yield operations.change(admission.id, "state", draft.state)
            yield operations.change(admission.id, "source", line.source)
        if known and known.id == draft.id and known.text != draft.text:
            self._run.workspace.notice(
                f"{line.place}: [{known.id}] has other words here, and keeps them; "
                "to change a text, add a line that supersedes it"
            )
        for wording in line.wordings:
            same = lookup.by_text(self._run.workspace, wording.text)
            if all(memory.state != "purged" for memory in same):
                yield operations.say(admission.id, wording)

    def _overlap(self, memory: Record, draft: Draft) -> bool:
        """Whether both held at one time: "use npm" may come before and after "use pnpm"."""
        ends = [memory.expires]
        if memory.state == "superseded" and (successor := self._store.memories.successor(memory)):
            ends.append(successor.created_at)
        line_ends = [draft.expires, self._replaced_at.get(draft.id or "")]
        return all(end >= (draft.created_at or "") for end in ends if end) and all(
            end >= memory.created_at for end in line_ends if end
        )

    def _linking(self, source: str | None, edge: Edge, id: str | None) -> list[Operation]:
        """For one link of a line, with both ends as they are called here."""
        memories = self._store.memories
        if id is None or id == source:
            return []
        if not (target := memories.get(id)):
            raise InputError(f"its link leads to {id}, which is neither in the file nor here")
        if source is None:  # what it replaced is outdated, though it stays out itself
            return list(self._run.archiving([target])) if edge.relation == "supersedes" else []
        link = Link(source, edge.relation, id)
        self._store.links.check(link)
        self._run.linked += not self._store.links.has(link)
        if edge.relation == "supersedes" and target.state == "active":
            self._replaced.append((target, source))
        return [operations.link(link, edge.at)]

    def _settling(self, key: str) -> Iterator[Operation]:
        """The latest holds a key, but an import does not take one from a memory made here."""
        keyed = self._store.memories.by_key(key)
        own = [m for m in keyed if m.source != "import" and m.state == "active"]
        holder = next(iter(own + keyed), None)
        for other in keyed:
            if holder is None or other is holder:
                continue
            yield operations.supersede(holder.id, other.id)
            if own and other.source == "import":
                effects.tell_kept(self._run, holder, other)
            elif other.state == "active":
                self._replaced.append((other, holder.id))
