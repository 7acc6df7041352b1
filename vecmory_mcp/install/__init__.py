"""Registers the server and the hooks with a host, and takes them out again."""

import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Any, NamedTuple

from vecmory_mcp import home
from vecmory_mcp.hosts import HOSTS
from vecmory_mcp.hosts.host import SERVER, Addition, Host, Json
from vecmory_mcp.install.config_file import ConfigFile
from vecmory_mcp.install.plugin_file import PluginFile

_IN_WHEEL = Path(__file__).with_name("shipped")
SHIPPED = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[2] / "hooks"

_File = ConfigFile | PluginFile


class Change(NamedTuple):
    path: Path
    additions: list[Addition]
    """Empty if permissions were only taken back."""


def found() -> list[Host]:
    return [
        host for host in reversed(HOSTS) if host.folder().is_dir() or shutil.which(host.program)
    ]


def _additions(host: Host) -> list[Addition]:
    launcher = _launcher()
    shipped = next((SHIPPED / host.name).rglob("hooks.json"), None)
    if shipped is None:  # a plugin stands in for them
        return host.additions(launcher, {})
    command = hook_command(host, launcher, is_windows=os.name == "nt")
    return host.additions(launcher, _filled(json.loads(shipped.read_bytes()), command))


def hook_command(host: Host, launcher: list[str], *, is_windows: bool) -> str:
    """For the shell that the host uses. Codex wants a new review whenever this text changes."""
    if not is_windows:
        return shlex.join([*launcher, "hook"])
    # Git Bash, cmd and PowerShell all accept forward slashes.
    program, *arguments = [word.replace("\\", "/") for word in launcher]
    if re.fullmatch(r"[\w:/.-]+", program):
        start = program
    elif host.uses_powershell:
        # Without `&`, a quoted path is only a string. Curly quotes end one too.
        escaped = re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", program)
        start = f"& '{escaped}'"
    else:
        start = f'"{program}"'
    return " ".join([start, *arguments, "hook"])


def set_up(host: Host, *, allow: bool, dry_run: bool = False) -> list[Change]:
    """Raises before any file is touched, if one cannot be edited safely."""
    parts, files = _opened(host)
    added = [part for part in parts if allow or not part.is_permission]
    for part in parts:
        if part in added:
            files[part.path].add(part.content)
        else:
            files[part.path].take_back(part.content)
    return [
        Change(path, [part for part in added if part.path == path])
        for path in _saved(list(files.values()), dry_run)
    ]


def take_down(host: Host, *, dry_run: bool = False) -> list[Path]:
    """The files that held our entries."""
    return _saved(_without_ours(host), dry_run)


def is_present(host: Host) -> bool:
    """Whether any copy of vecmory has left anything in the host's settings."""
    return any(file.is_changed for file in _without_ours(host))


def is_complete(host: Host) -> bool:
    """Whether this very copy of vecmory is registered, with or without permissions."""
    parts, files = _opened(host)
    for part in parts:
        if not part.is_permission:
            files[part.path].add(part.content)
    return not any(file.is_changed for file in files.values())


def _opened(host: Host) -> tuple[list[Addition], dict[Path, _File]]:
    parts = _additions(host)
    files: dict[Path, _File] = {}
    for path in dict.fromkeys(part.path for part in parts):
        contents = [part.content for part in parts if part.path == path]
        if path.suffix == ".js":
            files[path] = PluginFile(path, SHIPPED / host.name / path.name)
        else:
            files[path] = ConfigFile(path, contents, host)
    return parts, files


def _without_ours(host: Host) -> list[_File]:
    _, files = _opened(host)
    for file in files.values():
        file.remove_ours()
    return list(files.values())


def _saved(files: list[_File], dry_run: bool) -> list[Path]:
    changed = [file for file in files if file.is_changed]
    for file in changed:
        file.check()
    if not dry_run:
        for file in files:
            home.clear_drafts_of(file.path.resolve())  # which a killed install may have left
        for file in changed:
            file.save()
    return [file.path for file in changed]


def _launcher() -> list[str]:
    """By absolute path: a host's PATH is not the shell's."""
    if script := shutil.which("vecmory", path=sysconfig.get_path("scripts")):
        return [str(Path(script).absolute())]
    return [sys.executable, "-P", "-m", "vecmory_mcp"]


def _filled(shipped: Any, command: str) -> Any:
    """The shipped hooks, with the plugin's names for the command and the server replaced."""
    if isinstance(shipped, list):
        return [_filled(item, command) for item in shipped]
    if not isinstance(shipped, dict):
        return shipped
    ours: Json = {"command": command, "server": SERVER}
    return {key: ours.get(key) or _filled(value, command) for key, value in shipped.items()}
