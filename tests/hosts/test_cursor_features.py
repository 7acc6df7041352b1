"""Whole Cursor conversations, on captured payloads, for the features that span several hooks."""

import json
import time
import uuid

import pytest

from tests.hosts import story
from tests.hosts.cursor_chat import CursorChat
from tests.support import Acting, add, git, store, vecmory_json
from vecmory_mcp.conversations import work
from vecmory_mcp.conversations.session import Session
from vecmory_mcp.hosts.answer import Question
from vecmory_mcp.importers import following
from vecmory_mcp.records import Actor, Draft
from vecmory_mcp.settings import Settings

LOGGER = "Log through the logger, not with print."
TESTS = "Run `make test` before committing."
NOT_FOUND = "bash: line 1: pytest: command not found"
PASSED = "3 passed in 0.01s"


class Chat(CursorChat):
    """Each call goes through the hooks before and after it, as in Cursor."""

    def __init__(self, project):
        super().__init__(project, id=str(uuid.uuid4()))
        self.turn = ""
        self.brief = self.send("sessionStart").get("additional_context", "")

    def prompt(self, text):
        self.turn = str(uuid.uuid4())
        return self.send("beforeSubmitPrompt", prompt=text, generation_id=self.turn)

    def report(self, text, loop_count=0):
        self.send("afterAgentResponse", text=text, generation_id=self.turn)
        ending = self.send("stop", generation_id=self.turn, loop_count=loop_count)
        return ending.get("followup_message", "")

    def call(self, tool, given, output, effect=lambda: None):
        """What the agent is told, which begins with DENIED if the call was."""
        call = {"tool_name": tool, "tool_input": given, "tool_use_id": str(uuid.uuid4())}
        shape = "Shell" if tool == "Shell" else "Write"
        if denial := self.send(f"preToolUse.{shape}", **call):
            assert denial["permission"] == "deny"
            self.send(f"postToolUseFailure.{shape}", error_message=denial["user_message"], **call)
            return f"DENIED {denial['additional_context']}"
        effect()
        after = self.send("postToolUse.Shell", tool_output=json.dumps(output), **call)
        return after.get("additional_context", "")

    def run(self, command, output="", code=0):
        given = {"command": command, "cwd": str(self.roots[0])}
        return self.call("Shell", given, {"output": output, "exitCode": code})

    def save(self, name, content):
        file = self.roots[0] / name
        given = {"file_path": str(file), "content": content}
        return self.call("Write", given, {}, lambda: file.write_text(content, "utf-8"))

    def read(self, name):
        given = {"file_path": str(self.roots[0] / name)}
        after = self.send("postToolUse.Shell", tool_name="Read", tool_input=given, tool_output="{}")
        return after.get("additional_context", "")

    def compact(self):
        """Not captured: Cursor documents it with the fields that all its events share."""
        return self.send("stop", hook_event_name="preCompact", trigger="auto")


@pytest.fixture(autouse=True)
def _repository(project, home, monkeypatch):
    (project / "app.py").write_text("total = 1\n", "utf-8")
    (project / "Makefile").write_text("test:\n\ttrue\n", "utf-8")
    git(project, "init")
    git(project, "add", "-A")
    git(project, "commit", "-m", "Start")
    monkeypatch.chdir(home)  # user hooks do not run in the project


@pytest.fixture
def rules(agent):
    texts = [
        f"Never call the billing service number {n} from a request handler." for n in range(50)
    ]
    add(agent, *(Draft(text, "correction") for text in texts))
    return texts


def find_the_test_runner(chat):
    runner = chat.roots[0] / ".venv" / "bin" / "pytest"
    runner.parent.mkdir(parents=True)
    runner.touch(0o755)
    chat.prompt("Run the tests.")
    chat.run("pytest", NOT_FOUND, 127)
    chat.run(".venv/bin/pytest", PASSED)
    chat.report("They ran.")


def test_the_brief_holds_every_rule_within_what_cursor_takes_inline(project, rules):
    chat = Chat(project)

    for brief in (chat.brief, chat.send("subagentStart")["additional_context"]):
        assert [rule for rule in rules if rule not in brief] == []
        assert len(brief) < 10_000


def test_after_each_compaction_the_brief_comes_once_with_the_next_result(project, agent):
    story.tell(agent)
    chat = Chat(project)
    assert chat.run("ls") == ""

    for _ in range(2):
        assert chat.compact() == {}
        chat.prompt("Go on.")  # its reply may be dropped
        assert story.RULE in chat.run("ls")
        assert chat.run("ls") == ""


def test_after_a_compaction_what_was_recalled_can_be_recalled_again(project, agent):
    story.tell(agent)
    chat = Chat(project)
    assert story.FACT in chat.prompt(story.PROMPT)["additional_context"]
    assert "additional_context" not in chat.prompt(story.PROMPT)

    chat.compact()

    assert story.FACT in chat.prompt(story.PROMPT)["additional_context"]


def test_an_edit_that_matches_a_pattern_goes_ahead_with_a_note(project, agent):
    add(agent, Draft(LOGGER, "correction", avoid_pattern=r"\bprint\("))
    chat = Chat(project)
    chat.prompt("Show the total.")

    assert chat.save("app.py", "log.info(42)\n") == ""
    note = chat.save("app.py", "print(42)\n")

    assert LOGGER in note
    assert "app.py: print(42)" in note
    assert not note.startswith("DENIED")


@pytest.mark.parametrize(("code", "is_stopped"), [(0, False), (2, True)])
def test_a_commit_waits_for_the_required_command_to_pass(project, agent, code, is_stopped):
    add(agent, Draft(TESTS, "correction", requires="make test"))
    chat = Chat(project)
    chat.prompt("Change the total.")
    chat.save("app.py", "total = 2\n")
    chat.run("make test", code=code)

    said = chat.run("git commit -am total")

    assert (said.startswith("DENIED"), TESTS in said) == (is_stopped, is_stopped)


