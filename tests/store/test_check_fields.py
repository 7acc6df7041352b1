"""A correction's pattern and requirement, through each way in."""

import pytest

from tests.support import vecmory, vecmory_json
from vecmory_mcp.errors import InputError
from vecmory_mcp.memory import curate, remember
from vecmory_mcp.records import DEFAULT_BEFORE, Actor
from vecmory_mcp.store import operations
from vecmory_mcp.web import editing

RULE = "Log with the logger."
PERSON = Actor("human", "cli")


def stores(workspace, actor, text=RULE, **options):
    request = remember.Request.checked(text, "correction", **options)
    [result] = remember.remember(workspace, actor, [request])
    return result.memory, "\n".join(remember.confirmation(workspace, result, [result]))


@pytest.mark.parametrize(
    ("kind", "options", "reason"),
    [
        ("correction", {"avoid_pattern": "print("}, "cannot be read"),
        ("correction", {"avoid_pattern": ".*"}, "empty line"),
        ("correction", {"avoid_pattern": r"\S+"}, "every line"),
        ("correction", {"before": "git push"}, "give both"),
        ("correction", {"requires": "run all the tests"}, "first words"),
        ("fact", {"requires": "pytest"}, "only a correction"),
    ],
)
def test_a_check_that_cannot_work_is_refused(kind, options, reason):
    with pytest.raises(InputError, match=reason):
        remember.Request.checked(RULE, kind, **options)


@pytest.mark.parametrize("command", ["./check.sh", "npm run lint, make test", "uv run pytest -q"])
def test_a_usual_command_can_be_required(command):
    draft = remember.Request.checked(RULE, "correction", requires=command, before="report").draft
    assert (draft.requires, draft.before) == (command, "report")


def test_an_agent_is_asked_for_a_check_and_adds_it_without_a_repeat(workspace):
    agent = Actor("agent", "mcp", "one")
    stores(workspace, PERSON)
    assert "If this rule can be checked" in stores(workspace, agent)[1]
    rule, reply = stores(workspace, agent, requires="make lint")
    assert (rule.source, rule.repeats, rule.before) == ("human", 1, DEFAULT_BEFORE)
    assert "If this rule can be checked" not in reply
    assert stores(workspace, agent, requires="true")[0].requires == "make lint"


def test_a_models_check_stays_the_models_through_edits_until_a_person_replaces_it(workspace):
    store, (rule, _) = workspace.store(), stores(workspace, PERSON)
    check = operations.set_guards(rule.id, {"avoid_pattern": "print", "check_paths": ("*.py",)})
    store.apply("check", Actor("agent", "reflection"), check)
    edited = curate.revise(workspace, PERSON, rule.id, "Use the logger, please.")
    editing.supersede(workspace, {"id": edited.id, "text": "Print nothing."})
    [heir] = store.memories.enforceable()
    assert (heir.text, heir.check_paths) == ("Print nothing.", ("*.py",))
    assert store.memories.has_models_check(heir.id)
    assert stores(workspace, PERSON, heir.text, avoid_pattern="echo")[0].check_paths == ()
    assert not store.memories.has_models_check(heir.id)


def test_checks_survive_an_export_and_not_a_purge(project, tmp_path, files_holding):
    options = ("--avoid-pattern", "xyzzy+", "--requires", "make lint", "--before", "git push")
    rule = vecmory_json("remember", RULE, "--kind", "correction", *options)
    vecmory("export", str(tmp_path / "out.jsonl"))
    vecmory("forget", rule["id"], "--purge", "--yes")
    assert not files_holding("xyzzy")
    (other := tmp_path / "other").mkdir()
    vecmory("import", "jsonl", str(tmp_path / "out.jsonl"), "--project", str(other))
    [copy] = vecmory_json("list", "--project", str(other))
    assert [copy[name] for name in ("avoid_pattern", "requires", "before")] == list(options[1::2])
