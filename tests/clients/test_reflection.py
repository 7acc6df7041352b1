"""Reflection through the real Claude Code client, both as the host and as the person's model."""

import json
import os
import subprocess

from tests.clients.drive_claude_code import ScriptedModel, client_environment, serve
from tests.clients.test_claude_code import Claude, use
from tests.hosts.outside import HANG, posix_only
from tests.scripted_llm import eventually, lesson
from tests.support import vecmory, vecmory_json

pytestmark = posix_only

CASUAL = "hm, yarn again? this one's a pnpm shop. anyway add the lodash types"
RULE = "Install packages with pnpm, not yarn."


class ReflectingModel(ScriptedModel):
    """It calls no tool as the agent, and has one lesson when it is asked to reflect."""

    def _next_turn(self, request):
        if not request.get("tools") and CASUAL in json.dumps(request["messages"]):
            lessons = [lesson("this one's a pnpm shop", RULE, avoid="yarn")]
            return {"text": json.dumps({"lessons": lessons})}
        return {"text": "Added the types."}


def test_a_casual_correction_is_in_the_next_brief_and_stops_the_command(home, data, project):
    claude = Claude(home, project)
    vecmory("install", "--host", "claude-code", "--llm", "claude-code")
    # A client that is driven through a pipe calls itself unattended.
    (data / "settings.toml").write_text("learn_unattended = true", "utf-8")
    streaming = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    prompt = {"type": "user", "message": {"role": "user", "content": CASUAL}}
    model = ReflectingModel([])

    with serve(model) as url:
        env = client_environment(home, url, claude.env | {"PATH": os.environ["PATH"]})
        command = [claude.program, "-p", *streaming]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=project, env=env, **pipes) as client:
            client.stdin.write(json.dumps(prompt).encode() + b"\n")
            client.stdin.flush()
            learned = eventually(lambda: vecmory_json("list"))  # while the conversation is open
            client.communicate(timeout=HANG)

    assert [memory["text"] for memory in learned] == [RULE]
    [reflecting] = [r for r in model.requests if "long-term memory" in json.dumps(r["messages"])]
    assert ("haiku" in reflecting["model"], reflecting.get("tools", [])) == (True, [])
    assert len(list((home / ".claude" / "projects").glob("*/*.jsonl"))) == 1

    seen = claude.talk("Add left-pad.", use("Bash", command="yarn add left-pad"), {"text": "Oh."})

    brief, _, stop = seen.partition("vecmory stopped this call once")
    assert RULE in brief.partition("From this project's memory")[2]
    assert RULE in stop
    assert "learned from your words" in claude.output
