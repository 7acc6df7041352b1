import os
import shutil
import subprocess
import sys

import pytest

from tests.hosts.outside import HANG, posix_only
from tests.importers import samples
from tests.support import vecmory
from vecmory_mcp import git
from vecmory_mcp.hosts.answer import answer


@pytest.fixture
def stuck_git(tmp_path, monkeypatch):
    """Never answers. Returns the file that gets a line for each start."""
    program, starts = tmp_path / "bin" / "git", tmp_path / "starts"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\necho >> '{starts}'\nsleep 60\n", "utf-8")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    return starts


def test_variables_that_name_another_repository_import_none_of_its_commits(
    project, tmp_path, monkeypatch
):
    (other := tmp_path / "other").mkdir()
    samples.commit(other, "Fix a leak in the other repository's pool")
    samples.commit(project, "Fix a crash on empty input")
    monkeypatch.setenv("GIT_DIR", str(other / ".git"))
    monkeypatch.setenv("GIT_WORK_TREE", str(other))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(other / ".git" / "objects"))
    vecmory("import", "git")
    listed = vecmory("list").output
    assert "a crash on empty input" in listed
    assert "leak" not in listed


def test_once_a_budget_is_spent_git_is_not_started_and_its_answer_is_unknown(project, stuck_git):
    with git.budget(0.5):
        for _ in range(3):
            with pytest.raises(git.OutOfTimeError):
                git.output(project, "status", seconds=30)
    assert stuck_git.read_text("utf-8") == "\n"
    assert git.seconds_left() == float("inf")


def test_an_inner_budget_draws_on_the_outer_one(project, stuck_git):
    with git.budget(0.1):
        with git.budget(30), pytest.raises(git.OutOfTimeError):
            git.output(project, "status")
        assert git.seconds_left() <= 0


def test_a_hook_whose_time_for_git_is_spent_starts_none_and_still_answers(
    project, monkeypatch, request
):
    samples.commit(project, "Start")
    vecmory("remember", "Never deploy on a Friday.", "--kind", "correction")
    (project / ".git" / "config").touch()  # git is asked again which repository this is
    starts = request.getfixturevalue("stuck_git")
    monkeypatch.setattr(git, "HOOK_SECONDS", 0)

    assert "Friday" in answer({"hook_event_name": "SessionStart", "cwd": str(project)})
    assert not starts.exists()


@posix_only
@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs OpenSSH")
def test_openssh_asks_for_no_passphrase_even_where_it_has_a_terminal(tmp_path):
    """As on Windows, where a new session does not take the console away."""
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "opensesame", "-f", key], check=True)
    in_a_terminal = [sys.executable, "-c", "import pty, sys; pty.spawn(sys.argv[1:])"]

    shown = subprocess.check_output(
        [*in_a_terminal, "ssh-keygen", "-y", "-f", key],
        env=git.environment(),
        stdin=subprocess.DEVNULL,
        timeout=HANG,
    )

    assert b"Enter passphrase" not in shown
    assert b"incorrect passphrase" in shown
