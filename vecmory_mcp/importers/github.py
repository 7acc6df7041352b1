"""Problems and their fixes from a repository's issues and pull requests."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from vecmory_mcp import project
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers import gh, json_items, references, reverts, tickets
from vecmory_mcp.importers.git_files import PullRequests
from vecmory_mcp.importers.run import History, Run
from vecmory_mcp.importers.tickets import Ticket
from vecmory_mcp.records import Draft, Kind, Link, Record
from vecmory_mcp.store import operations

_TICKET_REF = re.compile(r"(?P<prefix>[\w./-]*)#(?P<number>[0-9]{1,9})")
_FIRST_REPOSITORY = "repository"


def import_github(run: Run, sources: Sequence[str]) -> None:
    repositories = [source for source in sources if _is_repository(source)]
    files, room = [Path(file) for file in sources if file not in repositories], json_items.Room()
    exported = [ticket for file in files for ticket in tickets.read(file, room)]
    if any(t.is_pull for t in exported) and not any(t.is_merged for t in exported):
        run.workspace.notice(
            "no pull request here is marked as merged, so none is a fix; "
            "give `gh pr list` both `--state merged` and the field `state`"
        )
    trackers = _Trackers(run)
    trackers.take(exported)
    for repository in map(str.lower, repositories):
        since = run.since or run.store.meta.bookmark(repository)
        for page, place in gh.pages(repository, since, run.workspace.notice):
            trackers.take(page)
            if not run.since:  # a later, full import must not pass over what this one left out
                run.store.meta.put_bookmark(repository, place)
    trackers.place_earlier_pulls()


class Tracker:
    """Turns one repository's tickets into history, however they are split over pages and runs."""

    def __init__(self, prefix: str, repository: str | None) -> None:
        self._prefix = prefix
        self._repository = repository
        self._merged: dict[int, reverts.Change] = {}

    def recall(self, number: int, memory: Record) -> None:
        """Note a pull request of an earlier run, which a new one may revert or apply again."""
        title, _, body = memory.text.partition("\n")
        if memory.kind == "failure":
            title = title.removeprefix(reverts.TRIED)
            self._merged[number] = reverts.Change(self._ref(number), title, is_revert=True)
        elif memory.kind in ("fix", "event"):
            self._merged[number] = self._change(number, title, body)

    def history(self, given: Iterable[Ticket]) -> History:
        latest = {ticket.number: ticket for ticket in given}
        pulls = {number for number, ticket in latest.items() if ticket.is_pull}
        merged = [latest[number] for number in sorted(pulls) if latest[number].is_merged]
        self._merged |= {t.number: self._change(t.number, t.title, t.body) for t in merged}
        outcomes = reverts.judge(self._merged[number] for number in sorted(self._merged))

        found = History(withdrawn=sorted(outcomes.overturned))
        closes = {pull.number: list(pull.closes) for pull in merged}
        for number in sorted(latest.keys() - pulls):
            self._add_issue(found, latest[number])
            for fix in latest[number].closed_by:
                closes.setdefault(fix, []).append(number)
        for pull in merged:
            closed = [n for n in closes[pull.number] if n not in pulls and n not in self._merged]
            if (own := self._ref(pull.number)) not in outcomes.overturned:
                self._add_pull(found, pull, closed, outcomes.standing.get(own))
        for own, revert in outcomes.standing.items():
            found.links += [Link(own, "supersedes", undone) for undone in revert.undone]
        return found

    def _add_issue(self, found: History, issue: Ticket) -> None:
        own = self._ref(issue.number)
        found.drafts.append(self._draft(issue, "problem"))
        found.links += [Link(own, "caused_by", culprit) for culprit in self._culprits(issue)]
        found.links += [Link(own, "followed_by", self._ref(fix)) for fix in issue.closed_by]
        if issue.duplicate_of:
            found.links.append(Link(own, "similar_to", self._ref(issue.duplicate_of)))

    def _add_pull(
        self, found: History, pull: Ticket, closed: list[int], revert: reverts.Revert | None
    ) -> None:
        own, problems = self._ref(pull.number), [self._ref(number) for number in closed]
        if revert and (text := revert.text(pull.title, pull.body)):
            found.drafts.append(self._draft(pull, "failure", text))
        elif problems:
            found.drafts.append(self._draft(pull, "fix"))
        elif references.is_noise(pull.title):
            found.bystanders.append(self._draft(pull, "event"))
        elif not revert:
            found.drafts.append(self._draft(pull, "event"))
        found.links += [Link(problem, "followed_by", own) for problem in problems]
        for culprit in self._culprits(pull):
            found.links += [Link(effect, "caused_by", culprit) for effect in (own, *problems)]

    def _change(self, number: int, title: str, body: str) -> reverts.Change:
        says_revert = reverts.Change.titled("", title).is_revert
        pattern = references.REVERTS if says_revert else references.REVERT_BUTTON
        named = references.tickets(pattern, f"{title}\n\n{body}", self._repository)
        earlier = (self._ref(other) for other in named if other < number)
        change = reverts.Change.titled(self._ref(number), title, earlier)
        again = references.tickets(references.RELANDS, f"{title}\n\n{body}", self._repository)
        return replace(change, relands=tuple(map(self._ref, again)))

    def _culprits(self, ticket: Ticket) -> list[str]:
        named = references.tickets(references.REGRESSED_BY, ticket.message, self._repository)
        return [self._ref(number) for number in named]

    def _draft(self, ticket: Ticket, kind: Kind, text: str | None = None) -> Draft:
        text = text or references.text_of(ticket.title, ticket.body)
        return Draft(text, kind, ref=self._ref(ticket.number), created_at=ticket.created_at)

    def _ref(self, number: int) -> str:
        return f"{self._prefix}#{number}"


