"""Decisions, fixes and reverts from the project's git history."""

import re
from collections.abc import Sequence
from dataclasses import replace

from vecmory_mcp import project, render
from vecmory_mcp.checkout import Checkout
from vecmory_mcp.importers import git_evidence, git_fixes, git_messages, references, reverts
from vecmory_mcp.importers.git_code import Code
from vecmory_mcp.importers.git_files import Files
from vecmory_mcp.importers.git_log import Commit, Repository, ref_of
from vecmory_mcp.importers.git_merges import Changes
from vecmory_mcp.importers.git_rewrites import Rewrites
from vecmory_mcp.importers.run import History, Run, fitted
from vecmory_mcp.records import Draft, Kind, Link

_CULPRIT = re.compile(r"(?im)^Fixes: *(?:commit )?([0-9a-f]{7,64})\b")
_PREVIOUS = re.compile(r"(?i)revert (?:the |my )?(?:previous|last) (?:commit|change|patch)\b")
_MENTIONED = re.compile(r"(?<!to )(?<!to commit )\b[0-9a-f]{7,64}\b")
_SQUASHED = re.compile(r"(?m)^\* Revert ")
_NAMING_LINE = re.compile(r"(?im)^(?:refs:|(?:this )?reverts\b).*")
_LOOKS_BACK = re.compile(r"(?i)revert|re-?appl|re-?land|\bredo\b")
_HEAD, _READ = "git head", "git commits"
_WINDOWS_KEPT = 4
"""What is remembered as read, in multiples of `most`: enough for a few unlike branches."""


def import_git(run: Run, most: int | None = None) -> None:
    """All of the history, or of the latest `most` commits those that no such call has read."""
    repository = Repository(run.workspace.project.root)
    if most is not None:
        _import_latest(run, repository, most)
        return
    commits = repository.commits()  # all, each time: a late one can change what an early one meant
    if repository.is_shallow():
        run.workspace.notice(
            f"this is a shallow clone, with only {render.count(len(commits), 'commit')}; "
            "run `git fetch --unshallow`, and import again"
        )
    history = Reader(repository, commits, run.since).history()
    _store(run, repository, commits, history, {commit.ref for commit in commits})


def _import_latest(run: Run, repository: Repository, most: int) -> None:
    latest = repository.latest(most)
    unmerged = _unmerged(repository, latest)
    # A commit is read once more when it reaches the main branch, where it counts for more.
    marks = {hash: ref_of(hash) + "?" * (ref_of(hash) in unmerged) for hash in latest}
    read = dict.fromkeys(run.store.meta.bookmark(_READ).split())
    new = [hash for hash in latest if marks[hash] not in read]
    if not latest or (not new and run.store.meta.bookmark(_HEAD) == latest[0]):
        return
    commits = repository.commits(new)
    if len(new) < len(latest) and (new != latest[: len(new)] or _bear_on_the_past(run, commits)):
        commits = repository.commits(latest)
    history = Reader(repository, commits, run.since, is_whole=False).history()
    history = _news(history, Changes(commits), new)
    if unmerged:
        history = _sparing_the_main_branch(history, repository, commits, unmerged)
    refs = set(map(ref_of, latest))
    _store(run, repository, commits, history, refs, _WINDOWS_KEPT * most, head=latest[0])
    if not run.since:
        kept = list(dict.fromkeys([*marks.values(), *read]))[: _WINDOWS_KEPT * most]
        run.store.meta.put_bookmark(_READ, " ".join(kept))


def _unmerged(repository: Repository, latest: Sequence[str]) -> set[str]:
    """The refs of those that the main branch lacks, if there is one."""
    checkout = Checkout.at(repository.root)
    if not checkout or checkout.branch in checkout.trunks:
        return set()
    if not (trunks := [tip for trunk in checkout.trunks for tip in checkout.tips(trunk)]):
        return set()
    merged = set(repository.latest(_WINDOWS_KEPT * len(latest), trunks))
    return {ref_of(hash) for hash in latest if hash not in merged}


