"""The main flows in real Chromium."""

import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec

import pytest

from tests.support import Conversation, git, vecmory, vecmory_json
from tests.web.support import CAUSE, FAILURE, FIX, MARKUP, is_objected_to, put, state, story
from vecmory_mcp.dead_ends.evidence import Evidence
from vecmory_mcp.dead_ends.fingerprint import Fingerprint, Mark
from vecmory_mcp.memory import curate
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


def test_a_server_on_another_port_gets_nothing_that_opens_the_page(browser, link):
    received = []

    class Neighbour(BaseHTTPRequestHandler):
        def do_GET(self):
            received.append(str(self.headers))
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Neighbour) as server, browser.new_page() as page:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.goto(link)
        page.get_by_role("link", name="Journal").click()
        page.wait_for_url("**/journal")
        with page.expect_navigation():  # from our page, so that a referrer could go along
            page.evaluate(f"location = 'http://127.0.0.1:{server.server_port}/'")
        server.shutdown()
        assert page.context.cookies() == []
    assert received and "right" not in "".join(received)


def test_the_link_also_works_when_clicked_on_another_site(page, link):
    page.set_content(f'<a href="{link}">open</a>')
    page.get_by_role("link").click()
    page.wait_for_url(link)
    assert page.get_by_role("heading", level=1).inner_text() == "Is it worth keeping?"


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
    visit(page, link, "search")
    page.get_by_role("searchbox").fill("overselling")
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
        curate.link(workspace, workspace.actor, id, "caused_by", put(workspace, f"{number} {text}"))
    workspace.activity().record(Act("objection", [id], text, 1, "s", sentences={id: text}))
    page.set_viewport_size({"width": 380, "height": 700})
    page.goto(link)
    unlabelled = "fields => fields.filter(f => !f.labels.length && !f.ariaLabel).map(f => f.name)"
    for address in ("", "search?q=script", "memories", f"memories/{id}", "activity", "journal"):
        visit(page, link, address)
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


def visit(page, link, address):
    page.goto(f"{link.replace('?token=', '')}/{address}")


def send(page, form, button, **fields):
    page.get_by_text(form, exact=True).click()
    for name, value in fields.items():
        page.locator(f"[name={name}]").fill(value)
    press(page, button)


def in_force():
    return sorted(memory["text"] for memory in vecmory_json("list"))


def rows(page):
    return [" ".join(text.split()) for text in page.locator(".change").all_inner_texts()]


def banner(page):
    return page.locator(".banner").first.inner_text()


def import_tickets(project, count):
    numbers = range(1, count + 1)
    tickets = [{"number": n, "title": f"Export {n} hangs", "state": "CLOSED"} for n in numbers]
    tickets.append(
        {"number": 999, "title": "Stream", "body": "Fixes #1", "mergedAt": "2024-01-01T00:00:00Z"}
    )
    (project / "tickets.json").write_text(json.dumps(tickets), "utf-8")
    vecmory("import", "github", "tickets.json")


@pytest.mark.parametrize("is_edited", [False, True])
def test_each_memory_of_an_objection_is_dismissed_for_its_own_sentence(
    page, link, workspace, project, is_edited
):
    sentences = {
        put(workspace, "Use pnpm.", "correction", avoid="npm"): "I ran `npm install` first.",
        put(workspace, "Use uv.", "correction", avoid="pip"): "Then I ran `pip install flask`.",
    }
    report = " ".join(sentences.values())
    assert "objects" in Conversation(project).report(report).to_model
    for number, id in enumerate(list(sentences) if is_edited else []):
        visit(page, link, f"memories/{id}")
        send(page, "Edit", "Save as a new version", text=f"Use our package manager {number}.")
        sentences[page.locator("h1 code").inner_text()] = sentences.pop(id)
    visit(page, link, "activity")
    assert sorted(page.locator("blockquote").all_inner_texts()) == sorted(sentences.values())
    press(page, "Not relevant")
    press(page, "Not relevant")
    assert page.get_by_text("marked not relevant").count() == 2
    for id, sentence in sentences.items():
        assert workspace.store().sayings.dismissals(id) == [sentence]
    assert not Conversation(project).report(report).to_model


