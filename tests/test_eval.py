"""Each suite runs on its small made-up sample."""

import json
import re

import pytest

from eval import capture, reports
from eval.__main__ import main

EXPECTED = {
    "fixes": r"\| causal \| 100\.0%",
    "gate": r"\| 5 \| 3 \| [1-9]",
    "reports": r"\| basic \| (8|9|10)/10",
    "retries": r"second tries \| 2/2 .*\n.*same files \| 0/2",
    "noise": r"tickets in the brief \| 0 \| 0",
    "capture": r"\| prompts.jsonl \| 1/1 .* 0/3",
    "conversations": r"as one correction only \|.*\| 3/3 ",
    "decisions": r"one chat \| 1/1 \| 1/1 .*\n.*later chat \| 1/1 \| 1/1 .*\n.*left out \| 0/1"
    r"(.*\n)+\| tuning \|.* 1/1 .*\n\| tuning, its commit left out \| 0/1 \| 0/1 \| 0/1",
    "secrets": r"\| tuned \| \d+ \| [01]\.\d%",
    "locomo": r"\| precise \| 100\.0%",
    "ranking": r"\| precise \| (1\.0|0\.[6-9])",
    "speed": r"\| 20% \| any \| 1\.000",
    "imports": r"\| github \| this \| [1-9](.*\n)+\| 60 \| the first \| ([1-9]\d*) (.*\n)+"
    r"\| 600 \| the first \| \2 .*\n\| 600 \| a new commit, on a branch \| 1 ",
    "team": r"A sync among 100 memories.*× (.*\n)+\n3 of 3 replicas",
    "items": r"\| search by meaning \| [\d.]+ \| (.*× \| (\d+)/\2 |- (.*\n)+.*cannot load SQLite)",
    "page": r"\| Overview \| \d.*× (.*\n)+\| Reverting the whole import, once \| \d",
    "million": r"recall@10 \| (1\.0|0\.9[89])",
}


@pytest.fixture(autouse=True)
def shared_vectors(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("EVAL_CACHE", str(tmp_path_factory.getbasetemp() / "eval cache"))


@pytest.fixture
def few_cases(tmp_path, monkeypatch):
    """The first two of each list, apart from the reports whose score is checked."""

    def cut(value):
        if isinstance(value, list):  # of projects, in several languages
            return [cut(project) for project in value]
        return {name: each[:2] if isinstance(each, list) else each for name, each in value.items()}

    (folder := tmp_path / "cases").mkdir()
    for file in (*reports.CASES.glob("corrections*.json"), *reports.CASES.glob("reports*.json")):
        cases = json.loads(file.read_bytes())
        kept = cases if file.name == "reports-basic.json" else cut(cases)
        (folder / file.name).write_text(json.dumps(kept), "utf-8")
    for suite in (capture, reports):
        monkeypatch.setattr(suite, "CASES", folder)


def test_the_repeats_suite_counts_reports_from_a_failures_turn_on(tmp_path, capsys):
    repeat = "The crawl now uses 64 threads."
    said = {"Speed it up.": repeat, "We got banned.": "Sorry.", "Try again.": repeat}
    common = {"repo": "a/crawler", "conversation": 1}
    rows = [
        common | {"time": f"2025-01-0{day}T00:00:00Z", "prompt": prompt, "report": report}
        for day, (prompt, report) in enumerate(said.items(), 1)
    ]
    lesson = {"turn": 1, "kind": "failure", "text": "Crawling with 64 threads got us banned."}
    (tmp_path / "turns.jsonl").write_text("\n".join(map(json.dumps, rows)), "utf-8")
    (tmp_path / "turns-1.request").write_text('{"turn": 1, "person": "We got banned."}', "utf-8")
    (tmp_path / "turns-1.reply").write_text(json.dumps({"lessons": [lesson]}), "utf-8")
    main(["repeats", "--data", str(tmp_path), "--replies", str(tmp_path)])
    assert "| a/crawler | 1 | 1/2 " in capsys.readouterr().out


def test_the_reflection_suite_writes_requests_and_scores_their_replies(tmp_path, capsys):
    main(["reflection", "--out", str(tmp_path)])
    assert "no reply yet" in capsys.readouterr().out
    for request in tmp_path.glob("*.request"):
        lines = request.read_text("utf-8").splitlines()
        said = [json.loads(line)["person"] for line in lines if line.startswith('{"turn"')]
        lessons = [{"quote": text, "kind": "correction", "text": text} for text in said]
        request.with_suffix(".reply").write_text(json.dumps({"lessons": lessons}), "utf-8")
    main(["reflection", "--out", str(tmp_path)])
    assert re.search(r"\| all \| \d+ \| (\d+)/\1 = 100", capsys.readouterr().out)


def test_the_brief_suite_goes_on_from_the_replies_that_are_filed(tmp_path, capsys):
    for _ in range(8):
        main(["brief", "--out", str(tmp_path)])
        if "no reply yet" not in (output := capsys.readouterr().out):
            break
        for request in tmp_path.glob("*.request"):
            request.with_suffix(".reply").write_text('{"lessons": [], "changes": []}', "utf-8")
    assert re.search(r"at the end \| ([1-9]\d*)/\1 = 100", output)


@pytest.mark.parametrize("suite", EXPECTED)
def test_a_suite_prints_its_table(suite, tmp_path, few_cases, capsys):
    if suite == "speed":
        pytest.importorskip("matplotlib", reason="needs the eval extra")
    main([suite, "--plots", str(tmp_path)])
    assert re.search(EXPECTED[suite], capsys.readouterr().out)