def _bear_on_the_past(run: Run, commits: Sequence[Commit]) -> bool:
    """Whether they may merge, blame or undo an earlier commit, or bring a reverted one back."""
    if any(c.is_merge or _LOOKS_BACK.search(c.message) or _CULPRIT.search(c.body) for c in commits):
        return True
    files = {file for commit in commits for file in commit.files}
    titles = {reverts.TRIED + reverts.without_number(commit.subject) for commit in commits}
    return any(
        failure.text.partition("\n")[0] in titles or not files.isdisjoint(failure.paths)
        for failure in run.store.memories.newest(["failure"])
        if failure.source == "import"
    )


def _news(history: History, changes: Changes, new: Sequence[str]) -> History:
    """The others were judged when more of their past was in view, so that stands."""
    refs = {commit.ref for commit in map(changes.find, new) if commit}
    links = [link for link in history.links if link.source in refs or link.target in refs]
    refs |= {link.target for link in links if link.relation == "caused_by"}
    drafts = [draft for draft in history.drafts if draft.ref in refs]
    return replace(history, drafts=drafts, links=links)


def _sparing_the_main_branch(
    history: History, repository: Repository, commits: list[Commit], unmerged: set[str]
) -> History:
    """A branch may never be merged, so until then it puts an end only to its own commits."""
    withdrawn = [ref for ref in history.withdrawn if ref in unmerged]
    if len(withdrawn) < len(history.withdrawn):
        merged = [commit for commit in commits if commit.ref not in unmerged]
        withdrawn += Reader(repository, merged, "", is_whole=False).history().withdrawn
    links = [
        link
        for link in history.links
        if link.relation != "supersedes" or link.source not in unmerged or link.target in unmerged
    ]
    return replace(history, withdrawn=withdrawn, links=links)


def _store(
    run: Run,
    repository: Repository,
    commits: list[Commit],
    history: History,
    refs_in_history: set[str],
    most_stored: int = -1,
    head: str = "",
) -> None:
    files, by_ref = Files(repository, commits), {commit.ref: commit for commit in commits}
    head, last_head = head or commits[-1].hash, run.store.meta.bookmark(_HEAD)
    files.follow(run, repository.renames_between(last_head, head) if last_head else {})

    def placed(drafts: list[Draft]) -> list[Draft]:
        return [replace(draft, paths=files.of(by_ref[draft.ref or ""].hash)) for draft in drafts]

    history = replace(history, drafts=placed(history.drafts), bystanders=placed(history.bystanders))
    stored = run.store.memories.newest(["decision", "fix", "failure", "event"], limit=most_stored)
    rewrites = Rewrites(stored, refs_in_history)
    for draft in filter(None, map(fitted, history.drafts if rewrites else ())):
        ref = draft.ref or ""
        if not run.named(ref) and (earlier := rewrites.earlier_form(draft)):
            history.former_refs[ref] = earlier.ref or ""
        for part in rewrites.squashed_into(draft, git_messages.squashed_titles(by_ref[ref])):
            if part.ref != history.former_refs.get(ref):
                history.links.append(Link(ref, "supersedes", part.ref or ""))
    run.take(history)
    git_evidence.add(run, repository, commits)
    run.store.meta.put_bookmark(_HEAD, head)


