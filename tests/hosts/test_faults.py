import subprocess

import pytest

from tests.hosts.outside import patched, snapshot
from tests.scripted_llm import eventually
from tests.support import vecmory
from vecmory_mcp.errors import DamagedError, LockedError, StoreError
from vecmory_mcp.hosts import faults

TOKEN = "ghp_" + "a1B2" * 9


@pytest.mark.expects_fault("KeyError|memory.db")
def test_each_kind_of_fault_is_news_once(project):
    kinds = [
        [LockedError("memory.db is locked")] * 2,
        [DamagedError(f"memory.db is damaged ({cause})") for cause in ("cut short", "page 7")],
        [StoreError("memory.db is read-only")] * 2,
        [StoreError("memory.db cannot be written")] * 2,
        [KeyError("one"), KeyError("other")],
    ]
    assert all(faults.is_news(project, first) for first, _ in kinds)
    assert not any(faults.is_news(project, again) for _, again in kinds)


@pytest.mark.expects_fault("locked")
def test_a_fault_that_nobody_was_shown_is_still_news(project):
    faults.record(project, faults.HOOK, LockedError("locked"))
    assert faults.is_news(project, LockedError("locked"))


@pytest.mark.expects_fault("ValueError")
def test_the_log_is_small_and_holds_no_secret(project, data):
    for number in range(30):
        faults.record(project, f"part {number}", ValueError(f"{'x' * 180} {TOKEN} {'y ' * 9_000}"))

    (log,) = snapshot(data / "faults").values()
    assert len(faults.recent(project)) == 20
    assert len(log) < 20_000
    assert b"ghp_" not in log


def test_background_work_that_loses_its_folder_is_no_fault(project):
    (folder := project / "worktree").mkdir()

    with faults.recording(folder, "sync"):
        folder.rmdir()
        list(folder.iterdir())

    assert faults.recent(folder) == []


@pytest.mark.expects_fault("KeyError")
def test_a_damaged_log_starts_afresh(project, data):
    faults.is_news(project, KeyError())
    (log,) = (data / "faults").iterdir()
    log.write_bytes(b"\xff[1")

    assert [faults.is_news(project, KeyError()) for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    ("broken", "part"),
    [
        ("service.Service._warm_up = lambda self: self._was_used.set() or fail()", "start"),
        ("service.upkeep.chores = fail", "upkeep"),
        ("service.choice.chosen = fail", "reflection"),
    ],
)
@pytest.mark.expects_fault("ZeroDivisionError")
def test_doctor_tells_of_a_fault_in_the_servers_background(project, broken, part):
    code = f"from vecmory_mcp.server import service\nfail = lambda *_: 1 / 0\n{broken}"
    with subprocess.Popen([*patched(code), "serve"], stdin=subprocess.PIPE):
        eventually(lambda: faults.recent(project))

    (told,) = [
        line for line in vecmory("doctor", code=1).stdout.splitlines() if "fault that" in line
    ]
    assert f"{part} met" in told
    assert "ZeroDivisionError" in told
