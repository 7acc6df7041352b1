"""The real Claude Code client, talking to a scripted model."""

import json
import os
import subprocess
import sysconfig
from pathlib import Path

import pytest

from tests.clients.drive_claude_code import client_environment, drive
from tests.clients.watching import watch_handovers
from tests.hosts import story
from tests.hosts.outside import HANG, posix_only, program, snapshot
from tests.support import git, store, vecmory, vecmory_json

pytestmark = posix_only

REPOSITORY = Path(__file__).parents[2]
BRIEF = "From this project's memory"
OBJECTION = "vecmory objects"
WITHOUT_PACKAGE = "/usr/bin:/bin"
WITH_PACKAGE = f"{sysconfig.get_path('scripts')}:{WITHOUT_PACKAGE}"


class Claude:
    def __init__(self, home, project):
        self.program, self.home, self.project = program("claude"), home, project
        kept = {name: os.environ[name] for name in os.environ if name.startswith("PYTHON")}
        self.env = kept | {"VECMORY_HOME": str(home / "data"), "PATH": WITHOUT_PACKAGE}

    def talk(self, prompt, *turns):
        """The conversation as the model last saw it."""
        # The manual mode, in which a tool that has not been allowed is refused.
        arguments = ["--permission-mode", "default", "--output-format", "stream-json", "--verbose"]
        place = (self.program, self.project, self.home)
        result = drive(*place, prompt, turns, env=self.env, client_args=arguments, timeout=HANG)
        assert result["exit_code"] == 0, result["stderr"] + result["stdout"]
        assert not result["unused_turns"]
        self.output = result["stdout"]
        request = [request for request in result["requests"] if request.get("tools")][-1]
        self.tools = sorted(t["name"] for t in request["tools"] if "vecmory" in t["name"])
        return json.dumps(request["messages"], ensure_ascii=False)

    def plugin(self, *arguments):
        env = client_environment(self.home, "http://127.0.0.1:1", self.env)
        command = [self.program, "plugin", *arguments]
        done = subprocess.run(command, env=env, capture_output=True, timeout=HANG)
        assert done.returncode == 0, done.stdout + done.stderr

    def add_plugin(self):
        self.plugin("marketplace", "add", REPOSITORY)
        self.plugin("install", "vecmory@vecmory")

    def repeat_the_failure(self):
        return self.talk(story.PROMPT, {"text": story.REPORT}, {"text": story.REPORT})


@pytest.fixture
def claude(home, project):
    return Claude(home, project)


def install():
    vecmory("install", "--host", "claude-code")


def use(tool, **given):
    return {"tool_use": {"name": tool, "input": given}}


def times_heard(seen):
    return [seen.count(text) for text in (BRIEF, story.FACT, OBJECTION)]


def test_a_failure_stored_in_one_conversation_is_an_objection_in_the_next(claude, project):
    git(project, "init")
    repository = snapshot(project)
    install()
    memories = [{"text": story.FAILURE, "kind": "failure"}, {"text": story.FACT}]

    first = claude.talk(
        "Try another ranking.",
        use("mcp__vecmory__remember", memories=memories),
        {"text": story.REPORT},
    )

    assert claude.tools == [f"mcp__vecmory__{t}" for t in ("forget", "link", "recall", "remember")]
    assert "Remembered [" in first
    assert OBJECTION not in first

    second = claude.repeat_the_failure()

    assert times_heard(second) == [1, 1, 1]
    assert vecmory_json("list", "--kind", "failure")[0]["id"] in second.partition(OBJECTION)[2]
    assert "vecmory: objected with" in claude.output
    assert snapshot(project) == repository


def test_the_brief_and_the_objection_come_with_the_server_dead(claude, home, agent):
    story.tell(agent)
    install()
    state = json.loads((path := home / ".claude" / ".claude.json").read_bytes())
    state["mcpServers"]["vecmory"]["command"] = "false"
    path.write_text(json.dumps(state), encoding="utf-8")

    assert times_heard(claude.repeat_the_failure()) == [1, 0, 1]
    assert "The MCP server may be down" in claude.output


def test_a_rule_stated_in_one_conversation_stops_the_command_in_the_next(claude, data):
    install()
    rule = "Never use `pip install` in this project."
    claude.talk(rule, {"text": "Understood."})
    assert vecmory_json("list") == []  # by default, a script's prompt is not a person's correction
    (data / "settings.toml").write_text("learn_unattended = true", encoding="utf-8")

    claude.talk(rule, {"text": "Understood."})
    seen = claude.talk("Add requests.", use("Bash", command=story.COMMAND), {"text": "Stopped."})

    assert "Never use `pip install`" in seen.partition("vecmory stopped this call once")[2]


def test_a_failing_command_brings_its_past_fix_and_forgetting_still_needs_permission(claude, agent):
    failure = story.tell(agent)
    store(agent, "ls: cannot access 'sprocket.lock': No such file or directory", kind="fix")
    install()

    seen = claude.talk(
        "Look around.",
        use("Bash", command="ls sprocket.lock"),
        use("mcp__vecmory__forget", id=failure.id),
        {"text": "Done."},
    )

    assert "This error resembles a past one" in seen
    assert vecmory_json("show", failure.id)["state"] == "active"


@pytest.mark.parametrize("folder", [".", "hooks/claude-code"])
def test_the_marketplace_and_the_plugin_validate(claude, folder):
    claude.plugin("validate", "--strict", REPOSITORY / folder)


@pytest.mark.parametrize(
    ("path", "beside_install"),
    [(WITH_PACKAGE, False), (WITH_PACKAGE, True), (WITHOUT_PACKAGE, True)],
    ids=["alone", "beside install", "beside an install that is not on PATH"],
)
def test_the_plugin_does_everything_once(claude, agent, path, beside_install):
    story.tell(agent)
    claude.env["PATH"] = path
    claude.add_plugin()
    if beside_install:
        install()

    assert times_heard(claude.repeat_the_failure()) == [1, 1, 1]
    assert len(claude.tools) == 4
    assert "may be down" not in claude.output
    assert "the plugin needs" not in claude.output


def test_the_plugin_without_the_package_says_how_to_install_it(claude):
    claude.add_plugin()

    seen = claude.talk(story.PROMPT, {"text": "Port 5433."})

    assert story.PROMPT in seen
    assert "the plugin needs the vecmory command" in claude.output


def test_the_report_is_checked_by_the_running_server(claude, agent, home):
    story.tell(agent)
    install()
    handed_over = watch_handovers(home / ".claude" / "settings.json")

    assert OBJECTION in claude.repeat_the_failure()
    assert "Stop" in handed_over()
