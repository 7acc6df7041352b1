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
_TAKES_AN_OBJECT = (
    r"(?i)(?:[\w=(\[\"']|\b(?:an?|the|as|of|to|in|by|with|from|only|just|says?|said|sees?|saw"
    r"|(?:show|print|log|display|return|contain|read|get|use)(?:s|n|ed|ing|ging|ged)?) )\Z"
)
_SENTENCE_GOES_ON = r"[.,;:)\]>\"'](?!\w)| [a-z]+\b| ?[=({]"
_SAID_OF_A_TAG = (
    r" (?:(?:tag|frame|marker|placeholder|element|block|section|field|value)s?"
    r"|entries|instead|means|appears|everywhere|in|for)\b"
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
    if re.match(_SAID_OF_A_TAG, after):
        return True
    return bool(re.search(_TAKES_AN_OBJECT, before) and re.match(_SENTENCE_GOES_ON, after))
