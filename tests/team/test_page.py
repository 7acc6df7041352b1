"""Bo uses the review page in Chromium. What counts is what Ana then has."""

import socket
import threading
from contextlib import closing

import pytest

from tests.team.clones import in_turn
from tests.web.support import MARKUP
from tests.web.test_in_a_browser import browser  # noqa: F401
from vecmory_mcp.dead_ends import keeping
from vecmory_mcp.dead_ends.evidence import Evidence
from vecmory_mcp.dead_ends.fingerprint import Fingerprint, Mark
from vecmory_mcp.errors import InputError
from vecmory_mcp.memory import curate, purge, remember
from vecmory_mcp.records import Actor, Draft
from vecmory_mcp.store import operations
from vecmory_mcp.store.activity import Act
from vecmory_mcp.team import membership, progress, proposals, sharing
from vecmory_mcp.team.membership import Membership
from vecmory_mcp.web import serving
from vecmory_mcp.web.guard import ADDRESS, Guard
from vecmory_mcp.web.site import Site

RULE = "Use pnpm in this repository, never npm."
OTHER_RULE = "Run the migrations check before you commit."
FACT = "Prices are stored as integer cents."
NEW_FACT = "Prices are stored as integer thousandths of a euro."
QUESTION = "This reaches your team"


class Tab:
    def __init__(self, page, root, site):
        self.page, self.root, self.site = page, root, site

    def open(self, address):
        self.page.goto(self.root + address)
        return self.text

    def show(self, memory):
        return self.open(f"/memories/{memory.id}")

    def press(self, name):
        with self.page.expect_navigation():
            self.page.get_by_role("button", name=name).first.click()
        return self.text

    def write(self, memory, how, text):
        self.show(memory)
        self.page.get_by_role("link", name=how).first.click()
        self.page.locator("textarea[name=text]").fill(text)
        with self.page.expect_navigation():
            self.page.locator("form.editor button.primary").first.click()
        return self.text

    @property
    def text(self):
        return " ".join(self.page.locator("body").inner_text().split())


@pytest.fixture
def through():
    return "git"


both = pytest.mark.parametrize("through", ["git", "postgres"])


@pytest.fixture
def people(request, team, through):
    target = "git" if through == "git" else request.getfixturevalue("postgres").url()
    found = [team.person(name, joins=False) for name in ("Ana", "Bo")]
    for person in found:
        planned = membership.plan(person, "git") if through == "git" else Membership(target, "shop")
        membership.join(person, planned)
    return found


@pytest.fixture
def ana(people):
    return people[0]


@pytest.fixture
def bo(people):
    return people[1]


