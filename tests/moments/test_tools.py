import pytest

from tests.support import Conversation, store

ERROR = """Exit code 1
Traceback (most recent call last):
  File "app/db.py", line 9, in connect
sqlite3.OperationalError: database is locked"""


def test_a_command_is_stopped_once_unless_the_exception_is_given(memory, project, chat):
    rule = memory.remember("Build with SDL on.", "correction", avoid="make", unless="SDL=1")
    for harmless in ("make SDL=1", "SDL=1 make all", "ls", "echo make", "cmake ."):
        assert chat.bash(harmless).to_model == ""
    stopped = chat.bash("cd src && make")
    assert rule.text in stopped.to_model
    assert stopped.to_person.startswith("vecmory: stopped")
    assert chat.bash("cd src && make").to_model == ""
    assert chat.bash("make clean").to_model
    assert Conversation(project).bash("make").to_model


def test_an_edit_is_stopped_whether_by_tool_or_by_shell(memory, project, chat):
    memory.remember("It is generated.", "correction", avoid="gen/**", unless="*.md")
    assert chat.edit(project / "gen" / "api" / "client.py").to_model
    assert chat.bash("echo x >> gen/a.py").to_model
    for harmless in ("gen/README.md", "src/client.py", "../gen/client.py"):
        assert chat.edit(project / harmless).to_model == ""
    assert chat.bash("cat gen/b.py").to_model == ""


def test_a_path_rule_stops_only_commands_that_write_there(memory, chat):
    memory.remember("It is not ours.", "correction", avoid="vendor/")
    for harmless in ("git add -A && git status", "sed -i s/vendor/lib/ a.py", "cd src; ls > b"):
        assert chat.bash(harmless).to_model == ""
    assert chat.bash("cd vendor && echo x > a.py").to_model
    assert chat.bash("sed -i -e s/a/b/ vendor/b.py").to_model


def test_after_compaction_the_same_call_is_no_deliberate_second_try(memory, chat):
    memory.remember("Use pnpm.", "correction", avoid="npm")
    assert [bool(chat.bash("npm ci && npm test").to_model) for _ in range(2)] == [True, False]
    chat.start("compact")
    assert chat.bash("npm ci && npm test").to_model


@pytest.mark.parametrize("retire", ["forget", "supersede"])
def test_a_rule_from_a_prompt_stops_commands_until_it_is_retired(memory, project, chat, retire):
    Conversation(project).prompt("Never run `pip install` here, use uv.")
    assert chat.bash("pip install requests").to_model
    [rule] = memory.recall("pip")
    memory.forget(rule.id) if retire == "forget" else memory.remember("Any.", supersedes=rule.id)
    assert chat.bash("pip install httpx").to_model == ""


def test_an_error_brings_its_past_cause_and_fix(memory, workspace, chat):
    store(workspace, "Releases are cut on Tuesdays.", "The logo is blue.")
    problem = memory.remember("Tests fail with OperationalError: database is locked.", "problem")
    cause = memory.remember("The dev server keeps a transaction open.")
    fix = memory.remember("Stop the dev server first.", "fix")
    memory.link(problem.id, "caused_by", cause.id)
    memory.link(cause.id, "followed_by", fix.id)
    assert not chat.bash("ls x", "PostToolUseFailure", error="ls: cannot access 'x'").to_model
    recalled = chat.bash("pytest", "PostToolUseFailure", error=ERROR).to_model
    assert [recalled.count(each.text) for each in (cause, fix)] == [1, 1]
    assert chat.bash("pytest", "PostToolUseFailure", error=ERROR).to_model == ""


@pytest.mark.parametrize(("failures", "suggested"), [(0, False), (1, False), (3, True)])
def test_a_command_that_kept_failing_and_passes_prompts_a_note_once(chat, failures, suggested):
    for _ in range(failures):
        chat.bash("pytest", "PostToolUseFailure", error=ERROR)
    assert chat.bash("ls", "PostToolUse").to_model == ""
    assert ("`remember`" in chat.bash("pytest", "PostToolUse").to_model) == suggested
    assert chat.bash("pytest", "PostToolUse").to_model == ""
