import io
import json
import tracemalloc

import pytest

from tests.importers import samples
from tests.importers.samples import active, listed, write_json
from tests.support import vecmory
from vecmory_mcp import limits
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers import tickets
from vecmory_mcp.importers.json_stream import JsonStream


def streamed(data):
    return [item for _, item in JsonStream(io.BytesIO(data), "file")]


def test_only_what_is_kept_of_a_file_is_held(tmp_path):
    items = [samples.issue(n, "Hangs", user="x" * 20_000) for n in range(1, 1_001)]
    file = write_json(tmp_path / "tickets.json", {"items": items})
    tracemalloc.start()
    found = tickets.read(file)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(found) == 1_000
    assert peak < file.stat().st_size / 4


@pytest.mark.parametrize(
    ("text", "read"),
    [("a\ud83d", "a?"), ("\udc00 b", "? b"), ("\ud83d\u00e9", "?é"), ("😀 \\ud83d", "😀 \\ud83d")],
)
def test_half_an_emoji_does_not_spoil_a_file(text, read):
    assert streamed(json.dumps([{"a": text}]).encode()) == [{"a": read}]


@pytest.mark.parametrize("data", [b"[" * 5_000, b'{"a":' * 5_000, b'[{"a": 1}', b'{"a": "\xe9"}'])
def test_a_file_that_is_too_deep_cut_off_or_no_text_is_refused(data):
    with pytest.raises(InputError, match="file, line 1: not"):
        streamed(data)


@pytest.mark.parametrize("number", [b"9" * 5_000, b"1e" + b"9" * 30], ids=["digits", "exponent"])
def test_a_number_that_is_too_large_is_refused(number):
    with pytest.raises(InputError, match="not valid JSON"):
        streamed(b"[" + number + b"]")


@pytest.mark.parametrize("limit", ["IMPORTED_ITEM", "IMPORTED_ITEMS", "IMPORTED_TEXT"])
@pytest.mark.parametrize("command", ["github", "jsonl", "mem0"])
def test_each_limit_is_named_and_nothing_is_imported(project, monkeypatch, limit, command):
    monkeypatch.setattr(limits, limit, 2)
    item = {"number": 1, "title": "Hangs", "text": "Hangs", "memory": "Hangs"}
    file = write_json(project / "all.json", [item] * 3)
    [message] = vecmory("import", command, file, code=1).stderr.splitlines()
    assert " 2 " in message
    assert listed() == []


def test_an_overlong_transcript_row_is_skipped_unless_an_image_makes_it_long(project, monkeypatch):
    monkeypatch.setattr(limits, "IMPORTED_ITEM", 5_000)
    rule = "Always run pytest before you push to origin."
    shown = [{"type": "text", "text": rule}, {"type": "image", "source": {"data": "Ab" * 9_000}}]
    rows = [samples.row(project, "log line " * 2_000, "a"), samples.row(project, shown, "b")]
    samples.transcript(project, rows)
    assert "skipped rows over the limit" in vecmory("import", "transcripts").stderr
    assert active() == [rule]
