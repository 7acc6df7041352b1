"""What vecmory needs to know to run a host's client as a model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

SYSTEM_PROMPT = "Follow the request, and reply with one JSON object."


@dataclass(frozen=True)
class Invocation:
    arguments: tuple[str, ...]
    variables: Mapping[str, str] = field(default_factory=dict)
    """Added to the environment."""
    remove_leftovers: Callable[[], None] = lambda: None
    """To be called once the client has ended, however it ended."""


@dataclass(frozen=True, kw_only=True)
class Client:
    invoke: Callable[[Path, bool], Invocation]
    """Given the empty, temporary folder in which the client will run, and whether to hurry."""
    login_variables: tuple[str, ...]
    """What it needs to find its own login."""
    session_variables: tuple[str, ...]
    """What would tie it to the conversation, project or editor of the host that started us."""


def written(path: Path, text: str) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return str(path)
