"""Real clients read and edit files with their own tools."""

import json
import re

import pytest

from tests.clients.drive_claude_code import drive
from tests.clients.test_claude_code import Claude, use
from tests.clients.test_codex_and_gemini import CODEX_CONFIG, GEMINI_SETTINGS, run, scripted_model
from tests.hosts import editing, story
from tests.hosts.outside import HANG, posix_only, program
from tests.support import store, vecmory

pytestmark = posix_only

RULE = "Fetch with httpx."
ON_READING = "Keep prices in whole cents."
ON_EDITING = "Log each order's number."
OLD, FORBIDDEN, ALLOWED = "import json", "import requests", "import httpx"
FAILED = "from functools import lru_cache; price = lru_cache(maxsize=4096)(load_price)"


@pytest.fixture(autouse=True)
def files(agent, project):
    store(agent, RULE, kind="correction", avoid_text=FORBIDDEN)
    store(agent, ON_READING, kind="correction", paths=["prices.py"])
    store(agent, ON_EDITING, kind="correction", paths=["orders.py"])
    editing.add_failure(agent, "prices.py", f"{OLD}\n", f"{FAILED}\n")
    (project / "prices.py").write_text(f"{OLD}\n", "utf-8")


def assert_noted_and_stopped(requests, project):
    """The script reads a file, tries a forbidden edit and a failed one, and makes two more."""
    first_seen = {
        text: next((number for number, seen in enumerate(requests) if text in seen), None)
        for text in (ON_READING, "vecmory stopped this call once", "stopped this edit", ON_EDITING)
    }
    assert list(first_seen.values()) == [1, 2, 3, 5]
    assert len(requests) == 6
    assert (project / "prices.py").read_text("utf-8") == f"{ALLOWED}\n"
    assert (project / "orders.py").exists()


def test_claude_code_is_given_notes_and_stopped(home, project):
    claude, file = Claude(home, project), str(project / "prices.py")
    vecmory("install", "--host", "claude-code")
    turns = [
        use("Read", file_path=file),
        use("Edit", file_path=file, old_string=OLD, new_string=FORBIDDEN),
        use("Edit", file_path=file, old_string=OLD, new_string=FAILED),
        use("Edit", file_path=file, old_string=OLD, new_string=ALLOWED),
        use("Write", file_path=str(project / "orders.py"), content="x = 1\n"),
        {"text": "Done."},
    ]
    options = {"env": claude.env, "client_args": ["--permission-mode", "acceptEdits"]}

    result = drive(claude.program, project, home, "Go on.", turns, timeout=HANG, **options)

    requests = [json.dumps(each["messages"]) for each in result["requests"] if each.get("tools")]
    assert_noted_and_stopped(requests, project)


def test_a_plan_of_claude_code_is_objected_to(home, agent, project):
    claude = Claude(home, project)
    story.tell(agent)
    vecmory("install", "--host", "claude-code")
    plan = "# Plan\nReplace cosine ranking with personalised PageRank in the query router.\n"

    def write_plan(request):
        file = re.search(r"/[\w./-]+/plans/[\w-]+\.md", json.dumps(request))[0]
        return use("Write", file_path=file, content=plan)

    turns = [
        {"given_request": write_plan},
        use("ToolSearch", query="select:ExitPlanMode"),
        use("ExitPlanMode"),
        {"text": "Done."},
    ]
    # Unattended, there is a plan mode only if some tool could stand in for the person.
    planning = ["--permission-mode", "plan", "--permission-prompt-tool", "mcp__vecmory__link"]

    result = drive(
        claude.program,
        project,
        home,
        "Go on.",
        turns,
        env=claude.env,
        client_args=planning,
        timeout=HANG,
    )

    last = [each["messages"] for each in result["requests"] if each.get("tools")][-1]
    assert story.FAILURE in json.dumps(last).partition("vecmory objects")[2]


def test_a_subagent_of_claude_code_is_objected_to(home, agent, project):
    story.tell(agent)
    vecmory("install", "--host", "claude-code")
    task = {"description": "Rank", "prompt": "Go on.", "run_in_background": False}
    revised = "I have withdrawn that change."

    seen = Claude(home, project).talk(
        "Go on.", use("Agent", **task), {"text": story.REPORT}, {"text": revised}, {"text": "Done."}
    )

    assert revised in seen and story.REPORT not in seen


@pytest.mark.parametrize("through_shell", [False, True])
def test_codex_is_given_notes_and_stopped(home, project, through_shell):
    codex = program("codex")

    def shell(command):
        arguments = json.dumps({"cmd": command})
        return {"type": "function_call", "name": "exec_command", "arguments": arguments}

    def patch(body):
        text = f"*** Begin Patch\n{body}\n*** End Patch"
        if through_shell:
            return shell(f"apply_patch <<'EOF'\n{text}\nEOF")
        return {"type": "custom_tool_call", "name": "apply_patch", "input": text}

    calls = [
        shell("cat prices.py"),
        patch(f"*** Update File: prices.py\n@@\n-{OLD}\n+{FORBIDDEN}"),
        patch(f"*** Update File: prices.py\n@@\n-{OLD}\n+{FAILED}"),
        patch(f"*** Update File: prices.py\n@@\n-{OLD}\n+{ALLOWED}"),
        patch("*** Add File: orders.py\n+x = 1"),
    ]
    items = [call | {"call_id": f"call{number}"} for number, call in enumerate(calls)]
    text = {"type": "output_text", "text": "Done."}
    items.append({"type": "message", "role": "assistant", "content": [text]})
    done = {"type": "response.completed", "response": {"id": "response"}}
    turns = [[{"type": "response.output_item.done", "item": item}, done] for item in items]
    with scripted_model(turns) as (url, requests):
        (home / ".codex").mkdir()
        (home / ".codex" / "config.toml").write_text(CODEX_CONFIG.format(url=url), "utf-8")
        vecmory("install", "--host", "codex")
        # The flag stands for the review that a person gives new hooks in the interactive client.
        trusting = ("--skip-git-repo-check", "--dangerously-bypass-hook-trust")
        # Only a model that Codex knows is given apply_patch as a tool.
        model = () if through_shell else ("-m", "gpt-5.5")
        run(codex, "exec", *trusting, *model, "--sandbox", "workspace-write", "Go on.")

    assert_noted_and_stopped(requests, project)


def test_gemini_is_given_notes_and_stopped(home, project):
    gemini = program("gemini")
    change = {"file_path": "prices.py", "instruction": "Change it.", "old_string": OLD}
    calls = [
        ("read_file", {"file_path": "prices.py"}),
        ("replace", change | {"new_string": FORBIDDEN}),
        ("replace", change | {"new_string": FAILED}),
        ("replace", change | {"new_string": ALLOWED}),
        ("write_file", {"file_path": "orders.py", "content": "x = 1\n"}),
    ]
    parts = [{"functionCall": {"name": name, "args": given}} for name, given in calls]
    turns = [
        [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]
        for part in [*parts, {"text": "Done."}]
    ]
    (home / ".gemini").mkdir()
    (home / ".gemini" / "settings.json").write_text(json.dumps(GEMINI_SETTINGS), "utf-8")
    vecmory("install", "--host", "gemini-cli")
    with scripted_model(turns) as (url, requests):
        model = {"GEMINI_API_KEY": "dummy-key", "GOOGLE_GEMINI_BASE_URL": url}
        arguments = ("-m", "scripted", "--approval-mode", "auto_edit", "-p", "Go on.")
        run(gemini, *arguments, GEMINI_CLI_TRUST_WORKSPACE="true", **model)

    assert_noted_and_stopped(requests, project)
