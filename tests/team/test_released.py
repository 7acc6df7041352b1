"""Teams that the first release made go on. released/make.sh tells what each member did."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import git
from tests.team.clones import objects
from vecmory_mcp.memory import purge
from vecmory_mcp.store.store import FILE_NAME
from vecmory_mcp.team import membership, sync
from vecmory_mcp.team.git import BRANCH
from vecmory_mcp.team.transport import TeamError

REFUSED = "Refunds above 500 euros need a second approval."
UNSENT = "Webhooks are retried for three days."
EVERYTHING = [
    "Exports run at night, as they lock the ledger.",
    "Invoices are numbered per tenant, never globally.",
    REFUSED,
    "The staging queue drops messages above 256 KB.",
    UNSENT,
]
PURGED = b"plum-tree"


def unpacked(name, folder):
    archive = Path(__file__).parent / "released" / f"{name}.tar.xz"
    shutil.unpack_archive(archive, folder / "released", filter="data")
    return folder / "released"


def upgraded(team, released, name):
    person = team.person(name, joins=False)
    shutil.copytree(released / name, person.folder("project"), dirs_exist_ok=True)
    return person


@pytest.fixture
def released(team, tmp_path):
    released = unpacked("git", tmp_path)
    git(team.remote, "fetch", released / "remote.git", f"{BRANCH}:{BRANCH}")
    return released


def test_a_git_team_goes_on_with_all_that_was_sent_or_waiting(team, released):
    ana, bo = upgraded(team, released, "ana"), upgraded(team, released, "bo")
    for person in (ana, bo, ana):
        person.syncs()
    git(team.remote, "update-ref", "-d", BRANCH)
    cy = team.person("cy")
    cy.syncs()
    assert ana.knows() == bo.knows() == cy.knows() == EVERYTHING
    assert sync.status(ana).waiting == sync.status(bo).waiting == 0
    assert membership.current(ana).address == str(team.remote.resolve())


def test_nothing_is_called_lost_before_the_first_sync_has_looked(team, released):
    bo = upgraded(team, released, "bo")
    assert any(memory.author for memory in bo.store().memories.newest())
    assert sync.status(bo).missing == ()


def test_what_a_member_who_has_not_upgraded_pushes_still_arrives(team, released):
    ana = upgraded(team, released, "ana")
    ana.syncs()
    assert UNSENT not in ana.knows()
    git(released / "later.git", "push", "--force", team.remote, BRANCH)
    ana.syncs()
    assert ana.knows() == EVERYTHING
    git(team.remote, "gc", "--prune=now")
    assert PURGED not in objects(team.remote)


def test_a_purge_before_the_first_sync_takes_the_old_mirror_too(team, released):
    ana = upgraded(team, released, "ana")
    assert b"per tenant" in ana.mirrored()
    [rule] = [memory for memory in ana.store().memories.newest() if memory.kind == "correction"]
    purge.purge(ana, ana.actor, rule.id)
    assert b"per tenant" not in ana.mirrored() + ana.files()
    ana.syncs()
    git(team.remote, "gc", "--prune=now")
    assert b"per tenant" not in ana.mirrored() + objects(team.remote)


def test_words_that_were_purged_before_the_upgrade_leave_the_remote_and_this_disk(team, released):
    ana = upgraded(team, released, "ana")
    assert PURGED in ana.mirrored()
    assert PURGED in objects(team.remote)
    ana.syncs()
    git(team.remote, "gc", "--prune=now")
    assert PURGED not in ana.mirrored() + ana.files() + objects(team.remote)


@pytest.mark.parametrize("by_variable", [False, True])
def test_an_origin_that_changed_before_the_upgrade_gets_nothing(
    team, released, tmp_path, monkeypatch, by_variable
):
    ana = upgraded(team, released, "ana")
    if by_variable:
        membership.leave(ana)
        monkeypatch.setenv("VECMORY_TEAM", "git")
    git(tmp_path, "init", "--bare", "other.git")
    git(ana.project.root, "remote", "set-url", "origin", tmp_path / "other.git")
    with pytest.raises(TeamError, match="paused"):
        ana.syncs()
    assert git(tmp_path / "other.git", "for-each-ref") == ""
    git(ana.project.root, "remote", "set-url", "origin", team.remote)
    ana.syncs()
    assert sync.status(ana).waiting == 0


def test_a_postgres_team_goes_on_with_all_that_was_sent_or_waiting(team, postgres, tmp_path):
    released, url = unpacked("postgres", tmp_path), postgres.url()
    dump = (released / "database.sql").read_text(encoding="utf-8")
    postgres.execute(url, re.sub(r"(?m)^SET .*$", "", dump))  # some are unknown to older servers
    for name in ("ana", "bo"):
        saved = released / name / "team.json"
        [former] = re.findall(r'postgresql://[^"]+', saved.read_text(encoding="utf-8"))
        saved.write_text(saved.read_text(encoding="utf-8").replace(former, url), encoding="utf-8")
        with closing(sqlite3.connect(released / name / FILE_NAME)) as store, store:
            moved = "UPDATE meta SET value = replace(value, ?1, ?2) WHERE instr(value, ?1)"
            assert store.execute(moved, [former, url]).rowcount == 1
    ana, bo = upgraded(team, released, "ana"), upgraded(team, released, "bo")
    for person in (ana, bo, ana):
        person.syncs()
    assert ana.knows() == bo.knows() == EVERYTHING
    assert sync.status(ana).waiting == sync.status(bo).waiting == 0
    cards = postgres.execute(url, "SELECT text FROM vecmory.cards ORDER BY text")
    assert [text for (text,) in cards] == EVERYTHING
