"""How each host's own client is run as a bare model: no tools, hooks, rule files or transcript.

Clients read mentions in a request: `@path` brings in a file, Codex's `$name` a skill, and a leading
`/` is a command. So a request starts with our own words, and escapes `@` and `$` in anyone else's.
"""

import json
import os
import shutil
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from vecmory_mcp import textfiles
from vecmory_mcp.errors import LlmError

HOST_SESSION_VARIABLES: tuple[str, ...] = (
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_NOTES_DIR",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_MESSAGING_TOKEN",
    "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_ENV_FILE",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "CODEX_INTERNAL_ORIGINATOR_OVERRIDE",
    "CODEX_SESSION_ID",
    "CODEX_THREAD_ID",
    "GEMINI_CLI",
    "GEMINI_CLI_ACTIVITY_LOG_TARGET",
    "GEMINI_CLI_IDE_AUTH_TOKEN",
    "GEMINI_CLI_IDE_SERVER_PORT",
    "GEMINI_CLI_IDE_WORKSPACE_PATH",
    "GEMINI_CWD",
    "GEMINI_PLANS_DIR",
    "GEMINI_PROJECT_DIR",
    "GEMINI_SESSION_ID",
    "GEMINI_WRITE_SYSTEM_MD",
)
"""What would tie a client to the conversation, project or editor of the host that started us."""

_SYSTEM_PROMPT = "Follow the request, and reply with one JSON object."

# Codex has no alias for its small model.
_CODEX_SMALL_MODEL = "gpt-6-luna"
# Codex refuses a key that it does not know, so a version that renames one fails with no request.
_CODEX_SETTINGS = (
    "approval_policy=never",
    "developer_instructions=",
    "include_environment_context=false",
    "include_permissions_instructions=false",
    "notify=[]",
    "project_doc_max_bytes=0",
    "web_search=disabled",
    "agents.enabled=false",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
    "features.apps=false",
    "features.code_mode=false",
    "features.code_mode_only=false",
    "features.goals=false",
    "features.hooks=false",
    "features.image_generation=false",
    "features.memories=false",
    "features.multi_agent_v2=false",
    "features.plugins=false",
    "features.shell_snapshot=false",
    "features.shell_tool=false",
    "features.sleep_tool=false",
    "features.unbounded_connection_retries=false",
    "features.view_image=false",
)

_GEMINI_SETTINGS = {
    "advanced": {"ignoreLocalEnv": True},
    "context": {"includeDirectoryTree": False},
    "experimental": {"autoMemory": False, "enableAgents": False},
    "hooksConfig": {"enabled": False},
    "ide": {"enabled": False},
    "skills": {"enabled": False},
    "telemetry": {"logPrompts": False},
    # With no tool it sends an empty declaration, which the API can refuse. This one lists nothing.
    "tools": {"core": ["list_background_processes"], "discoveryCommand": ""},
}


@dataclass(frozen=True)
class Invocation:
    arguments: tuple[str, ...]
    variables: Mapping[str, str] = field(default_factory=dict)
    """Added to the environment."""
    remove_leftovers: Callable[[], None] = lambda: None
    """To be called once the client has ended, however it ended."""


def _claude_code(_folder: Path) -> Invocation:
    bare = ("--safe-mode", "--tools", "", "--no-session-persistence")
    arguments = ("-p", *bare, "--system-prompt", _SYSTEM_PROMPT, "--model", "haiku")
    # Even with no tools, it would attach any file that the request mentions.
    return Invocation(arguments, {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"})


def _codex(folder: Path) -> Invocation:
    config = _codex_config()
    model = _CODEX_SMALL_MODEL
    if config.get("model_provider", "openai") != "openai":
        model = config.get("model", model)  # another provider has its own names
    # Most tools come with the model's entry in the catalogue, and no setting removes them.
    catalogue = _written(folder / "models.json", json.dumps({"models": [_without_tools(model)]}))
    instructions = _written(folder / "system.md", _SYSTEM_PROMPT)
    # There is no switch for all servers, and an empty table would only be merged.
    servers = [f"{_toml(name)}={{enabled=false}}" for name in config.get("mcp_servers", {})]
    settings = [
        *_CODEX_SETTINGS,
        f"model_catalog_json={_toml(catalogue)}",
        f"model_instructions_file={_toml(instructions)}",
        f"mcp_servers={{{','.join(servers)}}}",
        "model_reasoning_effort=low",
    ]
    arguments = ["exec", "--ephemeral", "--skip-git-repo-check", "--sandbox=read-only"]
    arguments += [f"--model={model}", *(f"--config={setting}" for setting in settings)]
    return Invocation(tuple(arguments))


def _codex_config() -> dict[str, Any]:
    path = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"
    if not path.exists():
        return {}
    try:
        return tomllib.loads(textfiles.read(path, 2**24))
    except tomllib.TOMLDecodeError as error:
        raise LlmError(f"{path} is not valid TOML: {error}") from error


def _without_tools(model: str) -> dict[str, object]:
    """The least that Codex accepts as an entry of its catalogue of models."""
    return {
        "slug": model,
        "display_name": model,
        "base_instructions": _SYSTEM_PROMPT,
        "experimental_supported_tools": [],
        "priority": 0,
        "shell_type": "disabled",
        "support_verbosity": False,
        "supported_in_api": True,
        "supported_reasoning_levels": [],
        "truncation_policy": {"mode": "bytes", "limit": 10_000},
        "visibility": "hide",
    }


def _toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _gemini_cli(folder: Path) -> Invocation:
    # A trusted folder's settings override the person's, and leave their login as it is.
    _written(folder / ".gemini" / "settings.json", json.dumps(_GEMINI_SETTINGS))
    variables = {
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_CLI_NO_RELAUNCH": "true",
        "GEMINI_SANDBOX": "false",  # nothing can act, so it needs no container
        "GEMINI_SYSTEM_MD": _written(folder / "system.md", _SYSTEM_PROMPT),
        "NO_BROWSER": "true",
        "NO_COLOR": "1",
    }
    # After an API error, it writes the whole request to the temporary folder.
    variables |= dict.fromkeys(("TMPDIR", "TEMP"), str(folder))
    # An empty list would allow every server, so this allows one that does not exist.
    no_servers = f"--allowed-mcp-server-names={folder.name}"
    arguments = ("--model=flash-lite", "--extensions=none", no_servers, "--output-format=text")
    return Invocation(arguments, variables, partial(_remove_gemini_records, folder.resolve()))


def _remove_gemini_records(folder: Path) -> None:
    """Gemini always keeps a transcript, in a folder that it marks with the project's path."""
    gemini = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"
    for mark in [*gemini.glob("tmp/*/.project_root"), *gemini.glob("history/*/.project_root")]:
        with suppress(OSError):
            if Path(os.fsdecode(mark.read_bytes().strip())) == folder:
                shutil.rmtree(mark.parent)


def _written(path: Path, text: str) -> str:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return str(path)


CLIENTS: dict[str, Callable[[Path], Invocation]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "gemini-cli": _gemini_cli,
}
"""By host name. Each is given the empty, temporary folder in which the client will run."""
