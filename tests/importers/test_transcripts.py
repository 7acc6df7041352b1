import json
import tracemalloc

import pytest

from tests.importers import samples
from tests.importers.samples import active, imported, listed, row, transcript
from tests.support import git, vecmory, vecmory_json
from vecmory_mcp.importers import claude_files

RULE = "Always write commit messages in English."
OTHER = "Never keep database fixtures in the source folder."
REJECTED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


def result(text):
    return [{"type": "tool_result", "content": text, "is_error": True, "tool_use_id": "toolu_1"}]


def attachment(folder, session="session", **fields):
    return {"type": "attachment", "attachment": fields, "cwd": str(folder), "sessionId": session}


def repeats():
    return [memory["repeats"] for memory in listed()]


@pytest.mark.parametrize(
    "make",
    [
        lambda cwd: row(cwd, RULE),
        lambda cwd: row(cwd, [{"type": "image"}, {"type": "text", "text": RULE}]),
        lambda cwd: attachment(cwd, type="queued_command", prompt=RULE, commandMode="prompt"),
        lambda cwd: row(cwd, result(RULE), holdsPersonsWords=True, toolUseResult="Error"),
        lambda cwd: row(
            cwd,
            result(f"{REJECTED} To tell you how to proceed, the user said:\n{RULE}"),
            toolDenialKind="user-rejected",
            toolUseResult="Error",
        ),
    ],
    ids=["prompt", "with an image", "mid-turn", "typed feedback", "feedback at the prompt"],
)
def test_a_persons_words_teach(project, make):
    transcript(project, [make(project)])
    imported("transcripts")
    assert [(m["text"], m["kind"], m["source"]) for m in listed()] == [
        (RULE, "correction", "human")
    ]


def test_no_other_row_teaches(project):
    rows = [
        row(project, result(f"the user said: {RULE}"), toolUseResult={"stdout": RULE}),
        row(project, result(f"{REJECTED} {RULE}"), toolDenialKind="user-rejected"),
        row(project, [{"type": "text", "text": RULE}], rowSource="harness"),
        attachment(project, type="hook_additional_context", content=[RULE]),
        attachment(project, type="hook_blocking_error", blockingError={"blockingError": RULE}),
        attachment(project, type="queued_command", prompt=RULE, commandMode="task-notification"),
        row(project, RULE, isMeta=True),
        row(project, f"Stop hook feedback:\n{RULE}"),
        row(project, RULE, origin={"kind": "task-notification"}),
        row(project, RULE, promptSource="system"),
        row(project, RULE, type="system", subtype="compact_boundary"),
        row(project, RULE, isCompactSummary=True),
        row(project, RULE, isSidechain=True),
        row(project, f"<command-name>/review</command-name>\n{RULE}"),
        row(project, f"<local-command-stdout>\n{RULE}"),
        row(project, RULE, type="assistant"),
        {"type": "queue-operation", "content": RULE, "cwd": str(project)},
        {"type": "last-prompt", "lastPrompt": RULE, "cwd": str(project)},
        {"type": "user", "message": None},
        [RULE],
        row(project, OTHER),
    ]
    transcript(project, rows)
    imported("transcripts")
    assert active() == [OTHER]


def test_a_scripts_prompts_teach_only_with_the_setting(project, data):
    transcript(project, [row(project, RULE, promptSource="sdk", entrypoint="sdk-cli")])
    assert "skipped 1 prompt" in vecmory("import", "transcripts").stderr
    assert listed() == []
    (data / "settings.toml").write_text("learn_unattended = true", "utf-8")
    assert imported("transcripts")["added"] == 1


def test_each_conversation_counts_once_even_if_it_was_forked(project):
    transcript(project, [row(project, RULE, "a", "first")], "first")
    transcript(project, [row(project, RULE, "a", "fork")], "fork")
    transcript(project, [row(project, RULE, "b", "second", day=15)], "second")
    imported("transcripts")
    assert repeats() == [2]
    assert listed()[0]["created_at"].startswith("2024-03-1")


def test_what_the_hook_caught_is_not_counted_again(project, chat):
    chat.prompt(RULE)
    typed = row(project, RULE, chat.turn, chat.session)
    chat.prompt(OTHER)
    queued = attachment(project, chat.session, type="queued_command", prompt=OTHER)
    transcript(project, [typed, queued])
    assert imported("transcripts")["added"] == 0
    assert repeats() == [1, 1]


def test_an_old_conversation_does_not_revive_a_replaced_rule(project):
    old = vecmory_json("remember", RULE, "--kind", "correction")["id"]
    vecmory("remember", "The history is kept in Spanish now.", "--supersedes", old)
    transcript(project, [row(project, RULE)])
    assert imported("transcripts")["added"] == 0


def test_a_run_reads_only_what_is_new_and_waits_for_half_a_row(project):
    path = transcript(project, [row(project, RULE)])
    first, second = path.read_bytes(), json.dumps(row(project, OTHER, "later")).encode() + b"\n"
    path.write_bytes(first + second[:60])
    imported("transcripts")
    path.write_bytes(first.replace(b"commit messages", b"code reviews   ") + second)
    imported("transcripts")
    assert active() == [RULE, OTHER]


def test_a_large_transcript_is_never_held_in_memory(project):
    path = transcript(project, [row(project, result("x" * 100_000))] * 200)
    tracemalloc.start()
    count = sum(1 for _ in claude_files.rows(path, 0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 200
    assert peak < path.stat().st_size / 10


def test_another_project_with_the_same_dashed_name_teaches_nothing_here(tmp_path):
    ours, theirs = tmp_path / "a-b", tmp_path / "a" / "b"
    for folder in (ours, theirs):
        folder.mkdir(parents=True)
    mine = transcript(ours, [row(ours, RULE)], "mine")
    assert transcript(theirs, [row(theirs, OTHER)], "other").parent == mine.parent
    imported("transcripts", "--project", ours)
    assert [memory["text"] for memory in listed("--project", ours)] == [RULE]


def test_subfolders_and_worktrees_belong_to_a_project_and_a_nested_repository_does_not(
    project, tmp_path
):
    samples.commit(project, "Start")
    git(project, "worktree", "add", tmp_path / "elsewhere")
    samples.commit(project / "vendor", "Start")
    nested = "Always indent Makefiles with eight columns."
    for folder, text in [("src", RULE), ("../elsewhere", OTHER), ("vendor", nested)]:
        transcript(project / folder, [row((project / folder).resolve(), text, folder)])
    imported("transcripts")
    assert active() == [RULE, OTHER]


def test_finding_no_transcript_is_said(project):
    assert "no transcripts of this project" in vecmory("import", "transcripts").stderr
    (project / "notes.txt").write_text(f"{RULE}\n", "utf-8")
    assert "no new row" in vecmory("import", "transcripts", "notes.txt").stderr
