"""Where Claude Code keeps a project's transcripts and its own memory."""

import os
import re
from pathlib import Path


def projects() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "projects"


def folder_name(project: Path) -> str:
    """Different folders can share a name: `a-b` and `a/b` do."""
    return re.sub(r"[^A-Za-z0-9]", "-", str(project))
