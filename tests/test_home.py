import subprocess
import sys

import pytest

from vecmory_mcp.errors import StoreError
from vecmory_mcp.home import locked, replacing

DYING_WRITER = """
import os, pathlib, sys
from vecmory_mcp.home import replacing
with replacing(pathlib.Path(sys.argv[1])):
    os._exit(9)
"""


def test_the_draft_of_a_killed_writer_is_cleared_away_and_nothing_else(project):
    path = project / "settings[1].json"
    subprocess.run([sys.executable, "-c", DYING_WRITER, path])
    assert len(list(project.iterdir())) == 1
    others = {project / "settings[1].json.old.tmp", project / "notes.0123abcd.tmp"}
    for other in others:
        other.touch()
    with replacing(path):
        pass
    assert set(project.iterdir()) == {path, *others}


def test_a_draft_that_is_still_being_written_is_left_alone(project):
    path = project / "settings.json"
    with replacing(path) as slow:
        slow.write_text("slow", encoding="utf-8")
        with replacing(path) as quick:
            quick.write_text("quick", encoding="utf-8")
    assert path.read_text(encoding="utf-8") == "slow"


def test_a_lock_has_one_holder_at_a_time_and_is_free_after_a_fault(project):
    path = project / "new folder" / "work.lock"
    with (
        pytest.raises(StoreError, match="second"),
        locked(path, 0, StoreError("first")),
        locked(path, 0, StoreError("second")),
    ):
        pytest.fail("two held the lock")
    with locked(path, 0, StoreError("still held")):
        assert path.exists()
