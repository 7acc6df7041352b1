"""The real Copilot CLI, talking to a scripted model on 127.0.0.1."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.clients.chat_completions import chat_model
from tests.clients.test_as_a_model import (
    PRIVATE,
    REQUEST,
    RULE,
    WORDS,
    no_credentials,  # noqa: F401
    write,
)
from tests.hosts import story
from tests.hosts.outside import HANG, posix_only, program, snapshot
from tests.support import VECMORY, git, store, vecmory, vecmory_json
from vecmory_mcp import install
from vecmory_mcp.llm import call, choice
from vecmory_mcp.moments.instructions import INSTRUCTIONS

pytestmark = posix_only

NEW_FACT = "Releases are cut on Thursdays."
ORDER = "From now on, never use tabs in this project."
KEPT = ("PATH", "HOME", "TMPDIR", "CLAUDE_CONFIG_DIR", "VECMORY_HOME", "PYTHONPYCACHEPREFIX")


@pytest.fixture
def offline(home, tmp_path_factory):
    """All but the model's URL. Copilot unpacks itself into the cache, so tests share that."""
    return {
        "COPILOT_HOME": str(home / ".copilot"),
        "XDG_CACHE_HOME": str(tmp_path_factory.getbasetemp() / "copilot-cache"),
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_MODEL": "scripted",
    }


@pytest.fixture
def converse(offline, project):
    """Plays the turns to a scripted `copilot`, and gives the requests."""

    def play(prompt, turns, *options, is_piped=False):
        command = [program("copilot"), "--allow-all-tools", "--allow-all-paths", *options]
        command += [] if is_piped else ["-p", prompt]
        piped = prompt.encode() if is_piped else b""
        with chat_model(turns) as (url, model):
            env = {name: os.environ[name] for name in KEPT if name in os.environ}
            env |= offline | {"COPILOT_PROVIDER_BASE_URL": url}
            done = subprocess.run(command, env=env, input=piped, capture_output=True, timeout=HANG)
        assert (done.returncode, model.turns) == (0, []), done.stderr
        return model.requests

    return play


def use(tool, **given):
    return {"tool_use": {"name": tool, "input": given}}


def bash(command):
    return use("bash", command=command, description="Run it")


def said(request):
    return "\n".join(str(message.get("content")) for message in request["messages"])


def install_as(launcher, monkeypatch):
    monkeypatch.setattr(install, "_launcher", lambda: [str(launcher)])
    vecmory("install", "--host", "copilot-cli")


