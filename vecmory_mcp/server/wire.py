"""The pipes to the host. Its messages are mended where the parser would refuse a whole one."""

import io
import os
import re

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


class _MendedLines(io.TextIOWrapper):
    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        return without_lone_surrogates(super().readline(size))


class _FlushedLines(anyio.AsyncFile[str]):
    async def flush(self) -> None:
        """Writing a line flushes it, which saves each reply a second trip to a thread."""


def take_stdin() -> anyio.AsyncFile[str]:
    """The messages on stdin, which no child process can read from then on."""
    private = os.fdopen(os.dup(0), "rb")
    nothing = os.open(os.devnull, os.O_RDONLY)
    _divert(0, to=nothing)
    os.close(nothing)
    return anyio.wrap_file(_MendedLines(private, encoding="utf-8", errors="replace"))


def take_stdout() -> anyio.AsyncFile[str]:
    """The way to reply. From then on, whatever else is printed goes to stderr."""
    private = os.fdopen(os.dup(1), "wb")
    _divert(1, to=2)
    replies = io.TextIOWrapper(private, encoding="utf-8", newline="\n", line_buffering=True)
    return _FlushedLines(replies)


def _divert(descriptor: int, *, to: int) -> None:
    os.dup2(to, descriptor)
    rebind_std_handle_to_fd(descriptor)  # on Windows, children inherit a handle instead
