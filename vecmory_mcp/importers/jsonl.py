"""Merges an export into the stores: all of it or none."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from vecmory_mcp import clock
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers import effects, export_format, json_items
from vecmory_mcp.importers.export_format import Line
from vecmory_mcp.importers.run import Run, progress
from vecmory_mcp.memory import curate
from vecmory_mcp.records import Draft, Link, Record
from vecmory_mcp.store.edit import Edit
from vecmory_mcp.store.store import Store


def import_jsonl(run: Run, path: Path, *, restore: bool) -> None:
    """Only a restore may claim a source or write to user scope."""
    lines = export_format.read(path)
    if not restore:
        now = clock.now()
        lines = [_as_imported(line, now) for line in lines]
    with ExitStack() as transactions:
        for scope in sorted({line.scope for line in lines}):
            store = run.workspace.store(scope)
            watched = transactions.enter_context(curate.watching_corrections(run.workspace, store))
            edit = transactions.enter_context(store.edit("import", run.actor))
            watched.append(edit)
            _Merge(run, store, edit, [line for line in lines if line.scope == scope]).apply()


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


class _Merge:
    def __init__(self, run: Run, store: Store, edit: Edit, lines: list[Line]) -> None:
        self._run, self._store, self._edit, self._lines = run, store, edit, lines
        self._taken = {line.draft.id for line in lines}
        """Ids that stand for one line, so that no other line with the same text merges in."""
        self._arrived: list[str] = []
        self._replaced: list[tuple[Record, str]] = []
        """Each memory that was in force here, with the id of what supersedes it."""
        self._replaced_at = {
            link.target: link.at
            for line in lines
            for link in line.links
            if link.relation == "supersedes"
        }

    def apply(self) -> None:
        ids = []
        with progress(len(self._lines), "memories") as bar:
            for line in self._lines:
                ids.append(self._put(line))
                bar.update()
        here = {line.draft.id: id for line, id in zip(self._lines, ids, strict=True)}
        for line, id in zip(self._lines, ids, strict=True):
            with json_items.at(line.place):
                self._link(line, id, here)
        for key in sorted({line.draft.key for line in self._lines if line.draft.key}):
            self._settle(key)
        self._tell()

    def _tell(self) -> None:
        memories, arrived = self._store.memories, set(self._arrived)
        for id in self._arrived:
            effects.tell_guard(self._run, memories.get(id))
        for older, newer in self._replaced:
            if older.id not in arrived:
                effects.tell_replaced(self._run, older, memories.get(newer))

    def _put(self, line: Line) -> str | None:
        """The id that a line has here, or None if it stays out."""
        draft = line.draft
        known = self._store.memories.get(draft.id or "") or self._twin(draft)
        is_new = known is None or known.state == "reverted"
        if (is_new and self._stays_out(draft)) or (known and known.state == "purged"):
            self._run.known += 1
            return None
        id = known.id if known else self._edit.add(draft, line.source)
        if is_new:
            self._edit.set(id, state=draft.state, source=line.source)
            self._arrived.append(id)
            self._run.added += 1
        else:
            self._run.known += 1
        if known and known.id == draft.id and known.text != draft.text:
            self._run.workspace.notice(
                f"{line.place}: [{id}] has other words here, and keeps them; "
                "to change a text, add a line that supersedes it"
            )
        for wording in line.wordings:
            if "purged" not in self._run.states_of(wording.text):
                self._edit.say(id, wording)
        return id

    def _stays_out(self, draft: Draft) -> bool:
        others = (store for store in self._run.workspace.stores() if store is not self._store)
        in_other_scope = (store.memories.get(draft.id or "") for store in others)
        if any(memory and memory.state != "reverted" for memory in in_other_scope):
            return True
        return self._run.is_unwanted(draft.text)

    def _twin(self, draft: Draft) -> Record | None:
        """The same memory under another id, as when two people stored the same words."""
        for memory in self._store.memories.by_text(draft.text):
            is_alike = (memory.kind, memory.ref, memory.key) == (draft.kind, draft.ref, draft.key)
            if not is_alike or memory.state in ("reverted", "candidate"):
                continue
            if draft.id is None:
                return memory
            if memory.id not in self._taken and self._overlap(memory, draft):
                self._taken.add(memory.id)
                return memory
        return None

    def _overlap(self, memory: Record, draft: Draft) -> bool:
        """Whether both held at one time: "use npm" may come before and after "use pnpm"."""
        ends = [memory.expires]
        if memory.state == "superseded" and (successor := self._store.memories.successor(memory)):
            ends.append(successor.created_at)
        line_ends = [draft.expires, self._replaced_at.get(draft.id or "")]
        return all(end >= (draft.created_at or "") for end in ends if end) and all(
            end >= memory.created_at for end in line_ends if end
        )

    def _link(self, line: Line, source: str | None, here: dict[str | None, str | None]) -> None:
        for link in line.links:
            if (id := here.get(link.target, link.target)) is None:
                continue
            if not (target := self._store.memories.get(id)):
                raise InputError(f"its link leads to {id}, which is neither in the file nor here")
            if source and source != id:
                self._run.linked += self._edit.link(Link(source, link.relation, id), link.at)
                if link.relation == "supersedes" and target.state == "active":
                    self._replaced.append((target, source))
            elif not source and link.relation == "supersedes":
                self._run.archive(self._edit, [target])  # outdated, though its successor stays out

    def _settle(self, key: str) -> None:
        """The latest holds a key, but an import does not take one from a memory made here."""
        keyed = self._store.memories.by_key(key)
        own = [m for m in keyed if m.source != "import" and m.state == "active"]
        holder = next(iter(own + keyed), None)
        for other in keyed:
            if holder is None or other is holder:
                continue
            self._edit.link(Link(holder.id, "supersedes", other.id))
            if own and other.source == "import":
                effects.tell_kept(self._run, holder, other)
            elif other.state == "active":
                self._replaced.append((other, holder.id))
