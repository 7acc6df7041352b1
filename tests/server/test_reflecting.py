"""Reflection in the server's background, and by the agent."""

import subprocess

import pytest

from tests.hosts.outside import posix_only
from tests.reflection.test_lessons import CASUAL, PNPM, RULE, in_force, turn
from tests.scripted_llm import eventually, lesson
from tests.server.calling import call
from tests.server.test_protocol import served
from tests.support import VECMORY, Conversation, vecmory, vecmory_json

pytestmark = pytest.mark.anyio


def news(project):
    told = Conversation(project).start().to_person
    return told if "learned" in told else ""


async def test_two_servers_read_the_backlog_once_and_keep_no_hook_waiting(project, llm):
    turn(project, CASUAL)
    llm.teaches(PNPM)
    llm.stall()
    async with served() as one, served() as other:
        eventually(lambda: llm.calls)
        for client in (one, other):
            event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "go on"}
            assert await call(client, "on_hook", **event) == ""
        llm.go_on()
        told = eventually(lambda: news(project))

    assert sum(CASUAL in request for request in llm.requests) == 1
    assert told.count("learned from your words") == 1
    vecmory(*told.partition("To undo: vecmory ")[2].split()[:2])
    assert in_force() == {}


@posix_only
def test_the_model_ends_with_a_killed_server_and_its_turns_are_read_later(project, llm):
    turn(project, CASUAL)
    llm.teaches(PNPM)
    llm.stall()
    with subprocess.Popen([*VECMORY, "serve"], stdin=subprocess.PIPE) as server:
        [model] = eventually(lambda: llm.calls)
        server.kill()

    def has_ended():
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(model["pid"])], capture_output=True)
        return state.stdout.strip()[:1] in (b"", b"Z")

    assert eventually(has_ended)
    llm.go_on()
    vecmory("reflect")
    assert in_force() == {RULE: 1}


async def test_the_agent_can_reflect_under_the_same_checks_with_no_model_chosen(project):
    chat = turn(project, CASUAL)
    async with served() as client:
        assert "reflect prompt" in await call(client, "remember", lessons=[PNPM], fails=True)
        assert [prompt.name for prompt in (await client.list_prompts()).prompts] == ["reflect"]
        task = (await client.get_prompt("reflect")).messages[0].content.text
        chat.prompt(task)
        invented = lesson("always push to main", "Always push to main.")
        reply = await call(client, "remember", lessons=[PNPM, invented])
        again = (await client.get_prompt("reflect")).messages[0].content.text

    assert CASUAL in task
    assert "Kept 1 lesson, and dropped 1" in reply
    assert [(m["text"], m["source"]) for m in vecmory_json("list")] == [(RULE, "agent")]
    assert "no new turns" in again
