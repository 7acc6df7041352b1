"""What vecmory needs to know about a host, and what hosts have in common."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vecmory_mcp import limits
from vecmory_mcp.moments.event import Event, Reply

Json = dict[str, Any]

SERVER = "vecmory"
HOOK_TOOL = "on_hook"
"""Claude Code's hooks call it. It is not listed, so the model never sees it."""
HARMLESS_TOOLS = ("recall", "remember", "link")
"""Install lets the agent call these without asking. `forget` still asks."""

_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.M)
_EDITING = re.compile(r"(?i)edit|write|replace|patch|delete")


@dataclass(frozen=True)
class Addition:
    """What install merges into one of a host's files."""

    path: Path
    content: Json
    is_permission: bool = False


@dataclass(frozen=True)
class Host:
    name: str
    program: str
    folder: Callable[[], Path]
    recognises: Callable[["Payload"], bool]
    read: Callable[["Payload"], Event | None]
    write: Callable[[Event, Reply], Json]
    additions: Callable[[list[str], Json], list[Addition]]
    """Given the command that starts vecmory, and the shipped hooks with that command filled in."""
    advice: str = ""
    """What a person must still do after install."""


class Payload:
    """A hook's input. Any field may be missing or of any type, and over MCP all are strings."""

    def __init__(self, fields: object) -> None:
        self.fields: Json = fields if isinstance(fields, dict) else {}

    def __contains__(self, name: str) -> bool:
        return name in self.fields

    def text(self, *names: str) -> str:
        """The first of these fields that holds text."""
        value = next((v for v in map(self.fields.get, names) if v and isinstance(v, str)), "")
        return limits.clip(value).encode(errors="replace").decode().replace("\0", "")

    def name(self, *names: str) -> str:
        return self.text(*names)[: limits.LABEL]

    def flag(self, name: str) -> bool:
        return self.fields.get(name) not in (None, False, "", "false", "0")

    def part(self, name: str) -> "Payload":
        value = self.fields.get(name)
        try:
            return Payload(json.loads(value) if isinstance(value, str) else value)
        except (ValueError, RecursionError):
            return Payload({})

    def folder(self, variable: str | None = None) -> Path:
        """Where the host was started, if it says so: `cwd` follows the agent's `cd`."""
        return Path((variable and os.environ.get(variable)) or self.text("cwd") or ".")

    def tool_call(self) -> Json:
        """The `Event` fields of a tool call, which most hosts name alike."""
        tool, given = self.name("tool_name"), self.part("tool_input")
        command = given.text("command", "cmd")
        paths = [given.text("file_path", "notebook_path", "path", "target_file")]
        if tool == "apply_patch":
            command, paths = "", _PATCHED_FILE.findall(given.text("command", "input", "patch"))
        is_shell = tool.lower() in ("bash", "shell", "powershell", "run_shell_command")
        return {
            "tool": tool,
            "call": self.name("tool_use_id"),
            "command": command if is_shell else "",
            "paths": tuple(Path(p.strip()) for p in paths if p and _EDITING.search(tool)),
            "cwd": Path(cwd) if (cwd := self.text("cwd")) else None,
        }


def nested_reply(event: Event, reply: Reply, *, blocks_report: bool) -> Json:
    """The output shape that Claude Code set and others follow."""
    output: Json = {"systemMessage": reply.for_person} if reply.for_person else {}
    if not reply.text:
        return output
    if event.moment == "report" and blocks_report:
        return output | {"decision": "block", "reason": reply.text}
    if event.moment == "before_tool":
        specific = {"permissionDecision": "deny", "permissionDecisionReason": reply.text}
    else:
        specific = {"additionalContext": reply.text}
    return output | {"hookSpecificOutput": {"hookEventName": event.name, **specific}}


def server_entry(launcher: list[str], *arguments: str) -> Json:
    return {"command": launcher[0], "args": [*launcher[1:], "serve", *arguments]}
