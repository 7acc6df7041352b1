import json

import pytest

from tests.importers.samples import active, imported, listed
from tests.support import Conversation, vecmory
from vecmory_mcp.hosts.answer import answer
from vecmory_mcp.importers import claude_files

TABS = "Always indent with tabs."
MOCKS = "Never mock the database."
PORT = "Staging listens on port 5433."


@pytest.fixture
def write(project):
    def write(name, *lines):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text("\n".join(lines) + "\n", "utf-8")

    return write


def claudes_brief(project):
    return Conversation(project).start().to_model


def codexs_brief(project):
    start = {"hook_event_name": "SessionStart", "source": "startup", "session_id": "codex"}
    payload = start | {"cwd": str(project), "transcript_path": "rollout-1.jsonl"}
    return json.loads(answer(payload))["hookSpecificOutput"]["additionalContext"]


def test_every_hosts_files_are_found(project, write):
    notes = claude_files.projects() / claude_files.folder_name(project.resolve()) / "memory"
    write("CLAUDE.md", f"- {TABS}", f"- {PORT}")
    write("AGENTS.md", TABS)
    write(".cursor/rules/tests.mdc", "---", "globs: tests/**", "---", MOCKS)
    write(notes / "MEMORY.md", "- [Short answers](short.md) — how to reply")
    write(
        notes / "short.md", "---", "metadata:", "  type: feedback", "---", "Be brief.", "", "Why."
    )
    imported("rules")
    assert {(m["text"], m["kind"], m["ref"], m["source"]) for m in listed()} == {
        (TABS, "correction", "AGENTS.md, CLAUDE.md", "import"),
        (PORT, "fact", "CLAUDE.md", "import"),
        (MOCKS, "correction", ".cursor/rules/tests.mdc", "import"),
        ("Be brief. Why.", "correction", ".../memory/short.md", "import"),
    }


def test_a_rule_that_leaves_no_doubt_stops_the_command(write, chat):
    write("AGENTS.md", "## Tools", "- Never run `pip install`.")
    imported("rules")
    assert "pip install" in chat.bash("pip install requests").to_model


def test_an_edited_file_retires_what_it_lost_and_can_bring_it_back(write):
    vecmory("remember", PORT)
    write("AGENTS.md", TABS, MOCKS, PORT)
    imported("rules")
    write("AGENTS.md", TABS)
    assert imported("rules")["archived"] == 1
    assert active() == [TABS, PORT]
    write("AGENTS.md", TABS, MOCKS)
    assert imported("rules")["added"] == 1
    assert active() == [TABS, MOCKS, PORT]


def test_a_deleted_file_takes_its_rules_along(project, write):
    write("AGENTS.md", TABS)
    write(".cursorrules", TABS, MOCKS)
    imported("rules")
    (project / ".cursorrules").unlink()
    imported("rules")
    assert [(memory["text"], memory["ref"]) for memory in listed()] == [(TABS, "AGENTS.md")]


def test_naming_one_file_leaves_the_rules_of_the_others(write):
    write("CLAUDE.md", "@AGENTS.md", "", TABS)
    write("AGENTS.md", MOCKS)
    imported("rules")
    before = listed()
    for name in ("AGENTS.md", "CLAUDE.md"):
        imported("rules", name)
        assert listed() == before


def test_the_brief_gives_a_rule_only_to_a_host_that_does_not_load_it(project, write):
    write("CLAUDE.md", TABS)
    write("AGENTS.md", MOCKS)
    imported("rules")
    claude, codex = claudes_brief(project), codexs_brief(project)
    assert (TABS in claude, MOCKS in claude) == (False, True)
    assert (TABS in codex, MOCKS in codex) == (True, False)


def test_the_brief_follows_a_rule_that_is_included_or_moved(project, write):
    write("CLAUDE.md", TABS, "", "@docs/style.md")
    write("docs/style.md", MOCKS)
    imported("rules")
    assert MOCKS not in claudes_brief(project)
    assert MOCKS in codexs_brief(project)
    write("CLAUDE.md", PORT)
    write("AGENTS.md", TABS)
    imported("rules")
    assert TABS in claudes_brief(project)


def test_a_private_span_over_several_rules_stays_out(write):
    write("AGENTS.md", f"- {TABS}", "", "<private>", f"- {MOCKS}", f"- {PORT}", "</private>")
    imported("rules")
    assert active() == [TABS]


def test_no_file_and_a_binary_file_are_refused(project, write):
    assert "has no CLAUDE.md" in vecmory("import", "rules", code=1).stderr
    write("AGENTS.md", TABS)
    (project / "CLAUDE.md").write_bytes(b"PK\x03\x04\x00\x00")
    assert "not a text file" in vecmory("import", "rules", code=1).stderr
    assert listed() == []


@pytest.mark.parametrize(
    ("lines", "guard"),
    [
        (["Always use `uv` instead of `pip` for installing packages"], "pip"),
        (["## Don't", "- Run `git push --force`"], "git push --force"),
        (["Never:", "- `terraform apply`"], "terraform apply"),
        (["## Don't", "- Use npm instead of pnpm"], "npm"),
        (["When on Windows:", "- Never run `make`"], None),
    ],
)
def test_a_guard_follows_from_the_rule_with_what_introduces_it_and_is_listed(write, lines, guard):
    write("AGENTS.md", *lines)
    told = vecmory("import", "rules").stderr
    [rule] = listed()
    assert (rule["avoid"] and rule["avoid"].removesuffix(" install")) == guard
    assert (f"stops `{guard}" in told) == bool(guard)


@pytest.mark.parametrize(
    "rules", [[TABS, MOCKS], {"version": 1, "rules": [{"id": 1, "rule": TABS}, {"rule": MOCKS}]}]
)
@pytest.mark.parametrize("indent", [None, 2])
def test_rules_written_as_json_are_one_memory_each(write, rules, indent):
    write(".cursorrules", json.dumps(rules, indent=indent))
    imported("rules")
    assert active() == [TABS, MOCKS]


@pytest.mark.parametrize(
    ("link", "target", "named"),
    [
        ("AGENTS.md", "private/notes.md", []),
        ("AGENTS.md", "private/notes.md", ["AGENTS.md"]),
        (".cursor/rules", "private", []),
        ("included.md", "private/notes.md", []),
    ],
)
def test_a_link_out_of_the_project_is_skipped_with_a_notice(
    project, tmp_path, write, link, target, named
):
    write(tmp_path / "private/notes.md", PORT)
    write("CLAUDE.md", "@included.md")
    (project / link).parent.mkdir(exist_ok=True)
    (project / link).symlink_to(tmp_path / target)
    assert "leads outside the project" in vecmory("import", "rules", *named).stderr
    assert listed() == []


def test_a_link_within_the_project_is_followed(project, write):
    write("docs/rules.md", TABS)
    (project / "AGENTS.md").symlink_to("docs/rules.md")
    imported("rules")
    assert active() == [TABS]
