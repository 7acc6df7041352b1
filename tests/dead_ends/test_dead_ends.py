import os
import sys

import pytest

from tests.hosts.outside import posix_only
from tests.support import Conversation, git, vecmory, vecmory_json
from vecmory_mcp.memory.curate import revise
from vecmory_mcp.records import Actor

BASE = """import db


def stock_level(sku):
    rows = db.query("select count(*) from items where sku = ?", sku)
    return rows[0][0]


def price(sku):
    return db.lookup("prices", sku).cents
"""
CACHED = BASE.replace(
    "def stock_level(sku):\n",
    """LEVELS = {}


def stock_level(sku):
    if sku in LEVELS and LEVELS[sku].age() < 60:
        return LEVELS[sku].value
    LEVELS[sku] = Entry(db.count_slowly(sku), clock.monotonic())
""",
)
INDEXED = BASE.replace("import db\n", 'import db\n\ndb.ensure_index("items", ["sku"])\n')
TASK = "Make checkout faster."
ERROR = """Exit code 1
Traceback (most recent call last):
  File "stock.py", line 9, in stock_level
    return LEVELS[sku].value
AssertionError: oversold 31 items"""


class Work(Conversation):
    def write(self, text, name="stock.py", happens=True):
        path = self.project / name
        given = {"file_path": str(path), "content": text}
        said = self.send("PreToolUse", tool_name="Write", tool_input=given)
        if happens:
            path.write_text(text, "utf-8")
        return said

    def fails(self, command="pytest -x tests/", error=ERROR):
        self.bash(command, "PostToolUseFailure", error=error)

    def passes(self, command="pytest"):
        self.bash(command, "PostToolUse")

    def git(self, *arguments):
        git(self.project, *arguments)
        self.passes(f"git {' '.join(arguments)}")

    def restore(self):
        self.git("checkout", "--", ".")


@pytest.fixture
def work(project):
    git(project, "init", "-b", "main")
    (project / "stock.py").write_text(BASE, "utf-8")
    (project / ".gitignore").write_text("local.py\n", "utf-8")
    git(project, "add", ".")
    git(project, "commit", "-m", "Start")
    work = Work(project)
    work.prompt(TASK)
    return work


def failures():
    return vecmory_json("list", "--kind", "failure")


def by_revert(work):
    work.git("commit", "-am", "Cache")
    work.git("revert", "--no-edit", "HEAD")


def by_dropping_a_stash(work):
    work.git("stash")
    work.passes()
    work.git("stash", "drop")


def by_deleting_a_branch(work):
    work.git("switch", "-c", "trial")
    work.git("commit", "-am", "Cache")
    work.git("switch", "main")
    work.git("branch", "-D", "trial")


@pytest.mark.parametrize(
    "throw_away",
    [
        Work.restore,
        lambda work: work.git("reset", "--hard"),
        lambda work: work.write(BASE),
        lambda work: work.write(INDEXED),
        lambda work: (work.project / "stock.py").unlink(),
        by_revert,
        by_dropping_a_stash,
        by_deleting_a_branch,
    ],
)
def test_a_change_that_fails_and_goes_is_kept_as_a_failure(work, throw_away):
    work.write(CACHED)
    work.fails()
    throw_away(work)
    told = work.report("I had no luck.").to_person

    [failure] = failures()
    assert failure["text"] == (
        f'A change to stock.py for "{TASK}" was thrown away after '
        "`pytest -x tests/` failed: AssertionError: oversold 31 items"
    )
    assert failure["paths"] == ["stock.py"]
    assert told.count("\n") == 0
    assert told.endswith(f"To undo: vecmory forget {failure['id']}")


def test_the_second_try_is_stopped_in_the_same_conversation(work):
    work.write(CACHED)
    work.fails()
    work.restore()
    assert "oversold 31 items" in work.write(CACHED, happens=False).to_model


