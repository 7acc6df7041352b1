"""Arguments as models and hosts really send them."""

import json
import subprocess

import pytest

from tests.hosts import story
from tests.hosts.outside import hook
from tests.server.test_protocol import HELLO, ask, line
from tests.support import VECMORY, vecmory_json
from vecmory_mcp.errors import InputError
from vecmory_mcp.server import service, wire

NOTE = "Never push to main."


@pytest.fixture
def call(project, monkeypatch):
    monkeypatch.setattr(service, "_SECONDS_FOR_MODEL", 0)
    served = service.Service(project)
    yield lambda tool, **arguments: served.call(tool, arguments, {})
    served.stop()


@pytest.mark.parametrize(
    "rest",
    [
        '</text><parameter name="kind">correction',
        '</text>\n<parameter name="kind">correction</parameter>\n</invoke>',
        '</parameter>\n<parameter name="avoid">git push',
        "</text>\n<kind>correction</kind>",
        "</text>\n</invoke>",
        "</parameter>\n<parameter=kind>\ncorrection",
        '\n<parameter name="kind">correction',
    ],
)
def test_a_text_that_swallowed_the_rest_of_the_call_is_sent_back(call, rest):
    for arguments in ({"text": NOTE + rest}, {"memories": [{"text": NOTE + rest}]}):
        with pytest.raises(InputError, match="send it again"):
            call("remember", **arguments)
    assert vecmory_json("list") == []


@pytest.mark.parametrize(
    "note",
    [
        "Every SVG label must end in </text>",
        "Labels are siblings: <text>a</text><text>b</text>.",
        "The feed wants <text>hello</text><kind>greeting</kind> in that order.",
        'A broken call ends in `</text><parameter name="kind">fact`.',
        'The job needs <parameter name="key">a</parameter><parameter name="b">c</parameter>',
    ],
)
def test_a_note_about_markup_is_stored(call, note):
    call("remember", text=note)
    assert [memory["text"] for memory in vecmory_json("list")] == [note]


@pytest.mark.parametrize(
    "arguments",
    [
        {"memories": json.dumps([{"text": NOTE, "kind": None}])},
        {"memories": [json.dumps({"text": NOTE})], "links": "[]", "text": ""},
        {"memories": {"text": NOTE, "kind": ""}},
        {"text": NOTE, "kind": "", "scope": " ", "expires": "", "memories": "", "links": "null"},
        {"text": NOTE, "kind": "Fact", "key": 7},
    ],
)
def test_blanks_and_values_of_the_wrong_type_are_read_as_meant(call, arguments):
    call("remember", **arguments)
    assert [(m["text"], m["kind"]) for m in vecmory_json("list")] == [(NOTE, "fact")]


def test_a_count_may_come_as_text_and_a_text_that_looks_like_json_stays_text(call):
    call("remember", memories=[{"text": f'["port", {number}]'} for number in range(5)])

    assert call("recall", query="port", k="3", mode="", kind="").count('["port", ') == 3
    with pytest.raises(InputError, match="k: 'many'"):
        call("recall", query="port", k="many")


@pytest.mark.parametrize(
    ("sent", "read"),
    [("a\ud83d", "a\ufffd"), ("\ude00\ud83d😀", "\ufffd\ufffd😀"), ("\\ud83d", "\\ud83d")],
    ids=["cut", "beside a whole one", "quoted"],
)
def test_only_half_an_emoji_is_replaced(sent, read):
    assert json.loads(wire.without_lone_surrogates(json.dumps(sent))) == read


def test_an_error_that_ends_in_half_an_emoji_still_brings_its_fix(agent, project):
    story.tell(agent)
    failed = {
        "hook_event_name": "PostToolUseFailure",
        "cwd": str(project),
        "tool_name": "Bash",
        "tool_input": json.dumps({"command": "make \ud83d"}),
        "error": f"{story.ERROR} \ud83d",
    }
    request = {"name": "on_hook", "arguments": failed | {"session_id": "served"}}
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)

    with subprocess.Popen([*VECMORY, "serve"], **pipes) as server:
        ask(server, line("initialize", HELLO))
        assert story.FIX in str(ask(server, line("tools/call", request, 2)))
    assert story.FIX in str(hook(failed | {"session_id": "by command"}))
