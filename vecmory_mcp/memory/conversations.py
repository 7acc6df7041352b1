"""What enters the conversation log."""

from vecmory_mcp import clock, limits
from vecmory_mcp.learning import secrets
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import Turn


def log_prompt(
    workspace: Workspace,
    conversation: str,
    occasion: str,
    prompt: str,
    *,
    is_scripted: bool,
    at: str | None = None,
    import_id: str | None = None,
) -> bool:
    """Says whether the occasion is new."""
    from vecmory_mcp.learning import classifier

    turn = Turn(
        occasion=occasion,
        conversation=conversation,
        at=at or clock.now(),
        prompt=limits.clip(secrets.redact(prompt), limits.LOGGED_PROMPT),
        is_scripted=is_scripted,
        is_promising=classifier.may_hold_a_rule(prompt),
    )
    return workspace.conversations().add(turn, import_id)


def log_report(workspace: Workspace, conversation: str, report: str) -> None:
    kept = limits.clip(secrets.redact(report), limits.LOGGED_REPORT)
    workspace.conversations().add_report(conversation, kept)
