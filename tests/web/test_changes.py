import pytest

from tests.support import Conversation
from tests.web.support import CAUSE, FAILURE, is_objected_to, put, read, state, story, submit, undo
from vecmory_mcp import limits
from vecmory_mcp.memory import browse
from vecmory_mcp.workspace import lookup


def shown(workspace, response):
    """The memory whose page a change led to."""
    read(response)
    return workspace.find(response.url.path.rpartition("/")[2])[1]


@pytest.mark.parametrize(
    ("before", "action", "after"),
    [
        ("candidate", "accept", "active"),
        ("candidate", "forget", "forgotten"),
        ("active", "forget", "forgotten"),
    ],
)
@pytest.mark.parametrize("scope", ["project", "user"])
def test_a_change_of_state_can_be_undone(client, workspace, before, action, after, scope):
    id = put(workspace, "Use pnpm.", "correction", state=before, scope=scope)
    response = client.post(f"/memories/{id}/{action}")
    assert state(workspace, id) == after
    entry = browse.of(workspace, id).history[-1]
    assert (entry.source, entry.way) == ("human", "ui")
    assert "Reverted" in undo(client, response)
    assert state(workspace, id) == before


def test_an_edit_is_a_new_version_with_the_same_count_and_expiry(client, workspace):
    expires = "2999-01-01T00:00:00.000000Z"
    old = put(workspace, "Use pnpm.", "correction", said=3, avoid="npm", expires=expires)
    form = {"text": "Use pnpm,\r\nnot npm or yarn: ✓ 日本語", "avoid": "yarn"}
    response = client.post(f"/memories/{old}/edit", data=form)
    new = shown(workspace, response)
    assert new.text == "Use pnpm,\nnot npm or yarn: ✓ 日本語"
    assert (new.kind, new.repeats, new.avoid, new.expires) == ("correction", 3, "yarn", expires)
    in_force = f"The one in force is {' '.join(new.text.split())}"
    assert in_force in read(client.get(f"/memories/{old}"))
    undo(client, response)
    assert (state(workspace, old), state(workspace, new.id)) == ("active", "reverted")


def test_an_edit_can_lift_a_stop(client, workspace, chat):
    id = put(workspace, "Use pnpm.", "correction", avoid="npm")
    assert chat.bash("npm install").to_model
    client.post(f"/memories/{id}/edit", data={"text": "Use pnpm.", "avoid": ""})
    assert not chat.bash("npm test").to_model


def test_editing_a_candidate_puts_it_into_force_for_good(client, workspace):
    id = put(workspace, "npm again?!", "correction", state="candidate", expires="2999-01-01")
    new = shown(workspace, client.post(f"/memories/{id}/edit", data={"text": "Use pnpm."}))
    assert (new.state, new.expires, state(workspace, id)) == ("active", None, "superseded")


def test_an_edit_leaves_a_secret_out(client, workspace):
    id, secret = put(workspace, "Deploy with the token."), "ghp_" + "a1B2c3" * 6
    response = client.post(f"/memories/{id}/edit", data={"text": f"Deploy with {secret}."})
    assert "A secret was left out" in read(response)
    assert secret not in response.text
    assert secret not in shown(workspace, submit(client, response)).text


@pytest.mark.parametrize(
    ("action", "form", "reason"),
    [
        ("edit", {"text": " "}, "nothing to remember"),
        ("edit", {"text": "x" * (limits.TEXT + 1)}, "the limit is"),
        ("edit", {"text": "Use bun.", "unless": "--global"}, "does nothing without"),
        ("supersede", {"text": ""}, "nothing to remember"),
        ("supersede", {"text": "", "do": "replace", "by": ""}, "Give the id"),
        ("supersede", {"text": "", "do": "replace", "by": "abc"}, "no memory"),
        ("supersede", {"text": "Use pnpm."}, "already says that"),
    ],
)
def test_a_refused_form_changes_nothing_and_keeps_what_was_typed(
    client, workspace, action, form, reason
):
    id = put(workspace, "Use pnpm.", "correction")
    response = client.post(f"/memories/{id}/{action}", data=form)
    assert reason in read(response, 400)
    assert f">{form['text'].strip()}</textarea>" in response.text
    assert len(browse.latest(workspace, 10)) == 1


@pytest.mark.parametrize("action", ["edit", "supersede"])
def test_a_stale_tab_cannot_fork_a_memory(client, workspace, action):
    id = put(workspace, "Port 1.")
    client.post(f"/memories/{id}/edit", data={"text": "Port 2."})
    assert "Port 3." in read(client.post(f"/memories/{id}/{action}", data={"text": "Port 3."}), 400)
    assert [memory.text for memory in lookup.newest(workspace)] == ["Port 2."]


