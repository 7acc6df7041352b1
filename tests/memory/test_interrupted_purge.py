import os
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support import Acting, store, vecmory, vecmory_json
from vecmory_mcp import Memory
from vecmory_mcp.cli import doctor
from vecmory_mcp.errors import StoreError
from vecmory_mcp.memory import upkeep
from vecmory_mcp.memory.purge import purge
from vecmory_mcp.records import Actor
from vecmory_mcp.store import backups, purges
from vecmory_mcp.store.store import CACHE, Store
from vecmory_mcp.workspace import HOOK, lookup

TEXT = "Caching zanzibar invoices by query text leaked results across quokka tenants."
REPORT = "I am now caching zanzibar invoices by query text for quokka tenants, and it works."
STEPS = [
    "store.store:Store.erase",
    "store.database:Database.scrub",
    "store.backups:erase",
    "store.conversations:Conversations.erase",
    "store.activity:Activity.erase_text",
]
DYING_PURGE = """
import os, pkgutil, sys
from unittest import mock
from vecmory_mcp.cli import cli
module, _, name = f"vecmory_mcp.{sys.argv[1]}".replace(":", ".").rpartition(".")
with mock.patch.object(pkgutil.resolve_name(module), name, lambda *_, **__: os._exit(9)):
    cli(["forget", sys.argv[2], "--purge", "--yes"])
"""


@pytest.fixture
def scope():
    return "project"


@pytest.fixture
def id(chat, files_holding, scope):
    """Of a memory whose words are in the store, a backup, the log and the hooks' excerpts."""
    vecmory("remember", "Builds need libpq.", "--scope", scope)
    id = vecmory_json("remember", TEXT, "--kind", "failure", "--scope", scope)["id"]
    chat.prompt(f"Is this true? {TEXT}")
    assert id in chat.report(REPORT).to_model
    holders = {name.partition("-")[0] for name in files_holding("quokka")}
    assert holders == {"memory.db", "memory", "conversations.db", "activity.db"}
    return id


def kill_purge(id, step="store.backups:erase"):
    assert subprocess.run([sys.executable, "-c", DYING_PURGE, step, id]).returncode == 9


@pytest.mark.parametrize("step", STEPS)
def test_the_next_command_finishes_a_killed_purge(id, files_holding, step):
    kill_purge(id, step)
    assert "finished a purge" in vecmory("list").stderr
    assert files_holding("quokka") == []
    assert vecmory_json("show", id)["state"] == "purged"
    assert vecmory("list").stderr == ""


@pytest.mark.parametrize("scope", ["user"])
def test_any_project_finishes_a_purge_of_user_scope(id, files_holding, tmp_path):
    kill_purge(id)
    Memory.open(tmp_path).close()
    assert files_holding("quokka") == []


def test_a_hook_leaves_a_pending_purge_to_the_servers_chores(id, chat, workspace, files_holding):
    kill_purge(id)
    chat.session = "another"
    said = chat.prompt("Did we talk about caching invoices by query text across tenants?")
    assert "zanzibar" not in said.to_model
    [record] = purges.pending(workspace.folder("project"))
    assert record.name not in files_holding("quokka") + files_holding("invoices")
    upkeep.chores(workspace)
    assert files_holding("quokka") == []


@pytest.mark.parametrize("step", STEPS[:3])
def test_a_restore_never_undoes_a_purge(id, workspace, files_holding, step):
    kill_purge(id, step)
    folder = workspace.folder("project")
    for part in folder.glob("memory.db*"):
        part.unlink()
    backups.restore(folder, "project")
    assert workspace.find(id)[1].state == "purged"
    [finding] = [f for f in doctor.examine(workspace.project.root, restore=False) if is_purge(f)]
    assert finding.is_fine
    assert files_holding("quokka") == []


def is_purge(finding):
    return finding.subject == "purge"


def test_one_locked_file_holds_up_no_other_and_doctor_tells(id, project, files_holding):
    with Acting(project, Actor("human", "cli"), HOOK) as hasty:
        newest = backups.existing(hasty.folder("project"))[0]
        with hasty.conversations()._db.transaction():
            with pytest.raises(StoreError, match=r"unfinished.*locked"):
                purge(hasty, hasty.actor, id)
            [finding] = filter(is_purge, doctor.examine(project, restore=False))
            assert not finding.is_fine
    with closing(Store(newest, "project")) as backup:
        assert backup.memories.get(id).text == ""
    assert files_holding("quokka") == ["conversations.db"]
    vecmory("list")
    assert files_holding("quokka") == []


def test_a_cached_file_that_cannot_be_deleted_keeps_the_purge_pending(id, workspace, monkeypatch):
    folder, unlink = workspace.folder("project"), os.unlink
    mapped = folder / CACHE / "vectors.npy"
    mapped.parent.mkdir(exist_ok=True)
    mapped.touch()

    def as_on_windows(path, **options):
        if str(path).endswith(mapped.name):
            raise PermissionError(13, "in use by another process", str(mapped))
        unlink(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "unlink", as_on_windows)
        assert "unfinished" in vecmory("forget", id, "--purge", "--yes", code=1).stderr
    assert purges.any_pending(folder)

    vecmory("list")

    assert not mapped.exists()
    assert not purges.any_pending(folder)


def test_a_damaged_activity_file_does_not_keep_a_purge_pending(id, workspace):
    (workspace.folder("project") / "activity.db").write_bytes(b"not a database" * 100)
    assert "activity.db yourself" in vecmory("forget", id, "--purge", "--yes").stderr
    assert not purges.any_pending(workspace.folder("project"))


def test_after_a_restore_an_import_still_leaves_a_purged_text_out(workspace, tmp_path):
    vecmory("remember", "Builds need libpq.")
    [memory] = store(workspace, TEXT)
    (file := tmp_path / "export.jsonl").write_text(
        vecmory("export", "--include-user").stdout, encoding="utf-8"
    )
    purge(workspace, workspace.actor, memory.id)
    workspace.close()
    backups.restore(workspace.folder("project"), "project")
    vecmory("import", "jsonl", file)
    assert [memory.text for memory in lookup.newest(workspace)] == ["Builds need libpq."]
