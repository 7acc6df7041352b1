"""What the first release installed. `released/` holds the hook files that it shipped."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.hosts.outside import HANG, posix_only, program, snapshot
from tests.support import vecmory
from vecmory_mcp.hosts import HOSTS, install

BY_NAME = {host.name: host for host in HOSTS}
EVERY_HOST = [word for name in BY_NAME for word in ("--host", name)]


@pytest.fixture
def released(home, project, monkeypatch):
    with monkeypatch.context() as old:
        old.setattr(install, "SHIPPED", Path(__file__).with_name("released"))
        vecmory("install", *EVERY_HOST)
    config = home / ".codex/config.toml"
    variables = 'env_vars = ["VECMORY_HOME", "VECMORY_DISABLE", "XDG_DATA_HOME", "HF_HOME"]'
    lines = config.read_text("utf-8").splitlines()
    lines = [variables if line.startswith("env_vars") else line for line in lines]
    config.write_text("\n".join(lines), "utf-8")
    edit(home / ".cursor/mcp.json", lambda found: found["mcpServers"]["vecmory"].pop("env", None))


def edit(path, change):
    settings = json.loads(path.read_bytes())
    change(settings)
    path.write_text(json.dumps(settings), "utf-8")


def test_doctor_accepts_an_earlier_install_and_install_brings_it_up_to_date(released):
    output = vecmory("doctor").stdout
    for name in BY_NAME:
        assert f"ok   {name}: an earlier install works, but lacks newer hooks" in output
    assert "run `vecmory install --host codex`" in output

    vecmory("install")

    assert vecmory("doctor").stdout.count("server and hooks are registered") == len(HOSTS)


def test_an_upgrade_keeps_each_hook_in_its_place(released, home):
    path, theirs = home / ".codex/hooks.json", {"hooks": [{"type": "command", "command": "x"}]}
    edit(path, lambda found: found["hooks"]["Stop"][0]["hooks"][0].update(timeout=14))
    edit(path, lambda found: found["hooks"]["Stop"].append(theirs))

    vecmory("install")

    ours, last = json.loads(path.read_bytes())["hooks"]["Stop"]
    assert (ours["hooks"][0]["timeout"], last) == (15, theirs)


def test_uninstall_removes_an_earlier_install(released, home):
    vecmory("uninstall")

    assert not [name for name in snapshot(home) if name.startswith(".")]


def test_doctor_fails_an_install_that_lost_a_hook(released, home):
    edit(home / ".codex/hooks.json", lambda found: found["hooks"].pop("Stop"))

    assert "FAIL codex: registered in part" in vecmory("doctor", code=1).stdout


@pytest.mark.parametrize(
    ("name", "path", "is_windows", "command"),
    [
        ("codex", "/a b/vecmory", False, "'/a b/vecmory' hook"),
        ("codex", r"C:\bin\vecmory.exe", True, "C:/bin/vecmory.exe hook"),
        ("claude-code", r"C:\a b\vecmory.exe", True, '"C:/a b/vecmory.exe" hook'),
        ("cursor", r"C:\a b\vecmory.exe", True, '"C:/a b/vecmory.exe" hook'),
    ],
)
def test_hook_commands_that_worked_keep_their_text(name, path, is_windows, command):
    assert install.hook_command(BY_NAME[name], [path], is_windows=is_windows) == command


@posix_only
@pytest.mark.parametrize("name", ["codex", "gemini-cli"])
def test_powershell_runs_a_hook_from_a_path_that_needs_quoting(home, name):
    script = home / "Jo O'Neil’s $HOME (x86) & `co" / "vecmory"
    script.parent.mkdir()
    script.write_text('#!/bin/sh\necho "$@"; cat', "utf-8")
    script.chmod(0o755)
    command = install.hook_command(BY_NAME[name], [str(script)], is_windows=True)
    offline = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}

    done = subprocess.run(
        [program("pwsh"), "-NoProfile", "-NonInteractive", "-Command", command],
        input=b"{}",
        capture_output=True,
        timeout=HANG,
        env=os.environ | offline,
    )

    assert done.stdout.split() == [b"hook", b"{}"]


@pytest.mark.parametrize("command", ["install", "uninstall", "doctor"])
@pytest.mark.parametrize(
    "tools", ["", '[mcp_servers.vecmory.tools.link]\napproval_mode = "approve"\n']
)
def test_settings_that_an_earlier_install_captured_are_named_and_kept(
    home, project, command, tools
):
    ours = '[mcp_servers.vecmory]\ncommand = "vecmory"\nargs = ["serve"]\n'
    text = f'mcp_servers.docs.command = "x"\n\n{ours}{tools}model = "m"\nsandbox_mode = "s"\n'
    path = home / ".codex/config.toml"
    path.parent.mkdir()
    path.write_text(text, "utf-8")

    assert "put your model, sandbox_mode in vecmory's tables" in vecmory(command, code=1).output
    assert path.read_text("utf-8") == text
