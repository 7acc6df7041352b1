"""A project's git history, imported as the server does it, and found again in what hooks say."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from eval import scratch


def follow_history(root: Path) -> None:
    scratch.command(root, "import", "git")


def commits(root: Path) -> list[dict]:
    """The memories that were made of commits, as lines of the export format."""
    exported = map(json.loads, scratch.command(root, "export").splitlines())
    return [each for each in exported if re.fullmatch(r"[0-9a-f]{12,}", each.get("ref") or "")]


def named_in(said: str, memories: Sequence[dict]) -> list[dict]:
    return [each for each in memories if each["id"] in said or each["ref"][:7] in said]
