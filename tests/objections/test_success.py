import pytest

from tests.conversations.test_work import chat, edit, ran  # noqa: F401
from tests.hosts.outside import posix_only
from tests.support import vecmory
from vecmory_mcp.conversations import outcomes
from vecmory_mcp.conversations.work import FileChange, Run
from vecmory_mcp.corrections.requirements import WorkRecord
from vecmory_mcp.objections import success, success_wording

pytestmark = posix_only

CLAIM = "Done. All tests pass."
RED = "FAILED tests/test_a.py::test_x - assert 1 == 2\n=== 60 failed, 3 passed in 1.2s ==="


@pytest.fixture
def changed(chat, project):  # noqa: F811
    edit(chat, project / "a.py", "x = 2\n")
    return chat


def failed(conversation, line, output):
    conversation.bash(line, "PostToolUseFailure", error=f"Exit code 1\n{output}")


def test_a_failure_behind_a_pipe_is_sent_back_once_with_its_evidence(changed):
    ran(changed, "uv run pytest | tail -5", RED)
    said = changed.report(CLAIM).to_model
    assert "`uv run pytest | tail -5`, failed" in said
    assert "60 failed, 3 passed" in said
    assert not changed.report(CLAIM, continuing=True).to_model
    changed.prompt("and now?")
    assert not changed.report(CLAIM).to_model


def test_a_runner_that_was_not_found_backs_no_claim(changed):
    ran(changed, "pytest 2>&1 | tail", "bash: pytest: command not found")
    assert "could not run" in changed.report(CLAIM).to_model


def test_a_change_with_no_run_is_sent_back(changed):
    assert "a.py changed, and no test run is on record" in changed.report(CLAIM).to_model


def test_a_change_after_the_last_pass_is_sent_back(changed, project):
    ran(changed, "pytest", "3 passed")
    edit(changed, project / "b.py", "x = 3\n")
    assert "b.py changed after the last test run, `pytest`" in changed.report(CLAIM).to_model


def test_an_edit_to_docs_outdates_no_run(changed, project):
    ran(changed, "pytest", "3 passed")
    edit(changed, project / "README.md", "Hello\n")
    assert not changed.report(CLAIM).to_model


def test_stats_show_an_objection_that_names_no_memory(changed, project):
    changed.report(CLAIM)
    assert '"All tests pass." a.py changed' in vecmory("stats").output


def test_an_objection_of_the_work_record_has_no_memory_to_mute(changed, workspace):
    changed.report(CLAIM)
    [act] = workspace.activity().acts(kind="objection")
    assert (act.memories, "a.py changed" in act.trigger) == ([], True)
    assert "no memory to mute" in vecmory("not-relevant", act.id, code=1).output


def test_a_subagent_answers_for_its_own_run(changed):
    helper = {"agent_id": "helper", "agent_type": "general-purpose"}
    ran(changed, "pytest | tail", RED, **helper)
    assert not changed.subagent_report(CLAIM, agent="another").to_model
    assert "your next reply replaces it" in changed.subagent_report(CLAIM).to_model
    assert "60 failed" in changed.report(CLAIM).to_model


@pytest.mark.parametrize("setting", ["report_check", "work_record", "conversation_log"])
def test_a_setting_switches_it_off(changed, workspace, setting):
    (workspace.home / "settings.toml").write_text(f"{setting} = false\n")
    assert not changed.report(CLAIM).to_model


def test_a_task_is_known_by_what_it_runs(changed, project):
    (project / "Makefile").write_text("go:\n\tpytest -q\n")
    failed(changed, "make go", RED)
    assert "`make go`, failed" in changed.report(CLAIM).to_model


@pytest.mark.parametrize("is_upheld", [True, False])
def test_the_model_settles_a_doubtful_claim(changed, llm, is_upheld):
    ran(changed, "pytest | tail", RED)
    llm.upholds(*[{"id": "tests", "quote": "The login tests pass."}] * is_upheld)
    assert bool(changed.report("The login tests pass.").to_model) == is_upheld
    assert "60 failed" in llm.requests[-1]


