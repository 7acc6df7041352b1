import json
import math

import pytest

from tests.importers.test_large_files import streamed
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers.json_constants import ConstantsAsNull

WORDS = 'It gave "NaN", then -Infinity, in C:\\'
WRITTEN = json.dumps({"a": math.nan, "text": WORDS, "b": [math.inf, -math.inf]})
READ = {"a": None, "text": WORDS, "b": [None, None]}


def test_a_bare_nan_or_infinity_is_read_as_no_value():
    assert streamed(f"{WRITTEN}\n{WRITTEN}".encode()) == [READ, READ]


@pytest.mark.parametrize("size", range(1, 12))
def test_it_does_not_matter_where_a_long_line_is_cut(size):
    constants = ConstantsAsNull()
    pieces = [WRITTEN[start : start + size] for start in range(0, len(WRITTEN), size)]
    assert "".join(map(constants.replaced, pieces)) == json.dumps(READ)


def test_a_stray_word_at_the_end_is_still_refused():
    with pytest.raises(InputError, match="not valid JSON"):
        streamed(b"{} any")
