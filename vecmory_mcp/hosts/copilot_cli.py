"""GitHub Copilot CLI. It also runs a project's Claude Code hooks, which get no answer."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import takewhile
from pathlib import Path

from vecmory_mcp import render
from vecmory_mcp.conversations.event import Event, Moment, Reply
from vecmory_mcp.hosts import host
from vecmory_mcp.hosts.host import Addition, Environment, Host, Json, Payload

# A payload does not name its event. The first of these fields that it has tells which it is.
_EVENTS: tuple[tuple[str, str, Moment], ...] = (
    ("toolResult", "postToolUse", "tool_passed"),
    ("error", "postToolUseFailure", "tool_failed"),
    ("toolName", "preToolUse", "before_tool"),
    ("prompt", "userPromptSubmitted", "prompt"),
    ("response", "subagentStop", "report"),
    ("stopReason", "agentStop", "report"),
    ("agentId", "subagentStart", "start"),
    ("source", "sessionStart", "start"),
)
_PROJECT = "COPILOT_PROJECT_DIR"
_EXIT_CODE = r"<[^<>\n]*\bwith exit code (-?\d{1,10})>\s*\Z"
_PROMPT_OPTION = r"[\0 ](?:(?P<scripted>-s?p|--prompt)|-i|--interactive)[\0 =]"
_EDITOR_OPTION = r"[\0 ]--(?:acp|server|headless|stdio|ahp-host|environment-host)\b"
_SECONDS_FOR_TRANSCRIPT = 2.0
_SECONDS_BETWEEN_LOOKS = 0.03
# Copilot denies a call whose hook fails, as it would once vecmory is moved or broken.
# This reads the same in bash and in PowerShell.
_NEVER_FAILING = "; exit 0"


def _folder(environment: Environment = os.environ) -> Path:
    return Path(environment.get("COPILOT_HOME") or Path.home() / ".copilot")


def _recognises(payload: Payload) -> bool:
    if "hook_event_name" in payload:  # as a project's Claude Code hooks are told
        return "timestamp" in payload and _PROJECT in payload.environment
    return "sessionId" in payload and "hookEventName" not in payload


def _read(payload: Payload) -> Event | None:
    found = next((event for event in _EVENTS if event[0] in payload), None)
    if found is None or "hook_event_name" in payload:
        return None
    _, name, moment = found
    agent = payload.name("agentId")
    if name == "agentStop" and agent:  # subagentStop follows, with the report
        return None
    if moment == "prompt" and (agent or _is_copilots_own(payload)):
        return None
    call = _tool_call(payload)
    text = _report(payload) if name == "agentStop" else payload.text("prompt", "response", "error")
    is_running = False
    if moment == "tool_passed":
        code, text = _result(payload)
        is_running = bool(call["command"]) and code is None
        if call["command"] and code:
            moment, text = "tool_failed", f"Exit code {code}\n{text}"
    opens_turn = moment in ("start", "prompt") and not agent  # these two may run side by side
    return Event(
        moment=moment,
        name=name,
        folder=payload.folder(_PROJECT),
        session=_session(payload),
        agent=agent,
        text=text,
        outcome="unknown" if is_running else None,
        continuing=payload.flag("stop_hook_active"),
        attended=not (opens_turn and _is_scripted(payload)),
        find_prompt=partial(_task_of_subagent, payload),
        drops_instructions=True,
        shows_notices=opens_turn,
        loaded_rules=("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md"),
        **call,
    )


def _session(payload: Payload) -> str:
    """A subagent's events come under a session of its own."""
    return payload.name("parentAgentId", "sessionId")


def _session_folder(payload: Payload) -> Path:
    return _folder(payload.environment) / "session-state" / _session(payload)


def _rows_backwards(payload: Payload) -> Iterator[Payload]:
    """This agent's, in the transcript that it shares with the others."""
    path = payload.text("transcriptPath") or str(_session_folder(payload) / "events.jsonl")
    agent = payload.name("agentId")
    rows = Payload({"transcript_path": path}).transcript_backwards()
    return (row for row in rows if row.name("agentId") == agent)


def _latest_stop(payload: Payload) -> Payload:
    """The row for the start or the end of its hooks, if the agent has said nothing since."""
    rows = takewhile(lambda row: row.text("type") != "assistant.message", _rows_backwards(payload))
    stops = (row for row in rows if row.part("data").text("hookType") == "agentStop")
    return next(stops, Payload({}))


def _wait_until(is_written: Callable[[], bool]) -> None:
    """The transcript lags behind, and a hook that a server answers can be quicker."""
    deadline = time.monotonic() + _SECONDS_FOR_TRANSCRIPT
    while not is_written() and time.monotonic() < deadline:
        time.sleep(_SECONDS_BETWEEN_LOOKS)


