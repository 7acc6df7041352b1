"""When failures add up to a finding, and when a pass ends it."""

import hashlib
import posixpath
from dataclasses import replace
from pathlib import PurePosixPath

from vecmory_mcp import clock, redaction
from vecmory_mcp.checkout import Checkout
from vecmory_mcp.failed_calls import blame, findings, traits, wording
from vecmory_mcp.failed_calls.findings import Finding
from vecmory_mcp.failed_calls.noting import Result
from vecmory_mcp.failed_calls.traits import Call, Trait
from vecmory_mcp.records import Actor
from vecmory_mcp.store.failed_calls import Failure, UnreadPass
from vecmory_mcp.store.firings import FiringTable
from vecmory_mcp.workspace import Workspace

# Within these, a call that passes may be the working form. See `python -m eval calls`.
_CALLS_AWAITED = 8
_MINUTES_AWAITED = 10


def from_failure(workspace: Workspace, actor: Actor, result: Result) -> Finding | None:
    call = _call(result)
    suspects = blame.suspects(call, result.cause, result.error)
    if not suspects:
        return None
    read_passes(workspace, actor)
    trait = _blamed(workspace, suspects)
    if trait.kind == "path" and findings.exists(workspace.project.root, trait.name):
        return None
    if findings.is_unwanted(workspace, _ref(trait), actor):
        return None
    failure = Failure(
        trait=_ref(trait),
        session=result.conversation,
        agent=result.agent,
        at=result.at,
        cause=result.cause,
        word=posixpath.basename(trait.name),
        works="",
        calls_left=_CALLS_AWAITED,
        **call._asdict(),
    )
    workspace.activity().failed_calls.add_failure(failure)
    return _weigh(workspace, actor, trait, failure)


def recalled(workspace: Workspace, result: Result) -> Finding | None:
    """The finding in force that explains a failure. Nothing is learned."""
    trait = _kept_among(workspace, blame.suspects(_call(result), result.cause, result.error))
    return findings.latest(workspace, _ref(trait)) if trait else None


def read_passes(workspace: Workspace, actor: Actor, *more: UnreadPass) -> None:
    tables = workspace.activity().failed_calls
    unread = tables.unread()
    latest = {_call(each): each.at for each in sorted([*unread, *more])}
    by_time = sorted(latest, key=latest.__getitem__)
    passes = {_ref(trait): latest[call] for call in by_time for trait in blame.cleared(call)}
    if not (passes or unread):
        return
    # First the store: should it be locked, the calls stay unread and end them later.
    disproved = [f for f in findings.in_force(workspace) if passes.get(f.ref, "") > f.times[-1]]
    findings.end(workspace, actor, disproved)
    tables.add_passes(passes.items(), unread)


def seek_working_forms(workspace: Workspace, actor: Actor, passed: Result) -> None:
    tables = workspace.activity().failed_calls
    awaiting = tables.awaiting(passed.conversation, passed.agent)
    lately = clock.shifted(passed.at, days=-_MINUTES_AWAITED / (24 * 60))
    for failure in awaiting:
        failed = _call(failure)
        trait = next((each for each in traits.of(failed) if _ref(each) == failure.trait), None)
        if not trait or failure.at < lately or tables.passed_at(failure.trait) > failure.at:
            tables.answer(failure, failure.works)
        elif works := blame.working_form(trait, failed, _call(passed)):
            tables.answer(failure, works)
            firings, which = FiringTable(workspace.activity().db), f"{failure.trait} {passed.agent}"
            firings.answer(passed.conversation, "failed_call", which, "changed")
            _weigh(workspace, actor, trait, failure)
    if awaiting:
        tables.count_call(passed.conversation, passed.agent)


def _blamed(workspace: Workspace, suspects: tuple[Trait, ...]) -> Trait:
    """The most general that never passed. If all did, something has changed since."""
    tables = workspace.activity().failed_calls
    untried = (trait for trait in suspects if not tables.passed_at(_ref(trait)))
    ended = (trait for trait in suspects if findings.latest(workspace, _ref(trait)))
    return _kept_among(workspace, suspects) or next(untried, None) or next(ended, suspects[-1])


def _kept_among(workspace: Workspace, suspects: tuple[Trait, ...]) -> Trait | None:
    """A folder that is still missing explains every path within it."""
    paths = (PurePosixPath(trait.name) for trait in suspects if trait.kind == "path")
    folders = [Trait("path", "", str(folder)) for path in paths for folder in path.parents]
    for trait in (*suspects, *folders):
        known = findings.latest(workspace, _ref(trait))
        if known and known.is_in_force and not known.is_disproved_in(workspace.project.root):
            return trait
    return None


def _weigh(workspace: Workspace, actor: Actor, trait: Trait, failure: Failure) -> Finding | None:
    """What is known of a trait that has failed. It is kept if that is enough."""
    tables, ref = workspace.activity().failed_calls, failure.trait
    passed_at, failures = tables.passed_at(ref), tables.failures(ref)
    since = [each for each in failures if each.at > passed_at]
    if not since:  # an import has come to a failure that a later pass disproves
        return None
    known = findings.latest(workspace, ref)
    forms = [known.works if known else "", *(each.works for each in failures)]
    works = next(filter(None, reversed(forms)), "")
    finding = _finding(workspace, trait, failure.cause, works)
    if redaction.redact(finding.sentence) != finding.sentence:
        return None
    # What used to pass may be failing only for now, as in another folder or on another branch.
    is_plain = (known or not passed_at) and any(
        blame.is_lesson_at_once(trait, each.cause, each.works or None) for each in since
    )
    if not (is_plain or len(since) > 1 or (known and known.is_in_force)):
        return finding
    is_private = trait.is_of_the_machine or not _is_tracked(workspace, works)
    kept = findings.keep(workspace, actor, finding, since[-1].at, is_private=is_private)
    if not (kept and kept.memory):
        return None
    tables.mark_kept(ref, kept.memory.id)
    return replace(kept, times=tuple(each.at for each in failures))


def _finding(workspace: Workspace, trait: Trait, cause: str, works: str) -> Finding:
    root, first = workspace.project.root, works.partition(" ")[0]
    is_a_path = trait.kind == "path"
    # A runner looks elsewhere. So does the agent's shell, if it missed what the hook can find.
    is_absent = trait.kind == "program" and not (trait.owner or findings.is_installed(trait.name))
    is_a_file = first and (is_a_path or "/" in first) and findings.exists(root, first)
    return Finding(
        ref=_ref(trait),
        trait=trait.key,
        cause=cause,
        works=works,
        sentence=wording.sentence(trait, cause, works or None),
        path=trait.name if is_a_path else "",
        needs=first if is_a_file else "",
        worktree=str(root) if is_a_path else "",
        program=trait.name if is_absent else "",
    )


def _is_tracked(workspace: Workspace, path: str) -> bool:
    """Any other file may be this machine's alone, as a build or a `.venv` is."""
    checkout = Checkout.at(workspace.project.root)
    return bool(path and checkout and checkout.surely_tracked([path]))


def _call(row: Result | Failure | UnreadPass) -> Call:
    return Call(row.tool, row.line, row.folder, row.root)


def _ref(trait: Trait) -> str:
    return findings.PREFIX + hashlib.sha256(trait.key.encode()).hexdigest()[:12]
