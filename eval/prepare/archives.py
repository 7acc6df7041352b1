"""The two archives of GitHub tickets, each in its own layout, read into one shape."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from eval.prepare.clones import Clone

# The published figures were measured on a copy of the archive that lacks this file, of over 4 MB.
_LEFT_OUT = "pulls/19988.json"


@dataclass(frozen=True)
class Comment:
    time: datetime
    body: str


@dataclass(frozen=True, kw_only=True)
class Thread:
    number: int
    is_pull: bool
    is_merged: bool
    title: str
    body: str
    author: str | None
    created_at: str
    closed_at: datetime | None
    closed_by: str | None
    comments: list[Comment]

    @property
    def text(self) -> str:
        return f"{self.title}\n{self.body}"


def rust(clone: Clone) -> Iterator[Thread]:
    """A ticket and its comments are two files, as the REST API gave them."""
    blobs = clone.blobs()
    stems = [path.removesuffix("-main.json") for path in blobs if path.endswith("-main.json")]
    tickets = map(json.loads, clone.read_each([blobs[f"{stem}-main.json"] for stem in stems]))
    comments = map(json.loads, clone.read_each([blobs[f"{stem}-comments.json"] for stem in stems]))
    for stem, ticket, its_comments in zip(stems, tickets, comments, strict=True):
        # One that was moved to another repository has that one's number, which is taken here.
        if ticket["number"] == int(stem.removeprefix("items/")):
            yield _thread(ticket, ticket.get("pull_request"), its_comments)


def bitcoin(clone: Clone) -> Iterator[Thread]:
    """A file holds a ticket and its timeline."""
    blobs = [
        blob
        for path, blob in clone.blobs().items()
        if path.startswith(("issues/", "pulls/")) and path != _LEFT_OUT
    ]
    for file in map(json.loads, clone.read_each(blobs)):
        comments = [event for event in file["events"] if event["event"] == "commented"]
        yield _thread(file[file["type"]], file.get("pull"), comments)


def _thread(ticket: dict, pull: dict | None, comments: list[dict]) -> Thread:
    is_closed = ticket["state"] == "closed" and ticket.get("closed_at")
    return Thread(
        number=ticket["number"],
        is_pull=pull is not None,
        is_merged=bool(pull and pull.get("merged_at")),
        title=ticket["title"],
        body=ticket.get("body") or "",
        author=_login(ticket.get("user")),
        created_at=ticket["created_at"],
        closed_at=datetime.fromisoformat(ticket["closed_at"]) if is_closed else None,
        closed_by=_login(ticket.get("closed_by")),
        comments=[
            Comment(datetime.fromisoformat(comment["created_at"]), comment.get("body") or "")
            for comment in comments
        ],
    )


def _login(user: dict | None) -> str | None:
    return user.get("login") if user else None
