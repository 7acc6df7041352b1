import subprocess
import time
from contextlib import contextmanager

import pytest

from tests.support import Conversation, git, store, vecmory
from vecmory_mcp import home
from vecmory_mcp.conversations import changed_files, work
from vecmory_mcp.conversations.event import Event
from vecmory_mcp.conversations.session import Session
from vecmory_mcp.settings import Settings
from vecmory_mcp.store import work as tables
from vecmory_mcp.workspace import HOOK, Workspace

TICK = 0.012  # files are dated by a coarser clock than the hooks'


@pytest.fixture
def chat(project):
    git(project, "init", "-q")
    for name in ("a.py", "b.py"):
        (project / name).write_text("x = 1\n")
    git(project, "add", ".")
    git(project, "commit", "-qm", "Begin")
    chat = Conversation(project)
    chat.prompt("go on")
    return chat


@contextmanager
def reading(chat):
    event = Event(moment="report", name="Stop", folder=chat.project, session=chat.session)
    with Workspace(chat.project, HOOK) as workspace:
        yield Session(workspace, Settings(), event)


def runs(chat):
    with reading(chat) as session:
        return work.runs(session)


def story(chat):
    with reading(chat) as session:
        changed_files.look(session)
        steps = sorted([*work.runs(session), *work.changes(session)], key=lambda s: s.position)
    return [step.line if isinstance(step, work.Run) else f"~{step.path}" for step in steps]


def ran(chat, line, stdout="", stderr="", **fields):
    return chat.bash(
        line, "PostToolUse", tool_response={"stdout": stdout, "stderr": stderr}, **fields
    )


def shell(chat, line):
    chat.bash(line)
    time.sleep(TICK)
    subprocess.run(line, shell=True, cwd=chat.project, check=True, capture_output=True)
    ran(chat, line)


def edit(chat, file, text):
    chat.write(file, text)
    time.sleep(TICK)
    file.write_text(text)


def test_a_run_keeps_its_commands_folder_turn_and_a_failure_that_a_pipe_hid(chat):
    (chat.project / "api").mkdir()
    cwd = str(chat.project / "api")
    ran(chat, "timeout 9 uv run pytest | tail", "collected 3", "2 failed", cwd=cwd, agent_id="sub")
    [run] = runs(chat)
    assert (run.outcome, run.is_hidden, run.error) == ("failed", True, "2 failed")
    assert (run.folder, run.turn, run.agent) == ("api", chat.turn, "sub")
    assert run.tail == "collected 3\n2 failed"
    assert [each.program for each in work.commands(run)] == ["timeout", "uv", "pytest", "tail"]


def test_a_call_that_is_delivered_twice_counts_once(chat):
    call = {"tool_name": "Bash", "tool_use_id": "1", "tool_input": {"command": "make"}}
    for _ in range(2):
        chat.send("PostToolUse", **call)
    assert story(chat) == ["make"]


def test_calls_that_did_not_run_to_their_end_have_not_passed(chat, workspace):
    store(workspace, "Use uv, not pip.", kind="correction", avoid="pip install")
    assert chat.bash("pip install x").denied
    chat.bash("make", "PostToolUseFailure", error="", is_interrupt=True)
    chat.bash("make", "PostToolUse", tool_response={"backgroundTaskId": "b1"})
    chat.call("Skill", {"skill": "ship"}, "PostToolUseFailure", error="Unknown skill: ship")
    assert [(run.tool, run.line, run.outcome, run.cause) for run in runs(chat)] == [
        ("", "pip install x", "refused", "hook"),
        ("", "make", "interrupted", ""),
        ("", "make", "unknown", ""),
        ("Skill", "ship", "could not run", "name"),
    ]


def test_edits_by_tool_and_by_shell_take_their_places_among_the_runs(chat):
    edit(chat, chat.project / "a.py", "x = 2\n")
    ran(chat, "pytest")
    shell(chat, "echo y >> b.py")
    ran(chat, "mypy")
    edit(chat, chat.project / "a.py", "x = 3\n")
    assert story(chat) == ["~a.py", "pytest", "~b.py", "echo y >> b.py", "mypy", "~a.py"]


def test_an_edit_that_never_landed_and_older_work_are_no_changes(chat):
    (chat.project / "b.py").write_text("the person's own\n")
    time.sleep(TICK)
    later = Conversation(chat.project)
    later.prompt("go on")
    later.write(chat.project / "a.py", "denied")
    shell(later, "touch a.py")
    assert story(later) == ["touch a.py"]


def test_a_change_is_seen_although_it_is_committed_or_thrown_away(chat):
    shell(chat, "echo y >> a.py; rm b.py")
    git(chat.project, "commit", "-qam", "Change")
    assert sorted(story(chat)[:2]) == ["~a.py", "~b.py"]
    shell(chat, "echo z >> a.py")
    shell(chat, "git checkout a.py")
    assert story(chat)[3:] == ["~a.py", "echo z >> a.py", "~a.py", "git checkout a.py"]


