"""While another process holds the store's write lock."""

import threading

import pytest

from tests.hosts import story
from tests.hosts.outside import HANG
from tests.scripted_llm import eventually
from tests.server.calling import call
from tests.server.test_protocol import served
from tests.support import Conversation, vecmory_json
from vecmory_mcp.memory import remember
from vecmory_mcp.server import service

RULE = "Never commit directly to the release branch."
PROMPT = {"hook_event_name": "UserPromptSubmit", "session_id": "s"}


def repeats():
    return [memory["repeats"] for memory in vecmory_json("list") if memory["text"] == RULE]


def test_a_prompt_gets_its_recall_and_its_rule_is_learned_once_at_a_later_one(agent, chat):
    story.tell(agent)
    with agent.store()._db.transaction():
        said = chat.prompt(f"{RULE} {story.PROMPT}")
        assert chat.prompt("Go on.").to_person == ""

    assert story.FACT in said.to_model
    assert "kept for later" in said.to_person
    assert f'noted the correction "{RULE}"' in chat.prompt("Go on.").to_person
    assert chat.prompt("Go on.").to_person == ""
    assert repeats() == [1]
    assert {m["source"] for m in vecmory_json("list") if m["text"] == RULE} == {"human"}


def test_the_next_brief_holds_a_rule_that_was_put_off(agent, chat, project):
    with agent.store()._db.transaction():
        chat.prompt(RULE)

    assert RULE in Conversation(project).start().to_model


@pytest.mark.anyio
async def test_a_server_learns_the_rule_by_itself_when_the_store_is_free(agent):
    story.tell(agent)
    async with served() as client:
        with agent.store()._db.transaction():
            assert "kept for later" in await call(client, "on_hook", prompt=RULE, **PROMPT)
        assert eventually(repeats) == [1]


def test_no_hook_or_recall_queues_behind_a_write(agent, project, monkeypatch):
    story.tell(agent)
    has_begun, may_end = threading.Event(), threading.Event()

    def stalled(*_):
        has_begun.set()
        may_end.wait(HANG)
        return []

    monkeypatch.setattr(service, "_SECONDS_FOR_MODEL", 0)
    monkeypatch.setattr(remember, "remember", stalled)
    server = service.Service(project)
    writer = threading.Thread(target=server.call, args=("remember", {"text": RULE}, {}))
    writer.start()
    has_begun.wait(HANG)

    assert story.FACT in server.hook(PROMPT | {"prompt": story.PROMPT})
    assert story.FACT in server.call("recall", {"query": story.PROMPT}, {})
    assert writer.is_alive()
    may_end.set()
    writer.join()
    server.stop()
