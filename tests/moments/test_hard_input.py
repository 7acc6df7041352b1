"""Secrets and the largest input, through every moment."""

import pytest

from vecmory_mcp import limits
from vecmory_mcp.search.searcher import Searcher

PICKLE = "Loading the index with pickle took 40 s."
KEY = "ghp_" + "a1B2c3" * 6


@pytest.fixture
def failure(memory):
    memory.remember("Never use npm.", "correction")
    memory.remember("Never edit vendor/.", "correction")
    return memory.remember(PICKLE, "failure")


def test_no_secret_or_private_passage_reaches_a_file(failure, data, project, chat):
    locked = "OperationalError: loading the index with pickle failed"
    said = [
        chat.prompt(f"Never log the token {KEY}. <private>Hi.\nAlways ask Zanzibar.</private>"),
        chat.bash(f"TOKEN={KEY} npm publish"),
        chat.bash(
            "x", "PostToolUseFailure", error=f"<private>\nerror Zanzibar\n</private>{locked}"
        ),
    ]
    assert all(each.to_model for each in said)
    dead_end = "I tried the Zanzibar pool, but it broke, so I reverted it."
    chat.report(f"Done. <private>So. {dead_end} Yes.</private>")
    chat.report("<private>So.\nI ran npm for Zanzibar.\n</private>")
    assert chat.report(f"I ran npm with {KEY}.").to_model
    files = [file for file in data.rglob("*") if file.is_file() and "models" not in file.parts]
    stored = b"".join(file.read_bytes() for file in files).lower()
    assert (KEY.lower().encode() in stored, b"zanzibar" in stored) == (False, False)


@pytest.mark.parametrize("unit", ["never a, ", '"a\n', "$(`", "cd a;npm i>b;", "<<a\n"])
def test_input_at_the_limit_is_answered_without_a_fault(failure, chat, unit):
    text = (unit * limits.QUERY)[: limits.QUERY]
    for said in (
        chat.prompt(text),
        chat.bash(text),
        chat.bash("x", "PostToolUseFailure", error=text),
        chat.report(text),
    ):
        assert "not working" not in said.to_person
        assert len(said.to_model) < 3_000


def test_a_huge_report_is_not_embedded_line_by_line_yet_one_line_counts(failure, chat, monkeypatch):
    embedded, embed = [], Searcher.embed
    monkeypatch.setattr(Searcher, "embed", lambda s, t: embedded.extend(t) or embed(s, t))
    lines = [f"- Renamed the column number {i} of the invoice table." for i in range(1_500)]
    lines.insert(700, "- The index is now loaded with pickle.")
    assert failure.id in chat.report("\n".join(lines)).to_model
    assert len(embedded) < 100


def test_a_private_passage_that_opens_in_a_clipped_middle_reaches_no_file(data, chat):
    text = "Add a footer.\n" * 4_300 + "<private>" + "Zanzibar is next.\n" * 3_400 + "</private>"
    chat.prompt(text)
    chat.report(text)
    files = [file for file in data.rglob("*") if file.is_file() and "models" not in file.parts]
    stored = b"".join(file.read_bytes() for file in files).lower()
    assert (b"footer" in stored, b"zanzibar" in stored) == (True, False)
