"""LangMem's manage and search tools work on the store, in a compiled graph."""

import asyncio
import json
import os
import subprocess
import sys

import pytest

from tests.langgraph_store import agent
from vecmory_mcp.langgraph import VecmoryStore

# No question shares a word with its answer.
FACTS = {
    "which foods are dangerous?": "Ana has a severe peanut allergy",
    "pets": "Ana's dog answers to Biscuit",
    "preferred programming language": "Ana writes all her code in Haskell",
    "musical instrument": "Ana plays the cello on Sundays",
}


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("LANGSMITH", "LANGCHAIN"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("LANGSMITH_TRACING", "false")


@pytest.fixture
def store(project):
    with VecmoryStore.open(project) as store:
        yield store


def manage(**arguments):
    return {"name": "manage_memory", "args": arguments}


def search(query, **arguments):
    return {"name": "search_memory", "args": {"query": query, **arguments}}


def contents(answer):
    return [hit["value"]["content"] for hit in json.loads(answer)]


def in_a_new_process(folder, user, calls):
    command = [sys.executable, agent.__file__, folder, user, json.dumps(calls)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_what_one_process_remembers_the_next_finds_by_meaning(project):
    in_a_new_process(project, "ana", [manage(content=fact) for fact in FACTS.values()])
    answers = in_a_new_process(project, "ana", [search(question) for question in FACTS])
    assert [contents(answer)[0] for answer in answers] == list(FACTS.values())


def test_an_update_replaces_a_memory_and_a_deletion_leaves_no_version(store):
    [created] = agent.turn(store, "ana", [manage(content="Ana lives in Porto")])
    key = created.split()[-1]

    agent.turn(store, "ana", [manage(action="update", id=key, content="Ana moved to Oslo")])
    [answer] = agent.turn(store, "ana", [search("home town")])
    assert contents(answer) == ["Ana moved to Oslo"]
    assert json.loads(answer)[0]["key"] == key

    agent.turn(store, "ana", [manage(action="delete", id=key)])
    [answer] = agent.turn(store, "ana", [search("home town")])
    assert contents(answer) == []


def test_each_user_finds_only_their_own_memories(store):
    agent.turn(store, "ana", [manage(content="Drinks green tea")])
    agent.turn(store, "anabel", [manage(content="Drinks black coffee")])
    [answer] = agent.turn(store, "ana", [search("coffee")])
    assert contents(answer) == ["Drinks green tea"]


def test_parallel_tool_calls_of_concurrent_async_graphs_all_land(store):
    users = ["ana", "ben", "cho"]

    async def remember_then_ask(user):
        await agent.async_turn(store, user, [manage(content=fact) for fact in FACTS.values()])
        return await agent.async_turn(store, user, [search(question) for question in FACTS])

    async def everyone():
        return await asyncio.gather(*map(remember_then_ask, users))

    for answers in asyncio.run(everyone()):
        assert [contents(answer)[0] for answer in answers] == list(FACTS.values())
        assert sorted(contents(answers[0])) == sorted(FACTS.values())
