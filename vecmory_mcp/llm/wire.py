"""How data goes into a request, and comes out of a reply."""

import json
import re
from typing import Any

from vecmory_mcp import invisible
from vecmory_mcp.errors import LlmError

Json = dict[str, Any]

_OBJECT_START = re.compile(r'\{\s*"')
_MOST_STARTS = 2_000


def as_data(item: Json) -> str:
    """One line that no text can break out of. Clients would expand `@path` and `$skill`."""
    line = json.dumps({name: value for name, value in item.items() if value}, ensure_ascii=False)
    return invisible.removed(line).replace("@", "\\u0040").replace("$", "\\u0024")


def listed(reply: str, name: str) -> list[Json]:
    """The objects listed under a name. Models put fences, thoughts and drafts before the JSON."""
    decoder = json.JSONDecoder(strict=False)
    starts = [found.start() for found in _OBJECT_START.finditer(reply)]
    for start in reversed(starts[-_MOST_STARTS:]):
        try:
            items = decoder.raw_decode(reply, start)[0].get(name)
        except (ValueError, RecursionError):
            continue
        if isinstance(items, list):
            objects = [item for item in items if isinstance(item, dict)]
            if objects or not items:
                return objects
    raise LlmError(f'its reply holds no JSON object with a list of "{name}"')
