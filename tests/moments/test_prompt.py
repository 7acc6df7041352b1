import itertools

import pytest

from tests.support import Conversation, store, vecmory, vecmory_json

RELEVANT = [
    "Webhook retries use exponential backoff.",
    "Webhook retries stop after eight attempts.",
    "Webhook retries are logged with the delivery id.",
    "Webhook retries skip responses with status 410.",
    "Webhook retries run on their own queue.",
    "Webhook retries carry the original signature.",
    "Webhook retries are paused during maintenance.",
    "Webhook retries can be triggered by support.",
]
QUESTION = "How do webhook retries work?"


def filler(count):
    things = ["invoice", "avatar", "calendar", "glossary", "sitemap", "coupon", "recipe", "survey"]
    places = ["Oslo", "Lima", "Cairo", "Quito", "Perth", "Dakar", "Hanoi", "Sofia", "Tunis"]
    made = itertools.product(range(30), things, places)
    return [f"The {t} page for {p} has {n} columns." for n, t, p in itertools.islice(made, count)]


def corrections(state="active"):
    return vecmory_json("list", "--kind", "correction", "--state", state)


def say(project, *prompts):
    """Each prompt in a conversation of its own."""
    return [Conversation(project).prompt(prompt) for prompt in prompts]


@pytest.mark.parametrize(("relevant", "others"), [(1, 0), (3, 0), (3, 30), (8, 30), (8, 2_000)])
def test_what_stands_out_is_brought_and_nothing_else(workspace, chat, relevant, others):
    store(workspace, *RELEVANT[:relevant], *filler(others))
    assert chat.prompt("Rename the login button.").to_model == ""
    said = chat.prompt(QUESTION)
    assert said.to_model.count("- [") == said.to_model.count("Webhook") == min(relevant, 5)
    assert said.to_person.startswith("vecmory: recalled")


@pytest.mark.parametrize("kind", ["correction", "fact"])
def test_a_recalled_rule_is_not_called_a_mere_note(memory, chat, kind):
    memory.remember(RELEVANT[0], kind)
    heading = chat.prompt(QUESTION).to_model.splitlines()[1]
    assert ("corrections first" in heading) == (kind == "correction")
    assert ("They are dated notes" in heading) == (kind == "fact")


def test_a_memory_is_shown_once_a_session_and_again_after_compaction(memory, project, chat):
    memory.remember(RELEVANT[0])
    assert [bool(chat.prompt(QUESTION).to_model) for _ in range(2)] == [True, False]
    assert Conversation(project).prompt(QUESTION).to_model
    chat.start("compact")
    assert chat.prompt(QUESTION).to_model


def test_a_request_to_codexs_approver_is_neither_answered_nor_learned_from(memory, chat):
    memory.remember(RELEVANT[0])
    request = f"The following is the Codex agent history so far.\n{QUESTION} Never push to main."
    assert chat.prompt(request).to_model == ""
    assert corrections() == []


def test_a_rule_is_kept_at_once_and_the_person_can_undo_it(project, chat):
    said = chat.prompt("Fix the header. Also, never edit the generated client by hand.")
    [rule] = corrections()
    assert (rule["text"], rule["source"]) == ("Never edit the generated client by hand.", "human")
    assert "`remember`" in said.to_model
    assert rule["id"] in Conversation(project).start().to_model
    vecmory(*said.to_person.partition("To undo: vecmory ")[2].split())
    assert corrections() == []


@pytest.mark.parametrize(
    "wordings",
    [
        [
            "Always use pnpm, not npm.",
            "From now on install with pnpm, never npm.",
            "We use pnpm here.",
        ],
        [
            "Never force-push to main.",
            "Don't ever force push to the main branch.",
            "You force-pushed to main again.",
        ],
        [
            "No, don't mock the database in these tests.",
            "You mocked the database again. Use the real one in tests.",
            "Take out the database mock, the tests need the real database.",
        ],
    ],
)
def test_three_wordings_are_one_correction_that_leads_the_brief(project, wordings):
    say(project, *wordings, "Always sign your commits.")
    rule, _ = sorted(corrections(), key=lambda each: -each["repeats"])
    assert rule["repeats"] == 3
    assert [w["text"] for w in vecmory_json("show", rule["id"])["wordings"]] == wordings
    assert rule["id"] in Conversation(project).start().to_model.splitlines()[2]


@pytest.mark.parametrize(
    ("rule", "shown"),
    [
        ("Never push to main.", '"Never push to main."'),
        ("Never push to main", '"Never push to main".'),
    ],
)
def test_the_notice_of_a_rule_has_one_full_stop(chat, rule, shown):
    assert f"noted the correction {shown} To undo" in chat.prompt(rule).to_person


def test_a_complaint_stays_hidden_until_another_conversation_repeats_it(project, chat):
    chat.prompt("You edited the main checkout again, the work belongs in the task worktree.")
    chat.prompt("Wrong place: that's the main checkout, not the task worktree.")
    assert (corrections(), vecmory_json("recall", "main checkout")) == ([], [])
    assert corrections("candidate")[0]["expires"]
    [said] = say(project, "Why are you changing files in the main checkout? Use the task worktree.")
    assert [(rule["repeats"], rule["expires"]) for rule in corrections()] == [(3, None)]
    assert "noted the correction" in said.to_person


@pytest.mark.parametrize("prompt", ["No, it's still broken.", "Don't write any code yet."])
def test_an_empty_or_passing_complaint_is_never_promoted(project, prompt):
    say(project, *[prompt] * 3)
    assert corrections() == []


@pytest.mark.parametrize(
    "prompt", ["From now on use uv instead of pip.", "No, don't use pip, this project uses uv."]
)
def test_the_agents_distilled_wording_merges_and_counts_once(chat, agent, prompt):
    chat.session = agent.actor.session
    chat.prompt(prompt)
    store(agent, "Install Python packages with uv, not pip.", kind="correction", avoid="pip")
    assert [(rule["repeats"], rule["avoid"]) for rule in corrections()] == [(1, "pip")]
    assert corrections("candidate") == []


def test_a_prompt_delivered_twice_counts_once(chat):
    chat.prompt("Always sign your commits.")
    assert chat.send("UserPromptSubmit", prompt="Always sign your commits.").to_person == ""
    assert [rule["repeats"] for rule in corrections()] == [1]


def test_our_own_output_and_tool_output_teach_nothing(memory, project, chat):
    memory.remember("Never load the index with pickle: it took 40 s.", "failure")
    learned = chat.prompt("Never force-push to main.")
    brief = Conversation(project).start().to_model
    objection = chat.report("The index is now loaded with pickle.").to_model
    echoes = [brief, objection, learned.to_model, learned.to_person, brief.splitlines()[2]]
    echoes += [f"Stop hook feedback:\n{objection}", "npm ERR! never run this as root", "no problem"]
    journal = vecmory_json("log")
    assert all(echoes)
    say(project, *echoes * 7)
    assert vecmory_json("log") == journal


def test_a_script_teaches_only_if_a_setting_says_so(project, data, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "0")
    say(project, "Always sign your commits.")
    assert corrections() == []
    (data / "settings.toml").write_text("learn_unattended = true", "utf-8")
    say(project, "Always sign your commits.")
    assert len(corrections()) == 1


def test_a_passing_remark_does_not_bring_a_rule_that_merely_has_its_word(workspace, project):
    store(
        workspace,
        "Leave it to the release manager to try a hotfix on the staging cluster first.",
        "Deploy with ./ship.",
        *filler(20),
    )
    remark, order = say(project, "try now", "deploy")
    assert remark.to_model == ""
    assert "./ship" in order.to_model
