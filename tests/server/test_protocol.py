"""The server as a process, on real pipes."""

import json
import os
import signal
import subprocess
import sys
from contextlib import asynccontextmanager

import psutil
import pytest
from mcp import Client, StdioServerParameters

from tests.hosts import story
from tests.hosts.outside import HANG, patched, posix_only, snapshot
from tests.scripted_llm import eventually
from tests.server.calling import call
from tests.support import VECMORY
from vecmory_mcp.server import lifetime

pytestmark = pytest.mark.anyio

CLIENT = {"name": "test", "version": "1"}
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": CLIENT}
ENDLESS_DOWNLOAD = """
import threading
from vecmory_mcp.embedding.model import Model
Model.embedder = lambda *_, **__: threading.Event().wait()
"""


@asynccontextmanager
async def served(*arguments, command=VECMORY):
    program, *rest = [*command, "serve", *map(str, arguments)]
    server = StdioServerParameters(command=program, args=rest, env=dict(os.environ))
    async with Client(server, read_timeout_seconds=HANG) as client:
        yield client


def line(method, params, id=1):
    message = {"jsonrpc": "2.0", "id": id, "method": method, "params": params}
    return json.dumps(message).encode() + b"\n"


def ask(server, request):
    server.stdin.write(request)
    server.stdin.flush()
    return json.loads(server.stdout.readline())


async def test_a_linked_batch_is_stored_in_one_call_and_recalled_by_its_symptom(project):
    memories = [{"text": story.PROBLEM, "kind": "problem"}, {"text": story.FIX, "kind": "fix"}]
    links = [{"source_id": "$1", "relation": "followed_by", "target_id": "$2"}]

    async with served() as client:
        stored = await call(client, "remember", memories=memories, links=links)
        recalled = await call(client, "recall", query=story.ERROR, mode="causal")

    assert stored.count("Remembered [") == 2
    assert story.FIX in recalled.splitlines()[0]


async def test_two_live_servers_see_each_others_writes(project):
    notes = [f"Ticket T-{1000 + number} was closed." for number in range(20)]

    async with served() as one, served() as other:
        for number, note in enumerate(notes):
            writer, reader = (one, other) if number % 2 else (other, one)
            await call(writer, "remember", text=note)
            assert note in await call(reader, "recall", query=note, k=1)
        for client in (one, other):
            recalled = await call(client, "recall", query="closed tickets", mode="cosine", k=20)
            assert all(note in recalled for note in notes)


@pytest.mark.expects_fault("loading the model")
async def test_without_a_model_any_text_is_found_by_keyword_even_in_a_windows_code_page(
    project, no_model, monkeypatch
):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    text = "La configuración de Nguyễn está lista 🎉"

    async with served() as client:
        stored = await call(client, "remember", text=text)
        recalled = await call(client, "recall", query="Nguyễn")

    assert all(text in reply and "by keyword only" in reply for reply in (stored, recalled))


async def test_the_handshake_does_not_wait_for_the_model(project):
    async with served(command=patched(ENDLESS_DOWNLOAD)) as client:
        assert len((await client.list_tools()).tools) == 4


@pytest.mark.parametrize("filled_in", [True, False])
async def test_started_in_the_home_folder_it_serves_the_project_that_cursor_names(
    agent, project, home, monkeypatch, filled_in
):
    story.tell(agent)
    monkeypatch.chdir(home)
    if not filled_in:
        monkeypatch.setenv("CURSOR_PROJECT_DIR", str(project))

    async with served("--project", project if filled_in else "${workspaceFolder}") as client:
        assert story.FACT in await call(client, "recall", query=story.PROMPT)


async def test_switched_off_it_offers_and_writes_nothing(project, home, monkeypatch):
    monkeypatch.setenv("VECMORY_DISABLE", "1")

    async with served() as client:
        assert (await client.list_tools()).tools == []
        assert await call(client, "on_hook", hook_event_name="SessionStart") == ""
        assert "switched off" in await call(client, "remember", text="A note.", fails=True)

    assert snapshot(home) == {}


