"""The pipes to the host. Its messages are mended where the parser would refuse a whole one."""

import asyncio
import io
import os
import re
import threading
from typing import IO

import anyio
from mcp.os.win32.utilities import rebind_std_handle_to_fd

# An escaped backslash and a whole pair are matched too, so that no half is found inside them.
_ESCAPE = re.compile(
    r"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(?P<lone>\\ud[89a-f][0-9a-f]{2})",
    re.IGNORECASE,
)


def without_lone_surrogates(json_text: str) -> str:
    """A host that cuts a text to length may cut an emoji in two."""
    return _ESCAPE.sub(lambda escape: r"\ufffd" if escape["lone"] else escape[0], json_text)


class _Messages(anyio.AsyncFile[str]):
    """One thread reads all along, which saves each message a trip to a thread and back."""

    def __init__(self, file: IO[str]) -> None:
        super().__init__(file)
        self._lines: asyncio.Queue[str] = asyncio.Queue()
        self._loop = asyncio.get_running_loop()
        threading.Thread(target=self._keep_reading, daemon=True).start()

    async def readline(self) -> str:
        return await self._lines.get()

    def _keep_reading(self) -> None:
        try:
            for line in self.wrapped:
                self._hand_over(without_lone_surrogates(line))
        finally:
            self._hand_over("")

    def _hand_over(self, line: str) -> None:
        self._loop.call_soon_threadsafe(self._lines.put_nowait, line)


class _Replies(anyio.AsyncFile[str]):
    """Written without a thread. The host is never stuck sending meanwhile, as reading goes on."""

    async def write(self, b: str) -> int:
        return self.wrapped.write(b)

    async def flush(self) -> None:
        self.wrapped.flush()


def take_stdin() -> anyio.AsyncFile[str]:
    """The messages on stdin, which no child process can read from then on."""
    private = os.fdopen(os.dup(0), "rb")
    nothing = os.open(os.devnull, os.O_RDONLY)
    _divert(0, to=nothing)
    os.close(nothing)
    return _Messages(io.TextIOWrapper(private, encoding="utf-8", errors="replace"))


def take_stdout() -> anyio.AsyncFile[str]:
    """The way to reply. From then on, whatever else is printed goes to stderr."""
    private = os.fdopen(os.dup(1), "wb")
    _divert(1, to=2)
    return _Replies(io.TextIOWrapper(private, encoding="utf-8", newline="\n"))


def _divert(descriptor: int, *, to: int) -> None:
    os.dup2(to, descriptor)
    rebind_std_handle_to_fd(descriptor)  # on Windows, children inherit a handle instead
