"""What holds for every importer."""

import pytest

from tests.importers import samples
from tests.importers.samples import active, imported, listed
from tests.support import git, vecmory
from vecmory_mcp import Memory
from vecmory_mcp.importers import run
from vecmory_mcp.store import operations

PYTEST = "Always run pytest before you push to origin."
FIXTURES = "Never keep database fixtures in the source folder."
LOGGING = "Always write log messages in lowercase English."


def _git(project, texts):
    done = git(project, "log", "--format=%s") if (project / ".git").exists() else ""
    for text in (text for text in texts if text not in done):
        samples.commit(project, f"fix: {text}")
    return ["git"]


def _github(project, texts):
    issues = [samples.issue(number, text) for number, text in enumerate(texts, 1)]
    return ["github", samples.write_json(project / "in.json", issues)]


def _jsonl(project, texts):
    lines = [{"id": f"m{number}", "text": text} for number, text in enumerate(texts)]
    return ["jsonl", samples.write_lines(project / "in.jsonl", lines)]


def _mem0(project, texts):
    results = [{"id": f"m{number}", "memory": text} for number, text in enumerate(texts)]
    return ["mem0", samples.write_json(project / "in.json", {"results": results})]


def _rules(project, texts):
    (project / "AGENTS.md").write_text("".join(f"- {text}\n" for text in texts), "utf-8")
    return ["rules"]


def _transcripts(project, texts):
    samples.transcript(project, [samples.row(project, t, f"t{n}") for n, t in enumerate(texts)])
    return ["transcripts"]


@pytest.fixture(params=[_git, _github, _jsonl, _mem0, _rules, _transcripts])
def bring(request, project):
    """Import a source that holds these texts."""
    return lambda *texts: imported(*request.param(project, texts))


def id_of(text):
    [id] = [memory["id"] for memory in listed() if text.rstrip(".") in memory["text"]]
    return id


def test_a_second_run_writes_nothing_and_a_third_adds_only_what_is_new(bring):
    assert bring(PYTEST, FIXTURES)["added"] == 2
    before, journal = listed(), vecmory("log").stdout
    assert bring(PYTEST, FIXTURES)["added"] == 0
    assert vecmory("log").stdout == journal
    assert bring(PYTEST, FIXTURES, LOGGING)["added"] == 1
    assert [memory for memory in listed() if memory["id"] != id_of(LOGGING)] == before


def test_an_import_can_be_reverted_and_run_again_and_reverted_again(bring):
    bring(PYTEST)
    first = active()
    for _ in range(2):
        second = bring(PYTEST, FIXTURES)
        assert (second["added"], len(active())) == (1, 2)
        vecmory("revert", second["id"])
        assert active() == first


def test_an_interrupted_import_is_completed_by_the_next_run(bring, monkeypatch):
    add = operations.add

    def interrupted(draft, *rest):
        if "lowercase" in draft.text:
            raise OSError(28, "No space left on device")
        return add(draft, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(run, "_BATCH", 1)
        patch.setattr(operations, "add", interrupted)
        with pytest.raises(AssertionError, match="No space left"):
            bring(PYTEST, FIXTURES, LOGGING)
    kept = len(listed())
    assert bring(PYTEST, FIXTURES, LOGGING)["added"] == 3 - kept
    assert [memory["repeats"] for memory in listed()] == [1, 1, 1]


def test_what_was_forgotten_or_purged_stays_out(bring):
    bring(PYTEST, FIXTURES)
    vecmory("forget", id_of(PYTEST))
    vecmory("forget", id_of(FIXTURES), "--purge", "--yes")
    vecmory("revert", bring(PYTEST, FIXTURES, LOGGING)["id"])  # so that all is read again
    assert bring(PYTEST, FIXTURES, LOGGING)["added"] == 1
    assert [memory["id"] for memory in listed()] == [id_of(LOGGING)]


@pytest.mark.parametrize("source", [_github, _jsonl, _mem0, _rules, _transcripts])
@pytest.mark.parametrize("how", [[], ["--purge", "--yes"]])
def test_words_that_were_dropped_do_not_come_back_from_another_source(project, source, how):
    vecmory("remember", PYTEST)
    vecmory("forget", id_of(PYTEST), *how)
    assert imported(*source(project, [PYTEST]))["added"] == 0
    assert listed() == []


def test_a_secret_reaches_no_file_and_a_commit_hash_survives(bring, data):
    token, hash = "ghp_" + "Zq7Kx2Lm9Pw4" * 3, "9fceb02d0ae598e95dc970b74767f19372d61af8"
    bring(f"Always deploy {hash} with {token} from the release branch.")
    [text] = active()
    assert hash in text
    assert token not in vecmory("export").stdout
    files = [file for file in data.rglob("*") if file.is_file() and "models" not in file.parts]
    assert not [file for file in files if token[4:].lower().encode() in file.read_bytes().lower()]


def test_others_can_write_and_recall_between_an_imports_batches(project, monkeypatch):
    found = []

    def meanwhile(_run, _most):
        with Memory.open(project) as memory:
            memory.remember(f"Written meanwhile, number {len(found)}.")
            found.append(memory.recall("pytest before a push")[0].text)

    monkeypatch.setattr(run, "_BATCH", 1)
    monkeypatch.setattr(run.Run, "embed", meanwhile)
    imported(*_github(project, [PYTEST, FIXTURES]))
    assert found == [PYTEST, PYTEST]
    assert len(listed()) == 4


def test_without_a_model_an_import_is_found_by_keyword(project, no_model):
    result = vecmory("import", *_mem0(project, [PYTEST]))
    assert "keyword only" in result.stderr
    assert "To undo: vecmory revert import-" in result.stdout
    assert PYTEST in vecmory("recall", "pytest").stdout


@pytest.mark.parametrize("command", ["github", "jsonl", "mem0"])
def test_the_empty_file_that_a_failed_export_leaves_is_refused(project, command):
    (project / "out.json").touch()
    assert "out.json is empty" in vecmory("import", command, "out.json", code=1).stderr


@pytest.mark.parametrize("command", ["github", "jsonl", "mem0", "rules", "transcripts"])
def test_a_missing_file_is_named_in_one_line(project, command):
    [line] = vecmory("import", command, "missing.json", code=1).stderr.splitlines()
    assert "missing.json" in line
