"""How things read on the page, and the templates that say them."""

import re
from datetime import UTC, datetime
from urllib.parse import quote

import jinja2
from starlette.datastructures import URL

from vecmory_mcp import clock, render
from vecmory_mcp.guards import checks
from vecmory_mcp.records import KINDS, Record, is_enforced
from vecmory_mcp.web import fences

_AGES = ((86_400, "day"), (3_600, "hour"), (60, "minute"))
_COMMIT_OR_TICKET = re.compile(r"[0-9a-f]{7,40}|\S*#\d+")
# A full line, and then one that starts no list, quotation or indented block.
_WRAPPED = re.compile(r"(?<=[^\n]{50})\n(?![\s*+>|#-]|\d+[.)] )")
_WORDS = {
    "KINDS": KINDS,
    "SOURCES": {"human": "you", "agent": "an agent", "import": "an import"},
    "MODES": {
        "precise": "Meaning and keywords together. This is what the agent gets by default.",
        "causal": "From the memories that match, along their links to causes and fixes.",
        "broad": "The neighbourhood of the memories that match, over every kind of link.",
        "cosine": "Meaning alone: the plain baseline.",
        "conversation": "Not memories, but the prompts and reports of past conversations.",
    },
    "SIGNALS": {
        "cosine": "meaning",
        "seed": "start of path",
        "pagerank": "neighbourhood",
        "own pass": "kept a place",
    },
    # What memory did, what set it off, and the heading of a list of them.
    "ACT_KINDS": {
        "objection": ("Objected", "to a report", "Objections"),
        "stop": ("Stopped", "a call", "Calls stopped"),
        "injection": ("Reminded", "the agent, at a prompt or an error", "Reminders"),
        "repeat": ("Repeated", "by you", "Repeats"),
        "brief": ("Briefed", "a session", "Briefs"),
    },
    "ACTIONS": {
        "remember": "Remembered",
        "learn": "Learned",
        "check": "Given a check",
        "notice": "Noticed",
        "import": "Imported",
        "link": "Linked",
        "edit": "Edited",
        "accept": "Accepted",
        "dismiss": "Marked not relevant",
        "forget": "Forgotten",
        "propose": "Proposed to drop for all",
        "restore": "Took back a dropped rule",
        "settle": "Settled with the team's changes",
        "withhold": "Kept private",
        "prefer": "Weighed against a teammate's rule",
        "demote": "Dropped a noisy check",
        "prune": "Archived",
        "retire": "Retired",
        "purge": "Purged",
        "put": "Stored",
        "delete": "Deleted",
        "revert": "Reverted",
    },
    # What a revert took back.
    "UNDONE": {
        "edit": "an edit",
        "link": "a link",
        "accept": "an acceptance",
        "dismiss": "a mark of not relevant",
        "forget": "the forgetting",
        "prune": "the archiving",
        "retire": "the retiring",
        "propose": "the dropping",
        "restore": "the taking back",
        "withhold": "the keeping private",
        "delete": "the deleting",
        "revert": "a revert",
    },
    "WAYS": {
        "ui": "on this page",
        "cli": "in the terminal",
        "mcp": "through a tool",
        "hook": "in a conversation",
        "langgraph": "through LangGraph",
        "library": "from Python",
        "reflection": "by reflection",
    },
}


def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("vecmory_mcp.web"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(_WORDS, relation=render.relation)
    environment.filters.update(
        day=clock.day,
        address=address,
        age=age,
        counted=render.count,
        blocks=fences.blocks,
        gist=gist,
        headline=headline,
        one_line=render.one_line,
        printable=render.printable,
        sentence=sentence,
        stopped=checks.stopped,
        subject_and_body=subject_and_body,
        unwrapped=unwrapped,
        with_page=with_page,
    )
    environment.tests.update(enforced=is_enforced)
    return environment


def address(memory: Record) -> str:
    return f"/memories/{quote(memory.id, safe='')}"


def gist(text: str, width: int) -> str:
    return render.one_line(fences.unfenced(text), width)


def subject_and_body(memory: Record) -> tuple[str, str]:
    """Only a commit or a ticket with a body has a subject. Of any other, all is body."""
    subject, _, body = memory.text.partition("\n")
    if body.strip() and _COMMIT_OR_TICKET.fullmatch(memory.ref or ""):
        return subject, body.strip("\n")
    return "", memory.text


def headline(memory: Record, width: int) -> str:
    subject, body = subject_and_body(memory)
    return gist(subject or body, width) or "(erased)"


def unwrapped(text: str) -> str:
    """Commit messages are broken at a fixed width, which reads raggedly at any other."""
    return _WRAPPED.sub(" ", text)


def with_page(here: str, number: int) -> str:
    return str(URL(here).include_query_params(page=number))


def age(at: str) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(at)).total_seconds()
    if not -60 < seconds < 14 * 86_400:
        return clock.day(at)
    ages = (f"{render.count(int(seconds // n), unit)} ago" for n, unit in _AGES if seconds >= n)
    return next(ages, "just now")


def sentence(message: str) -> str:
    """Errors and notices are written to follow a prefix in a terminal."""
    return f"{message[:1].upper()}{message[1:].removesuffix('.')}."
