"""Whether two corrections are one rule in other words. In doubt they are two: a merge hides one."""

import re
from typing import TYPE_CHECKING

from vecmory_mcp import clock, words
from vecmory_mcp.corrections import conflicts, cues
from vecmory_mcp.language import speech
from vecmory_mcp.language.stance import are_opposed, content, content_in_order, contradict, stance
from vecmory_mcp.records import Actor, Draft, Record, Scope, State
from vecmory_mcp.store.state import PROJECT, LatestLessons
from vecmory_mcp.workspace import Workspace

if TYPE_CHECKING:
    from vecmory_mcp.search.matrix import Floats
    from vecmory_mcp.search.searcher import Searcher

# On the scale of `Searcher.closeness`: `python -m eval capture`.
_CLOSE = 0.45
_VERY_CLOSE = 0.7
_DISTILLED = 0.35

_CONDITION = re.compile(r"(?i)\b(?:if|when|while|unless|until|except|cuando|salvo|excepto)\b")
# "The main branch" is no narrower than "main".
_SORTS = frozenset(words.terms("branch file folder directory command tool package library flag"))
_JUST_NOW = 3_600  # seconds that an agent may take to get round to `remember`
_WORDINGS_COMPARED = 5
_READ_FOR_A_WITHDRAWAL = 1_000
_STATES: tuple[State, ...] = ("active", "candidate")


def is_rewording(one: str, other: str, closeness: float | None) -> bool:
    if _differ_in_particulars(one, other) or are_opposed(one, other):
        return False
    a, b = stance(one), stance(other)
    shared = a.subject & b.subject
    if not shared or _is_narrower(one, other) or _is_narrower(other, one):
        return False
    if a.subject == b.subject or closeness is None:
        return a.subject == b.subject
    fewest = min(len(a.subject), len(b.subject))
    if len(shared) == fewest:  # one says all that the other does
        return closeness >= (_CLOSE if fewest > 1 or was_said_before(other) else _VERY_CLOSE)
    if a.wanted and a.ruled_out and _agree(a.wanted, b.wanted) and _agree(a.ruled_out, b.ruled_out):
        return closeness >= _CLOSE
    same_form = (bool(a.wanted), bool(a.ruled_out)) == (bool(b.wanted), bool(b.ruled_out))
    if same_form and not (a.blames or b.blames) and _is_substitution(one, other):
        return False
    return _overlap_enough(one, other, closeness)


def says_all_of(rule: str, remark: str) -> bool:
    """Whether a rule wants and rules out all that a remark does, and no less widely."""
    a, b = stance(rule), stance(remark)
    sides = (a.wanted, b.wanted), (a.ruled_out, b.ruled_out)
    return (
        bool(b.ruled_out)
        and all(frozenset[str]().union(*part) <= frozenset().union(*whole) for whole, part in sides)
        and not _is_narrower(rule, remark)
    )


def was_said_before(text: str) -> bool:
    """Whether the person says that they are repeating themselves."""
    return bool(cues.SAID_BEFORE.search(speech.plain(text)))


def is_distilled_from(said: str, distilled: str, closeness: float | None, *, is_rule: bool) -> bool:
    """Whether the agent is writing down what the person has only just said.

    A complaint takes any wording on its topic. A rule stays as it is, and would swallow another.
    """
    if _differ_in_particulars(said, distilled) or are_opposed(said, distilled):
        return False
    a, b = content(said), content(distilled)
    if is_rule and len(a - b) == len(b - a) == 1 and _is_substitution(said, distilled):
        return False
    if len(a & b) * 2 > min(len(a), len(b)):
        return True
    return not is_rule and (closeness or 0) >= (_DISTILLED if a & b else _CLOSE)


def _overlap_enough(one: str, other: str, closeness: float) -> bool:
    """A long text shares two words with anything on its topic, as do two that cite one @file."""
    a, b = (content(re.sub(r"(?<!\S)@\S+", "", text)) for text in (one, other))
    fewest, most = sorted((len(a), len(b)))
    yardstick = fewest if closeness >= _VERY_CLOSE else most
    return closeness >= _CLOSE and len(a & b) >= max(2, yardstick / 3)


def _is_narrower(one: str, other: str) -> bool:
    """As "never force-push" is than "never push". A complaint only tells of one case."""
    a, b = stance(one), stance(other)
    if a.blames or b.blames or was_said_before(one) or was_said_before(other):
        return False
    if not b.subject < a.subject or a.subject - b.subject <= _SORTS:
        return False
    if _CONDITION.search(one) and not _CONDITION.search(other):
        return True
    if a.ruled_out and a.ruled_out == b.ruled_out:  # "install with pnpm, not yarn" only says more
        return False
    return any(
        phrase not in narrow and any(phrase < longer for longer in narrow)
        for wide, narrow in ((b.wanted, a.wanted), (b.ruled_out, a.ruled_out))
        for phrase in wide
    )