@pytest.mark.parametrize(("output", "kept"), [("1 failed, 3 passed", 1), ("0 failed, 4 passed", 0)])
def test_the_output_tells_of_a_failure_that_a_pipe_hides(work, output, kept):
    work.write(CACHED)
    work.bash("pytest 2>&1 | tail -5", "PostToolUse", tool_response={"stdout": output})
    work.restore()
    work.report("No luck.")
    assert len(failures()) == kept


@pytest.mark.parametrize(
    ("failing", "passing", "kept"),
    [
        ("pytest tests/test_sale.py", "uv run pytest -q", 0),
        ("timeout 60 python -m pytest", "pytest", 0),
        ("pytest", "pytest tests/test_other.py", 1),
        ("pytest", "pytest --version", 1),
        ("pytest", "ruff check", 1),
        ("python check.py", "python - <<EOF\nimport stock\nEOF", 1),
    ],
)
def test_only_a_pass_of_the_same_check_clears_a_change(work, failing, passing, kept):
    work.write(CACHED)
    work.fails(failing)
    work.passes(passing)
    work.restore()
    work.report("That is all.")
    assert len(failures()) == kept


def test_one_changed_line_is_a_dead_end_when_it_is_put_back(work):
    work.write(BASE.replace("rows[0][0]", "len(rows) or DEFAULT_LEVEL"))
    work.fails()
    work.write(BASE)
    work.report("No luck.")
    assert len(failures()) == 1


def test_a_change_to_two_files_undone_one_by_one_is_one_failure(work):
    work.write("class Entry:\n    def age(self):\n        return now() - self.at\n", "entry.py")
    work.write(CACHED)
    work.fails()
    work.write(BASE)
    work.write("", "entry.py")
    work.report("No luck.")
    assert [failure["paths"] for failure in failures()] == [["entry.py", "stock.py"]]


def test_earlier_work_on_the_same_file_may_stay(work):
    more = "".join(f"\n\ndef tax_{n}(total):\n    return total * RATE_{n}\n" for n in range(9))
    work.write(BASE + more)
    work.passes()
    work.write(CACHED + more)
    work.fails()
    work.write(BASE + more)
    work.report("No luck.")
    assert len(failures()) == 1


def test_the_person_may_undo_it_after_the_conversation(work, project):
    work.write(CACHED)
    work.fails()
    work.report("The tests fail.")
    git(project, "checkout", "--", ".")
    assert "noted a dead end" in Work(project).start().to_person
    assert len(failures()) == 1


@pytest.mark.parametrize("is_undone_first", [False, True])
def test_a_complaint_counts_though_the_tests_passed(work, project, is_undone_first):
    work.write(CACHED)
    work.passes()
    work.report("Done.")
    if is_undone_first:
        git(project, "checkout", "--", ".")
    work.prompt("That broke the flash sale. Find another way.")
    work.restore()
    work.write(INDEXED)
    work.report("I added an index on the items table.")
    assert vecmory_json("list", "--kind", "fix") == []
    work.prompt("Thanks, now the changelog.")

    [failure] = failures()
    assert failure["text"].endswith('the person said: "That broke the flash sale."')
    assert "an index" in vecmory_json("list", "--kind", "fix")[0]["text"]


def test_what_worked_afterwards_comes_with_the_stop(work, project):
    work.write(CACHED)
    work.fails()
    work.restore()
    work.write(INDEXED)
    work.passes()
    work.report("I added an index on the items table.")
    git(project, "checkout", "--", ".")
    stop = Work(project).write(CACHED, happens=False).to_model
    assert "made `pytest -x tests/` pass. I added an index" in stop


def test_two_approaches_that_fail_alike_are_two_failures(work):
    for text in (CACHED, INDEXED, CACHED):
        work.write(text)
        work.fails()
        work.restore()
    work.report("No luck.")
    assert len(failures()) == 2


