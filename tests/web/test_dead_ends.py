"""Dead ends, failed calls and old versions in Chromium, held against the real hooks."""

import pytest

from tests.dead_ends.test_retry import CACHED, ERROR, PLAIN, fail
from tests.failed_calls.test_keeping import brief, learn, learn_path
from tests.support import Conversation, vecmory
from tests.web.support import REPORT, put, read, state, story
from tests.web.test_in_a_browser import browser, page, press, visit  # noqa: F401
from vecmory_mcp.dead_ends import keeping
from vecmory_mcp.dead_ends.evidence import Evidence
from vecmory_mcp.dead_ends.fingerprint import Change, Fingerprint
from vecmory_mcp.memory import curate
from vecmory_mcp.records import Draft
from vecmory_mcp.store import operations

# ruff: noqa: F811


@pytest.fixture
def is_blocked(project, workspace):
    """Of the dead end f1, in a new conversation."""
    fail(workspace, Change("prices.py", PLAIN, CACHED))
    (project / "prices.py").write_text(PLAIN, "utf-8")
    return lambda: Conversation(project).write(project / "prices.py", CACHED).denied


def edit(client, id, text):
    response = client.post(f"/memories/{id}/edit", data={"text": text, "paths": "prices.py"})
    assert response.status_code == 200
    return response.url.path.rpartition("/")[2]


def words(page):
    return " ".join(page.locator("main").inner_text().split())


def test_the_list_tells_what_a_dead_end_blocks_and_its_button_ends_that(page, link, is_blocked):
    assert is_blocked()
    page.goto(link)
    page.get_by_role("navigation", name="Main").get_by_role("link", name="Dead ends").click()
    for told in (ERROR, "Speed up checkout", "again in prices.py", "1 edit", "pytest then passes"):
        assert told in words(page)
    press(page, "Allow this change")
    assert "No dead ends" in words(page)
    assert not is_blocked()
    press(page, "Undo")
    assert is_blocked()


def test_a_dead_ends_page_has_the_words_of_the_stop(page, link, project, is_blocked):
    said = Conversation(project).write(project / "prices.py", CACHED).to_model
    visit(page, link, "memories/f1")
    shown = page.locator(".told pre").last.inner_text()
    assert ERROR in shown and shown in said


def test_from_an_old_stop_the_version_in_force_is_forgotten(page, link, client, is_blocked):
    assert is_blocked()
    edit(client, edit(client, "f1", "Do not cache prices."), "Cached prices go stale.")
    visit(page, link, "memories/f1")
    assert "The one in force is Cached prices go stale." in words(page)
    press(page, "Forget")
    assert "Forgot “Cached prices go stale.”" in words(page)
    assert "No version is in force" in words(page)
    assert not is_blocked()


@pytest.mark.parametrize("way", ["terminal", "old tab"])
def test_forgetting_an_earlier_wording_ends_the_block(client, workspace, is_blocked, way):
    new = edit(client, "f1", "Cached prices go stale.")
    if way == "terminal":
        assert new in vecmory("forget", "f1").output
    else:
        assert "Forgot “Cached prices go stale.”" in read(client.post("/memories/f1/forget"))
    assert (state(workspace, "f1"), state(workspace, new)) == ("superseded", "forgotten")
    assert not is_blocked()


def test_forgetting_a_reverted_edit_ends_the_wording_that_came_back(client, workspace, is_blocked):
    new = edit(client, "f1", "Cached prices go stale.")
    vecmory("revert", workspace.store().journal.about(new)[0].id)
    vecmory("forget", new)
    assert not is_blocked()


def test_an_edited_dead_end_that_was_forgotten_stays_out_if_it_fails_again(client, workspace):
    evidence = Evidence(Fingerprint.of([Change("prices.py", PLAIN, CACHED)]), ERROR)
    first = keeping.keep(workspace, workspace.actor, evidence, "")
    edit(client, first.id, "Cached prices go stale.")
    assert keeping.keep(workspace, workspace.actor, evidence, "") is None
    vecmory("forget", first.id)
    assert keeping.keep(workspace, workspace.actor, evidence, "") is None


def test_forgetting_what_was_replaced_spares_its_replacement_and_says_so(workspace):
    old, new = put(workspace, "We deploy on Fridays."), put(workspace, "We deploy on Mondays.")
    curate.link(workspace, workspace.actor, new, "supersedes", old)
    said = vecmory("forget", old).output
    assert f"stays in force as it was; `vecmory forget {new}` ends it" in said
    assert state(workspace, new) == "active"


