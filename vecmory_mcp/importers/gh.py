"""Reads a repository's tickets through GitHub's own `gh`, which handles login and paging."""

import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from vecmory_mcp.errors import VecmoryError
from vecmory_mcp.importers import tickets
from vecmory_mcp.importers.run import progress

_AT_ONCE = 500


class _NotFoundError(VecmoryError):
    pass


def pages(repository: str, since: str) -> Iterator[tuple[list[tickets.Ticket], str]]:
    """Tickets changed since a time, least recently first, and the time to go on from after them."""
    query = {"state": "all", "sort": "updated", "direction": "asc", "per_page": 100}
    endpoint = f"repos/{repository}/issues?{urlencode(query | ({'since': since} if since else {}))}"
    page: list[tickets.Ticket] = []
    try:
        with progress(None, "tickets") as bar:
            for item in _items(repository, endpoint):
                page.append(tickets.parse(_with_comments(repository, item)))
                since = str(item.get("updated_at") or since)
                bar.update()
                if len(page) == _AT_ONCE:
                    yield page, since
                    page = []
    except VecmoryError:
        yield page, since  # what did arrive is kept
        raise
    yield page, since


def _with_comments(repository: str, item: Any) -> Any:
    """Only a comment says what a duplicate is a duplicate of."""
    marks = f"{item.get('state_reason')} {item.get('labels')}".lower()
    if "duplicate" in marks and item.get("comments") and not item.get("pull_request"):
        with suppress(_NotFoundError):
            endpoint = f"repos/{repository}/issues/{int(item['number'])}/comments?per_page=100"
            return item | {"comments": list(_items(repository, endpoint))}
    return item


def _items(repository: str, endpoint: str) -> Iterator[Any]:
    if not (program := shutil.which("gh")):
        raise VecmoryError(
            "GitHub's `gh` is not installed; install it and run `gh auth login`, "
            "or import an exported file"
        )
    command = [program, "api", "--paginate", "--jq", ".[] | objects | @json", endpoint]
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors
        ) as gh,
    ):
        for line in gh.stdout or ():
            with suppress(ValueError):  # the body of an error, which stderr explains
                if isinstance(item := json.loads(line), dict) and "message" not in item:
                    yield item
        if gh.wait():
            errors.seek(0)
            raise _explained(repository, errors.read().decode(errors="replace").strip())


def _explained(repository: str, message: str) -> VecmoryError:
    again = "run this again, and it goes on where it stopped"
    if re.search(r"(?i)rate limit|HTTP 429", message):
        return VecmoryError(f"GitHub's rate limit is used up; wait a while and {again}")
    if re.search(r"(?i)auth login|HTTP 401|GH_TOKEN", message):
        return VecmoryError(f"`gh` is not logged in; run `gh auth login`, then {again}")
    if "HTTP 404" in message:
        return _NotFoundError(f"GitHub has no {repository} that you can read; check the name")
    return VecmoryError(f"`gh` failed ({message.partition(chr(10))[0][:200]}); {again}")
