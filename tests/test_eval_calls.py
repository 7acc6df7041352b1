"""The replay of tool calls, on its made-up sample."""

import json
import os
import re
from pathlib import Path
from unittest import mock

import pytest

from eval import calls
from eval.__main__ import main
from eval.calls import rows, told
from eval.calls.watcher import Watcher
from eval.prepare.clones import Clone
from vecmory_mcp import clock, moments


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EVAL_CACHE", str(tmp_path / "cache"))


def _data(folder, given):
    common = {"conversation": 1, "kind": "call"}
    timed = [common | {"time": f"2025-03-01T09:{n:02}:00Z"} | row for n, row in enumerate(given)]
    (folder / "calls").mkdir()
    (folder / "calls" / "a__b.jsonl").write_text("\n".join(map(json.dumps, timed)), "utf-8")
    return str(folder)


def test_a_rule_from_one_conversation_stops_a_call_in_the_next(tmp_path, capsys):
    main(["calls", "--out", str(tmp_path)])
    assert "| made-up/shop | 9 | 111 |" in capsys.readouterr().out
    said = (tmp_path / "made-up__shop.said.txt").read_text("utf-8")
    assert re.search(r"row 9, (.+\n)+  PreToolUse, stop:\n(.+\n)+.*uv add", said)
    stored = (tmp_path / "made-up__shop.stored.txt").read_text("utf-8")
    assert re.search(r"row 1, (.+\n)+    Never use `pip install`", stored)


def test_a_plain_run_counts_a_repeat_that_was_foretold_and_met_with_its_form(tmp_path, capsys):
    main(["calls", "--out", str(tmp_path)])
    printed = capsys.readouterr().out
    assert "| made-up/shop | 1 | 1 = 100% | 1 = 100% | 1 = 100% |" in printed
    assert re.search(r"\| made-up/shop \| 1 \| 1 \| 0 \| 0 \| 1\d\d \|", printed)
    found = (tmp_path / "made-up__shop.findings.txt").read_text("utf-8")
    assert re.match(r"## `pytest`.*\.venv/bin/pytest.*\nfailed at\nrow 4,", found)


def test_a_watcher_sees_the_files_and_the_clock_follow_the_rows(monkeypatch):
    seen = {}

    class Files(Watcher):
        def see(self, replay, row, answers):
            files = sorted(replay.checkout.root.glob("shop/*"))
            seen[row.number] = clock.now()[:16], "".join(f.read_text("utf-8") for f in files)

    monkeypatch.setitem(calls.FIGURES, "files", Files)
    main(["calls", "--calls-only", "--figures", "files"])
    assert seen[1] == ("2025-03-01T09:00", "def total(items):\n    return sum(items)\n")
    assert seen[13][0] == "2025-03-03T09:12"
    assert seen[13][1].endswith("round(sum(items), 2)\nimport httpx\nTIMEOUT = 5\n")


def test_a_path_that_a_tool_did_not_find_is_away_until_a_call_finds_it(tmp_path, monkeypatch):
    is_there = []

    class Files(Watcher):
        def see(self, replay, row, answers):
            is_there.append((replay.checkout.root / "old/a.py").exists())

    read = {"tool": "Read", "input": {"file_path": "<PROJECT>/old/a.py"}, "output": "1\tpass"}
    grep = {"tool": "Grep", "input": {"pattern": "x", "path": "old"}}
    missing = grep | {"failed": True, "output": "Path does not exist: old"}
    data = _data(tmp_path, [read, missing, grep | {"output": "No files found"}, read])
    monkeypatch.setitem(calls.FIGURES, "files", Files)
    main(["calls", "--data", data, "--calls-only", "--figures", "files"])
    assert is_there == [True, False, False, True]


def test_a_fault_in_a_hook_ends_the_run_and_names_its_row(monkeypatch):
    monkeypatch.setattr(moments, "respond", lambda *_: 1 / 0)
    with pytest.raises(SystemExit, match=r"(?s)ZeroDivisionError.*row 1 of made-up/shop"):
        main(["calls"])


def test_the_data_runs_no_command_and_writes_nothing_outside_the_scratch_folder(tmp_path, capsys):
    target = tmp_path / "outside"
    given = [
        ("Bash", {"command": f"touch {target}; git commit"}),
        ("Write", {"file_path": str(target), "content": "x"}),
        ("Write", {"file_path": f"<PROJECT>/{'../' * 20}{target}", "content": "x"}),
        ("apply_patch", {"text": f"*** Begin Patch\n*** Add File: {target}\n+x\n*** End Patch"}),
        ("Write", {"file_path": ".git/config", "content": "no configuration"}),
        ("Bash", {"command": "git commit"}),
    ]
    data = _data(tmp_path, [{"tool": tool, "input": each} for tool, each in given])
    main(["calls", "--data", data])
    assert "0 of 4 edits" in capsys.readouterr().out
    assert not target.exists()


