"""Marks for moved files and unmerged branches, against real repositories."""

import subprocess

import pytest

from tests.support import add, git, store, vecmory, vecmory_json
from vecmory_mcp import checkout, render
from vecmory_mcp.dead_ends.evidence import Evidence
from vecmory_mcp.dead_ends.fingerprint import Change, Fingerprint
from vecmory_mcp.places import staleness
from vecmory_mcp.places.renames import GONE, Renames
from vecmory_mcp.records import Draft

FILES = ("shop/tax.py", "shop/cart.py", "old/one.py", "old/two.py", "setup.py", ".env.json")


def commit(project, files=None):
    for name, text in (files or {}).items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text, encoding="utf-8")
    git(project, "add", "-A")
    git(project, "commit", "-qm", "A change")


@pytest.fixture
def project(project):
    git(project, "init", "-qb", "main")
    commit(project, {name: f"what = 'all that {name} holds'\n" for name in FILES})
    return project


@pytest.fixture
def runs(monkeypatch):
    """The programs started since it was last cleared."""
    started, run = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda c, **k: (started.append(c), run(c, **k))[1])
    return started


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy machine must not decide a test."""
    monkeypatch.setattr(staleness, "IN_PASSING", 30)


def marks(workspace, id, seconds=30):
    return staleness.marked(workspace, [workspace.find(id)[1]], seconds)[0].stale


def marks_of(workspace, text, **fields):
    return marks(workspace, *add(workspace, Draft(text, **fields)))


def test_a_rename_is_followed_staged_committed_and_to_its_end(project, workspace):
    [id] = add(workspace, Draft("Rounding is in `shop/tax.py:12`."))
    git(project, "mv", "shop/tax.py", "shop/vat.py")
    assert marks(workspace, id) == ("shop/tax.py is now shop/vat.py",)
    commit(project)
    git(project, "mv", "shop/vat.py", "shop/dütý rate.py")
    commit(project)
    assert marks(workspace, id) == ("shop/tax.py is now shop/dütý rate.py",)
    git(project, "rm", "shop/dütý rate.py")
    commit(project)
    assert marks(workspace, id) == ("shop/tax.py is gone",)
    commit(project, {"shop/tax.py": "back"})
    assert marks(workspace, id) == ()


def test_a_moved_folder_is_followed_from_text_and_from_globs(project, workspace):
    git(project, "mv", "old", "new")
    commit(project)
    assert marks_of(workspace, "Parsers live in old/.") == ("old is now new",)
    assert marks_of(workspace, "Be strict.", paths=("old/**/*.py",)) == ("old is now new",)
    assert marks_of(workspace, "Be lax.", paths=("**/*.py", "shop/*")) == ()


@pytest.mark.parametrize(
    "text",
    [
        "Retry and/or give up on read/write errors.",
        "See https://example.com/shop/tax.py and example.com/setup.py.",
        "Django does it in django/db/utils.py, and so does ../other/setup.py or /srv/setup.py.",
        "Never create setup.py.",
        "Don't add a `setup.py` or shop/tax.py again.",
        "There must be no setup.py.",
        "We deleted setup.py for good.",
        "shop/cart.py became shop/basket.py.",
        "Keys are read from .env.json.",
    ],
)
def test_what_is_no_lost_path_of_this_repository_is_not_marked(project, workspace, text):
    git(project, "rm", "setup.py", "shop/tax.py", ".env.json")
    git(project, "mv", "shop/cart.py", "shop/basket.py")
    commit(project, {".gitignore": ".env.json\n"})
    assert marks_of(workspace, text) == ()


@pytest.mark.parametrize(
    "text",
    ["Never edit setup.py.", "Don't add pins to ./setup.py.", "Never add pins. See setup.py"],
)
def test_a_rule_about_a_file_that_has_gone_is_marked(project, workspace, text):
    (project / "setup.py").unlink()
    assert marks_of(workspace, text) == ("setup.py is gone",)


def test_git_does_not_run_when_all_is_in_place_nor_twice(project, workspace, runs):
    git(project, "rm", "setup.py")
    fine = Draft("shop/tax.py rounds up and/or down.", branch="main")
    fine, lost, foreign = add(workspace, fine, Draft("See setup.py."), Draft("Use Node.js."))
    runs.clear()
    assert (marks(workspace, fine), runs) == ((), [])
    assert (marks(workspace, lost), marks(workspace, foreign)) == (("setup.py is gone",), ())
    runs.clear()
    assert (marks(workspace, lost), runs) == (("setup.py is gone",), [])
    commit(project)
    runs.clear()
    assert (marks(workspace, foreign), runs) == ((), [])


def test_when_git_is_too_slow_only_a_more_patient_caller_asks_again(project, workspace, runs):
    git(project, "rm", "setup.py")
    [id] = add(workspace, Draft("See setup.py."))
    assert marks(workspace, id, 1e-6) == ()
    runs.clear()
    assert (marks(workspace, id, 1e-6), runs) == ((), [])
    assert marks(workspace, id) == ("setup.py is gone",)
    assert marks(workspace, id, 1e-6) == ("setup.py is gone",)


def test_without_git_nothing_is_marked(project, workspace, monkeypatch):
    git(project, "rm", "setup.py")
    monkeypatch.setenv("PATH", "")
    assert marks_of(workspace, "See setup.py.") == ()


UNMERGED = ("from branch try/cache, which was not merged",)


@pytest.fixture
def learned(project, workspace):
    """A memory from a branch of two commits, which has been left for main."""
    git(project, "switch", "-qc", "try/cache")
    [memory] = store(workspace, "Totals are cached for a minute.")
    commit(project, {"shop/cache.py": "lifetime = 60\nentries = {}\n"})
    commit(project, {"shop/cart.py": "total = cached(total)\n"})
    assert marks(workspace, memory.id) == ()
    git(project, "switch", "-q", "main")
    commit(project, {"shop/tax.py": "rate = 19\n"})
    return memory.id


def test_an_unmerged_branch_is_named_also_when_packed_or_deleted(project, workspace, learned):
    assert marks(workspace, learned) == UNMERGED
    git(project, "pack-refs", "--all")
    assert marks(workspace, learned) == UNMERGED
    git(project, "branch", "-D", "try/cache")
    assert marks(workspace, learned) == UNMERGED
    git(project, "reflog", "expire", "--expire=all", "--all")
    assert marks(workspace, learned) == ()


@pytest.mark.parametrize(
    "merge",
    [("merge", "try/cache"), ("merge", "--squash", "try/cache"), ("cherry-pick", "..try/cache")],
)
def test_any_way_of_merging_lifts_the_mark_for_good(project, workspace, learned, merge):
    assert marks(workspace, learned) == UNMERGED
    git(project, *merge)
    commit(project, {"notes.txt": "merged"})
    commit(project, {"shop/cache.py": "rewritten = True\n", "shop/cart.py": "anew = True\n"})
    assert marks(workspace, learned) == ()
    git(project, "branch", "-D", "try/cache")
    git(project, "switch", "-qc", "older", "main~3")
    assert marks(workspace, learned) == ()


def test_each_worktree_judges_by_its_own_branch(project, workspace, learned, monkeypatch):
    git(project, "worktree", "add", project.parent / "beside", "try/cache")
    assert [memory["id"] for memory in vecmory_json("list", "--stale")] == [learned]
    monkeypatch.chdir(project.parent / "beside")
    assert vecmory_json("list", "--stale") == []
    id = vecmory_json("remember", "Entries are evicted oldest first.")["id"]
    assert marks(workspace, id) == UNMERGED


def test_the_mark_is_on_every_way_of_showing_a_memory(project, workspace, chat):
    text = "Never run the formatter on shop/tax.py, as it breaks the rate table."
    [rule] = store(workspace, text, kind="correction", avoid="black")
    store(workspace, "The cart is in shop/cart.py.")
    git(project, "mv", "shop/tax.py", "shop/vat.py")
    mark = "[stale: shop/tax.py is now shop/vat.py]"
    assert mark in chat.prompt("Why does the formatter break the rate table?").to_model
    assert mark in chat.start().to_model
    assert mark in chat.bash("black .").to_model
    assert mark in vecmory("recall", "formatter").stdout
    assert mark in vecmory("list").stdout
    assert "stale: shop/tax.py is now shop/vat.py" in vecmory("show", rule.id).stdout
    [line] = vecmory("list", "--stale").stdout.splitlines()
    assert render.without_label(line) == text


def test_a_renamed_file_gets_the_note_of_its_old_name(project, workspace, chat):
    add(
        workspace,
        Draft("Round once, at the end.", "decision", paths=("shop/tax.py",)),
        Draft("The shop has no globals.", "decision", paths=("shop/",)),
    )
    git(project, "mv", "shop/tax.py", "shop/vat.py")
    git(project, "mv", "setup.py", "build.py")
    commit(project)
    git(project, "mv", "shop/vat.py", "shop/duty.py")
    commit(project)
    git(project, "mv", "shop/duty.py", "old/duty.py")
    note = chat.read(project / "old/duty.py").to_model
    assert "Round once, at the end. [stale: shop/tax.py is now old/duty.py]" in note
    assert "globals" not in note


def test_a_correction_learned_from_a_prompt_records_its_branch(project, workspace, chat):
    git(project, "switch", "-qc", "try/cache")
    chat.prompt("From now on, never use pickle for the cache.")
    [rule] = vecmory_json("list")
    assert workspace.store().memories.branch(rule["id"]) == "try/cache"


def test_a_bare_name_that_another_folder_has_is_marked_only_as_a_place(project, workspace):
    git(project, "rm", "setup.py")
    commit(project, {"shop/setup.py": "other = 1\n"})
    assert marks_of(workspace, "See setup.py.") == ()
    assert marks_of(workspace, "Pin nothing.", paths=("setup.py",)) == ("setup.py is gone",)


def test_listing_many_foreign_paths_does_not_walk_the_history_for_each(project, workspace, runs):
    git(project, "mv", "old", "new")
    commit(project)
    foreign = [Draft(f"They do it in theirs/file{number}.py.") for number in range(30)]
    ids = add(workspace, *foreign, Draft("Parsers live in old/."), Draft("See old/one.py."))
    runs.clear()
    stale = staleness.only_stale(workspace, [workspace.find(id)[1] for id in ids])
    assert [memory.id for memory in stale] == ids[-2:]
    assert len(runs) < 12


def test_a_rule_for_a_folder_holds_under_its_new_name(project, workspace, chat):
    add(workspace, Draft("No printing.", "correction", avoid_text="print(", paths=("old/",)))
    git(project, "mv", "old", "new")
    commit(project)
    assert not chat.write(project / "shop/tax.py", "print(1)\n").denied
    said = chat.write(project / "new/one.py", "print(1)\n")
    assert said.denied
    assert "[stale: old is now new]" in said.to_model


def test_a_second_try_is_stopped_in_a_renamed_file(project, workspace, chat):
    before = (project / "shop/tax.py").read_text(encoding="utf-8")
    after = (
        f"{before}@lru_cache(maxsize=None)\ndef rate(country):\n    return fetch_rate(country)\n"
    )
    change = Fingerprint.of([Change("shop/tax.py", before, after)])
    evidence = Evidence(change, "stale rates").encode()
    add(workspace, Draft("Caching rates failed.", "failure", paths=change.paths, evidence=evidence))
    git(project, "mv", "shop/tax.py", "shop/vat.py")
    commit(project)
    said = chat.write(project / "shop/vat.py", after)
    assert said.denied
    assert "[stale: shop/tax.py is now shop/vat.py]" in said.to_model


@pytest.mark.parametrize("seconds", [5, 30], ids=["path by path", "in one listing"])
def test_a_missing_path_is_looked_for_only_in_recent_commits(project, monkeypatch, seconds):
    monkeypatch.setattr(checkout, "_MOST_COMMITS_SEARCHED", 2)
    for day, name in enumerate(FILES[:4], 1):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"2090-01-0{day}T00:00:00Z")
        git(project, "rm", name)
        commit(project)
    renames = Renames(checkout.Checkout.at(project, seconds))
    assert [renames.fate(f"never/{n}.py") for n in range(5)] == [None] * 5
    assert [renames.fate(name) for name in FILES[:4]] == [None, None, GONE, GONE]
