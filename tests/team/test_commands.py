"""The team's commands, and where its status is shown."""

from contextlib import closing

import pytest
from starlette.testclient import TestClient

from tests.hosts.outside import posix_only
from tests.support import vecmory, vecmory_json
from tests.team.remote import LESSON, RULE, Teammate
from vecmory_mcp.web.site import Site

pytestmark = posix_only

URL = "postgresql://ana:hunter2@127.0.0.1:1/memory"


@pytest.fixture
def teammate(project):
    return Teammate(project)


def test_joining_shows_what_is_shared_and_warns_and_a_no_shares_nothing(teammate):
    vecmory("remember", LESSON)
    vecmory("remember", "I like short answers.", "--scope", "user")
    before = teammate.refs()

    said = vecmory("team", "join", "git", input="n\n", code=1).output.partition("Join and")[0]

    assert LESSON in said
    assert "short answers" not in said
    assert "purge cannot reach git history" in said
    assert "the memories are public" in said
    assert teammate.refs() == before
    assert vecmory_json("team", "status") is None


def test_joining_syncs_both_ways_and_leaving_keeps_the_memories(teammate):
    teammate.teaches(RULE)
    vecmory("remember", LESSON)

    vecmory("team", "join", "git", input="y\n")

    status = vecmory_json("team", "status")
    assert (status["target"], status["waiting"], status["fault"]) == ("git", 0, None)
    assert status["last_sync"]
    assert sorted(teammate.knows()) == [RULE, LESSON]
    vecmory("team", "leave")
    assert "joined no team" in vecmory("sync", code=1).output
    assert sorted(memory["text"] for memory in vecmory_json("list")) == [RULE, LESSON]


def test_status_doctor_and_the_page_show_what_waits_and_the_fault(teammate, project):
    vecmory("team", "join", "git", "--yes")
    teammate.take_remote_away()
    vecmory("remember", LESSON)
    vecmory("sync", code=1)
    status = vecmory_json("team", "status")
    assert status["waiting"] > 1  # the memory, and that it was said
    waiting = f"{status['waiting']} changes waiting"

    for said in (vecmory("team", "status").output, vecmory("doctor", code=1).output):
        assert "last synced" in said
        assert waiting in said
        assert status["fault"][:30] in said
    with closing(Site(project)) as site, closing(TestClient(site.app)) as client:
        page = client.get("/").text
    assert waiting in page
    assert "The last sync failed" in page

    teammate.bring_remote_back()
    vecmory("sync")
    status = vecmory_json("team", "status")
    assert (status["waiting"], status["fault"]) == (0, None)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ([URL], 2),
        (["team", URL], 2),
        (["sync", URL], 2),
        (["team", "status", URL], 2),
        (["team", "join", "git", URL], 2),
        (["team", "join", "postgresql://ana:my", "hunter2@127.0.0.1:1/memory"], 2),
        (["team", "join", "host=127.0.0.1", "password=hunter2"], 2),
        (["team", "join", "--yes", URL], 1),
        (["team", "join", "--yes", URL.replace("postgresql", "mysql")], 1),
        (["team", "join", "--yes", "postgresql://127.0.0.1:1/memory?password=hunter2"], 1),
    ],
)
def test_a_password_is_in_no_output_and_no_file(project, data, arguments, code):
    assert "hunter2" not in vecmory(*arguments, code=code).output
    files = [path for path in data.rglob("*") if path.is_file() and "models" not in path.parts]
    assert [path for path in files if b"hunter2" in path.read_bytes()] == []


def test_the_log_names_the_teammate_whose_writes_can_be_reverted(teammate):
    teammate.teaches(RULE)
    vecmory("team", "join", "git", "--yes")
    author = vecmory("log").output.partition("(")[2].partition(" in the team")[0]

    vecmory("revert", f"author:{author}")

    assert vecmory_json("list") == []
