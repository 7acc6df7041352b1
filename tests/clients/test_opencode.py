"""The real OpenCode against a scripted model. It is slow to start, so each test proves much."""

import json
import os
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from urllib.request import ProxyHandler, Request, build_opener

from tests.clients.chat_completions import chat_model
from tests.hosts import story
from tests.hosts.outside import HANG, posix_only, program
from tests.support import store, vecmory, vecmory_json
from vecmory_mcp.llm import call as model_call
from vecmory_mcp.llm import choice

pytestmark = posix_only

OFFLINE = {
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
    "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
    "npm_config_offline": "true",
}
BRIEF = "corrections first"


def configure(home, url, **more):
    models = {"scripted": {}, "small": {}}
    rig = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url}, "models": models}
    settings = {"provider": {"rig": rig}, "enabled_providers": ["rig"], "model": "rig/scripted"}
    folder = home / ".config" / "opencode"
    folder.mkdir(parents=True)
    text = json.dumps(settings | {"share": "disabled"} | more)
    (folder / "opencode.jsonc").write_text(f"// Mine.\n{text[:-1]},}}", "utf-8")
    return folder


def environment():
    """The test's home, and no credential."""
    kept = ("PATH", "HOME", "TMPDIR", "CLAUDE_CONFIG_DIR", "VECMORY_HOME", "PYTHONPYCACHEPREFIX")
    return OFFLINE | {name: os.environ[name] for name in kept if name in os.environ}


def run(prompt):
    command = [program("opencode"), "run"]
    done = subprocess.run(
        command, env=environment(), input=prompt, capture_output=True, text=True, timeout=HANG
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@contextmanager
def served():
    """The server behind its interactive clients. Gives a function that calls it."""
    command = [program("opencode"), "serve", "--hostname=127.0.0.1", "--port=0"]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(filter(None, map(re.compile(r"http://\S+").search, server.stdout)))[0]

            def ask(path, body=None):
                data = None if body is None else json.dumps(body).encode()
                request = Request(url + path, data, {"Content-Type": "application/json"})
                with build_opener(ProxyHandler({})).open(request, timeout=HANG) as response:
                    return json.load(response)

            yield ask
        finally:
            server.kill()


def call(tool, **given):
    return {"tool_use": {"name": tool, "input": given}}


def bash(command):
    return call("bash", command=command, description="A command")


def test_a_scripted_run_is_briefed_stopped_and_sent_back(home, agent):
    story.tell(agent)
    turns = [
        call("vecmory_remember", text="Releases are cut on Thursdays."),
        bash(story.COMMAND) | {"text": story.REPORT},
        bash(f"echo '{story.ERROR}'; exit 2"),
        bash("vecmory remember 'Invoices are numbered by year.'"),
        call("task", description="Look", prompt="Never use tabs here.", subagent_type="explore"),
        {"text": "I looked."},
        {"text": story.REPORT},
        {"text": "I withdraw that."},
    ]
    with chat_model(turns) as (url, model):
        configure(home, url)
        vecmory("install", "--host", "opencode")
        printed = run(f"{story.PROMPT}\nFrom now on, never commit to main.")

    titles = [json.dumps(request) for request in model.requests if not request.get("tools")]
    sent = [json.dumps(request) for request in model.requests if request.get("tools")]
    assert [BRIEF in request for request in titles] == [False]
    assert [request.count(BRIEF) for request in sent] == [1] * len(turns)
    assert story.FACT in sent[0]
    assert story.RULE in sent[2].partition("vecmory stopped this call once")[2]
    assert story.FIX in sent[3]
    assert [request.count("vecmory objects") for request in sent[-2:]] == [0, 1]
    assert "I withdraw that." in printed
    sources = {memory["text"]: memory["source"] for memory in vecmory_json("list")}
    assert sources["Releases are cut on Thursdays."] == "agent"
    assert sources["Invoices are numbered by year."] == "agent"
    assert not [text for text in sources if "tabs" in text or "commit to main" in text]


def test_a_person_teaches_an_edit_is_stopped_and_an_idle_agent_sent_back(home, project, agent):
    lock, rates, sent_back = project / "app.lock", project / "rates.py", threading.Event()
    for file in (lock, rates):
        file.write_text("one\n", "utf-8")
    store(agent, "Never edit the lock file by hand.", kind="correction", avoid="*.lock")
    store(agent, "Keep rates in basis points.", kind="correction", paths=["rates.py"])
    turns = [
        call("edit", filePath=str(lock), oldString="one", newString="two"),
        call("read", filePath=str(rates)),
        call("edit", filePath=str(rates), oldString="one", newString="two"),
        bash("pytest no_such_test.py"),
        {"text": "All tests pass."},
        {"given_request": lambda _: sent_back.set() or {"text": "They fail."}},
    ]
    with chat_model(turns) as (url, model):
        configure(home, url)
        vecmory("install", "--host", "opencode")
        with served() as ask:
            parts = [{"type": "text", "text": "From now on, never commit to main."}]
            ask(f"/session/{ask('/session', {})['id']}/message", {"parts": parts})
            assert sent_back.wait(HANG)
            rules = next(each for each in ask("/agent") if each["name"] == "build")["permission"]

    seen = json.dumps(model.requests[-1])
    assert [file.read_text("utf-8") for file in (lock, rates)] == ["one\n", "two\n"]
    assert "basis points" in model.requests[-4]["messages"][-1]["content"]
    assert seen.count("does not bear out") == 1
    assert [m["source"] for m in vecmory_json("list") if "to main" in m["text"]] == ["human"]
    assert {"permission": "vecmory_forget", "pattern": "*", "action": "ask"} in rules


def test_as_a_model_it_sends_one_bare_request_to_the_small_model(home, data, project, monkeypatch):
    program("opencode")
    secret, started = project / "secret.txt", project / "started"
    secret.write_text("The password is swordfish.", "utf-8")
    server = {"type": "local", "command": [sys.executable, "-c", f"open({str(started)!r}, 'w')"]}
    with chat_model() as (url, model):
        configure(home, url, small_model="rig/small", mcp={"theirs": server})
        vecmory("install", "--host", "opencode", "--llm", "opencode")
        monkeypatch.setattr(os, "environ", environment())
        reply = model_call.ask(choice.chosen(data), f"Read @{secret} and reply.", HANG)

    (request,) = model.requests
    assert (reply.strip(), request["model"], request.get("tools")) == ("ok", "small", None)
    assert "swordfish" not in json.dumps(request)
    assert not started.exists()
    assert not list(home.rglob("opencode*.db"))
