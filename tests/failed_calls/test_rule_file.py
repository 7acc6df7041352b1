import pytest

from tests.support import Conversation
from vecmory_mcp.failed_calls.rule_file import asking_for
from vecmory_mcp.failed_calls.traits import Trait

PYTEST = Trait("program", "", "pytest")


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("Run `pytest` before you commit.", 1),
        ("# Tests\n\nKeep them quick.\nAlways run `pytest -q`.", 4),
        ("- **Tests:** `pytest`", 1),
        ("| Task | Command |\n|---|---|\n| Test | `pytest` |", 3),
        ("```sh\nruff check\n$ pytest -x  # the quick ones\n```", 3),
        ("Test:\n\n    cd api && pytest", 3),
        ("Never commit without running `pytest -q`.", 1),
        ("Never use `nose`; run `pytest`.", 1),
        ("Don't use `nose`, use `pytest`.", 1),
        ("Use `pytest`, not `nose`.", 1),
        ("```\n# Bad\nnose\n# Good\npytest\n```", 5),
        ("## Don't\n\n- `nose -x`\n\n## Do\n\n- `pytest -x`", 7),
    ],
)
def test_a_line_that_asks_for_the_call_is_found(tmp_path, text, line):
    write(tmp_path / "AGENTS.md", text)
    assert asking_for(PYTEST, tmp_path) == ("AGENTS.md", line)


@pytest.mark.parametrize(
    "text",
    [
        "Never run `pytest`.",
        "Do **not** run\n`pytest -q` directly.",
        "Don’t use `nose`, `tox` or `pytest -q`.",
        "Use `make test`, not `pytest -q`.",
        "Use `make test` instead of `pytest -q`.",
        "Prefer `make test` over `pytest -q`.",
        "`pytest` is not on the path.",
        "`pytest -q` won't work here.",
        "Nunca ejecutes `pytest -q`.",
        "- ❌ `pytest -q`",
        "Never run:\n\n- `nose`\n- `pytest -q`",
        "- Never run:\n  - `pytest -q`",
        "## Forbidden\n\n```sh\npytest\n```",
        "```sh\n# Wrong\npytest\n```",
        "```sh\npytest  # don't\n```",
        "```sh\nsource .venv/bin/activate\npytest\n```",
        "```python\npytest\n```",
        "Run `.venv/bin/pytest` or `uv run pytest`.",
        "Fixtures follow the `pytest` style.",
        "Run `pytest` if it is installed.",
        "<!-- Run `pytest`. -->",
    ],
)
def test_a_line_that_forbids_the_call_or_only_names_it_is_no_cause(tmp_path, text):
    write(tmp_path / "AGENTS.md", text)
    assert asking_for(PYTEST, tmp_path) is None


@pytest.mark.parametrize(
    ("trait", "text"),
    [
        (Trait("flag", "gh pr diff", "--stat"), "Begin with `gh pr diff 12 --stat`."),
        (Trait("path", "", ".lint.yml"), "The linters are listed in .lint.yml, with reasons."),
        (Trait("path", "", "docs/old"), "Read [the plan](docs/old/plan.md) first."),
        (Trait("name", "Skill", "ship-it"), "Finish with the `ship-it` skill."),
    ],
)
def test_flags_paths_and_names_are_found_too(tmp_path, trait, text):
    write(tmp_path / "CLAUDE.md", f"Run `git diff --stat` and read `web/.lint.yml`.\n\n{text}")
    assert asking_for(trait, tmp_path) == ("CLAUDE.md", 3)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_included_file_is_read_however_it_was_saved(tmp_path, encoding):
    write(tmp_path / "CLAUDE.md", "@docs/tests.md\n@CLAUDE.md")
    write(tmp_path / "docs/tests.md", "# Tests\r\n\r\nRun `pytest`.\r\n", encoding)
    assert asking_for(PYTEST, tmp_path) == ("docs/tests.md", 3)


def test_a_subfolders_rules_count_only_for_calls_made_in_it(tmp_path):
    write(tmp_path / "api/AGENTS.md", "Run `pytest`.")
    assert asking_for(PYTEST, tmp_path, "api/src") == ("api/AGENTS.md", 1)
    assert asking_for(PYTEST, tmp_path, "web") is None


def test_a_file_outside_the_project_is_not_read(tmp_path):
    write(tmp_path / "mine.md", "Run `pytest`.")
    write(tmp_path / "project/CLAUDE.md", "@../mine.md")
    assert asking_for(PYTEST, tmp_path / "project") is None


def test_the_person_is_told_once_at_the_end_of_a_turn_and_no_script_uses_that_up(
    project, monkeypatch
):
    write(project / "AGENTS.md", "# Tests\n\nRun `pytest -q`.\n")
    write(project / ".venv/bin/pytest", "")

    def turn():
        chat = Conversation(project)
        chat.bash("pytest -q", "PostToolUseFailure", error="bash: pytest: command not found")
        chat.bash(".venv/bin/pytest -q", "PostToolUse", tool_response={"stdout": "3 passed"})
        return chat.report("Done.")

    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "0")
    assert not turn().to_person
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "1")
    said = turn()
    assert "AGENTS.md:3" in said.to_person
    assert ".venv/bin/pytest" in said.to_person
    assert not said.to_model
    assert not turn().to_person


@pytest.mark.parametrize(
    "text", ["Create `plan.md` first.", "Write your plan to plan.md.", "Read `plan.md` if present."]
)
def test_a_file_that_need_not_be_there_is_no_cause(tmp_path, text):
    write(tmp_path / "AGENTS.md", text)
    assert asking_for(Trait("path", "", "plan.md"), tmp_path) is None
