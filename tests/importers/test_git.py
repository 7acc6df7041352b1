import pytest

from tests.importers import samples
from tests.importers.samples import imported, kinds, links, listed, text_of
from tests.support import git, vecmory, vecmory_json
from vecmory_mcp.importers.run import History, Run
from vecmory_mcp.records import Draft

FEATURE = "".join(f"rows[{n}] = cache.load({n})\n" for n in range(10))


@pytest.fixture
def commit(project):
    return lambda message: samples.commit(project, message)


@pytest.fixture
def change(project, commit):
    """A commit that git itself can revert."""

    def change(message, content=None, file="file"):
        if not (project / ".git").exists():
            commit("Start")
        (project / file).parent.mkdir(exist_ok=True)
        (project / file).write_text(message if content is None else content, "utf-8")
        git(project, "add", file)
        return commit(message)

    return change


@pytest.fixture
def revert(project):
    def revert(ref, *options, reason=None):
        git(project, "revert", "--no-edit", *options, ref)
        if reason:
            message = git(project, "log", "-1", "--format=%B")
            git(project, "commit", "--amend", "-m", f"{message}\n\n{reason}")
        return git(project, "rev-parse", "HEAD")[:12]

    return revert


def test_fixes_are_kept_and_features_and_noise_are_not(commit):
    fixes = [
        "Fix a crash on empty input",
        "fix(parser): handle a trailing comma",
        "net: prevent a double free",
        "Fix date formatting in the Thai locale",
        "Retry on a timeout\n\nCloses #4",
    ]
    others = [
        "Add fixtures for fixed-width fonts",
        "Bump requests from 2.1 to 2.2",
        "chore(deps): update foo to fix the build",
        "Fix typo in the README",
        "fix: typo",
        "fix lint",
        "fixup! Fix a crash",
        "v1.2.3",
    ]
    refs = [commit(message) for message in fixes + others]
    imported("git")
    assert kinds() == dict.fromkeys(refs[: len(fixes)], "fix")


