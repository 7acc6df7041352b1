"""Claude Code."""

import os
import re
from functools import partial
from pathlib import Path

from vecmory_mcp.conversations.event import Event, Moment, Unfinished
from vecmory_mcp.hosts import host
from vecmory_mcp.hosts.host import Addition, Environment, Host, Json, Payload, Plugin

_MOMENTS: dict[str, Moment] = {
    "SessionStart": "start",
    "SubagentStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_tool",
    "PostToolUse": "tool_passed",
    "PostToolUseFailure": "tool_failed",
    "Stop": "report",
    "SubagentStop": "report",
}


def folder(environment: Environment = os.environ) -> Path:
    return Path(environment.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def _has_plugin() -> bool:
    return _settings_hold(rb'"vecmory@[^"]*"\s*:\s*true')


def _hindrance() -> str:
    if _settings_hold(rb'"disableAllHooks"\s*:\s*true'):
        return "no hook runs; take disableAllHooks out of Claude Code's settings.json"
    return ""


def _is_spare_plugin(environment: Environment) -> bool:
    by_plugin = environment.get("CLAUDE_PLUGIN_ROOT") or environment.get("CLAUDE_PLUGIN_DATA")
    return bool(by_plugin) and _settings_hold(rb'"server"\s*:\s*"vecmory"', environment)


def _settings_hold(pattern: bytes, environment: Environment = os.environ) -> bool:
    try:
        return bool(re.search(pattern, (folder(environment) / "settings.json").read_bytes()))
    except OSError:
        return False


def _read(payload: Payload) -> Event | None:
    name = payload.name("hook_event_name")
    if name not in _MOMENTS:
        return None
    if name == "SubagentStop" and not payload.text("agent_type"):  # it has compacted the context
        return None
    is_plan = name == "PreToolUse" and payload.name("tool_name") == "ExitPlanMode"
    plan = payload.part("tool_input").text("plan") if is_plan else ""
    response = payload.part("tool_response")
    output = response.output("stdout", "stderr")
    return Event(
        moment="plan" if is_plan else _MOMENTS[name],
        name=name,
        folder=payload.folder(HOST.project_variable),
        session=payload.name("session_id"),
        agent=payload.name("agent_id"),
        turn=payload.name("prompt_id"),
        text=plan or output or payload.text("prompt", "error", "last_assistant_message"),
        outcome=_unfinished(payload, response),
        fresh_context=payload.text("source") in ("compact", "clear"),
        continuing=payload.flag("stop_hook_active"),
        attended=payload.environment.get("CLAUDE_CODE_SESSION_ATTENDED") != "0",
        needs_server=True,
        find_prompt=partial(_prompt_in_transcript, payload),
        shows_notices=not name.startswith("Subagent"),
        loaded_rules=("CLAUDE.md", "CLAUDE.local.md", ".claude/rules/*", "memory/MEMORY.md"),
        **_tool_call(payload),
    )


def _unfinished(payload: Payload, response: Payload) -> Unfinished | None:
    if payload.flag("is_interrupt") or response.flag("interrupted"):
        return "interrupted"
    return "unknown" if response.flag("backgroundTaskId") else None


def _tool_call(payload: Payload) -> Json:
    tool = payload.name("tool_name")
    call = payload.tool_call(shells=("Bash", "PowerShell"), mcp_tool=host.after_server(tool))
    if tool == "NotebookEdit" and call["paths"]:
        from vecmory_mcp.hosts import notebooks  # rarely needed

        notebook = payload.folder() / call["paths"][0]
        call["edits"] = notebooks.edits(notebook, payload.part("tool_input").fields)
    return call


def _prompt_in_transcript(payload: Payload) -> str:
    """Tools' results and the host's own messages are rows of the same turn."""
    if agent := payload.name("agent_id"):
        return _task_of_subagent(payload, agent)
    turn = payload.name("prompt_id")
    rows = [row for row in payload.transcript_backwards() if row.name("promptId") == turn]
    for row in reversed(rows):
        is_hosts = any(map(row.flag, ("isMeta", "isCompactSummary", "isSidechain", "hookText")))
        is_hosts |= row.text("promptSource") == "system" or row.text("rowSource") in (
            "harness",
            "hook",
        )
        if not is_hosts and (text := _said_in(row)):
            return text
    return ""


def _task_of_subagent(payload: Payload, agent: str) -> str:
    """No hook in a subagent is told its task, but its own transcript begins with it."""
    folder = payload.text("transcript_path").removesuffix(".jsonl")
    own = Payload({"transcript_path": f"{folder}/subagents/agent-{agent}.jsonl"})
    return _said_in(own.transcript_heading())


def _said_in(row: Payload) -> str:
    content = row.part("message").fields.get("content") if row.text("type") == "user" else ""
    blocks = map(Payload, content if isinstance(content, list) else [{"text": content}])
    return "\n".join(filter(None, (block.text("text") for block in blocks)))


def _additions(launcher: list[str], hooks: Json) -> list[Addition]:
    settings = folder() / "settings.json"
    state = (folder() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"
    allowed = [f"mcp__{host.SERVER}__{tool}" for tool in host.HARMLESS_TOOLS]
    server = {"type": "stdio", **host.server_entry(launcher)}
    return [
        Addition(state, {"mcpServers": {host.SERVER: server}}),
        Addition(settings, {"hooks": hooks["hooks"]}),
        Addition(settings, {"permissions": {"allow": allowed}}, is_permission=True),
    ]


HOST: Host = Host(
    name="claude-code",
    program="claude",
    folder=folder,
    recognises=lambda _: True,
    read=_read,
    # A block would be recorded as a hook error, and its reason sent twice.
    write=partial(host.nested_reply, blocks_report=False),
    additions=_additions,
    hindrance=_hindrance,
    plugin=Plugin(
        is_enabled=_has_plugin, is_spare=_is_spare_plugin, removal="claude plugin uninstall vecmory"
    ),
    project_variable="CLAUDE_PROJECT_DIR",
    tool_meta={"anthropic/alwaysLoad": True},
    call_key="claudecode/toolUseId",
)
