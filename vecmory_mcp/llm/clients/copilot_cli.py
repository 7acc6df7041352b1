"""GitHub Copilot CLI as a bare model."""

import json
import os
import re
from pathlib import Path
from typing import Any

from vecmory_mcp import textfiles
from vecmory_mcp.errors import InputError
from vecmory_mcp.llm.clients.client import Client, Invocation, written

_SMALL_MODEL = "claude-haiku-4.5"
_BARE = (
    "--silent",
    "--available-tools=none",
    "--disable-builtin-mcps",
    "--no-custom-instructions",
    "--no-ask-user",
    "--no-auto-update",
    "--no-remote-export",
    "--no-color",
)
_SETTINGS = {"disableAllHooks": True, "memory": False, "ide": {"autoConnect": False}}


def _invoke(folder: Path, _is_hurried: bool) -> Invocation:
    """In a home of its own, it has no hook, server or plugin, and its transcript goes with it."""
    theirs = Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")
    ours = folder / "copilot"
    state = _read(theirs / "config.json")
    login = {key: value for key, value in state.items() if re.search("(?i)logged|token", key)}
    network = {k: v for k, v in _read(theirs / "settings.json").items() if k.startswith("proxy")}
    written(ours / "config.json", json.dumps(login))
    written(ours / "settings.json", json.dumps(_SETTINGS | network))
    # Another provider has other models, and COPILOT_MODEL names one of them.
    model = () if os.environ.get("COPILOT_PROVIDER_BASE_URL") else (f"--model={_SMALL_MODEL}",)
    return Invocation((*_BARE, *model), {"COPILOT_HOME": str(ours)})


def _read(path: Path) -> dict[str, Any]:
    """A file that cannot be read holds no login, which the client will say."""
    try:
        found = json.loads(re.sub(r"(?m)^\s*//.*", "", textfiles.read(path)))
    except (OSError, ValueError, InputError):
        return {}
    return found if isinstance(found, dict) else {}


CLIENT = Client(
    invoke=_invoke,
    login_variables=("COPILOT_HOME",),
    session_variables=(
        "COPILOT_AGENT_SESSION_ID",
        "COPILOT_CLI",
        "COPILOT_HOOK_DIR",
        "COPILOT_LOADER_PID",
        "COPILOT_PROJECT_DIR",
    ),
)
