import pytest

from tests.importers.samples import active, imported, row, transcript, write_lines
from tests.support import vecmory, vecmory_json
from tests.talking import logged, talk

RULE = "Always write commit messages in English."
TASK = "Add a footer."
TURN = f"person: {TASK}\nagent: Added."


def prose(text, **fields):
    return {"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}, **fields}


def rollout(home, cwd, *events, name="a", source="cli"):
    session = {"type": "session_meta", "payload": {"id": name, "cwd": str(cwd), "source": source}}
    noise = {"type": "response_item", "payload": {"role": "user", "content": "AGENTS.md says"}}
    rows = [{"type": "event_msg", "timestamp": "2024-03-14T10:00Z", "payload": e} for e in events]
    path = home / ".codex" / "sessions" / "2024" / "03" / "14" / f"rollout-{name}.jsonl"
    return write_lines(path, [session, noise, *rows])


def item(kind, text):
    content = [{"type": "text", "text": text}]
    return {"type": "item_completed", "turn_id": "t", "item": {"type": kind, "content": content}}


def test_a_prompt_is_logged_with_its_date_and_its_last_reply(project):
    replies = [prose("Looking."), prose("Added."), prose("A subagent's.", isSidechain=True)]
    transcript(project, [row(project, TASK), *replies])
    imported("transcripts")
    assert logged() == logged("--as-of", "2024-03-14") == [TURN]


def test_what_a_hook_logged_or_a_fork_copied_is_logged_once(project):
    chat = talk(project, TASK, "Added.")
    transcript(project, [row(project, TASK, chat.turn, chat.session), prose("Added.")])
    transcript(project, [row(project, TASK, chat.turn, "fork"), prose("Added.")], "fork")
    imported("transcripts")
    assert logged() == [TURN]


def test_a_message_in_mid_turn_is_a_turn_of_its_own(project):
    transcript(project, [row(project, TASK), row(project, "Make it blue."), prose("Added.")])
    imported("transcripts")
    assert logged() == [f"person: {TASK}", "person: Make it blue.\nagent: Added."]


def test_a_report_written_after_one_import_comes_with_the_next(project):
    transcript(project, [row(project, TASK)])
    imported("transcripts")
    transcript(project, [row(project, TASK), prose("Added.")])
    imported("transcripts")
    assert logged() == [TURN]


def test_a_bookmark_from_before_the_log_does_not_keep_it_empty(project, workspace):
    path = transcript(project, [row(project, TASK), prose("Added.")])
    released = f"{str(path.resolve())!a} False False"
    workspace.store().meta.put_bookmark(released, str(path.stat().st_size))
    imported("transcripts")
    assert logged() == [TURN]


def test_nothing_is_logged_while_the_log_is_off_and_all_of_it_afterwards(project, data):
    transcript(project, [row(project, RULE)])
    (data / "settings.toml").write_text("conversation_log = false", "utf-8")
    imported("transcripts")
    assert not list(data.glob("projects/*/conversations.db"))
    (data / "settings.toml").unlink()
    imported("transcripts")
    assert logged() == [f"person: {RULE}"]
    assert [memory["repeats"] for memory in vecmory_json("list")] == [1]


def test_reverting_an_import_removes_its_turns_though_it_stored_no_memory(project):
    talk(project, "Add a header.")
    transcript(project, [row(project, TASK), prose("Added.")])
    undo = vecmory("import", "transcripts").stdout.split()[-1]
    vecmory("revert", undo)
    assert logged() == ["person: Add a header."]
    imported("transcripts")
    assert logged() == [TURN, "person: Add a header."]


def test_an_import_does_not_bring_back_what_was_purged(project):
    chat = talk(project, RULE)
    vecmory("forget", vecmory_json("list")[0]["id"], "--purge", "--yes")
    transcript(project, [row(project, RULE, chat.turn, chat.session), prose("I will.")])
    transcript(project, [row(project, f"{TASK} {RULE}", session="other", day=15)], "other")
    imported("transcripts")
    assert logged() == []


@pytest.mark.parametrize(
    "events",
    [
        [item("UserMessage", RULE), item("AgentMessage", "I will.")],
        [
            {"type": "user_message", "message": RULE},
            {"type": "agent_message", "message": "I will."},
        ],
    ],
    ids=["items", "older events"],
)
def test_this_projects_codex_rollouts_are_logged_and_teach(home, project, tmp_path, events):
    rollout(home, project, *events)
    rollout(home, tmp_path, item("UserMessage", TASK), name="elsewhere")
    rollout(home, project, item("UserMessage", TASK), name="sub", source={"subagent": "review"})
    imported("transcripts")
    assert logged() == [f"person: {RULE}\nagent: I will."]
    assert active() == [RULE]


def test_an_unattended_codex_run_is_logged_as_a_scripts(home, project):
    rollout(home, project, item("UserMessage", RULE), source="exec")
    imported("transcripts")
    assert logged() == [f"script: {RULE}"]
    assert active() == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_rollout_that_an_editor_saved_reads_the_same(home, project, encoding):
    path = rollout(home, project, item("UserMessage", TASK), item("AgentMessage", "Added."))
    path.write_bytes(f"\n{path.read_text('utf-8')}".replace("\n", "\r\n\r\n").encode(encoding))
    imported("transcripts")
    assert logged() == [TURN]


def test_a_private_passage_that_opens_in_a_clipped_middle_is_not_logged(project):
    text = f"{TASK}\n" * 4_300 + "<private>" + "Zanzibar is next.\n" * 3_400 + "</private>"
    transcript(project, [row(project, text), prose(text)])
    imported("transcripts")
    [turn] = logged()
    assert "Zanzibar" not in turn
    assert TASK in turn
