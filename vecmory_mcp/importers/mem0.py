"""The output of Mem0's `get_all`, saved as JSON."""

from pathlib import Path

from vecmory_mcp import clock, limits, words
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers import json_items
from vecmory_mcp.importers.run import History, Run
from vecmory_mcp.memory import remember
from vecmory_mcp.records import Draft


def import_mem0(run: Run, path: Path) -> None:
    drafts = []
    for place, fields in json_items.read(path, envelopes=("results", "memories")):
        with json_items.at(place):
            drafts.append(_draft(fields))
    run.take(History(drafts))


def _draft(fields: json_items.Fields) -> Draft:
    if not isinstance(text := fields.get("memory"), str):
        raise InputError("it has no `memory` text, so this is not the output of Mem0's get_all")
    limits.check("the text", len(text), limits.TEXT)
    name = str(fields.get("id") or words.digest(remember.clean_text(text)))
    created, expires = fields.get("createdat"), fields.get("expirationdate")
    return Draft(
        text,
        ref=f"mem0:{remember.clean_text(name)}"[: limits.LABEL],
        created_at=clock.parse(created) if created else None,
        expires=clock.parse(expires, end_of_day=True) if expires else None,
    )