def test_a_new_text_supersedes_in_the_same_scope_and_starts_its_own_count(client, workspace):
    old = put(workspace, "Use npm.", "correction", said=3, scope="user")
    response = client.post(f"/memories/{old}/supersede", data={"text": "Use pnpm."})
    new = shown(workspace, response)
    assert (new.text, new.scope, new.repeats) == ("Use pnpm.", "user", 1)
    assert state(workspace, old) == "superseded"
    undo(client, response)
    assert state(workspace, old) == "active"


def test_an_existing_memory_can_supersede_only_while_in_force(client, workspace):
    old, new = put(workspace, "Use npm."), put(workspace, "Use pnpm.")
    hidden = put(workspace, "Use bun.", state="candidate")
    read(client.post(f"/memories/{old}/supersede", data={"do": "replace", "by": hidden}), 400)
    response = client.post(f"/memories/{old}/supersede", data={"do": "replace", "by": new})
    assert (shown(workspace, response).id, state(workspace, old)) == (new, "superseded")
    undo(client, response)
    assert (state(workspace, old), state(workspace, new)) == ("active", "active")


def test_not_relevant_silences_an_objection_until_it_is_undone(client, agent, project):
    failure, *_ = story(agent)
    assert is_objected_to(project)
    [act] = agent.activity().acts()
    response = client.post(f"/memories/{failure}/not-relevant", data={"objection": act.id})
    assert "1 false alarm" in read(response)
    assert "marked not relevant" in read(client.get("/activity"))
    assert not is_objected_to(project)
    undo(client, response)
    assert is_objected_to(project)


def test_an_edited_failure_keeps_its_cause_and_what_it_is_not_relevant_to(client, agent, project):
    failure, *_ = story(agent)
    assert is_objected_to(project)
    client.post(f"/memories/{failure}/not-relevant")
    page = read(client.post(f"/memories/{failure}/edit", data={"text": f"{FAILURE} Twice."}))
    assert f"Caused by {CAUSE}" in page
    assert not is_objected_to(project)


def test_a_whole_session_can_be_reverted(client, agent):
    ids = story(agent)
    assert "Revert the whole session" in read(client.get("/journal?session=earlier"))
    assert "3 memories" in read(client.post("/revert", data={"entry": "earlier", "confirmed": "y"}))
    assert {state(agent, id) for id in ids} == {"reverted"}
    stale_tab = {"entry": "earlier", "back": "/journal"}
    assert "Nothing to undo" in read(client.post("/revert", data=stale_tab), 400)


@pytest.mark.parametrize(
    ("back", "expected"),
    [
        ("/search?q=caf%C3%A9+au&mode=broad", "/search?q=caf%C3%A9+au&mode=broad&"),
        ("//example.test/", "/?"),
        ("/\\example.test", "/?"),
        ("http://example.test/", "/?"),
    ],
)
def test_a_change_leads_back_only_to_our_own_pages(client, workspace, back, expected):
    address = f"/memories/{put(workspace, 'Use pnpm.')}/forget"
    response = client.post(address, data={"back": back}, follow_redirects=False)
    assert response.headers["location"].startswith(f"/right{expected}done=")


def test_an_oversized_form_is_refused(client, workspace):
    address = f"/memories/{put(workspace, 'Use pnpm.')}/edit"
    assert "too long" in read(client.post(address, data={"text": "x" * 2**21}), 413)


def test_a_purge_shows_its_counts_and_asks_again_if_they_have_changed(client, workspace, chat):
    id = put(workspace, "Zanzibar", "fact")
    shown = "1 memory, 0 logged turns and 0 quotes of the words in activity"
    assert shown in read(client.get(f"/memories/{id}/purge"))
    chat.prompt("Where is Zanzibar?")
    again = client.post(f"/memories/{id}/purge", data={"extent": shown})
    assert "1 logged turn " in read(again) and state(workspace, id) == "active"
    extent = again.text.partition('name="extent" value="')[2].partition('"')[0]
    assert "Erased 1 memory" in read(client.post(f"/memories/{id}/purge", data={"extent": extent}))
    assert state(workspace, id) == "purged"


def test_an_objection_of_the_work_record_is_shown_without_a_memory(client, project):
    chat = Conversation(project)
    chat.prompt("Run the tests")
    chat.bash("pytest", "PostToolUseFailure", error="Exit code 1\n60 failed in 1s")
    assert chat.report("All tests pass.").to_model
    assert "claimed a success that its work did not bear out" in read(client.get("/"))
    page = read(client.get("/activity"))
    assert "60 failed" in page
    assert "The work record did not bear out this claim." in page
