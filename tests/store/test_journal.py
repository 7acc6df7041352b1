import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import Acting, store
from vecmory_mcp.errors import InputError, StoreError
from vecmory_mcp.memory import curate, history, linking, undo, upkeep
from vecmory_mcp.memory.purge import purge
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import RELATIONS, Actor
from vecmory_mcp.store import journal
from vecmory_mcp.store.store import Store

ACTORS = [Actor("human", "cli"), Actor("agent", "mcp", "one"), Actor("agent", "mcp", "two")]
TEXTS = ["Use npm.", "Use yarn.", "Use pnpm.", "Builds need libpq.", "The logo is blue."]
DEEDS = ["remember", "remember", "supersede", "link", "forget", "revert", "prune", "purge"]
steps = st.lists(
    st.tuples(st.sampled_from(DEEDS), st.sampled_from(ACTORS), st.randoms(use_true_random=True)),
    min_size=8,
    max_size=25,
)


def act(workspace, deed, random):
    ids = [memory.id for memory in workspace.store().memories.everything()]
    one, other, text = random.choice(ids), random.choice(ids), random.choice(TEXTS)
    match deed:
        case "remember":
            kind, key = random.choice(["fact", "correction"]), random.choice([None, "tool"])
            store(workspace, text, kind=kind, key=key)
        case "supersede":
            store(workspace, text, supersedes=one)
        case "link":
            linking.link(workspace, workspace.actor, one, random.choice(RELATIONS), other)
        case "forget":
            curate.forget(workspace, workspace.actor, one)
        case "revert":
            entries = [entry.id for entry, _ in history.log(workspace, 99)]
            undo.revert(workspace, workspace.actor, random.choice([*entries, "one", "two"]))
        case "prune":
            upkeep.prune(workspace, workspace.actor, 0)
        case "purge":
            purge(workspace, workspace.actor, one)


def view(store):
    return {table: set(store.db.rows(f"SELECT * FROM {table}")) for table in journal.KEYS}


@given(steps)
def test_replaying_the_journal_gives_the_current_state(project, no_model, monkeypatch, steps):
    monkeypatch.setattr(Workspace, "embedder", lambda _: None)  # vectors are not journalled
    data = Path(tempfile.mkdtemp())
    with Acting(project, ACTORS[0], data=data) as workspace:
        store(workspace, TEXTS[0])
        for deed, workspace.actor, random in steps:
            with suppress(InputError):
                act(workspace, deed, random)
        original = workspace.store()
        with closing(Store(data / "replay.db", "project")) as replay, replay.db.transaction():
            for entry in reversed(original.journal.latest(-1)):
                for change in original.journal.changes(entry):
                    journal.apply(replay.db, change)
            assert view(replay) == view(original)
        assert original.memories.count() == len(history.listing(workspace))


@pytest.mark.parametrize("sql", ["DELETE FROM journal", "UPDATE operations SET fields = NULL"])
def test_the_journal_cannot_be_rewritten(workspace, sql):
    store(workspace, "Builds need libpq.")
    with pytest.raises(StoreError, match="append-only"):
        workspace.store()._db.run(sql)
