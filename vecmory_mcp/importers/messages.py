"""What was said and done in a transcript, in no host's terms."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Prompt:
    text: str
    session: str
    turn: str
    """Empty where the transcript names none."""
    time: str
    cwd: str
    is_scripted: bool
    branch: str = ""


@dataclass(frozen=True)
class Prose:
    """Something that the agent wrote to the person. The last of a turn is its report."""

    text: str


Message = Prompt | Prose


@dataclass(frozen=True, kw_only=True)
class Edited:
    """A file that an editing tool did change."""

    path: str
    cwd: str
    time: str


@dataclass(frozen=True, kw_only=True)
class ToolCall:
    id: str
    tool: str
    """Empty for a command line."""
    line: str
    """The command line, or what another tool was called on."""
    cwd: str
    session: str
    agent: str = ""


@dataclass(frozen=True, kw_only=True)
class ToolResult:
    """Of a call that ran to its end: not refused, interrupted or sent to the background."""

    id: str
    output: str
    has_failed: bool
    time: str
