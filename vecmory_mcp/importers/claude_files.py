"""Where Claude Code keeps a project's transcripts and its own memory, and what was said."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, cast

from vecmory_mcp import limits, textfiles
from vecmory_mcp.conversations.event import NAMING_ARGUMENTS
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers.messages import Edited, Message, Prompt, Prose, ToolCall, ToolResult

Row = dict[str, Any]

TOO_LONG: Row = {"type": "too long"}
"""Stands for a row that was not read."""

_IMAGE = re.compile(rb'(?<=[",])[A-Za-z0-9+/=]{10000,}+(?=")')  # in Base64
_LONGEST_FOLDER_NAME = 200  # past this, Claude Code adds a hash
_NOT_A_PERSON = ("isMeta", "isCompactSummary", "isSidechain", "hookText")
_EDITING_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_BEFORE_FEEDBACK = "the user said:"


def projects() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "projects"


def folder_name(project: Path) -> str:
    """Different folders can share a name: `a-b` and `a/b` do."""
    return re.sub(r"[^A-Za-z0-9]", "-", str(project))


def transcripts(roots: set[Path]) -> list[Path]:
    """Those that may have begun in these folders or below them."""
    names = (folder_name(root)[:_LONGEST_FOLDER_NAME] for root in roots)
    found = {path for name in names for path in projects().glob(f"{name}*/*.jsonl")}
    return list(filter(Path.is_file, found))


def subagents(transcript: Path) -> list[Path]:
    """Each subagent has a transcript of its own, in a folder beside the conversation's."""
    found = (transcript.with_suffix("") / "subagents").rglob("*.jsonl")
    return sorted(filter(Path.is_file, found))


def rows(path: Path, start: int) -> Iterator[tuple[Row, int]]:
    """Each whole row from a byte offset on, with the offset after it. A damaged row is empty."""
    with _opened(path) as file:
        is_wide = 0 in file.read(4)
        if is_wide:  # re-saved as UTF-16, where an offset does not mark a line
            file.seek(0)
            for text in textfiles.pieces(file, limits.IMPORTED_ITEM):
                is_cut = len(text) == limits.IMPORTED_ITEM
                if text.strip():
                    yield TOO_LONG if is_cut else parsed(text), 0
            return
        file.seek(start if _is_compressed(path) or start <= path.stat().st_size else 0)
        while line := file.readline(limits.PAYLOAD):
            if limits.IMPORTED_ITEM < len(line) < limits.PAYLOAD:
                line = _IMAGE.sub(b"", line)
            if len(line) > limits.IMPORTED_ITEM:  # parsed, it could take thirty times its size
                while line and not line.endswith(b"\n"):
                    line = file.readline(limits.IMPORTED_ITEM)
                yield TOO_LONG, file.tell()
                continue
            row = parsed(textfiles.decode(line, "replace"))
            if row or (line.strip() and line.endswith(b"\n")):  # else empty, or unfinished
                yield row, file.tell()


def first_row(path: Path) -> Row:
    return next((row for row, _ in rows(path, 0) if row), {})


def _is_compressed(path: Path) -> bool:
    return path.suffix.lower() == ".zst"


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    if not _is_compressed(path):
        with path.open("rb") as file:
            yield file
        return
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    try:
        with zstd.open(path) as unpacked:
            yield cast("BinaryIO", unpacked)
    except (zstd.ZstdError, EOFError) as error:
        raise InputError(f"{path} cannot be decompressed ({error})") from None


def message(row: Row) -> Message | None:
    if said := persons_words(row):
        return Prompt(
            text=said,
            session=str(row.get("sessionId") or ""),
            turn=str(row.get("promptId") or ""),
            time=str(row.get("timestamp")),
            cwd=str(row.get("cwd")),
            is_scripted=is_scripted(row),
            branch=branch(row),
        )
    if any(map(row.get, (*_NOT_A_PERSON, "isApiErrorMessage"))):
        return None
    match row:
        case {"type": "assistant", "message": {"model": "<synthetic>"}}:
            return None
        case {"type": "assistant", "message": {"content": content}}:
            return Prose(_text(content))
    return None


def tool_use(row: Row) -> Iterator[ToolCall | ToolResult]:
    match row:
        case {"message": {"content": list(blocks)}}:
            yield from filter(None, (_tool_block(block, row) for block in blocks))


def branch(row: Row) -> str:
    name = row.get("gitBranch")
    return name if isinstance(name, str) and name != "HEAD" else ""


def edited(row: Row, awaited: dict[str, ToolCall]) -> Iterator[Edited]:
    """`awaited` carries the edits that have no result yet from one row to the next."""
    for part in tool_use(row):
        if isinstance(part, ToolCall):
            if part.tool in _EDITING_TOOLS and part.line:
                awaited[part.id] = part
        elif (call := awaited.pop(part.id, None)) and not part.has_failed:
            yield Edited(path=call.line, cwd=call.cwd, time=part.time)


def _tool_block(block: Any, row: Row) -> ToolCall | ToolResult | None:
    match block:
        case {"type": "tool_use", "id": str(id), "name": str(tool), "input": dict(given)}:
            is_shell = tool in ("Bash", "PowerShell")
            named = map(given.get, ("command",) if is_shell else NAMING_ARGUMENTS)
            return ToolCall(
                id=id,
                tool="" if is_shell else tool,
                line=next((each for each in named if each and isinstance(each, str)), ""),
                cwd=str(row.get("cwd")),
                session=str(row.get("sessionId") or ""),
                agent=str(row.get("agentId") or ""),
            )
        case {"type": "tool_result", "tool_use_id": str(id)} if _ran_to_its_end(row):
            return ToolResult(
                id=id,
                output=_text(block.get("content")),
                has_failed=bool(block.get("is_error")),
                time=str(row.get("timestamp")),
            )
    return None


def _ran_to_its_end(row: Row) -> bool:
    match row.get("toolUseResult"):
        case {"interrupted": True} | {"backgroundTaskId": str()}:
            return False
    return not row.get("toolDenialKind")


def is_scripted(row: Row) -> bool:
    return row.get("promptSource") == "sdk" and str(row.get("entrypoint")).startswith("sdk")


def persons_words(row: Row) -> str:
    if any(map(row.get, _NOT_A_PERSON)) or row.get("promptSource") == "system":
        return ""
    match row:
        case {"origin": {"kind": "task-notification"}} | {"rowSource": "harness" | "hook"}:
            return ""
        case {"attachment": {"type": "queued_command", "prompt": content} as queued}:
            return _text(content) if queued.get("commandMode", "prompt") == "prompt" else ""
        case {"type": "user", "message": {"content": [{"type": "tool_result", "content": result}]}}:
            _, marked, feedback = _text(result).rpartition(_BEFORE_FEEDBACK)
            is_typed = row.get("holdsPersonsWords") or (marked and row.get("toolDenialKind"))
            return feedback if is_typed else ""
        case {"type": "user", "message": {"content": content}}:
            return _text(content)
    return ""


def parsed(line: str) -> Row:
    with suppress(ValueError, RecursionError):
        return row if isinstance(row := json.loads(line), dict) else {}
    return {}


def _text(content: Any) -> str:
    if isinstance(content, list):
        blocks = (b for b in content if isinstance(b, dict) and b.get("type") == "text")
        return "\n".join(str(block.get("text")) for block in blocks)
    return content if isinstance(content, str) else ""