def test_what_changed_since_a_command_passed_leaves_out_what_was_put_back(chat):
    ran(chat, "uv run pytest")
    edit(chat, chat.project / "a.py", "x = 2\n")
    edit(chat, chat.project / "a.py", "x = 1\n")
    shell(chat, "echo y > new.py")
    with reading(chat) as session:
        passed = work.last_pass(session, lambda command: command.program == "pytest")
        assert [each.path for each in work.changed_since(session, passed.position)] == ["new.py"]


def test_secrets_and_the_files_that_a_command_shows_are_not_kept(chat):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    chat.bash(f"deploy --token {token}", "PostToolUseFailure", error=f"Exit code 1\nerror: {token}")
    ran(chat, "cat notes.txt", "the plan for the merger")
    kept = repr(runs(chat))
    assert "deploy" in kept
    assert token not in kept
    assert "merger" not in kept


def test_forget_log_erases_the_record(chat):
    shell(chat, "echo y >> a.py")
    assert story(chat)
    vecmory("forget-log", "--yes")
    assert story(chat) == []


def test_a_purge_reaches_the_record_and_leaves_the_rest(chat, workspace):
    [memory] = store(workspace, "The staging host is quokka-seven.internal.example")
    ran(chat, "./where", memory.text)
    ran(chat, "make", "done")
    vecmory("forget", memory.id, "--purge", "--yes")
    assert [run.tail for run in runs(chat)] == ["", "done"]


def test_the_record_can_be_switched_off(chat):
    (home.data_folder() / "settings.toml").write_text("work_record = false")
    shell(chat, "echo y >> a.py")
    assert runs(chat) == []


def test_a_new_conversation_trims_the_record_to_its_size_and_age(chat, monkeypatch):
    monkeypatch.setattr(tables, "MOST_ROWS", 2)
    for line in ("one", "two", "three"):
        ran(chat, line)
    Conversation(chat.project).prompt("go on")
    assert story(chat) == ["two", "three"]
    monkeypatch.setattr(work, "DAYS_KEPT", -1)
    Conversation(chat.project).prompt("go on")
    assert story(chat) == []


@pytest.mark.parametrize("place", [".claude/worktrees/x", "../beside"])
def test_another_worktree_has_stops_notes_and_a_record_as_the_main_checkout(
    chat, workspace, place, monkeypatch
):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(chat.project))
    git(chat.project, "worktree", "add", "-q", place)
    tree = (chat.project / place).resolve()
    store(workspace, "Never edit b.py.", kind="correction", avoid="b.py")
    store(workspace, "The parser counts from one.", kind="decision", paths=["a.py"])
    assert chat.write(tree / "b.py", "y").denied
    assert "counts from one" in chat.read(tree / "a.py").to_model
    edit(chat, tree / "a.py", "x = 2\n")
    ran(chat, "pytest", cwd=str(tree))
    ran(chat, f"cd {tree} && mypy")
    ran(chat, "make")
    assert [run.worktree for run in runs(chat)[1:]] == [str(tree), str(tree), str(chat.project)]
    with reading(chat) as session:
        [change] = work.changed_since(session, 0)
    assert (change.worktree, change.path, change.by_tool) == (str(tree), "a.py", True)


@pytest.mark.parametrize(
    ("line", "is_breach"),
    [
        ("python3 - <<E\nopen('b.py', 'a').write('y')\nE", True),
        ("sh fix.sh", True),
        ("sh generate.sh", False),
        ("python3 -c \"open('a.py', 'a').write('y')\"", False),
    ],
)
def test_a_script_that_edits_a_guarded_file_is_seen_afterwards(chat, workspace, line, is_breach):
    store(workspace, "Never edit b.py by hand.", kind="correction", avoid="b.py")
    for script in ("fix.sh", "generate.sh"):
        (chat.project / script).write_text("echo y >> b.py")
    assert chat.write(chat.project / "b.py", "y").denied
    shell(chat, line)
    assert ("Never edit b.py" in chat.report("Done.").to_model) == is_breach


def test_the_objection_to_a_broken_guard_says_what_was_seen(chat, workspace):
    store(workspace, "Keep the folder tidy.", kind="correction", avoid="touch")
    chat.send("PostToolUse", tool_name="Bash", tool_input={"command": "touch notes.txt"})
    objection = chat.report("Done.").to_model
    assert "this turn did something that a correction rules out" in objection
    assert "Seen in this turn: touch notes.txt" in objection


def test_a_guarded_file_that_the_person_edits_between_commands_is_no_breach(chat, workspace):
    store(workspace, "Never edit b.py by hand.", kind="correction", avoid="b.py")
    shell(chat, "python3 -c pass")
    time.sleep(TICK)
    (chat.project / "b.py").write_text("mine")
    assert not chat.report("Done.").to_model
