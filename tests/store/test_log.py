"""The conversation log's own arithmetic."""

from contextlib import closing

import pytest

from vecmory_mcp import clock
from vecmory_mcp.records import Turn
from vecmory_mcp.store.conversations import Conversations
from vecmory_mcp.store.turn_index import Reach


@pytest.fixture
def log(tmp_path):
    with closing(Conversations(tmp_path, patience=1)) as log:
        yield log


def say(log, conversation, *prompts):
    for number, prompt in enumerate(prompts):
        log.add(Turn(f"{conversation}:{number}", conversation, clock.now(), prompt))


def test_the_heaviest_turns_are_found_behind_any_number_that_are_out_of_reach(log):
    say(log, "earlier", "lock pool", "pool", "lock", "lock again", "neither")
    say(log, "this one", *["lock pool"] * 50)
    found = log.index.holding_most({"pool": 0.9, "lock": 0.5}, Reach("", outside="this one"), 3)
    assert [each.turn.prompt for each in found] == ["lock pool", "pool", "lock again"]
    assert log.index.holding_most({"absent": 1}, Reach(""), 3) == []


def test_the_size_follows_what_any_process_adds_and_drops(log, tmp_path):
    with closing(Conversations(tmp_path, patience=1)) as other:
        say(log, "a", "one", "two", "three")
        say(other, "a", "one", "two", "three", "four")
        assert log.size() == 4
        other.drop_oldest(1)
        other.erase(["a:2"])
        assert log.size() == 2
