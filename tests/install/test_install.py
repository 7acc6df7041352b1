import json
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest

from tests.hosts import story
from tests.hosts.outside import HANG, posix_only, snapshot
from tests.support import VECMORY, vecmory
from vecmory_mcp import install

THEIR_HOOK = {"type": "command", "command": "other-tool start", "timeout": 5}
THEIR_SERVER = {"command": "other-tool", "args": ["serve"]}
THEIR_HOOKS = {"SessionStart": [{"hooks": [THEIR_HOOK]}], "Notification": []}
THEIRS = {
    ".claude/settings.json": {
        "autoMemoryEnabled": True,
        "env": {"GREETING": "¡hola!"},
        "permissions": {"allow": ["Bash(ls)"], "deny": ["Read(.env)"]},
        "hooks": THEIR_HOOKS,
    },
    ".claude/.claude.json": {"numStartups": 3, "mcpServers": {"other": THEIR_SERVER}},
    ".cursor/hooks.json": {"version": 1, "hooks": {"stop": [{"command": "other-tool stop"}]}},
    ".cursor/mcp.json": {"mcpServers": {"other": THEIR_SERVER}},
    ".cursor/permissions.json": {"mcpAllowlist": []},
    ".codex/hooks.json": {"hooks": THEIR_HOOKS},
    ".codex/config.toml": '# Mine.\nmodel = "m"  # why\n\n[mcp_servers.other]\ncommand = "other"\n',
    ".copilot/mcp-config.json": {"mcpServers": {"other": THEIR_SERVER}},
    ".gemini/settings.json": {"hooks": THEIR_HOOKS, "tools": {"allowed": ["read_file"]}},
    ".config/opencode/opencode.json": {"mcp": {"other": {"command": ["other"]}}},
}
PLUGIN = ".config/opencode/plugins/vecmory.js"
NAMES = ["claude-code", "codex", "copilot-cli", "cursor", "gemini-cli", "opencode"]
EVERY_HOST = [word for name in NAMES for word in ("--host", name)]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str):
        content = json.dumps(content, indent=4, ensure_ascii=False) + "\n"
    path.write_bytes(content.encode())
    return path


def read(path):
    return (tomllib if path.suffix == ".toml" else json).loads(path.read_text("utf-8"))


def handlers(hooks):
    groups = (group for groups in hooks["hooks"].values() for group in groups)
    return [handler for group in groups for handler in group.get("hooks", [group])]


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    return whole[: len(part)] == part if isinstance(part, list) else whole == part


@pytest.fixture
def used_home(home):
    for name, content in THEIRS.items():
        write(home / name, content)
    return home


@pytest.fixture
def settings(home):
    return home / ".claude" / "settings.json"


def test_install_finds_the_hosts_and_names_every_file_that_it_changed(used_home):
    before = snapshot(used_home)

    output = vecmory("install").stdout

    changed = [name for name, data in snapshot(used_home).items() if before.get(name) != data]
    assert sorted(changed) == sorted(
        [*THEIRS, PLUGIN, ".copilot/hooks/vecmory.json", ".gemini/policies/vecmory.toml"]
    )
    assert all(f"changed {used_home / name}" in output for name in changed)
    assert "without asking; --no-allow" in output
    assert "all-MiniLM-L6-v2" in output


def test_install_keeps_everything_of_others_and_leaves_native_memory_on(used_home, settings):
    before = {name: read(used_home / name) for name in THEIRS}

    vecmory("install")

    assert all(holds(read(used_home / name), content) for name, content in before.items())
    assert read(settings).keys() == THEIRS[".claude/settings.json"].keys()
    assert THEIRS[".codex/config.toml"] in (used_home / ".codex/config.toml").read_text("utf-8")


def test_installing_twice_changes_nothing_more(used_home, settings):
    vecmory("install")
    once = snapshot(used_home)

    assert vecmory("install").stdout.count("already installed") == len(NAMES)
    assert snapshot(used_home) == once
    assert len(read(settings)["hooks"]["SessionStart"]) == 2


