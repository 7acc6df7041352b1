"""The models in the data folder, and which of them is in use."""

import json
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from vecmory_mcp import home
from vecmory_mcp.errors import ModelError

DEFAULT = "sentence-transformers/all-MiniLM-L6-v2"
ONNX = "model.onnx"
TOKENIZER = "tokenizer.json"

Pooling = Literal["mean", "cls", "built-in"]


@dataclass(frozen=True)
class Spec:
    name: str
    """What `vecmory model use` was given, in full."""
    id: str
    """Names its folder, and differs for different weights, so vectors never mix."""
    max_tokens: int
    pooling: Pooling

    def folder(self, data: Path) -> Path:
        return data / "models" / self.id


def chosen(data: Path) -> Spec | None:
    """The model in use, or None before the first has been fetched."""
    path = _choice(data)
    try:
        return _parsed(path.read_bytes())
    except FileNotFoundError:
        return None
    except (OSError, ValueError, TypeError) as error:
        raise ModelError(f"{path} is unreadable; run `vecmory model use default`") from error


def choose(data: Path, spec: Spec) -> None:
    with home.replacing(_choice(data)) as draft:
        draft.write_text(json.dumps(asdict(spec), indent=2), encoding="utf-8")


@lru_cache(maxsize=1)  # every search asks
def _parsed(choice: bytes) -> Spec:
    return Spec(**json.loads(choice))


@lru_cache(maxsize=1)
def _choice(data: Path) -> Path:
    return data / "models" / "chosen.json"