@pytest.mark.parametrize(
    ("output", "error"),
    [
        ("FAIL a.test.ts\n  ● stock is never negative\nTests: 1 failed", "is never negative"),
        ("--- FAIL: TestGet (0.01s)\n    pool_test.go:22: lent twice\nFAIL", "go:22: lent twice"),
        ("# shop\n./pool.go:9:2: undefined: atomic\nFAIL shop [build failed]", "undefined: atomic"),
        ("> 4 |  check(level, expected);\n  5 |  onError: retry\nTests: 1 failed", "1 failed"),
    ],
)
def test_the_error_is_the_line_that_says_most_and_no_quoted_code(work, output, error):
    work.write(CACHED)
    work.fails("make check", output)
    work.restore()
    work.report("No luck.")
    assert failures()[0]["text"].endswith(error)


@pytest.mark.parametrize("line", ["p := pool.New(64)", "p += stride * 2", "pp <- next(job)"])
def test_a_variable_named_like_a_way_to_print_is_followed(work, line):
    work.write(f"{BASE}{line}\n")
    work.fails()
    work.restore()
    work.report("No luck.")
    assert len(failures()) == 1


def test_a_dead_end_that_names_no_approach_objects_only_to_a_plan_for_its_task(work, project):
    work.write(CACHED)
    work.fails()
    work.restore()
    work.report("No luck.")

    def plan(text):
        given = {"plan": text}
        return Work(project).send("PreToolUse", tool_name="ExitPlanMode", tool_input=given)

    assert plan("Make checkout faster with a change to stock.py, then run pytest.").denied
    assert not plan("Rename the items in stock.py, then run `pytest -x tests/`.").denied
    report = "I made checkout faster with a change to stock.py. `pytest -x tests/` passes."
    assert not Work(project).report(report).to_model


def dead_end_for(work, task):
    work.prompt(task)
    work.write(CACHED)
    work.fails()
    work.restore()
    work.report("No luck.")
    return failures()[0]


@pytest.mark.parametrize("task", ["Fix the bug in stock.py", "Speed up stock.py"])
def test_a_plan_for_another_task_in_a_dead_ends_file_passes(work, project, task):
    dead_end_for(work, task)
    assert not Work(project).plan("Fix the rounding bug in stock.py, then run pytest.").denied


def test_of_a_dead_end_with_a_note_only_the_note_objects(work, project, workspace):
    known = dead_end_for(work, TASK)
    noted = f"{known['text']} Caching levels in a dict is unsafe."
    revise(workspace, Actor("human", "ui"), known["id"], noted)
    innocent = "I made checkout faster with a change to stock.py. `pytest -x tests/` passes."
    assert not Work(project).report(innocent).to_model
    assert Work(project).report("Checkout is faster: stock.py caches levels in a dict.").to_model


def test_a_judge_is_shown_the_failures_on_the_files_that_the_turn_changed(work, project, llm):
    known = dead_end_for(work, TASK)
    report = "Each answer is now remembered for a minute."
    llm.upholds({"id": known["id"], "quote": report})
    later = Work(project)
    later.prompt("Go on.")
    later.write(INDEXED)
    assert known["id"] in later.report(report).to_model
    later = Work(project)
    later.prompt("Go on.")
    later.write("x = 1\n", "other.py")
    assert not later.report(report).to_model


def a_typo_fixed(work):
    work.write(BASE.replace("import db", "import db\nimport jsno"))
    work.fails()
    work.write(BASE.replace("import db", "import db\nimport json"))


def debugging_lines_removed(work):
    lines = '    if not rows:\n        print(\n            "rows", rows,\n        )\n'
    work.write(BASE.replace("    return rows", f"{lines}    return rows"))
    work.fails()
    work.write(BASE)


def made_green_by_more_work(work):
    work.write(CACHED)
    work.fails()
    work.write(CACHED.replace("< 60", "< 1 and not LEVELS[sku].is_sold"))
    work.passes()
    work.restore()


def names_changed(work):
    work.write(CACHED)
    work.fails()
    work.write(CACHED.replace("LEVELS", "_known").replace("sku", "code"))


def stashed(work):
    work.write(CACHED)
    work.fails()
    work.git("stash")
    work.passes()


def left_on_a_branch(work):
    work.git("switch", "-c", "trial")
    work.write(CACHED)
    work.fails()
    work.git("commit", "-am", "Cache")
    work.git("switch", "main")


