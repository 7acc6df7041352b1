"""Stretches of a text, and what stands in their place."""

from collections.abc import Iterable

MARK = "[redacted]"

Span = tuple[int, int]


def cut_out(text: str, spans: Iterable[Span]) -> str:
    """Spans that overlap leave one mark."""
    pieces, end = [], 0
    for start, stop in sorted(spans):
        if start >= end:
            pieces += [text[end:start], MARK]
        end = max(end, stop)
    return "".join(pieces) + text[end:]
