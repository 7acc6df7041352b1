"""The most that vecmory accepts. Below these, cost grows linearly."""

from vecmory_mcp.errors import InputError

TEXT = 20_000
"""Characters in a memory."""
LABEL = 500
"""Characters in a key, ref, avoid or unless."""
PATHS = 100
"""Globs in a memory's `paths`."""
QUERY = 100_000
"""Characters in a query, and those that a hook reads of a prompt, report, command or error."""
LOGGED_PROMPT = 4_000
LOGGED_REPORT = 3_000
"""Characters that the conversation log keeps of each."""
LOG = 400 * 2**20
"""Bytes of one project's conversation log. Past it, the oldest turns go."""
HITS = 1_000
BATCH = 5_000
"""Memories, and links, in one `remember` call."""
ITEM = 1_000_000
ITEM_DEPTH = 100
ITEM_FIELDS = 1_000
"""Characters, levels and indexed fields in a value of a LangGraph store."""
PAYLOAD = 32 * 2**20
"""Bytes of a hook's input."""
IMPORT = 2**30
"""Bytes of an imported file."""
IMPORTED_ITEM = 8 * 2**20
"""Characters in one object of an imported file, and bytes in a transcript's line, less images."""
IMPORTED_ITEMS = 1_000_000
IMPORTED_TEXT = 250_000_000
"""The items, and the characters of their text, that an import holds while it checks them all."""
LLM_REPLY = 2**20
"""Bytes that the person's model prints."""
SOURCE_FILE = 2**20
"""Bytes of a file whose edits are followed."""
RULE_FILE = 5 * 2**20


def check(what: str, size: int, limit: int, unit: str = "characters") -> None:
    if size > limit:
        raise InputError(f"{what} has {size:,} {unit} and the limit is {limit:,}; split it up")


def clip(text: str, limit: int = QUERY) -> str:
    """The start and the end of an overlong text, where its point usually is.

    Text that is yet to be redacted goes through `redaction.clip`.
    """
    return text if len(text) <= limit else f"{text[: limit // 2 - 1]}\n{text[-(limit // 2) :]}"