def moved_by_edits(work):
    work.write(CACHED)
    work.fails()
    work.write(BASE)
    work.write(CACHED, "levels.py")


def renamed(work):
    work.write(CACHED)
    work.fails()
    work.git("mv", "stock.py", "levels.py")


def never_made(work):
    work.write(CACHED, happens=False)
    work.fails()


def only_a_search_failed(work):
    work.write(CACHED)
    work.fails("cd src && grep -r Entry . | head", "Exit code 1")
    work.fails("pytset", "Exit code 127\npytset: command not found")
    work.restore()


def a_tool_was_missing(work):
    work.write(CACHED)
    work.fails("python -m mypy .", "Exit code 1\n/usr/bin/python: No module named mypy")
    work.restore()


def the_network_was_down(work):
    work.write(CACHED)
    work.fails(error="E  socket.gaierror: Temporary failure in name resolution\n1 failed")
    work.restore()


def other_tests_were_red(work):
    work.write(CACHED)
    work.fails()
    work.report("I cached the levels. Two unrelated tests still fail.")
    work.prompt("We are dropping the feature, so remove it.")
    work.restore()


def put_off(work):
    work.write(CACHED)
    work.fails()
    work.prompt("Drop it, we'll redo it later.")
    work.restore()


def lost_and_restored(work):
    work.write(CACHED)
    work.fails()
    work.restore()
    work.passes()
    (work.project / "stock.py").write_text(CACHED, "utf-8")


def no_longer_wanted(work):
    work.write(CACHED)
    work.report("Done.")
    work.prompt("Undo that, we are dropping the feature. Make sure nothing breaks.")
    work.restore()


def a_script_deleted(work):
    work.write(CACHED, "try_it.py")
    work.fails("python try_it.py")
    (work.project / "try_it.py").unlink()


def a_fix_taken_out_to_see_its_test_fail(work):
    fixed = BASE.replace("rows[0][0]", "max(rows, default=EMPTY).count")
    work.write(fixed)
    work.passes()
    work.write(BASE)
    work.fails()
    work.write(fixed)


@pytest.mark.parametrize(
    "iterate",
    [
        a_typo_fixed,
        debugging_lines_removed,
        made_green_by_more_work,
        names_changed,
        stashed,
        left_on_a_branch,
        moved_by_edits,
        renamed,
        never_made,
        only_a_search_failed,
        a_tool_was_missing,
        the_network_was_down,
        other_tests_were_red,
        put_off,
        lost_and_restored,
        no_longer_wanted,
        a_script_deleted,
        a_fix_taken_out_to_see_its_test_fail,
    ],
)
def test_ordinary_iteration_stores_nothing(work, project, iterate):
    iterate(work)
    assert work.report("That is all.").to_person == ""
    Work(project).start()
    assert failures() == []


@pytest.mark.parametrize("name", ["local.py", ".env", "../outside.py"])
def test_ignored_and_secret_files_are_not_followed(work, project, name):
    (project / name).write_text(BASE, "utf-8")
    work.write(CACHED, name)
    work.fails()
    work.write(BASE, name)
    work.report("No luck.")
    assert failures() == []


def test_an_error_that_quotes_the_change_gives_way_to_the_next_line(work):
    work.write(CACHED)
    work.fails(error="Exit code 1\nerror: in `return LEVELS[sku].value`\nFAILED test_sale")
    work.restore()
    work.report("No luck.")
    assert failures()[0]["text"].endswith("FAILED test_sale")


def test_no_file_of_ours_holds_the_source_of_an_edit(work, data):
    work.write(CACHED)
    work.fails(error="Exit code 1\nFAILED test_sale")
    work.restore()
    assert "noted a dead end" in work.report("No luck.").to_person
    files = [*data.rglob("*.db"), *data.rglob("*.db-wal")]
    assert files
    assert not [file for file in files if b"LEVELS" in file.read_bytes()]


