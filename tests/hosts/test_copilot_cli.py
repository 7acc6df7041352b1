"""Copilot CLI, on payloads and transcripts of the shape that it writes."""

import itertools
import json
import os
import subprocess
import sys

import pytest

from tests.hosts import story
from tests.hosts.outside import HANG, posix_only, program, snapshot
from tests.support import git, store, vecmory, vecmory_json
from vecmory_mcp import install
from vecmory_mcp.hosts import copilot_cli
from vecmory_mcp.hosts.answer import Question, answer
from vecmory_mcp.llm.clients import CLIENTS
from vecmory_mcp.moments.instructions import INSTRUCTIONS

SESSION = "b5f73ddd"
SUBAGENT = {"sessionId": "b17dc2af", "agentId": "b17dc2af", "parentAgentId": SESSION}
ORDER = "From now on, never use tabs in this project."


class Copilot:
    def __init__(self, home, project):
        self.project, self.times = project, itertools.count(1798597428312)
        self.folder = home / ".copilot" / "session-state" / SESSION
        self.folder.mkdir(parents=True)

    def payload(self, **fields):
        common = {"sessionId": SESSION, "timestamp": next(self.times), "cwd": str(self.project)}
        return common | fields

    def send(self, **fields):
        return json.loads(answer(self.payload(**fields)) or "{}")

    def log(self, kind, data, **rest):
        with (self.folder / "events.jsonl").open("a", encoding="utf-8") as file:
            print(json.dumps({"type": kind, "data": data, **rest}), file=file)

    def prompt(self, text, **fields):
        reply = self.send(prompt=text, **fields)
        self.log("user.message", {"content": text})
        return reply

    def ran(self, command, output):
        result = {"resultType": "success", "textResultForLlm": output}
        return self.send(toolName="bash", toolArgs={"command": command}, toolResult=result)

    def stop(self, **fields):
        payload = self.payload(stopReason="end_turn", **fields)
        self.log("hook.start", {"hookType": "agentStop", "input": payload})
        reply = self.send(**payload)
        self.log("hook.end", {"hookType": "agentStop", "output": reply})
        return reply

    def report(self, text):
        self.log("assistant.message", {"content": text})
        return self.stop()


@pytest.fixture
def copilot(home, project):
    return Copilot(home, project)


def test_a_persons_order_is_learned_and_the_agent_is_asked_to_say_so(copilot):
    reply = copilot.prompt(ORDER)

    assert "Show the person this line" in reply["additionalContext"]
    assert ["tabs" in memory["text"] for memory in vecmory_json("list")] == [True]


def test_no_prompt_that_copilot_writes_is_an_event(copilot, agent):
    def is_event(prompt, **fields):
        return Question.read(copilot.payload(prompt=prompt, **fields)).event is not None

    story.tell(agent)
    assert not is_event(copilot.report(story.REPORT)["reason"])
    assert not is_event(ORDER, **SUBAGENT)
    assert not is_event(f"<system_notification>\n{ORDER}\n</system_notification>")
    copilot.log("hook.end", {"hookType": "agentStop", "output": {"reason": ORDER}})
    assert not is_event(ORDER)
    copilot.log("assistant.message", {"content": "Done."})
    assert is_event(ORDER)


@posix_only
@pytest.mark.parametrize(
    ("options", "is_piped", "is_attended"),
    [
        ([], False, True),
        (["-i", "drop the -p flag"], False, True),
        (["-p", "x"], False, False),
        (["--prompt=x"], False, False),
        (["-s"], True, sys.platform != "linux"),
        (["--acp"], True, True),
    ],
)
def test_the_process_tells_a_script_from_a_person(copilot, options, is_piped, is_attended):
    waiting = [sys.executable, "-c", "print(flush=True); input()", *options]
    ends = os.pipe() if is_piped else os.openpty()[::-1]
    with (
        os.fdopen(ends[0], "rb") as given,
        os.fdopen(ends[1], "wb", buffering=0) as keys,
        subprocess.Popen(waiting, stdin=given, stdout=subprocess.PIPE) as client,
    ):
        client.stdout.readline()
        (copilot.folder / f"inuse.{client.pid}.lock").touch()
        event = Question.read(copilot.payload(source="new")).event
        keys.write(b"\n")
        client.communicate()

    assert event.attended == is_attended


def test_the_instructions_come_even_with_the_brief_turned_off(copilot, data):
    (data / "settings.toml").write_text("brief = false", "utf-8")

    assert INSTRUCTIONS in copilot.send(source="new")["additionalContext"]


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        (
            "<shellId: 0 completed with exit code 3>\n<shellId: 1 completed with exit code 0>",
            "passed",
        ),
        ("boom\n" * 100_000 + "<shellId: 1 completed with exit code 3>", "failed"),
        ("<shellId: 1 completed with exit code 130>", "interrupted"),
        ("<command started in background with shellId: 1>", "unknown"),
    ],
    ids=lambda value: value[:12],
)
def test_a_command_is_recorded_by_its_exit_code(copilot, agent, output, outcome):
    copilot.ran("make", output)

    assert [run.outcome for run in agent.activity().work.runs(SESSION)] == [outcome]


def test_a_failed_call_of_another_tool_is_recorded(copilot, agent):
    copilot.send(toolName="edit", toolArgs={"path": "a.txt"}, error="No match found")

    [run] = agent.activity().work.runs(SESSION)
    assert (run.tool, run.outcome) == ("edit", "failed")


