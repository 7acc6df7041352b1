"""Atomic memories from CLAUDE.md, AGENTS.md, Cursor's and Copilot's rules and Claude's memory.

A memory's `ref` lists the files that hold it, by which a hook knows that its host loads it.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from vecmory_mcp import limits, textfiles, words
from vecmory_mcp.admission import Matches
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers import (
    claude_files,
    effects,
    front_matter,
    nested_rules,
    policies,
)
from vecmory_mcp.importers.run import Run, fitted
from vecmory_mcp.language import rule_block
from vecmory_mcp.language.rule_file import FRONT_MATTER
from vecmory_mcp.places import rule_sources
from vecmory_mcp.places.paths import checked_paths
from vecmory_mcp.project import main_checkout
from vecmory_mcp.records import Draft, Record, new_id
from vecmory_mcp.store import operations
from vecmory_mcp.store.operations import Operation

_LOADED_ON_REQUEST = (".mdc", ".instructions.md")  # unless their front matter says otherwise
_INCLUDERS = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "GEMINI.md")
_PERSONAL = re.compile(r"(?i)^\.\.\./|\.local\.mdc?$")


@dataclass(frozen=True)
class _File:
    name: str
    drafts: Sequence[Draft] = ()
    included_by: Sequence[str] = ()
    loaded_for: tuple[str, ...] | None = None
    """The globs for which a host loads it: empty if only on request, and None if always."""

    @property
    def names(self) -> set[str]:
        return {self.name, *self.included_by}


def import_rules(run: Run, named: Sequence[Path]) -> None:
    root, meta = run.workspace.project.root, run.store.meta
    paths = named or (_found(root) if run.is_asked_for else found_unasked(root))
    files = _read(run, paths, root)
    if not named:  # a file that was found last time and is gone now has lost all its rules
        now = {file.name: file.included_by for file in files}
        before = json.loads(meta.get(rule_sources.FOUND) or "{}")
        files += [_File(name, (), by) for name, by in before.items() if name not in now]
        meta.put(rule_sources.FOUND, json.dumps(before | now))
    if run.is_asked_for and not (files or paths):
        raise InputError(f"{root} has no CLAUDE.md, AGENTS.md or Cursor rules; name the files")
    _note_when_loaded(run, files)
    run.apply(_bringing_in_line(run, files))


def is_personal(memory: Record) -> bool:
    """Whether only files hold it that are the person's own: local ones, or outside the project."""
    names = homes(memory)
    return bool(names) and all(_PERSONAL.search(name) for name in names)


def homes(memory: Record) -> set[str]:
    """The files that it was imported from."""
    return _names(memory) if memory.source == "import" else set()


def _note_when_loaded(run: Run, files: list[_File]) -> None:
    sometimes = run.store.places.loaded_sometimes()
    for file in files:
        if file.loaded_for is None:
            sometimes.pop(file.name, None)
        else:
            sometimes[file.name] = list(file.loaded_for)
    run.store.places.keep_loaded_sometimes(sometimes)


def _bringing_in_line(run: Run, files: list[_File]) -> Iterator[Operation]:
    drafts: dict[str, Draft] = {}
    homes: dict[str, set[str]] = {}
    for file in files:
        for draft in file.drafts:
            if (digest := words.digest(draft.text)) not in drafts or draft.avoid:
                drafts[digest] = draft
            homes.setdefault(digest, set()).update(file.names)
    for memory in run.store.memories.newest(["fact", "correction"]):
        is_from_these = memory.source == "import" and _elsewhere(memory, files) != _names(memory)
        if is_from_these and words.digest(memory.text) not in drafts:
            if others := _elsewhere(memory, files):
                yield from _housing(run, memory, others)
            else:
                yield from run.archiving([memory])
    for digest, draft in drafts.items():
        yield from _putting(run, draft, homes[digest], files)