def test_what_the_person_asks_for_goes_ahead_in_that_turn_only(project, agent):
    store(agent, "Never push by yourself.", kind="correction", avoid="git push")
    chat = Chat(project)

    chat.prompt("Looks good, push it.")
    assert chat.run("git push") == ""
    assert chat.report("I pushed it.") == ""

    chat.prompt("Now rename the total.")
    assert chat.run("git push").startswith("DENIED")


def test_the_work_record_has_each_run_once_and_each_change(project, agent):
    story.tell(agent)
    chat = Chat(project)
    chat.prompt("Change the total.")
    chat.run("make test", "FAILED test_total", 1)
    chat.save("app.py", "total = 2\n")
    chat.run(story.COMMAND)
    chat.run("make test", PASSED)

    session = Session(agent, Settings(), Question.read(chat.payload("stop")).event)

    runs = work.runs(session)
    assert [(run.line, run.outcome) for run in runs] == [
        ("make test", "failed"),
        (story.COMMAND, "refused"),
        ("make test", "passed"),
    ]
    assert runs[1].cause == "hook"  # though Cursor then reports it as any other denial
    assert work.files_of_turn(session) == ["app.py"]


def test_a_false_claim_is_sent_back_and_a_true_one_is_not(project):
    chat = Chat(project)
    chat.prompt("Change the total.")
    chat.save("app.py", "total = 2\n")
    chat.run("pytest", "1 failed in 0.01s", 1)

    follow_up = chat.report("All tests pass.")

    assert "does not bear out" in follow_up
    chat.prompt(follow_up)
    chat.run("pytest", PASSED)
    assert chat.report("All tests pass.", loop_count=1) == ""
    assert vecmory_json("stats", "--project", project)["outcomes"]["changed"] == 1


def test_a_call_that_cannot_work_is_told_in_the_next_brief_and_beside_its_error(project):
    find_the_test_runner(Chat(project))

    chat = Chat(project)

    assert "`.venv/bin/pytest` worked" in chat.brief
    assert "`.venv/bin/pytest` worked" in chat.run("pytest", NOT_FOUND, 127)


def test_a_rule_file_that_asks_for_such_a_call_is_named_at_the_next_prompt(project):
    (project / "AGENTS.md").write_text("Run `pytest` to test.\n", "utf-8")
    chat = Chat(project)
    find_the_test_runner(chat)

    reply = chat.prompt("Thanks.")

    assert "AGENTS.md" in reply["user_message"]
    assert "Show the person this line" in reply["additional_context"]
    assert chat.prompt("Go on.") == {"continue": True}


def test_rules_that_overflow_the_brief_are_named_at_the_first_prompt(project, data, rules):
    (data / "settings.toml").write_text("brief_characters = 2000", "utf-8")

    assert "the brief has no room" in Chat(project).prompt("Hello.")["user_message"]


def test_a_file_comes_with_its_rule_and_the_commit_that_bears_on_the_task(project, agent, data):
    (data / "settings.toml").write_text("prompt_recall = false", "utf-8")
    reason = "Cap the Retrier's attempt budget at seven, as an eighth trips the upstream limit."
    with Acting(project, Actor("import", "import")) as importer:
        add(importer, Draft(reason, "decision", ref="0123456789ab", paths=("app.py",)))
    add(agent, Draft(LOGGER, "correction", paths=("app.py",)))
    chat = Chat(project)
    chat.prompt("Find why the Retrier goes past its attempt budget and the upstream limit.")

    note = chat.read("app.py")

    assert LOGGER in note
    assert reason in note
    assert chat.read("app.py") == ""


def test_where_were_we_brings_the_last_task_and_its_files(project):
    task = "Move the invoice totals to decimal arithmetic."
    earlier = Chat(project)
    earlier.prompt(task)
    earlier.save("app.py", "total = Decimal(1)\n")
    earlier.report("The totals are decimals. Still to do: the refunds.")

    told = Chat(project).prompt("Where were we?")["additional_context"]

    assert [part for part in (task, "the refunds", "app.py") if part not in told] == []


def test_a_new_projects_rule_stops_a_command_and_the_person_hears_of_it_once(project, agent):
    (project / "AGENTS.md").write_text("- Never run `npm install`; use pnpm.\n", "utf-8")
    following.follow_rules(agent)
    following.tell(agent, time.time())
    chat = Chat(project)

    assert "npm install" not in chat.brief  # Cursor loads that file itself
    assert "remembered 1 rule" in chat.prompt("Set the project up.")["user_message"]
    assert chat.run("npm install").startswith("DENIED")
    assert "user_message" not in chat.prompt("Go on.")


@pytest.mark.parametrize(
    ("then", "outcome"), [("uv add requests", "changed"), (story.COMMAND, "went_ahead")]
)
def test_stats_count_a_stop_and_what_the_agent_did_next(project, agent, then, outcome):
    story.tell(agent)
    chat = Chat(project)
    chat.prompt("We need an HTTP client.")
    chat.run(story.COMMAND)
    chat.run(then)
    objection = chat.report("It is there.")

    stats = vecmory_json("stats", "--project", project)

    assert (stats["brief"]["times"], stats["stop"]["times"]) == (1, 1)
    assert stats["objection"]["times"] == bool(objection) == (outcome == "went_ahead")
    counted = {name: stats["outcomes"][name] for name in ("changed", "went_ahead")}
    assert counted == {"changed": 0, "went_ahead": 0, outcome: 1}
