"""The reference MCP memory server's graph: a fact for each observation and each relation."""

from collections.abc import Iterator

from vecmory_mcp import words
from vecmory_mcp.admission.drafts import clean_text
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers import json_items
from vecmory_mcp.importers.json_items import Fields, required
from vecmory_mcp.records import Draft


def holds(fields: Fields) -> bool:
    return any(name in fields for name in ("entities", "observations", "relationtype"))


def drafts(fields: Fields) -> Iterator[Draft]:
    """From a line of the server's file, or from all that its `read_graph` returns."""
    for text in _facts(fields):
        yield Draft(text, ref=f"mcp-memory:{words.digest(clean_text(text))}")


def _facts(fields: Fields) -> Iterator[str]:
    if "entities" in fields:
        for item in json_items.listed(fields, "entities") + json_items.listed(fields, "relations"):
            yield from _facts(json_items.fields_of(item))
    elif "relationtype" in fields:
        relation = str(fields["relationtype"]).replace("_", " ")
        yield f"{required(fields, 'from')} {relation} {required(fields, 'to')}"
    else:
        subject = str(required(fields, "name"))
        if kind := fields.get("entitytype"):
            subject += f" ({kind})"
        for observation in json_items.listed(fields, "observations"):
            if not isinstance(observation, str):
                raise InputError("`observations` must be a list of texts")
            if observation.strip():
                yield f"{subject}: {observation}"