def test_a_claim_that_failed_tests_pass_is_sent_back(copilot, project):
    git(project, "init")
    copilot.prompt("Fix the parser.")
    copilot.ran("pytest", "1 failed, 2 passed in 0.1s\n<shellId: 0 completed with exit code 1>")

    assert "does not bear out" in copilot.report("All tests pass.")["reason"]


def test_the_report_is_neither_a_subagents_nor_an_earlier_turns(copilot, agent):
    story.tell(agent)
    copilot.log("assistant.message", {"content": story.REPORT})
    copilot.prompt("Go on.")
    copilot.log("assistant.message", {"content": story.REPORT}, agentId=SUBAGENT["agentId"])

    assert copilot.stop() == copilot.stop(**SUBAGENT) == {}
    assert copilot.report(story.REPORT)["decision"] == "block"


def test_a_report_that_reaches_the_transcript_late_is_waited_for(copilot, agent, monkeypatch):
    story.tell(agent)
    payload = copilot.payload(stopReason="end_turn")

    def catch_up(_seconds):
        copilot.log("assistant.message", {"content": story.REPORT})
        copilot.log("hook.start", {"hookType": "agentStop", "input": payload})

    monkeypatch.setattr(copilot_cli.time, "sleep", catch_up)

    assert Question.read(payload).event.text == story.REPORT


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("edit", {"path": "generated/a.py", "old_str": "a", "new_str": "b"}),
        ("apply_patch", "*** Begin Patch\n*** Add File: generated/a.py\n+a\n*** End Patch\n"),
        ("my-files-write_file", {"path": "generated/a.py", "content": "a"}),
    ],
)
def test_a_rule_stops_each_kind_of_edit(copilot, agent, tool, given):
    store(agent, "Never edit generated code.", kind="correction", avoid="generated/**")

    assert copilot.send(toolName=tool, toolArgs=given)["permissionDecision"] == "deny"


def test_a_decision_comes_with_its_file(copilot, agent, project):
    (project / "rates.py").write_text("LIMIT = 1\n", "utf-8")
    (note,) = store(agent, "The limit in rates.py is the carrier's own.", kind="decision")
    read = {"toolName": "view", "toolArgs": {"path": str(project / "rates.py")}}

    reply = copilot.send(**read, toolResult={"textResultForLlm": "LIMIT = 1\n"})

    assert note.text in reply["additionalContext"]


@pytest.mark.parametrize("name", ["SessionStart", "UserPromptSubmit", "PreToolUse", "Stop"])
def test_a_projects_claude_code_hooks_are_not_answered(project, name):
    fields = {"hook_event_name": name, "timestamp": "2026-12-30T02:24:18Z", "source": "new"}
    folders = dict.fromkeys(("COPILOT_PROJECT_DIR", "CLAUDE_PROJECT_DIR"), str(project))

    assert Question.read(fields, folders) == (copilot_cli.HOST, None)


def test_uninstall_gives_back_what_install_found(home, project):
    (home / ".copilot").mkdir()
    (home / ".copilot/mcp-config.json").write_text('// Mine.\n{"mcpServers": {"a": {}}}', "utf-8")
    before = snapshot(home / ".copilot")

    vecmory("install", "--host", "copilot-cli")
    assert "ok   copilot-cli: server and hooks" in vecmory("doctor").stdout
    vecmory("uninstall")

    assert snapshot(home / ".copilot") == before


def test_doctor_tells_of_a_moved_vecmory_and_of_disabled_hooks(home, project, monkeypatch):
    vecmory("install", "--host", "copilot-cli")
    monkeypatch.setattr(install, "_launcher", lambda: ["/moved/vecmory"])
    assert "FAIL copilot-cli: registered in part" in vecmory("doctor", code=1).stdout

    vecmory("install", "--host", "copilot-cli")
    hooks = json.loads((home / ".copilot/hooks/vecmory.json").read_bytes())["hooks"]
    assert [each["command"] for each in hooks["agentStop"]] == ["/moved/vecmory hook; exit 0"]

    (home / ".copilot/settings.json").write_text('{"disableAllHooks": true}', "utf-8")
    assert "FAIL copilot-cli: no hook runs" in vecmory("doctor", code=1).stdout


def test_a_missing_vecmory_fails_no_hook_in_powershell():
    command = install.hook_command(copilot_cli.HOST, ["/no such/vecmory"], is_windows=True)
    handler = {"command": command}
    copilot_cli.HOST.additions(["vecmory"], {"hooks": {"preToolUse": [handler]}})
    shell = [program("pwsh"), "-NoProfile", "-NonInteractive", "-Command", handler["command"]]
    offline = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}

    done = subprocess.run(shell, capture_output=True, timeout=HANG, env=os.environ | offline)

    assert (done.returncode, done.stdout) == (0, b"")


def test_as_a_model_it_is_left_to_read_its_own_login(home, tmp_path):
    (home / ".copilot").mkdir(exist_ok=True)
    (home / ".copilot/config.json").write_text('{"copilotTokens": {"jo": "made-up"}}', "utf-8")
    folder = tmp_path / "scratch"

    invocation = CLIENTS["copilot-cli"].invoke(folder, False)

    assert "COPILOT_HOME" not in invocation.variables
    assert "made-up" not in f"{invocation} {snapshot(folder)}"
    assert "--model=claude-haiku-4.5" in invocation.arguments
