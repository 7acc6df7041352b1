"""The way in for each call's result. Most calls pass, and are put by without being parsed."""

from typing import TYPE_CHECKING, NamedTuple

from vecmory_mcp import redaction
from vecmory_mcp.records import Actor
from vecmory_mcp.store.failed_calls import UnreadPass
from vecmory_mcp.store.work import Cause, Outcome
from vecmory_mcp.workspace import Workspace

if TYPE_CHECKING:
    from vecmory_mcp.failed_calls.findings import Finding

FAILING: tuple[Outcome, ...] = ("could not run", "failed")
"""A few misuses are told only by their error, so `blame` sees both."""

_MOST_UNREAD = 50  # loading the shell parser takes as long as reading these
LONGEST_LINE = 2_000


class Result(NamedTuple):
    """How one call ended."""

    conversation: str
    agent: str
    """Empty for the main one."""
    at: str
    tool: str
    """Empty for a command line."""
    line: str
    """The command line, or the path or name that another tool was called on."""
    folder: str
    """In which it began, from the top of the worktree."""
    root: str
    """The worktree's path, as the call would spell it."""
    outcome: Outcome
    cause: Cause = ""
    error: str = ""
    """The line that names it. It is never stored."""


def note(
    workspace: Workspace, actor: Actor, result: Result, *, may_quote: bool = True
) -> "Finding | None":
    """Learn from a call. Of one that failed, returns what is known, kept or not.

    Give a conversation's calls in order, and `settle` after the last of an import.
    """
    if result.outcome not in ("passed", *FAILING):
        return None
    line = redaction.redact(redaction.clip(result.line, LONGEST_LINE))
    result = result._replace(line=line)
    if result.outcome in FAILING:
        from vecmory_mcp.failed_calls import learning

        return learning.from_failure(workspace, actor, result)
    tables = workspace.activity().failed_calls
    call = UnreadPass(result.at, result.tool, line, result.folder, result.root)
    is_due = not may_quote or tables.add_unread(call) >= _MOST_UNREAD
    if (
        is_due
        or tables.awaiting(result.conversation, result.agent)
        or tables.may_end_a_finding(line)
    ):
        from vecmory_mcp.failed_calls import learning

        learning.read_passes(workspace, actor, call)
        learning.seek_working_forms(workspace, actor, result)
    return None


def settle(workspace: Workspace, actor: Actor) -> None:
    """Read the calls that were put by, and end the findings that they disprove."""
    if workspace.activity().failed_calls.has_unread():
        from vecmory_mcp.failed_calls import learning

        learning.read_passes(workspace, actor)
