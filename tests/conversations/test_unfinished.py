import pytest

from tests.support import Conversation, git
from tests.talking import talk
from vecmory_mcp.language import resuming
from vecmory_mcp.store import state

TASK = "Move the avatar upload to chunked requests."
REPORT = "Chunks are sent now.\n\nStill to do:\n- Retry a lost chunk.\n- Update the manual."
OTHER = "Give the invoice page a dark theme.", "The header is dark."


@pytest.fixture(autouse=True)
def _nothing_learned(data, no_model):
    (data / "settings.toml").write_text("learn = false", "utf-8")


def asked(project, prompt="Where were we?"):
    return Conversation(project).prompt(prompt).to_model


@pytest.mark.parametrize(
    "prompt",
    [
        "where were we",
        "OK, so where was I?",
        "What was I working on?",
        "Let’s pick up where we left off.",
        "what's left from yesterday",
        "Morning! Remind me what we were doing last time?",
        "Where did we leave off on this branch?",
        "continue yesterday's work",
        "What did we do in the last session?",
        "Where were we with the upload?",
    ],
)
def test_these_look_back(prompt):
    assert not resuming.asking(prompt).is_bare


@pytest.mark.parametrize(
    "prompt",
    [
        "Where were we storing the token?",
        "What was I doing wrong?",
        "Make the download resume where it left off.",
        "The player should pick up where we left off.",
        'Add a button that says "Where were we?"',
        "continue working on task 011",
        "jq is installed, what's next?",
        "What's left of the sidebar?",
        "The build from yesterday is broken.",
        "```\nwhere were we\n```",
    ],
)
def test_these_do_not(prompt):
    assert resuming.asking(prompt) is None


@pytest.mark.parametrize(
    ("report", "left"),
    [
        ("Done.\n## Next steps\nAdd docs.\n## Notes\n- Fast.", ["Next steps", "Add docs."]),
        ("- What's left\n  - Docs\n- Tests pass", ["What's left", "Docs"]),
        ("- [x] Code\n- [ ] Docs\nCI is not run yet. Bye.", ["Docs", "CI is not run yet."]),
        ("All done, with no remaining failures.", []),
    ],
)
def test_what_a_report_leaves_to_do_is_found(report, left):
    assert resuming.left_to_do(report) == left


def test_it_brings_the_task_and_what_is_left_with_when_and_where(project):
    git(project, "init", "-b", "chunks")
    talk(project, *OTHER)
    talk(project, TASK, REPORT, "push it", "Pushed.")
    said = asked(project)
    assert TASK in said and "Retry a lost chunk. - Update the manual." in said
    assert "It ended on 20" in said and "this branch (chunks), in this worktree" in said
    assert OTHER[0] not in said


def test_this_branch_comes_first_and_later_work_elsewhere_is_named(project):
    git(project, "init", "-b", "chunks")
    talk(project, TASK, REPORT)
    git(project, "symbolic-ref", "HEAD", "refs/heads/dark")
    talk(project, *OTHER)
    git(project, "symbolic-ref", "HEAD", "refs/heads/chunks")
    ours, _, others = asked(project).partition("Other work ended later")
    assert TASK in ours and "another branch (dark)" in others and OTHER[0] in others
    git(project, "symbolic-ref", "HEAD", "refs/heads/new")
    assert f"task [turn-2]: {OTHER[0]}" in asked(project)


def test_scripts_passing_questions_and_earlier_askings_are_not_the_last_task(project, workspace):
    talk(project, TASK, REPORT)
    script = Conversation(project)
    state.Conversation(workspace.activity(), script.session).is_unattended.set(True)
    script.prompt("Review the nightly dependency updates.")
    talk(project, "How does git rebase treat merge commits?", "It drops them.")
    talk(project, "What's left from yesterday's work?", "You were at the upload.", "thanks", "Ok.")
    said = asked(project)
    assert TASK in said and "Retry a lost chunk" in said and "You were at" not in said


def test_a_conversation_that_carried_on_has_the_last_word(project):
    talk(project, TASK, REPORT)
    later = talk(project, "Pick up where we left off.")
    later.write(project / "retry.py", "tries = 3")
    (project / "retry.py").write_text("tries = 3", "utf-8")
    later.report("Chunks are retried. Next step: the manual.")
    said = asked(project)
    assert TASK in said and "Next step: the manual." in said and "It changed retry.py" in said
    assert "Retry a lost chunk" not in said


def test_in_the_midst_of_a_conversation_only_a_named_time_looks_back(project):
    talk(project, TASK, REPORT)
    chat = talk(project, *OTHER)
    for prompt in ("continue", "what's next?", "Continue where we left off."):
        assert chat.prompt(prompt).to_model == ""
    assert TASK in chat.prompt("And what's left from yesterday?").to_model


def test_continue_as_the_first_word_looks_back(project):
    talk(project, TASK)
    said = asked(project, "continue")
    assert TASK in said and "has no report" in said


def test_a_named_subject_picks_its_conversation(project):
    talk(project, TASK, REPORT)
    talk(project, *OTHER)
    assert f"task [turn-1]: {TASK}" in asked(project, "Where were we with the avatar upload?")


def test_what_is_left_survives_a_long_report(project):
    talk(project, TASK, "One more chunk was measured. " * 90 + REPORT)
    said = asked(project)
    assert "Update the manual." in said and "measured. [… `recall` turn-1 for the rest]" in said
    assert len(said) < 2_100


def test_nothing_is_said_while_the_log_is_off(project, data):
    talk(project, TASK, REPORT)
    (data / "settings.toml").write_text("conversation_log = false", "utf-8")
    assert asked(project) == ""