def test_uninstall_gives_every_file_back_byte_for_byte(used_home, data):
    before = snapshot(used_home)
    vecmory("install")

    assert str(data) in vecmory("uninstall").stdout
    assert snapshot(used_home) == before


def test_uninstall_leaves_no_file_that_install_began_and_keeps_the_memories(home, project):
    vecmory("remember", story.FACT)
    before = snapshot(home)
    vecmory("install", *EVERY_HOST)

    vecmory("uninstall")

    assert snapshot(home) == before
    assert story.FACT in vecmory("list").stdout


def test_uninstall_keeps_what_the_user_added_even_among_our_entries(settings):
    vecmory("install", "--host", "claude-code")
    own_use = {"type": "mcp_tool", "server": "vecmory", "tool": "recall"}
    edited = read(settings) | {"theme": "dark"}
    edited["hooks"]["Stop"][0]["hooks"] += [THEIR_HOOK, own_use]
    write(settings, edited)

    vecmory("uninstall")

    assert read(settings) == {
        "hooks": {"Stop": [{"hooks": [THEIR_HOOK, own_use]}]},
        "theme": "dark",
    }


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_a_dry_run_only_says_what_would_change(used_home, settings, command):
    if command == "uninstall":
        vecmory("install")
    before = snapshot(used_home)

    output = vecmory(command, "--dry-run").stdout

    assert any("would" in line and str(settings) in line for line in output.splitlines())
    assert snapshot(used_home) == before


def test_only_recall_remember_and_link_are_allowed_and_no_allow_takes_that_back(used_home):
    def everything():
        files = snapshot(used_home)
        del files[".cursor/hooks.json"]  # which matches our tools by name, and allows nothing
        files[PLUGIN] = files[PLUGIN].partition(b"const TOOLS")[0]  # only its settings allow
        return b"".join(files.values())

    vecmory("install")
    assert everything().count(b"remember") == len(NAMES) - 1  # Copilot is given no permission
    assert b"forget" not in everything()

    assert "without asking" not in vecmory("install", "--no-allow").stdout
    assert b"remember" not in everything()
    assert all(map(install.is_complete, install.found()))


def test_cursors_allowlist_is_never_begun_because_it_would_override_the_users(home):
    assert "without asking" not in vecmory("install", "--host", "cursor").stdout
    assert not (home / ".cursor" / "permissions.json").exists()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".claude/settings.json", '{"hooks": '),
        (".claude/settings.json", "[]"),
        (".claude/settings.json", '{"env": {"A": "1"}, "env": {"B": "2"}}'),
        (".claude/settings.json", '{"hooks": [{"command": "x"}]}'),
        (".claude/settings.json", '{"hooks": {"Stop": "x"}}'),
        (".claude/settings.json", '{"permissions": {"allow": "all"}}'),
        pytest.param(".claude/settings.json", "[" * 100_000, id="deep"),
        (
            ".claude/.claude.json",
            '{"mcpServers": {"vecmory": {"command": "x", "args": ["serve"]}}}',
        ),
        (".claude/.claude.json", '{"mcpServers": {"vecmory": {"args": 1}}}'),
        (".claude/settings.json", "// A comment.\n{}"),
        (".gemini/settings.json", "{} /* never closed"),
        (".codex/config.toml", "[a]\nb = 1\nb = 2\n"),
    ],
)
def test_a_file_that_cannot_be_edited_safely_is_refused_with_all_of_its_host(
    used_home, name, content
):
    path = write(used_home / name, content)
    before = snapshot(path.parent)

    result = vecmory("install", code=1)

    assert result.stderr.count("\n") == 1
    assert f"left {path} untouched" in result.stderr
    assert snapshot(path.parent) == before
    assert "vecmory" in read(used_home / ".cursor/mcp.json")["mcpServers"]


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_the_draft_that_a_killed_install_left_is_cleared_away(used_home, command):
    dying = "import os, vecmory_mcp.__main__ as m; os.fsync = lambda _: os._exit(9); m.main()"
    before = snapshot(used_home)
    subprocess.run([sys.executable, "-c", dying, "install", "--host", "codex"], timeout=HANG)
    assert list(used_home.rglob("*.tmp"))
    assert before.items() <= snapshot(used_home).items()

    vecmory(command, "--host", "codex")

    assert not list(used_home.rglob("*.tmp"))


