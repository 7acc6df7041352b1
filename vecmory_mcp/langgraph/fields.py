"""The parts of a value that are searched by meaning, and their vectors."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from langgraph.store.base import get_text_at_path

from vecmory_mcp import limits
from vecmory_mcp.embedding.embedder import Embedder
from vecmory_mcp.errors import InputError


def checked_index(index: object) -> list[str]:
    if index is False:
        return []
    if not (isinstance(index, list | tuple) and all(isinstance(path, str) for path in index)):
        raise InputError('`index` must be False or a list of fields, such as ["text", "tags[*]"]')
    limits.check("`index`", len(index), limits.ITEM_FIELDS, "fields")
    return list(index)


def texts(value: dict[str, Any], index: Sequence[str]) -> list[str]:
    found = list(dict.fromkeys(text for path in index for text in get_text_at_path(value, path)))
    limits.check("the value", len(found), limits.ITEM_FIELDS, "indexed fields")
    return found


def vectors(embedder: Embedder, texts_of_items: Sequence[Sequence[str]]) -> list[bytes]:
    """For each item, its texts' vectors one after another."""
    embedded = iter(embedder.embed([text for each in texts_of_items for text in each]))
    return [
        b"".join(vector.tobytes() for vector in islice(embedded, len(each)))
        for each in texts_of_items
    ]