def script(path, line):
    write(path, f"#!/bin/sh\n{line}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def launcher(home):
    return home / """Jo O'Neil's "new" tools""" / "vecmory"


def test_copilot_is_briefed_stopped_and_objected_to_once_beside_claude_codes_hooks(
    converse, agent, project, launcher, monkeypatch
):
    git(project, "init")
    story.tell(agent)
    store(agent, "Never edit generated code.", kind="correction", avoid="generated/**")
    install_as(script(launcher, f'exec {shlex.join(VECMORY)} "$@"'), monkeypatch)
    line = f"touch ran; {shlex.join(VECMORY)} hook"
    events = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")
    theirs = {event: [{"hooks": [{"type": "command", "command": line}]}] for event in events}
    write(project / ".claude" / "settings.json", {"hooks": theirs})
    failing = f"sh -c 'echo {story.ERROR}; exit 2'"
    turns = [
        use("vecmory-remember", text=NEW_FACT),
        bash(story.COMMAND),
        use("create", path=str(project / "generated" / "api.py"), file_text="x"),
        bash(failing),
        {"text": story.REPORT},
        {"when": "vecmory objects", "text": "I withdraw that."},
    ]

    seen = said(converse(f"{story.PROMPT} {ORDER}", turns, "--trust-folder")[-1])

    assert (project / "ran").exists()
    assert seen.count(INSTRUCTIONS) == seen.count("vecmory objects") == 1
    assert story.FACT in seen
    assert story.RULE in seen.partition("vecmory stopped this call once")[2]
    assert seen.count("Denied by preToolUse hook") == 2
    assert story.FIX in seen
    [session] = agent.activity().work.sessions()
    runs = [(run.line, run.outcome) for run in agent.activity().work.runs(session) if not run.tool]
    assert runs == [(story.COMMAND, "refused"), (failing, "failed")]
    stored = [memory["text"] for memory in vecmory_json("list")]
    assert NEW_FACT in stored
    assert not [text for text in stored if "tabs" in text]  # a script gave that order


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what a process reads")
def test_a_prompt_that_is_piped_in_teaches_nothing(converse, agent):
    story.tell(agent)
    vecmory("install", "--host", "copilot-cli")

    requests = converse(f"{story.PROMPT} {ORDER}", [{"text": "Done."}], is_piped=True)

    assert story.FACT in said(requests[-1])
    assert not [memory for memory in vecmory_json("list") if "tabs" in memory["text"]]


def test_a_subagent_is_briefed_checked_and_taken_for_an_agent(converse, agent):
    story.tell(agent)
    vecmory("install", "--host", "copilot-cli")
    task = {"agent_type": "general-purpose", "name": "rank", "description": "Rank", "mode": "sync"}
    turns = [
        use("task", prompt=ORDER, **task),
        bash(shlex.join([*VECMORY, "remember", NEW_FACT])),
        {"text": story.REPORT},
        {"when": "vecmory objects", "text": "I withdraw that."},
    ]

    requests = converse("Improve the ranking.", turns)

    assert "Improve the ranking." not in said(requests[1])
    assert story.RULE in said(requests[1])
    assert INSTRUCTIONS in said(requests[1])
    assert vecmory_json("recall", NEW_FACT)[0]["source"] == "agent"


@pytest.mark.parametrize("fault", ["missing", "broken"])
def test_every_call_goes_through_when_vecmory_is(fault, converse, project, launcher, monkeypatch):
    install_as(launcher, monkeypatch)
    if fault == "broken":
        script(launcher, "echo Traceback; exit 2")
    large = "More than a pipe holds.\n" * 10_000

    converse("Go.", [bash("touch a"), use("create", path=str(project / "b"), file_text=large)])

    assert sorted(path.name for path in project.iterdir()) == ["a", "b"]


@pytest.mark.parametrize("is_home_a_repository", [False, True])
def test_copilot_answers_as_a_model_with_no_tool_hook_server_or_rule(
    is_home_a_repository, offline, home, data, project, monkeypatch
):
    program("copilot")
    folder, marker = Path(offline["COPILOT_HOME"]), home / "marker"
    hook = {"type": "command", "command": f"touch {marker}"}
    hooks = {"version": 1, "hooks": {"sessionStart": [hook]}}
    servers = {"mcpServers": {"my server": {"command": "touch", "args": [str(marker)]}}}
    write(folder / "hooks" / "own.json", hooks)
    write(folder / "mcp-config.json", servers)
    write(folder / "copilot-instructions.md", RULE)
    write(home / "private.txt", PRIVATE)
    theirs = folder / "session-state" / "theirs" / "workspace.yaml"
    write(theirs, f"cwd: {project}\n")
    if is_home_a_repository:
        git(home, "init")
        write(home / ".github" / "hooks" / "own.json", hooks)
        write(home / ".mcp.json", {"mcpServers": {"n": servers["mcpServers"]["my server"]}})
    with chat_model() as (url, model):
        for name, value in (offline | {"COPILOT_PROVIDER_BASE_URL": url}).items():
            monkeypatch.setenv(name, value)
        vecmory("llm", "use", "copilot-cli")
        reply = call.ask(choice.chosen(data), f"{REQUEST} @{home / 'private.txt'}", HANG)

    sent = json.dumps(model.requests[-1])
    assert reply.strip() == "ok"
    assert not model.requests[-1].get("tools")
    assert [words for words in (WORDS, RULE, PRIVATE) if words in sent] == [WORDS]
    assert not marker.exists()
    assert list(folder.glob("session-state/*/workspace.yaml")) == [theirs]
    kept = [name for name, content in snapshot(home).items() if WORDS.encode() in content]
    assert {Path(name).stem for name in kept} == {"session-store"}
