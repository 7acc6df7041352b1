"""Secrets of any length, which only their first and last lines give away."""

import re
from collections.abc import Iterator

from vecmory_mcp.redaction.spans import Span

# Without its last line, a key ends where the text stops looking like one.
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
    r"(?:(?:(?!-----)[\s\S])*+-----END [A-Z0-9 ]{1,50}-----"
    r"|(?:(?:\s|\\n)*+(?:(?:Proc-Type|DEK-Info): \S+|[\w+/=]{16,}+))*+)"
)
_TAG = r"<(/?)(?i:private)>"
_NEARBY = 20  # characters
_ENDS_A_CLAUSE = r"[.,;)\]](?!\w)"
# What stands before and after a tag that is plainly a mention. In doubt, it hides.
_MENTIONS = (
    (r"", r" (?:tag|frame|marker|placeholder)s?\b"),
    (r"[\"'“‘]\Z", r"[\"'”’](?!\w)"),
    (
        r"(?i)\b(?:(?:show|print|log|display)(?:s|n|ed|ing|ged)|says)(?: up)?(?: as| only)? \Z",
        rf"{_ENDS_A_CLAUSE}| (?:entries|values|fields|instead|everywhere|in|for)\b",
    ),
    (r"\w=\Z", rf"{_ENDS_A_CLAUSE}| \w+="),  # a field of a log
)


def private_keys(text: str) -> Iterator[Span]:
    if "PRIVATE KEY" in text:
        for key in re.finditer(_PRIVATE_KEY, text):
            yield key.span()


def marked_private(text: str) -> Iterator[Span]:
    """Tags may nest. One that is never closed runs to the end, unless it is only spoken of."""
    unclosed: list[re.Match[str]] = []
    for tag in re.finditer(_TAG, text):
        if text.endswith("`", 0, tag.start()) and text.startswith("`", tag.end()):
            continue
        if not tag[1]:
            unclosed.append(tag)
        elif unclosed:
            yield unclosed.pop().start(), tag.end()
    for tag in unclosed:
        if not _is_spoken_of(tag):
            yield tag.start(), len(text)
            return


def _is_spoken_of(tag: re.Match[str]) -> bool:
    """As a word of a sentence: Apple's logs, for one, print it in place of a value."""
    before = tag.string[max(tag.start() - _NEARBY, 0) : tag.start()]
    after = tag.string[tag.end() : tag.end() + _NEARBY]
    if not after.strip() and tag.end() + _NEARBY > len(tag.string):
        return True  # there is nothing to hide
    if tag[0] == "<Private>" and re.search(r"\b[A-Z]\w*\Z", before):
        return True  # a type, such as Vec<Private>
    return any(re.search(left, before) and re.match(right, after) for left, right in _MENTIONS)
