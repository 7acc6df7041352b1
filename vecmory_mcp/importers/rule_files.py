"""Atomic memories from CLAUDE.md, AGENTS.md, Cursor's rules and Claude Code's own memory."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from vecmory_mcp import limits, textfiles, words
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers import claude_files
from vecmory_mcp.importers.run import Run, fitted
from vecmory_mcp.learning import avoid, secrets
from vecmory_mcp.project import main_checkout
from vecmory_mcp.records import Draft, Kind

_NAMES = ("claude.md", "claude.local.md", "agents.md", "gemini.md", ".cursorrules")
_NESTED = (".claude/CLAUDE.md", ".claude/rules/**/*.md", ".cursor/rules/**/*.md*")
_FRONT_MATTER = re.compile(r"\s*---\n(.*?\n)---\s*?(?:\n|$)", re.S)
_ITEM = re.compile(r"( *)(?:[-*+] +|\d{1,3}[.)] +)+(?:\[[ xX]\] )?(.*)")
_ONLY_POINTS = re.compile(r"\[[^\]]*\]\([^)]*\)(?: [—–-].*)?|@\S+|[\W_]*")
_ORDER = re.compile(
    r"(?i)\b(?:always|never|must|do not|don['’]t|siempre|nunca)\b|^(?:use|prefer|avoid|usa|evita)\b"
)
_LONGEST_PIECE = 300
_LONGEST_COMMAND = 200


def import_rules(run: Run, files: Sequence[Path]) -> None:
    root, store = run.workspace.project.root, run.workspace.store()
    paths = list(files) or _found(root)
    if not paths:
        raise InputError(f"{root} has no CLAUDE.md, AGENTS.md or Cursor rules; name the files")
    wanted: dict[str, Draft] = {}
    for path in paths:
        markdown = secrets.redact(textfiles.read(path, limits.RULE_FILE))
        if "\0" in markdown:
            raise InputError(f"{path} is not a text file; nothing was imported")
        for draft in filter(None, map(fitted, _drafts(markdown))):
            first = wanted.setdefault(words.digest(draft.text), draft)
            names = [*(first.ref or "").split(", "), *_names(path, root)]
            wanted[words.digest(draft.text)] = replace(
                first, ref=", ".join(dict.fromkeys(filter(None, names)))
            )
    read = {name for path in paths for name in _names(path, root)}
    with store.edit("import", run.actor) as edit:
        for draft in wanted.values():
            same = [m for m in store.memories.by_text(draft.text) if m.state != "reverted"]
            if not same:
                edit.add(draft)
            elif same[0].state == "archived":
                edit.set(same[0].id, state="active")
            run.added, run.known = run.added + (not same), run.known + bool(same)
        listed = (m for m in store.memories.newest(["fact", "correction"]) if m.ref)
        ours = (m for m in listed if set((m.ref or "").split(", ")) <= read)
        run.archive(edit, [m for m in ours if words.digest(m.text) not in wanted])


def _found(root: Path) -> list[Path]:
    memory = claude_files.projects() / claude_files.folder_name(main_checkout(root)) / "memory"
    paths = sorted(path for path in root.iterdir() if path.name.lower() in _NAMES)
    paths += [path for glob in _NESTED for path in sorted(root.glob(glob))]
    return [path for path in (*paths, *sorted(memory.glob("*.md"))) if path.is_file()]


def _names(path: Path, root: Path) -> list[str]:
    """The names under which hosts load a file: its own, and CLAUDE.md if that includes it."""
    place = path.parent.resolve() / path.name
    base = root if place.is_relative_to(root) else place.parent.parent
    name, claude = place.relative_to(base).as_posix(), root / "CLAUDE.md"
    is_included = claude.is_file() and f"@{name}" in textfiles.read(claude, limits.RULE_FILE)
    return [name, claude.name] if is_included else [name]


def _drafts(markdown: str) -> Iterator[Draft]:
    front = _FRONT_MATTER.match(markdown)
    body = markdown[front.end() :] if front else markdown
    if front and (note := re.search(r"(?mi)^ *type: *(user|feedback|project|reference)", front[1])):
        # One of Claude Code's memory files, which holds one fact already.
        yield _draft("", " ".join(body.split()), "correction" if note[1] == "feedback" else "fact")
        return
    for context, piece in _pieces(re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", body)):
        for text in words.sentences(piece) if len(piece) > _LONGEST_PIECE else [piece]:
            if len(words.terms(text)) >= 2 and not _ONLY_POINTS.fullmatch(text):
                yield _draft(context, text, "correction" if _ORDER.search(text) else "fact")


def _draft(context: str, text: str, kind: Kind) -> Draft:
    implied, unless = avoid.implied(text) if kind == "correction" else (None, None)
    return Draft(f"{context}: {text}" if context else text, kind, avoid=implied, unless=unless)


def _pieces(markdown: str) -> Iterator[tuple[str, str]]:
    """Each paragraph, list item, table row and short command, with what it stands under."""
    heading = lead = ""
    for indent, text in _blocks(markdown):
        if text.startswith("#"):
            heading, lead = text.strip("#: ") if text.startswith("##") else "", ""
        elif text.endswith(":") and len(text) < _LONGEST_PIECE / 2:
            lead = text.rstrip(":")
        else:
            lead = "" if indent is None else lead
            yield ": ".join(filter(None, [heading[:80], lead])), text


def _blocks(markdown: str) -> Iterator[tuple[int | None, str]]:
    """Wrapped lines joined. The indent is None for a paragraph."""
    blocks: list[tuple[int | None, list[str]]] = []
    code: list[str] | None = None
    is_open = False
    for raw in markdown.replace("**", "\0").split("\n"):
        line = re.sub(r"\0(?=/)|(?<=/)\0", "**", raw).replace("\0", "").rstrip()
        if line.lstrip().startswith(("```", "~~~")) and line.count("```") < 2:
            if code and sum(map(len, code)) <= _LONGEST_COMMAND:
                blocks.append((0, [f"`{'; '.join(code)}`"]))
            is_open, code = False, [] if code is None else None
        elif code is not None:
            code += [line.strip()] if line else []
        elif item := _ITEM.match(line):
            blocks.append((len(item[1]), [item[2]]))
            is_open = True
        elif line.lstrip().startswith(("#", "|")) or not line:
            blocks.append((0, [" ".join(line.strip("| ").split())]))
            is_open = False
        elif is_open and not (blocks[-1][0] is None and blocks[-1][1][-1].endswith((".", "!"))):
            blocks[-1][1].append(line.strip(" >"))
        else:
            blocks.append((None, [line.strip(" >")]))
            is_open = True
    return ((indent, " ".join(lines)) for indent, lines in blocks if any(lines))