def test_a_models_filed_reply_becomes_a_check_that_catches_a_labelled_breach(tmp_path, capsys):
    command = ["calls", "--calls-only", "--figures", "checks", "--replies", str(tmp_path / "filed")]
    main(command)
    assert "no reply yet" in capsys.readouterr().out
    [request] = (tmp_path / "filed").glob("*.request")
    check = {"rule": 1, "form": "pattern", "pattern": "^import httpx"}
    check |= {"example": "import httpx", "counter_example": "import json"}
    request.with_suffix(".reply").write_text(json.dumps({"checks": [check]}), "utf-8")

    main(command)

    assert "| made-up/shop | 2 | 1 | 1 | 1 | 1 | 0 | 0 | 1 |" in capsys.readouterr().out
    assert "row 10" in (tmp_path / "filed" / "made-up__shop.fired.txt").read_text("utf-8")


def _bash(folder, command, **fields):
    data = _data(folder, [{"tool": "Bash", "input": {"command": command}} | fields])
    return rows.read(rows.files(Path(data), None)["a/b"])[0]


@pytest.mark.parametrize(
    ("line", "command", "culprits", "is_named"),
    [
        ("`gh pr diff` was rejected with `--stat`.", "gh pr diff 4 --stat", ["stat"], True),
        ("`gh pr diff` was rejected with `--stat`.", "bd status --stat", ["stat"], False),
        ("`gh pr diff` was rejected with `--stat`.", "gh pr diff --stat; jq .", ["jq"], False),
        ("`old` does not exist.", "cat <PROJECT>/old/a.py", ["<PROJECT>/old/a.py"], True),
        ("`old` does not exist.", "cat older/a.py", ["older/a.py"], False),
        ("`pytest` is not found; `uv run pytest` worked.", "uv sync", ["uv"], False),
    ],
)
def test_a_line_foretells_only_a_call_whose_culprit_it_names(
    tmp_path, line, command, culprits, is_named
):
    assert told.names_culprit(line, _bash(tmp_path, command, culprits=culprits)) is is_named


@pytest.mark.parametrize(
    ("command", "fields", "is_contradicted"),
    [
        ("cd shop && pytest -q", {}, True),
        ("uv run pytest -q", {}, False),
        ("pytest -q || true", {}, False),
        ("pytest -q | tail", {"cause": "missing tool"}, False),
    ],
)
def test_only_a_pass_of_the_same_form_contradicts_a_line(
    tmp_path, command, fields, is_contradicted
):
    row = _bash(tmp_path, command, **fields)
    assert told.is_contradicted("`pytest` is not found.", row) is is_contradicted


def test_history_is_replayed_as_it_stood_when_each_conversation_began(tmp_path, capsys):
    (clone := tmp_path / "b").mkdir()
    Clone(clone).git("init", "--initial-branch=main")
    report = "Invoice totals differ from the ledger by a cent of rounding. Fix it."
    messages = {
        "2025-02-01": "fix: retry the upload\n\nThe mirror drops idle sockets, so we reconnect.",
        "2025-03-02": "fix: round invoice totals once\n\nRounding each line made invoice totals "
        "differ from the ledger by a cent, because the ledger rounds only the total.",
    }
    for day, message in messages.items():
        (clone / "totals.py").write_text(f"DAY = '{day}'\n", "utf-8")
        Clone(clone).git("add", "--all")
        person = ("-c", "user.name=A", "-c", "user.email=a@example.com")
        with mock.patch.dict(os.environ, GIT_COMMITTER_DATE=f"{day}T00:00:00Z"):
            Clone(clone).git(*person, "commit", f"--date={day}T00:00:00Z", "--message", message)
    asked = {"kind": "prompt", "input": report}
    data = _data(tmp_path, [asked, asked | {"conversation": 2, "time": "2025-03-03T09:00:00Z"}])
    main(["calls", "--data", data, "--figures", "history", "--out", str(tmp_path)])
    assert re.search(r"\| a/b \| 2 \| 2 \| 1 \| \d+ \(1\) \|", capsys.readouterr().out)
    notes = (tmp_path / "a__b.history.txt").read_text("utf-8")
    assert re.fullmatch(r"## row 2, .*\nprompt: Invoice(.*\n)+.*round invoice(.*\n)+", notes)


def test_the_cost_is_of_real_processes_that_a_server_answers(capsys):
    main(["calls", "--figures", "cost"])
    printed = capsys.readouterr().out
    assert re.search(r"\| The start of a session \| 3 \|.*× \| \d,\d{3} \|", printed)
    assert re.search(r"\| Most \| 1 \| 5 \| 11 \| [\d.]+ \| [\d,]{5,} \|", printed)
