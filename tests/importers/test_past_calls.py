import json

import pytest

from tests.importers.samples import active, imported, listed, row, transcript, write_lines
from tests.support import git, vecmory
from vecmory_mcp.importers import codex_files

MISSING = "Exit code 127\n/bin/bash: line 1: checkit: command not found"
LESSON = "`checkit` is not found; `.venv/bin/checkit` worked."


@pytest.fixture(autouse=True)
def runner(project):
    git(project, "init")
    (project / ".venv/bin").mkdir(parents=True)
    (path := project / ".venv/bin/checkit").touch()
    return path


def call(cwd, line, error="", *, minute=0, day=14, session="session", tool="Bash", **fields):
    id, given = f"{session} {day} {minute}", {"command" if tool == "Bash" else "file_path": line}
    use = {"type": "tool_use", "id": id, "name": tool, "input": given}
    end = {"type": "tool_result", "tool_use_id": id, "content": error, "is_error": bool(error)}
    fields["timestamp"] = f"2024-03-{day}T10:{minute:02}:00.000Z"
    return [
        row(cwd, [use], session=session, type="assistant", **fields),
        row(cwd, [end], session=session, **fields),
    ]


def search(cwd, **fields):
    failed = call(cwd, "checkit", MISSING, **fields)
    return failed + call(cwd, ".venv/bin/checkit", minute=1, **fields)


def test_an_import_is_previewed_counted_repeatable_and_undone(project):
    path = transcript(project, search(project))
    assert LESSON in vecmory("import", "transcripts", "--dry-run").stdout
    assert listed() == []

    first = imported("transcripts")
    assert (first["added"], active()) == (1, [LESSON])
    assert listed()[0]["created_at"].startswith("2024-03-14")
    write_lines(path, search(project) + call(project, "ls", minute=2))
    assert "To undo" not in vecmory("import", "transcripts").stdout

    vecmory("revert", first["id"])
    assert active() == []
    assert "1 failed call from 3 tool calls" in vecmory("import", "transcripts").stderr
    assert active() == [LESSON]


def test_what_was_forgotten_stays_out(project):
    transcript(project, search(project))
    imported("transcripts")
    vecmory("forget", listed()[0]["id"])
    transcript(project, search(project, session="later", day=15), "later")
    assert (imported("transcripts")["added"], active()) == (0, [])


def test_a_subagents_calls_teach(project):
    path = transcript(project, [row(project, "Go on.")])
    rows = search(project, isSidechain=True, agentId="a1")
    write_lines(path.with_suffix("") / "subagents" / "agent-a1.jsonl", rows)
    imported("transcripts")
    assert active() == [LESSON]


def test_nothing_is_stored_that_a_later_pass_ended_whichever_file_is_read_first(project):
    later = transcript(project, call(project, "checkit -q", session="later", day=20), "later")
    earlier = transcript(project, search(project))
    for files in ((later, earlier), (earlier, later)):
        assert imported("transcripts", *map(str, files), "--dry-run")["memories"] == []


def test_a_later_import_ends_what_has_passed_since(project):
    transcript(project, search(project))
    imported("transcripts")
    transcript(project, call(project, "checkit -q", session="later", day=20), "later")
    assert (imported("transcripts")["archived"], active()) == (1, [])


def test_a_form_that_is_gone_today_is_not_taught(project, runner):
    runner.unlink()
    transcript(project, search(project))
    assert imported("transcripts")["added"] == 0


def test_a_program_that_has_been_installed_since_is_not_missing(project):
    for day in (14, 15):
        error = MISSING.replace("checkit", "git")
        transcript(project, call(project, "git log", error, session=f"s{day}", day=day), f"s{day}")
    assert imported("transcripts")["added"] == 0


@pytest.mark.parametrize("worktree", ["", ".claude/worktrees/gone"])
def test_a_path_is_missing_only_if_todays_checkout_lacks_it(project, worktree):
    cwd = project / worktree
    for day in (14, 15):
        fields = {"error": "File does not exist.", "session": f"s{day}", "day": day, "tool": "Read"}
        rows = call(cwd, str(cwd / "added.md"), **fields)
        transcript(cwd, rows + call(cwd, str(cwd / "lint.yml"), minute=1, **fields), f"s{day}")
    (project / "added.md").touch()
    imported("transcripts")
    assert active() == ["`lint.yml` does not exist."]


@pytest.mark.parametrize(
    "fields",
    [{"toolDenialKind": "user-rejected"}, {"toolUseResult": {"backgroundTaskId": "b1"}}],
)
def test_a_call_that_did_not_run_to_its_end_teaches_nothing(project, fields):
    transcript(project, search(project, **fields))
    assert imported("transcripts")["added"] == 0


def test_a_fork_is_no_second_conversation(project):
    rows = call(project, "checkit", MISSING)
    transcript(project, rows)
    transcript(project, [each | {"sessionId": "fork"} for each in rows], "fork")
    assert imported("transcripts")["added"] == 0


def test_the_rule_file_that_causes_it_is_named_once(project):
    (project / "AGENTS.md").write_text("# Tests\n\nRun `checkit`.\n", "utf-8")
    transcript(project, search(project))
    [notice] = (n for n in vecmory("import", "transcripts").stderr.split("\n") if "AGENTS" in n)
    assert "AGENTS.md:3" in notice
    assert LESSON in notice
    assert "AGENTS" not in vecmory("import", "transcripts").stderr


def as_event(id, line, code, output):
    item = {"type": "CommandExecution", "id": id, "command": ["/bin/bash", "-lc", line]}
    item |= {"exit_code": code, "aggregated_output": output}
    return [{"type": "item_completed", "item": item}]


def as_function(name, given, answer):
    return lambda id, line, code, output: [
        {
            "type": "function_call",
            "call_id": id,
            "name": name,
            "arguments": json.dumps(given(line)),
        },
        {"type": "function_call_output", "call_id": id, "output": answer(code, output)},
    ]


@pytest.mark.parametrize(
    "form",
    [
        as_event,
        as_function(
            "exec_command",
            lambda line: {"cmd": line},
            "Chunk ID: a0\nWall time: 0.1 seconds\nProcess exited with code {}\nOutput:\n{}".format,
        ),
        as_function(
            "shell",
            lambda line: {"command": ["bash", "-lc", line]},
            lambda code, output: json.dumps({"output": output, "metadata": {"exit_code": code}}),
        ),
    ],
    ids=["event", "exec_command", "shell"],
)
def test_codexs_commands_teach(project, form):
    payloads = form("c1", "checkit", 127, "bash: checkit: command not found\n")
    payloads += form("c2", ".venv/bin/checkit", 0, "3 passed\n")
    rows = [{"type": "session_meta", "payload": {"id": "session", "cwd": str(project)}}]
    for second, payload in enumerate(payloads):
        time = f"2024-03-14T10:00:0{second}Z"
        rows.append({"type": "response_item", "payload": payload, "timestamp": time})
    write_lines(codex_files.folder() / "sessions" / "rollout-1.jsonl", rows)
    imported("transcripts")
    assert active() == [LESSON]


def test_a_damaged_row_is_reported_and_the_rest_is_read(project):
    path = transcript(project, search(project))
    path.write_bytes(b'{"type": "user",}\n\n' + path.read_bytes())
    assert "skipped 1 damaged row" in vecmory("import", "transcripts").stderr
    assert active() == [LESSON]
