import pytest

from tests.support import add
from tests.web.support import CAUSE, FAILURE, FIX, MARKUP, REPORT, put, read, story
from vecmory_mcp.embedding.model import Model
from vecmory_mcp.memory import curate
from vecmory_mcp.memory.purge import purge
from vecmory_mcp.records import MEMORY_MODES, Draft
from vecmory_mcp.store.activity import Act

LISTS = ("/", "/search", "/memories", "/activity", "/journal")


@pytest.mark.parametrize(
    ("address", "hint"),
    [
        ("/", "vecmory install"),
        ("/search", "Five ways to look"),
        ("/search?q=anything", "Nothing found"),
        ("/search?q=anything&mode=causal", "Try a precise search"),
        ("/memories", "vecmory remember"),
        ("/memories?state=forgotten", "Choose other filters"),
        ("/activity?kind=stop", "No calls stopped on record"),
        ("/journal", "No changes on record"),
    ],
)
def test_an_empty_page_says_what_to_do(client, address, hint):
    assert hint in read(client.get(address))


@pytest.mark.parametrize("address", ["/", "/memories?kind=correction"])
def test_corrections_of_both_scopes_come_by_repeats(client, workspace, address):
    put(workspace, "Thrice.", "correction", said=3)
    put(workspace, "Five times.", "correction", said=5, scope="user")
    put(workspace, "Once.", "correction", said=1)
    page = read(client.get(address))
    assert page.index("5× Five times.") < page.index("3× Thrice.") < page.index("1× Once.")


def test_a_guard_is_said_to_stop_only_what_it_can(client, workspace):
    add(workspace, Draft("Use pnpm.", "correction", avoid="$ yarn add"))
    add(workspace, Draft("Add no trailers.", "correction", avoid="Co-Authored-By"))
    page = read(client.get("/memories"))
    assert "stops yarn add" in page
    assert "unusable guard Co-Authored-By" in page


def test_the_activity_shows_what_the_hooks_did_and_what_set_them_off(
    client, agent, workspace, chat
):
    story(agent)
    put(workspace, "Use pnpm.", "correction", avoid="npm")
    chat.prompt("Why did caching stock levels in memory make us oversell?")
    chat.bash("npm install left-pad")
    chat.report(REPORT)
    page = read(client.get("/activity"))
    for trigger in (REPORT, "npm install left-pad", "make us oversell?"):
        assert trigger in page
    assert "left-pad" not in read(client.get("/activity?kind=objection"))


@pytest.mark.parametrize("mode", MEMORY_MODES)
def test_every_mode_says_why_a_hit_ranked(client, agent, mode):
    story(agent)
    page = read(client.get("/search", params={"q": "oversell cached stock", "mode": mode}))
    hits = page.partition("best first")[2]
    reason = {"causal": "start of path", "broad": "neighbourhood"}.get(mode, "meaning")
    assert FIX in hits and f" {reason} " in hits and "A hook would speak" in hits
    assert (f"Reached from{FAILURE}" in hits) == (mode == "causal")


def test_a_search_for_an_id_finds_even_a_forgotten_memory(client, workspace):
    curate.forget(workspace, workspace.actor, id := put(workspace, "Prices are cents."))
    assert "Prices are cents." in read(client.get(f"/search?q={id}"))


def test_without_a_model_search_works_by_keyword_and_says_so(client, workspace, no_model):
    put(workspace, "Prices are cents.")
    page = read(client.get("/search?q=prices"))
    assert "Prices are cents." in page and "keyword only" in page


def test_only_a_search_loads_the_model(client, agent, monkeypatch):
    failure, *_ = story(agent)
    loads, load = [], Model.embedder
    monkeypatch.setattr(Model, "embedder", lambda *a, **k: loads.append(1) or load(*a, **k))
    for address in (*LISTS, f"/memories/{failure}"):
        read(client.get(address))
    assert not loads
    read(client.get("/search?q=stock"))
    assert loads


def test_a_memory_s_page_has_its_history_and_links(client, agent):
    failure, *_ = story(agent)
    page = read(client.get(f"/memories/{failure}"))
    assert "Remembered by an agent through a tool" in page and "session earlier" in page
    assert f"Caused by {CAUSE}" in page


def test_pages_of_a_long_list_hold_each_memory_once(client, workspace):
    ids = [put(workspace, f"Note {number}.") for number in range(60)]
    first, second = (client.get(f"/memories?kind=fact&page={n}").text for n in (1, 2))
    assert all((id in first) != (id in second) for id in ids)
    assert "/memories?kind=fact&amp;page=2" in first and 'rel="next"' not in second


def test_stored_text_stays_text_on_every_page(client, workspace):
    labels = {"ref": MARKUP, "avoid": MARKUP, "unless": MARKUP, "key": MARKUP, "session": MARKUP}
    id = put(workspace, MARKUP, "correction", said=2, **labels)
    curate.link(workspace, workspace.actor, id, "caused_by", put(workspace, f"{MARKUP} too"))
    put(workspace, MARKUP, "failure", state="candidate")
    workspace.activity().record(Act("objection", [id], MARKUP, 1, MARKUP, sentences={id: MARKUP}))
    fields = {"q": MARKUP, "session": MARKUP}
    responses = [client.get(address, params=fields) for address in (*LISTS, f"/memories/{id}")]
    responses.append(client.post(f"/memories/{id}/edit", data={"text": MARKUP, "unless": MARKUP}))
    responses.append(client.post("/revert", data={"entry": f"{MARKUP}?"}))
    responses.append(client.post(f"/memories/{id}/forget"))
    for response in responses:
        assert "&lt;script&gt;" in response.text
        assert not any(tag in response.text for tag in ("<script", "<img src=x", "<i>"))


def test_a_purged_memory_shows_no_text_and_offers_no_edit(client, workspace):
    id = put(workspace, "The vault is behind the painting.", "failure")
    workspace.activity().record(
        Act("objection", [id], "Opened the vault.", 1, "s", sentences={id: "Opened the vault."})
    )
    purge(workspace, workspace.actor, id)
    for address in (*LISTS, "/memories?state=purged", f"/memories/{id}"):
        assert "vault" not in (page := read(client.get(address)))
    assert "erased for good" in page and "Edit" not in page


@pytest.mark.parametrize(
    ("address", "status", "reason"),
    [
        ("/memories/nothing", 404, "no memory with that id"),
        ("/static/none.css", 404, "no page"),
        ("/search?q=a&mode=fuzzy", 400, "Mode must be one of"),
        ("/memories?state=x", 400, "State must be one of"),
        ("/journal?page=0", 400, "whole number"),
        (f"/activity?page={'9' * 30}", 400, "whole number"),
    ],
)
def test_a_bad_address_gets_a_reason(client, address, status, reason):
    assert reason in read(client.get(address), status)


def test_a_damaged_store_gets_a_page_that_names_the_doctor(client, workspace):
    workspace.folder("project").mkdir(parents=True, exist_ok=True)
    (workspace.folder("project") / "memory.db").write_bytes(b"not a database" * 100)
    assert "vecmory doctor" in read(client.get("/"), 503)


def test_a_memorys_page_explains_its_check_as_text(client, workspace):
    (id,) = add(workspace, Draft("No scripts.", "correction", avoid_pattern="`<script>"))

    page = client.get(f"/memories/{id}")

    assert "the agent gets a note" in read(page) and "You wrote it" in read(page)
    assert "<script>" not in page.text