def _report(payload: Payload) -> str:
    def has_this_stop() -> bool:
        given = _latest_stop(payload).part("data").part("input")
        return given.fields.get("timestamp") == payload.fields.get("timestamp")

    _wait_until(has_this_stop)
    rows = takewhile(lambda row: row.text("type") != "user.message", _rows_backwards(payload))
    replies = (row for row in rows if row.text("type") == "assistant.message")
    return next((reply.part("data").text("content") for reply in replies), "")


def _task_of_subagent(payload: Payload) -> str:
    prompts = (row for row in _rows_backwards(payload) if row.text("type") == "user.message")
    return next((prompt.part("data").text("content") for prompt in prompts), "")


def _is_copilots_own(payload: Payload) -> bool:
    """Its notices come as prompts, and so does the reason with which any hook sent it back."""
    prompt = payload.text("prompt").strip()
    if prompt.startswith("<system_notification>") or not render.without_own_output(prompt).strip():
        return True
    _wait_until(lambda: _latest_stop(payload).text("type") != "hook.start")
    return _latest_stop(payload).part("data").part("output").text("reason").strip() == prompt


def _is_scripted(payload: Payload) -> bool:
    """Only its process tells a script from a person. A lock file names that."""
    with suppress(OSError):
        for lock in _session_folder(payload).glob("inuse.[0-9]*.lock"):
            process = lock.name.split(".")[1]
            line = _command_line(process)
            if option := re.search(_PROMPT_OPTION, line):
                return bool(option["scripted"])
            if not re.search(_EDITOR_OPTION, line) and _is_piped_into(process):
                return True
    return False


def _is_piped_into(process: str) -> bool:
    """Only Linux tells."""
    given = Path("/proc", process, "fd", "0")
    return given.exists() and not given.is_char_device()


def _command_line(process: str) -> str:
    if Path("/proc/self").exists():
        return os.fsdecode(Path("/proc", process, "cmdline").read_bytes())
    import subprocess  # Linux can do without

    asked = ["/bin/ps", "-ww", "-o", "args=", "-p", process]
    return os.fsdecode(subprocess.run(asked, capture_output=True, check=False).stdout)


def _tool_call(payload: Payload) -> Json:
    tool = payload.name("toolName")
    usual = {"tool_name": tool, "tool_input": payload.fields.get("toolArgs")}
    call = Payload(payload.fields | usual).tool_call(
        shells=("bash", "powershell"), mcp_tool=tool.partition("-")[2]
    )
    if "toolResult" in payload or "error" in payload:  # a call has no id, but its result a time
        call["call"] = str(payload.fields.get("timestamp", ""))[:20]
    if tool == "apply_patch":
        from vecmory_mcp.hosts import patches  # most calls are commands

        patch = payload.part("toolArgs").whole_text("input", "patch")
        call |= patches.tool_call(patch or payload.whole_text("toolArgs"), payload.folder())
    return call


def _result(payload: Payload) -> tuple[int | None, str]:
    """The exit code and the output. A command that failed is called a success."""
    whole = payload.part("toolResult").whole_text("textResultForLlm")
    if ending := re.search(_EXIT_CODE, whole[-200:]):
        return int(ending[1]), host.clean(whole.removesuffix(ending[0]))
    return None, host.clean(whole)


def _write(event: Event, reply: Reply) -> Json:
    if event.moment == "report":
        return {"decision": "block", "reason": reply.text} if reply.text else {}
    if event.moment == "before_tool" and reply.text:
        return {"permissionDecision": "deny", "permissionDecisionReason": reply.for_model}
    context = reply.relaying_alerts
    return {"additionalContext": context} if context else {}


def _additions(launcher: list[str], hooks: Json) -> list[Addition]:
    for handlers in hooks["hooks"].values():
        for handler in handlers:
            handler["command"] += _NEVER_FAILING
    server = {"type": "stdio", **host.server_entry(launcher)}
    return [
        Addition(_folder() / "hooks" / "vecmory.json", hooks),
        Addition(_folder() / "mcp-config.json", {"mcpServers": {host.SERVER: server}}),
    ]


def _hindrance() -> str:
    path = _folder() / "settings.json"
    with suppress(OSError):
        if re.search(rb'(?m)^[^/\n]*"disableAllHooks"\s*:\s*true', path.read_bytes()):
            return f"no hook runs; take disableAllHooks out of {path}"
    return ""


HOST = Host(
    name="copilot-cli",
    program="copilot",
    folder=_folder,
    recognises=_recognises,
    read=_read,
    write=_write,
    additions=_additions,
    advice="Copilot asks before remember and link. In a script, allow them with --allow-tool.",
    allows_comments=True,
    uses_powershell=True,
    hindrance=_hindrance,
)
