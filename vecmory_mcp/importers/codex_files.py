"""Where Codex keeps its transcripts, which it calls rollouts, and what was said in them."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from vecmory_mcp.importers.claude_files import Row, parsed
from vecmory_mcp.importers.messages import Edited, Message, Prompt, Prose, ToolCall, ToolResult

_SHELL_TOOLS = ("exec_command", "shell", "shell_command")
_RESULT = re.compile(
    r"(?:(?!Output:)[^\n]*\n){0,4}?(?:Process exited with code|Exit code:) (-?\d{1,10})\n"
    r"(?:[^\n]*\n){0,4}?Output:\n?"
)


def folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def rollouts() -> list[Path]:
    """Of every project, as only a file's first row tells whose it is."""
    places = (folder() / name for name in ("sessions", "archived_sessions"))
    names = ("rollout-*.jsonl", "rollout-*.jsonl.zst")  # Codex compresses the older ones
    found = (path for place in places for name in names for path in place.rglob(name))
    return list(filter(Path.is_file, found))


def heading(first_row: Row) -> Row | None:
    """What a rollout says about its session. None for any other file."""
    match first_row:
        case {"type": "session_meta", "payload": dict(payload)}:
            return payload
    return None


def message(row: Row, session: Row) -> Message | None:
    """Only events are read: the model's own input holds instructions and hook text as well."""
    event = row.get("payload")
    is_subagent = isinstance(session.get("source"), dict) and "subagent" in session["source"]
    if is_subagent or row.get("type") != "event_msg" or not isinstance(event, dict):
        return None
    match event:
        case {"type": "item_completed", "item": {"type": "UserMessage", "content": content}}:
            return _prompt(_text(content), row, session)
        case {"type": "user_message", "message": str(text)}:
            return _prompt(text, row, session)
        case {"type": "item_completed", "item": {"type": "AgentMessage", "content": content}}:
            return Prose(_text(content))
        case {"type": "agent_message", "message": str(text)}:
            return Prose(text)
    return None


def tool_use(row: Row, session: Row) -> Iterator[ToolCall | ToolResult]:
    """Commands only. Older rollouts have no event for them, just what the model sent and got."""
    time = str(row.get("timestamp"))
    match row.get("payload"):
        case {"item": {"type": "CommandExecution", "id": str(id), "exit_code": int(code)} as item}:
            if item.get("status") != "declined" and item.get("source") != "user_shell":
                yield _command(id, item.get("command"), item.get("cwd"), session)
                output = str(item.get("aggregated_output") or "")
                yield ToolResult(id=id, output=output, has_failed=code != 0, time=time)
        case {"type": "function_call", "call_id": str(id), "arguments": str(text), "name": name}:
            if name in _SHELL_TOOLS:
                given = parsed(text)
                command = given.get("cmd") or given.get("command")
                yield _command(id, command, given.get("workdir"), session)
        case {"type": "function_call_output", "call_id": str(id), "output": str(text)}:
            if ending := _ending(text):
                yield ToolResult(id=id, output=ending[1], has_failed=ending[0] != 0, time=time)


def edited(row: Row, session: Row) -> Iterator[Edited]:
    match row.get("payload"):
        case {"item": {"type": "FileChange", "status": "completed", "changes": dict(changes)}} | {
            "type": "patch_apply_end",
            "success": True,
            "changes": dict(changes),
        }:
            for path, change in changes.items():
                moved_to = change.get("move_path") if isinstance(change, dict) else None
                cwd, time = str(session.get("cwd")), str(row.get("timestamp"))
                yield Edited(path=str(moved_to or path), cwd=cwd, time=time)


def _command(id: str, command: Any, folder: Any, session: Row) -> ToolCall:
    match command:
        case str(line) | [_, "-c" | "-lc", str(line)] | [*_, "-Command", str(line)]:
            pass
        case _:
            line = shlex.join(map(str, command)) if isinstance(command, list) else ""
    folder = folder if isinstance(folder, str) else ""
    if folder.startswith("file:///"):
        folder = url2pathname(urlsplit(folder).path)
    cwd = str(Path(str(session.get("cwd")), folder))
    return ToolCall(id=id, tool="", line=line, cwd=cwd, session=str(session.get("id") or ""))


def _ending(text: str) -> tuple[int, str] | None:
    """The exit code and the output. None if the command was refused, or is still running."""
    if header := _RESULT.match(text):
        return int(header[1]), text[header.end() :]
    match parsed(text):
        case {"metadata": {"exit_code": int(code)}, "output": str(output)}:
            return code, output
    return None


def _prompt(text: str, row: Row, session: Row) -> Prompt:
    return Prompt(
        text=text,
        session=str(session.get("id") or ""),
        turn=str(row["payload"].get("turn_id") or ""),
        time=str(row.get("timestamp")),
        cwd=str(session.get("cwd")),
        is_scripted=session.get("source") == "exec",
        branch=str(git.get("branch") or "") if isinstance(git := session.get("git"), dict) else "",
    )


def _text(content: Any) -> str:
    blocks = content if isinstance(content, list) else []
    return "\n".join(str(b["text"]) for b in blocks if isinstance(b, dict) and "text" in b)
