"""What a store answers, asked in ways that every release understands."""

import json
from typing import get_args

from click.testing import CliRunner

from vecmory_mcp.cli import cli
from vecmory_mcp.records import State


def run(*arguments):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def ask(*arguments):
    return json.loads(run(*arguments, "--json"))


def states(store, as_of=None):
    ids = [memory.id for memory in store.memories.everything()]
    return {memory.id: memory.state for memory in store.memories.by_id(ids, as_of).values()}


def answers(store):
    moments = [entry.at for entry in store.journal.latest(-1)]
    return {
        "lists": {state: ask("list", "--state", state) for state in get_args(State)},
        "shown": {id: ask("show", id) for id in states(store)},
        "log": ask("log", "-n", 999),
        "as_of": {at: " ".join(states(store, at).values()) for at in moments},
    }
