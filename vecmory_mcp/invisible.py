"""Characters that a model reads and a person cannot see."""

import re

# Unicode's default ignorable code points, and its annotation and layout controls.
_RUN = (
    "[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U00013430-\U0001343f\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]+"
)
_EMOJI_STYLES = ("\ufe0e", "\ufe0f")
_JOINERS = ("\u200c", "\u200d", "\ufe0f\u200d")
_KEYCAP = "\u20e3"


def removed(text: str) -> str:
    """Without them, but for the lone ones that spell an emoji or a word, as in Persian."""
    return text if text.isascii() else re.sub(_RUN, _what_is_spelling, text)


def _what_is_spelling(run: re.Match[str]) -> str:
    before = run.string[max(run.start() - 1, 0) : run.start()]
    after = run.string[run.end() : run.end() + 1]
    if run[0] in _EMOJI_STYLES and (after == _KEYCAP or not before.isascii()):
        return run[0]
    if run[0] in _JOINERS and not before.isascii():
        return run[0]
    return ""
