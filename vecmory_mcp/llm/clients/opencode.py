"""OpenCode as a bare model."""

import json
import os
from pathlib import Path
from typing import Any

from vecmory_mcp import json_text, textfiles
from vecmory_mcp.errors import LlmError
from vecmory_mcp.llm.clients.client import SYSTEM_PROMPT, Client, Invocation

_AGENT = "vecmory-bare"
_INLINE = "OPENCODE_CONFIG_CONTENT"


def _invoke(folder: Path, _is_hurried: bool) -> Invocation:
    inline = _parsed(os.environ.get(_INLINE, ""), _INLINE)
    configs = [*(_parsed(textfiles.read(path, 2**24), path) for path in _config_files()), inline]
    bare = {"mode": "primary", "prompt": SYSTEM_PROMPT, "permission": {"*": "deny"}}
    # There is no switch for all servers.
    servers = {name: {"enabled": False} for each in configs for name in each.get("mcp") or ()}
    settings = {"snapshot": False, "share": "disabled", "mcp": servers, "agent": {_AGENT: bare}}
    variables = {
        _INLINE: json.dumps(inline | settings),
        "OPENCODE_DB": ":memory:",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_CLAUDE_CODE": "1",
        "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
        "NO_COLOR": "1",
        "PWD": str(folder),  # which it prefers to its real folder
    }
    # With a title given, it asks no model for one.
    arguments = ["run", "--pure", f"--agent={_AGENT}", "--title=vecmory"]
    if small := [each["small_model"] for each in configs if each.get("small_model")]:
        arguments.append(f"--model={small[-1]}")
    return Invocation(tuple(arguments), variables)


def _config_files() -> list[Path]:
    """The last prevails."""
    own = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"
    names = ("opencode.json", "opencode.jsonc")
    files = [own / name for name in ("config.json", *names)]
    files.append(Path(os.environ.get("OPENCODE_CONFIG", "")))
    for folder in filter(
        None, (str(Path.home() / ".opencode"), os.environ.get("OPENCODE_CONFIG_DIR"))
    ):
        files += [Path(folder, name) for name in names]
    return [file for file in files if file.is_file()]


def _parsed(text: str, source: Path | str) -> dict[str, Any]:
    try:
        config = json_text.parse(text)
    except ValueError as error:
        raise LlmError(f"{source} is not valid JSON: {error}") from error
    return config if isinstance(config, dict) else {}


CLIENT = Client(
    invoke=_invoke,
    login_variables=("XDG_CONFIG_HOME", "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR"),
    session_variables=("OPENCODE", "OPENCODE_PID", "OPENCODE_CLIENT", "OPENCODE_PERMISSION"),
)
