"""A correction's pattern and requirement, on their way to a teammate."""

from tests.hosts.outside import posix_only
from tests.support import vecmory
from tests.team.clones import in_turn
from vecmory_mcp.importers import rule_export
from vecmory_mcp.memory import curate, remember, undo
from vecmory_mcp.records import Actor
from vecmory_mcp.store import operations
from vecmory_mcp.team import proposals

pytestmark = posix_only

PERSON = Actor("human", "cli")
MODEL = Actor("agent", "reflection")


def stores(person, **options):
    request = remember.Request.checked("Keep the code tidy.", "correction", **options)
    return remember.remember(person, PERSON, [request])[0].memory


def test_a_check_reaches_a_teammate_and_its_demotion_does_not(ana, bo):
    rule = stores(ana, avoid_pattern=r"print\(", requires="make lint")
    in_turn(ana, bo)
    ana.store().apply("demote", MODEL, [operations.change(rule.id, "avoid_pattern", None)])
    in_turn(ana, bo)
    [arrived] = bo.store().memories.enforceable()
    assert (arrived.avoid_pattern, arrived.requires) == (r"print\(", "make lint")


def turns_off(person, rule):
    return person.store().apply("demote", PERSON, [operations.change(rule.id, "avoid", None)])


def test_turning_a_teammates_guard_off_and_on_asks_them_nothing(ana, bo):
    rule = stores(ana, avoid="npm")
    in_turn(ana, bo)
    undo.revert(bo, PERSON, turns_off(bo, rule).id)
    in_turn(bo, ana)
    assert bo.memory(rule.id).avoid == "npm"
    assert proposals.unanswered(ana.store()) == []


def test_a_guard_that_is_turned_off_again_by_an_undo_is_off_for_oneself_alone(ana, bo):
    rule = stores(ana, avoid="npm")
    in_turn(ana, bo)
    [turned_on] = undo.revert(ana, PERSON, turns_off(ana, rule).id)
    undo.revert(ana, PERSON, turned_on.id)
    in_turn(ana, bo)
    assert (ana.memory(rule.id).avoid, bo.memory(rule.id).avoid) == (None, "npm")


def test_a_guard_that_was_off_when_its_rule_left_follows_once_it_is_on(ana, bo):
    rule = stores(ana, avoid="npm")
    turned_off = turns_off(ana, rule)
    in_turn(ana, bo)
    assert bo.memory(rule.id).avoid is None
    undo.revert(ana, PERSON, turned_off.id)
    in_turn(ana, bo)
    assert bo.memory(rule.id).avoid == "npm"


def test_a_models_check_does_not_leave_by_way_of_an_edit(ana):
    rule = stores(ana)
    ana.syncs()
    ana.store().apply("check", MODEL, [operations.change(rule.id, "avoid_pattern", "xyzzy")])
    assert curate.revise(ana, PERSON, rule.id, "Keep all code tidy.").avoid_pattern == "xyzzy"
    ana.syncs()
    assert "tidy" in repr(ana.parcels())
    assert "xyzzy" not in repr(ana.parcels())


def test_importing_exported_rules_doubles_none_that_came_from_the_team(ana, bo, monkeypatch):
    rule = stores(ana)
    in_turn(ana, bo)
    rule_export.update(ana, bo.project.root / "AGENTS.md")
    monkeypatch.setenv("VECMORY_HOME", str(bo.home))
    vecmory("import", "rules", "--project", str(bo.project.root))
    assert [memory.id for memory in bo.store().memories.everything()] == [rule.id]
