"""`vecmory hook`: one payload in, at most one reply out, in bounded time, and exit code 0."""

import json
import os
import queue
import re
import threading
import time
from contextlib import suppress
from typing import NoReturn

from vecmory_mcp import limits, settings, textfiles
from vecmory_mcp.errors import VecmoryError
from vecmory_mcp.hosts import answer, claude_code

# Input and work together stay below the timeouts in hooks/, so that the person hears why.
_SECONDS_FOR_INPUT = 3.0
_SECONDS_FOR_WORK = 10.0
_SECONDS_OF_SILENCE = 1.0
_WORTH_AN_EARLY_LOOK = 2**18  # bytes; parsing more after every chunk would be quadratic
_CUT_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{0,3})?\Z")


def run() -> NoReturn:
    with suppress(BaseException):
        stdout = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # whatever a library prints must not reach the host
        fields = _read_payload()
        if not (settings.switched_off() or claude_code.is_spare_plugin()):
            stdout.write(_answer_in_time(fields).encode())
            stdout.flush()
    os._exit(0)  # a thread may still be blocked, and tidying up would only cost time


def _answer_in_time(fields: object) -> str:
    answers: list[str] = []
    worker = threading.Thread(target=lambda: answers.append(answer.answer(fields)), daemon=True)
    worker.start()
    worker.join(_SECONDS_FOR_WORK)
    return answers[0] if answers else answer.apologise(fields, VecmoryError("a hook timed out"))


def _read_payload() -> object:
    """The JSON on stdin, even if the host never closes it."""
    chunks: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def read() -> None:
        with suppress(OSError):
            while chunk := os.read(0, 2**20):
                chunks.put(chunk)
        chunks.put(b"")

    threading.Thread(target=read, daemon=True).start()
    data, deadline = bytearray(), time.monotonic() + _SECONDS_FOR_INPUT
    with suppress(queue.Empty):
        # What exceeds the limit is still read, so that the host can finish writing.
        while time.monotonic() < deadline and (chunk := chunks.get(timeout=_SECONDS_OF_SILENCE)):
            data += chunk[: limits.PAYLOAD - len(data)]
            if len(data) < _WORTH_AN_EARLY_LOOK and (fields := _parse(data, "")):
                return fields
    # Of a payload that was cut short inside a text, what came before is still of use.
    return _parse(data, "", '"}', '"}}')


def _parse(data: bytearray, *endings: str) -> object:
    text = textfiles.decode(bytes(data), "replace")
    if cut := _CUT_ESCAPE.search(text, len(text) - 5):
        text = text[: cut.start()].rstrip("\\")
    for ending in endings:
        with suppress(ValueError, RecursionError):
            return json.loads(text + ending, strict=False)
    return None
