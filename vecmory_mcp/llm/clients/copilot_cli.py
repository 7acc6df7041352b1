"""GitHub Copilot CLI as a bare model."""

import json
import os
import re
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

from vecmory_mcp import json_text, textfiles
from vecmory_mcp.errors import LlmError
from vecmory_mcp.llm.clients.client import Client, Invocation, written

_SMALL_MODEL = "claude-haiku-4.5"
_BARE = (
    "--silent",
    "--trust-folder",
    "--available-tools=none",
    "--disable-builtin-mcps",
    "--no-custom-instructions",
    "--no-ask-user",
    "--no-auto-update",
    "--no-remote-export",
    "--no-color",
)


def _invoke(folder: Path, _is_hurried: bool) -> Invocation:
    # A trusted folder's settings override the person's, and leave their login as it is.
    written(folder / ".github" / "copilot" / "settings.json", json.dumps({"disableAllHooks": True}))
    arguments = [*_BARE, f"--log-dir={folder}"]
    # There is no switch for all servers.
    arguments += [f"--disable-mcp-server={name}" for name in _servers()]
    # Another provider has other models, and COPILOT_MODEL names one of them.
    if not os.environ.get("COPILOT_PROVIDER_BASE_URL"):
        arguments.append(f"--model={_SMALL_MODEL}")
    return Invocation(tuple(arguments), {}, partial(_remove_transcript, folder))


def _remove_transcript(folder: Path) -> None:
    """Copilot always keeps one, which `copilot --continue` would take for the person's latest."""
    # The end of the path is enough, and is spared YAML's escapes: the folder's name is random.
    ours = re.compile(rf"^cwd:.*[/\\]{re.escape(folder.name)}['\"]?\s*$".encode(), re.M)
    for mark in _home().glob("session-state/*/workspace.yaml"):
        with suppress(OSError):
            if ours.search(mark.read_bytes()):
                shutil.rmtree(mark.parent)


def _home() -> Path:
    return Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")


def _servers() -> list[str]:
    path = _home() / "mcp-config.json"
    if not path.exists():
        return []
    try:
        config = json_text.parse(textfiles.read(path, 2**24))
    except ValueError as error:
        raise LlmError(f"{path} is not valid JSON: {error}") from error
    servers = config.get("mcpServers") if isinstance(config, dict) else None
    return list(servers) if isinstance(servers, dict) else []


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
