"""Asking the person's model: only with consent, within the daily cap, and less after faults."""

from contextlib import closing
from typing import TYPE_CHECKING

from vecmory_mcp import clock, redaction
from vecmory_mcp.errors import LlmError, describe
from vecmory_mcp.llm import choice, wire
from vecmory_mcp.workspace import Workspace

if TYPE_CHECKING:
    from vecmory_mcp.store.llm_calls import LlmCalls, Purpose, Trouble

NO_CONSENT = "no language model is chosen; `vecmory llm use claude-code` chooses one"

_LISTS: dict["Purpose", str] = {
    "reflection": "lessons",
    "verdict": "repeats",
    "checks": "checks",
    "tidying": "changes",
}
# Verdicts can be done without, and checks can wait, so they leave some calls for learning.
_SHARE_OF_THE_CAP = {"reflection": 1, "verdict": 0.7, "checks": 0.8, "tidying": 0.8}
_FIRST_PAUSE = 60  # seconds; four times as long after each further fault
_LONGEST_PAUSE = 4 * 3600


class ReportableError(LlmError):
    """The first fault of a run of them, and so the one that the person should hear of."""


def calls(workspace: Workspace) -> "closing[LlmCalls]":
    from vecmory_mcp.store.llm_calls import LlmCalls  # with no model chosen, no hook needs it

    return closing(LlmCalls(workspace.home, workspace.caller.patience))


def is_available(workspace: Workspace, purpose: "Purpose") -> bool:
    """Whether a call that nobody asked for may be made now."""
    model = choice.chosen(workspace.home)
    if model is None or (purpose == "verdict" and not model.gives_verdicts):
        return False
    cap = workspace.settings().llm_calls_a_day * _SHARE_OF_THE_CAP[purpose]
    with calls(workspace) as ledger:
        is_capped = ledger.in_last_day() >= cap
        return not is_capped and not _is_pausing(ledger.trouble(purpose))


def batch_size(workspace: Workspace, purpose: "Purpose", most: int) -> int:
    """Halved by each fault, so that one item that the model chokes on holds up no others."""
    with calls(workspace) as ledger:
        return max(1, most >> ledger.trouble(purpose).faults)


def ask(workspace: Workspace, purpose: "Purpose", request: str, seconds: float) -> list[wire.Json]:
    """The items of the model's reply."""
    from vecmory_mcp.llm import relay

    if (model := choice.chosen(workspace.home)) is None:
        raise LlmError(NO_CONSENT)
    cap = workspace.settings().llm_calls_a_day
    with calls(workspace) as ledger:
        number = ledger.begin(workspace.project.id, purpose, len(request), cap)
        if number is None:
            raise LlmError(f"the limit of {cap:,} calls a day is reached; llm_calls_a_day sets it")
        try:
            reply = relay.ask(model, request, seconds)
            items = wire.listed(reply, _LISTS[purpose])
        except (LlmError, OSError) as error:
            cause = f"your language model ({model.name}): {redaction.redact(describe(error))}"
            is_first = ledger.failed(number, purpose, cause).faults == 1
            raise (ReportableError if is_first else LlmError)(cause) from None
        ledger.succeeded(number, purpose, len(reply))
    return items


def _is_pausing(trouble: "Trouble") -> bool:
    pause = min(_FIRST_PAUSE * 4 ** (trouble.faults - 1), _LONGEST_PAUSE) if trouble.faults else 0
    return clock.ago(seconds=pause) < trouble.at <= clock.now()
