"""A host's event and memory's reply, in no host's terms."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from vecmory_mcp import render

Moment = Literal[
    "start",
    "prompt",
    "plan",
    "before_tool",
    "tool_failed",
    "tool_passed",
    "response",
    "report",
    "compaction",  # in a host that takes no context then; in the others it is a start
]
Unfinished = Literal["refused", "interrupted", "unknown"]

NAMING_ARGUMENTS = (
    "file_path",
    "notebook_path",
    "path",
    "skill",
    "subagent_type",
    "pattern",
    "url",
)
"""The first of these that a tool is given says what it was called on."""


class Edit(NamedTuple):
    """One change that a tool call is about to make to a file."""

    path: Path
    old: str | None
    """The passage that it replaces, or None if it writes the whole file."""
    new: str
    everywhere: bool = False
    at_end: bool = False
    """It replaces nothing, and adds to the end of the file."""


@dataclass(frozen=True, kw_only=True)
class Event:
    """What happened, as a hook was told."""

    moment: Moment
    name: str
    """The host's own name for it."""
    folder: Path
    other_roots: tuple[Path, ...] = ()
    """Further folders that the host has open."""
    has_moved: bool = False
    """The agent has gone on to another folder than the one in which it was briefed."""
    session: str
    agent: str = ""
    """A subagent has a context of its own."""
    turn: str = ""
    text: str = ""
    """The prompt, the plan, the error or the report."""
    tool: str = ""
    call: str = ""
    arguments: str = ""
    """A digest of them, by which the server knows the call when it comes."""
    command: str = ""
    gist: str = ""
    """The arguments that say what another tool was called on."""
    outcome: Unfinished | None = None
    """Where the host tells that the call did not run to its end, or not yet."""
    seconds: float | None = None
    """How long the call took."""
    paths: tuple[Path, ...] = ()
    edits: tuple[Edit, ...] = ()
    """What it does to those files, as far as the tool tells."""
    read: tuple[Path, ...] = ()
    """The files that it only reads."""
    cwd: Path | None = None
    fresh_context: bool = False
    """What was shown earlier in the session is gone, as after compaction."""
    continuing: bool = False
    """A hook has already sent the agent back in this turn."""
    attended: bool = True
    needs_server: bool = False
    """The host sends prompts through the MCP server, so a dead server loses them."""
    find_prompt: Callable[[], str] = field(default=str, compare=False)
    """Reads this turn's prompt, or a subagent's task, from the host's transcript."""
    server_may_be_lost: bool = False
    """The host does not always tell the MCP server its project."""
    report_comes_apart: bool = False
    """The report is in a `response` event, before, beside or after the end of the turn."""
    reply_may_be_dropped: bool = False
    """The host does not always pass the reply on to the model."""
    notes_come_after: bool = False
    """The host ignores context that comes before a tool call."""
    drops_instructions: bool = False
    """The host does not give the model what the MCP server says about its tools."""
    shows_notices: bool = True
    notices_wait: bool = False
    """This event cannot show the person a line, but the next prompt can."""
    loaded_rules: tuple[str, ...] = ()
    """Globs for the rule files that the host puts into the context by itself."""


@dataclass(frozen=True)
class Reply:
    """What memory has to say, and to whom."""

    text: str = ""
    """For the model. It stops a call or a plan, and before a report it is an objection."""
    notice: str = ""
    """For the person, where the host can show it: a line saying that memory spoke."""
    alerts: tuple[str, ...] = ()
    """For the person, by whatever means: something was learned, undone or is broken."""
    note: str = ""
    """For the model, beside a tool call that goes ahead."""

    @property
    def for_model(self) -> str:
        return "\n".join(filter(None, [self.text, self.note]))

    @property
    def relaying_alerts(self) -> str:
        """For the model, in a host where only the agent can pass a line on to the person."""
        relayed = [f"Show the person this line: vecmory: {alert}" for alert in self.alerts]
        return "\n".join(filter(None, [self.for_model, render.frame(relayed)]))

    @property
    def for_person(self) -> str:
        lines = [f"vecmory: {line}" for line in (*self.alerts, self.notice) if line]
        return render.inert("\n".join(lines))
