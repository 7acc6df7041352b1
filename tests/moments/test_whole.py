import pytest

from tests.support import store, vecmory
from tests.talking import talk
from vecmory_mcp import render
from vecmory_mcp.records import Actor
from vecmory_mcp.server.tools import TOOLS


def decision(subject, sentences):
    reasons = " ".join(f"Reason {number} is in the ledger." for number in range(sentences))
    return f"Invoice totals are rounded half to even {subject}.\n{reasons} That is all."


def over_mcp(workspace, query, **options):
    return TOOLS["recall"].run(workspace, Actor("agent", "mcp"), query=query, **options)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("It is set in app.py now. See e.g. the long manual of it.", "It is set in app.py now."),
        ("A title with no stop\n\nAnd a body that goes on and on.", "A title with no stop"),
        ("No end to this sentence, which wraps\nand goes on and on", "No end to this sentence,…"),
        ("合計は一度だけ丸めることにした。" + "あ" * 40, "合計は一度だけ丸めることにした。"),
        ("x" * 50, "x" * 39 + "…"),
    ],
)
def test_a_text_is_cut_at_a_sentence_where_it_has_one(text, kept):
    assert render.opening(text, 40) == kept


def test_a_prompt_brings_one_whole_and_names_the_other(workspace, chat):
    both = store(workspace, decision("in the shop", 40), decision("at the till", 40))
    said = chat.prompt("How are invoice totals rounded in the ledger, half to even?").to_model
    assert sum(render.one_line(memory.text) in said for memory in both) == 1
    assert all(memory.id in said for memory in both) and "for the rest" not in said


def test_what_must_be_cut_can_be_read_whole_by_its_id(workspace, chat):
    [memory] = store(workspace, decision("in the shop", 90))
    said = chat.prompt("How are invoice totals rounded in the shop, half to even?").to_model
    assert f"ledger. [… `recall` {memory.id} for the rest]" in said and len(said) < 2_100
    store(workspace, "The shop opens at nine.")
    assert render.one_line(memory.text) in over_mcp(workspace, f"[{memory.id}]", mode="causal")
    assert render.one_line(memory.text) in vecmory("recall", memory.id.upper()).output
    vecmory("forget", memory.id)
    assert over_mcp(workspace, memory.id) == "No memories found."


def test_a_turn_is_read_whole_by_its_id(project, workspace):
    report = render.one_line(decision("in the shop", 80))
    talk(project, "Round the totals.", report)
    assert "`recall` turn-1 for the rest" in over_mcp(workspace, "totals", mode="conversation")
    assert report in over_mcp(workspace, "turn-1") and report in vecmory("recall", "turn-1").output
    assert over_mcp(workspace, "turn-" + "9" * 30) == "No memories found."
