"""In the real Claude Code client, a call that cannot work here fails in one conversation only."""

import pytest

from tests.clients.test_claude_code import Claude, use
from tests.clients.test_work_record import install_allowing
from tests.hosts.outside import posix_only
from tests.support import git, vecmory

pytestmark = posix_only

LESSON = "`pytest` is not found; `.venv/bin/pytest` worked."
ALLOWED = ("Bash(pytest:*)", "Bash(.venv/bin/pytest:*)")
SEARCH = (
    use("Bash", command="pytest"),
    {"when": "not found", **use("Bash", command=".venv/bin/pytest")},
    {"when": "3 passed", "text": "They pass."},
)


@pytest.fixture
def claude(home, project):
    git(project, "init")
    runner = project / ".venv" / "bin" / "pytest"
    runner.parent.mkdir(parents=True)
    runner.write_text("#!/bin/sh\necho '3 passed in 0.01s'\n", "utf-8")
    runner.chmod(0o755)
    return Claude(home, project)


def test_the_next_conversation_is_told_before_it_starts(home, claude):
    install_allowing(home, *ALLOWED)

    assert LESSON not in claude.talk("Run the tests.", *SEARCH)
    first_request = claude.talk("Rename the helper.", {"text": "Renamed."})

    assert LESSON in first_request


def test_a_conversation_from_before_the_install_teaches_through_an_import(home, claude):
    install_allowing(home, *ALLOWED)
    vecmory("uninstall", "--host", "claude-code")
    claude.talk("Run the tests.", *SEARCH)
    install_allowing(home)
    assert LESSON not in claude.talk("Rename the helper.", {"text": "Renamed."})

    vecmory("import", "transcripts")

    assert LESSON in claude.talk("Rename it back.", {"text": "Renamed."})