def test_reverting_the_first_of_two_edits_leaves_one_version(page, link, workspace):
    visit(page, link, f"memories/{put(workspace, 'Deploy on Mondays.')}")
    for day in ("Tuesdays", "Thursdays"):
        send(page, "Edit", "Save as a new version", text=f"Deploy on {day}.")
    visit(page, link, "journal")
    press(page, "Revert: Edited Deploy on Tuesdays")
    assert in_force() == ["Deploy on Thursdays."]
    assert rows(page)[0].startswith("Reverted an edit")
    assert rows(page)[1].startswith("Edited Deploy on Thursdays. It supersedes Deploy on Tuesdays.")
    assert rows(page)[2].endswith("reverted")


def test_an_edit_to_another_corrections_text_leaves_one_copy(page, link, workspace):
    put(workspace, "Use pnpm.", "correction")
    visit(page, link, f"memories/{put(workspace, 'Use yarn.', 'correction')}")
    send(page, "Edit", "Save as a new version", text="Use pnpm.")
    assert in_force() == ["Use pnpm."]
    press(page, "Undo")
    assert in_force() == ["Use pnpm.", "Use yarn."]


def test_undoing_the_revert_of_an_import_that_was_run_again_is_refused(browser, link, project):
    page = browser.new_page()  # the usual tab would count the refusal's status as a fault
    import_tickets(project, 3)
    before = in_force()
    visit(page, link, "journal")
    press(page, "Revert: Imported")
    press(page, "Revert all of it")
    import_tickets(project, 3)
    press(page, "Undo")
    assert banner(page).startswith("Nothing to undo")
    assert in_force() == before
    page.close()


def test_an_import_is_one_row_whose_revert_asks_first_and_can_be_undone(page, link, project):
    import_tickets(project, 210)  # more than one transaction holds
    visit(page, link, "journal")
    [row] = rows(page)
    assert row.startswith("Imported GitHub (tickets.json) Stored 211 memories and made 1 link.")
    press(page, "Revert: Imported")
    page.get_by_role("link", name="Keep it").click()
    assert len(in_force()) == 211
    press(page, "Revert: Imported")
    press(page, "Revert all of it")
    assert "took back 211 memories and removed 1 link" in banner(page)
    assert rows(page)[0].startswith("Reverted the import of GitHub (tickets.json)")
    assert rows(page)[1].endswith("reverted") and in_force() == []
    press(page, "Undo")
    assert rows(page)[2].endswith("Revert") and len(in_force()) == 211


@pytest.mark.parametrize("by_id", [False, True])
def test_superseding_keeps_the_key_and_the_guard_that_the_form_shows(
    page, link, workspace, chat, by_id
):
    old = put(workspace, "Use yarn.", "correction", key="installer", avoid="npm")
    fields = {"by": put(workspace, "Use pnpm.", "correction")} if by_id else {"text": "Use pnpm."}
    visit(page, link, f"memories/{old}")
    send(page, "Supersede", "Put it in" if by_id else "Supersede this memory", **fields)
    assert "key installer" in page.locator("article").inner_text()
    assert "Use pnpm." in chat.bash("npm install").to_model
    send(page, "Supersede", "Supersede this memory", text="Any installer will do.", avoid="")
    assert "It no longer stops “npm”." in banner(page)


def test_a_rule_is_tried_and_added_by_keyboard_alone(page, link, project, chat):
    (project / "web").mkdir()
    chat.bash("cd web && npm install", "PostToolUse")
    page.set_viewport_size({"width": 360, "height": 740})
    visit(page, link, "memories")

    def enter(name):
        tab_to(page, name)
        with page.expect_navigation():
            page.keyboard.press("Enter")

    enter("Add a memory")
    for name, typed in {"text": "In web/, use pnpm.", "avoid": "npm"}.items():
        for _ in range(20):
            if page.evaluate("document.activeElement.id") != name:
                page.keyboard.press("Tab")
        page.keyboard.type(typed)
    enter("Try it")
    assert "It would have stopped 1 of 1 command." in page.locator(".tried").inner_text()
    assert page.get_by_label("Files and folders").input_value() == "web/"
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert in_force() == []
    enter("Add this memory")
    assert "use pnpm" in chat.bash("cd web && npm test").to_model
    assert not chat.bash("npm ci").to_model


