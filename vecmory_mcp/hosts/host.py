"""What vecmory needs to know about a host, and what hosts have in common."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from vecmory_mcp import limits, redaction, settings, words
from vecmory_mcp.conversations.event import NAMING_ARGUMENTS, Event, Reply
from vecmory_mcp.hosts import edits

Json = dict[str, Any]
Environment = Mapping[str, str]

SERVER = "vecmory"
HOOK_TOOL = "on_hook"
"""Hooks that go through the server call it. It is not listed, so the model never sees it."""
HARMLESS_TOOLS = ("recall", "remember", "link")
"""Install lets the agent call these without asking. `forget` still asks."""

_SERVER_VARIABLES = (
    # Where the memory and the model are, and how the model is fetched.
    "VECMORY_HOME",
    settings.OFF_SWITCH,
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
    "HF_HOME",
    "HF_HUB_CACHE",
    "HF_HUB_OFFLINE",
    "HF_ENDPOINT",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "ALL_PROXY",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "all_proxy",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    # The team's store, and how libpq and git get into it.
    settings.TEAM_VARIABLE,
    settings.SHARE_ALL_VARIABLE,
    "PGHOST",
    "PGPORT",
    "PGDATABASE",
    "PGUSER",
    "PGPASSWORD",
    "PGPASSFILE",
    "PGSERVICE",
    "PGSERVICEFILE",
    "PGSSLMODE",
    "PGSSLROOTCERT",
    "PGSSLCERT",
    "PGSSLKEY",
    "PGCHANNELBINDING",
    "PGREQUIREAUTH",
    "SSH_AUTH_SOCK",
    "GIT_SSH_COMMAND",
    # Where a login may be kept.
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
    # Dates are the person's own.
    "TZ",
)

_TRANSCRIPT_TAIL = 2**21  # bytes


class Addition(NamedTuple):
    """What install merges into one of a host's files."""

    path: Path
    content: Json
    is_permission: bool = False


class Plugin(NamedTuple):
    """vecmory as a host's plugin, in place of `vecmory install`."""

    is_enabled: Callable[[], bool]
    is_spare: Callable[[Environment], bool]
    """Whether it started that process although `vecmory install` has set up its own."""
    removal: str
    """The command that removes it."""


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """How an agent talks to its hooks."""

    name: str
    recognises: Callable[["Payload"], bool]
    read: Callable[["Payload"], Event | None]
    write: Callable[[Event, Reply], Json]
    silence: str = ""
    """What a hook prints when it has nothing to say."""


@dataclass(frozen=True, kw_only=True)
class Host(Dialect):
    """An agent that vecmory can be installed in."""

    program: str
    folder: Callable[[], Path]
    additions: Callable[[list[str], Json], list[Addition]]
    """Given the command that starts vecmory, and the shipped hooks with that command filled in."""
    advice: str = ""
    """What a person must still do after install."""
    allows_comments: bool = False
    """In its JSON settings."""
    allows_trailing_commas: bool = False
    uses_powershell: bool = False
    """For its hooks, on Windows."""
    hindrance: Callable[[], str] = lambda: ""
    """What in its settings keeps every hook from running, and the remedy."""
    plugin: Plugin | None = None
    project_variable: str = ""
    """Names the project to the server."""
    prepare_server: Callable[[], None] = lambda: None
    """Called as the server starts, under any host, before a library reads the environment."""
    tool_meta: Json = field(default_factory=dict)
    """Published with each of our tools."""
    call_key: str = ""
    """In a tool call's metadata: the id of the call, which a hook has just seen."""
    session_key: str = ""
    """In a tool call's metadata: the id of the session."""


