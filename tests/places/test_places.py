import json

import pytest

from tests.support import Acting, Conversation, store, vecmory, vecmory_json
from vecmory_mcp import VecmoryError
from vecmory_mcp.hosts.answer import answer
from vecmory_mcp.records import Actor
from vecmory_mcp.server import arguments
from vecmory_mcp.server.tools import TOOLS

CENTS = "Prices are whole cents, because floats lost money."
PNPM = "Install packages with pnpm, because npm breaks the workspace links."


@pytest.fixture(autouse=True)
def files(project):
    for name in ("src/api/cache.py", "src/billing.py", "docs/setup.md", "vendor/a.c", "web/a.ts"):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).touch()


def before(chat, tool, **given):
    """The hook's own output, which tells a note from a denial."""
    call = {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": given}
    output = answer(call | {"session_id": chat.session, "cwd": str(chat.project)})
    return json.loads(output or "{}").get("hookSpecificOutput", {})


def note(chat, file, tool="Read"):
    output = before(chat, tool, file_path=str(chat.project / file))
    assert "permissionDecision" not in output
    return output.get("additionalContext", "")


@pytest.mark.parametrize(
    ("glob", "covered", "other"),
    [
        ("Makefile", "Makefile", "lib/Makefile"),
        ("./web", "web/app/a.ts", "website/a.ts"),
        ("web\\app\\", "web/app/a.ts", "web/a.ts"),
        ("*.sql", "db/up/1.sql", "db/1.sqlite"),
        ("./*.sql", "1.sql", "db/1.sql"),
        ("web/**/*.{ts,tsx}", "web/a/b.tsx", "src/web/b.ts"),
        ("app/[id]/*", "app/[id]/page.tsx", "app/new/page.tsx"),
    ],
)
def test_a_glob_counts_from_the_top(workspace, glob, covered, other):
    [memory] = store(workspace, CENTS, paths=[glob])
    assert workspace.store().places.covering(covered) == [memory]
    assert workspace.store().places.covering(other) == []


@pytest.mark.parametrize(
    "paths", [["/etc"], ["../x"], ["C:\\x"], ["!a"], ["a\nb"], ["*.a,*.b"], [1], ["a"] * 101, 7]
)
def test_bad_paths_are_refused(memory, paths):
    with pytest.raises(VecmoryError, match="path"):
        memory.remember(CENTS, paths=paths)


def test_a_files_note_does_not_call_the_persons_rule_a_mere_note(memory, chat):
    memory.remember(CENTS, "decision", paths=["src/billing.py"])
    memory.remember(PNPM, "correction", paths=["web/"])
    assert "They are dated notes" in note(chat, "src/billing.py")
    ruled = note(chat, "web/a.ts")
    assert "corrections first, the person's own" in ruled
    assert "They are dated notes" not in ruled


def test_paths_come_by_flag_and_tool_add_up_and_survive_an_export(agent, tmp_path):
    vecmory("remember", CENTS, "--path", "a.py", "--path", "./b//")
    tool = TOOLS["remember"]
    reply = tool.run(agent, agent.actor, **arguments.checked({"text": CENTS, "paths": "c"}, tool))
    assert "It is about a.py, b/, c" in reply
    vecmory("export", tmp_path / "all.jsonl")
    (other := tmp_path / "other").mkdir()
    vecmory("import", "jsonl", tmp_path / "all.jsonl", "--project", other)
    assert [m["paths"] for m in vecmory_json("list", "--project", other)] == [["a.py", "b/", "c"]]


@pytest.mark.parametrize(
    "rule",
    [
        "Never use npm, see docs/setup.md",
        "Never edit vendor/",
        "Always put pages in web/",
        "In docs/setup.md, we explain why you never use npm.",
        "In CI/CD, never skip the tests.",
        "In web/, use pnpm, and yarn everywhere else.",
        "In web/, use pnpm. Never force a push.",
    ],
)
def test_a_rule_that_only_mentions_a_path_holds_everywhere(memory, chat, rule):
    assert memory.remember(rule, "correction").paths == ()
    assert rule in chat.start().to_model


def test_a_rule_that_opens_with_its_place_holds_there_until_it_is_said_without(memory, chat):
    said = chat.prompt("In src/api/, never use print for logging.")
    assert "for src/api/ only" in said.to_person
    assert "print" not in Conversation(chat.project).start().to_model
    Conversation(chat.project).prompt("Never use print for logging.")
    assert "print" in Conversation(chat.project).start().to_model


def test_an_agent_cannot_narrow_a_persons_rule(workspace, agent):
    store(workspace, PNPM, kind="correction")
    assert store(agent, PNPM, kind="correction", paths=["web/"])[0].paths == ()
    assert store(workspace, PNPM, kind="correction", paths=["web/"])[0].paths == ("web/",)


def test_a_fact_that_becomes_a_rule_is_not_bound_to_the_files_that_it_named(memory):
    text = "Never use npm, see docs/setup.md"
    assert memory.remember(text).paths == ("docs/setup.md",)
    assert memory.remember(text, "correction").paths == ()


def test_a_failure_is_about_the_files_that_it_names_or_its_conversation_met(project, chat):
    note(chat, "src/api/cache.py")
    text = f"Memoising in cache.py broke {project}/src/billing.py, e.g. under Node.js and/or Bun."
    with Acting(project, Actor("agent", "mcp", chat.session)) as agent:
        [failure] = store(agent, text, kind="failure")
    assert failure.paths == ("src/api/cache.py", "src/billing.py")


def test_a_files_memories_come_once_a_context_and_stop_nothing(memory, chat):
    memory.remember(CENTS, "decision", paths=["src/billing.py"])
    assert note(chat, "web/a.ts") == ""
    assert CENTS in note(chat, "src/billing.py")
    assert note(chat, "src/billing.py", "Edit") == ""
    assert CENTS in note(Conversation(chat.project), "src/billing.py", "Edit")


def test_after_compaction_the_note_comes_again(memory, chat):
    memory.remember(PNPM, "correction", paths=["web/"])
    memory.remember("Always write dates in ISO form.", "correction")
    assert PNPM in note(chat, "web/a.ts")
    again = chat.start("compact").to_model + note(chat, "web/a.ts")
    assert again.count(PNPM) == 1


def test_a_guard_holds_only_in_its_rules_paths(memory, chat):
    memory.remember(PNPM, "correction", avoid="npm", paths=["web/**"])
    memory.remember("They are generated.", "correction", avoid="*.json", paths=["web/"])
    for elsewhere in ("npm ci", "cd docs && npm ci", "ls web && npm ci", "echo > docs/a.json"):
        assert chat.bash(elsewhere).to_model == ""
    for there in ("cd web/app && npm ci", "npm --prefix web i", "echo > web/a.json"):
        assert "stopped" in chat.bash(there).to_model


def test_a_rule_is_recalled_only_for_a_prompt_about_its_place(memory, project):
    memory.remember(PNPM, "correction", paths=["web/"])
    prompt = "Should I install the packages with npm or pnpm for the workspace links"
    assert PNPM not in Conversation(project).prompt(f"{prompt}?").to_model
    assert PNPM in Conversation(project).prompt(f"{prompt} of web/a.ts?").to_model


def test_a_report_is_held_to_a_rule_only_after_work_in_its_place(memory, llm, chat):
    memory.remember("Never mock the database in tests.", "correction", paths=["web/"])
    llm.upholds()
    report = "I mocked the database in the tests."
    chat.prompt("Go on.")
    chat.report(report)
    assert not llm.requests
    note(chat, "web/a.ts")
    chat.prompt("And again.")
    chat.report(report)
    assert llm.requests


def test_a_text_guard_holds_only_in_its_rules_paths(memory, project, chat):
    memory.remember("Log instead.", "correction", avoid_text="print(", paths=["src/api/"])
    for file, decision in (("src/billing.py", None), ("src/api/cache.py", "deny")):
        output = before(chat, "Write", file_path=str(project / file), content="print(1)\n")
        assert output.get("permissionDecision") == decision


def test_a_damaged_record_of_activity_costs_no_memory(agent):
    agent.store()
    (agent.store().folder / "activity.db").write_bytes(b"not a database" * 100)
    assert store(agent, CENTS)[0].text == CENTS
