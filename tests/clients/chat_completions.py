"""A scripted model on 127.0.0.1 for the clients that speak chat completions.

Its turns are those of `drive_claude_code`: "text", "tool_use" or both, and perhaps "when".
"""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.clients.drive_claude_code import ScriptedModel


@contextmanager
def chat_model(turns=()):
    """Gives its URL, which ends in /v1, and the model, with its `requests` and unused `turns`."""
    model = ScriptedModel(turns)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if (answer := model.answer(request)) is None:
                self.send_error(400, "too many requests")
                return
            is_streamed = request.get("stream")
            self.send_response(200)
            kind = "text/event-stream" if is_streamed else "application/json"
            self.send_header("Content-Type", kind)
            self.end_headers()
            body = json.dumps(_completion(answer, is_streamed))
            self.wfile.write(
                (f"data: {body}\n\ndata: [DONE]\n\n" if is_streamed else body).encode()
            )

        def log_message(self, *_):
            """Keep stderr quiet."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", model
        finally:
            server.shutdown()


def _completion(answer, is_streamed):
    message = {"role": "assistant", "content": ""}
    for block in answer["content"]:
        if block["type"] == "text":
            message["content"] = block["text"]
        else:
            function = {"name": block["name"], "arguments": json.dumps(block["input"])}
            call = {"index": 0, "id": block["id"], "type": "function", "function": function}
            message["tool_calls"] = [call]
    reason = "tool_calls" if "tool_calls" in message else "stop"
    choice = {"index": 0, "delta" if is_streamed else "message": message, "finish_reason": reason}
    return {
        "id": answer["id"],
        "object": "chat.completion.chunk" if is_streamed else "chat.completion",
        "created": 0,
        "model": answer["model"],
        "choices": [choice],
        "usage": {"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20},
    }