@pytest.fixture
def tab(browser, bo, monkeypatch):  # noqa: F811
    monkeypatch.setenv("VECMORY_HOME", str(bo.home))
    with closing(Site(bo.project.root)) as site, socket.create_server((ADDRESS, 0)) as listener:
        port = listener.getsockname()[1]
        server = serving.server(Guard(site.app, port, "right"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        with closing(browser.new_page()) as page:
            page.set_default_timeout(20_000)
            yield Tab(page, f"http://{ADDRESS}:{port}/right", site)
        server.should_exit = True
        thread.join()
        site.syncer.wait(60)


@pytest.fixture
def ana_then(tab, ana):
    """What Ana knows once the page's own sync has ended. Nothing else sends Bo's changes."""

    def knows():
        tab.site.syncer.wait(60)
        ana.syncs()
        return ana.knows()

    return knows


def captured(person, text, kind="correction", **options):
    request = remember.Request.checked(text, kind, **options)
    return remember.remember(person, Actor("human", "hook"), [request])[0].memory


@both
def test_sharing_sends_what_was_shown_and_no_more(tab, ana, bo, ana_then):
    rule, secret = captured(bo, RULE), captured(bo, "Do not mention the takeover in commits.")
    change = Fingerprint((Mark("form.py", False, 7, 1),))
    evidence = Evidence(change, 'KeyError: "id"', "Rename the label", command="pytest -q")
    keeping.keep(bo, Actor("agent", "hook"), evidence, "")
    captured(bo, MARKUP, "fact")
    reworded = captured(bo, OTHER_RULE)

    assert "Rename the label" not in tab.open("/team")
    shown = tab.page.locator("blockquote.leaving").all_inner_texts()
    tab.press(f"Keep private: {secret.text}")
    tab.press(f"Share: {rule.text}")
    assert ana_then() == [RULE]

    captured(bo, "The staging database is reset on Mondays.", "fact")
    captured(bo, OTHER_RULE, requires="make check-unseen")
    assert "changed since you read the page: 1 memory" in tab.press("Share all 3 shown")

    assert ana_then() == sorted(set(shown) - {secret.text, reworded.text})
    assert MARKUP in ana.knows()
    assert bo.memory(secret.id).private
    assert len(sharing.waiting(bo)) == 2


@both
def test_dropping_a_rule_is_for_oneself_and_proposing_asks_first(tab, ana, bo, ana_then):
    rule = ana.learns(RULE, "correction")
    in_turn(ana, bo)

    tab.show(rule)
    assert "for you alone" in tab.press("Drop for me")
    assert (bo.knows(), ana_then(), proposals.unanswered(ana.store())) == ([], [RULE], [])

    assert RULE in tab.open("/team")
    assert RULE not in tab.press("Take back").partition("Rules you dropped")[2]
    assert bo.knows() == [RULE]

    tab.show(rule)
    assert "Ana gets a proposal to end" in tab.press("Propose to drop for all")
    assert bo.knows() == [RULE]
    tab.press("Go ahead")
    assert (bo.knows(), ana_then()) == ([], [RULE])
    [proposal] = proposals.unanswered(ana.store())
    assert (proposal.author, proposal.ends_it) == ("Bo", True)


def test_the_overview_drops_a_teammates_noisy_rule_for_oneself_alone(tab, ana, bo, ana_then):
    rule = ana.learns(RULE, "correction")
    in_turn(ana, bo)
    report = "I installed the package with npm."
    bo.activity().record(Act("objection", [rule.id], report, 9, "s", sentences={rule.id: report}))

    tab.open("/")
    tab.press("Not relevant")
    assert "for you alone" in tab.press(f"Drop for me: {RULE}")
    assert (bo.knows(), ana_then(), proposals.unanswered(ana.store())) == ([], [RULE], [])

    tab.press("Undo")
    assert (bo.knows(), ana_then()) == ([RULE], [RULE])


@both
def test_a_proposal_holds_for_all_only_when_accepted(tab, ana, bo, ana_then, team):
    rule, other = bo.learns(RULE, "correction"), bo.learns(OTHER_RULE, "correction")
    in_turn(bo, ana)
    better = "Run `make migrations-check` before every commit."
    curate.forget(ana, ana.actor, rule.id, for_all=True)
    ana.learns(better, "correction", supersedes=other.id, requires="make migrations-check")
    in_turn(ana, bo)

    assert "Must pass make migrations-check" in tab.open("/team")
    assert QUESTION not in tab.press(f"Decline: {RULE}")
    assert f"For the whole team, your rule {OTHER_RULE} is replaced by" in tab.press("Accept")
    assert bo.knows() == sorted([RULE, OTHER_RULE])
    assert "No proposal waits" in tab.press("Go ahead")

    assert ana_then() == [better]
    assert bo.knows() == sorted([RULE, better])
    cy = team.person("Cy", joins=False)
    membership.join(cy, membership.current(bo))
    cy.syncs()
    assert cy.knows() == bo.knows()


@both
def test_forgetting_undoing_and_reverting_each_ask_first(tab, ana, bo, ana_then):
    fact = ana.learns(FACT)
    in_turn(ana, bo)

    tab.show(fact)
    assert f"For the whole team, Ana’s fact {FACT} ends" in tab.press("Forget")
    bo.syncs()
    assert bo.knows() == ana_then() == [FACT]
    tab.press("Go ahead")
    assert ana_then() == []

    assert f"{FACT} holds again" in tab.press("Undo")
    tab.press("Go ahead")
    assert ana_then() == [FACT]

    tab.open("/journal")
    assert f"{FACT} ends" in tab.press("Revert: Remembered")
    tab.press("Go ahead")
    assert ana_then() == []


@both
def test_a_purge_says_what_it_does_to_the_others(tab, ana, bo, ana_then):
    theirs, own, unshared = ana.learns(FACT), bo.learns(OTHER_RULE), captured(bo, RULE)
    in_turn(ana, bo, ana)

    assert "teammate" not in tab.open(f"/memories/{unshared.id}/purge")
    assert "Erased" in tab.press("Erase for good")
    assert "erased on every teammate’s machine" in tab.open(f"/memories/{own.id}/purge")
    assert bo.memory(own.id).text == OTHER_RULE
    tab.press("Erase for good")
    assert ana_then() == [FACT]
    assert ana.memory(own.id).text == ""

    assert "Ana is asked whether to erase it" in tab.open(f"/memories/{theirs.id}/purge")
    tab.press("Erase for good")
    assert ana_then() == []
    assert ana.memory(theirs.id).text == FACT


@both
def test_adding_editing_and_superseding_each_ask_first(tab, ana, bo, ana_then):
    rule = ana.learns(OTHER_RULE, "correction")
    in_turn(ana, bo)

    tab.open("/add")
    tab.page.locator("textarea[name=text]").fill(FACT)
    tab.page.locator("form.editor button.primary").click()
    assert f"Your teammates get these words, under your name. {FACT}" in tab.text
    tab.press("Back to the form")
    assert tab.page.locator("textarea[name=text]").input_value() == FACT
    assert bo.knows() == [OTHER_RULE]
    tab.page.locator("form.editor button.primary").click()
    tab.press("Go ahead")
    assert ana_then() == [FACT, OTHER_RULE]

    fact = bo.store().memories.by_text(FACT)[0]
    assert f"{FACT} is replaced by {NEW_FACT}" in tab.write(fact, "Supersede", NEW_FACT)
    tab.press("Go ahead")
    assert ana_then() == [NEW_FACT, OTHER_RULE]

    better = "Run the migrations check before every commit."
    assert "Ana gets a proposal to replace" in tab.write(rule, "Edit", better)
    tab.press("Go ahead")
    assert ana_then() == [NEW_FACT, OTHER_RULE]
    assert [each.heir.text for each in proposals.unanswered(ana.store())] == [better]


def test_what_stays_on_this_machine_asks_nothing_and_sends_nothing(tab, ana, bo, ana_then):
    shared = ana.learns("Caching stock levels in process memory oversold items.", "failure")
    private, waiting = bo.learns(FACT, private=True), captured(bo, RULE)
    own = bo.learns("I like short commit messages.", scope="user")
    in_turn(ana, bo)
    said = "Stock levels are cached now."
    bo.activity().record(Act("objection", [shared.id], said, 1, "s", sentences={shared.id: said}))
    before = ana.parcels()

    assert QUESTION not in tab.write(private, "Edit", NEW_FACT)
    assert QUESTION not in tab.press("Undo")
    for memory in (private, waiting, own):
        tab.show(memory)
        assert "Forgot" in tab.press("Forget")
    tab.open("/activity")
    assert "will not object" in tab.press("Not relevant")

    assert ana_then() == [shared.text]
    assert ana.parcels() == before


def test_a_teammates_purge_of_ones_own_memory_can_be_reverted_from_the_journal(tab, ana, bo, team):
    fact, cy = bo.learns(FACT), team.person("Cy")
    in_turn(bo, ana)
    purge.purge(ana, ana.actor, fact.id)
    in_turn(ana, bo, cy)
    assert cy.knows() == []

    tab.open("/journal")
    assert f"{FACT} holds again" in tab.press("Revert: Asked to erase")
    tab.press("Go ahead")
    tab.site.syncer.wait(60)
    cy.syncs()

    assert cy.knows() == [FACT]


def test_accepting_a_candidate_asks_only_if_that_sends_it(tab, ana, bo, ana_then):
    for text, way in ((RULE, "hook"), (OTHER_RULE, "library")):
        candidate = operations.add(Draft(text, "correction", state="candidate"), "human")
        bo.store().apply("remember", Actor("human", way), [candidate])

    tab.open("/memories?state=candidate")
    assert "Accepted" in tab.press(f"Accept: {RULE}")
    assert ana_then() == []
    assert "Your teammates get these words" in tab.press(f"Accept: {OTHER_RULE}")
    tab.press("Go ahead")
    assert ana_then() == [OTHER_RULE]


def test_reverting_a_teammates_rule_drops_it_here_and_claims_no_more(tab, ana, bo, ana_then):
    ana.learns(RULE, "correction")
    in_turn(ana, bo)

    tab.open("/journal")
    assert QUESTION not in tab.press("Revert: Remembered")
    assert (bo.knows(), ana_then(), proposals.unanswered(ana.store())) == ([], [RULE], [])

    tab.open("/team")
    assert "It holds for you again" in tab.press("Take back")
    assert bo.knows() == [RULE]


def test_the_question_is_asked_anew_if_the_answer_would_do_more(tab, ana, bo):
    fact = ana.learns(FACT)
    in_turn(ana, bo)
    newer = bo.learns(NEW_FACT, supersedes=fact.id)
    other = ana.learns("Totals are rounded once, at the end.")
    in_turn(ana, bo)
    tab.open("/journal")
    assert other.text not in tab.press(f"Revert: Remembered {NEW_FACT}")

    curate.link(bo, bo.actor, newer.id, "supersedes", other.id)
    bo.syncs()

    assert f"{other.text} holds again" in tab.press("Go ahead")
    assert bo.knows() == [NEW_FACT]


def test_each_page_says_whose_a_memory_is_and_whether_the_team_has_it(tab, ana, bo):
    rule = ana.learns(RULE, "correction")
    in_turn(ana, bo)
    bo.activity().record(Act("stop", [rule.id], "npm install", 1, "s"))
    for address in (
        "/",
        "/memories",
        f"/memories/{rule.id}",
        "/search?q=pnpm",
        "/journal",
        "/activity",
    ):
        text = tab.open(address)
        assert any(words in text for words in ("from Ana", "Ana’s")), address
        assert not any(words in text for words in ("from you,", "by you,", "not shared")), address

    marks = {
        "private": bo.learns(FACT, private=True),
        "waits to be shared": captured(bo, OTHER_RULE),
        "not sent yet": bo.learns("Totals are rounded once, at the end."),
        "not shared": bo.learns("I like short commit messages.", scope="user"),
    }
    for address in ("/memories", "/journal"):
        tab.open(address)
        for mark, memory in marks.items():
            row = tab.page.locator("li", has_text=memory.text)
            assert row.locator(".unshared").all_inner_texts() == [mark]


def test_without_a_team_none_of_it_shows(tab, bo):
    fact = bo.learns(FACT)
    bo.learns(OTHER_RULE, private=True)
    bo.syncs()
    membership.leave(bo)

    for address in ("/", "/memories", "/journal", f"/memories/{fact.id}/purge"):
        assert "team" not in tab.open(address).lower()
        assert not tab.page.locator(".whose, .unshared").count()
    assert "Not found" in tab.open("/team")
    tab.show(fact)
    assert "Forgot" in tab.press("Forget")


def test_the_page_answers_while_a_sync_is_stuck_and_then_shows_its_fault(tab, team, bo):
    captured(bo, RULE)
    team.refuses("the scanner says no")
    tab.open("/team")

    with progress.lock(bo, 1):
        assert "A sync is under way" in tab.press("Share")
    tab.site.syncer.wait(60)
    assert "the scanner says no" in tab.open("/team")
    assert RULE in tab.text.partition("Not sent yet")[2]

    team.refuses()
    tab.press("Sync now")
    tab.site.syncer.wait(60)
    assert "No change is left to send" in tab.open("/team")


def test_a_rule_that_is_shared_again_replaces_what_the_team_kept(tab, ana, bo, ana_then):
    rule = bo.learns(RULE, "correction")
    in_turn(bo, ana)
    person = Actor("human", "library")
    private = curate.revise(bo, person, rule.id, "Use pnpm until the takeover.", private=True)
    in_turn(bo, ana)
    assert ana.knows() == [RULE]

    tab.open(f"/memories/{private.id}/edit")
    tab.page.fill("#text", "Use pnpm 9.")
    tab.page.select_option("#private", "shared")
    asked = tab.press("Save as a new version")
    assert f"your rule {RULE} is replaced by Use pnpm 9." in asked and "takeover" not in asked
    tab.press("Go ahead")
    assert ana_then() == bo.knows() == ["Use pnpm 9."]


def test_a_proposal_names_the_guards_that_an_edit_changes(ana, bo):
    rule = ana.learns("Never deploy by hand.", "correction", avoid="kubectl")
    in_turn(ana, bo)
    curate.revise(bo, Actor("human", "library"), rule.id, rule.text, avoid=None, avoid_text="WIP")
    in_turn(bo, ana)
    [proposal] = proposals.unanswered(ana.store())
    assert "clear its `avoid`; set its `avoid_text` to `WIP`" in proposal.line()


def test_sharing_an_old_id_names_the_version_in_force(bo):
    old = captured(bo, RULE)
    new = curate.revise(bo, Actor("human", "library"), old.id, "Use pnpm 9.")
    with pytest.raises(InputError, match=f"superseded by .{new.id}.*which waits"):
        sharing.chosen(bo, [old.id])


def test_the_list_can_be_narrowed_to_a_teammate(tab, ana, bo):
    ana.learns(RULE, "correction")
    bo.learns(FACT)
    in_turn(ana, bo)
    tab.open("/memories")
    tab.page.get_by_label("From").select_option(label="Ana")
    listed = tab.press("Show")
    assert RULE in listed and FACT not in listed
