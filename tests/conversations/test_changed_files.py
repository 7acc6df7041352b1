import sqlite3
from contextlib import closing

import pytest

from tests.importers.samples import imported, row, transcript, write_lines
from tests.importers.test_past_turns import item, prose, rollout
from tests.support import git, store, vecmory
from tests.talking import talk
from vecmory_mcp.conversations import turn_log
from vecmory_mcp.store import conversation_migrations, conversations
from vecmory_mcp.store.database import Database
from vecmory_mcp.store.turn_index import Reach

pytestmark = pytest.mark.usefixtures("no_model")


def write(chat, name):
    chat.write(chat.project / name, name)
    (chat.project / name).write_text(name, "utf-8")


def changers(workspace, file):
    return [each.turn for each in turn_log.turns_that_changed(workspace, file)]


def edit(project, path, id, *, is_error=False, **fields):
    call = {"type": "tool_use", "id": id, "name": "Edit", "input": {"file_path": str(path)}}
    result = {"type": "tool_result", "tool_use_id": id, "content": "", "is_error": is_error}
    return [
        row(project, [call], **fields) | {"type": "assistant"},
        row(project, [result], **fields),
    ]


def test_a_turn_keeps_its_files_branch_and_worktree_even_if_interrupted(project, workspace):
    git(project, "init", "-b", "footer")
    chat = talk(project, "Add a footer.")
    write(chat, "footer.py")
    chat.write(project / "denied.py", "never written")
    chat.prompt("Stop, a header first.")
    write(chat, "header.py")
    chat.report("Added.")
    [first], [second] = changers(workspace, "footer.py"), changers(workspace, "header.py")
    assert (first.prompt, first.branch, first.worktree) == ("Add a footer.", "footer", str(project))
    assert second.report == "Added." and not changers(workspace, "denied.py")
    assert "agent: Added. changed: header.py" in vecmory("recall", "turn-2").output


def test_an_import_keeps_the_edits_that_landed_also_a_subagents(project, workspace):
    rows = [
        row(project, "Add a footer.", gitBranch="main"),
        *edit(project, project / "src/footer.py", "1"),
        *edit(project, project / "failed.py", "2", is_error=True),
        *edit(project, project / "../outside.py", "3"),
        prose("Added.", gitBranch="footer"),
    ]
    helper = transcript(project, rows).with_suffix("") / "subagents" / "agent-1.jsonl"
    write_lines(helper, edit(project, project / ".worktrees/x/style.css", "4", isSidechain=True))
    imported("transcripts")
    [turn] = changers(workspace, "src/footer.py")
    assert (turn.branch, turn.worktree) == ("footer", str(project))
    assert workspace.conversations().files_of([1]) == ["src/footer.py", "style.css"]


def test_an_import_keeps_what_codex_patched(project, workspace, home):
    def patch(name, status):
        change = {"type": "FileChange", "status": status, "changes": {str(project / name): {}}}
        return {"type": "item_completed", "item": change}

    patches = patch("footer.py", "completed"), patch("denied.py", "declined")
    rollout(home, project, item("UserMessage", "Add a footer."), *patches)
    imported("transcripts")
    assert workspace.conversations().files_of([1]) == ["footer.py"]


@pytest.mark.parametrize("purged", ["quokka", "Add a footer.", None])
def test_a_purge_or_forgetting_the_log_erases_names(project, workspace, files_holding, purged):
    git(project, "init", "-b", "for-quokka")
    chat = talk(project, "Add a footer.")
    write(chat, "quokka.py")
    chat.report("Added.")
    assert changers(workspace, "quokka.py")
    if purged:
        vecmory("forget", store(workspace, purged)[0].id, "--purge", "--yes")
    else:
        vecmory("forget-log", "--yes")
    assert not [file for file in files_holding("quokka") if "conversations" in str(file)]
    assert workspace.conversations().size() == (purged == "quokka")


def test_a_log_from_before_files_were_kept_opens_whole(tmp_path):
    path = tmp_path / conversations.FILE_NAME
    with closing(Database(path, conversation_migrations.MIGRATIONS[:3], 1)) as old:
        old.run(
            """INSERT INTO turns
               (occasion, conversation, at, prompt, report, is_scripted, logged_at)
               VALUES ('c:1', 'c', '2024', 'Add a footer.', 'Added.', 0, '2024')"""
        )
        old.run("INSERT INTO terms (rowid, of_prompt, of_report) VALUES (1, 'footer', 'ad')")
    with closing(conversations.Conversations(tmp_path, 1)) as log:
        log.add_files("c:1", ["footer.py"])
        [found] = log.index.that_changed("footer.py", Reach("2023"), 5)
        assert (found.turn.report, found.turn.branch, log.size()) == ("Added.", "", 1)
        log.check()
        log.drop_oldest(1)
    with closing(sqlite3.connect(path)) as raw:
        assert not raw.execute("SELECT * FROM changed_files").fetchall()
