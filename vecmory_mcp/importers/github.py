"""Problems and their fixes from a repository's issues and pull requests."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from vecmory_mcp.errors import InputError
from vecmory_mcp.importers import gh, references, tickets
from vecmory_mcp.importers.run import History, Run
from vecmory_mcp.importers.tickets import Ticket
from vecmory_mcp.records import Draft, Kind, Link

_LONGEST_CHAIN_OF_DUPLICATES = 5


def import_github(run: Run, sources: Sequence[str]) -> None:
    files = [source for source in sources if source == "-" or not _is_repository(source)]
    _take(run, [ticket for file in files for ticket in tickets.read(Path(file))])
    meta = run.workspace.store().meta
    for repository in (source.lower() for source in sources if source not in files):
        for page, place in gh.pages(repository, meta.bookmark(repository)):
            _take(run, page)
            meta.put_bookmark(repository, place)


def history(
    given: Sequence[Ticket], ref: Callable[[int], str], known_failure: Callable[[str], str | None]
) -> History:
    """`known_failure` gives the ref of an earlier run's failure with a title."""
    found = History()
    by_number = {ticket.number: ticket for ticket in given}
    reverts: dict[str, tuple[Draft, list[int]]] = {}
    applied: dict[str, int] = {}
    for ticket in sorted(by_number.values(), key=lambda ticket: ticket.number):
        if ticket.is_pull and not ticket.is_merged:
            continue
        own = ref(ticket.number)
        title, times = references.unwrapped(ticket.title)
        if ticket.is_pull and times % 2:
            named = references.tickets(references.REVERTS, ticket.message, ticket.repository)
            if len(named) == 1 and named[0] in by_number:
                title, earlier = references.unwrapped(by_number[named[0]].title)
                times = earlier + 1
            if times % 2:
                text = references.failure_text(title, ticket.body)
                undone = named or ([applied[title]] if title in applied else [])
                reverts[title] = (
                    Draft(text, "failure", ref=own, created_at=ticket.created_at),
                    undone,
                )
                continue
        if ticket.is_pull:
            applied[title] = ticket.number
            reverts.pop(title, None)
            failure = known_failure(title)
            if failure and int(failure.rpartition("#")[2]) < ticket.number:
                found.withdrawn.append(failure)
        closed = [n for n in ticket.closes if not (n in by_number and by_number[n].is_pull)]
        kind: Kind = "problem" if not ticket.is_pull else "fix" if closed else "event"
        if kind == "event" and references.is_noise(title):
            continue
        text = references.text_of(ticket.title, ticket.body)
        found.drafts.append(Draft(text, kind, ref=own, created_at=ticket.created_at))
        found.links += [Link(ref(n), "followed_by", own) for n in closed if kind == "fix"]
        culprits = references.tickets(references.REGRESSED_BY, ticket.message, ticket.repository)
        effects = [own, *(ref(n) for n in closed if kind == "fix")]
        found.links += [Link(effect, "caused_by", ref(n)) for n in culprits for effect in effects]
        if ticket.duplicate_of and kind == "problem":
            found.links.append(Link(own, "similar_to", ref(ticket.duplicate_of)))
    for title, (draft, undone) in reverts.items():
        if not references.is_noise(title):
            found.drafts.append(draft)
            found.links += [Link(draft.ref or "", "supersedes", ref(n)) for n in undone]
    return found


def _take(run: Run, given: Sequence[Ticket]) -> None:
    store = run.workspace.store()
    failures = {
        m.text.partition("\n")[0]: m.ref
        for m in store.memories.newest(["failure"])
        if m.source == "import" and re.search(r"#\d+$", m.ref or "")
    }
    by_repository: dict[str, list[Ticket]] = {}
    for ticket in given:
        first = store.meta.get("repository") or ticket.repository or ""
        if first and not by_repository:
            store.meta.put("repository", first)
        # Plain #N is for the first repository, so that a second one's numbers cannot collide.
        prefix = "" if ticket.repository in (None, first) else ticket.repository or ""
        by_repository.setdefault(prefix, []).append(ticket)
    for prefix, own in by_repository.items():
        run.take(
            history(
                own,
                f"{prefix}#{{}}".format,
                lambda title: failures.get(references.failure_text(title, "")),
            )
        )
    _lead_duplicates_to_fixes(run)


def _lead_duplicates_to_fixes(run: Run) -> None:
    store = run.workspace.store()
    with store.edit("import", run.actor) as edit:
        for _ in range(_LONGEST_CHAIN_OF_DUPLICATES):
            run.linked += sum(map(edit.link, store.memories.fixes_of_originals()))


def _is_repository(source: str) -> bool:
    if Path(source).exists() or source.lower().endswith((".json", ".jsonl", ".ndjson")):
        return False
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]*\w[\w.-]*", source):
        raise InputError(f"{source} is neither a file nor a repository written as OWNER/REPO")
    return True
