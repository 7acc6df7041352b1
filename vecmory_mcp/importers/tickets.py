"""GitHub's issues and pull requests, in each of the shapes in which they are exported."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vecmory_mcp import clock, textfiles
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers import references

_REPOSITORY = re.compile(r"/([\w.-]+/[\w.-]+)/(?:issues|pulls?)/\d+$")
_PULL_FIELDS = ("mergedat", "merged_at", "headrefname", "isdraft")


@dataclass(frozen=True)
class Ticket:
    number: int
    title: str
    body: str
    is_pull: bool
    is_merged: bool
    created_at: str | None
    repository: str | None
    closes: tuple[int, ...]
    duplicate_of: int | None

    @property
    def message(self) -> str:
        return f"{self.title}\n\n{self.body}"


def read(path: Path) -> list[Ticket]:
    found = []
    for line, value in textfiles.json_values(textfiles.read(path), str(path)):
        for position, item in enumerate(_items(value), 1):
            try:
                found.append(parse(item))
            except InputError as error:
                place = f"line {line}" if item is value else f"item {position} from line {line}"
                raise InputError(f"{path}, {place}: {error}") from None
    return found


def parse(item: Any) -> Ticket:
    """One ticket of the REST API or of `gh issue list` and `gh pr list`."""
    fields = {name.lower(): value for name, value in item.items()} if isinstance(item, dict) else {}
    number, title, body = fields.get("number"), fields.get("title"), fields.get("body") or ""
    if not (str(number).isdecimal() and isinstance(title, str) and isinstance(body, str)):
        raise InputError("not an issue or a pull request: it needs a `number` and a `title`")
    url = str(fields.get("html_url") or fields.get("url") or "")
    repository = match[1].lower() if (match := _REPOSITORY.search(url)) else None
    pull = fields["pull_request"] if isinstance(fields.get("pull_request"), dict) else fields
    is_merged = str(fields.get("state")).lower() == "merged" or any(
        _is_set(pull.get(name)) for name in ("merged_at", "mergedat", "merged")
    )
    is_pull = fields.get("pull_request") is not None or not fields.keys().isdisjoint(_PULL_FIELDS)
    created = fields.get("created_at") or fields.get("createdat")
    closes = references.tickets(references.CLOSES, f"{title}\n\n{body}", repository)
    closes += _numbers(fields.get("closingissuesreferences"), repository)
    remarks = [body, fields.get("closing_comment"), *_each(fields.get("comments"), "body")]
    said = "\n\n".join(remark for remark in remarks if isinstance(remark, str))
    originals = [
        fields.get("duplicate_of"),
        *references.tickets(references.DUPLICATES, said, repository),
    ]
    return Ticket(
        number=int(str(number)),
        title=title,
        body=body,
        is_pull=is_merged or is_pull or "/pull/" in url or fields.get("kind") == "pr",
        is_merged=is_merged,
        created_at=clock.parse(created) if created else None,
        repository=repository,
        closes=tuple(dict.fromkeys(closes)),
        duplicate_of=next((n for n in originals if type(n) is int and n != number), None),
    )


def _items(value: Any) -> Iterator[Any]:
    """A ticket, a page of them, or a list of pages as from `gh api --slurp`."""
    for item in value if isinstance(value, list) else [value]:
        yield from item if isinstance(item, list) else [item]


def _is_set(value: object) -> bool:
    return bool(value) and not str(value).startswith("0001-")  # how gh writes a time that is unset


def _each(items: Any, name: str) -> list[Any]:
    listed = items if isinstance(items, list) else []
    return [item.get(name) for item in listed if isinstance(item, dict)]


def _numbers(items: Any, repository: str | None) -> list[int]:
    pairs = zip(_each(items, "number"), _each(items, "url"), strict=True)
    ours = (
        n for n, url in pairs if not (url and repository) or f"/{repository}/" in str(url).lower()
    )
    return [number for number in ours if type(number) is int]