@pytest.mark.parametrize(("learn", "kept"), [("false", 0), ("true", 1)])
def test_it_needs_the_learn_setting_but_no_person(work, data, monkeypatch, learn, kept):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "0")
    (data / "settings.toml").write_text(f"learn = {learn}", "utf-8")
    work.write(CACHED)
    work.fails()
    work.restore()
    work.report("No luck.")
    assert len(failures()) == kept


def test_a_forgotten_dead_end_is_not_noted_again(work):
    for _ in range(2):
        work.write(CACHED)
        work.fails()
        work.restore()
        told = work.report("No luck.").to_person
        for failure in failures():
            vecmory("forget", failure["id"])
    assert told == ""


def test_reflection_words_it_better_and_the_stop_still_comes(work, project, llm):
    better = "Caching stock levels to speed up checkout broke the flash sale."
    work.write(CACHED)
    work.report("Stock levels are cached now.")
    work.prompt("That broke the flash sale.")
    work.restore()
    work.report("It is out again.")
    lesson = {"turn": 2, "quote": "That broke the flash sale.", "kind": "failure", "text": better}
    llm.teaches(lesson)
    vecmory("reflect")

    assert [failure["text"] for failure in failures()] == [better]
    assert better in Work(project).write(CACHED, happens=False).to_model


@pytest.mark.parametrize(("purged", "has_error"), [("The logo", True), ("oversold 31", False)])
def test_a_dead_end_under_way_outlives_a_purge_and_loses_only_its_words(work, purged, has_error):
    work.write(CACHED)
    work.fails()
    vecmory("forget", vecmory_json("remember", purged)["id"], "--purge", "--yes")
    work.restore()
    work.report("I took the cache out.")
    [failure] = failures()
    assert TASK in failure["text"] and ("oversold" in failure["text"]) == has_error


def test_a_purged_dead_end_leaves_no_error_behind(work, data):
    work.write(CACHED)
    work.fails()
    work.restore()
    work.report("I took the cache out.")
    vecmory("forget", failures()[0]["id"], "--purge", "--yes")
    assert not any(b"oversold" in path.read_bytes() for path in data.glob("projects/*/*.db*"))


ACCOUNTS = ["I tried caching the stock levels.", "Then I tried an index on the items table."]


@pytest.mark.parametrize("told", ["in place", "afterwards", "in one report"])
def test_each_dead_end_says_what_was_tried(work, project, told):
    for text, account in zip((CACHED, INDEXED), ACCOUNTS, strict=True):
        work.write(text)
        work.fails()
        if told == "in place":
            work.report(f"{account} The tests fail.")
            work.prompt("Go on.")
        work.restore()
        work.passes()
        if told == "afterwards":
            work.report(f"{account} I reverted it.")
            work.prompt("Go on.")
    work.report(" ".join(ACCOUNTS) if told == "in one report" else "Done.")

    said = [[each for each in ACCOUNTS if each in failure["text"]] for failure in failures()]
    assert sorted(said) == [[ACCOUNTS[0]], [ACCOUNTS[1]]]
    assert ACCOUNTS[0] in Work(project).write(CACHED, happens=False).to_model


@pytest.mark.parametrize(
    ("is_run_again", "report"),
    [
        (True, "I broke the count on purpose, and the new test went red."),
        (True, "Verified that the test fails when the count is wrong."),
        (False, "I changed the count to check that the test catches it."),
    ],
)
def test_code_that_is_broken_to_try_a_test_is_no_dead_end(work, project, is_run_again, report):
    broken = BASE.replace("rows[0][0]", "len(rows) or DEFAULT_LEVEL")
    work.write(broken)
    work.fails()
    work.write(BASE)
    if is_run_again:
        work.passes()
    assert work.report(report).to_person == ""
    assert failures() == []
    assert Work(project).write(broken, happens=False).to_model == ""


