"""Registers the server and the hooks with a host, and takes them out again."""

import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from vecmory_mcp.hosts import HOSTS
from vecmory_mcp.hosts.config_file import ConfigFile
from vecmory_mcp.hosts.host import SERVER, Addition, Host, Json

_IN_WHEEL = Path(__file__).with_name("shipped")
SHIPPED = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[2] / "hooks"


def found() -> list[Host]:
    return [
        host for host in reversed(HOSTS) if host.folder().is_dir() or shutil.which(host.program)
    ]


def additions(host: Host) -> list[Addition]:
    launcher = _launcher()
    shipped = next((SHIPPED / host.name).rglob("hooks.json"))
    return host.additions(launcher, _filled(json.loads(shipped.read_bytes()), launcher))


def plan_install(host: Host, *, allow: bool) -> list[ConfigFile]:
    """The files that would change, edited but not saved. Raises before any is touched."""
    parts, files = _opened(host)
    for part in parts:
        files[part.path].remove(part.content, keep_server=True)
    for part in parts:
        if allow or not part.is_permission:
            files[part.path].add(part.content)
    return _changed(files.values())


def plan_uninstall(host: Host) -> list[ConfigFile]:
    parts, files = _opened(host)
    for part in parts:
        files[part.path].remove(part.content)
    return _changed(files.values())


def is_present(host: Host) -> bool:
    """Whether any copy of vecmory has left anything in the host's settings."""
    parts, files = _opened(host)
    for part in parts:
        files[part.path].remove(part.content)
    return any(file.is_changed for file in files.values())


def is_complete(host: Host) -> bool:
    """Whether this very copy of vecmory is registered, with or without permissions."""
    parts, files = _opened(host)
    for part in parts:
        if not part.is_permission:
            files[part.path].add(part.content)
    return not any(file.is_changed for file in files.values())


def _opened(host: Host) -> tuple[list[Addition], dict[Path, ConfigFile]]:
    parts = additions(host)
    return parts, {path: ConfigFile(path) for path in dict.fromkeys(part.path for part in parts)}


def _changed(files: Iterable[ConfigFile]) -> list[ConfigFile]:
    changed = [file for file in files if file.is_changed]
    for file in changed:
        file.check_writable()
    return changed


def _launcher() -> list[str]:
    """By absolute path: a host's PATH is not the shell's."""
    if script := shutil.which("vecmory", path=sysconfig.get_path("scripts")):
        return [str(Path(script).absolute())]
    return [sys.executable, "-P", "-m", "vecmory_mcp"]


def _filled(shipped: Any, launcher: list[str]) -> Any:
    """The shipped hooks, with the plugin's names for the command and the server replaced."""
    if isinstance(shipped, list):
        return [_filled(item, launcher) for item in shipped]
    if not isinstance(shipped, dict):
        return shipped
    ours: Json = {"command": f"{' '.join(map(_quoted, launcher))} hook", "server": SERVER}
    return {key: ours.get(key) or _filled(value, launcher) for key, value in shipped.items()}


def _quoted(word: str) -> str:
    if os.name != "nt":
        return shlex.quote(word)
    word = word.replace("\\", "/")  # which Git Bash, cmd and PowerShell all accept
    return word if re.fullmatch(r"[\w:/.-]+", word) else f'"{word}"'