def test_a_revert_or_purge_of_an_old_version_says_what_still_blocks(client, workspace, is_blocked):
    new = edit(client, "f1", "Cached prices go stale.")
    assert "not the version in force" in read(client.get("/memories/f1/purge"))
    entry = workspace.store().journal.about("f1")[0].id
    said = read(client.post("/revert", data={"entry": entry, "back": "/memories/f1"}))
    assert f'[{new}] "Cached prices go stale." stays in force' in said
    assert "no longer sees it" not in said
    assert is_blocked()


def test_a_link_from_an_earlier_wording_starts_at_the_one_in_force(client, workspace, is_blocked):
    new = edit(client, "f1", "Cached prices go stale.")
    fix = put(workspace, "Fetch them in one batch.", "fix")
    assert curate.link(workspace, workspace.actor, "f1", "followed_by", fix).source == new


def test_a_failed_call_shows_its_line_until_its_button_ends_it(page, link, project):
    learn(project, "pytezt")
    visit(page, link, "failed-calls")
    assert page.locator(".ends h2").inner_text() in brief(project).replace("`", "")
    page.locator(".ends h2 a").click()
    assert "In the brief Yes" in words(page)
    assert "once pytezt is installed" in words(page)
    press(page, "Stop saying this")
    assert "pytezt" not in brief(project)


def test_the_page_and_the_brief_agree_on_which_calls_are_told(page, link, project):
    learn_path(project)
    (project / "ci.yml").touch()
    for letter in "abcdefgh":
        learn(project, f"check-all-of-the-many-things-{letter}")
    visit(page, link, "failed-calls")
    assert "take the room" in words(page) and "has run its course" in words(page)
    rows = [row.inner_text() for row in page.locator(".ends > li").all()]
    said = brief(project).replace("`", "")
    assert ["very words" in row for row in rows] == [row.split("\n")[0] in said for row in rows]


def test_an_objection_to_a_plan_is_called_so(client, agent, project):
    story(agent)
    assert Conversation(project).plan("Cache stock levels in process memory.").denied
    assert "Objected to a report" not in read(client.get("/activity"))
    Conversation(project).report(REPORT)
    shown = read(client.get("/activity"))
    assert "Objected to a plan" in shown and "Objected to a report" in shown


def test_a_conversation_search_with_a_kind_finds_the_turn_and_says_why(client, chat):
    chat.prompt("Why is the invoice export slow?")
    shown = read(client.get("/search?q=invoice+export&mode=conversation&kind=fix"))
    assert "Why is the invoice export slow?" in shown and "Only memories have a kind" in shown


def test_on_a_phone_every_memory_of_a_wide_graph_is_in_view(page, link, workspace):
    id = put(workspace, "Checkout times out.", "problem")
    for number in range(4):
        curate.link(workspace, workspace.actor, id, "caused_by", put(workspace, f"Cause {number}."))
    page.set_viewport_size({"width": 360, "height": 700})
    visit(page, link, f"memories/{id}")
    boxes = [each.bounding_box() for each in page.locator(".graph").get_by_role("link").all()]
    assert len(boxes) == 5
    assert all(box["width"] > 200 and box["x"] + box["width"] <= 360 for box in boxes)


def test_commits_show_their_subject_apart_and_can_be_filtered_out(page, link, workspace):
    body = "The provider drops every connection that has been idle for more than\nfive minutes."
    paths = tuple(f"shop/part_{number}.py" for number in range(20))
    commit = Draft(f"Keep connections alive\n{body}", "fix", ref="0a1b2c3d4e5f", paths=paths)
    workspace.store().apply("import", workspace.actor, [operations.add(commit, "import")])
    put(workspace, "Prices are integer cents.")
    visit(page, link, "memories")
    page.get_by_role("link", name="Keep connections alive", exact=True).click()
    assert page.locator(".statement.long").inner_text() == body.replace("\n", " ")
    assert "12 more" in words(page) and paths[-1] not in words(page)
    visit(page, link, "memories")
    page.get_by_label("From").select_option("you")
    press(page, "Show")
    assert "Prices are" in words(page) and "Keep connections" not in words(page)
