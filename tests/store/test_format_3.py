"""`formats/second` was written, and its answers given, by the last release of format 2."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from tests.store.formats.answers import answers
from tests.support import Conversation, texts
from vecmory_mcp import clock
from vecmory_mcp.records import CHECK_FIELDS
from vecmory_mcp.store import backups, recalled, state
from vecmory_mcp.store.store import Store
from vecmory_mcp.workspace import lookup

SECOND = Path(__file__).with_name("formats") / "second"
THEN = json.loads((SECOND / "answers.json").read_bytes())


@pytest.fixture(autouse=True)
def folder(workspace, monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: THEN["at"])  # or its activity would expire
    return shutil.copytree(SECOND / "project", workspace.folder("project"))


def without_new_fields(fields):
    """`show` explains a guard under `checks`, which format 2's release did not."""
    kept = {name: value for name, value in fields.items() if value or name not in CHECK_FIELDS}
    return {name: value for name, value in kept.items() if name != "checks"}


def test_the_store_answers_as_it_did(workspace):
    found = json.loads(json.dumps(answers(workspace.store())), object_hook=without_new_fields)
    assert found == {name: THEN[name] for name in found}


def test_acts_offers_notices_turns_and_what_was_recalled_are_kept(workspace, folder):
    activity = workspace.activity()
    acts = [{**act, "is_to_plan": False} for act in THEN["acts"]]
    assert [vars(act) for act in activity.acts()] == acts
    assert {"brief", "stop", "objection"} <= {act["kind"] for act in THEN["acts"]}
    assert state.Offered(activity, "a candidate").exists()
    assert state.Told(activity, state.PROJECT, "candidates offered").exists()
    assert activity.take_notices() == ["A notice that waits."]
    assert workspace.conversations().size() == THEN["turns"] > 0
    assert recalled.ids(folder) == {id for act in THEN["acts"] for id in act["memories"]}


def test_a_postponed_correction_is_learned(workspace, project):
    assert "pnpm" not in str(texts(lookup.corrections(workspace)))
    assert "with pnpm" in Conversation(project).start().to_model


def test_a_conversation_that_goes_on_does_not_hear_an_objection_again(project):
    again, other = Conversation(project), Conversation(project)
    again.session = "chat"
    report = "I fixed it by caching stock levels in Redis."
    assert "objects" not in again.report(report).to_model
    assert "objects" in other.report(report).to_model


def test_the_first_formats_copy_of_a_team_is_deleted(workspace, folder):
    (folder / "team-git").mkdir()
    workspace.store()
    assert not (folder / "team-git").exists()


def test_its_backup_opens(folder):
    [backup] = backups.existing(folder)
    with closing(Store(backup, "project")) as store:
        assert "port 5433" in str(texts(store.memories.everything()))
