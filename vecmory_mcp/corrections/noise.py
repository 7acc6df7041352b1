"""Whether a check that a model wrote fires too often to be right, and demoting it if so.

Work from before a person gave a correction is never held against its check: it may be the very
reason for the correction.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from vecmory_mcp import git, render
from vecmory_mcp.corrections import explanations, firings
from vecmory_mcp.corrections.patterns import covers
from vecmory_mcp.errors import InputError
from vecmory_mcp.guards import patterns
from vecmory_mcp.records import GUARDS, Actor, Draft, Record, guards_of
from vecmory_mcp.store.firings import Check, FiringTable
from vecmory_mcp.workspace import Workspace, lookup

DEMOTE = "demote"
_NOISY_SHARE = 0.2
_FEWEST = 10  # conversations or commits; a share of fewer says little
_SAMPLES = 50
_SECONDS_FOR_GIT = 5.0
_JUDGED: tuple[Check, ...] = ("avoid_pattern", "requires")


def is_noisy(workspace: Workspace, draft: Draft) -> bool:
    """Try a draft's check on past work. A correction that is not stored yet is fresh."""
    known = (rule for rule in lookup.corrections(workspace) if rule.text == draft.text)
    if not (stored := next(known, None)):
        return False
    rule, since = replace(stored, **guards_of(draft)), _last_said(workspace, stored)
    if rule.avoid_pattern and _is_often(list(_commits_matched(workspace, rule, since))):
        return True
    return bool(rule.requires) and _is_often(list(_conversations_stopped(workspace, rule, since)))


def demote_noisy(workspace: Workspace, rules: Iterable[Record]) -> None:
    """Judge checks by their firings. One that made the agent change course was of use."""
    for rule in rules:
        for kind in _JUDGED:
            is_models = (
                getattr(rule, kind) and explanations.writer(workspace, rule, kind) == "model"
            )
            if is_models and _fires_in_vain(workspace, rule, kind):
                demote(workspace, rule, kind)


def demote(workspace: Workspace, rule: Record, kind: Check) -> None:
    entry = _turn_off(workspace, Actor("agent", "upkeep"), rule, [kind])
    workspace.activity().leave_notice(
        f'the check on [{rule.id}] "{render.one_line(rule.text, 80)}" fired too often, and is '
        f"off. The rule still holds. To undo: vecmory revert {entry}"
    )


def turn_off_overridden(workspace: Workspace, actor: Actor, rule: Record) -> str:
    """The guards and checks that the agent overrode, or all if none is known to be the one.

    Teammates keep theirs. Returns the journal entry.
    """
    kinds = [kind for kind in firings.CHECKS if getattr(rule, kind)]
    if rule.state != "active" or not kinds:
        raise InputError("this memory has no guard or check in force, so there is none to turn off")
    overridden = [
        kind
        for kind in kinds
        if any(each.response == "insisted" for each in firings.of(workspace, rule, kind))
    ]
    return _turn_off(workspace, actor, rule, overridden or kinds)


def _turn_off(workspace: Workspace, actor: Actor, rule: Record, kinds: Sequence[Check]) -> str:
    from vecmory_mcp.store import operations  # few hooks write to the store

    cleared: list[str] = [name for kind in kinds for name in (kind, *GUARDS[kind])]
    if not any(getattr(rule, other) for other in _JUDGED if other not in kinds):
        cleared.append("check_paths")
    changes = operations.set_guards(rule.id, dict.fromkeys(cleared))
    return workspace.store(rule.scope).apply(DEMOTE, actor, changes).id


def _fires_in_vain(workspace: Workspace, rule: Record, kind: Check) -> bool:
    history = workspace.store(rule.scope).journal.about(rule.id)
    if any(entry.action == DEMOTE for entry in history):  # the person has brought it back
        return False
    written = [entry.at for entry in history if entry.way == "reflection"]
    since = max([_last_said(workspace, rule), *written])
    fired = firings.of(workspace, rule, kind)
    in_vain = {each.session for each in fired if each.at > since and each.response == "insisted"}
    conversations = FiringTable(workspace.activity().db).conversations_since(since) | in_vain
    return _is_often([each in in_vain for each in conversations])


def _is_often(fired: Sequence[bool]) -> bool:
    return len(fired) >= _FEWEST and sum(fired) > _NOISY_SHARE * len(fired)


def _last_said(workspace: Workspace, rule: Record) -> str:
    """Empty for a rule from a file, which may have held for any length of time."""
    sayings = workspace.store(rule.scope).sayings.of(rule.id)
    said = [saying.at for saying in sayings if saying.source != "import"]
    return max(said, default="" if rule.source == "import" else rule.created_at)


def _conversations_stopped(workspace: Workspace, rule: Record, since: str) -> Iterator[bool]:
    from vecmory_mcp.corrections import requirements  # no report needs it

    record = workspace.activity().work
    for session in record.sessions()[-_SAMPLES:]:
        runs = record.runs(session)
        if runs and runs[0].at > since:
            yield requirements.would_have_fired(runs, record.changes(session), rule)


def _commits_matched(workspace: Workspace, rule: Record, since: str) -> Iterator[bool]:
    """The work record holds no added lines, so the latest commits stand in for conversations."""
    command = ["-c", "core.quotePath=false", "log", f"-{_SAMPLES}", "--format=%x00", "-p", "-U0"]
    command += ["--min-parents=1", "--no-merges", "-M", "--no-ext-diff", "--no-textconv"]
    command += ["--no-color", "--no-show-signature", "--src-prefix=a/", "--dst-prefix=b/"]
    command += [f"--since={since}"] if since else []
    try:
        log = git.output(workspace.project.root, *command, seconds=_SECONDS_FOR_GIT)
    except git.OutOfTimeError:
        return
    for commit in re.split(r"(?m)^\0$", log.decode(errors="replace"))[1:]:
        yield bool(patterns.matching_lines(rule.avoid_pattern or "", _added_by(commit, rule)))


def _added_by(commit: str, rule: Record) -> list[str]:
    added, removed = [], set()
    for diff in commit.split("\ndiff --git ")[1:]:
        heading, _, hunks = diff.partition("\n@@")
        lines = hunks.split("\n")[1:]
        removed |= {line[1:].strip() for line in lines if line.startswith("-")}
        name = heading.partition("\n+++ b/")[2].rstrip("\t")
        if name and covers(rule.check_paths, rule.paths, name):
            added += [line[1:] for line in lines if line.startswith("+")]
    return [line for line in added if line.strip() not in removed]
