"""Reads a repository's tickets through GitHub's own `gh`, which handles login and paging."""

import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from vecmory_mcp import git
from vecmory_mcp.errors import VecmoryError
from vecmory_mcp.importers import tickets
from vecmory_mcp.importers.git_files import MOST_FILES
from vecmory_mcp.importers.progress import progress

_AT_ONCE = 500
_ISSUES_A_QUERY = 100
_LINKS = """fragment links on Issue {
  number
  duplicateOf { number url }
  closedByPullRequestsReferences(first: 10, includeClosedPrs: true) { nodes { number url } }
}"""
# One more than is kept, which shows that it is a sweeping change.
_FILES = f"""fragment links on PullRequest {{
  number
  mergeCommit {{ oid }}
  files(first: {MOST_FILES + 1}) {{ nodes {{ path }} }}
}}"""


class _NotFoundError(VecmoryError):
    pass


class _RateLimitError(VecmoryError):
    pass


def pages(
    repository: str, since: str, notice: Callable[[str], None]
) -> Iterator[tuple[list[tickets.Ticket], str]]:
    """Tickets changed since a time, least recently first, and the time to go on from after them."""
    for page in _listed(repository, since):
        links: dict[int, Any] = {}
        try:
            for issue in _links(repository, page):
                links[issue["number"]] = issue
        except _RateLimitError:
            yield list(map(tickets.parse, page)), since  # the next run asks for these again
            raise
        except VecmoryError:
            notice("GitHub did not tell all duplicates, fixes and files that its pages show")
        since = str(page[-1].get("updated_at") or since)
        yield [tickets.parse(item | links.get(item.get("number"), {})) for item in page], since


def _listed(repository: str, since: str) -> Iterator[list[Any]]:
    query = {"state": "all", "sort": "updated", "direction": "asc", "per_page": 100}
    endpoint = f"repos/{repository}/issues?{urlencode(query | ({'since': since} if since else {}))}"
    page: list[Any] = []
    try:
        with progress(None, "tickets") as bar:
            for item in _items(repository, endpoint):
                page.append(_with_comments(repository, item))
                bar.update()
                if len(page) == _AT_ONCE:
                    yield page
                    page = []
    except VecmoryError:
        if page:
            yield page  # what did arrive is kept
        raise
    if page:
        yield page


def _links(repository: str, page: list[Any]) -> Iterator[Any]:
    """Only GraphQL tells of "Close as duplicate", of sidebar links, and of files in bulk."""
    closed = [
        int(item["number"])
        for item in page
        if item.get("state") == "closed" and not item.get("pull_request")
    ]
    merged = [int(item["number"]) for item in page if tickets.parse(item).is_merged]
    yield from _query(repository, "issue", closed, _LINKS)
    yield from _query(repository, "pullRequest", merged, _FILES)


def _query(repository: str, field: str, wanted: list[int], fragment: str) -> Iterator[Any]:
    owner, name = map(json.dumps, repository.split("/"))
    for start in range(0, len(wanted), _ISSUES_A_QUERY):
        numbers = wanted[start : start + _ISSUES_A_QUERY]
        asked = " ".join(f"i{n}: {field}(number: {n}) {{ ...links }}" for n in numbers)
        query = f"query {{ repository(owner: {owner}, name: {name}) {{ {asked} }} }} {fragment}"
        each = ".data.repository[] | objects | @json"
        for issue in _api(repository, ["graphql", "-f", f"query={query}", "--jq", each]):
            if "number" in issue:
                yield issue


def _with_comments(repository: str, item: Any) -> Any:
    """Before GitHub could mark duplicates, only a comment named the original."""
    marks = f"{item.get('state_reason')} {item.get('labels')}".lower()
    if "duplicate" in marks and item.get("comments") and not item.get("pull_request"):
        with suppress(_NotFoundError):
            endpoint = f"repos/{repository}/issues/{int(item['number'])}/comments?per_page=100"
            return item | {"comments": list(_items(repository, endpoint))}
    return item


def _items(repository: str, endpoint: str) -> Iterator[Any]:
    return _api(repository, ["--paginate", "--jq", ".[] | objects | @json", endpoint])


def _api(repository: str, arguments: list[str]) -> Iterator[Any]:
    if not (program := shutil.which("gh")):
        raise VecmoryError(
            "GitHub's `gh` is not installed; install it and run `gh auth login`, "
            "or import an exported file"
        )
    command = [program, "api", *arguments]
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=git.environment(),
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
        return _RateLimitError(f"GitHub's rate limit is used up; wait a while and {again}")
    if re.search(r"(?i)auth login|HTTP 401|GH_TOKEN", message):
        return VecmoryError(f"`gh` is not logged in; run `gh auth login`, then {again}")
    if "HTTP 404" in message:
        return _NotFoundError(f"GitHub has no {repository} that you can read; check the name")
    return VecmoryError(f"`gh` failed ({message.partition(chr(10))[0][:200]}); {again}")
