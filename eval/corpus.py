"""A repository's tickets, with the pairs and duplicates that the suites ask about."""

import gzip
import json
import re
from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from vecmory_mcp.importers import references, tickets
from vecmory_mcp.importers.tickets import Ticket


@dataclass(frozen=True)
class Corpus:
    name: str
    tickets: dict[int, Ticket]
    fixes: dict[int, set[int]]
    """The pull requests that closed each issue."""
    originals: dict[int, int]
    """Of each duplicate that is later than its original."""
    queries: list[int]
    """The duplicates whose original has a fix, and which give neither away."""

    def text(self, number: int) -> str:
        return references.text_of(self.tickets[number].title, self.tickets[number].body)

    def query(self, number: int) -> str:
        ticket = self.tickets[number]
        return re.sub(r"#\d+", "", f"{ticket.title}\n{ticket.body}").strip()

    def paired(self) -> set[int]:
        return self.fixes.keys() | set().union(*self.fixes.values())

    def exported(self, numbers: Iterable[int]) -> Iterator[dict]:
        """As GitHub's REST API would give them, for `vecmory import github`."""
        for number in sorted(numbers):
            ticket = self.tickets[number]
            row = {"number": number, "title": ticket.title, "body": ticket.body}
            if ticket.is_pull:
                row["pull_request"] = {"merged_at": "2020-01-01" if ticket.is_merged else None}
            page = f"https://github.com/{ticket.repository}/issues/{number}"
            yield row | {
                "created_at": ticket.created_at,
                "duplicate_of": ticket.duplicate_of,
                "html_url": page if ticket.repository else None,
            }


_REPOSITORIES = {"rust": "rust-lang/rust", "bitcoin": "bitcoin/bitcoin"}


def corpora(options: Namespace) -> Iterator[Corpus]:
    """Each labelled archive in the data folder, or else each export from GitHub there."""
    folder = options.data / "tickets" if (options.data / "tickets").is_dir() else options.data
    prefix = options.corpus or ""
    archives = sorted(folder.glob(f"{prefix}*.labels.json"), reverse=True)
    exports = sorted(folder.glob(f"{prefix}*.json*"))
    if not exports:
        raise SystemExit(f"{folder} holds no tickets; see docs/evaluation.md")
    yield from map(_labelled, archives) if archives else [_unlabelled(exports)]


def is_held_out(number: int) -> bool:
    """Nothing is tuned on odd numbers. A duplicate goes by its original's."""
    return number % 2 == 1


def _labelled(path: Path) -> Corpus:
    name, labels = path.name.partition(".")[0], json.loads(path.read_bytes())
    fixes: dict[int, set[int]] = {}
    for pair in labels["closes"]:
        fixes.setdefault(pair["issue"], set()).add(pair["pr"])
    landed = set(labels["likely_landed"]).union(*fixes.values())  # some were merged by a bot
    with gzip.open(path.with_name(f"{name}.jsonl.gz")) as lines:
        parsed = [tickets.parse(json.loads(line)) for line in lines]
    by_number = {
        t.number: replace(
            t, is_merged=t.is_merged or t.number in landed, repository=_REPOSITORIES.get(name)
        )
        for t in parsed
    }
    later = [d for d in labels["duplicates"] if d["later_than_original"]]
    originals = {d["duplicate"]: d["original"] for d in later if d["original"] in by_number}
    return Corpus(
        name, by_number, fixes, originals, [d["duplicate"] for d in later if d["clean_query"]]
    )


def _unlabelled(paths: list[Path]) -> Corpus:
    by_number = {ticket.number: ticket for path in paths for ticket in tickets.read(path)}
    issues = {number: ticket for number, ticket in by_number.items() if not ticket.is_pull}
    fixes: dict[int, set[int]] = {}
    for pull in (ticket for ticket in by_number.values() if ticket.is_merged):
        for number in issues.keys() & pull.closes:
            fixes.setdefault(number, set()).add(pull.number)
    originals = {
        n: t.duplicate_of
        for n, t in issues.items()
        if t.duplicate_of in issues and t.duplicate_of < n
    }
    queries = [n for n, original in originals.items() if original in fixes]
    return Corpus(paths[0].name.partition(".")[0], by_number, fixes, originals, queries)
