"""However a host's settings are written, only our entries change."""

import json
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.hosts.outside import snapshot
from tests.install import layouts
from tests.support import vecmory
from vecmory_mcp import install, json_text
from vecmory_mcp.hosts import HOSTS
from vecmory_mcp.install import toml_text

BY_NAME = {host.name: host for host in HOSTS}
CODEX = BY_NAME["codex"]
PLACES = {
    "hooks": {"SessionStart": {}, "stop": {}},
    "permissions": {"allow": {}},
    "mcpServers": {},
    "mcp_servers": {},
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(path):
    text = path.read_text("utf-8-sig")
    return tomllib.loads(text) if path.suffix == ".toml" else json_text.parse(text)


def filled(settings, places):
    """Without what is empty among the places that install fills."""
    kept = {}
    for key, value in settings.items():
        if key in places and isinstance(value, dict) and places[key]:
            value = filled(value, places[key])
        if value or key not in places:
            kept[key] = value
    return kept


def assert_round_trip(host, path, theirs):
    notes = path.read_bytes().count(b"note")
    for allow in (True, False, True):
        install.set_up(host, allow=allow)
        assert install.is_complete(host)
        assert not install.set_up(host, allow=allow)
    assert b"vecmory" in path.read_bytes()

    install.take_down(host)

    left = read(path) if path.exists() else {}
    assert {"version": 1} | filled(left, PLACES) == {"version": 1} | filled(theirs, PLACES)
    assert (path.read_bytes().count(b"note") if path.exists() else 0) == notes


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("claude-code", ".claude/settings.json"),
        ("claude-code", ".claude/.claude.json"),
        ("codex", ".codex/hooks.json"),
        ("cursor", ".cursor/hooks.json"),
        ("cursor", ".cursor/mcp.json"),
        ("gemini-cli", ".gemini/settings.json"),
    ],
)
@settings(max_examples=30)
@given(draws=st.data())
def test_install_then_uninstall_gives_back_the_same_json_settings(home, name, file, draws):
    theirs, text = draws.draw(layouts.json_files(name in ("cursor", "gemini-cli")))
    path = write(home / file, draws.draw(layouts.saved(text)))

    assert_round_trip(BY_NAME[name], path, theirs)


@settings(max_examples=100)
@given(layouts.toml_files(layouts.CODEX_PLACES), st.data())
def test_install_then_uninstall_gives_back_the_same_toml_settings(home, file, draws):
    theirs, text = file
    path = write(home / ".codex/config.toml", draws.draw(layouts.saved(text)))

    assert_round_trip(CODEX, path, theirs)


@given(
    layouts.toml_files(
        layouts.with_server({"command": "/old/vecmory", "args": ["serve"], "env": {"A": "1"}})
    )
)
def test_our_own_entry_is_upgraded_and_removed_however_it_was_rewritten(home, file):
    theirs, text = file
    path = write(home / ".codex/config.toml", text)
    others = {name: entry for name, entry in theirs["mcp_servers"].items() if name != "vecmory"}

    install.set_up(CODEX, allow=True)
    assert install.is_complete(CODEX)
    assert read(path)["mcp_servers"]["vecmory"]["env"] == {"A": "1"}

    install.take_down(CODEX)
    left = read(path) if path.exists() else {}
    assert {"mcp_servers": {}} | left == theirs | {"mcp_servers": others}


def test_keys_after_a_dotted_server_stay_where_they_are(home):
    text = 'mcp_servers.docs.command = "x"\nmodel = "m"\nsandbox_mode = "read-only"\nodd = nan\n'
    path = write(home / ".codex/config.toml", text)

    vecmory("install", "--host", "codex")
    assert read(path)["sandbox_mode"] == "read-only"

    vecmory("uninstall")
    assert path.read_text("utf-8") == text


def test_what_a_person_wrote_below_our_table_stays(home):
    vecmory("install", "--host", "codex")
    path, theirs = home / ".codex/config.toml", "# For work.\n[profiles.work]\nmodel = 'm'\n"
    write(path, path.read_text("utf-8") + theirs)

    vecmory("uninstall")

    assert path.read_text("utf-8") == theirs


def test_comments_in_geminis_settings_stay_where_they_are(home):
    text = (
        '// Mine.\n{\n  /* Why. */\n  "mcpServers": {\n    // "a": {}\n'
        '    "c": {}\n  },\n  "b": 1 // Last.\n}\n'
    )
    path = write(home / ".gemini/settings.json", text)

    vecmory("install", "--host", "gemini-cli")
    assert '"b": 1, // Last.\n  "hooks": {\n' in path.read_text("utf-8")

    vecmory("uninstall")
    assert path.read_text("utf-8") == text


def test_a_comment_inside_our_entries_outlives_them(home):
    vecmory("install", "--host", "gemini-cli")
    path = home / ".gemini/settings.json"
    write(path, path.read_text("utf-8").replace('"vecmory": {', '// "a": {},\n"vecmory": {'))

    vecmory("uninstall")

    assert read(path) == {}
    assert '// "a": {},' in path.read_text("utf-8")


def test_an_edit_that_would_change_anything_else_is_refused(home, monkeypatch):
    path = write(home / ".codex/config.toml", 'model = "m"\n')
    before, rewrite = snapshot(home), toml_text.rewrite
    monkeypatch.setattr(toml_text, "rewrite", lambda *given: rewrite(*given).replace('"m"', '"n"'))

    assert f"left {path} untouched" in vecmory("install", "--host", "codex", code=1).stderr
    assert snapshot(home) == before


def test_uninstall_takes_away_a_table_that_it_leaves_empty(home):
    path = write(home / ".cursor/mcp.json", json.dumps({"mcpServers": {}, "a": 1}))
    vecmory("install", "--host", "cursor")

    vecmory("uninstall")

    assert read(path) == {"a": 1}


@pytest.mark.parametrize("text", ['{\n  // "mcpAllowlist": []\n}', '{"mcpAllowlist": null}'])
def test_an_allowlist_that_is_switched_off_in_cursor_stays_off(home, text):
    path = write(home / ".cursor/permissions.json", text)

    vecmory("install", "--host", "cursor")

    assert path.read_text("utf-8") == text
