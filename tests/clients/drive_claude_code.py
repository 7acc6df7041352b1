"""Runs a real Claude Code client against a scripted model served on 127.0.0.1.

The script lists assistant turns. A turn has "text", "tool_use" or both. With "when", it only
answers a request whose newest input contains that string. Each turn is used once, in order;
requests that offer no tools, or come after the last turn, are answered "ok".

No account or network is needed, and the client inherits no variable. POSIX only.
"""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
MAX_REQUESTS = 100  # Ends a runaway loop, such as a Stop hook that always blocks.
OWN_HOME = Path.home().resolve()  # Read before any test replaces it.
USAGE = {"input_tokens": 10, "output_tokens": 10}


class ScriptedModel:
    """Records requests and hands out the scripted turns."""

    def __init__(self, turns: Sequence[Json]) -> None:
        self.turns = list(turns)
        self.requests: list[Json] = []
        self._lock = threading.Lock()

    def answer(self, request: Json) -> Json | None:
        """Return the reply to a Messages request, or None once there were too many."""
        with self._lock:
            if len(self.requests) >= MAX_REQUESTS:
                return None
            self.requests.append(request)
            turn = self._next_turn(request)
        if "given_request" in turn:  # a turn that depends on what the client has said
            turn = turn["given_request"](request)
        content: list[Json] = []
        if "text" in turn:
            content.append({"type": "text", "text": turn["text"]})
        if "tool_use" in turn:
            call = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex[:24]}", "input": {}}
            content.append({**call, **turn["tool_use"]})
        return {
            "id": f"msg_{uuid.uuid4().hex[:24]}",
            "type": "message",
            "role": "assistant",
            "model": request.get("model"),
            "content": content,
            "stop_reason": "tool_use" if "tool_use" in turn else "end_turn",
            "stop_sequence": None,
            "usage": USAGE,
        }

    def _next_turn(self, request: Json) -> Json:
        if request.get("tools"):
            messages = request.get("messages", [])
            replies = [i for i, m in enumerate(messages) if m.get("role") == "assistant"]
            newest = json.dumps(messages[max(replies, default=-1) + 1 :], ensure_ascii=False)
            for index, turn in enumerate(self.turns):
                if turn.get("when", "") in newest:
                    return self.turns.pop(index)
        return {"text": "ok"}


def stream_events(message: Json) -> Iterator[Json]:
    """Split a finished message into Messages API streaming events."""
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty = {**block, "text": ""}
            delta = {"type": "text_delta", "text": block["text"]}
        else:
            empty = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": USAGE}
    yield {"type": "message_stop"}


@contextlib.contextmanager
def serve(model: ScriptedModel) -> Iterator[str]:
    """Serve the model on a free loopback port and yield its base URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path = self.path.partition("?")[0]
            if path == "/v1/messages/count_tokens":
                return self.reply(200, json.dumps({"input_tokens": len(body) // 4}))
            if path != "/v1/messages":
                return self.reply(404, "{}")
            request = json.loads(body)
            message = model.answer(request)
            if message is None:
                error = {"type": "invalid_request_error", "message": "too many requests"}
                return self.reply(400, json.dumps({"type": "error", "error": error}))
            if not request.get("stream"):
                return self.reply(200, json.dumps(message))
            events = stream_events(message)
            text = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
            return self.reply(200, text, "text/event-stream")

        def reply(self, status: int, text: str, kind: str = "application/json") -> None:
            data = text.encode()
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, format: str, *args: Any) -> None:
            """Keep stderr quiet."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def client_environment(home: Path, base_url: str, extra: Mapping[str, str]) -> dict[str, str]:
    """Build the client's whole environment; extras cannot replace the isolating settings."""
    return {
        "PATH": "/usr/local/bin:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "TMPDIR": str(home / "tmp"),
        **extra,
        "HOME": str(home),
        "CLAUDE_CONFIG_DIR": str(home / ".claude"),
        "ANTHROPIC_API_KEY": "dummy-key",
        "ANTHROPIC_BASE_URL": base_url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_TELEMETRY": "1",
        "DISABLE_ERROR_REPORTING": "1",
    }


def drive(
    claude: Path,
    project: Path,
    home: Path,
    prompt: str,
    turns: Sequence[Json],
    *,
    env: Mapping[str, str] | None = None,
    client_args: Sequence[str] = (),
    timeout: float = 60,
) -> Json:
    """Run `claude -p` once, with the prompt on stdin, and report what happened."""
    home = home.resolve()
    if home == OWN_HOME:
        raise ValueError("the home directory must be a scratch one, not your own")
    for name in (".claude", "tmp"):
        (home / name).mkdir(parents=True, exist_ok=True)
    model = ScriptedModel(turns)
    timed_out = False
    # Files rather than pipes: a child that outlives the client cannot hold up the result.
    with serve(model) as url, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        client = subprocess.Popen(
            [str(claude.absolute()), "-p", *client_args],
            cwd=project,
            env=client_environment(home, url, env or {}),
            stdin=subprocess.PIPE,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
        try:
            client.communicate(prompt.encode(), timeout=timeout)
        except subprocess.TimeoutExpired:
            timed_out = True
            client.terminate()  # Lets it stop its own hooks and servers first.
            with contextlib.suppress(subprocess.TimeoutExpired):
                client.wait(5)
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(client.pid, signal.SIGKILL)
            client.wait()
        out.seek(0)
        err.seek(0)
        return {
            "requests": model.requests,
            "unused_turns": model.turns,
            "exit_code": client.returncode,
            "timed_out": timed_out,
            "stdout": out.read().decode(errors="replace"),
            "stderr": err.read().decode(errors="replace"),
        }
