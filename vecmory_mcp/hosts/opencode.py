"""OpenCode, whose events come through the plugin in hooks/opencode/."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from vecmory_mcp.conversations.event import Event, Moment, Reply, Unfinished
from vecmory_mcp.hosts import edits, host
from vecmory_mcp.hosts.host import Addition, Host, Json, Payload

_MOMENTS: dict[str, Moment] = {
    "session.start": "start",
    "session.compacted": "start",
    "chat.message": "prompt",
    "tool.execute.before": "before_tool",
    "tool.execute.after": "tool_passed",
    "tool.error": "tool_failed",
    "report": "report",
}
_REFUSALS = ("The user rejected permission", "The user has specified a rule", "The user dismissed")
_NOBODY_TO_ASK = {"permission": "question", "pattern": "*", "action": "deny"}
"""A rule that `opencode run` gives its session, also on a server to which it is attached."""


def _folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"


def _read(payload: Payload) -> Event | None:
    name, error = payload.name("opencode_event"), payload.text("error")
    if name not in _MOMENTS or "\n<vecmory>\n" in error:  # our own stop comes back as an error
        return None
    call, text = _tool_call(payload), error or payload.text("text")
    # A command that ran out of time has no exit code.
    has_failed = name == "tool.execute.after" and payload.fields.get("exit", 0) != 0
    rules = payload.fields.get("permission")
    is_scripted = payload.flag("is_run") or (isinstance(rules, list) and _NOBODY_TO_ASK in rules)
    return Event(
        moment="tool_failed" if has_failed else _MOMENTS[name],
        name=name,
        folder=payload.folder(),
        session=payload.name("session_id"),
        agent=payload.name("agent_id"),
        turn=payload.name("turn"),
        text=text,
        outcome=_unfinished(error, text if has_failed else ""),
        fresh_context=name == "session.compacted",
        continuing=payload.flag("continuing"),
        attended=not is_scripted,
        find_prompt=partial(payload.text, "task"),
        notes_come_after=True,
        shows_notices=not is_scripted,
        loaded_rules=_loaded_rules(payload.folder()),
        **call,
    )


def _loaded_rules(folder: Path) -> tuple[str, ...]:
    """It reads CLAUDE.md only where it finds no AGENTS.md."""
    for each in (folder, *folder.parents):
        with suppress(OSError):
            if (each / "AGENTS.md").exists():
                break
            if (each / ".git").exists():
                return ("CLAUDE.md",)
    return ("AGENTS.md",)


def _unfinished(error: str, output: str) -> Unfinished | None:
    if error.startswith(_REFUSALS):
        return "refused"
    was_aborted = "User aborted the command" in output.partition("<shell_metadata>")[2]
    return "interrupted" if was_aborted or error == "Tool execution aborted" else None


def _tool_call(payload: Payload) -> Json:
    tool, given, folder = payload.name("tool_name"), payload.part("tool_input"), payload.folder()
    if tool == "apply_patch":
        from vecmory_mcp.hosts import patches  # only some models are given this tool

        patching = patches.tool_call(given.whole_text("patchText"), folder)
        return payload.tool_call(shells=()) | patching
    if tool == "multiedit":  # its name has no verb that stands alone
        payload = Payload(payload.fields | {"tool_name": "edit"})
    # A server's tool is SERVER_TOOL.
    call = payload.tool_call(shells=("bash",), mcp_tool=tool.partition("_")[2])
    call["gist"] = given.text("name" if tool == "skill" else "filePath") or call["gist"]
    if call["command"] and (workdir := given.text("workdir")):
        call["cwd"] = folder / workdir
        call["read"] = edits.shown_by(call["command"], call["cwd"])
    return call


def _write(_event: Event, reply: Reply) -> Json:
    output = {"text": reply.for_model, "notice": reply.for_person}
    return {name: value for name, value in output.items() if value}


def _config() -> Path:
    """OpenCode merges these, and the first prevails. Our entry stays where it is."""
    files = [_folder() / name for name in ("opencode.jsonc", "opencode.json")]
    found = [file for file in files if file.is_file()]
    ours = [file for file in found if f'"{host.SERVER}"'.encode() in file.read_bytes()]
    return (ours or found or files[1:])[0]


def _additions(launcher: list[str], _hooks: Json) -> list[Addition]:
    server = {"type": "local", "command": [*launcher, "serve"]}
    plugin = _folder() / "plugins" / "vecmory.js"
    return [
        Addition(_config(), {"mcp": {host.SERVER: server}}),
        Addition(plugin, {"command": [*launcher, "hook"]}),
        Addition(plugin, {"allowed": list(host.HARMLESS_TOOLS)}, is_permission=True),
    ]


HOST = Host(
    name="opencode",
    program="opencode",
    folder=_folder,
    recognises=lambda payload: "opencode_event" in payload,
    read=_read,
    write=_write,
    additions=_additions,
    allows_comments=True,
    allows_trailing_commas=True,
)
