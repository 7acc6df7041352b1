"""Sync that nobody asks for: in the server, and before a throwaway home's first brief."""

import signal
import subprocess
import threading

import pytest

from tests.hosts.outside import HANG, patched, posix_only
from tests.scripted_llm import eventually
from tests.server.test_protocol import HELLO, ask, line
from tests.support import VECMORY, Conversation, vecmory, vecmory_json
from tests.team.remote import LESSON, RULE, Teammate
from vecmory_mcp.embedding.model import Model
from vecmory_mcp.moments import first_pull
from vecmory_mcp.server import syncing
from vecmory_mcp.team import sync
from vecmory_mcp.team.transport import TeamError

pytestmark = posix_only

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
NEVER_DUE = """
from vecmory_mcp.team import sync
sync.is_due = lambda _: False
"""


@pytest.fixture
def teammate(project, monkeypatch):
    monkeypatch.setenv("VECMORY_TEAM", "git")
    return Teammate(project)


def test_the_first_brief_of_a_throwaway_home_has_the_teams_memory(teammate, chat):
    teammate.teaches(RULE)
    assert RULE in chat.start().to_model


def test_a_first_pull_that_fails_is_told_once_and_not_repeated(teammate, project):
    teammate.teaches(RULE)
    teammate.take_remote_away()
    assert Conversation(project).start().to_person.count("team") >= 1
    teammate.bring_remote_back()

    second = Conversation(project).start()

    assert RULE not in second.to_model
    assert "team" not in second.to_person


def test_a_first_pull_that_hangs_does_not_hold_back_the_brief(teammate, chat, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(first_pull, "_SECONDS", 0.1)
    monkeypatch.setattr(sync, "sync", lambda *_, **__: released.wait(HANG))
    vecmory("remember", LESSON, "--kind", "correction")

    said = chat.start()
    released.set()

    assert LESSON in said.to_model
    assert "follows in the background" in said.to_person


def test_the_server_pulls_and_pushes_by_itself(teammate):
    teammate.teaches(RULE)
    with subprocess.Popen([*VECMORY, "serve"], **PIPES):
        eventually(lambda: vecmory_json("list"))
        before = teammate.refs()
        vecmory("remember", LESSON)
        eventually(lambda: teammate.refs() != before)
    assert sorted(teammate.knows()) == [RULE, LESSON]


def test_a_fault_in_the_background_is_told_once_and_backed_off_from(teammate, project, data):
    vecmory("team", "join", "git", "--yes")
    teammate.take_remote_away()
    vecmory("remember", LESSON)
    with pytest.raises(TeamError):
        eventually(lambda: syncing.sync_if_due(project, Model(data)))

    assert not syncing.sync_if_due(project, Model(data))
    assert "team" in Conversation(project).start().to_person
    assert "team" not in Conversation(project).start().to_person


@pytest.mark.parametrize("signals", [(), (signal.SIGTERM,), (signal.SIGINT, signal.SIGTERM)])
def test_the_server_pushes_as_it_ends(teammate, signals):
    vecmory("remember", LESSON)
    with subprocess.Popen([*patched(NEVER_DUE), "serve"], **PIPES) as server:
        ask(server, line("initialize", HELLO))
        for number in signals:
            server.send_signal(number)
        if not signals:
            server.stdin.close()
        assert server.wait(HANG) == 0
    assert teammate.knows() == [LESSON]


def test_the_demo_and_a_dry_run_never_sync(teammate, project, monkeypatch):
    synced = []
    monkeypatch.setattr(sync, "sync", lambda *_, **__: synced.append(True))
    (project / "CLAUDE.md").write_text(f"- {RULE}\n", "utf-8")

    vecmory("demo")
    vecmory("import", "rules", "--dry-run")

    assert synced == []


def test_looking_for_a_team_opens_nothing_until_one_is_joined(project, data, monkeypatch):
    teammate, model = Teammate(project), Model(data)
    for _ in range(2):  # the first look registers the project
        syncing.sync_if_due(project, model)
    with monkeypatch.context() as patch:
        patch.setattr(syncing, "Workspace", lambda *_, **__: pytest.fail("it was opened"))
        assert not syncing.sync_if_due(project, model)

    vecmory("team", "join", "git", "--yes")
    vecmory("remember", LESSON)
    syncing.sync_if_due(project, model)

    assert teammate.knows() == [LESSON]
