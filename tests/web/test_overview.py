import re

import pytest

from tests.support import Conversation
from tests.web.support import FAILURE, REPORT, put, read, state, undo
from vecmory_mcp import clock
from vecmory_mcp.store.activity import Act


def press(client, label, address="/"):
    forms = re.findall(r"<form.*?</form>", client.get(address).text, re.DOTALL)
    form = next(form for form in forms if f">{label}</button>" in form)
    action = re.search(r'action="/right([^"]*)"', form)[1]
    return client.post(action, data=dict(re.findall(r'name="(\w+)" value="([^"]*)"', form)))


def try_npm(project, times):
    chat = Conversation(project)
    chat.prompt("Add left-pad.")
    said = [chat.bash("npm install left-pad").to_model for _ in range(times)]
    chat.report("That is all.")
    return said[0]


def objection(workspace, id, days_ago=0):
    at = clock.ago(days=days_ago)
    workspace.activity().record(
        Act("objection", [id], REPORT, 9, "s", at=at, sentences={id: REPORT})
    )


def test_a_new_user_is_told_what_will_come_and_shown_no_zeros(client):
    page = read(client.get("/"))
    assert "What will come" in page and "Changed course" not in page


def test_only_a_change_of_course_counts_as_help(client, workspace, project):
    put(workspace, "Use pnpm.", "correction", avoid="npm")
    for times in (1, 1, 2):
        try_npm(project, times)
    response = client.get("/")
    page = read(response)
    assert "Changed course 2 of 3 times" in page and "In vain 1 1 went ahead" in page
    assert "Use pnpm. Stopped 3 calls: 2 changed course 1 went ahead" in page
    assert f"{clock.day(clock.now())} 2 0 1 0" in page
    bars = re.findall(r'<rect class="([\w-]+)".* y="(\d+)".* height="(\d+)"', response.text)
    assert bars == [("changed", "1", "2"), ("in-vain", "0", "1")]


def test_the_period_decides_what_is_counted(client, workspace):
    id = put(workspace, FAILURE, "failure")
    for days_ago in (1, 20, 60):
        objection(workspace, id, days_ago)
    for days, times in ((7, "1 time"), ("", "2 times"), (90, "3 times")):
        assert f"of {times} that" in read(client.get(f"/?days={days}"))


@pytest.mark.parametrize("days", ["0", "91", "-1", "week", "9" * 5000])
def test_a_period_that_is_not_kept_is_refused(client, days):
    assert "from 1 to 90 days" in read(client.get(f"/?days={days}"), 400)


def test_one_press_turns_off_only_the_overridden_guard_and_one_brings_it_back(
    client, workspace, project
):
    id = put(workspace, "Use pnpm.", "correction", avoid="npm", avoid_text="package-lock")
    try_npm(project, 2)
    page = read(press(client, "Stop enforcing", "/?days=7"))
    assert "turned off" in page and "last 7 days" in page
    assert not try_npm(project, 1)
    assert workspace.find(id)[1].avoid_text == "package-lock"
    read(press(client, "Turn back on"))
    assert "Use pnpm." in try_npm(project, 1)


def test_a_rule_with_nothing_to_turn_off_says_so(client, workspace):
    id = put(workspace, "Be brief.", "correction")
    assert "none to turn off" in read(client.post(f"/memories/{id}/stop-enforcing"), 400)


def test_a_false_alarm_becomes_noise_that_one_press_forgets(client, workspace):
    objection(workspace, id := put(workspace, FAILURE, "failure"))
    page = read(press(client, "Not relevant"))
    assert f"Noise {FAILURE} 1 false alarm" in page and "Not relevant" not in page
    forgotten = press(client, "Forget")
    assert state(workspace, id) == "forgotten"
    undo(client, forgotten)
    assert state(workspace, id) == "active"
