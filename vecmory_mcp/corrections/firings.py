"""Each time that memory steps in, and whether the agent then changes course."""

import json
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from vecmory_mcp import redaction, words
from vecmory_mcp.conversations import file_edits, work
from vecmory_mcp.conversations.session import Session
from vecmory_mcp.guards import commands, patterns
from vecmory_mcp.guards.form import Guard
from vecmory_mcp.records import DEFAULT_BEFORE, Record
from vecmory_mcp.store.firings import Cause, Check, Firing, FiringTable, Response
from vecmory_mcp.workspace import Workspace, lookup

CHECKS: tuple[Check, ...] = ("avoid", "avoid_text", "requires", "avoid_pattern")


def note(
    session: Session,
    rule: Record,
    about: str,
    kind: Check | None = None,
    *,
    file: str = "",
    lines: str = "",
) -> None:
    """`about` names what it fired on. With no `kind`, it is the first that the rule has."""
    kind = kind or next(each for each in CHECKS if getattr(rule, each))
    note_cause(session, kind, rule.id, about, _version(rule, kind), file=file, lines=lines)


def note_cause(
    session: Session,
    kind: Cause,
    memory: str,
    about: str,
    version: str = "",
    *,
    file: str = "",
    lines: str = "",
) -> None:
    """`memory` is an id, or empty if none spoke."""
    firing = Firing(
        session=session.event.session,
        turn=session.conversation.turn_began_at.get(),
        memory=memory,
        kind=kind,
        about=_digest(about),
        version=version,
        position=time.time_ns(),
        file=file,
        lines=lines,
        response="unknown",
        at=session.at,
    )
    _table(session).add(firing)


def note_second_try(session: Session, rule: Record, about: str) -> None:
    """A call that was stopped has been made again."""
    _table(session).insist(session.event.session, rule.id, _digest(about))


def note_breach(session: Session, rule: Record) -> None:
    """What a guard stopped in this turn was done all the same, perhaps by a script."""
    for each in in_turn(session):
        if each.memory == rule.id and each.kind in ("avoid", "avoid_text"):
            respond(session, each, "insisted")


def respond(session: Session, firing: Firing, response: Response) -> None:
    _table(session).respond(firing, response)


def note_lines(
    session: Session, rule: Record, rewrite: file_edits.Rewrite, lines: Sequence[str]
) -> None:
    """An edit is about to add lines that the rule's pattern matches."""
    held = _matching(rule, file_edits.source_text(rewrite.path) or "")
    new = sorted({_digest(line.strip()) for line in lines} - set(held))
    state = json.dumps([file_edits.stamp(rewrite.path), len(held), new])
    file = redaction.redact(str(rewrite.path))
    note(session, rule, "\n".join([file, *lines]), "avoid_pattern", file=file, lines=state)


def notes_in_turn(session: Session) -> Counter[str]:
    """By the id of the rule."""
    return Counter(each.memory for each in in_turn(session) if each.kind == "avoid_pattern")


def settle(session: Session) -> list[Record]:
    """At each end of a turn, see what came of its firings. Returns the rules that fired."""
    fired = in_turn(session)
    rules = lookup.by_id(session.workspace, [each.memory for each in fired])
    for firing in fired:
        rule = rules.get(firing.memory)
        if firing.kind == "dead_end" and firing.response == "unknown":
            respond(session, firing, "changed")
        elif rule and firing.kind in CHECKS and firing.version == _version(rule, firing.kind):
            respond(session, firing, _response(session, rule, firing))
    return list(rules.values())


def of(workspace: Workspace, rule: Record, kind: Check) -> list[Firing]:
    """In this project, of the check as it is now written. Oldest first."""
    found = FiringTable(workspace.activity().db).of(rule.id)
    return [each for each in found if (each.kind, each.version) == (kind, _version(rule, kind))]


def _response(session: Session, rule: Record, firing: Firing) -> Response:
    if firing.kind == "avoid_pattern":
        return _to_a_note(rule, firing)
    if firing.response == "insisted":
        return "insisted"
    return _to_a_requirement(session, rule, firing) if firing.kind == "requires" else "changed"


def _to_a_note(rule: Record, firing: Firing) -> Response:
    if not firing.lines:
        return "unknown"
    stamp, held_before, new = json.loads(firing.lines)
    text = file_edits.source_text(Path(firing.file))
    if (
        text is None or file_edits.stamp(Path(firing.file)) == stamp
    ):  # the edit may have been refused
        return "unknown"
    held = _matching(rule, text)
    return "insisted" if len(held) > held_before or set(held) & set(new) else "changed"


def _to_a_requirement(session: Session, rule: Record, firing: Firing) -> Response:
    """The stopped command counts too: without a second try, it ran because it was no longer due."""
    from vecmory_mcp.corrections import requirements

    either = Guard.read("", f"{rule.requires}, {rule.before or DEFAULT_BEFORE}", None)
    runs = [run for run in work.runs(session, firing.position) if run.outcome != "refused"]
    has_run = any(commands.offending(either, work.commands(run)) for run in runs)
    return "changed" if has_run or requirements.is_run_in(runs, rule) else "unknown"


def _matching(rule: Record, text: str) -> list[str]:
    """The digests of the lines that its pattern matches."""
    lines = patterns.matching_lines(rule.avoid_pattern or "", text.split("\n"))
    return [_digest(line.strip()) for line in lines]


def in_turn(session: Session) -> list[Firing]:
    turn = session.conversation.turn_began_at.get()
    return _table(session).in_turn(session.event.session, turn)


def _table(session: Session) -> FiringTable:
    return FiringTable(session.activity.db)


def _version(rule: Record, kind: Cause) -> str:
    return _digest(getattr(rule, kind) or "")


def _digest(text: str) -> str:
    return words.digest(text.encode(errors="replace").hex())
