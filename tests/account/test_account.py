import re
from dataclasses import replace

import pytest

from tests.cli.test_commands import FAILURE, REPORT
from tests.conversations.test_work import edit, ran
from tests.dead_ends.test_retry import CACHED, PLAIN, fail
from tests.failed_calls.test_keeping import commit, fails, learn, passes
from tests.hosts.outside import posix_only
from tests.support import Acting, Conversation, add, store, vecmory
from vecmory_mcp import clock
from vecmory_mcp.account import account
from vecmory_mcp.account.figures import Outcomes
from vecmory_mcp.corrections import noise
from vecmory_mcp.dead_ends.fingerprint import Change
from vecmory_mcp.records import Actor, Draft

RULE = "Never use pip in this project."


def lately(workspace, days=30):
    return account(workspace, clock.ago(days=days))


def test_a_stop_is_help_only_once_the_turn_has_ended_without_the_call(memory, workspace, chat):
    memory.remember(RULE, "correction", avoid="pip")
    chat.start()
    chat.prompt("List the packages.")
    chat.bash("pip list")
    assert lately(workspace).outcomes == Outcomes(unknown=1)
    chat.report("Listed them with uv.")
    found = lately(workspace)
    assert found.outcomes == found.by_ground["guard"] == Outcomes(changed=1)
    assert found.trend[-1].outcomes == found.outcomes
    assert [(each.memory.text, each.last_on) for each in found.interventions] == [
        (RULE, "pip list")
    ]
    assert (found.cost.denied_calls, found.cost.extra_turns, found.noise) == (1, 0, [])


def test_going_ahead_another_way_is_noise_and_no_change_of_course(memory, workspace, chat):
    memory.remember(RULE, "correction", avoid="pip")
    chat.prompt("List the packages.")
    for line in ("pip list", "pip freeze", "pip freeze"):
        chat.bash(line)
    chat.report("Listed.")
    found = lately(workspace)
    assert found.outcomes == Outcomes(went_ahead=2)
    assert [(each.overridden, each.remedy) for each in found.noise] == [(2, "narrow")]


def test_two_rules_that_stop_one_call_count_once(memory, workspace, chat):
    memory.remember(RULE, "correction", avoid="pip")
    memory.remember("Never run anything as root.", "correction", avoid="sudo")
    chat.bash("pip list; sudo ls")
    found = lately(workspace)
    assert (found.outcomes.times, len(found.interventions)) == (1, 2)


def test_briefs_and_reminders_cost_and_do_not_help(memory, workspace, chat):
    memory.remember(RULE, "correction")
    brief = chat.start().to_model
    found = lately(workspace)
    assert (found.outcomes.times, found.cost.characters) == (0, len(brief))


def test_versions_of_a_rule_are_one_rule_in_its_latest_words(memory, workspace, chat):
    memory.remember(RULE, "correction", avoid="pip", key="installer")
    chat.bash("pip list")
    new = memory.remember("Use uv, never pip.", "correction", avoid="pip", key="installer")
    chat.bash("pip freeze")
    found = lately(workspace)
    assert [(each.memory.id, each.outcomes.times) for each in found.interventions] == [(new.id, 2)]
    assert (found.learned["person"].count, found.learned["person"].examples) == (1, [new])
    memory.forget(new.id)
    assert lately(workspace).learned["person"].count == 0


def test_an_import_is_learned_when_it_is_read_and_apart_from_the_rest(workspace, agent, project):
    store(agent, "The staging database is reset each night.")
    with Acting(project, Actor("import", "import")) as importing:
        add(importing, Draft("Moved to uv.", created_at=clock.ago(days=400)))
    counts = {teacher: each.count for teacher, each in lately(workspace).learned.items()}
    assert counts == {"person": 0, "agent": 1, "import": 1, "teammate": 0}


def test_examples_are_rules_first_and_then_the_newest(memory, workspace):
    memory.remember(RULE, "correction")
    facts = [f"The {name} service has its own port." for name in "abcdef"]
    with Acting(workspace.project.root, Actor("human", "library")) as person:
        for text in facts:
            add(person, Draft(text))
    learned = lately(workspace).learned["person"]
    assert learned.count == 7
    assert [each.text for each in learned.examples] == [RULE, *facts[:1:-1]]


def test_a_limit_on_interventions_changes_no_figure(memory, workspace, chat):
    memory.remember(RULE, "correction", avoid="pip")
    memory.remember("Never run anything as root.", "correction", avoid="sudo")
    for line in ("pip list", "pip freeze", "sudo ls", "sudo ls"):
        chat.bash(line)
    whole = lately(workspace)
    cut = account(workspace, whole.since, most_interventions=1)
    assert len(whole.interventions) == 2
    assert cut == replace(whole, interventions=whole.interventions[:1])