class Payload:
    """A hook's input. Any field may be missing or of any type, and over MCP all are strings."""

    def __init__(self, fields: object, environment: Environment = os.environ) -> None:
        self.fields: Json = fields if isinstance(fields, dict) else {}
        self.environment = environment
        """The hook's, which is not this process's if the hook has handed over to a server."""

    def __contains__(self, name: str) -> bool:
        return name in self.fields

    def text(self, *names: str) -> str:
        """The first of these fields that holds text."""
        return clean(self.whole_text(*names))

    def whole_text(self, *names: str) -> str:
        return next((v for v in map(self.fields.get, names) if v and isinstance(v, str)), "")

    def output(self, *names: str) -> str:
        """All of these fields that hold text, one below the other."""
        return clean("\n".join(filter(None, map(self.whole_text, names))))

    def seconds(self, *names: str) -> float | None:
        """From the first of these fields that holds a number of milliseconds."""
        given = (str(self.fields.get(name)).partition(".")[0] for name in names)
        return next((int(ms) / 1000 for ms in given if ms.isdecimal() and len(ms) < 10), None)

    def texts(self, name: str) -> list[str]:
        """The texts in a field that holds a list."""
        value = self.fields.get(name)
        items = value if isinstance(value, list) else []
        return [clean(item) for item in items if item and isinstance(item, str)]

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
        return Path((variable and self.environment.get(variable)) or self.text("cwd") or ".")

    def tool_call(self, *, shells: tuple[str, ...], mcp_tool: str = "") -> Json:
        """The `Event` fields of a tool call, which most hosts name alike.

        `mcp_tool` is the tool's name within its server, if it has one.
        """
        tool, given = self.name("tool_name"), self.part("tool_input")
        files = edits.changed_files(mcp_tool or tool, given.fields)
        cwd = "" if mcp_tool else self.text("cwd")  # a server does not follow the agent's `cd`
        command = given.text("command", "cmd") if tool in shells else ""
        shown = edits.shown_by(command, self.folder()) if command else ()
        return {
            "tool": tool,
            "call": self.name("tool_use_id"),
            "arguments": digest_of(given.fields) if mcp_tool and not files else "",
            "command": command,
            "gist": given.text(*NAMING_ARGUMENTS),
            "seconds": self.seconds("duration_ms", "duration"),
            "paths": files,
            "edits": edits.changes(mcp_tool or tool, given.fields),
            "read": shown or edits.read_files(mcp_tool or tool, given.fields),
            "cwd": Path(cwd) if cwd else None,
        }

    def transcript_heading(self) -> "Payload":
        """The first row of the host's transcript, if it keeps one as JSON lines."""
        path, line = Path(self.text("transcript_path")), b""
        with suppress(OSError):
            if path.is_file():
                with path.open("rb") as file:
                    line = file.readline(_TRANSCRIPT_TAIL)
        return Payload({"row": line.decode(errors="replace")}).part("row")

    def transcript_backwards(self) -> Iterator["Payload"]:
        """The last rows of the host's transcript, if it keeps one as JSON lines."""
        path = Path(self.text("transcript_path"))
        try:
            if not path.is_file():
                return
            with path.open("rb") as file:
                file.seek(max(0, path.stat().st_size - _TRANSCRIPT_TAIL))
                lines = file.read(_TRANSCRIPT_TAIL).splitlines()
        except OSError:
            return
        for line in reversed(lines):
            yield Payload({"row": line.decode(errors="replace")}).part("row")


def clean(text: str) -> str:
    return redaction.clip(text).encode(errors="replace").decode().replace("\0", "")


def digest_of(arguments: Json) -> str:
    """The same for a call's arguments in the hook before it and in the server."""
    return words.digest(json.dumps(arguments, sort_keys=True).encode().hex())


def after_server(tool: str) -> str:
    """The last part of `mcp__server__tool`, and nothing for a host's own tool."""
    return tool.split("__", 2)[-1] if tool.startswith("mcp__") else ""


def nested_reply(event: Event, reply: Reply, *, blocks_report: bool) -> Json:
    """The output shape that Claude Code set and others follow."""
    output: Json = {"systemMessage": reply.for_person} if reply.for_person else {}
    if not reply.for_model:
        return output
    if event.moment == "report" and blocks_report:
        return output | {"decision": "block", "reason": reply.for_model}
    if event.moment in ("before_tool", "plan") and reply.text:
        specific = {"permissionDecision": "deny", "permissionDecisionReason": reply.for_model}
    else:
        specific = {"additionalContext": reply.for_model}
    return output | {"hookSpecificOutput": {"hookEventName": event.name, **specific}}


def server_variables() -> list[str]:
    """To be asked for from a host that starts the server with a bare environment."""
    from vecmory_mcp.llm.clients import CLIENTS  # no hook needs these

    logins = [name for client in CLIENTS.values() for name in client.login_variables]
    return [*_SERVER_VARIABLES, *logins]


def server_entry(launcher: list[str], *arguments: str) -> Json:
    return {"command": launcher[0], "args": [*launcher[1:], "serve", *arguments]}
