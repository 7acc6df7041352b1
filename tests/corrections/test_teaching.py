"""What goes into force with no language model, and when the agent or the person is asked."""

import pytest

from tests.support import Conversation, store, vecmory_json
from vecmory_mcp.corrections import offer
from vecmory_mcp.llm import choice

RULE = "Always sign your commits."
COMPLAINT = "Don't use `pip install`."


def in_force():
    return {m["text"]: m["repeats"] for m in vecmory_json("list", "--kind", "correction")}


def say(project, *prompts):
    """Each prompt in a conversation of its own."""
    return [Conversation(project).prompt(prompt) for prompt in prompts]


@pytest.mark.parametrize("order", [1, -1])
def test_a_casual_correction_that_recurs_is_one_in_its_best_wording(project, order):
    prompts = ["its uv not pip", "i TOLD you, uv not pip", "uv!! not pip. how many times"]
    say(project, *prompts[::order])
    [(text, repeats)] = in_force().items()
    assert repeats == 3
    assert text in ("its uv not pip", "uv!! not pip.")


def test_a_better_wording_replaces_a_rough_one_and_a_worse_one_does_not(project):
    best = "don't edit the main checkout, work in the worktree"
    say(project, "you edited the main checkout, not the worktree", best)
    say(project, "why are you editing the main checkout?")
    assert in_force() == {best: 3}


def test_saying_that_it_was_said_is_a_repeat_even_in_one_conversation(chat):
    chat.prompt("Don't mock the database.")
    assert in_force() == {}
    chat.prompt("I already said don't mock the database")
    assert in_force() == {"Don't mock the database.": 2}


def test_what_was_said_before_is_found_under_other_words(project):
    say(project, "no, use the logger", "I already told you to use the logger instead of print")
    assert list(in_force().values()) == [2]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("Always use npm.", "Never use npm, use pnpm."),
        ("From now on use npm to install packages.", "Never use npm, use pnpm."),
        ("Never mock the database.", "From now on always mock the database, it is too slow."),
    ],
)
def test_the_agent_is_asked_to_settle_a_change_of_mind(project, earlier, later):
    *_, asked = say(project, earlier, later)[1].to_model.partition("`supersedes`")
    assert earlier in asked
    assert in_force() == {earlier: 1, later: 1}


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("Always use types as far as possible.", "Never use globals as far as possible."),
        ("Always work in the staging bucket.", "Never use a staging snapshot."),
        ("Always tag the platform team on a review.", "Always pin images by digest, never by tag."),
        ("Always indent with tabs.", "From now on never indent YAML with tabs."),
    ],
)
def test_shared_words_or_an_exception_put_no_rule_in_doubt(project, earlier, later):
    assert "supersedes" not in say(project, earlier, later)[1].to_model
    assert in_force() == {earlier: 1, later: 1}


def test_a_question_needs_three_conversations(project):
    question = "why did you skip the changelog entry?"
    say(project, question, question)
    assert in_force() == {}
    say(project, question)
    assert in_force() == {question: 3}


@pytest.mark.parametrize(
    "routine",
    [
        "commit and push",
        "Use the release script to publish version {}.",
        "Review pull request {} for races and missing tests. List what you find by severity, "
        "with the file and the line. Do not post comments.",
    ],
)
def test_a_routine_or_a_template_never_becomes_a_rule(project, routine):
    say(project, *(routine.format(number) for number in range(4)))
    assert in_force() == {}


def test_the_agent_is_asked_about_a_likely_rule_and_not_about_a_routine(project):
    likely, routine = say(project, "no, don't use mocks, we should use the real database", "go on")
    assert ("`remember`" in likely.to_model, routine.to_model) == (True, "")


@pytest.mark.parametrize(("log", "is_asked"), [("true", False), ("false", True)])
def test_the_agent_is_not_asked_when_a_model_will_read_the_turn(chat, data, log, is_asked):
    chat.start()
    choice.choose(data, choice.Choice(choice.ANY_PROGRAM, ("/no/such/program",)))
    (data / "settings.toml").write_text(f"conversation_log = {log}", "utf-8")
    assert ("`remember`" in chat.prompt(RULE).to_model) == is_asked
    assert in_force() == {RULE: 1}


def test_a_damaged_choice_of_model_counts_as_none(chat, data):
    chat.start()
    (data / choice.FILE_NAME).write_text("{", "utf-8")
    assert "`remember`" in chat.prompt(RULE).to_model


def test_a_script_is_neither_asked_nor_offered_anything(project, data, monkeypatch):
    say(project, COMPLAINT)
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "0")
    (data / "settings.toml").write_text("learn_unattended = true", "utf-8")
    assert "pip" not in Conversation(project).start().to_model
    assert say(project, RULE)[0].to_model == ""


def test_an_offered_candidate_that_the_agent_accepts_is_the_persons_rule(project, chat, agent):
    say(project, COMPLAINT, "why did you rename the config loader?")
    said = chat.start()
    assert said.to_person.endswith(f'Tell the agent which: (1) "{COMPLAINT}"')
    assert COMPLAINT in said.to_model
    [rule] = store(agent, COMPLAINT, kind="correction")
    assert (rule.state, rule.source, rule.repeats, rule.expires) == ("active", "human", 1, None)
    assert rule.id in chat.bash("pip install x").to_model


def test_offers_are_a_week_apart_and_never_repeat_a_candidate(project, chat, monkeypatch):
    say(project, COMPLAINT)
    assert "pip" not in chat.send("SubagentStart", agent_id="helper").to_model
    assert "pip" in chat.start().to_person
    say(project, "Don't mock the database.")
    assert Conversation(project).start().to_person == ""
    monkeypatch.setattr(offer, "_DAYS_BETWEEN", -1)
    later = Conversation(project).start().to_person
    assert ("mock" in later, "pip" in later) == (True, False)
