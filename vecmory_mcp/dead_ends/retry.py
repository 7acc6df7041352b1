"""Stop an edit that completes a change which has failed before. If it then works, retire that."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from vecmory_mcp import git, render
from vecmory_mcp.conversations import file_edits, work
from vecmory_mcp.conversations.event import Reply
from vecmory_mcp.conversations.session import NOT_ORDERS, Session
from vecmory_mcp.dead_ends import checkouts, signs
from vecmory_mcp.dead_ends.evidence import Evidence, named
from vecmory_mcp.dead_ends.fingerprint import Change, Fingerprint, Mark
from vecmory_mcp.records import Record
from vecmory_mcp.store.dead_end_rows import SecondTry
from vecmory_mcp.store.store import Store

_STOPPED = "this edit once, because it completes a change that was tried and thrown away."
_KNOWN = f"Here is what is known. {NOT_ORDERS}"
_WAY_ON = (
    "Take another approach, and take back any part of this one that is already in. If what made "
    "it fail no longer holds, say why and make the same edit again: it will not be stopped twice."
)
_MOST_FAILURES = 2
_MOST_FIXES = 2

Baseline = dict[str, list[int]]
"""For each file, the lowest level that the conversation has seen of each of a failure's marks.

Measuring from there adds up several edits, and forgets those that were undone, by any means.
"""


class _Repeat(NamedTuple):
    failure: Record
    evidence: Evidence
    family: str
    checkout: str


def stop(session: Session) -> Reply:
    if not any(store.scope == "project" for store in session.workspace.stores()):
        return Reply()
    changes = checkouts.proposed(session)
    repeats = _repeats(session, session.workspace.project.root, changes)
    # Every one is marked, so that the same edit is not stopped again for another of them.
    if new := [each for each in repeats if session.mark_stopped(each.family)]:
        files = " ".join(change.path for change in changes)
        return _denial(session, session.workspace.store(), new[:_MOST_FAILURES], files)
    _allow(session, repeats)
    return Reply()


def made_through_the_shell(session: Session) -> list[tuple[Record, str]]:
    """The dead ends that this turn's commands made again, each with the files that they changed.

    No hook saw those files before, so they are held against the last commit.
    """
    stores = [store for store in session.workspace.stores() if store.scope == "project"]
    if not stores:
        return []
    by_root: dict[Path, list[Change]] = {}
    began = work.turn_began(session)
    with suppress(git.OutOfTimeError):
        for each in work.changed_since(session, began) if work.runs(session, began) else ():
            if each.call and not each.by_tool and stores[0].memories.with_evidence_in([each.path]):
                root = Path(each.worktree)
                before = checkouts.text_at(root, "HEAD", each.path)
                after = file_edits.source_text(root / each.path) or ""
                by_root.setdefault(root, []).append(Change(each.path, before, after))
    repeats = [each for root, edit in by_root.items() for each in _repeats(session, root, edit)]
    _allow(session, repeats)
    return [
        (each.failure, named(each.evidence.fingerprint.paths))
        for each in repeats
        if session.mark_stopped(each.family)
    ]


def note_run(session: Session, command: str, *, has_passed: bool) -> None:
    """A second try has worked once the command that failed then passes with it in place."""
    with _allowed_tries(session) as tries:
        for each, evidence in tries:
            is_the_check = not evidence.command or signs.covers(command, evidence.command)
            if not has_passed and (is_the_check or signs.covers(evidence.command, command)):
                each.has_worked = False
            elif has_passed and is_the_check and not evidence.is_complaint:
                each.has_worked = _is_in_place(session, each, evidence)


def note_prompt(session: Session, *, is_complaint: bool) -> None:
    """What a person complained of has worked once they let it pass."""
    with _allowed_tries(session) as tries:
        for each, evidence in tries:
            if is_complaint:
                each.is_allowed = each.has_worked = False
            elif evidence.is_complaint:
                each.has_worked = _is_in_place(session, each, evidence)


def retire(session: Session) -> None:
    """Archive the failures whose change an earlier conversation made again, and saw work."""
    from vecmory_mcp.dead_ends import keeping  # the hook before an edit has no need of it

    tables = session.activity.dead_ends
    others = [each for each in tables.with_tries_that_worked() if each != session.event.session]
    for each in [each for other in others for each in tables.second_tries.of(other)]:
        known = _dead_end(session, each) if each.has_worked else None
        if known and _is_in_place(session, each, known[1]):  # or it may be on another branch
            failure = known[0]
            entry = keeping.archive(session.workspace, session.actor, failure.id)
            tables.end_second_tries(each.family)
            session.activity.leave_notice(
                f'retired the failure [{failure.id}] "{render.one_line(failure.text, 80)}", as its '
                f"change went in again and worked; to keep it, run `vecmory revert {entry}`"
            )


def in_force(store: Store, id: str) -> Record | None:
    """The memory, or the version that has taken its place."""
    memory = store.memories.get(id)
    latest = store.memories.successor(memory) if memory else None
    return latest if latest and latest.state == "active" else None


def _repeats(session: Session, root: Path, changes: list[Change]) -> list[_Repeat]:
    former = session.staleness_check.former_names
    edit = [c._replace(path=name) for c in changes for name in (c.path, *former(c.path))]
    memories, found = session.workspace.store().memories, []
    for failure in memories.with_evidence_in([change.path for change in edit]):
        evidence = _decoded(memories.evidence(failure.id))
        if evidence and any(_advances(evidence.fingerprint, change) for change in edit):
            repeat = _Repeat(failure, evidence, memories.family(failure.id), str(root))
            if _is_completed_by(edit, evidence.fingerprint, _lowered(session, repeat, edit), root):
                found.append(repeat)
    return found


def _lowered(session: Session, repeat: _Repeat, edit: list[Change]) -> Baseline:
    with session.activity.dead_ends.second_tries.changing(session.event.session) as tries:
        known = _try_at(repeat, tries)
        baseline: Baseline = json.loads(known.baseline)
        for path, before, _ in edit:
            if levels := list(repeat.evidence.fingerprint.levels(path, before).values()):
                baseline[path] = list(map(min, levels, baseline.get(path, levels)))
        known.baseline = json.dumps(baseline)
    return baseline


def _is_completed_by(
    edit: list[Change], failed: Fingerprint, baseline: Baseline, root: Path
) -> bool:
    with_it = _made(failed, baseline, root, {change.path: change.after for change in edit})
    so_far = _made(failed, baseline, root, {change.path: change.before for change in edit})
    return failed.is_complete(with_it) and not failed.is_complete(so_far)


def _allow(session: Session, repeats: list[_Repeat]) -> None:
    for repeat in repeats:
        from vecmory_mcp.corrections import firings  # most edits repeat nothing

        firings.note_second_try(session, repeat.failure, repeat.family)
        with session.activity.dead_ends.second_tries.changing(session.event.session) as tries:
            _try_at(repeat, tries).is_allowed = True


def _try_at(repeat: _Repeat, tries: list[SecondTry]) -> SecondTry:
    for each in tries:
        if (each.family, each.checkout) == (repeat.family, repeat.checkout):
            return each
    tries.append(SecondTry(repeat.family, repeat.checkout))
    return tries[-1]


@contextmanager
def _allowed_tries(session: Session) -> Iterator[list[tuple[SecondTry, Evidence]]]:
    """They are judged outside the lock, as following a renamed file takes git."""
    table, conversation = session.activity.dead_ends.second_tries, session.event.session
    allowed = [each for each in table.of(conversation) if each.is_allowed]
    yield [(each, known[1]) for each in allowed if (known := _dead_end(session, each))]
    for judged in allowed:
        with table.changing(conversation) as tries:
            for each in tries:
                if (each.family, each.checkout) == (judged.family, judged.checkout):
                    each.is_allowed, each.has_worked = judged.is_allowed, judged.has_worked


def _dead_end(session: Session, second_try: SecondTry) -> tuple[Record, Evidence] | None:
    store = session.workspace.store()
    failure = in_force(store, second_try.family)
    evidence = _decoded(store.memories.evidence(failure.id)) if failure else None
    return (failure, evidence) if failure and evidence else None


def _is_in_place(session: Session, second_try: SecondTry, evidence: Evidence) -> bool:
    root, baseline = Path(second_try.checkout), json.loads(second_try.baseline)
    if not root.is_dir():  # a worktree that is gone may have been merged
        root = session.workspace.project.root
    renamed = _renamed_texts(session, root, baseline)
    return evidence.fingerprint.is_complete(_made(evidence.fingerprint, baseline, root, renamed))


@lru_cache(maxsize=200)  # a file is seldom edited only once
def _decoded(evidence: str | None) -> Evidence | None:
    return Evidence.decode(evidence)


def _advances(fingerprint: Fingerprint, change: Change) -> bool:
    before = fingerprint.levels(change.path, change.before)
    after = fingerprint.levels(change.path, change.after)
    return any(after[mark] > level for mark, level in before.items())


def _made(
    fingerprint: Fingerprint, baseline: Baseline, root: Path, texts: dict[str, str]
) -> set[Mark]:
    """The marks that stand above the baseline, in these texts and else in the files as they are."""
    made = set()
    for path, lowest in baseline.items():
        text = texts[path] if path in texts else file_edits.source_text(root / path)
        if text is not None:
            levels = zip(fingerprint.levels(path, text).items(), lowest, strict=False)
            made |= {mark for (mark, level), low in levels if level > low}
    return made


def _renamed_texts(session: Session, root: Path, baseline: Baseline) -> dict[str, str]:
    """By the names that the fingerprint knows."""
    texts = {}
    for path in baseline:
        name = session.staleness_check.fate(path)
        if name and (text := file_edits.source_text(root / name)):
            texts[path] = text
    return texts


def _denial(session: Session, store: Store, repeats: list[_Repeat], files: str) -> Reply:
    from vecmory_mcp.corrections import firings

    for each in repeats:
        firings.note_cause(session, "dead_end", each.failure.id, each.family)
    repeats = [
        each._replace(failure=session.staleness_check.marked(each.failure)) for each in repeats
    ]
    lines = [line for each in repeats for line in account(store, each.failure, each.evidence)]
    text = render.stop(_STOPPED, [_KNOWN, *lines, _WAY_ON])
    failures = [each.failure for each in repeats]
    session.record("stop", failures, files, text)
    return Reply(text, f'stopped a second try once: "{render.one_line(failures[0].text, 80)}"')


def account(store: Store, failure: Record, known: Evidence) -> list[str]:
    """What a stopped agent is told of one dead end."""
    lines = [render.entry(failure, 600)]
    for label, told in (
        ("the task then", known.task),
        ("tried", known.tried),
        ("error", known.error),
    ):
        if render.one_line(told) not in lines[0]:
            lines.append(f"  {label}: {render.one_line(told, 600)}")
    fixes = what_worked(store, failure)
    return lines + [f"  what worked instead: {render.line(fix, 300)}" for fix in fixes]


def what_worked(store: Store, failure: Record) -> list[Record]:
    later = [link.target for link in store.links.starting_at([failure.id], ["followed_by"])]
    latest = map(store.memories.successor, store.memories.by_id(later).values())
    fixes = [fix for fix in latest if fix and fix.state == "active"]
    return [fix for fix in fixes if fix.kind not in ("failure", "problem")][:_MOST_FIXES]
