"""Which memories speak against a plan or a report."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from vecmory_mcp import words
from vecmory_mcp.errors import InputError, LlmError, StoreError
from vecmory_mcp.language import stance
from vecmory_mcp.language.stance import Terms
from vecmory_mcp.llm import choice
from vecmory_mcp.objections import claims, conduct
from vecmory_mcp.objections.claims import Objection, Work
from vecmory_mcp.workspace import Workspace, consult, lookup

if TYPE_CHECKING:
    from vecmory_mcp.objections.suspects import Suspects

_FEWEST_TERMS = 2
_RULES_JUDGED = 3
_MOST_FAILURES = 1_000
_SENTENCES_READ = 80  # of a longer report, those that share most words with the memories
_LONGEST_SENTENCE = 1_000


def to_report(
    workspace: Workspace,
    report: str,
    may_object: Callable[[Objection], bool],
    work: Work,
    changed_files: Callable[[], list[str]],
) -> list[Objection]:
    """The strongest first. If the person has a model, likeness only nominates and it decides.

    With no model a failure still objects, but shared words prove nothing against a correction.
    The embedding model is loaded only if there is a failure to compare with.
    """
    has_model = _has_model(workspace)
    if has_model and not _can_get_a_verdict(workspace):
        return []
    distinct = dict.fromkeys(s[:_LONGEST_SENTENCE] for s in words.sentences(report))
    sentences = {s: stance.content(s) for s in distinct if _has_content(s)}
    suspects = _suspects(workspace, report, sentences, work)
    failures = [each for each in suspects.likely() if may_object(each)] if suspects else []
    if not has_model:
        return failures
    wider = [*suspects.on_files(changed_files()), *suspects.possible()] if suspects else []
    possible = {each.memory.id: each for each in [*wider, *failures] if may_object(each)}
    rules = [o for o in _suspected_breaches(workspace, sentences, work) if may_object(o)]
    if not (nominated := [*possible.values(), *rules[:_RULES_JUDGED]]):
        return []
    from vecmory_mcp.objections import verdict  # most reports need none

    try:
        upheld = verdict.upheld(workspace, report, nominated, work)
    except LlmError as error:
        if isinstance(error, consult.ReportableError):
            workspace.notice(f"a {work} was checked without {error}")
        return []
    return [each for each in upheld if may_object(each)]


def admitted_breaches(workspace: Workspace, report: str) -> list[Objection]:
    """The guards against commands that the agent says it ran, where no hook saw them."""
    guards = workspace.enforceable()
    admitted = conduct.commands_run(words.sentences(report)) if guards else []
    if not admitted:
        return []
    from vecmory_mcp.corrections import standing
    from vecmory_mcp.guards.calls import Call
    from vecmory_mcp.guards.form import Guard

    found: dict[str, Objection] = {}
    for sentence, line in admitted[:_SENTENCES_READ]:
        call = Call(line)
        for rule in guards:
            if call.offending_commands(Guard.read(rule.text, rule.avoid, rule.unless)):
                found.setdefault(rule.id, Objection(rule, sentence))
    held = [o for o in found.values() if standing.holds_wherever_it_ran(workspace, o.memory)]
    return [each for each in held if not is_dismissed(workspace, each)]


def is_dismissed(workspace: Workspace, objection: Objection) -> bool:
    """Whether the person has said that the memory has nothing to do with such words."""
    memory = objection.memory
    dismissed = workspace.store(memory.scope).sayings.dismissals(memory.id)
    return any(claims.are_alike(objection.trigger, text) for text in dismissed)


def _has_model(workspace: Workspace) -> bool:
    """A damaged record of the choice must not cost a report its other checks."""
    try:
        model = choice.chosen(workspace.home)
        return model is not None and model.gives_verdicts
    except (InputError, StoreError) as error:
        workspace.notice(f"a report was checked without your language model: {error}")
        return False


def _can_get_a_verdict(workspace: Workspace) -> bool:
    try:
        return consult.is_available(workspace, "verdict")
    except (InputError, StoreError) as error:
        workspace.notice(f"a report was checked without your language model: {error}")
        return False


def _suspected_breaches(
    workspace: Workspace, sentences: dict[str, Terms], work: Work
) -> list[Objection]:
    found = []
    for rule in lookup.corrections(workspace):
        subject = stance.content(f"{rule.text} {rule.avoid or ''}")
        on_topic = {sentence: terms for sentence, terms in sentences.items() if terms & subject}
        nearest = _nearest(on_topic, subject)
        if sentence := conduct.breach(rule.text, rule.avoid, nearest, is_plan=work == "plan"):
            found.append(Objection(rule, sentence))
    return [each for each in found if not is_dismissed(workspace, each)]


def _suspects(
    workspace: Workspace, report: str, sentences: dict[str, Terms], work: Work
) -> "Suspects | None":
    stores = workspace.stores()
    failures = sum(s.memories.count_stored_as("failure", "active", _MOST_FAILURES) for s in stores)
    if not failures or not (sentences or _has_content(report)):
        return None
    from vecmory_mcp.objections.suspects import Suspects  # loads NumPy

    subject = stance.content("")
    if len(sentences) > _SENTENCES_READ:
        known = lookup.newest(workspace, "failure", limit=_MOST_FAILURES)
        subject = stance.content(" ".join(failure.text[:_LONGEST_SENTENCE] for failure in known))
    passages = list(dict.fromkeys([" ".join(report.split()), *_nearest(sentences, subject)]))
    return Suspects(workspace, work, passages, list(sentences), failures)


def _nearest(sentences: dict[str, Terms], subject: Terms) -> list[str]:
    return sorted(sentences, key=lambda s: -len(sentences[s] & subject))[:_SENTENCES_READ]


def _has_content(text: str) -> bool:
    return len(words.terms(text[:_LONGEST_SENTENCE])) >= _FEWEST_TERMS
