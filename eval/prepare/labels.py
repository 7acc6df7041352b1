"""Which pull request closed an issue, and which issue repeats another, by the tickets' words.

The patterns are not the importer's, so that a change to the product cannot move its own target.
"""

import re
from collections.abc import Iterator
from datetime import timedelta

from eval.prepare.archives import Thread

_TICKET = (
    r"(?:(?:https?://github\.com/)?(?P<repository>[\w.-]+/[\w.-]+)(?:#|/issues/|/pull/)|#)"
    r"(?P<number>\d+)"
)
_CLOSES = re.compile(rf"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+{_TICKET}", re.I)
_DUPLICATES = re.compile(
    r"\b(?<!not a )(?<!n't a )dup(?:licate|e)?(?:\s+(?:of|to))?:?\s+"
    rf"(?:(?:issue|bug)\s+)?{_TICKET}",
    re.I,
)
_NEAR_CLOSING = timedelta(days=3)  # an earlier "duplicate of" is mostly a guess that was dropped
_MERGE_BOT = "bors"  # it merged by pushing, which GitHub often recorded as merely closed


def of(threads: list[Thread], repositories: tuple[str, ...]) -> dict[str, list]:
    """`repositories` are the names that the project has had, as links use any of them."""
    issues = {thread.number: thread for thread in threads if not thread.is_pull}
    pulls = [thread for thread in threads if thread.is_pull]
    fixes: dict[int, list[int]] = {}
    for pull in pulls:
        if pull.is_merged:
            for number in issues.keys() & _named(_CLOSES, pull.text, repositories):
                fixes.setdefault(number, []).append(pull.number)
    duplicates = []
    for issue in issues.values():
        if original := _original(issue, issues, repositories):
            duplicates.append(_duplicate(issue, original, fixes.get(original.number, [])))
    return {
        "closes": [
            {"issue": issue, "pr": pull} for issue in sorted(fixes) for pull in fixes[issue]
        ],
        "duplicates": duplicates,
        "likely_landed": [p.number for p in pulls if p.closed_by == _MERGE_BOT and not p.is_merged],
    }


def _original(
    issue: Thread, issues: dict[int, Thread], repositories: tuple[str, ...]
) -> Thread | None:
    """The last one that a comment named around the time that the issue was closed."""
    if not issue.closed_at:
        return None
    for comment in reversed(issue.comments):
        if abs(comment.time - issue.closed_at) <= _NEAR_CLOSING:
            for number in _named(_DUPLICATES, comment.body, repositories):
                if number in issues and number != issue.number:
                    return issues[number]
    return None


def _duplicate(issue: Thread, original: Thread, fixes: list[int]) -> dict:
    is_later = issue.created_at > original.created_at
    answers = {str(number) for number in (original.number, *fixes)}
    names_an_answer = not answers.isdisjoint(re.findall(r"\d+", issue.text))
    is_independent = issue.author != original.author and not names_an_answer
    return {
        "duplicate": issue.number,
        "original": original.number,
        "later_than_original": is_later,
        "clean_query": is_later and is_independent and bool(fixes),
    }


def _named(pattern: re.Pattern[str], text: str, repositories: tuple[str, ...]) -> Iterator[int]:
    for match in pattern.finditer(text):
        if not match["repository"] or match["repository"].lower() in repositories:
            yield int(match["number"])
