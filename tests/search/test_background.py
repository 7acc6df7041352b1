import threading

import pytest

from vecmory_mcp.search.background import Background


@pytest.fixture
def background():
    background = Background()
    yield background
    background.close()


def test_work_that_has_begun_is_finished_before_the_caller_goes_on(background):
    begun, may_end, done = threading.Event(), threading.Event(), []

    def work():
        begun.set()
        done.append(may_end.wait(60))

    with pytest.raises(KeyboardInterrupt), background.meanwhile(work):
        assert begun.wait(60)
        may_end.set()
        raise KeyboardInterrupt
    assert done == [True]


def test_a_fault_in_the_work_does_not_reach_the_caller(background):
    begun = threading.Event()

    def work():
        begun.set()
        raise OSError

    with background.meanwhile(work):
        assert begun.wait(60)


def test_without_a_thread_the_work_is_left_out(background):
    done = []
    background.close()
    with background.meanwhile(lambda: done.append("work")):
        done.append("caller")
    assert done == ["caller"]
