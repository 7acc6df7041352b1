from datetime import date

import pytest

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
