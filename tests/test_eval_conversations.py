"""The reader of turns, the replay and the classifier's training, on made-up turns."""

import gzip
from dataclasses import replace

import pytest

from eval import conversations, sample, scratch, turns
from eval.__main__ import main
from vecmory_mcp.language import classifier
from vecmory_mcp.store.steady_clock import SteadyClock


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("EVAL_CACHE", str(tmp_path / "cache"))
    return sample.write(tmp_path)


def test_turns_read_the_same_when_zipped_reordered_or_saved_on_windows(data):
    clean = turns.read(data)
    for file in (data / "conversations").glob("*.jsonl"):
        lines = file.read_text(encoding="utf-8").splitlines()
        text = "\ufeff" + "\r\n\r\n".join(reversed(lines))
        file.with_suffix(".jsonl.gz").write_bytes(gzip.compress(text.encode()))
        file.unlink()
    assert turns.read(data / "conversations") == clean


def test_a_corpus_is_one_repository(data):
    assert {turn.repo for turn in turns.read(data, "ada/shop")} == {"ada/shop"}
    with pytest.raises(SystemExit, match="no conversations of nobody"):
        turns.read(data, "nobody")


def test_a_bad_line_is_named(data):
    (data / "conversations" / "bad.jsonl").write_text("\n{}", encoding="utf-8")
    with pytest.raises(SystemExit, match=r"bad\.jsonl, line 2"):
        turns.read(data)


def test_an_owners_repositories_fall_in_one_half(data):
    turn = turns.read(data)[0]
    assert len({replace(turn, repo=f"ada/{name}").half for name in "abcdefgh"}) == 1


def test_a_replay_keeps_the_turns_own_times_and_traces_each_wording(data):
    with scratch.home():
        replay = conversations.replay(turns.read(data, "ada"))
    [rule] = [stored for stored in replay.stored if "push to main" in stored.memory.text]
    assert rule.is_in_force
    assert rule.memory.created_at.startswith("2025-03-01")
    assert [turn.prompt for turn in rule.turns] == ["Never push to main.", "Never push to main!"]
    assert "push to main" in [played.brief for played in replay.played if played.brief][1]
    asked = [played.turn for played in replay.played if played.was_asked]
    assert asked
    assert all(turn.holds_a_rule for turn in asked)


def test_a_replay_dates_its_first_turns_by_the_record_in_a_home_made_today(data):
    with scratch.home() as home:
        scratch.project([{"text": "The cache is in SQLite."}])
        with scratch.set_clock("2025-03-01T09:00:00Z"):
            assert SteadyClock(home / "data").now().startswith("2025-03-01")


def test_a_replay_writes_out_what_was_stored_and_said(data):
    main(["conversations", "--data", str(data), "--corpus", "ada", "--out", str(data / "out")])
    stored = (data / "out" / "ada__shop.stored.txt").read_text(encoding="utf-8")
    assert "active correction: Never push to main" in stored
    assert "`remember`" in (data / "out" / "ada__shop.said.txt").read_text(encoding="utf-8")


def test_training_writes_weights_only_when_told_to(data, monkeypatch, capsys):
    pytest.importorskip("sklearn", reason="needs the eval extra")
    monkeypatch.setattr(classifier, "WEIGHTS_FILE", data / "weights")
    main(["classifier"])
    assert "| labelled rules |" in capsys.readouterr().out
    assert not classifier.WEIGHTS_FILE.exists()

    main(["classifier", "--data", str(data), "--write-weights"])
    weights = memoryview(classifier.WEIGHTS_FILE.read_bytes()).cast("b")
    assert classifier.accepts(weights, classifier.features("Never push to main."))
    assert not classifier.accepts(weights, classifier.features("thanks, commit that"))


def test_the_sample_cannot_overwrite_the_shipped_weights(capsys):
    with pytest.raises(SystemExit):
        main(["classifier", "--write-weights"])
    assert "needs --data" in capsys.readouterr().err


def test_each_injected_character_is_counted_once_under_its_heading():
    parts = {
        "recalled memories": "Memories that may bear on this prompt.\n- Call `remember` less.\n",
        "earlier conversations": "Quoted from earlier conversations.\n2025-03-01:\n  Use tabs.\n",
        "asks": "Put it to vecmory's `remember` (kind correction).\n",
        "framing and the rest": "</vecmory>",
    }
    counted = conversations.characters_by_part("".join(parts.values()))
    assert counted == {name: len(text) for name, text in parts.items()}
