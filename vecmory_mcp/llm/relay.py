"""A server that has taken over a hook's event has that hook call the person's model.

Only the hook has the environment in which the model is logged in. Hosts give their servers a bare
one, and the server may belong to another host, or to a session under another account.
"""

import json
from collections.abc import Callable
from contextvars import ContextVar

from vecmory_mcp import home
from vecmory_mcp.errors import LlmError, describe
from vecmory_mcp.llm import call, choice

Exchange = Callable[[bytes], bytes]
"""A line for the hook, and its line in return."""

_hook: ContextVar[Exchange | None] = ContextVar("hook", default=None)


def go_through(hook: Exchange) -> None:
    """For the rest of this thread."""
    _hook.set(hook)


def ask(model: choice.Choice, request: str, seconds: float) -> str:
    if (hook := _hook.get()) is None:
        return call.ask(model, request, seconds)
    outcome = json.loads(hook(json.dumps([request, seconds]).encode()))
    if "fault" in outcome:
        raise LlmError(outcome["fault"])
    return str(outcome["reply"])


def answer(question: bytes, seconds_left: float) -> bytes:
    """The hook's end. It takes no command from the server."""
    request, seconds = json.loads(question)
    try:
        if (model := choice.chosen(home.data_folder())) is None:
            raise LlmError("it has just been switched off")
        outcome = {"reply": call.ask(model, request, min(seconds, seconds_left))}
    except (LlmError, OSError) as error:
        outcome = {"fault": describe(error)}
    return json.dumps(outcome).encode()
