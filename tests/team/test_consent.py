"""What is captured stays here until the person shares it."""

import pytest
from click.testing import CliRunner

from tests.hosts.outside import posix_only
from tests.support import Conversation, git, vecmory, vecmory_json
from tests.team.clones import in_turn
from tests.team.remote import Teammate
from vecmory_mcp.cli import cli
from vecmory_mcp.corrections import learn, rules
from vecmory_mcp.errors import InputError
from vecmory_mcp.memory import curate, remember, undo
from vecmory_mcp.records import Actor, Draft
from vecmory_mcp.store import operations
from vecmory_mcp.team import membership, sharing, sync
from vecmory_mcp.team.git import Git

pytestmark = posix_only

AGENT = Actor("agent", "mcp", "conversation")
REMARK = "Never merge Xavier's code without a second review, he is about to be fired."
RULE = "Use uv, not pip."
FACT = "The staging queue drops messages above 256 KB."


def agent_stores(person, text, kind, **options):
    request = remember.Request.checked(text, kind, **options)
    return remember.remember(person, AGENT, [request])[0].memory


def hook_hears(person, prompt):
    hook = Actor("human", "hook", "conversation")
    return learn.from_prompt(person, hook, rules.lessons(prompt), f"c:{prompt}")[0].memory


def sent(person):
    person.syncs()
    return repr(person.parcels())


def test_a_remark_in_a_prompt_waits_and_is_shown_and_then_shared(project, chat):
    teammate = Teammate(project)
    vecmory("team", "join", "git", "--yes")
    chat.prompt(REMARK)
    [rule] = vecmory_json("list")

    assert "vecmory share" in vecmory("sync").output
    assert teammate.knows() == []
    assert vecmory_json("team", "status")["waiting"] == 0
    assert rule["text"] in vecmory("share").output
    assert teammate.knows() == []

    vecmory("share", rule["id"])
    assert teammate.knows() == [rule["text"]]
    assert "Nothing waits" in vecmory("share").output
    assert "does not wait" in vecmory("share", rule["id"], code=1).output


def test_the_person_hears_of_what_waits_once_a_week_at_most(project, chat):
    Teammate(project)
    vecmory("team", "join", "git", "--yes")
    assert "vecmory share" not in chat.start().to_person
    chat.prompt(REMARK)

    told = [Conversation(project).start().to_person for _ in range(2)]

    assert ["vecmory share" in each for each in told] == [True, False]


def test_the_person_is_asked_to_share_only_once_the_team_can_be_reached(project, chat):
    teammate = Teammate(project)
    vecmory("team", "join", "git", "--yes")
    chat.prompt(REMARK)
    teammate.take_remote_away()
    vecmory("sync", code=1)
    assert "vecmory share" not in Conversation(project).start().to_person

    teammate.bring_remote_back()
    vecmory("sync")
    assert "vecmory share" in Conversation(project).start().to_person


def test_a_login_that_only_pulls_is_not_asked_to_share(project, chat, monkeypatch):
    Teammate(project)
    monkeypatch.setattr(Git, "prepare", lambda _: False)
    vecmory("team", "join", "git", "--yes")
    chat.prompt(REMARK)

    assert REMARK in vecmory("share").output
    assert "vecmory share" not in Conversation(project).start().to_person


@pytest.mark.parametrize(
    ("count", "told"), [(1, "1 memory"), (100, "100 memories"), (101, "over 100 memories")]
)
def test_the_reminder_stops_counting_at_a_hundred(ana, count, told):
    added = [operations.add(Draft(f"Job {n} runs at night."), "import") for n in range(count)]
    ana.store().apply("import", Actor("import", "import"), added)

    assert f"has yet to get {told}," in sharing.reminder(ana)


def test_an_agent_can_neither_share_nor_opt_in(project, monkeypatch):
    teammate = Teammate(project)
    vecmory("team", "join", "git", "--yes")
    monkeypatch.setenv("CLAUDECODE", "1")
    vecmory("remember", RULE, "--kind", "correction")

    assert "only the person" in vecmory("share", "--all", code=1).output
    assert "only the person" in vecmory("team", "join", "git", "--share-all", code=1).output
    vecmory("sync")
    assert teammate.knows() == []


@pytest.mark.parametrize("way", ["hook", "reflection", "import"])
@pytest.mark.parametrize("kind", ["fact", "failure", "fix", "correction"])
def test_whatever_is_captured_waits(ana, way, kind):
    ana.store().apply("learn", Actor("human", way), [operations.add(Draft(FACT, kind), "human")])
    assert FACT not in sent(ana)
    assert [each.words["text"] for each in sharing.waiting(ana)] == [FACT]


def test_an_agents_facts_travel_and_its_corrections_wait(ana, bo):
    for kind in ("fact", "decision", "failure"):
        agent_stores(ana, f"This is a {kind}.", kind)
    agent_stores(ana, RULE, "correction")
    in_turn(ana, bo)
    assert bo.knows() == ["This is a decision.", "This is a fact.", "This is a failure."]


@pytest.mark.parametrize("how", ["flag", "variable"])
def test_sharing_all_sends_what_waited_and_what_comes(ana, bo, how, monkeypatch):
    agent_stores(ana, RULE, "correction")
    ana.syncs()
    if how == "flag":
        membership.join(ana, membership.plan(ana, "git"), shares_all=True)
    else:
        monkeypatch.setenv("VECMORY_SHARE_ALL", "1")
    rule = hook_hears(ana, REMARK)
    ana.learns("My notebook is blue.", private=True)
    in_turn(ana, bo)
    assert bo.knows() == [rule.text, RULE]


