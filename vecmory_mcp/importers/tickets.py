"""GitHub's issues and pull requests, in each of the shapes in which they are exported."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from vecmory_mcp import clock
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers import json_items, references
from vecmory_mcp.importers.json_items import Fields
from vecmory_mcp.importers.progress import progress

_REPOSITORY = re.compile(r"/([\w.-]{1,100}/[\w.-]{1,100})/(?:issues|pulls?)/\d+$")
_PULL_FIELDS = ("pullrequest", "mergedat", "headrefname", "baserefname", "isdraft")
_SPAM = re.compile(
    r"\W*(?:(?:type|kind|status|resolution|invalid|suspected|likely|this|is|clos(?:ed|ing)|marked"
    r"|as|removed|deleted)\W+){0,4}spam\W*"
)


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
    closed_by: tuple[int, ...]
    """The pull requests that GitHub lists as an issue's fixes."""
    duplicate_of: int | None
    is_spam: bool
    files: tuple[str, ...] = ()
    merge_commit: str = ""

    @property
    def message(self) -> str:
        return f"{self.title}\n\n{self.body}"


def read(path: Path, room: json_items.Room | None = None) -> list[Ticket]:
    room = room or json_items.Room()
    found, is_pull_list = [], False
    with progress(None, "tickets read") as bar:
        for place, fields in json_items.read(path, envelopes=("items",)):
            with json_items.at(place):
                found.append(ticket := parse(fields))
                room.take(ticket.message)
            is_pull_list |= fields.get("state") == "MERGED"
            bar.update()
    # Without `url`, only its merged neighbours tell one of `gh pr list` from an issue.
    return [replace(t, is_pull=True) if is_pull_list and not t.repository else t for t in found]


def parse(item: Any) -> Ticket:
    """One ticket of the REST API or of `gh issue list` and `gh pr list`."""
    fields = json_items.fields_of(item)
    number, title, body = _number(fields.get("number")), fields.get("title"), fields.get("body", "")
    if not (number and isinstance(title, str) and isinstance(body, str)):
        raise InputError("not an issue or a pull request: it needs a `number` and a `title`")
    url = str(fields.get("htmlurl") or fields.get("url") or "").strip()
    repository = match[1].lower() if (match := _REPOSITORY.search(url)) else None
    is_merged = _is_merged(fields)
    is_pull = is_merged or "/pull/" in url or any(name in fields for name in _PULL_FIELDS)
    closes = references.tickets(references.CLOSES, f"{title}\n\n{body}", repository)
    closes += _linked(fields.get("closingissuesreferences"), repository)
    return Ticket(
        number=number,
        title=title,
        body=body,
        is_pull=is_pull or fields.get("kind") == "pr",
        is_merged=is_merged,
        created_at=clock.parse(fields["createdat"]) if fields.get("createdat") else None,
        repository=repository,
        closes=tuple(dict.fromkeys(closes)),
        closed_by=tuple(_linked(fields.get("closedbypullrequestsreferences"), repository)),
        duplicate_of=next((n for n in _originals(fields, repository) if n != number), None),
        is_spam=not is_merged and _is_spam(fields),
        files=_files(fields.get("files")),
        merge_commit=_merge_commit(fields),
    )


def _files(items: Any) -> tuple[str, ...]:
    names = [file.get("path") or file.get("filename") for file in _objects(items)]
    names += items if isinstance(items, list) else []
    return tuple(name for name in names if isinstance(name, str))


def _merge_commit(fields: Fields) -> str:
    commits = _objects([fields.get("mergecommit")])
    return _word(commits[0], "oid") if commits else _word(fields, "mergecommitsha")


def _is_merged(fields: Fields) -> bool:
    pull = fields.get("pullrequest")
    facts = json_items.fields_of(pull) if isinstance(pull, dict) else fields
    when = str(facts.get("mergedat", ""))
    if when[:1].isdigit() and not when.startswith("0001-"):  # how gh writes a time that is unset
        return True
    return _word(fields, "state") == "merged" or _word(facts, "merged") in ("true", "1")


def _is_spam(fields: Fields) -> bool:
    """As its maintainers marked it: by a lock, a label, a last word or a blanked title."""
    if _word(fields, "activelockreason") == "spam":
        return True
    if _word(fields, "state") == "open":
        return False
    labels = fields.get("labels")
    marks = [_word(fields, name) for name in ("statereason", "title", "closingcomment")]
    marks += [_word(label, "name") for label in _objects(labels)]
    marks += [_word(comment, "body") for comment in _objects(fields.get("comments"))[-1:]]
    if isinstance(labels, list):
        marks += [label.lower() for label in labels if isinstance(label, str)]
    return _word(fields, "title") == "." or any(map(_SPAM.fullmatch, marks))


def _linked(items: Any, repository: str | None) -> list[int]:
    """The tickets of this repository among those that GitHub itself lists."""
    return [
        number
        for other in _objects(items)
        if (number := _number(other.get("number")))
        and not (repository and "url" in other and f"/{repository}/" not in _word(other, "url"))
    ]


def _originals(fields: Fields, repository: str | None) -> list[int]:
    """What an issue is said to duplicate. While it is open, that is only a guess."""
    if number := _number(fields.get("duplicateof")):
        return [number]
    if _word(fields, "state") == "open":
        return []
    if marked := _linked([fields.get("duplicateof")], repository):
        return marked
    comments = [comment.get("body") for comment in reversed(_objects(fields.get("comments")))]
    return [
        number
        for remark in (fields.get("closingcomment"), *comments, fields.get("body"))
        if isinstance(remark, str)
        for number in references.tickets(references.DUPLICATES, remark, repository)
    ]


def _objects(items: Any) -> list[Fields]:
    if isinstance(items, dict):  # GraphQL's form of a list
        items = items.get("nodes")
    listed = items if isinstance(items, list) else []
    return [json_items.fields_of(item) for item in listed if isinstance(item, dict)]


def _number(value: object) -> int | None:
    match = re.fullmatch(r"\s*#?([0-9]{1,9})(?:\.0)?\s*", str(value))
    return int(match[1]) if match else None


def _word(fields: Fields, name: str) -> str:
    return str(fields.get(name, "")).strip().lower()