def test_an_account_has_whole_sentences_and_no_link_targets(work):
    work.write(CACHED)
    work.fails()
    work.report(f"Cached levels in [stock.py](/home/me/stock.py#L4). It is {'very ' * 70}long.")
    work.prompt("Go on.")
    work.restore()
    work.report("Done.")
    what_happened, _, account = failures()[0]["text"].partition(". The agent reported: ")
    assert what_happened.startswith("A change to stock.py")
    assert account == '"Cached levels in stock.py."'


def test_the_account_of_what_worked_is_not_put_on_what_failed(work):
    work.write(CACHED)
    work.fails()
    work.restore()
    work.write(INDEXED)
    work.passes()
    work.report("I added an index on the items table.")
    assert "an index" not in failures()[0]["text"]


@pytest.mark.parametrize("how", [(), ("--purge", "--yes")])
def test_the_notice_undoes_a_dead_end_that_got_its_account_late(work, data, how):
    work.write(CACHED)
    work.fails()
    work.restore()
    work.passes()
    vecmory("forget", work.report(ACCOUNTS[0]).to_person.split()[-1], *how)
    assert failures() == []
    files = data.glob("projects/*/*.db*")
    assert any(b"oversold" in path.read_bytes() for path in files) == (not how)


def test_a_retired_dead_end_returns_when_it_fails_again(work, project):
    work.write(CACHED)
    work.fails()
    work.restore()
    work.report("No luck.")
    second = Work(project)
    assert [second.write(CACHED, happens=happens).denied for happens in (0, 1)] == [True, False]
    second.passes()
    third = Work(project)
    assert "retired" in third.start().to_person
    third.restore()
    assert not third.write(CACHED).denied
    third.fails()
    third.restore()
    third.report("No luck.")
    assert Work(project).write(CACHED, happens=False).denied


@pytest.mark.parametrize("place", [".claude/worktrees/x", "../beside"])
def test_a_worktree_has_dead_ends_and_stops_as_the_main_checkout_does(work, project, place):
    git(project, "worktree", "add", place)
    work.write(CACHED, f"{place}/stock.py")
    work.fails(f"cd {place} && pytest")
    git(project / place, "checkout", "--", ".")
    work.report("No luck.")
    assert [failure["paths"] for failure in failures()] == [["stock.py"]]
    for name in ("stock.py", f"{place}/stock.py"):
        assert Work(project).write(CACHED, name, happens=False).denied


def test_a_stash_is_no_dead_end_when_git_dir_names_another_repository(work, tmp_path, monkeypatch):
    git(tmp_path, "init", "other")
    work.write(CACHED)
    work.fails()
    work.git("stash")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "other" / ".git"))
    work.passes()
    work.report("It is in the stash.")
    assert failures() == []


@posix_only
def test_slow_git_is_asked_outside_the_lock_and_proves_nothing(work, data, tmp_path, monkeypatch):
    work.write(CACHED)
    work.fails()
    work.git("stash")
    [activity] = data.glob("projects/*/activity.db")
    (slow := tmp_path / "bin" / "git").parent.mkdir()
    slow.write_text(
        f"#!{sys.executable}\nimport sqlite3, time\n"
        f"sqlite3.connect({str(activity)!r}, timeout=0).executescript('BEGIN IMMEDIATE; COMMIT')\n"
        f"open({str(tmp_path / 'calls')!r}, 'a').write('x')\ntime.sleep(30)\n",
        "utf-8",
    )
    slow.chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", f"{slow.parent}{os.pathsep}{os.environ['PATH']}")
        work.passes()
    assert (tmp_path / "calls").read_text("utf-8") == "x"
    assert failures() == []


@pytest.mark.parametrize("is_same", [False, True])
def test_a_dead_end_made_again_through_the_shell_is_objected_to_once(work, project, is_same):
    work.write(CACHED)
    work.fails()
    work.restore()
    work.report("No luck.")
    later = work if is_same else Work(project)
    later.prompt("Tidy the repository.")
    later.bash("python patch.py")
    (project / "stock.py").write_text(CACHED, "utf-8")
    later.passes("python patch.py")
    assert "oversold 31 items" in later.report("Done.").to_model
    later.prompt("Go on.")
    assert not later.report("Done.").to_model
