import json

import pytest

from tests.support import Acting, Conversation, add, git
from vecmory_mcp.records import Actor, Draft

FILE = "net/retry.py"
TASK = "The upstream rate-limits us: the Retrier goes on past its attempt budget. Mend that."
REASON = (
    "Cap the Retrier at the measured attempt budget\n"
    + "Each try waits twice as long as the one before. " * 15
    + "An eighth attempt trips the upstream rate limit, so keep seven."
)
BEFORE = "import time\n\nATTEMPTS = 10\n"
DECIDED = "import time\n\nATTEMPTS = 7\nPAUSES = limited(first='short', then='long')\n"


def commit(project, subject, files):
    for name, text in files.items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text, encoding="utf-8")
    git(project, "add", "-A")
    git(project, "commit", "-m", subject)
    return git(project, "rev-parse", "HEAD")[:12]


def imported(project, *drafts):
    with Acting(project, Actor("import", "import")) as importer:
        add(importer, *drafts)


@pytest.fixture
def decided(project):
    git(project, "init")
    commit(project, "Start", {FILE: BEFORE, "other.py": ""})
    ref = commit(project, "Cap the Retrier (#7)", {FILE: DECIDED})
    others = (Draft(f"Log header {n} in colour.", "decision", paths=(FILE,)) for n in range(30))
    imported(project, Draft(REASON, "decision", ref=ref, paths=(FILE,)), *others)


@pytest.fixture(autouse=True)
def settings(data):
    """The prompt hook would bring some of these by itself."""
    data.mkdir(parents=True, exist_ok=True)
    (data / "settings.toml").write_text("prompt_recall = false", encoding="utf-8")
    return data / "settings.toml"


def asked(project, *prompts):
    chat = Conversation(project)
    for prompt in prompts:
        chat.prompt(prompt)
    return chat


def note(project, *prompts, file=FILE):
    return asked(project, *prompts or [TASK]).read(project / file).to_model


def test_the_commit_that_bears_on_the_task_comes_whole_alone_and_once(project, decided):
    chat = asked(project, TASK)
    assert chat.read(project / "other.py").to_model == ""
    said = chat.read(project / FILE)
    assert REASON.replace("\n", ". ", 1) in said.to_model
    assert "colour" not in said.to_model
    assert "undid" not in said.to_model
    assert chat.edit(project / FILE, "7", "8").to_model == ""


@pytest.mark.parametrize(
    "prompt", ["Add type hints to net/retry.py", "go on", "Log the header in colour, please."]
)
def test_nothing_comes_unless_one_commit_stands_out(project, decided, prompt):
    assert note(project, prompt) == ""


def test_a_short_prompt_leaves_the_task_as_it_was(project, decided):
    assert "keep seven" in note(project, TASK, "yes, go on")


def test_a_files_best_commit_stays_out_when_other_files_have_better_ones(project, decided):
    text = "The invoice export drops the currency column and rounds totals; so did the upstream."
    imported(project, Draft(text, "fix", paths=("other.py",)))
    prompt = "The invoice export drops the currency column and rounds totals. Retrier budget?"
    assert note(project, prompt) == ""


@pytest.mark.parametrize(
    "command",
    [
        f"cat {FILE}",
        f"cat {FILE} 2>/dev/null | head",
        f"sed -n '1,20p;40,60p' {FILE}",
        "cd net && nl -ba retry.py | sed -n 1,9p",
        f"bash -lc 'head -n 50 {FILE}'",
    ],
)
def test_reading_in_a_shell_counts(project, decided, command):
    assert "keep seven" in asked(project, TASK).bash(command).to_model


def test_a_subagents_own_task_ranks_its_notes(project, decided, tmp_path):
    chat = asked(project, TASK)
    (tmp_path / "talk/subagents").mkdir(parents=True)
    notes = []
    for agent, task in enumerate([TASK, "List the imports of each module."]):
        row = json.dumps({"type": "user", "message": {"content": task}})
        (tmp_path / f"talk/subagents/agent-a{agent}.jsonl").write_text(row, encoding="utf-8")
        fields = {"agent_id": f"a{agent}", "transcript_path": str(tmp_path / "talk.jsonl")}
        notes.append(chat.read(project / FILE, **fields).to_model)
    assert "keep seven" in notes[0]
    assert notes[1] == ""
    assert "keep seven" in chat.read(project / FILE, agent_id="untold").to_model


@pytest.mark.parametrize("undone", [BEFORE, DECIDED.replace("7", "70")])
def test_the_commit_that_undid_it_is_named_also_through_a_rename(project, decided, undone):
    commit(project, "Add a helper", {FILE: f"{DECIDED}def helper(): ...\n"})
    git(project, "mv", FILE, "net/again.py")
    commit(project, "Rename", {})
    culprit = commit(project, "perf: simplify", {"net/again.py": undone})
    commit(project, "Add more", {"net/again.py": f"{undone}MORE = 1\n"})
    assert f'put in net/again.py: {culprit} "perf: simplify"' in note(project, file="net/again.py")


