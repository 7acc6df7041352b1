"""Memories that belong to files: the note on first meeting one, and where a rule holds."""

from collections.abc import Sequence
from pathlib import Path

from vecmory_mcp import globs, render, words
from vecmory_mcp.conversations.session import Session, heading
from vecmory_mcp.guards import paths
from vecmory_mcp.records import Kind, Record
from vecmory_mcp.store.state import FileMet

_NOTED: tuple[Kind, ...] = ("correction", "failure", "decision")
_MOST_LINES = 4  # but a note holds all the rules for which it has room
_ROOM_FOR_RULES = 6_000  # characters; the hook may have more to say, and hosts cut at 10,000
_MOST_FILES = 20
_ROOM_FOR_OTHERS = 1_600


def first_met(session: Session) -> list[str]:
    """The files that a call reads or edits, and that this context had not come to before."""
    return [file for file in _files(session) if _is_first_met(session, file)]


def note(session: Session, files: Sequence[str]) -> str:
    """Their rules, and what was learned here about them. What was imported is for `history`."""
    known = {file: _unseen(session, file) for file in files}
    unseen = {memory.id: memory for memories in known.values() for memory in memories}
    shown = _chosen(session, list(unseen.values()))
    if not shown:
        return ""
    about = [file for file in files if any(memory in known[file] for memory in shown)]
    more = len(unseen) - len(shown)
    text = render.frame(
        [
            heading(f"Memories about {render.one_line(', '.join(about), 200)}", shown),
            *(_entry(session, memory) for memory in shown),
            f"{more:,} more; `recall` searches them." if more else "",
        ]
    )
    session.record("injection", shown, " ".join(about), text)
    return text


def holds(session: Session, memory: Record, said: str = "") -> bool:
    """False for a rule whose paths the conversation has neither come to nor named in `said`."""
    return bool(holding(session, [memory], said))


def holding(session: Session, memories: Sequence[Record], said: str = "") -> list[Record]:
    """Those of which `holds` is true, for one look at where the conversation has been."""
    if not any(map(_is_placed_rule, memories)):
        return list(memories)
    event, root = session.event, session.workspace.project.root
    files = FileMet.under(session.activity, session.event.session)
    if said:
        from vecmory_mcp.places import placing  # the brief has no time for it

        files += placing.names_in(said, root)
    folders = _from_the_top(event.cwd or event.folder, root)
    return [
        memory
        for memory in memories
        if not _is_placed_rule(memory)
        or any(globs.covers(memory.paths, file) for file in files)
        or any(globs.lead_to(memory.paths, folder) for folder in folders)
    ]


def _is_placed_rule(memory: Record) -> bool:
    return memory.kind == "correction" and bool(memory.paths)


def _files(session: Session) -> list[str]:
    event, root = session.event, session.workspace.project.root
    named = [(event.cwd or event.folder) / path for path in (*event.paths, *event.read)]
    files = [file for path in named[:_MOST_FILES] for file in _from_the_top(path, root)]
    return list(dict.fromkeys(files))


def _from_the_top(path: Path, root: Path) -> list[str]:
    return [name for file in paths.located(path, root) for name in paths.names(file)]


def _unseen(session: Session, file: str) -> list[Record]:
    stores = session.workspace.stores()
    found = [m for store in stores for m in store.places.covering(file, with_history=False)]
    found += [m for m in session.staleness_check.inherited_by(file) if not _is_history(m)]
    return [m for m in found if m.kind in _NOTED and not session.is_in_context(m)]


def _entry(session: Session, memory: Record) -> str:
    marked = session.staleness_check.marked(memory)
    is_rule = memory.kind == "correction"
    return render.rule(marked) if is_rule else render.fitted(marked, _ROOM_FOR_OTHERS - 1)


def _is_history(memory: Record) -> bool:
    return memory.source == "import" and memory.kind != "correction"


def _chosen(session: Session, memories: list[Record]) -> list[Record]:
    """Rules come first, and of each kind those learned here. Marks them as shown."""
    memories.sort(key=lambda memory: (memory.source == "import", _NOTED.index(memory.kind)))
    chosen, room = [], _ROOM_FOR_RULES
    for rule in (memory for memory in memories if memory.kind == "correction"):
        if (size := len(_entry(session, rule)) + 1) <= room:
            chosen.append(rule)
            room -= size
    others = [m for m in memories if m.kind != "correction"]
    others = others[: max(_MOST_LINES - len(chosen), 1)]
    fitting = render.entries(others, _ROOM_FOR_OTHERS)
    chosen += [memory for memory in others if memory.id in fitting]
    return [memory for memory in chosen if session.mark_shown(memory)]


def _is_first_met(session: Session, file: str) -> bool:
    """In this context. After a reply that may be dropped, a surer moment counts as first again."""
    shown = session.shown(words.digest(file.encode().hex()), "file")
    with session.activity.exclusively():
        FileMet(session.activity, session.event.session, file).create()
        return shown.create() if session.event.reply_may_be_dropped else shown.is_sure.claim(True)
