"""Plays rows as their host would send them, to hooks that are as warm as a server's."""

import json
import re
import time
import traceback
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NoReturn
from unittest import mock

from eval.calls.checkout import Checkout
from eval.calls.rows import Row
from vecmory_mcp.embedding.embedder import Embedder
from vecmory_mcp.hosts import faults
from vecmory_mcp.hosts.answer import Question
from vecmory_mcp.workspace import SERVER_READS, Workspace

_HOOKS = Path(__file__).parents[2] / "hooks"
_HOOK_FILES = {"claude-code": "claude-code/hooks/hooks.json", "codex": "codex/hooks.json"}
_STARTING_SUBAGENTS = ("Agent", "Task", "spawn_agent")


@dataclass(frozen=True)
class Answer:
    """What came of one hook."""

    event: str
    """The host's name for it, such as `PreToolUse`."""
    kind: str
    """`brief`, `recall`, `stop`, `note` or `objection`; empty if the model was told nothing."""
    text: str
    """For the model."""
    notice: str
    """For the person."""
    seconds: float
    """That the host waited."""


@dataclass
class _Conversation:
    turn: str = ""
    subagents: int = 0
    contexts: set[str] = field(default_factory=set)


class Replay(ExitStack):
    """One repository. Enter it within a scratch home."""

    def __init__(self, name: str, rows: list[Row], home: Path) -> None:
        super().__init__()
        self.name, self.rows = name, rows
        self.checkout = Checkout(home, name, rows)
        self._transcript = home / "rollout-replay.jsonl"
        self._conversations: dict[str, _Conversation] = defaultdict(_Conversation)
        self._workspaces: dict[Path, Workspace] = {}
        self._row = rows[0]
        self.enter_context(mock.patch.multiple(faults, record=self._fail, is_news=self._fail))
        # The home's random name would miss the kept vectors, and make two runs differ.
        embed = Embedder._one
        self.enter_context(
            mock.patch.object(
                Embedder, "_one", lambda of, text: embed(of, text.replace(home.name, "ada"))
            )
        )

    @property
    def workspace(self) -> Workspace:
        return self._workspace(self.checkout.root)

    def play(self, row: Row) -> list[Answer]:
        """A call that is stopped goes ahead all the same, as the later rows build on it."""
        return list(self.answers(row))

    def answers(self, row: Row) -> Iterator[Answer]:
        self._row = row
        for name, fields in self._events(row):
            if answer := self._send(name, fields):
                yield answer

    def _events(self, row: Row) -> Iterator[tuple[str, dict[str, Any]]]:
        conversation = self._conversations[row.conversation]
        if not conversation.turn or (row.kind == "prompt" and not row.subagent):
            conversation.turn = f"turn-{row.number}"
        common = {"session_id": row.conversation, "cwd": str(self.checkout.cwd(row))}
        if row.agent == "codex":
            common["transcript_path"] = str(self._transcript)
        if not conversation.contexts:
            conversation.contexts.add("")
            yield "SessionStart", common | {"source": "startup"}
        common["turn_id" if row.agent == "codex" else "prompt_id"] = conversation.turn
        if row.subagent:
            # The rows do not tell subagents apart, so each is taken for the one started last.
            agent = f"subagent-{conversation.subagents}"
            common |= {"agent_id": agent, "agent_type": "general-purpose"}
            if agent not in conversation.contexts:
                conversation.contexts.add(agent)
                yield "SubagentStart", common
        if row.kind == "call":
            conversation.subagents += row.tool in _STARTING_SUBAGENTS
            yield from self._call(row, common)
        elif row.kind == "report":
            report = {"last_assistant_message": self.checkout.placed(row.output)}
            yield "SubagentStop" if row.subagent else "Stop", common | report
        elif not row.subagent:
            yield "UserPromptSubmit", common | {"prompt": self.checkout.placed(row.input)}

    def _call(self, row: Row, common: dict[str, str]) -> Iterator[tuple[str, dict[str, Any]]]:
        id, output = f"call-{row.number}", self.checkout.output(row)
        given = self.checkout.arguments(row)
        call = common | {"tool_name": row.tool, "tool_input": given, "tool_use_id": id}
        self.checkout.prepare(row)
        yield "PreToolUse", call
        self.checkout.follow(row)
        if row.agent == "codex":  # only its transcript has the exit code
            ended = {"payload": {"item": {"id": id, "exit_code": int(row.failed)}}}
            self._transcript.write_text(json.dumps(ended), encoding="utf-8")
            yield "PostToolUse", call | {"tool_response": output}
        elif row.failed:
            yield "PostToolUseFailure", call | {"error": output}
        else:
            yield "PostToolUse", call | {"tool_response": {"stdout": output, "stderr": ""}}

    def _send(self, event: str, fields: dict[str, Any]) -> Answer | None:
        host = "codex" if self._row.agent == "codex" else "claude-code"
        if (hook := _hook(host, event, fields.get("tool_name", ""))) is None:
            return None
        payload = fields | {"hook_event_name": event}
        if "input" in hook:  # a call to the server has only the fields that it names, as text
            payload = {name: _as_text(payload.get(name, "")) for name in hook["input"]}
        printed, seconds = self._ask(payload)
        output = json.loads(printed.replace(str(self.checkout.root), ".") or "{}")
        return _answer(event, output, seconds)

    def _ask(self, payload: dict[str, Any]) -> tuple[str, float]:
        """What the hook printed, and the seconds that it took."""
        began = time.perf_counter()
        question = Question.read(payload, {"CLAUDE_PROJECT_DIR": str(self.checkout.root)})
        printed = question.answer(self._opened)
        seconds = time.perf_counter() - began
        for workspace in list(self._workspaces.values()):
            while workspace.deferred_jobs:
                workspace.deferred_jobs.pop(0)()
        return printed, seconds

    @contextmanager
    def _opened(self, folder: Path) -> Iterator[Workspace]:
        workspace = self._workspace(folder)
        workspace.follow_project()
        yield workspace

    def _workspace(self, folder: Path) -> Workspace:
        if folder not in self._workspaces:
            self._workspaces[folder] = self.enter_context(Workspace(folder, SERVER_READS))
            self._workspaces[folder].deferred_jobs = []
        return self._workspaces[folder]

    def _fail(self, *arguments: Any) -> NoReturn:
        trace = "".join(traceback.format_exception(arguments[-1]))
        raise SystemExit(f"{trace}a hook failed at row {self._row.number} of {self.name}")


@cache
def _hook(host: str, event: str, tool: str) -> dict[str, Any] | None:
    """The one that the shipped configuration runs, if any."""
    groups = json.loads((_HOOKS / _HOOK_FILES[host]).read_bytes())["hooks"].get(event, [])
    matching = (each for each in groups if re.fullmatch(each.get("matcher") or ".*", tool))
    return next((group["hooks"][0] for group in matching), None)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _answer(event: str, output: dict[str, Any], seconds: float) -> Answer:
    specific = output.get("hookSpecificOutput", {})
    denial = specific.get("permissionDecisionReason")
    text = denial or specific.get("additionalContext") or output.get("reason") or ""
    if event.endswith("Start"):
        kind = "brief"
    elif event.endswith("Stop"):
        kind = "objection"
    elif event == "UserPromptSubmit":
        kind = "recall"
    else:
        kind = "stop" if denial else "note"
    return Answer(event, kind if text else "", text, output.get("systemMessage", ""), seconds)
