"""`vecmory hook`: one payload in, at most one reply out, in bounded time, and exit code 0."""

import json
import os
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn

from vecmory_mcp import limits, settings, textfiles
from vecmory_mcp.errors import VecmoryError
from vecmory_mcp.hosts import answer, surroundings

_SECONDS_FOR_WORK = 10.0  # below the timeouts in hooks/, so that the person hears why


@dataclass
class _Progress:
    fields: object = None
    output: str | None = None


def run() -> NoReturn:
    with suppress(BaseException):
        stdout = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # whatever a library prints must not reach the host
        stdout.write(_answer_in_time().encode())
        stdout.flush()
    os._exit(0)  # a thread may still be blocked, and tidying up would only cost time


def _answer_in_time() -> str:
    progress = _Progress()
    worker = threading.Thread(target=_work, args=(progress,), daemon=True)
    worker.start()
    worker.join(_SECONDS_FOR_WORK)
    if progress.output is None:
        return answer.apologise(progress.fields, VecmoryError("a hook timed out"))
    return progress.output


def _work(progress: _Progress) -> None:
    with suppress(OSError):
        progress.fields = _read_payload()
    if settings.switched_off() or surroundings.is_spare_plugin():
        progress.output = answer.silence(progress.fields)
    else:
        progress.output = answer.answer(progress.fields)


def _read_payload() -> object:
    """The JSON on stdin, as soon as it is whole: the host may never close it."""
    data = bytearray()
    while chunk := os.read(0, 2**20):
        if len(data) > limits.PAYLOAD:
            continue  # still read, so that the host can finish writing
        data += chunk
        if chunk.rstrip(b" \t\r\n\0").endswith(b"}"):
            with suppress(ValueError, RecursionError):
                return json.loads(textfiles.decode(bytes(data), "replace"), strict=False)
    return None
