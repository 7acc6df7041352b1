"""The model that the person chose. Without a choice, no model is ever called."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from vecmory_mcp import home, textfiles
from vecmory_mcp.errors import InputError

FILE_NAME = "llm.json"
OFF = "off"
ANY_PROGRAM = "command"


@dataclass(frozen=True)
class Choice:
    name: str
    """A host's name, `ANY_PROGRAM` or `OFF`."""
    command: tuple[str, ...] = ()
    """By absolute path, as a host's PATH is not the shell's. For a host, only its program."""

    @property
    def gives_verdicts(self) -> bool:
        """OpenCode takes most of a verdict's seconds just to start."""
        return self.name != "opencode"


def was_made(data: Path) -> bool:
    return (data / FILE_NAME).exists()


def chosen(data: Path) -> Choice | None:
    """None while there is no consent."""
    if not was_made(data):
        return None
    path = data / FILE_NAME
    try:
        fields = json.loads(textfiles.read(path, 2**20))
    except ValueError:
        fields = None
    match fields:
        case {"name": "off"}:
            return None
        case {"name": str(name), "command": [str(), *_] as command}:
            return Choice(name, tuple(map(str, command)))
    raise InputError(f"{path} names no model; choose one again with `vecmory llm use`")


def choose(data: Path, choice: Choice) -> None:
    with home.replacing(data / FILE_NAME) as draft:
        draft.write_text(json.dumps(asdict(choice)), encoding="utf-8")