def test_only_protocol_reaches_stdout_and_a_bad_line_does_not_end_it(project):
    noisy = patched(
        "import os; from vecmory_mcp.embedding.embedder import Embedder; embed = Embedder.embed\n"
        "Embedder.embed = lambda *given: os.write(1, b'noise\\n') and embed(*given)"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    remember = {"name": "remember", "arguments": {"text": story.FACT}}

    with subprocess.Popen([*noisy, "serve"], **pipes) as server:
        assert "remember" in ask(server, line("initialize", HELLO))["result"]["instructions"]
        assert "error" in ask(server, b'{"jsonrpc": "2.0", "id": 2, "method": 7}\n')
        assert "Remembered" in str(ask(server, line("tools/call", remember, 3))["result"])
        rest, errors = server.communicate(timeout=HANG)

    assert (server.returncode, rest) == (0, b"")
    assert b"noise" in errors


def test_a_host_may_send_more_than_the_pipes_hold_before_it_reads_any_reply(project):
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    ids = range(2, 42)
    padded = {"_meta": {"padding": "x" * 20_000}}

    with subprocess.Popen([*VECMORY, "serve"], **pipes) as server:
        ask(server, line("initialize", HELLO))
        server.stdin.writelines(line("tools/list", padded, id) for id in ids)
        server.stdin.flush()
        replies = [json.loads(server.stdout.readline()) for _ in ids]

    assert {reply["id"] for reply in replies if "result" in reply} == set(ids)


SAYS_WHEN_IT_STOPS = """
import os
from vecmory_mcp.server.service import Service
Service.stop = lambda _: os.write(2, b"stopped")
"""


@posix_only
def test_a_host_that_leaves_before_a_reply_does_not_cost_the_server_its_last_work(project):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)

    with subprocess.Popen([*patched(SAYS_WHEN_IT_STOPS), "serve"], **pipes) as server:
        ask(server, line("initialize", HELLO))
        server.stdout.close()
        server.stdin.write(line("ping", {}, 2))
        server.stdin.flush()

        assert (server.wait(HANG), server.stderr.read()) == (0, b"stopped")


# The system may hand a signal to any thread. Here it is never the main one.
DEAF_MAIN_THREAD = """
import signal, threading
threading.Thread(target=threading.Event().wait, daemon=True).start()
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
"""


@posix_only
def test_a_signal_ends_the_server_though_its_main_thread_sleeps_on(project):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [*patched(DEAF_MAIN_THREAD + SAYS_WHEN_IT_STOPS), "serve"]

    with subprocess.Popen(command, **pipes) as server:
        ask(server, line("initialize", HELLO))
        assert eventually(lambda: psutil.Process(server.pid).status() == psutil.STATUS_SLEEPING)
        server.terminate()

        assert (server.wait(HANG), server.stderr.read()) == (0, b"stopped")


# Importing once and forking gives twenty servers for the price of one.
TWENTY_HOSTS = """
import os, sys
from pathlib import Path
from vecmory_mcp.server import protocol
for stdin in map(int, sys.argv[1:]):
    if not os.fork():
        host = os.getpid()
        if not os.fork():
            os.dup2(stdin, 0)
            os.write(2, f"{host} {stdin}\\n".encode())
            protocol.serve(Path.cwd())
        os.wait()
        os._exit(0)
"""


@posix_only
def test_no_server_outlives_its_host_whether_that_closes_stdin_or_is_killed(project):
    pipes = dict(os.pipe() for _ in range(20))
    command = [sys.executable, "-Wignore", "-c", ENDLESS_DOWNLOAD + TWENTY_HOSTS, *map(str, pipes)]
    outputs = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

    with subprocess.Popen(command, pass_fds=list(pipes), **outputs) as sessions:
        hosts = [tuple(map(int, sessions.stderr.readline().split())) for _ in pipes]
        for _, stdin in hosts:
            os.write(pipes[stdin], line("initialize", HELLO))
            assert b"serverInfo" in sessions.stdout.readline()
        for _, stdin in hosts[:10]:
            os.close(pipes.pop(stdin))
            os.close(stdin)
        for host, _ in hosts[10:]:
            os.kill(host, signal.SIGKILL)  # while we hold stdin open, as another child might
        try:
            # Every process holds this output, so it ends only when the last of them does.
            assert sessions.communicate(timeout=HANG)[0] == b""
        finally:
            for end in (*pipes, *pipes.values()):
                os.close(end)


STARTS_AND_WAITS = "import subprocess, sys; subprocess.run(sys.argv[1:])"


def test_the_server_ends_with_its_host_though_a_launcher_between_them_stays(project):
    launcher = [sys.executable, "-c", STARTS_AND_WAITS, *VECMORY, "serve"]
    command = [sys.executable, "-c", f"import subprocess; subprocess.run({launcher!r})"]

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as host:
        ask(host, line("initialize", HELLO))
        descendants = psutil.Process(host.pid).children(recursive=True)
        host.kill()  # while we hold stdin open
        assert eventually(lambda: not any(map(lifetime._is_alive, descendants)))