def test_a_fix_has_its_authors_date_and_no_trailers(project, commit, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2020-02-03T04:05:06+01:00")
    commit("Fix the cache key\n\nIt left out the locale.\n\nReviewed-by: Test <test@example.com>")
    imported("git")
    assert [(m["text"], m["created_at"][:19]) for m in listed()] == [
        ("Fix the cache key\nIt left out the locale.", "2020-02-03T03:05:06")
    ]


def test_a_fixes_trailer_leads_to_the_commit_at_fault(commit):
    culprit = commit("Cache the sessions")
    fix = commit(f'Expire sessions on logout\n\nFixes: {culprit[:8]} ("Cache the sessions")')
    imported("git")
    assert kinds() == {culprit: "event", fix: "fix"}
    assert links() == {(fix, "caused_by", culprit)}


def test_a_closing_keyword_joins_the_issue_and_its_duplicate_once_they_arrive(project, commit):
    fix = commit("Retry on a timeout\n\nFixes acme/app#4, fixes other/lib#6")
    git(project, "remote", "add", "origin", "https://github.com/acme/app.git")
    imported("git")
    issues = [
        samples.issue(4, "Upload hangs"),
        samples.issue(5, "Upload never ends", "Duplicate of #4"),
        samples.issue(6, "Unrelated"),
    ]
    imported("github", samples.write_json(project / "issues.json", issues))
    assert {link for link in links() if fix in link} == {
        ("#4", "followed_by", fix),
        ("#5", "followed_by", fix),
    }


def test_a_revert_is_a_failure_with_its_reason_and_replaces_the_fix(change, revert):
    fix = change("Fix slow queries with a global cache")
    undone = revert(fix, reason="It served stale rows.")
    imported("git")
    assert kinds() == {undone: "failure"}
    assert text_of(undone) == (
        "Tried and reverted: Fix slow queries with a global cache\nIt served stale rows."
    )
    assert vecmory_json("recall", "global cache for slow queries")[0]["ref"] == undone


@pytest.mark.parametrize(
    "message",
    [
        "Back out the cache, as it leaks\n\nThis reverts commit {}.",
        'Revert "Cache all rows" as it leaks',
        "Revert the previous commit\n\nIt leaks.\n\nConflicts:\n\tsrc/cache.c",
    ],
)
def test_a_revert_in_its_authors_own_words_names_what_was_tried(commit, message):
    undone = commit(message.format(commit("Cache all rows")))
    imported("git")
    title, reason = text_of(undone).split("\n", 1)
    assert title == "Tried and reverted: Cache all rows"
    assert reason.rstrip(".").endswith("leaks")


def test_going_back_to_something_does_not_make_it_a_failure(commit):
    commit("Revert to the old parser")
    commit(f'Revert "Bump version to 2.0"\n\nThis reverts commit {commit("Bump version to 2.0")}.')
    imported("git")
    assert kinds() == {}


@pytest.mark.parametrize("in_a_later_run", [False, True])
@pytest.mark.parametrize("in_one_second", [False, True])
def test_a_change_that_is_applied_again_is_no_failure(
    change, revert, monkeypatch, in_a_later_run, in_one_second
):
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2025-01-01T00:00:00Z")
    fix = change("Fix slow queries with a global cache")
    undone = revert(fix)
    if in_a_later_run:
        imported("git")
    again = revert(undone)
    imported("git")
    assert kinds() == {fix: "fix"}
    if not in_one_second:
        monkeypatch.setenv("GIT_AUTHOR_DATE", "2025-01-02T00:00:00Z")
    undone_again = revert(again)
    imported("git")
    assert kinds() == {undone_again: "failure"}


def test_reverting_the_import_of_a_reapply_brings_the_failure_back(change, revert):
    undone = revert(change("Fix slow queries with a global cache"))
    imported("git")
    change("Fix slow queries with a global cache")
    second = imported("git")
    assert "failure" not in kinds().values()
    vecmory("revert", second["id"])
    assert kinds() == {undone: "failure"}


def test_a_merged_pull_request_is_one_fix_and_its_revert_has_its_title(
    project, commit, change, revert
):
    commit("Start")
    git(project, "switch", "-c", "topic")
    fix = change("Fix the login loop")
    git(project, "switch", "main")
    message = "Merge pull request #9 from acme/topic\n\nFix the login loop"
    git(project, "merge", "--no-ff", "topic", "-m", message)
    imported("git")
    assert kinds() == {fix: "fix"}
    undone = revert("HEAD", "-m", "1")
    imported("git")
    assert kinds() == {undone: "failure"}
    assert text_of(undone) == "Tried and reverted: Fix the login loop"


def test_a_rewritten_commit_is_not_stored_twice(project, commit, monkeypatch):
    first = commit("Fix the login loop")
    imported("git")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2030-01-01T00:00:00Z")
    git(project, "commit", "--amend", "--allow-empty", "--no-edit")
    assert not git(project, "rev-parse", "HEAD").startswith(first)
    assert imported("git")["added"] == 0


def test_a_folder_without_history_is_refused(project):
    samples.need("git")
    assert "not in a git repository" in vecmory("import", "git", code=1).stderr
    git(project, "init")
    assert "no git history" in vecmory("import", "git", code=1).stderr


@pytest.mark.parametrize(
    "subject",
    [
        "revert: restore the order table",
        "Revert random file changes made by git.",
        "revert(api): old pagination",
        "Revert the cache\n\nThis reverts commit 0123456789abcdef.",
    ],
)
def test_a_revert_that_does_not_show_what_it_undid_is_no_failure(commit, subject):
    commit(subject)
    commit(subject)
    imported("git")
    assert kinds() == {}


@pytest.mark.parametrize("body", ["", "This reverts commit {}.", "Refs: {}"])
def test_the_failure_is_what_was_undone_and_not_what_was_restored(change, body):
    change("Show orders", "table(orders)\n")
    tried = change("Show orders as cards", "cards(orders)\n")
    undone = change(f"revert: restore the order table\n\n{body.format(tried)}", "table(orders)\n")
    imported("git")
    assert text_of(undone).split("\nRefs")[0] == "Tried and reverted: Show orders as cards"


def test_a_revert_of_several_commits_names_each(commit):
    first, second = commit("Cache all rows"), commit("Warm the cache")
    undone = commit(f"Go back\n\nThis reverts commit {first}.\nThis reverts commit {second}.")
    imported("git")
    assert text_of(undone) == "Tried and reverted: Cache all rows; Warm the cache"


@pytest.mark.parametrize(
    "merge",
    [
        'Merge pull request #9 from acme/undo\n\nRevert "Cache all rows"',
        "Merge pull request #9 from acme/undo\n\nRevert the row cache",
        "Merge pull request #9 from acme/undo\n\nEnd the outage",
        "Merge branch 'undo' into 'main'\n\nRevert \"Cache all rows\"\n\nSee merge request a/b!9",
        'Revert "Cache all rows" (#9)',
    ],
)
def test_a_revert_merged_through_a_pull_request_keeps_both_reasons(project, change, revert, merge):
    tried = change("Cache all rows")
    git(project, "switch", "-c", "undo")
    undone = revert(tried, reason="It served stale rows.")
    git(project, "switch", "main")
    git(project, "merge", "--no-ff", "undo", "-m", f"{merge}\n\nCheckout was down.")
    imported("git")
    assert kinds() == {undone: "failure"}
    assert text_of(undone).startswith("Tried and reverted: Cache all rows\nIt served stale rows.")
    assert text_of(undone).endswith("Checkout was down.")


@pytest.mark.parametrize(
    ("versions", "is_failure"),
    [
        ([FEATURE], False),
        ([FEATURE.replace("load(3)", "load(3, fresh=True)"), "rewritten since\n"], False),
        ([FEATURE[:120], FEATURE], False),
        (["rows = database.load()\n"], True),
    ],
)
def test_code_that_is_back_under_another_title_is_no_failure(change, revert, versions, is_failure):
    undone = revert(change("Cache all rows", FEATURE))
    imported("git")
    assert kinds() == {undone: "failure"}
    for number, content in enumerate(versions):
        change(f"Speed up the list, part {number}", content)
    imported("git")
    assert kinds() == ({undone: "failure"} if is_failure else {})


def test_a_reworked_change_that_says_what_it_relands_is_no_failure(change, revert):
    revert(change("Cache all rows (#7)"))
    change("Keep hot rows in memory (#9)\n\nReland of #7.")
    imported("git")
    assert kinds() == {}


def test_importing_again_mends_the_failures_of_an_earlier_version(workspace, commit):
    baseless = commit("revert: restore the order table")
    wordy = commit(f"Restore the pager\n\nThis reverts commit {commit('Scroll without end')}.")
    earlier = [
        Draft("Tried and reverted: restore the order table", "failure", ref=baseless),
        Draft("Tried and reverted: Scroll without end\nRestore the pager", "failure", ref=wordy),
    ]
    Run(workspace).take(History(earlier))
    imported("git")
    assert samples.active() == ["Tried and reverted: Scroll without end"]


def test_only_a_fix_that_could_help_later_is_kept(change):
    why = "The server bound its port after the client had connected, so wait until it answers."
    kept = [
        change("Fix a crash on empty input", file="src/app.py"),
        change("Fix the pinned numpy range", file="requirements.txt"),
        change(f"Fix a flaky test\n\n{why}", file="tests/test_app.py"),
    ]
    change("Fix the tutorial's second step", file="docs/start.rst")
    change("Fix the upload test on Windows", file="tests/test_app.py")
    for subject in ("Doc fixes", "Fixed some minor bugs", "Fixes #574", "fix mypy findings"):
        change(subject, file="src/app.py")
    imported("git")
    assert kinds() == dict.fromkeys(kept, "fix")


def test_a_fix_that_says_nothing_is_kept_once_its_issue_is_known(project, commit):
    fix = commit("Fixes #4")
    imported("github", samples.write_json(project / "i.json", [samples.issue(4, "Upload hangs")]))
    imported("git")
    assert links() == {("#4", "followed_by", fix)}


def test_a_shallow_clone_gets_a_warning(project, commit, tmp_path):
    commit("Fix the login loop")
    commit("Fix the cache key")
    git(tmp_path, "clone", "--depth=1", project.as_uri(), "shallow")
    assert "--unshallow" in vecmory("import", "git", "--project", tmp_path / "shallow").stderr
    assert "shallow" not in vecmory("import", "git").stderr


def test_gits_remedy_for_anothers_repository_is_passed_on(commit, monkeypatch):
    commit("Fix the login loop")
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    assert "--add safe.directory" in vecmory("import", "git", code=1).stderr
