import json
import subprocess
from dataclasses import fields
from pathlib import Path

import pytest

from tests.support import VECMORY, git, vecmory
from vecmory_mcp.errors import InputError
from vecmory_mcp.project import is_excluded
from vecmory_mcp.settings import Settings, switched_off


def read(data, text, encoding="utf-8"):
    (data / "settings.toml").write_bytes(text.encode(encoding))
    return Settings.read(data)


def test_the_documented_file_names_every_setting_with_its_default(data):
    page = (Path(__file__).parents[1] / "docs" / "data.md").read_text(encoding="utf-8")
    sample = page.partition("```toml\n")[2].partition("```")[0]
    assert read(data, sample) == Settings()
    assert [line.split()[0] for line in sample.splitlines()] == [f.name for f in fields(Settings)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_the_file_is_read_as_editors_save_it(data, encoding):
    text = "Brief = false  # sí\r\nrecall_memories = 2\r\n"
    assert read(data, text, encoding) == Settings(brief=False, recall_memories=2)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("breif = false", "breif is not a setting"),
        ('brief = "no"', "true or false"),
        ("recall_memories = 0", "from 1 to 10"),
        ("recall_memories = true", "from 1 to 10"),
        ('exclude = "~/a"', "list of full paths"),
        ('exclude = ["clients"]', "list of full paths"),
        ("brief false", "line 1"),
    ],
)
def test_a_mistake_is_named(data, text, fault):
    with pytest.raises(InputError, match=fault):
        read(data, text)


def test_exclude_covers_subfolders_globs_and_worktrees(data, home, tmp_path):
    settings = read(data, 'exclude = ["~/clients/*", "*/private"]')
    (client := home / "clients" / "a").mkdir(parents=True)
    git(client, "init")
    git(client, "commit", "--allow-empty", "-m", "Start")
    git(client, "worktree", "add", tmp_path / "elsewhere")
    for folder in (client, client / "src", tmp_path / "elsewhere", home / "x" / "private" / "y"):
        assert is_excluded(folder, settings)
    assert not is_excluded(home / "clients-old", settings)


def test_hooks_follow_the_file_at_once(data, memory, chat, project):
    memory.remember("Never commit to main.", "correction")
    for text in ("brief = false", f"exclude = [{json.dumps(str(project))}]"):
        read(data, text)
        assert not chat.start().to_model
    read(data, "")
    assert "Never commit to main." in chat.start().to_model


def test_a_broken_file_does_not_lose_a_memory(data, project):
    (data / "settings.toml").write_text("brief =", encoding="utf-8")
    assert "Remembered" in vecmory("remember", "Builds need libpq.").stdout


@pytest.mark.parametrize(("value", "off"), [("1", True), ("True", True), ("0", False), ("", False)])
def test_the_off_switch_reads_like_other_variables(monkeypatch, value, off):
    monkeypatch.setenv("VECMORY_DISABLE", value)
    assert switched_off() is off


def test_switched_off_a_hook_says_and_writes_nothing(data, project, monkeypatch):
    prompt = "From now on, never commit to main."
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": prompt}
    payload = json.dumps(event | {"cwd": str(project)}).encode()
    for value, is_idle in (("1", True), ("0", False)):
        monkeypatch.setenv("VECMORY_DISABLE", value)
        done = subprocess.run([*VECMORY, "hook"], input=payload, capture_output=True, check=True)
        assert (not done.stdout) is is_idle
        assert ([path.name for path in data.iterdir()] == ["models"]) is is_idle
