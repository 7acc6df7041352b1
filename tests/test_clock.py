import os
import time
from datetime import date, datetime, timedelta

import pytest

from tests.support import vecmory
from vecmory_mcp import clock
from vecmory_mcp.errors import InputError


@pytest.mark.parametrize(
    "day", ["2026-03-04", "2026/3/4", " 20260304", "4 March 2026", "Mar 4, 2026", date(2026, 3, 4)]
)
def test_a_day_is_read_in_any_unambiguous_spelling(day):
    assert clock.parse(day) == "2026-03-04T00:00:00.000000Z"
    assert clock.parse(day, end_of_day=True) == "2026-03-04T23:59:59.999999Z"


@pytest.mark.parametrize("time", ["2026-03-04T09:30+02:00", "2026-03-04 07:30 UTC"])
def test_a_time_becomes_utc(time):
    assert clock.parse(time, end_of_day=True) == "2026-03-04T07:30:00.000000Z"


@pytest.mark.parametrize("text", ["03/04/2026", "2026-02-30", "soon", "9999-12-31T23:00-05:00"])
def test_an_ambiguous_or_impossible_date_is_refused(text):
    with pytest.raises(InputError, match="write it as"):
        clock.parse(text)


@pytest.fixture
def zone():
    """Moves this process to a POSIX time zone, whose sign is the reverse of the usual one."""
    if os.name == "nt":
        pytest.skip("needs tzset")

    def move(name):
        os.environ["TZ"] = name
        time.tzset()

    yield move
    move("UTC")


@pytest.mark.parametrize(
    ("name", "end"), [("WEST+8", "2026-03-05T07:59"), ("EAST-13", "2026-03-04T10:59")]
)
def test_a_date_alone_is_the_persons_own_day_and_is_shown_as_that_day(zone, name, end):
    zone(name)
    first, last = clock.parse("2026-03-04"), clock.parse("2026-03-04", end_of_day=True)

    assert last.startswith(end)
    assert clock.day(first) == clock.day(last) == "2026-03-04"
    assert clock.parse("2026-03-04 UTC") == "2026-03-04T00:00:00.000000Z"
    assert clock.day(clock.parse("9999-12-31", end_of_day=True)) == "9999-12-31"


@pytest.mark.parametrize("name", ["WEST+12", "EAST-14"])  # at any hour, one is on another date
def test_a_memory_that_expires_today_holds_and_one_of_yesterday_does_not(zone, memory, name):
    zone(name)
    today = memory.remember("The freeze is on.", expires=date.today())
    memory.remember("The old freeze is on.", expires=date.today() - timedelta(days=1))

    assert [hit.id for hit in memory.recall("freeze")] == [today.id]


@pytest.mark.parametrize("name", ["WEST+8", "EAST-9"])
def test_a_time_without_a_zone_is_on_the_persons_own_clock(zone, memory, name):
    zone(name)
    now, hour = datetime.now().astimezone().replace(tzinfo=None), timedelta(hours=1)
    current = memory.remember("The freeze is on.", expires=now + 2 * hour)
    memory.remember("The old freeze is on.", expires=now - hour)

    for as_of in (None, now + hour):
        assert [hit.id for hit in memory.recall("freeze", as_of=as_of)] == [current.id]


def test_a_memorys_times_are_shown_on_the_persons_own_clock(zone, memory):
    zone("EAST-9")
    freeze = memory.remember("The freeze is on.", expires="2099-03-04T20:30:00Z")

    shown = vecmory("show", freeze.id).stdout
    assert "expires: 2099-03-05 at 05:30" in shown
    assert f"created_at: {clock.minute(freeze.created_at)}" in shown