def test_a_read_only_file_is_refused(settings):
    write(settings, "{}").chmod(0o444)

    assert "it is read-only" in vecmory("install", "--host", "claude-code", code=1).stderr
    assert snapshot(settings.parent) == {"settings.json": b"{}"}


@posix_only
def test_a_linked_file_keeps_its_link_mode_and_line_endings(home, settings):
    real = write(home / "dotfiles" / "claude.json", '{\r\n\t"theme": "dark"\r\n}\r\n')
    real.chmod(0o640)
    settings.parent.mkdir()
    settings.symlink_to(real)

    vecmory("install", "--host", "claude-code")

    assert settings.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640
    assert b'\r\n\t"hooks": {\r\n' in real.read_bytes()


def test_install_replaces_a_copy_that_lay_elsewhere_and_keeps_the_servers_variables(
    home, monkeypatch
):
    with monkeypatch.context() as old:
        old.setattr(install, "_launcher", lambda: ["/old/python", "-P", "-m", "vecmory_mcp"])
        vecmory("install", *EVERY_HOST)
    servers = read(path := home / ".cursor" / "mcp.json")
    servers["mcpServers"]["vecmory"]["env"] = {"VECMORY_HOME": "/data"}
    write(path, servers)

    vecmory("install")

    assert not any(b"/old/" in content for content in snapshot(home).values())
    assert read(path)["mcpServers"]["vecmory"]["env"]["VECMORY_HOME"] == "/data"


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        (".claude/settings.json", 1),
        (".cursor/hooks.json", 1),
        (".codex/hooks.json", 1),
        (".gemini/settings.json", 1_000),
    ],
)
def test_every_hook_has_a_timeout_and_an_absolute_path(home, name, unit):
    vecmory("install", *EVERY_HOST)

    installed = handlers(read(home / name))

    assert len(installed) >= 5
    for handler in installed:
        assert 5 <= handler["timeout"] / unit <= 15
        assert handler.get("server") == "vecmory" or shutil.which(
            shlex.split(handler["command"])[0], path=os.devnull
        )


@posix_only
def test_the_commands_run_from_a_path_with_a_space_an_accent_and_an_apostrophe(
    home, settings, agent, project, monkeypatch
):
    story.tell(agent)
    script = write(home / "l'été (x) $HOME" / "vecmory", f'#!/bin/sh\n{shlex.join(VECMORY)} "$@"')
    script.chmod(0o755)
    monkeypatch.setattr(sysconfig, "get_path", lambda _: str(script.parent))
    vecmory("install", "--host", "claude-code")
    command = read(settings)["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    payload = json.dumps({"hook_event_name": "SessionStart", "cwd": str(project)}).encode()

    done = subprocess.run(command, shell=True, input=payload, capture_output=True, timeout=HANG)

    assert story.RULE in done.stdout.decode()
    assert read(home / ".claude/.claude.json")["mcpServers"]["vecmory"]["command"] == str(script)
    vecmory("uninstall")
    assert not settings.exists()


def test_install_without_a_model_still_registers_and_says_so(no_model, settings):
    assert "works by keyword" in vecmory("install", "--host", "claude-code").stdout
    assert settings.exists()


def test_install_without_any_host_says_how_to_name_one(monkeypatch):
    monkeypatch.setenv("PATH", "")

    assert "--host" in vecmory("install", code=1).stderr


def test_uninstall_says_when_the_plugin_stays(settings):
    write(settings, {"enabledPlugins": {"vecmory@vecmory": True}})

    assert "claude plugin uninstall" in vecmory("uninstall").stdout


def test_the_plugin_has_the_version_of_the_package():
    manifest = read(install.SHIPPED / "claude-code" / ".claude-plugin" / "plugin.json")

    assert (
        manifest["version"]
        == read(Path(__file__).parents[2] / "pyproject.toml")["project"]["version"]
    )