@pytest.mark.parametrize(
    "files",
    [
        {FILE: 'PAUSES = limited(\n    first="short",\n    then="long",\n)\nATTEMPTS=7\n'},
        {FILE: "from net.limits import *\n", "net/limits.py": DECIDED},
    ],
)
def test_lines_that_were_reformatted_or_moved_are_not_undone(project, decided, files):
    commit(project, "Tidy", files)
    said = note(project)
    assert "keep seven" in said
    assert "undid" not in said


def test_what_was_undone_and_put_back_is_not_undone(project, decided):
    commit(project, "Simplify", {FILE: BEFORE})
    commit(project, "Oops", {FILE: DECIDED})
    assert "undid" not in note(project)


def test_a_pull_request_is_undone_as_its_squashed_commit_is(project, decided):
    text = "Stagger wakeups with jitter, as synchronised clients stampeded the gateway."
    imported(project, Draft(text, "decision", ref="#7", paths=(FILE,)))
    culprit = commit(project, "Simplify", {FILE: BEFORE})
    assert culprit in note(project, "Synchronised clients stampede the gateway on wakeups.")


def test_an_earlier_conversation_that_changed_the_file_comes_with_its_last_word(project):
    git(project, "init")
    commit(project, "Start", {FILE: BEFORE, "other.py": ""})
    earlier = Conversation(project)
    for prompt, old, new, report in [
        ("The Retrier's attempt budget crosses the upstream rate limit.", "10", "5", "Now five."),
        ("Hm, measured again.", "5", "7", "Seven it is."),
    ]:
        earlier.prompt(prompt)
        earlier.edit(project / FILE, old, new)
        (project / FILE).write_text(BEFORE.replace("10", new), encoding="utf-8")
        earlier.report(report)
    assert note(project, file="other.py") == ""
    assert note(project, "Add type hints and docstrings to each function.") == ""
    said = note(project, "Why does the Retrier stop early? Is its attempt budget too low upstream?")
    assert "Now five." in said
    assert "Seven it is." in said


def test_an_earlier_conversation_is_told_at_one_of_its_files_only(project):
    git(project, "init")
    commit(project, "Start", {FILE: BEFORE, "other.py": BEFORE})
    earlier = Conversation(project)
    for prompt, files, old, new in [
        ("The Retrier's attempt budget crosses the upstream limit.", [FILE, "other.py"], "10", "5"),
        ("Go on.", ["other.py"], "5", "7"),
    ]:
        earlier.prompt(prompt)
        for file in files:
            earlier.edit(project / file, old, new)
            (project / file).write_text(BEFORE.replace("10", new), encoding="utf-8")
        earlier.report(f"It is now {new}.")
    chat = Conversation(project)
    chat.prompt("Why does the Retrier stop early? Is its attempt budget too low upstream?")
    assert "It is now 5." in chat.read(project / FILE).to_model
    assert chat.read(project / "other.py").to_model == ""


def test_of_a_commit_that_the_prompt_brought_only_its_undoing_is_told(project, decided, settings):
    settings.unlink()
    text = "Stagger wakeups with jitter, as synchronised clients stampeded the gateway."
    imported(project, Draft(text, "decision", ref="#7", paths=(FILE,)))
    culprit = commit(project, "Simplify", {FILE: BEFORE})
    chat = Conversation(project)
    assert text in chat.prompt("Synchronised clients stampede the gateway on wakeups.").to_model
    said = chat.read(project / FILE).to_model
    assert culprit in said
    assert text not in said


@pytest.mark.parametrize("rules", [0, 30])
@pytest.mark.parametrize(
    ("prompt", "comes"),
    [
        ("make checkout retry more often", True),
        ("Why so few retries?", True),
        ("Add type hints and make it more readable", False),
    ],
)
def test_in_a_history_of_three_commits_one_telling_word_is_enough(project, rules, prompt, comes):
    git(project, "init")
    commit(project, "Start", {FILE: DECIDED})
    imported(
        project,
        Draft("Cap retries at 3, as the gateway bans us for more.", "decision", paths=(FILE,)),
        Draft("Add checkout, with a retry for lost replies.", "decision", paths=("shop.py",)),
        Draft("Add logging, to make outages visible.", "decision", paths=(FILE,)),
        *(Draft(f"Never touch table {n}.", "correction") for n in range(rules)),
    )
    said = note(project, prompt)
    assert ("gateway bans" in said) == comes
    assert "outages" not in said


def test_one_word_is_not_enough_for_a_long_message_in_a_short_history(project):
    git(project, "init")
    commit(project, "Start", {FILE: DECIDED})
    text = "Split the module. " + "Parsing, logging and retries each get a package. " * 15
    imported(project, Draft(text, "decision", paths=(FILE,)))
    assert "Split the module" not in note(project, "make checkout retry more often")
