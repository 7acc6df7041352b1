"""Merges an export into the stores: all of it or none."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from vecmory_mcp.errors import InputError
from vecmory_mcp.importers import export_format, json_items
from vecmory_mcp.importers.export_format import Line
from vecmory_mcp.importers.run import Run, progress
from vecmory_mcp.memory import curate
from vecmory_mcp.records import Draft, Link, Record
from vecmory_mcp.store.edit import Edit
from vecmory_mcp.store.store import Store


def import_jsonl(run: Run, path: Path, *, restore: bool) -> None:
    """Only a restore may claim a source or write to user scope."""
    lines = [line if restore else _as_imported(line) for line in export_format.read(path)]
    with ExitStack() as transactions:
        for scope in sorted({line.scope for line in lines}):
            store = run.workspace.store(scope)
            watched = transactions.enter_context(curate.watching_corrections(run.workspace, store))
            edit = transactions.enter_context(store.edit("import", run.actor))
            watched.append(edit)
            _Merge(run, store, edit, [line for line in lines if line.scope == scope]).apply()


def _as_imported(line: Line) -> Line:
    wordings = [w if w.source == "agent" else replace(w, source="import") for w in line.wordings]
    return replace(line, source="import", scope="project", wordings=wordings)


class _Merge:
    def __init__(self, run: Run, store: Store, edit: Edit, lines: list[Line]) -> None:
        self._run, self._store, self._edit, self._lines = run, store, edit, lines
        self._taken = {line.draft.id for line in lines}
        """Ids that stand for one line, so that no other line with the same text merges in."""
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
            self._keep_latest(key)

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
            elif not source and link.relation == "supersedes":
                self._run.archive(self._edit, [target])  # outdated, though its successor stays out

    def _keep_latest(self, key: str) -> None:
        keyed = sorted(self._store.memories.by_key(key), key=lambda memory: memory.created_at)
        for earlier in keyed[:-1]:
            self._edit.link(Link(keyed[-1].id, "supersedes", earlier.id))