def test_a_false_alarm_is_noise_with_a_remedy(memory, workspace, chat):
    failure = memory.remember(FAILURE, "failure")
    assert chat.report(REPORT).to_model
    assert lately(workspace).outcomes == Outcomes(unknown=1)
    vecmory("not-relevant", failure.id)
    found = lately(workspace)
    assert (found.outcomes, found.cost.extra_turns) == (Outcomes(not_relevant=1), 1)
    assert f"vecmory forget {failure.id}" in vecmory("stats").stdout


def test_a_demoted_check_is_noise_until_it_is_restored(memory, workspace):
    rule = memory.remember("Never print in the library.", "correction", avoid_pattern=r"print\(")
    noise.demote(workspace, rule, "avoid_pattern")
    [noisy] = lately(workspace).noise
    assert f"vecmory revert {noisy.demotion}" in vecmory("stats").stdout
    vecmory("revert", noisy.demotion)
    assert lately(workspace).noise == []


def test_a_repeat_that_was_undone_is_not_counted(workspace, project):
    Conversation(project).prompt(RULE)
    told = Conversation(project).prompt(RULE).to_person
    assert [each.times for each in lately(workspace).repeated] == [1]
    vecmory("revert", re.search(r"vecmory revert (\w+)", told)[1])
    assert lately(workspace).repeated == []


@pytest.mark.parametrize(("tries", "outcome"), [(1, "changed"), (2, "went_ahead")])
def test_a_dead_end_is_left_or_tried_again(workspace, project, chat, tries, outcome):
    fail(workspace, Change("prices.py", PLAIN, CACHED))
    (project / "prices.py").write_text(PLAIN, "utf-8")
    for _ in range(tries):
        chat.write(project / "prices.py", CACHED)
    chat.report("Done.")
    assert lately(workspace).by_ground["dead_end"] == Outcomes(**{outcome: 1})


@posix_only
@pytest.mark.parametrize(
    ("line", "report", "outcome"),
    [
        ("pytest", "All tests pass.", "changed"),
        ("ls", "All tests pass.", "went_ahead"),
        ("ls", "That is all.", "unknown"),
    ],
)
def test_a_claim_is_checked_repeated_or_left(workspace, project, chat, line, report, outcome):
    commit(project)
    chat.start()
    chat.prompt("Set x.")
    edit(chat, project / "a.py", "x = 2\n")
    assert chat.report("All tests pass.").to_model
    ran(chat, line, "3 passed" if line == "pytest" else "a.py")
    chat.report(report, continuing=True)
    assert lately(workspace).by_ground["claim"] == Outcomes(**{outcome: 1})


def test_a_working_form_is_ignored_and_then_taken(workspace, project, chat):
    learn(project)
    fails(chat)
    fails(chat)
    passes(chat)
    assert lately(workspace).by_ground["failed_call"] == Outcomes(changed=1, went_ahead=1)


def test_a_long_period_goes_by_weeks_and_says_what_is_not_kept(memory, workspace, at):
    for days, text in ((200, "The cache is in Redis."), (8, "Invoices are sent monthly.")):
        at(clock.ago(days=days))
        memory.remember(text)
    at(None)
    found = lately(workspace, days=365)
    assert (found.step, found.learned["person"].count) == ("week", 2)
    assert [each.learned for each in found.trend] == [0] * 11 + [1, 0]
    assert "kept only since" in vecmory("stats", "--since", clock.day(found.since)).stdout
    assert lately(workspace, days=90).kept_since is None


@pytest.mark.parametrize(
    "period", ["--since soon", "--since 2999-01-01", "--since 2020-01-01 --days 3"]
)
def test_a_period_that_makes_no_sense_is_refused(project, period):
    assert re.search(
        "not a date|in the past|not both", vecmory("stats", *period.split(), code=1).output
    )


def test_a_line_that_stays_is_overridden_and_its_file_is_named_from_the_top(
    memory, workspace, chat
):
    memory.remember("Never print in the library.", "correction", avoid_pattern=r"print\(")
    chat.write(chat.project / "a.py", "print(1)\n")
    (chat.project / "a.py").write_text("print(1)\n", "utf-8")
    chat.report("Done.")
    [noted] = lately(workspace).interventions
    assert (noted.ground, noted.outcomes, noted.last_on) == (
        "check",
        Outcomes(went_ahead=1),
        "a.py",
    )


def test_a_stopped_command_that_ran_all_the_same_is_no_change_of_course(memory, workspace, chat):
    memory.remember(RULE, "correction", avoid="pip")
    chat.bash("pip list")
    passes(chat, "pip list")
    chat.report("Listed.")
    assert lately(workspace).by_ground["guard"] == Outcomes(went_ahead=1)