class Reader:
    def __init__(
        self, repository: Repository, commits: list[Commit], since: str, *, is_whole: bool = True
    ) -> None:
        self._since = since
        self._is_whole = is_whole
        self._commits = commits
        self._changes = Changes(commits)
        self._code = Code(repository, commits)
        self._name = project.origin(repository.root).partition("/")[2]
        self._drafts: dict[str, Draft] = {}
        self._found = History()

    def history(self) -> History:
        outcomes = reverts.judge(map(self._change, self._changes))
        withdrawn = set(outcomes.overturned)
        if self._is_whole:  # an earlier run may have made a failure of any that speaks of reverting
            withdrawn |= {c.ref for c in self._commits if "revert" in c.message.lower()}
        for commit in self._changes:
            revert = outcomes.standing.get(commit.ref)
            if commit.time < self._since:
                withdrawn.discard(commit.ref)
            elif revert and self._code.is_back(commit):
                withdrawn.add(commit.ref)
            elif revert:
                if self._add_failure(commit, revert):
                    withdrawn.discard(commit.ref)
            elif commit.ref not in outcomes.overturned and not git_messages.is_by_a_bot(commit):
                self._add_fix(commit)
                self._add_decision(commit)
        return replace(self._found, drafts=list(self._drafts.values()), withdrawn=sorted(withdrawn))

    def _change(self, commit: Commit) -> reverts.Change:
        undone = dict.fromkeys(other.ref for other in self._undone(commit) if other != commit)
        change = reverts.Change.titled(commit.ref, commit.subject, undone)
        again = self._pull_requests(references.RELANDS, commit)
        return replace(change, relands=tuple(other.ref for other in again))

    def _undone(self, commit: Commit) -> list[Commit]:
        """After a rebase the hashes lead nowhere, and the title or the code has to do."""
        if named := self._find(reverts.HASH.findall(commit.body)):
            if _SQUASHED.search(commit.body) and not reverts.is_wrapped(commit.subject):
                # One step of the branch was a revert, which a later step may have taken back.
                return [other for other in named if self._code.undoes(commit, other)]
            return named
        if _PREVIOUS.match(commit.subject):
            return self._find(list(commit.parents[:1]))
        change = reverts.Change.titled(commit.ref, commit.subject)
        if not change.is_revert:
            return []
        named = self._pull_requests(references.REVERTS, commit)
        if named or not change.is_own_wording:
            return named
        lines = [commit.subject, *_NAMING_LINE.findall(commit.body)]
        if named := self._find(_MENTIONED.findall("\n".join(lines))):
            return named
        undone = self._code.undone_by(commit)
        return self._find([undone.hash]) if undone else []

    def _add_failure(self, commit: Commit, revert: reverts.Revert) -> bool:
        text = revert.text(commit.subject, git_messages.body_of(commit))
        if not text:
            return False
        self._drafts[commit.ref] = _draft(commit, "failure", text)
        undone = list(revert.undone)
        if not (undone or self._is_whole):
            undone = [ref_of(hash.lower()) for hash in reverts.HASH.findall(commit.body)]
        for ref in undone:
            # An earlier run may have stored a commit that this one leaves out.
            if ref in self._drafts or self._since or not self._is_whole:
                self._found.links.append(Link(commit.ref, "supersedes", ref))
        self._add_links(commit)
        return True

    def _add_decision(self, commit: Commit) -> None:
        if commit.ref in self._drafts or not git_messages.explains_itself(commit):
            return
        # Seen without its past, a revert may seem to undo nothing.
        if self._is_whole or not reverts.is_wrapped(commit.subject):
            self._drafts[commit.ref] = _draft(commit, "decision")

    def _add_fix(self, commit: Commit) -> None:
        closes = references.tickets(references.CLOSES, commit.message, self._name)
        # In the title of a revert or a reapply, "fix" is said of another commit.
        says_so = git_fixes.says_so(commit.subject) and not reverts.is_wrapped(commit.subject)
        if _CULPRIT.search(commit.body):
            self._drafts[commit.ref] = _draft(commit, "fix")
        elif not (closes or says_so):
            return
        elif git_fixes.is_telling(commit) and not git_fixes.is_cosmetic(commit):
            self._drafts[commit.ref] = _draft(commit, "fix")
        elif closes and not git_messages.explains_itself(commit):
            self._found.bystanders.append(_draft(commit, "fix"))
        self._add_links(commit)

    def _add_links(self, commit: Commit) -> None:
        for number in references.tickets(references.CLOSES, commit.message, self._name):
            self._found.links.append(Link(f"#{number}", "followed_by", commit.ref))
        for culprit in self._find(_CULPRIT.findall(commit.body)):
            self._drafts.setdefault(culprit.ref, _draft(culprit, "event"))
            self._found.links.append(Link(commit.ref, "caused_by", culprit.ref))

    def _find(self, hashes: list[str]) -> list[Commit]:
        return list(filter(None, map(self._changes.find, hashes)))

    def _pull_requests(self, pattern: re.Pattern[str], commit: Commit) -> list[Commit]:
        numbers = references.tickets(pattern, commit.message, self._name)
        return list(filter(None, map(self._changes.pull_request, numbers)))


def _draft(commit: Commit, kind: Kind, text: str | None = None) -> Draft:
    text = text or git_messages.text_of(commit)
    return Draft(text, kind, ref=commit.ref, created_at=commit.time)
