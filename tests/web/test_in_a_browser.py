"""The main flows in real Chromium."""

import os
import shutil
from importlib.util import find_spec

import pytest

from tests.web.support import CAUSE, FAILURE, FIX, MARKUP, is_objected_to, put, state, story
from vecmory_mcp.memory import linking
from vecmory_mcp.store.activity import Act

_NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")
_OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="module")
def browser():
    executable = next(filter(None, map(shutil.which, _NAMES)), None)
    if not (executable and find_spec("playwright")):
        give_up = pytest.fail if os.environ.get("REQUIRE_ALL_TESTS") else pytest.skip
        give_up("needs Chromium on PATH and the `browser` extra")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=_OFFLINE)


@pytest.fixture
def page(browser, link):
    """A tab that must end with no console error, no dialog and no request to another host."""
    page, faults, own = browser.new_page(), [], link.partition("?")[0]
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    yield page
    page.close()
    assert not faults


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).first.click()


def tab_to(page, name):
    focused = "document.activeElement.ariaLabel || document.activeElement.textContent"
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate(focused).startswith(name):
            assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
            return
    pytest.fail(f"the keyboard does not reach {name}")


def test_the_token_leaves_the_address_and_scripts_cannot_read_it(page, link):
    page.goto(link)
    assert page.url == link.partition("?")[0]
    assert page.evaluate("document.cookie") == ""


def test_the_link_also_works_when_clicked_on_another_site(page, link):
    page.set_content(f'<a href="{link}">open</a>')
    page.get_by_role("link").click()
    page.wait_for_url(link.partition("?")[0])
    assert page.get_by_role("heading", level=1).inner_text() == "What your agent knows"


def test_a_candidate_is_accepted_and_taken_back_by_keyboard_alone(page, link, workspace):
    id = put(workspace, "Use pnpm.", "correction", state="candidate")
    page.goto(link)
    tab_to(page, "Skip to content")
    page.keyboard.press("Enter")
    for button, expected in (("Accept", "active"), ("Undo", "candidate")):
        tab_to(page, button)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        assert state(workspace, id) == expected


def test_a_person_searches_walks_the_graph_edits_forgets_and_reverts(page, link, agent):
    _, cause, _ = story(agent)
    page.goto(link)
    page.get_by_label("Search memories").fill("overselling")
    press(page, "Search")
    page.get_by_label("Causal").check()
    press(page, "Search")
    page.get_by_role("link", name=FIX).click()
    page.locator(".graph").get_by_role("link", name=CAUSE).click()
    page.wait_for_url(f"**/{cause}")
    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("Text", exact=True).fill("Servers do not share a cache.")
    press(page, "Save as a new version")
    new = page.locator("h1 code").inner_text()
    assert (state(agent, cause), state(agent, new)) == ("superseded", "active")
    assert FAILURE in page.locator(".graph").inner_text()
    press(page, "Forget")
    assert state(agent, new) == "forgotten"
    press(page, "Revert: Forgotten")
    assert state(agent, new) == "active"


def test_not_relevant_on_the_overview_silences_the_objection(page, link, agent, project):
    story(agent)
    assert is_objected_to(project)
    page.goto(link)
    press(page, "Not relevant")
    assert not is_objected_to(project)


def test_awkward_text_fits_a_narrow_window_and_every_field_has_a_label(page, link, workspace):
    text = f"{MARKUP} {'unbroken' * 40}"
    id = put(workspace, text, "correction", said=120, avoid="x" * 200, ref="y" * 200)
    put(workspace, text, state="candidate")
    for number in range(4):
        linking.link(
            workspace, workspace.actor, id, "caused_by", put(workspace, f"{number} {text}")
        )
    workspace.activity().record(Act("objection", [id], text, 1, "s"))
    page.set_viewport_size({"width": 380, "height": 700})
    page.goto(link)
    unlabelled = "fields => fields.filter(f => !f.labels.length && !f.ariaLabel).map(f => f.name)"
    for address in ("", "search?q=script", "memories", f"memories/{id}", "activity", "journal"):
        page.goto(link.partition("?")[0] + address)
        for summary in page.locator("summary").all():
            summary.click()
        assert page.evaluate("document.documentElement.scrollWidth") <= 380, address
        fields = page.locator("input:not([type=hidden]), select, textarea")
        assert fields.evaluate_all(unlabelled) == [], address


def test_the_page_follows_the_light_or_dark_setting(page, link):
    page.goto(link)
    for scheme, is_dark in (("light", False), ("dark", True)):
        page.emulate_media(color_scheme=scheme)
        colour = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        assert (int(colour.removeprefix("rgb(").partition(",")[0]) < 128) == is_dark