def _putting(run: Run, draft: Draft, names: set[str], files: list[_File]) -> Iterator[Operation]:
    matches = Matches(
        same_text=run.store.memories.by_text(draft.text),
        precedents=run.elsewhere(run.store, draft.text),
    )
    draft = replace(draft, id=new_id(), ref=_ref(names), paths=draft.paths or _paths(run, names))
    admission = run.admit(draft, matches, policies.rule_file())
    known = admission.memory
    if admission.outcome in ("known", "refused"):
        run.known += 1
        if known and known.source == "import" and known.ref:
            yield from _housing(run, known, names | _elsewhere(known, files), draft.paths)
            if known.state == "active":
                yield from _promoting(run, known, draft)
        return
    if known:
        yield operations.change(known.id, "state", "active")
        yield from _housing(run, known, names, draft.paths)
        yield from _promoting(run, known, draft)
    else:
        yield operations.add(admission.draft, "import")
    run.added += 1
    effects.tell_guard(run, run.store.memories.get(admission.id))


def _promoting(run: Run, known: Record, draft: Draft) -> Iterator[Operation]:
    """A line that was stored as a fact may read as a rule now, as under a new heading."""
    if (known.kind, known.source, draft.kind) != ("fact", "import", "correction"):
        return
    yield operations.change(known.id, "kind", "correction")
    if draft.avoid and not known.avoid:
        yield from operations.guard(known.id, draft.avoid, draft.unless)
        if known.state == "active":  # one that is revived is told of anyway
            effects.tell_guard(run, run.store.memories.get(known.id))


def _housing(
    run: Run, memory: Record, names: set[str], paths: tuple[str, ...] = ()
) -> Iterator[Operation]:
    yield operations.change(memory.id, "ref", _ref(names))
    # What was also said here, outside any rule file, is not narrowed to a file's globs.
    if memory.paths or not run.store.sayings.of(memory.id):
        yield operations.place(memory.id, paths or _paths(run, names))


def _paths(run: Run, names: set[str]) -> tuple[str, ...]:
    """A rule holds wherever any of its files does."""
    sometimes = run.store.places.loaded_sometimes()
    if not all(sometimes.get(name) for name in names):
        return ()
    paths = tuple(dict.fromkeys(glob for name in sorted(names) for glob in sometimes[name]))
    return paths if len(paths) <= limits.PATHS else ()


def _names(memory: Record) -> set[str]:
    return set(memory.ref.split(", ")) if memory.ref else set()


def _elsewhere(memory: Record, files: list[_File]) -> set[str]:
    """Which of a memory's files this run has not looked at."""
    names = _names(memory)
    return names.difference(*(file.names for file in files if file.name in names))


def _ref(names: Iterable[str]) -> str:
    return ", ".join(sorted(names, key=lambda name: (len(name), name)))[: limits.LABEL]


def _found(root: Path) -> list[Path]:
    paths = [*rule_sources.of_folder(root), *nested_rules.found(root), *_claudes_memory(root)]
    return list(filter(Path.is_file, paths))


def found_unasked(root: Path) -> list[Path]:
    return [*found_at_top(root), *filter(Path.is_file, nested_rules.found(root))]


def found_at_top(root: Path) -> list[Path]:
    """Those that need no search of the tree. No folder is entered that leads out of it."""
    own = rule_sources.of_folder(root, may_enter=lambda folder: _is_shared(folder, root))
    return list(filter(Path.is_file, [*own, *_claudes_memory(root)]))


def _claudes_memory(root: Path) -> list[Path]:
    folder = claude_files.projects() / claude_files.folder_name(main_checkout(root)) / "memory"
    return sorted(folder.glob("*.md"))