class _Trackers:
    """Plain #N is for the project's repository, as in its commits, so no numbers collide."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._by_prefix: dict[str, Tracker] = {}
        self._stored: dict[str, list[tuple[int, Record]]] = {}
        for memory in run.store.memories.everything():
            if memory.state != "reverted" and (ref := _TICKET_REF.fullmatch(memory.ref or "")):
                self._stored.setdefault(ref["prefix"], []).append((int(ref["number"]), memory))
        self._first = run.store.meta.get(_FIRST_REPOSITORY) if "" in self._stored else ""

    def take(self, given: Sequence[Ticket]) -> None:
        if not self._first:
            self._first = self._own_among(ticket.repository or "" for ticket in given)
            self._run.store.meta.put(_FIRST_REPOSITORY, self._first)
        by_prefix: dict[str, list[Ticket]] = {}
        for ticket in given:
            if self._run.is_too_old(ticket.created_at):
                continue
            prefix = "" if ticket.repository == self._first else ticket.repository or ""
            by_prefix.setdefault(prefix, []).append(ticket)
        for prefix, own in by_prefix.items():
            history = self._tracker(prefix).history(t for t in own if not t.is_spam)
            if not prefix:  # another repository's files are not the project's
                history = self._with_files(history, own)
            self._run.take(history)
            self._mark_fixes(history)
            self._archive([f"{prefix}#{ticket.number}" for ticket in own if ticket.is_spam])

    def place_earlier_pulls(self) -> None:
        """A pull request may be imported before its merge has come to this clone."""
        stored = self._run.store.memories.with_ref_prefix("#")
        lacking = [m for m in stored if m.kind in ("fix", "event", "failure") and not m.paths]
        found = {
            memory.id: self._pulls.files(int(ref["number"]))
            for memory in lacking
            if memory.source == "import" and (ref := _TICKET_REF.fullmatch(memory.ref or ""))
        }
        self._run.apply(operations.place(id, paths) for id, paths in found.items() if paths)

    @cached_property
    def _pulls(self) -> PullRequests:
        return PullRequests(self._run.workspace.project.root)

    def _with_files(self, history: History, given: Sequence[Ticket]) -> History:
        paths = {
            f"#{pull.number}": self._pulls.files(pull.number, pull.files, pull.merge_commit)
            for pull in given
            if pull.is_merged
        }

        def placed(drafts: list[Draft]) -> list[Draft]:
            return [replace(draft, paths=paths.get(draft.ref or "", ())) for draft in drafts]

        return replace(
            history, drafts=placed(history.drafts), bystanders=placed(history.bystanders)
        )

    def _own_among(self, repositories: Iterable[str]) -> str:
        """A fork has another owner, so only the name counts. With no origin, the first is it."""
        name = project.origin(self._run.workspace.project.root).rpartition("/")[2]
        own = (each for each in repositories if each and name in ("", each.rpartition("/")[2]))
        return next(own, "")

    def _mark_fixes(self, history: History) -> None:
        """Only an issue may say that a pull request fixed it, and the two can arrive apart."""
        refs = {draft.ref or "" for draft in history.drafts if draft.kind == "event"}
        refs |= {link.target for link in history.links if link.relation == "followed_by"}
        fixes = [
            pull
            for pull in filter(None, map(self._run.named, sorted(refs)))
            if (pull.kind, pull.state) == ("event", "active")
            and self._run.store.links.ending_at([pull.id], ["followed_by"])
        ]
        self._run.apply(operations.change(pull.id, "kind", "fix") for pull in fixes)

    def _archive(self, spam: list[str]) -> None:
        """It may have been imported while it was still open."""
        if spam:
            self._run.workspace.notice("left out the tickets that were closed as spam")
            self._run.apply(self._run.archiving(filter(None, map(self._run.named, spam))))

    def _tracker(self, prefix: str) -> Tracker:
        if prefix not in self._by_prefix:
            tracker = self._by_prefix[prefix] = Tracker(prefix, prefix or self._first)
            for number, memory in self._stored.pop(prefix, ()):
                tracker.recall(number, memory)
        return self._by_prefix[prefix]


def _is_repository(source: str) -> bool:
    is_file = Path(source).exists() and not Path(source).is_dir()
    if is_file or source == "-" or source.lower().endswith((".json", ".jsonl", ".ndjson")):
        return False
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]*\w[\w.-]*", source, re.ASCII):
        raise InputError(f"{source} is neither a file nor a repository written as OWNER/REPO")
    return True
