import json

import pytest

from tests.importers import samples
from tests.importers.samples import active, imported, kinds
from tests.support import vecmory


def files(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(params=["git", "github", "rules", "transcripts", "jsonl", "mem0"])
def source(request, project):
    """The arguments of an import that brings one memory about pnpm."""
    text = "Always use pnpm for installing packages."
    match request.param:
        case "git":
            samples.commit(project, "Fix the pnpm workspace lookup")
            return ["git"]
        case "github":
            return ["github", samples.write_json(project / "i.json", [samples.issue(1, text)])]
        case "rules":
            (project / "AGENTS.md").write_text(f"- {text}\n", "utf-8")
            return ["rules"]
        case "transcripts":
            samples.transcript(project, [samples.row(project, text)])
            return ["transcripts"]
        case "jsonl":
            lines = [{"format": "vecmory", "version": 1}, {"text": text}]
            return ["jsonl", samples.write_lines(project / "m.jsonl", lines)]
    return ["mem0", samples.write_json(project / "m.json", [{"id": "1", "memory": text}])]


@pytest.mark.parametrize("has_a_store", [False, True])
def test_a_dry_run_says_what_would_come_and_writes_nothing(source, home, has_a_store):
    if has_a_store:
        vecmory("remember", "The staging database is rebuilt on Mondays.")
    before = files(home)
    said = vecmory("import", *source, "--dry-run").stdout
    assert files(home) == before
    assert "pnpm" in said
    assert "staging" not in said
    assert "Would import 1 memory" in said
    assert imported(*source)["added"] == 1


def test_a_dry_run_knows_what_is_imported_already(source):
    imported(*source)
    foreseen = imported(*source, "--dry-run")
    assert (foreseen["id"], foreseen["added"], foreseen["memories"]) == (None, 0, [])


def test_since_leaves_older_commits_for_a_later_import(project, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2020-01-01T00:00:00Z")
    old = samples.commit(project, "Fix the login loop")
    tried = samples.commit(project, "Cache all rows")
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2024-06-01T00:00:00Z")
    undone = samples.commit(project, f"Back out the cache\n\nThis reverts commit {tried}.")
    imported("git", "--since", "2024-01-01")
    assert kinds() == {undone: "failure"}
    imported("git")
    assert kinds() == {undone: "failure", old: "fix"}


def test_since_leaves_out_older_tickets(project):
    old = samples.issue(1, "Upload hangs") | {"created_at": "2020-01-01T00:00:00Z"}
    new = samples.issue(2, "Login loops") | {"created_at": "2024-06-01T00:00:00Z"}
    imported("github", samples.write_json(project / "i.json", [old, new]), "--since", "2024-01-01")
    assert active() == ["Login loops"]


def test_since_leaves_older_prompts_for_a_later_import(project):
    old = samples.row(project, "Never push to main.", turn="a", day=10)
    new = samples.row(project, "Always use pnpm for installing packages.", turn="b", day=20)
    samples.transcript(project, [old, new])
    imported("transcripts", "--since", new["timestamp"])
    assert "main" not in json.dumps(active())
    assert len(active()) == 1
    imported("transcripts")
    assert len(active()) == 2


def test_since_must_be_a_date(project):
    assert "is not a date" in vecmory("import", "git", "--since", "lately", code=1).stderr