def _agree(these: tuple[frozenset[str], ...], those: tuple[frozenset[str], ...]) -> bool:
    return any(this <= that or that <= this for this in these for that in those)


def _differ_in_particulars(one: str, other: str) -> bool:
    """Each names a number, a path or a flag that the other does not."""
    a, b = (
        {word for word in re.findall(r"[\w./-]*\w", text) if re.search(r"^-|[\d./_]", word)}
        for text in (one, other)
    )
    return bool(a - b and b - a)


def _is_substitution(one: str, other: str) -> bool:
    """The same sentence about something else: "run the tests first", "run the linter first"."""
    a, b = content_in_order(one), content_in_order(other)
    shared = set(a) & set(b)
    return [t for t in a if t in shared] == [t for t in b if t in shared]


def twin(
    workspace: Workspace, actor: Actor, scope: Scope, text: str, vector: "Floats | None"
) -> Record | None:
    """The correction or candidate that a text says again."""
    searcher = workspace.searcher()
    nearby = [
        (memory, closeness)
        for state in _STATES
        for memory, closeness in _alike(searcher, text, vector, state)
        if memory.scope == scope
    ]
    for memory, closeness in nearby:
        if _says_again(workspace, memory, text, closeness):
            return memory
    if actor.source == "agent":
        latest = LatestLessons(workspace.activity(), "prompt", actor.session or PROJECT)
        caught = latest.memories.get(since=clock.ago(seconds=_JUST_NOW)).split()
        for memory, closeness in nearby:
            if memory.id in caught and is_distilled_from(
                memory.text, text, closeness, is_rule=not _is_rough(memory)
            ):
                return memory
    return None


def twins(workspace: Workspace, actor: Actor, text: str) -> list[Record]:
    """One for each scope at most."""
    [vector] = workspace.searcher().embed([text])
    found = (twin(workspace, actor, store.scope, text, vector) for store in workspace.stores())
    return [memory for memory in found if memory]


def dismissed(workspace: Workspace, text: str) -> list[Record]:
    """The forgotten corrections and candidates that a text says again."""
    if not any(s.memories.has_any("correction", "forgotten") for s in workspace.stores()):
        return []
    nearby = _alike(workspace.searcher(), text, None, "forgotten")
    return [memory for memory, near in nearby if _says_again(workspace, memory, text, near)]


def opposite(workspace: Workspace, correction: Record) -> Record | None:
    """A correction that seems to say the reverse. Only a person or the agent may retire it."""
    for other, closeness in _alike(workspace.searcher(), correction.text, None, "active"):
        is_on_its_subject = other.id != correction.id and (closeness is None or closeness >= _CLOSE)
        if is_on_its_subject and contradict(other.text, correction.text):
            return other
    return None


def reversed_by(workspace: Workspace, draft: Draft, at: str) -> list[Record]:
    """The person's own rules for the same place of which a new one is the exact reverse.

    One project's change of mind does not end a rule that holds in every project.
    """
    store = workspace.store()
    return [
        rule
        for rule in store.memories.corrections()
        if not rule.author and (rule.source != "import" or store.sayings.is_persons(rule))
        if set(rule.paths) == set(draft.paths) and conflicts.is_exact_reverse(rule.text, draft.text)
        if max([rule.created_at, *(said.at for said in store.sayings.of(rule.id))]) <= at
    ]


def taken_back(workspace: Workspace, prompt: str) -> list[Record]:
    """The rules that a prompt seems to withdraw, as in "scrap the pathlib thing"."""
    found = cues.WITHDRAWAL.search(speech.plain(prompt[:_READ_FOR_A_WITHDRAWAL]))
    named = content(found["topic"] or found["about"]) if found else None
    if not named:
        return []
    rules = (rule for store in workspace.stores() for rule in store.memories.corrections())
    return [rule for rule in rules if len(named & content(rule.text)) * 2 > len(named)]


def _says_again(workspace: Workspace, memory: Record, text: str, closeness: float | None) -> bool:
    latest = workspace.store(memory.scope).sayings.of(memory.id)[-_WORDINGS_COMPARED:]
    wordings = {memory.text, *(saying.text for saying in latest)}
    return not are_opposed(memory.text, text) and any(
        is_rewording(wording, text, closeness) for wording in wordings
    )


def _is_rough(correction: Record) -> bool:
    """Whether it is worded as a complaint."""
    return correction.state == "candidate" or stance(correction.text).blames


def _alike(
    searcher: "Searcher", text: str, vector: "Floats | None", state: State
) -> list[tuple[Record, float | None]]:
    from vecmory_mcp.search.searcher import Filter

    return searcher.alike(text, vector, Filter(("correction",), state))