def _read(run: Run, paths: Sequence[Path], root: Path) -> list[_File]:
    """These files, and those that they include."""
    by_name = {}
    for path in paths:
        if _leads_outside(path, root):
            _tell_skipped(run, str(path.absolute().relative_to(root)))
        else:
            by_name[_name(path, root)] = path
    includes = {name: _included(run, root / name, root) for name in _INCLUDERS}
    for name in [name for name in includes if name in by_name]:
        by_name = includes[name] | by_name
    files = []
    for name, path in by_name.items():
        try:
            whole = rule_sources.text(path)
            text, _ = rule_block.parted(whole, name)
            drafts = list(filter(None, map(fitted, rule_sources.drafts(name, whole))))
        except (InputError, OSError) as error:
            if run.is_asked_for:
                raise
            effects.tell_unreadable(run, name, error)
            continue
        includers = [includer for includer, included in includes.items() if name in included]
        if not (includers or _has_known_reach(name, text)):
            drafts = [replace(draft, avoid=None, unless=None) for draft in drafts]
        files.append(_File(name, drafts, includers, _loaded_for(run, name, text)))
    places = {
        name: str(path.absolute()) if name.startswith(".../") else name
        for name, path in by_name.items()
        if path.is_file() and (name.startswith(".../") or (root / name).is_file())
    }
    rule_sources.note(run.store, places)
    return files


def _loaded_for(run: Run, name: str, text: str) -> tuple[str, ...] | None:
    if folder := nested_rules.folder_ruled_by(name):
        return (folder,)
    front = found[1] if (found := FRONT_MATTER.match(text)) else ""
    if front_matter.always_applies(front):
        return None
    if not (globs := front_matter.globs(front)):
        return () if name.lower().endswith(_LOADED_ON_REQUEST) else None
    try:
        # Leaving out an exception, which begins with `!`, can only make a rule hold more widely.
        wanted = [re.sub("^/", "./", glob) for glob in globs if not glob.startswith("!")]
        paths = checked_paths(wanted)
    except InputError as error:
        run.workspace.notice(f"the rules of {name} hold everywhere, as {error}")
        return ()
    return paths


def _has_known_reach(name: str, text: str) -> bool:
    """Whether `paths` can say just where its rules hold. If not, a guard would stop too much."""
    front = found[1] if (found := FRONT_MATTER.match(text)) else ""
    if front_matter.always_applies(front):
        return True
    if globs := front_matter.globs(front):
        return not any(glob.startswith("!") for glob in globs)
    return not name.lower().endswith(_LOADED_ON_REQUEST)


def _leads_outside(path: Path, root: Path) -> bool:
    """Whoever wrote a repository chose its links, and they can lead to any file of the person's."""
    is_in_project = path.absolute().is_relative_to(root) and ".." not in path.parts
    is_claudes_own = path.is_relative_to(claude_files.projects())
    return is_in_project and not is_claudes_own and not _is_shared(path, root)


def _is_shared(path: Path, root: Path) -> bool:
    target = path.resolve()
    return target.is_relative_to(root) and not target.is_relative_to(root / ".git")


def _tell_skipped(run: Run, name: str) -> None:
    run.workspace.notice(
        f"skipped {name}, which leads outside the project; to import it, give its real path"
    )


def _included(run: Run, start: Path, root: Path) -> dict[str, Path]:
    """The project's files that a host loads along with one, through `@path` lines."""
    found, waiting = {}, [start] if start.is_file() and _is_shared(start, root) else []
    while waiting:
        includer = waiting.pop()
        with includer.open("rb") as file:
            text = textfiles.decode(file.read(limits.RULE_FILE), "replace")
        for mention in re.findall(rule_block.INCLUDE, "\n".join(words.prose_lines(text))):
            path = (includer.parent / mention).resolve()
            if not _is_shared(path, root):
                _tell_skipped(run, f"@{mention}")
            elif path.is_file() and _name(path, root) not in found:
                found[_name(path, root)] = path
                waiting.append(path)
    return found


def _name(path: Path, root: Path) -> str:
    """A link keeps its own name, and no name gives away where a person's folders lie."""
    place = path.parent.resolve() / path.name
    inside = place.is_relative_to(root)
    name = place.relative_to(root).as_posix() if inside else f".../{place.parent.name}/{place.name}"
    return name.encode(errors="replace").decode().replace(", ", " ")
