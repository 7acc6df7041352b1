"""Data sets are prepared from tiny made-up repositories, and read back as the suites read them."""

import io
import json
import subprocess
import zipfile
from argparse import Namespace

import pytest

from eval import prepare
from eval.__main__ import main as run_suite
from eval.corpus import corpora
from eval.prepare.clones import Source

CLOSED = "2015-06-10T12:00:00Z"


def git(folder, *arguments):
    command = ["git", "-c", "user.name=Sam", "-c", "user.email=sam@example.com", *arguments]
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True, encoding="utf-8")
    return done.stdout.strip()


def commit(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        (folder / name).write_bytes(data)
    git(folder, "add", ".")
    git(folder, "commit", "-q", "-m", f"Add {len(files)}")
    return git(folder, "rev-parse", "HEAD")


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    folder.mkdir()
    git(folder, "init", "-q")
    return folder


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def publish(source, monkeypatch):
    """Commits files and pins that commit. A later one is always there, and must not be read."""
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setattr(Source, "url", source.as_uri())

    def pin(name, files):
        pinned = commit(source, files)
        monkeypatch.setitem(prepare.SOURCES, name, Source("made/up", pinned))
        commit(source, dict.fromkeys(files, b"later"))
        return pinned

    return pin


def ticket(number, body="", *, author=None, **fields):
    return {
        "number": number,
        "title": "The linker hangs",
        "body": body,
        "user": {"login": author or f"person{number}"},
        "state": "closed",
        "created_at": f"2015-01-{number:02}T00:00:00Z",
        "closed_at": CLOSED,
    } | fields


def pull(number, body, merged_at=CLOSED, **fields):
    return ticket(number, body, pull_request={"merged_at": merged_at}, **fields)


def comment(body, time=CLOSED):
    return {"event": "commented", "created_at": time, "body": body}


@pytest.fixture
def rust(publish, data):
    def prepared(tickets, comments=None):
        files = {"items/000099.404": b""}
        for each in tickets:
            number = each["number"]
            files[f"items/{number:06}-main.json"] = each
            files[f"items/{number:06}-comments.json"] = (comments or {}).get(number, [])
        publish("rust", files)
        prepare.main(["rust", "--into", str(data)])
        return next(corpora(Namespace(data=data, corpus=None)))

    return prepared


def test_only_a_merged_pull_request_closes_an_issue_of_its_own_repository(rust):
    corpus = rust(
        [
            ticket(1, None, user=None),
            ticket(2),
            pull(3, "Fixes #1, and closes rust-lang/cargo#2."),
            pull(4, "Resolves https://github.com/mozilla/rust/issues/1"),
            pull(5, "Fixes #2", merged_at=None),
            pull(6, "Fixes #5. See #2.", merged_at=None, closed_by={"login": "bors"}),
        ]
    )
    assert corpus.fixes == {1: {3, 4}}
    assert [n for n, each in corpus.tickets.items() if each.is_merged] == [3, 4, 6]


def test_a_duplicate_is_one_that_was_called_so_as_it_was_closed(rust):
    corpus = rust(
        [*map(ticket, range(1, 7)), ticket(7, state="open", closed_at=None)],
        {
            2: [comment("Closing as a dupe of #1.")],
            3: [comment("Maybe a duplicate of #1", "2015-02-01T00:00:00Z")],
            4: [comment("This is not a duplicate of #1.")],
            5: [comment("Duplicate of #5, or a duplicate of #80")],
            6: [comment("Dup of #1"), comment("No, a DUP OF ISSUE #3")],
            7: [comment("Duplicate of #1")],
        },
    )
    assert corpus.originals == {2: 1, 6: 3}


def test_a_query_is_later_by_another_person_and_gives_no_answer_away(rust):
    tickets = [
        ticket(1),
        ticket(2, author="ada"),
        pull(3, "Fixes #2"),
        ticket(4, "On line 23."),
        ticket(5, author="ada"),
        ticket(6, "Like #2."),
        ticket(7, "Even after pull 3."),
        ticket(8),
    ]
    comments = {number: [comment("Duplicate of #2")] for number in (1, 4, 5, 6, 7)}
    assert rust(tickets, comments | {8: [comment("Duplicate of #4")]}).queries == [4]


def test_people_are_taken_out_of_a_ticket_and_code_is_left(rust):
    corpus = rust([ticket(1, "cc @ada, ada@lovelace.org\r\n`@mut T` in /home/ada/x.rs")])
    assert corpus.tickets[1].body == "cc @user, user@example.com\n`@mut T` in /home/user/x.rs"


def test_a_ticket_moved_to_another_repository_does_not_replace_its_namesake(publish, data):
    files = {
        "items/000001-main.json": ticket(1, "Ours."),
        "items/000001-comments.json": [],
        "items/000002-main.json": ticket(1, "Moved."),
        "items/000002-comments.json": [],
    }
    publish("rust", files)
    prepare.main(["rust", "--into", str(data)])
    corpus = next(corpora(Namespace(data=data, corpus=None)))
    assert [each.body for each in corpus.tickets.values()] == ["Ours."]


def test_bitcoins_timelines_give_the_same_labels_from_a_clone(publish, source, data):
    events = [{"event": "closed"}, comment("Duplicate of #1")]
    fix = ticket(2, "Fixes #1", merged_at=CLOSED)
    files = {
        "issues/1.json": {"type": "issue", "issue": ticket(1), "events": []},
        "pulls/2.json": {"type": "pull", "pull": fix, "events": []},
        "issues/3.json": {"type": "issue", "issue": ticket(3), "events": events},
        "state.json": {},
    }
    publish("bitcoin", files)
    prepare.main(["bitcoin", "--into", str(data), "--from", str(source)])
    corpus = next(corpora(Namespace(data=data, corpus=None)))
    assert (corpus.fixes, corpus.queries) == ({1: {2}}, [3])
    assert list(data.iterdir()) == [data / "tickets"]


def test_locomo_keeps_its_turns_and_questions_and_not_the_summaries(publish, data):
    turns = [{"speaker": "Ada", "dia_id": "D1:1", "text": "I bought a loom."}]
    questions = [{"question": "What did Ada buy?", "evidence": ["D1:1"], "category": 1}]
    record = {"session_1": turns, "session_1_summary": ["A loom."], "qa": questions}
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("data/7.json", json.dumps(record))
    publish("locomo", {"data/locomo10.zip": packed.getvalue()})
    prepare.main(["locomo", "--into", str(data)])
    written = json.loads((data / "locomo10.json").read_bytes())
    assert written == [{"conversation": {"session_1": turns}, "qa": questions}]


@pytest.mark.parametrize("is_local", [False, True])
def test_a_history_is_whole_and_ends_at_the_pinned_commit(publish, source, data, is_local):
    first = commit(source, {"a.py": b"1"})
    pinned = publish("snuba", {"a.py": b"2"})
    latest = git(source, "rev-parse", "HEAD")
    prepare.main(["snuba", "--into", str(data), *(["--from", str(source)] if is_local else [])])
    assert git(data / "snuba", "rev-list", "HEAD").split() == [pinned, first]
    assert git(source, "rev-parse", "HEAD") == latest


def test_sde_bench_is_checked_out_and_is_not_overwritten(publish, data):
    publish("sde-bench", {"gen/decoy_conversations.json": b"[]"})
    prepare.main(["sde-bench", "--into", str(data)])
    with pytest.raises(SystemExit, match="there already"):
        prepare.main(["sde-bench", "--into", str(data)])
    assert (data / "sde-bench/gen/decoy_conversations.json").read_bytes() == b"[]"


def test_a_clone_without_the_commit_is_refused_and_leaves_nothing(source, data):
    commit(source, {"a.py": b"1"})
    with pytest.raises(SystemExit, match="lacks commit ea867f0"):
        prepare.main(["rust", "--into", str(data), "--from", str(source)])
    assert list(data.iterdir()) == []


def test_a_folder_that_is_no_clone_is_refused_in_gits_words(data, tmp_path):
    with pytest.raises(SystemExit, match=r"git clone failed: .*nowhere"):
        prepare.main(["rust", "--into", str(data), "--from", str(tmp_path / "nowhere")])


def test_the_noise_suite_runs_on_prepared_tickets_alone(rust, data, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("EVAL_CACHE", str(tmp_path / "cache"))
    rust([ticket(1), pull(2, "Fixes #1")])
    run_suite(["noise", "--data", str(data)])
    assert "prompts that get an injection | - | -" in capsys.readouterr().out