def test_all_that_leaves_in_words_was_shown(ana):
    agent_stores(ana, RULE, "correction", avoid="pip", key="installer", paths=["api/"])
    [shown] = sharing.waiting(ana)
    sharing.share(ana, ana.actor, [shown])
    ana.syncs()
    left = {text for parcel in ana.parcels() for text in parcel.texts.values()}
    assert left == {RULE, "pip", "installer", "api/"}
    assert left <= set(shown.words.values())


def test_an_agents_guard_on_a_shared_rule_waits_too(ana, bo):
    rule = ana.learns("Keep the payroll tables to yourself.", "correction")
    ana.syncs()
    agent_stores(ana, rule.text, "correction", avoid_text="salary_of_xavier")
    assert "salary_of_xavier" not in sent(ana)

    [shown] = sharing.waiting(ana)
    assert shown.words == {"avoid_text": "salary_of_xavier"}
    sharing.share(ana, ana.actor, [shown])
    in_turn(ana, bo)
    assert bo.memory(rule.id).avoid_text == "salary_of_xavier"


def test_an_edit_or_a_revert_frees_nothing(ana):
    rule = hook_hears(ana, REMARK)
    curate.revise(ana, ana.actor, rule.id, f"{REMARK} Really.")
    assert "Xavier" not in sent(ana)
    undo.revert(ana, ana.actor, ana.store().journal.latest(1)[0].id)
    assert "Xavier" not in sent(ana)


@pytest.mark.parametrize("typed", ["Never use pip here.", "Never use pip in this repo."])
def test_what_the_person_types_travels_although_a_hook_caught_it_first(ana, bo, typed):
    ana.syncs()
    hook_hears(ana, "Never use pip here.")
    ana.learns(typed, "correction")
    in_turn(ana, bo)
    assert ana.knows() == bo.knows() == [typed]


def test_what_was_forgotten_or_replaced_before_it_left_never_leaves(ana, bo):
    first = ana.learns("The port is 8100.")
    ana.syncs()
    curate.forget(ana, ana.actor, ana.learns("Xavier earns too much.").id)
    second = ana.learns("The port is Xavier's birthday.", supersedes=first.id)
    ana.learns("The port is 8300.", supersedes=second.id)
    rule = ana.learns(RULE, "correction", avoid_text="Xavier")
    ana.learns(RULE, "correction", avoid_text="pip3 install")

    assert "Xavier" not in sent(ana)
    bo.syncs()
    assert bo.knows() == ["The port is 8300.", RULE]
    assert bo.memory(rule.id).avoid_text == "pip3 install"


def test_a_memory_whose_unsent_heir_was_forgotten_ends_for_the_team_too(ana, bo):
    first = ana.learns("The port is 8100.")
    in_turn(ana, bo)
    curate.forget(ana, ana.actor, ana.learns("The port is 8200.", supersedes=first.id).id)
    assert sync.status(ana).waiting
    in_turn(ana, bo)
    assert ana.knows() == bo.knows() == []


def test_what_is_withheld_is_not_offered_again(ana):
    rule = hook_hears(ana, REMARK)
    sharing.keep_private(ana, ana.actor, sharing.chosen(ana, [rule.id]))
    assert sharing.waiting(ana) == []
    with pytest.raises(InputError, match="private"):
        sharing.chosen(ana, [rule.id])


def test_an_agent_cannot_make_what_waits_private(ana):
    hook_hears(ana, REMARK)

    with pytest.raises(InputError, match="only the person"):
        sharing.keep_private(ana, AGENT, sharing.waiting(ana))


def test_another_team_gets_only_the_memories_in_force(team, ana, bo):
    ended = [ana.learns(REMARK), bo.learns("Yolanda is leaving in March.")]
    ana.learns(FACT, supersedes=ana.learns("The queue drops what Zoltan sends.").id)
    in_turn(bo, ana)
    for memory in ended:
        curate.forget(ana, ana.actor, memory.id)
    ana.syncs()
    git(team.folder, "init", "--bare", "other.git")
    git(ana.project.root, "remote", "set-url", "origin", team.folder / "other.git")
    membership.join(ana, membership.plan(ana, "git"))
    words = sent(ana)

    assert FACT in words
    assert [name for name in ("Xavier", "Yolanda", "Zoltan") if name in words] == []
    assert sync.status(ana).waiting == 0


def test_an_agent_cannot_take_the_memories_to_another_team(project, monkeypatch):
    Teammate(project)
    vecmory("remember", FACT)
    vecmory("team", "join", "git", "--yes")
    git(project.parent, "init", "--bare", other := project.parent / "other.git")
    git(project, "remote", "set-url", "origin", other)
    monkeypatch.setenv("CLAUDECODE", "1")

    assert "only the person" in CliRunner().invoke(cli, ["team", "join", "git", "--yes"]).output
    assert not git(other, "for-each-ref")


def test_a_models_check_is_not_passed_on_to_a_shared_rule_as_the_persons(ana):
    old, heir = ana.learns("Keep payroll out.", "correction"), ana.learns(RULE, "correction")
    check = operations.change(old.id, "avoid_pattern", "salary_of_xavier")
    ana.store().apply("learn", Actor("agent", "reflection"), [check])
    curate.supersede_by(ana, ana.actor, old.id, heir.id)
    assert "salary_of_xavier" not in sent(ana)
