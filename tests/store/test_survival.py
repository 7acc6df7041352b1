import os
import shutil
import subprocess
import sys

import pytest

from tests.support import VECMORY, store, texts, vecmory, vecmory_json
from vecmory_mcp.errors import DamagedError
from vecmory_mcp.memory.recall import recall
from vecmory_mcp.store import backups

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files and limits")
DAMAGE = {
    "overwritten": lambda content: b"not a database" * 500,
    "halved": lambda content: content[: len(content) // 2],
    "one byte": lambda content: content[:1],
    "emptied": lambda content: b"",
}


@pytest.fixture
def database(workspace):
    """A closed store with one memory and a backup."""
    vecmory("remember", "Builds need libpq.")
    return workspace.folder("project") / "memory.db"


def listed():
    return [memory["text"] for memory in vecmory_json("list")]


def run_doctor(*options):
    return subprocess.run([*VECMORY, "doctor", *options], capture_output=True, text=True)


def assert_fails_in_one_line(command, fault, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert (done.returncode, done.stdout) == (1, "")
    [line] = done.stderr.splitlines()
    assert fault in line


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_store_is_never_overwritten_and_can_be_restored(database, damage):
    database.write_bytes(damaged := DAMAGE[damage](database.read_bytes()))
    assert "vecmory doctor" in vecmory("remember", "The logo is blue.", code=1).stderr
    assert "vecmory doctor --restore" in vecmory("doctor", code=1).output
    assert database.read_bytes() == damaged
    assert "restored from" in run_doctor("--restore").stdout
    assert listed() == ["Builds need libpq."]
    assert [path.read_bytes() for path in database.parent.glob("damaged-*/memory.db")] == [damaged]


def test_a_missing_store_is_not_begun_afresh_beside_its_backups(database):
    database.unlink()
    assert "missing" in vecmory("remember", "The logo is blue.", code=1).stderr
    run_doctor("--restore")
    assert listed() == ["Builds need libpq."]


def test_restore_leaves_a_sound_store_alone(database, workspace):
    store(workspace, "Newer than any backup.")
    run_doctor("--restore")
    assert len(listed()) == 2


def test_backups_rotate_and_a_damaged_one_is_passed_over(database, workspace):
    for n in range(4):
        store(workspace, f"Note {n}")
        backups.make(workspace.store())
    workspace.close()
    newest, second, _ = backups.existing(database.parent)
    newest.write_bytes(b"rubbish" * 500)
    assert backups.restore(database.parent, "project")[0] == second
    assert listed()[0] == "Note 2"


def test_damage_deep_in_a_store_never_reaches_the_backups(database, workspace):
    page = workspace.store()._db.value("SELECT rootpage FROM sqlite_master WHERE name = 'texts'")
    workspace.close()
    with database.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    before = backups.existing(database.parent)
    with pytest.raises(DamagedError):
        backups.make(workspace.store())
    assert backups.existing(database.parent) == before


@posix
def test_a_running_server_follows_a_restore(database, agent):
    store(agent, "Lost with the damage.")
    backups.restore(database.parent, "project")
    vecmory("remember", "Written afterwards.")
    assert set(texts(recall(agent, "libpq"))) == {"Builds need libpq.", "Written afterwards."}


@posix
def test_a_full_disk_gives_a_clear_error_and_loses_nothing(database):
    full = ["sh", "-c", 'ulimit -f 64 && exec "$@"', "sh"]
    command = [*full, *VECMORY, "remember", "word " * 3_900]
    assert_fails_in_one_line(command, "check that the disk is not full")
    assert listed() == ["Builds need libpq."]


@posix
@pytest.mark.parametrize("is_new", [True, False])
def test_a_read_only_folder_gives_a_clear_error(database, data, monkeypatch, is_new):
    command = [*VECMORY, "remember", "The logo is blue."]
    if os.getuid() == 0:
        if not (shutil.which("setpriv") or os.environ.get("REQUIRE_ALL_TESTS")):
            pytest.skip("root ignores permissions, and setpriv is missing")
        command = ["setpriv", "--bounding-set=-dac_override", *command]
    folder = data if is_new else database.parent
    monkeypatch.setenv("VECMORY_HOME", str(data / "new" if is_new else data))
    folder.chmod(0o500)
    try:
        assert_fails_in_one_line(command, "cannot create" if is_new else "read-only")
    finally:
        folder.chmod(0o700)


@posix
def test_only_the_owner_can_read_the_files(project, agent, chat, data):
    previous = os.umask(0)
    try:
        vecmory("remember", "I like short replies.", "--scope", "user")
        store(agent, "Builds need libpq.")
        chat.prompt("What do builds need?")
    finally:
        os.umask(previous)
    paths = [path for path in data.rglob("*") if data / "models" not in (path, *path.parents)]
    assert {"memory.db-wal", "backups", "activity.db"} <= {path.name for path in paths}
    assert [path for path in paths if path.stat().st_mode & 0o077] == []


def test_backups_from_a_clock_that_was_ahead_do_not_displace_later_ones(workspace, monkeypatch):
    with monkeypatch.context() as wrong:
        wrong.setattr("vecmory_mcp.clock.now", lambda: "2999-01-01T00:00:00.000000Z")
        for n in range(backups.KEPT):
            vecmory("remember", f"Early note {n}")
    for n in range(12):
        vecmory("remember", f"Note {n}")
    (workspace.folder("project") / "memory.db").write_bytes(b"rubbish" * 500)
    run_doctor("--restore")
    assert len(listed()) == backups.KEPT + 12


def test_a_backup_clears_away_the_drafts_of_killed_ones(database):
    draft = database.parent / "backups" / "memory-2020.db.0123abcd.tmp"
    draft.touch()
    draft.with_suffix(".tmp-journal").touch()
    vecmory("remember", "The logo is blue.")
    assert not list(draft.parent.glob("*.tmp*"))


def test_an_old_sqlite_is_refused_with_the_version_that_is_needed(project, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 31, 1))
    assert "SQLite 3.31.1, and vecmory needs 3.32.0" in vecmory("list", code=1).stderr
