"""`vecmory hook`: one payload in, at most one reply out, in bounded time, and exit code 0."""

import json
import os
import threading
from contextlib import suppress
from typing import NoReturn

from vecmory_mcp import limits, settings, textfiles
from vecmory_mcp.errors import VecmoryError
from vecmory_mcp.hosts import answer, claude_code

_SECONDS_FOR_INPUT = 1.0
_SECONDS_FOR_WORK = 12.0  # below the timeouts in hooks/, so that the person hears why
_PAUSE = 0.05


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
    data = bytearray()

    def read() -> None:
        with suppress(OSError):
            while chunk := os.read(0, 2**20):
                data.extend(chunk[: limits.PAYLOAD - len(data)])  # drained, so the host can finish

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    for _ in range(int(_SECONDS_FOR_INPUT / _PAUSE)):
        size = len(data)
        reader.join(_PAUSE)
        if not reader.is_alive():
            break
        if size == len(data) and (fields := _parse(bytes(data), "")):
            return fields
    # Of a payload that was cut short inside a text, what came before is still of use.
    return _parse(bytes(data), "", '"}', '"}}', 'n"}')


def _parse(data: bytes, *endings: str) -> object:
    text = textfiles.decode(data, "replace")
    for ending in endings:
        with suppress(ValueError, RecursionError):
            return json.loads(text + ending, strict=False)
    return None
