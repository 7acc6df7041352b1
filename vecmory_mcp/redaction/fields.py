"""Strings in JSON, which a field's name may give away though nothing in them does."""

import json
import re
from collections.abc import Sequence

from vecmory_mcp import invisible
from vecmory_mcp.redaction import assignments, places, redact, values
from vecmory_mcp.redaction.spans import MARK

_NAME, _VALUE = 100, 200  # characters: enough to tell whether a field holds a secret
_PLURAL = r"(?i)(?:(?<=password)|(?<=passphrase)|(?<=secret)|(?<=key))s\Z"
_ONLY_SOUNDS_SECRET = (
    r"(?i)(?:page|paging|pagination|next|continuation|cursor)[_-]?token\Z"
    r"|(?<![a-z])(?:boarding|season|day|guest|travel|transit|ski|bus|rail|first|second)_pass\Z"
    r"|\A(?:has|is|needs|requires|uses|forgot)[_-]?password\Z"
)
_PATH = r"[~/][\w./ -]*|[A-Z]:\\[\w.\\ -]*"


def redact_field(text: str, name: str = "", nearby: Sequence[str] = ()) -> str:
    """Without a secret, the text stays exactly as it is.

    `nearby` are names that may be about something else, such as that of the enclosing field.
    They give away only a text that looks random.
    """
    redacted = redact(text)
    start = redacted[:_VALUE]
    names = [name, *nearby] if _looks_random(start) else [name]
    if any(_gives_away(each[-_NAME:], start) for each in names):
        return MARK
    return text if redacted == invisible.removed(text) else redacted


def _looks_random(text: str) -> bool:
    """Times, versions, hashes and UUIDs are jumbled too, but in one letter case."""
    return text not in (text.lower(), text.upper()) and values.is_jumbled(text)


def _gives_away(name: str, text: str) -> bool:
    if not name or re.search(_ONLY_SOUNDS_SECRET, name):
        return False
    if name.lower() == "pwd" and re.fullmatch(_PATH, text):  # the working directory
        return False
    lead = f'"{re.sub(_PLURAL, "", name)}": '
    assigned = lead + json.dumps(text, ensure_ascii=False)
    if name.lower().endswith("authorization"):  # the secret follows its scheme
        return any(places.secrets(assigned))
    return any(start == len(lead) + 1 for start, _ in assignments.secrets(assigned))
