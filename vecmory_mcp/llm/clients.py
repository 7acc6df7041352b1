"""How each host's own client is run as a bare model: no tools, hooks, rule files or transcript."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

_SYSTEM_PROMPT = "Follow the request, and reply with one JSON object."


@dataclass(frozen=True)
class Invocation:
    arguments: tuple[str, ...]
    variables: Mapping[str, str] = field(default_factory=dict)
    """Added to the environment."""


def _claude_code(_folder: Path) -> Invocation:
    bare = ("--safe-mode", "--tools", "", "--no-session-persistence")
    return Invocation(("-p", *bare, "--system-prompt", _SYSTEM_PROMPT, "--model", "haiku"))


CLIENTS: dict[str, Callable[[Path], Invocation]] = {"claude-code": _claude_code}
"""By host name. Each is given the empty, temporary folder in which the client will run."""