def test_the_graph_of_a_symptom_has_the_fix_of_its_cause(page, link, workspace):
    symptom, cause = put(workspace, FAILURE, "problem"), put(workspace, CAUSE)
    curate.link(workspace, workspace.actor, symptom, "caused_by", cause)
    curate.link(workspace, workspace.actor, cause, "followed_by", put(workspace, FIX, "fix"))
    visit(page, link, f"memories/{symptom}")
    assert page.locator(".graph").get_by_role("link", name=FIX).is_visible()
    assert page.locator(".graph text").all_text_contents() == ["caused", "fixed by"]


@pytest.mark.parametrize("button", ["Supersede this", "Save and accept", "Accept", "Dismiss"])
def test_a_double_click_does_its_work_once_and_shows_no_error(page, link, workspace, button):
    visit(page, link, f"memories/{put(workspace, 'Port 1.', state='candidate')}")
    if opener := {"Supersede this": "Supersede", "Save and accept": "Edit"}.get(button):
        page.get_by_role("link", name=opener, exact=True).click()
        page.get_by_label("Text", exact=True).fill("Port 2.")
    target = page.get_by_role("button", name=button).first
    # The first click arrives, and the browser drops its answer. A real one would race with it.
    action, fields = target.evaluate("b => [b.form.action, [...new FormData(b.form)]]")
    origin = {"Origin": link.partition("/?")[0]}
    assert page.request.post(action, form=dict(fields), headers=origin).ok
    press(page, button)
    assert page.get_by_role("alert").count() == 0
    assert len(vecmory_json("log")) == 2
    press(page, "Undo")
    assert in_force() == []


def test_a_dismissed_candidate_does_not_return_with_the_next_complaint(page, link, project):
    complaint = "why did you rename the config loader?"
    Conversation(project).prompt(complaint)
    page.goto(link)
    press(page, "Dismiss")
    Conversation(project).prompt(complaint)
    page.reload()
    assert page.get_by_role("button", name="Dismiss").count() == 0


def test_a_long_ticket_shows_code_as_code_and_leaves_the_graph_in_view(page, link, workspace):
    trace = "\n".join(f"  at step {number} <b>" for number in range(80))
    text = f"Export hangs\n\n```text\n{trace}\n```\nIn `export()`.\n~~~\nnever closed"
    id = put(workspace, text, "problem")
    curate.link(workspace, workspace.actor, id, "followed_by", put(workspace, FIX, "fix"))
    visit(page, link, f"memories/{id}")
    assert page.locator(".statement pre").all_text_contents() == [trace, "never closed"]
    assert page.locator(".graph").bounding_box()["y"] < page.viewport_size["height"] - 100
    for address in (f"memories/{id}", "memories", "journal"):
        visit(page, link, address)
        assert "```" not in page.locator("main").inner_text()


def test_an_id_in_capitals_is_found(page, link, workspace):
    id = put(workspace, "Use pnpm.", state="forgotten")
    [entry] = vecmory_json("log")
    for address in (f"memories/{id}", f"search?q={id}", f"revert?entry={entry['id']}"):
        visit(page, link, address[:-10] + address[-10:].upper())
        assert "Use pnpm." in page.locator("main").inner_text()


def test_a_stale_failure_is_found_and_shows_its_files_and_evidence(page, link, workspace, project):
    (project / "tax.py").write_text("rate = 19\n", encoding="utf-8")
    git(project, "init", "-q")
    git(project, "add", "tax.py")
    git(project, "commit", "-qm", "Add the rate")
    git(project, "mv", "tax.py", "vat.py")
    change = Fingerprint((Mark("tax.py", False, 7, 1),))
    evidence = Evidence(change, f"AssertionError: 3 != 4\n{MARKUP}", "Speed up the totals").encode()
    put(workspace, "Rounding early lost a cent.", "failure", paths=("tax.py",), evidence=evidence)
    put(workspace, "Prices are integer cents.")
    page.goto(link)
    page.get_by_role("link", name="Memories", exact=True).click()
    page.get_by_label("Only stale").check()
    press(page, "Show")
    listed = page.locator("main").inner_text()
    assert "tax.py is now vat.py" in listed
    assert "Prices" not in listed
    page.get_by_role("link", name="Rounding early").click()
    shown = page.get_by_role("region", name="A dead end").inner_text()
    assert "Speed up the totals" in shown
    assert f"AssertionError: 3 != 4\n{MARKUP}" in shown
    assert "tax.py" in page.get_by_role("region", name="Files").inner_text()
    assert "tax.py is now vat.py" in page.locator("article").inner_text()
