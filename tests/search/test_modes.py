import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import store, texts
from vecmory_mcp import VecmoryError
from vecmory_mcp.records import MODES

NOTES = [
    "The nightly backup runs at four in the morning.",
    "Invoices are rendered to PDF with a headless browser.",
    "ADR-016 chose Postgres for the ledger.",
    "ADR-061 chose Redis for rate limits.",
    "The parser lives in src/a.py.",
    "The lexer lives in src/b.py.",
    "Error E0308 means mismatched types.",
    "La configuración se lee al arrancar.",
    "認証トークンの設定は環境変数から読み込む",
    "We don't vendor dependencies.",
]


@pytest.fixture
def notes(workspace):
    return store(workspace, *NOTES)


@pytest.fixture
def chain(memory, notes):
    """A symptom, its cause, the cause's cause, and the fix for that."""
    symptom = memory.remember("Checkout page times out for large carts.", "problem")
    cause = memory.remember("Each line item triggers its own query.", "problem")
    root = memory.remember("Lazy loading is the ORM's default.", "problem")
    fix = memory.remember("Prefetch relations in the repository layer.", "fix")
    memory.link(symptom.id, "caused_by", cause.id)
    memory.link(cause.id, "caused_by", root.id)
    memory.link(root.id, "followed_by", fix.id)
    return symptom, cause, root, fix


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("when is data archived for safety?", 0),
        ("ADR-016", 2),
        ("adr-061", 3),
        ("src/a.py", 4),
        ("b.py", 5),
        ('Traceback:\n  File "x.py", line 1\nerror[E0308]: expected "u8"', 6),
        ("configuracion", 7),
        ("設定", 8),
        ("don't vendor", 9),
    ],
)
def test_precise_recall_finds_by_meaning_identifier_accent_and_cjk(memory, notes, query, expected):
    assert memory.recall(query)[0].text == NOTES[expected]


@pytest.mark.parametrize("query", ["don't", "NOT", '"', "a -b", "x:y*", "(", "\0", "\ud800"])
def test_no_query_is_syntax(memory, notes, query):
    assert len(memory.recall(query, k=3)) == 3


def test_any_text_is_a_query_in_any_mode(memory, chain):
    @given(st.text(), st.sampled_from(MODES))
    def check(query, mode):
        hits = memory.recall(query, mode, 4)
        assert len({hit.id for hit in hits}) == len(hits) <= 4
        assert [hit.score for hit in hits] == pytest.approx(sorted(h.score for h in hits)[::-1])

    check()


def test_causal_recall_walks_several_hops_and_shows_the_path(memory, chain):
    hits = memory.recall("big baskets make the checkout hang", "causal")
    assert [hit.id for hit in hits] == [each.id for each in chain[1:]]
    assert [step.memory.id for step in hits[-1].path] == [each.id for each in chain]
    assert [step.relation for step in hits[-1].path[1:]] == [*["caused_by"] * 2, "followed_by"]


def test_causal_recall_ignores_similarity_and_survives_a_cycle(memory, notes, chain):
    memory.link(chain[0].id, "similar_to", notes[0].id)
    memory.link(chain[3].id, "followed_by", chain[0].id)
    found = {hit.id for hit in memory.recall("checkout timeout", "causal", 20)}
    assert {each.id for each in chain[1:]} <= found <= {each.id for each in chain}


@pytest.mark.parametrize("mode", ["precise", "broad", "cosine"])
def test_a_hit_brings_its_direct_cause_and_fix(memory, chain, mode):
    hits = {hit.id: hit for hit in memory.recall("lazy loading, checkout timeout", mode, 6)}
    assert texts(hits[chain[0].id].causes) == [chain[1].text]
    assert texts(hits[chain[2].id].fixes) == [chain[3].text]


def test_broad_recall_reaches_what_is_linked_but_unlike_the_query(memory, notes):
    topic = memory.remember("Search ranking is tuned for short queries.")
    unlike = memory.remember("Marmalade stays in the left cupboard.")
    memory.link(topic.id, "caused_by", unlike.id)
    assert unlike.id not in [hit.id for hit in memory.recall("search ranking", k=2)]
    assert [hit.id for hit in memory.recall("search ranking", "broad", 2)] == [topic.id, unlike.id]


def test_links_and_use_never_change_a_precise_ranking(memory, notes):
    before = [(hit.id, hit.score) for hit in memory.recall("where is the parser?", k=10)]
    for note in notes[1:]:
        memory.link(note.id, "caused_by", notes[0].id)
        memory.recall("nightly backup")
    assert [(hit.id, hit.score) for hit in memory.recall("where is the parser?", k=10)] == before


def test_both_scopes_are_ranked_as_one(memory, notes):
    mine = memory.remember("I review diffs in a side-by-side view.", scope="user")
    assert memory.recall("how should diffs be shown?")[0].id == mine.id
    assert memory.recall("the backup diffs at night")[0].text == NOTES[0]


def test_live_memories_are_found_under_any_number_of_forgotten_ones(memory, workspace):
    live = store(workspace, *NOTES[:5])
    for dead in store(workspace, *(f"Flaky websocket reconnect, case {i}." for i in range(150))):
        memory.forget(dead.id)
    assert {h.id for h in memory.recall("flaky websocket reconnect")} == {m.id for m in live}


def test_recall_can_be_held_to_one_kind(memory, chain):
    assert texts(memory.recall("checkout timeout", kind="fix")) == [chain[3].text]


@pytest.mark.parametrize("arguments", [{"mode": "fuzzy"}, {"k": 0}, {"kind": "rumour"}])
def test_a_bad_argument_is_named(memory, arguments):
    with pytest.raises(VecmoryError, match=f"^{next(iter(arguments))} must be"):
        memory.recall("anything", **arguments)
