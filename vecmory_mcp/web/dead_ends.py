"""Dead ends and failed calls: what each does to the agent now, and how that ends."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from vecmory_mcp.conversations.event import Event
from vecmory_mcp.conversations.session import Session
from vecmory_mcp.dead_ends import retry
from vecmory_mcp.dead_ends.evidence import Evidence
from vecmory_mcp.failed_calls import findings, telling
from vecmory_mcp.failed_calls.findings import Finding
from vecmory_mcp.failed_calls.traits import Trait
from vecmory_mcp.moments import brief
from vecmory_mcp.places import staleness
from vecmory_mcp.records import Record
from vecmory_mcp.workspace import Workspace, lookup


@dataclass(frozen=True)
class DeadEnd:
    memory: Record
    evidence: Evidence
    is_worded_by_hooks: bool
    """Its text then says nothing that the evidence does not."""
    files: list[str]
    """Those in which a second try is looked for."""
    fixes: list[Record]
    told: list[str]
    """What a stopped agent reads about it."""
    stops: list[str]
    """When any of its versions stopped an edit, newest first."""


@dataclass(frozen=True)
class FailedCall:
    memory: Record
    finding: Finding
    """As it would be told in this worktree."""
    in_brief: Literal["yes", "no room", "off", "not true here", "over"]
    ends_by_passing: bool
    lapses_at: str | None


def newest(workspace: Workspace, start: int, end: int) -> list[DeadEnd]:
    ids = [id for store in workspace.stores() for id in store.memories.with_evidence()]
    failures = lookup.newest(workspace, "failure", "active", end - start, offset=start, among=ids)
    return among(workspace, staleness.marked(workspace, failures))


def among(workspace: Workspace, memories: Sequence[Record]) -> list[DeadEnd]:
    failures = [each for each in memories if (each.kind, each.scope) == ("failure", "project")]
    stops = workspace.activity().acts(kind="stop") if failures else []
    found = []
    for failure in failures:
        store = workspace.store()
        if evidence := Evidence.decode(store.memories.evidence(failure.id)):
            versions = {version.id for version in store.memories.relatives(failure.id)}
            dead_end = DeadEnd(
                memory=failure,
                evidence=evidence,
                is_worded_by_hooks=evidence.is_worded_as(failure.text),
                files=[path for path in evidence.fingerprint.paths if path in failure.paths],
                fixes=retry.what_worked(store, failure),
                told=retry.account(store, failure, evidence),
                stops=[stop.at for stop in stops if not versions.isdisjoint(stop.memories)],
            )
            found.append(dead_end)
    return found


def failed_calls(workspace: Workspace) -> list[FailedCall]:
    """Those in force, in the order of the brief, as a conversation starting now would meet them."""
    if not (found := findings.in_force(workspace)):
        return []
    root = workspace.project.root
    start = Event(moment="start", name="", folder=root, session="")
    session = Session(workspace, workspace.settings(), start)
    over = {finding.ref for finding in telling.due_to_end(session, found)}
    true_here = telling.true_here(session, [each for each in found if each.ref not in over])
    as_told = {finding.ref: finding for finding in true_here}
    briefed = {finding.ref for finding in brief.calls_with_room(session, true_here)}
    calls = []
    for finding in found:
        assert finding.memory
        call = FailedCall(
            memory=finding.memory,
            finding=as_told.get(finding.ref, finding),
            in_brief="yes" if finding.ref in briefed else "no room",
            ends_by_passing=Trait.from_key(finding.trait).kind != "folder",
            lapses_at=telling.lapses_at(finding),
        )
        if not session.settings.brief:
            call = replace(call, in_brief="off")
        elif finding.ref not in as_told:
            call = replace(call, in_brief="over" if finding.ref in over else "not true here")
        calls.append(call)
    return calls


def failed_call(workspace: Workspace, memory: Record) -> FailedCall | None:
    if not findings.of(workspace.store(memory.scope), memory):
        return None
    return next((call for call in failed_calls(workspace) if call.memory.id == memory.id), None)
