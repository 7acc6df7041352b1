"""Cursor, on payloads written from its documentation."""

import json

import pytest

from tests.hosts import story
from tests.support import vecmory_json
from vecmory_mcp.hosts import cursor
from vecmory_mcp.hosts.answer import answer
from vecmory_mcp.hosts.host import Payload

CONTINUE = {"continue": True}


@pytest.fixture
def send(agent, project, home, monkeypatch):
    story.tell(agent)
    monkeypatch.chdir(home)  # user hooks do not run in the project
    common = {
        "conversation_id": "conversation",
        "generation_id": "first",
        "workspace_roots": [str(project)],
        "transcript_path": None,
    }
    return lambda event, **fields: json.loads(
        answer({"hook_event_name": event} | common | fields) or "{}"
    )


def test_a_whole_conversation_is_briefed_reminded_and_sent_back_once(send, project):
    assert story.RULE in send("sessionStart", is_background_agent=False)["additional_context"]
    recalled = send("beforeSubmitPrompt", prompt=story.PROMPT, attachments=[])
    assert recalled["continue"] is True
    assert story.FACT in recalled["additional_context"]
    assert send("afterAgentResponse", text=story.REPORT) == {}

    follow_up = send("stop", status="completed", loop_count=0)["followup_message"]

    assert story.FAILURE in follow_up
    known = vecmory_json("list", "--project", project)
    second = {"generation_id": "second"}
    assert send("beforeSubmitPrompt", prompt=follow_up, **second) == CONTINUE
    assert send("afterAgentResponse", text=story.REPORT, **second) == {}
    assert send("stop", status="completed", loop_count=1, **second) == {}
    assert vecmory_json("list", "--project", project) == known


@pytest.mark.parametrize(
    "ending", [{"loop_count": 1}, {"status": "aborted"}, {"status": "error"}], ids=str
)
def test_no_follow_up_comes_after_a_follow_up_or_a_broken_turn(send, ending):
    send("afterAgentResponse", text=story.REPORT)

    assert send("stop", **{"status": "completed", "loop_count": 0} | ending) == {}


def test_only_the_last_response_of_this_conversation_is_the_report(send):
    send("afterAgentResponse", text=story.REPORT)
    send("afterAgentResponse", text=story.INNOCENT_REPORT)
    send("afterAgentResponse", text=story.REPORT, conversation_id="another")

    assert send("stop", status="completed", loop_count=0) == {}


def test_an_event_delivered_twice_counts_once_and_in_the_workspaces_project(send, project):
    rule = "Always run the formatter before you commit."
    first, second = (send("beforeSubmitPrompt", prompt=rule) for _ in range(2))
    send("afterAgentResponse", text=story.REPORT)
    stops = [send("stop", status="completed", loop_count=0) for _ in range(2)]

    assert "noted the correction" in first["user_message"]
    assert second == CONTINUE
    assert [bool(reply) for reply in stops] == [True, False]
    memories = vecmory_json("list", "--project", project)
    assert [memory["repeats"] for memory in memories if "formatter" in memory["text"]] == [1]


def test_a_command_is_denied_once_and_never_allowed(send):
    call = {"tool_name": "Shell", "tool_input": {"command": story.COMMAND}, "cwd": ""}

    denial = send("preToolUse", **call, tool_use_id="1")

    assert denial["permission"] == "deny"
    assert story.RULE in denial["agent_message"]
    assert send("preToolUse", **call, tool_use_id="2") == {}


@pytest.mark.parametrize(
    ("event", "fields"),
    [
        ("postToolUseFailure", {"error_message": story.ERROR, "failure_type": "error"}),
        ("postToolUse", {"tool_output": json.dumps({"exitCode": 1, "stderr": story.ERROR})}),
    ],
)
def test_a_failing_command_brings_its_past_fix(send, event, fields):
    reply = send(event, tool_name="Shell", tool_input={"command": "make"}, **fields)

    assert story.FIX in reply["additional_context"]


def test_without_a_workspace_the_hooks_own_folder_is_not_taken_for_one(send, project, monkeypatch):
    assert send("sessionStart", workspace_roots=[]) == {}

    monkeypatch.setenv("CURSOR_PROJECT_DIR", str(project))
    assert story.RULE in send("sessionStart", workspace_roots=[])["additional_context"]


def test_a_windows_root_loses_its_leading_slash():
    payload = Payload({"hook_event_name": "sessionStart", "workspace_roots": ["/c:/work"]})

    assert cursor.HOST.read(payload).folder.as_posix() == "c:/work"


def test_a_fault_lets_the_prompt_through_and_is_passed_on_by_the_agent(send, data):
    (data / "settings.toml").write_text("not toml", encoding="utf-8")

    reply = send("beforeSubmitPrompt", prompt=story.PROMPT)

    assert reply["continue"] is True
    assert "memory is not working" in reply["additional_context"]