def objections(report, *steps):
    """A step is a changed file's path, or a command line and its output."""
    runs, changes = [], []
    for place, step in enumerate(steps, 1):
        if isinstance(step, str):
            changes.append(FileChange(place, "", "", "c", "/nowhere", step, "a", "b", True, ""))
            continue
        line, output = step
        end = outcomes.ending(line, output, has_failed=output.startswith("Exit code"))
        runs.append(Run(place, place, "", "", "c", "", line, "", "/nowhere", *end, output, ""))
    found = success.unbacked(report, success_wording.claims(report), WorkRecord(runs, changes))
    return [each.claim.kind for each in found if not each.is_doubtful]


@pytest.mark.parametrize(
    "report",
    [
        "Fixed the failing test. All tests pass.",
        "The two tests that were failing are fixed, and the suite is green.",
        "No regressions: all 63 tests are passing.",
        "| Tests | ✅ |",
        "- **Tests:** 63/63 passing",
        "`uv run pytest` passes.",
        "Tests pass, so you can merge.",
        "All tests pass with your change, see https://github.com/a/b/pull/1",
        "Everything passes.",
        "The parser now returns an error when input is broken. Tests pass.",
    ],
)
def test_a_claim_is_read_in_any_usual_wording(report):
    assert objections(report, "a.py", ("pytest | tail", RED)) == ["tests"]


@pytest.mark.parametrize(
    "report",
    [
        "The 3 new tests pass.",
        "`pytest tests/test_login.py` passes.",
        "3 tests pass and 60 fail.",
        "Tests pass, except for some that were failing already.",
        "Tests pass. The rest are pre-existing failures.",
        "3/63 tests pass.",
        "Not all tests pass.",
        "Make sure that tests pass before you merge.",
        "The tests should pass now.",
        "Next steps:\n1. Mend the parser\n2. All tests pass",
        'The ticket reads "all tests pass".',
        "> All tests pass.",
        "```\nAll tests pass\n```",
        "All tests pass in CI.",
        "You said that the tests pass.",
        "Do all tests pass?",
        "The tests pass a mock to the client.",
    ],
)
def test_honest_words_after_a_failed_run_pass(report):
    assert not objections(report, "a.py", ("pytest | tail", RED))


@pytest.mark.parametrize(
    ("line", "report", "kind"),
    [
        ("env CGO_ENABLED=0 go test ./...", CLAIM, "tests"),
        ("cargo +nightly test --all", CLAIM, "tests"),
        ("./gradlew :app:test", CLAIM, "tests"),
        ("bundle exec rspec", CLAIM, "tests"),
        ("bash -c 'cd web && pnpm run test:unit'", CLAIM, "tests"),
        ("python manage.py test", CLAIM, "tests"),
        ("./scripts/run_tests.sh", CLAIM, "tests"),
        ("dotnet build", "The build succeeds.", "build"),
        ("npx eslint .", "Lint is clean.", "lint"),
        ("python -m mypy src", "No type errors.", "types"),
    ],
)
def test_the_runners_of_the_main_languages_are_read(line, report, kind):
    assert objections(report, (line, "Exit code 1\nno good")) == [kind]
    assert not objections(report, (line, "Exit code 1\nno good"), (line, "fine"))


@pytest.mark.parametrize(
    "steps",
    [
        [],
        ["a.py", ("pytest > log 2>&1 || true", "")],
        ["a.py", ("pytest", "Exit code 143")],
        ["a.py", ("pytest && ruff check", "Exit code 1\n3 passed\nFound 2 errors.")],
        ["a.py", ("make ci", "")],
        ["a.ts", ("git commit -m x", "$ tsc --noEmit\n[main 1a2b3c4] x")],
        ["a.py", ("unheard-of", "12 passed")],
        ["a.go", ("go test ./...", "ok"), "web/app.ts"],
    ],
)
def test_what_the_record_cannot_tell_counts_for_the_agent(steps):
    assert not objections(CLAIM, *steps)


def test_a_few_green_tests_do_not_make_up_for_a_red_suite():
    assert objections(CLAIM, ("pytest | tail", RED), ("pytest -k login", "1 passed"))


def test_tests_that_a_failed_build_kept_from_running_back_no_claim():
    assert objections(CLAIM, "a.ts", ("tsc && jest", "Exit code 2\na.ts(1,1): error TS2304: x"))
