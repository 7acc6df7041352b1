"""The host's messages, mended where the protocol's parser would refuse a whole one."""

import io
import os
import re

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


def take_stdin() -> io.TextIOWrapper:
    """The messages on stdin, which no child process can read from then on."""
    private = os.fdopen(os.dup(0), "rb")
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    return _MendedLines(private, encoding="utf-8", errors="replace")
