"""Payloads captured from the real clients, and payloads that no client should send."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.hosts import story
from tests.support import store
from vecmory_mcp.hosts import DIALECTS, faults
from vecmory_mcp.hosts.answer import answer
from vecmory_mcp.hosts.host import Payload

CAPTURED = {
    f"{path.parent.name}/{path.stem}": json.loads(path.read_bytes())
    for path in sorted(Path(__file__).with_name("payloads").glob("*/*.json"))
}

CONTEXT = "hookSpecificOutput.additionalContext"
DENIAL = "hookSpecificOutput.permissionDecisionReason"
PROMPT = {"prompt": story.PROMPT}
COMMAND = {"tool_input": {"command": story.COMMAND}}
REPORT = {"last_assistant_message": story.REPORT}
GEMINI_ERROR = {"tool_response": {"llmContent": f"Output: {story.ERROR}\nExit Code: 2"}}

# What is put into a payload, the field that its host gives to the model, and what belongs there.
SPEAKING = {
    "claude-code/SessionStart": ({}, CONTEXT, story.RULE),
    "claude-code/SessionStart.clear": ({}, CONTEXT, story.RULE),
    "claude-code/SessionStart.compact": ({}, CONTEXT, story.RULE),
    "claude-code/SessionStart.resume": ({}, CONTEXT, story.RULE),
    "claude-code/SubagentStart": ({}, CONTEXT, story.RULE),
    "claude-code/UserPromptSubmit": (PROMPT, CONTEXT, story.FACT),
    "claude-code/PreToolUse": (COMMAND, DENIAL, story.RULE),
    "claude-code/PostToolUseFailure": ({"error": story.ERROR}, CONTEXT, story.FIX),
    "claude-code/Stop": (REPORT, CONTEXT, story.FAILURE),
    "claude-code/SubagentStop": (REPORT, CONTEXT, story.FAILURE),
    "codex/SessionStart": ({}, CONTEXT, story.RULE),
    "codex/UserPromptSubmit": (PROMPT, CONTEXT, story.FACT),
    "codex/PreToolUse": (COMMAND, DENIAL, story.RULE),
    "codex/PostToolUse": ({"tool_response": story.ERROR}, CONTEXT, story.FIX),
    "codex/Stop": (REPORT, "reason", story.FAILURE),
    "gemini-cli/SessionStart": ({}, CONTEXT, story.RULE),
    "gemini-cli/BeforeAgent": (PROMPT, CONTEXT, story.FACT),
    "gemini-cli/BeforeTool": (COMMAND, "reason", story.RULE),
    "gemini-cli/AfterTool": (GEMINI_ERROR, CONTEXT, story.FIX),
    "gemini-cli/AfterAgent": ({"prompt_response": story.REPORT}, "reason", story.FAILURE),
}
DECISIONS = {
    "codex/Stop": "block",
    "gemini-cli/AfterAgent": "block",
    "gemini-cli/BeforeTool": "deny",
}
KNOWN_KEYS = {"systemMessage", "hookSpecificOutput", "decision", "reason"}


@pytest.fixture
def send(agent, project):
    story.tell(agent)
    store(agent, "Never edit generated code.", kind="correction", avoid="generated/**")
    return lambda name, **fields: json.loads(
        answer(CAPTURED[name] | {"cwd": str(project)} | fields) or "{}"
    )


@pytest.mark.parametrize("name", CAPTURED)
def test_a_captured_payload_is_recognised_as_its_hosts(name):
    host = next(host for host in DIALECTS if host.recognises(Payload(CAPTURED[name])))

    assert name.startswith(f"{host.name}/")


@pytest.mark.parametrize("name", SPEAKING)
def test_memory_arrives_in_the_field_that_the_host_gives_to_the_model(send, name):
    fields, place, memory = SPEAKING[name]

    reply = found = send(name, **fields)

    for key in place.split("."):
        found = found[key]
    assert memory in found
    assert reply["systemMessage"].startswith("vecmory: ")
    assert reply.get("decision") == DECISIONS.get(name)
    assert reply.keys() <= KNOWN_KEYS  # Codex fails a hook for any other
    if place == "reason":
        assert "hookSpecificOutput" not in reply
    else:
        assert reply["hookSpecificOutput"]["hookEventName"] == CAPTURED[name]["hook_event_name"]


def test_the_other_captured_payloads_get_silence(send):
    send("claude-code/UserPromptSubmit")  # or the report of that turn would warn of a dead server
    ignored = [name for name in CAPTURED if name not in SPEAKING and "cursor" not in name]

    assert len(ignored) >= 13
    assert {name: reply for name in ignored if (reply := send(name, **REPORT))} == {}


@pytest.mark.parametrize("name", ["claude-code/Stop", "codex/Stop", "gemini-cli/AfterAgent"])
def test_a_replayed_stop_objects_once_and_never_while_the_agent_is_continuing(send, name):
    def objections(active):
        replies = [send(name, **SPEAKING[name][0], stop_hook_active=active) for _ in range(10)]
        return sum(story.FAILURE in json.dumps(reply) for reply in replies)

    assert [objections(True), objections(False), objections(True)] == [0, 1, 0]


def test_a_codex_patch_is_checked_by_the_files_that_it_touches(send):
    def patch(path):
        text = f"*** Begin Patch\n*** Update File: {path}\n+pip install x\n*** End Patch"
        return send("codex/PreToolUse", tool_name="apply_patch", tool_input={"command": text})

    assert patch("src/api.py") == {}
    assert patch("generated/api.py")["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_the_project_is_where_claude_code_began_though_the_agent_has_left_it(
    send, project, home, monkeypatch
):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))

    assert story.RULE in str(send("claude-code/SessionStart", cwd=str(home)))


FIELDS = sorted(
    {field for payload in CAPTURED.values() for field in payload}
    | {"conversation_id", "workspace_roots", "loop_count", "status", "tool_output", "text"}
)
TEXTS = st.text(st.characters(exclude_categories=())) | st.sampled_from(
    ["stop", "preToolUse", "apply_patch", "Edit", "\0", "\ud800", "x" * 5_000, '{"command": 1}']
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["command", "file_path", "llmContent"]), inner)
    ),
    max_leaves=3,
)


@settings(max_examples=150)
@given(name=st.sampled_from(sorted(SPEAKING)), data=st.data())
def test_a_payload_with_any_fields_changed_causes_no_fault_and_grants_nothing(
    send, project, name, data
):
    fields = st.sampled_from(sorted(CAPTURED[name])) | st.sampled_from(FIELDS)
    changes = data.draw(st.dictionaries(fields, VALUES, min_size=1, max_size=4))
    # A made-up folder could be any folder of this machine.
    for key in changes.keys() & {"cwd", "workspace_roots"}:
        changes[key] = data.draw(st.sampled_from([None, 7, [], ["\0"], "x" * 5_000, ["x" * 5_000]]))

    reply = send(name, **SPEAKING[name][0] | changes)

    assert "memory is not working" not in str(reply)
    assert faults.recent(project) == []
    assert reply.get("hookSpecificOutput", reply).get("permissionDecision", "deny") == "deny"
    assert len(json.dumps(reply, ensure_ascii=False).encode()) < 10_000


@pytest.mark.parametrize("path", ["x" * 5_000, "a/" * 5_000, "\ud800", "~nobody/a", "/"], ids=len)
def test_an_edit_of_a_path_that_cannot_exist_is_left_to_the_host(send, path):
    assert send("claude-code/PreToolUse", tool_name="Edit", tool_input={"file_path": path}) == {}


@given(VALUES)
def test_what_is_no_payload_gets_silence(value):
    assert answer(value) == ""
