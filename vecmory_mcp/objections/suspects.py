"""The failures that a plan or report resembles. Measured by `python -m eval reports`."""

from collections.abc import Iterable
from itertools import pairwise

from vecmory_mcp.conversations import turn_log
from vecmory_mcp.dead_ends.evidence import Evidence
from vecmory_mcp.language.stance import Terms, content
from vecmory_mcp.objections import approach, claims, conduct
from vecmory_mcp.objections.claims import Objection, Work
from vecmory_mcp.records import Record
from vecmory_mcp.search import fusion, gate
from vecmory_mcp.search.searcher import Filter
from vecmory_mcp.search.signals import Query
from vecmory_mcp.workspace import Workspace

_FAILURES_JUDGED = 6
_MOST_ON_FILES = 20
_PARTS_SEARCHED = 6  # those nearest to any failure; each takes a search of the whole store
_LIKE_DISMISSED = 0.6  # on the scale of `Searcher.closeness`
_LONGEST_PASSAGE = 400  # a longer report has any approach's words somewhere


class Suspects:
    """Leaves out what the person has dismissed for such words."""

    def __init__(
        self,
        workspace: Workspace,
        work: Work,
        passages: list[str],
        sentences: list[str],
        failures: int,
    ) -> None:
        """`passages` are compared with the failures: the whole text, then some `sentences`."""
        self._workspace = workspace
        self._work = work
        self._searcher = workspace.searcher()
        self._parts = list(map(self._searcher.query, passages, self._searcher.embed(passages)))
        self._whole, self._sentences = passages[0], sentences
        self._following = dict(pairwise(sentences))
        self._failures = failures

    def likely(self) -> list[Objection]:
        """Those that object where no model can judge, the strongest first."""
        leaders = [
            (match, part)
            for part in self._nearest_parts()
            for match in self._searcher.leaders(part)
            if match.memory.kind == "failure" and match.score >= gate.report_bar(self._failures)
        ]
        leaders.sort(key=lambda leader: -leader[0].score)
        found = [Objection(m.memory, p.text) for m, p in leaders if self._claims(p.text, m.memory)]
        return self._undismissed(_first_of_each(found))

    def possible(self) -> list[Objection]:
        """Those worth a verdict. A repeat in other words is only loosely like its failure."""
        near = [
            (closeness, Objection(memory, part.text))
            for part in self._parts
            for memory, closeness in self._nearest_failures(part, _FAILURES_JUDGED)
            if closeness >= gate.verdict_bar(self._failures)
        ]
        near.sort(key=lambda each: -each[0])
        found = _first_of_each(objection for _, objection in near)
        return self._undismissed(found[:_FAILURES_JUDGED])

    def on_files(self, files: list[str]) -> list[Objection]:
        """Those about these files, the newest first, however unlike their words are."""
        stores = self._workspace.stores()
        placed = {m.id: m for s in stores for file in files for m in s.places.covering(file)}
        failures = [memory for memory in placed.values() if memory.kind == "failure"]
        failures.sort(key=lambda failure: failure.created_at, reverse=True)
        return self._undismissed([Objection(m, self._whole) for m in failures[:_MOST_ON_FILES]])

    def _claims(self, passage: str, failure: Record) -> bool:
        """Whether a passage on a failure's subject takes its approach.

        The hooks' wording of a dead end resembles any work on its task or its files, and its
        fingerprint has judged the edits behind a report. So only what somebody added to it counts.
        A plan has no code yet, and is also told of a dead end of the same task.
        """
        text, left_out = failure.text, frozenset[str]()
        store = self._workspace.store(failure.scope)
        if evidence := Evidence.decode(store.memories.evidence(failure.id)):
            left_out = content(" ".join(evidence.fingerprint.paths))
            task = _words(evidence.task, left_out) if self._work == "plan" else []
            if task and approach.is_task_of(self._whole, task, self._usage(task)):
                return True
            if evidence.is_worded_as(text):
                return False
            text = evidence.added_in(text)
        account = approach.account(text)
        wanted = _words(account.approach, left_out)
        usage = self._usage(wanted)
        is_long = passage == self._whole and len(passage) > _LONGEST_PASSAGE
        return any(
            approach.is_named(each, wanted, usage, is_read=self._are_read(each, text))
            and not self._disowns(each, text)
            for each in (self._sentences if is_long else [passage])
        )

    def _disowns(self, passage: str, failure: str) -> bool:
        said = conduct.as_intended(passage) if self._work == "plan" else passage
        following = self._following.get(passage, "")
        return conduct.steers_clear(said, failure) or approach.is_other_work(
            passage, following, approach.account(failure)
        )

    def _are_read(self, *texts: str) -> bool:
        """False where the embedding model would find them alike for their language alone."""
        embedder = self._searcher.embedder
        return embedder is None or all(map(embedder.can_read, texts))

    def _usage(self, wanted: list[Terms]) -> approach.Usage:
        with turn_log.sparing_the_caller(self._workspace):
            if log := turn_log.readable(self._workspace):
                counts = log.index.frequencies(frozenset().union(*wanted))
                # The present turn is logged already.
                return approach.Usage(log.size(), {term: n - 1 for term, n in counts.items()})
        return approach.Usage(0, {})

    def _nearest_parts(self) -> list[Query]:
        if len(self._parts) <= _PARTS_SEARCHED:
            return self._parts

        def nearness(part: Query) -> float:
            return sum(closeness for _, closeness in self._nearest_failures(part, 1))

        return sorted(self._parts, key=nearness)[-_PARTS_SEARCHED:]

    def _nearest_failures(self, part: Query, count: int) -> list[tuple[Record, float]]:
        """Each with its closeness. Shared words stand in for a missing vector."""
        found = []
        for match in self._searcher.best(part, fusion.cosine, Filter(("failure",)), count):
            closeness = self._searcher.closeness(part.vector, match.index.vector(match.number))
            found.append((match.memory, match.score if closeness is None else closeness))
        return found

    def _undismissed(self, found: list[Objection]) -> list[Objection]:
        return [each for each in found if not self._is_dismissed(each.memory)]

    def _is_dismissed(self, memory: Record) -> bool:
        dismissed = self._workspace.store(memory.scope).sayings.dismissals(memory.id)
        return any(
            claims.are_alike(part.text, text)
            or (
                (self._searcher.closeness(part.vector, vector) or 0) >= _LIKE_DISMISSED
                and self._are_read(part.text, text)
            )
            for text, vector in zip(dismissed, self._searcher.embed(dismissed), strict=True)
            for part in self._parts
        )


def _words(text: str, left_out: Terms) -> list[Terms]:
    return [word for word in approach.words_of(text) if not word <= left_out]


def _first_of_each(objections: Iterable[Objection]) -> list[Objection]:
    found: dict[str, Objection] = {}
    for objection in objections:
        found.setdefault(objection.memory.id, objection)
    return list(found.values())
