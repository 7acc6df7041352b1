"""The output of Mem0's `get_all`, saved as JSON."""

from pathlib import Path
from typing import Any

from vecmory_mcp import clock, textfiles, words
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers.run import History, Run
from vecmory_mcp.memory import remember
from vecmory_mcp.records import Draft


def import_mem0(run: Run, path: Path) -> None:
    drafts = []
    for line, value in textfiles.json_values(textfiles.read(path), str(path)):
        # Early versions return a list, later ones {"results": [...]}.
        items = _lowered(value).get("results", value)
        for position, item in enumerate(items if isinstance(items, list) else [items], 1):
            try:
                drafts.append(_draft(_lowered(item)))
            except InputError as error:
                place = f"line {line}" if item is value else f"memory {position}"
                raise InputError(f"{path}, {place}: {error}; nothing was imported") from None
    run.take(History(drafts))


def _draft(fields: dict[str, Any]) -> Draft:
    if not isinstance(text := fields.get("memory"), str):
        raise InputError("it has no `memory` text, so this is not the output of Mem0's get_all")
    created, expires = fields.get("created_at"), fields.get("expiration_date")
    return remember.cleaned(
        Draft(
            text,
            ref=f"mem0:{fields.get('id') or words.digest(text)}",
            created_at=clock.parse(created) if created else None,
            expires=clock.parse(expires, end_of_day=True) if expires else None,
        )
    )


def _lowered(value: Any) -> dict[str, Any]:
    return {k.lower(): v for k, v in value.items()} if isinstance(value, dict) else {}
