"""Which memories speak against a report."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from vecmory_mcp import words
from vecmory_mcp.errors import InputError, LlmError, StoreError
from vecmory_mcp.learning import conduct, stance
from vecmory_mcp.learning.stance import Terms
from vecmory_mcp.memory import consult, listings
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import Record

if TYPE_CHECKING:
    from vecmory_mcp.search.searcher import Searcher
    from vecmory_mcp.search.signals import Query

Work = Literal["plan", "report"]

_FEWEST_TERMS = 2
_FAILURES_JUDGED, _RULES_JUDGED = 6, 3
_MOST_FAILURES = 1_000
_SENTENCES_READ = 80  # of a longer report, those that share most words with the memories
_LONGEST_SENTENCE = 1_000
_PARTS_JUDGED = 6  # those nearest to any failure; judging one takes a search of the whole store
_LIKE_DISMISSED = 0.6  # on the scale of `Searcher.closeness`


@dataclass(frozen=True)
class Objection:
    memory: Record
    trigger: str
    """The part of the report that it answers."""

    def answers_any(self, claims: list[str]) -> bool:
        """Whether the trigger says much the same as one of these."""
        return any(self.trigger in claim or _shares_most(self.trigger, claim) for claim in claims)


def to_report(
    workspace: Workspace, report: str, may_object: Callable[[Objection], bool], work: Work
) -> list[Objection]:
    """The strongest first. Likeness only nominates, and the person's model decides if it can.

    Without its verdict a failure still objects, but shared words prove nothing against a
    correction. The embedding model is loaded only if there is a failure to compare with.
    """
    distinct = dict.fromkeys(s[:_LONGEST_SENTENCE] for s in words.sentences(report))
    sentences = {s: stance.content(s) for s in distinct if _has_content(s)}
    suspects = _Suspects(workspace, report, sentences)
    failures = [each for each in suspects.likely() if may_object(each)]
    if not _can_get_a_verdict(workspace):
        return failures
    possible = {o.memory.id: o for o in [*suspects.possible(), *failures] if may_object(o)}
    rules = [o for o in _suspected_breaches(workspace, sentences) if may_object(o)]
    if not (nominated := [*possible.values(), *rules[:_RULES_JUDGED]]):
        return []
    from vecmory_mcp.memory import verdict  # most reports need none

    try:
        upheld = verdict.upheld(workspace, report, nominated, work)
    except LlmError as error:
        if isinstance(error, consult.ReportableError):
            workspace.notice(f"a {work} was checked without {error}")
        return failures
    return [each for each in upheld if may_object(each)]


def admitted_breaches(workspace: Workspace, report: str) -> list[Objection]:
    """The guards against commands that the agent says it ran, where no hook saw them."""
    guards = [rule for store in workspace.stores() for rule in store.memories.enforceable()]
    claims = conduct.commands_run(words.sentences(report)) if guards else []
    if not claims:
        return []
    from vecmory_mcp.guards.calls import Call
    from vecmory_mcp.guards.form import Guard

    found: dict[str, Objection] = {}
    for sentence, line in claims[:_SENTENCES_READ]:
        call = Call(line)
        for rule in guards:
            if call.offending_commands(Guard.read(rule.text, rule.avoid, rule.unless)):
                found.setdefault(rule.id, Objection(rule, sentence))
    return [each for each in found.values() if not is_dismissed(workspace, each)]


def is_dismissed(workspace: Workspace, objection: Objection) -> bool:
    """Whether the person has said that the memory has nothing to do with such words."""
    dismissed = _dismissed(workspace, objection.memory)
    return any(_shares_most(objection.trigger, text) for text in dismissed)


def _can_get_a_verdict(workspace: Workspace) -> bool:
    """A damaged record of the choice or of the calls must not cost a report its other checks."""
    try:
        return consult.is_available(workspace, "verdict")
    except (InputError, StoreError) as error:
        workspace.notice(f"a report was checked without your language model: {error}")
        return False


def _suspected_breaches(workspace: Workspace, sentences: dict[str, Terms]) -> list[Objection]:
    found = []
    for rule in listings.corrections(workspace):
        subject = stance.content(f"{rule.text} {rule.avoid or ''}")
        on_topic = {sentence: terms for sentence, terms in sentences.items() if terms & subject}
        if sentence := conduct.breach(rule.text, rule.avoid, _nearest(on_topic, subject)):
            found.append(Objection(rule, sentence))
    return [each for each in found if not is_dismissed(workspace, each)]


class _Suspects:
    """The failures that a report resembles, but for those that the person has dismissed."""

    def __init__(self, workspace: Workspace, report: str, sentences: dict[str, Terms]) -> None:
        self._workspace = workspace
        self._failures = sum(
            store.memories.count_stored_as("failure", "active", _MOST_FAILURES)
            for store in workspace.stores()
        )
        self._parts: list[Query] = []
        if self._failures and (sentences or _has_content(report)):
            self._parts = self._queries(report, sentences)

    def likely(self) -> list[Objection]:
        """Those that object where no model can judge."""
        if not self._parts:
            return []
        from vecmory_mcp.search import gate

        searcher = self._workspace.searcher()
        leaders = [(match, part) for part in self._judged for match in searcher.leaders(part)]
        found: dict[str, Objection] = {}
        for match, part in sorted(leaders, key=lambda leader: -leader[0].score):
            memory = match.memory
            is_match = memory.kind == "failure" and match.score >= gate.report_bar(self._failures)
            if is_match and not conduct.steers_clear(part.text, memory.text):
                found.setdefault(memory.id, Objection(memory, part.text))
        return self._undismissed(found.values())

    def possible(self) -> list[Objection]:
        """Those worth a model's verdict. A repeat in other words is only loosely like its failure."""
        if not self._parts:
            return []
        from vecmory_mcp.search import gate

        near = [
            (closeness, Objection(memory, part.text))
            for part in self._parts
            for memory, closeness in self._nearest_failures(part, _FAILURES_JUDGED)
            if closeness >= gate.verdict_bar(self._failures)
        ]
        found: dict[str, Objection] = {}
        for _, objection in sorted(near, key=lambda each: -each[0]):
            found.setdefault(objection.memory.id, objection)
        return self._undismissed(list(found.values())[:_FAILURES_JUDGED])

    def _queries(self, report: str, sentences: dict[str, Terms]) -> list["Query"]:
        subject = stance.content("")
        if len(sentences) > _SENTENCES_READ:
            known = listings.newest(self._workspace, "failure", limit=_MOST_FAILURES)
            subject = stance.content(" ".join(each.text[:_LONGEST_SENTENCE] for each in known))
        texts = list(dict.fromkeys([" ".join(report.split()), *_nearest(sentences, subject)]))
        searcher = self._workspace.searcher()
        return list(map(searcher.query, texts, searcher.embed(texts)))

    @property
    def _judged(self) -> list["Query"]:
        if len(self._parts) <= _PARTS_JUDGED:
            return self._parts

        def nearness(part: "Query") -> float:
            return sum(closeness for _, closeness in self._nearest_failures(part, 1))

        return sorted(self._parts, key=nearness)[-_PARTS_JUDGED:]

    def _nearest_failures(self, part: "Query", count: int) -> list[tuple[Record, float]]:
        """Each with its closeness. Shared words stand in for a missing vector."""
        from vecmory_mcp.search import fusion
        from vecmory_mcp.search.searcher import Filter

        searcher = self._workspace.searcher()
        found = []
        for match in searcher.best(part, fusion.cosine, Filter(("failure",)), count):
            closeness = searcher.closeness(part.vector, match.index.vector(match.number))
            found.append((match.memory, match.score if closeness is None else closeness))
        return found

    def _undismissed(self, found: Iterable[Objection]) -> list[Objection]:
        searcher = self._workspace.searcher()
        return [
            each
            for each in found
            if not _is_like(searcher, self._parts, _dismissed(self._workspace, each.memory))
        ]


def _nearest(sentences: dict[str, Terms], subject: Terms) -> list[str]:
    return sorted(sentences, key=lambda s: -len(sentences[s] & subject))[:_SENTENCES_READ]


def _is_like(searcher: "Searcher", parts: list["Query"], dismissed: list[str]) -> bool:
    return any(
        _shares_most(part.text, text)
        or (searcher.closeness(part.vector, vector) or 0) >= _LIKE_DISMISSED
        for text, vector in zip(dismissed, searcher.embed(dismissed), strict=True)
        for part in parts
    )


def _dismissed(workspace: Workspace, memory: Record) -> list[str]:
    return workspace.store(memory.scope).sayings.dismissals(memory.id)


def _shares_most(one: str, other: str) -> bool:
    a, b = stance.content(one), stance.content(other)
    return len(a & b) * 2 > len(a | b)


def _has_content(text: str) -> bool:
    return len(words.terms(text[:_LONGEST_SENTENCE])) >= _FEWEST_TERMS
