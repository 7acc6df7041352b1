"""Corrections from a project's past Claude Code conversations."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from vecmory_mcp import clock, limits, render, textfiles
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers import claude_files
from vecmory_mcp.importers.run import Run, progress
from vecmory_mcp.learning import rules
from vecmory_mcp.memory import learn
from vecmory_mcp.project import main_checkout

_NOT_A_PERSON = ("isMeta", "isCompactSummary", "isSidechain", "hookText")


def import_transcripts(run: Run, files: Sequence[Path]) -> None:
    workspace = run.workspace
    workspace.actor = replace(run.actor, source="human")
    home, meta = main_checkout(workspace.project.root), workspace.store().meta
    with_scripts, scripted = workspace.settings().learn_unattended, 0
    is_ours = cache(lambda cwd: _belongs(Path(cwd), home))
    paths = list(files) or _transcripts({home, workspace.project.root})
    with progress(len(paths), "transcripts") as bar:
        for path in paths:
            bookmark = f"{str(path.resolve())!a} {with_scripts}"
            place, turn = int(meta.bookmark(bookmark) or 0), ""
            for row, place in _rows(path, place):  # noqa: B007, B020
                turn = str(row.get("promptId") or turn)
                if not (said := _persons_words(row)) or not (files or is_ours(str(row.get("cwd")))):
                    continue
                if _is_scripted(row) and not with_scripts:
                    scripted += 1
                else:
                    _learn(run, said, str(row.get("sessionId") or path.stem), turn, row)
            meta.put_bookmark(bookmark, str(place))
            bar.update()
    if not paths:
        workspace.notice(f"no transcripts of this project were found in {claude_files.projects()}")
    if scripted:
        workspace.notice(
            f"skipped {render.count(scripted, 'prompt')} from unattended runs; "
            "the setting learn_unattended takes them in"
        )


def _learn(run: Run, said: str, session: str, turn: str, row: dict[str, Any]) -> None:
    at = clock.now()
    with suppress(InputError):
        at = clock.parse(row.get("timestamp") or at)
    occasion = learn.occasion(session[: limits.LABEL], turn, said)
    for lesson in learn.from_prompt(run.workspace, rules.lessons(limits.clip(said)), occasion, at):
        run.known += lesson.was_known
        run.added += not lesson.was_known


def _transcripts(roots: set[Path]) -> list[Path]:
    """Those begun in the project or below it, oldest first."""
    names = (claude_files.folder_name(root)[:200] for root in roots)
    found = {path for name in names for path in claude_files.projects().glob(f"{name}*/*.jsonl")}
    return sorted(found, key=lambda path: path.stat().st_mtime)


def _belongs(cwd: Path, home: Path) -> bool:
    return cwd.is_relative_to(home) or (cwd.is_dir() and main_checkout(cwd) == home)


def _rows(path: Path, start: int) -> Iterator[tuple[dict[str, Any], int]]:
    """Each whole row from a byte offset on, with the offset after it."""
    with path.open("rb") as file:
        if 0 in file.read(4):  # re-saved as UTF-16, where an offset does not mark a line
            text = textfiles.read(path)
            yield from ((row, 0) for line in text.split("\n") if (row := _parsed(line)))
            return
        file.seek(start if start <= path.stat().st_size else 0)
        while line := file.readline(limits.PAYLOAD):
            # Most of a transcript is tool output, which need not even be parsed.
            is_output = b'"toolUseResult"' in line and b"user_reject" not in line
            row = {} if is_output else _parsed(textfiles.decode(line, "replace"))
            if row or line.endswith(b"\n"):  # else it is still being written
                yield row, file.tell()


def _parsed(line: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        return row if isinstance(row := json.loads(line), dict) else {}
    return {}


def _is_scripted(row: dict[str, Any]) -> bool:
    return row.get("promptSource") == "sdk" and str(row.get("entrypoint")).startswith("sdk")


def _persons_words(row: dict[str, Any]) -> str:
    if any(map(row.get, _NOT_A_PERSON)) or row.get("promptSource") == "system":
        return ""
    match row:
        case {"origin": {"kind": "task-notification"}} | {"rowSource": "harness" | "hook"}:
            return ""
        case {"attachment": {"type": "queued_command", "prompt": content}}:
            return _text(content)
        case {"type": "user", "message": {"content": [{"type": "tool_result", "content": result}]}}:
            _, marked, feedback = _text(result).rpartition("the user said:")
            is_typed = row.get("holdsPersonsWords") or (marked and row.get("toolDenialKind"))
            return feedback if is_typed else ""
        case {"type": "user", "message": {"content": content}}:
            return _text(content)
    return ""


def _text(content: Any) -> str:
    if isinstance(content, list):
        blocks = (b for b in content if isinstance(b, dict) and b.get("type") == "text")
        return "\n".join(str(block.get("text")) for block in blocks)
    return content if isinstance(content, str) else ""
