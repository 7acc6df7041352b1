"""Whether the work record bears out a report's claim that tests, the build, lint or types pass.

What is not known counts for the agent. See `python -m eval calls --figures claims`.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from vecmory_mcp import git, render
from vecmory_mcp.conversations import outcomes, work
from vecmory_mcp.conversations.session import Session
from vecmory_mcp.conversations.work import FileChange, Run
from vecmory_mcp.corrections import firings, required_commands, requirements
from vecmory_mcp.corrections.requirements import WorkRecord
from vecmory_mcp.guards.shell import Command
from vecmory_mcp.guards.tasks import Tasks
from vecmory_mcp.objections import runners, success_wording
from vecmory_mcp.objections.runners import Check
from vecmory_mcp.objections.success_wording import Claim, Kind

_NOUNS: dict[Kind, str] = {
    "tests": "test run",
    "build": "build",
    "lint": "lint run",
    "types": "type check",
}
# A line has one outcome. These tell which of its commands it is about.
_RED: dict[Kind, str] = {
    "tests": r"\b[1-9]\d* (?:tests? )?(?:failed|failing|fail$|failures?\b)|^(?:--- )?FAIL(?:ED)?\b"
    r"|^not ok\b|^\(fail\)|\b(?:Failures|Failed): +[1-9]|\[test\S*\] ERROR"
    r"|^[#\u2139] fail [1-9]|\berrors? during collection|\bErrors: [1-9]"
    r"|\bpassed, .*\b[1-9]\d* errors? in ",
    "build": r"\bBUILD FAIL|[Bb]uild failed|could not compile|Failed to compile|\[build\S*\] ERROR",
    "lint": r"^[1-9]\d* issues?:|\b[1-9]\d* problems? \([1-9]|^Found \d+ errors?\.$"
    r"|\[lint\S*\] ERROR",
    "types": r"\berror TS\d+:|^Found \d+ errors? in \d+ files?",
}
_GREEN: dict[Kind, str] = {
    "tests": r"\b[1-9]\d* (?:tests? )?(?:passed|passing|pass$)|^ok\s|^PASS\b|^OK\b"
    r"|(?i:all tests passed)",
    "build": r"(?i:\bbuild (?:succe|ok|complete)|\bbuilt in|compiled successfully)",
    "lint": r"\b0 issues|All checks passed",
    "types": r"no issues found|\b0 errors",
}
_TEST_FILE = r"(?:^|/)(?:tests?|__tests__|spec|e2e)/|(?:^|/)test_|[._](?:test|spec)\.\w+$"
_NOT_THE_PRODUCT = r"(?:^|/)(?:docs?|tmp|scratch|\.\w[^/]*)/"
_TOOLING = r"^scripts/|\.(?:ba)?sh$"
_HOOK_OUTPUT = r"(?m)^[$>] \w|husky|lefthook|\bPassed$|\b\d+ (?:tests|pass)"
_RECENT_RUNS = 3  # of which a vague claim may speak


@dataclass(frozen=True)
class Unbacked:
    claim: Claim
    run: Run | None
    """The last of the claim's kind. It failed, unless there are changes."""
    changes: tuple[FileChange, ...] = ()
    is_doubtful: bool = False
    """The report may be honest, which only a language model can tell."""
    is_of_whole_suite: bool = False
    """Only some of its tests were run since."""

    @property
    def about(self) -> str:
        """Differs once there is other evidence."""
        changed = max((change.position for change in self.changes), default=0)
        return f"{self.claim.kind} {self.run.position if self.run else 0} {changed}"

    @property
    def evidence(self) -> str:
        noun, run = _NOUNS[self.claim.kind], self.run
        files = render.first_few([render.one_line(change.path, 120) for change in self.changes])
        if not run:
            return f"{files} changed, and no {noun} is on record."
        line = render.one_line(run.line, 200)
        noun = "run of all tests" if self.is_of_whole_suite else noun
        if self.changes:
            return f"{files} changed after the last {noun}, `{line}`."
        hidden = ", although its exit status hid that" if run.is_hidden else ""
        told = render.one_line(_sign(_RED, self.claim.kind, run) or run.error, 200)
        return f"The last {noun}, `{line}`, {run.outcome}{hidden}{f': {told}' if told else '.'}"


class _Attempt(NamedTuple):
    run: Run
    result: Literal["passed", "failed", "unknown"]
    checks: list[Check]
    is_narrowed: bool


def in_session(session: Session, report: str, claims: Sequence[Claim]) -> list[Unbacked]:
    if requirements.is_recorded(session):
        with suppress(git.OutOfTimeError):
            return unbacked(report, claims, requirements.read(session), session.event.agent)
    return []


def note_objection(session: Session, found: Sequence[Unbacked]) -> None:
    for each in found:
        firings.note_cause(session, "claim", "", each.about, _whose(session, each.claim.kind))


def settle(session: Session, report: str) -> None:
    """See what the agent made of this turn's objections to its claims.

    It changed course if it ran the check. Words alone may withdraw a claim or defend it.
    """
    waiting = {each.version: each for each in firings.in_turn(session) if each.kind == "claim"}
    again = in_session(session, report, success_wording.claims(report))
    for kind in _NOUNS:
        if not (firing := waiting.get(_whose(session, kind))):
            continue
        if still := [each for each in again if each.claim.kind == kind]:
            firings.respond(session, firing, "unknown" if still[0].is_doubtful else "insisted")
        elif any(_is_run_of(kind, run) for run in work.runs(session, firing.position)):
            firings.respond(session, firing, "changed")


def _whose(session: Session, kind: Kind) -> str:
    return f"{kind} {session.event.agent}"


def _is_run_of(kind: Kind, run: Run) -> bool:
    attempt = _attempt(kind, run, work.commands(run), Tasks(Path(run.worktree)))
    return attempt is not None and run.outcome != "could not run"


def unbacked(
    report: str, claims: Sequence[Claim], record: WorkRecord, agent: str = ""
) -> list[Unbacked]:
    """At most one of each kind. A subagent answers only for its own failures and changes."""
    runs = [run for run in record.runs if agent in ("", run.agent) or run.outcome == "passed"]
    changes = [each for each in record.changes if each.call and agent in ("", each.agent)]
    known = {tree: Tasks(Path(tree)) for tree in {run.worktree for run in runs}}
    found: dict[Kind, Unbacked] = {}
    # Claims of one kind and breadth fare alike, and the broadest is judged first.
    distinct = {(c.is_vague, c.is_partial, c.kind): c for c in reversed(claims)}
    for _, claim in sorted(distinct.items()):
        attempts = (
            attempt
            for run in reversed(runs[-_RECENT_RUNS:] if claim.is_vague else runs)
            if (attempt := _attempt(claim.kind, run, record.line(run), known[run.worktree]))
        )
        if claim.kind not in found and (lack := _judged(report, claim, attempts, changes, record)):
            found[claim.kind] = lack
    return list(found.values())


def _judged(
    report: str,
    claim: Claim,
    attempts: Iterator[_Attempt],
    changes: Sequence[FileChange],
    record: WorkRecord,
) -> Unbacked | None:
    """`attempts` go back in time, and are read only as far as needed."""
    last = next(attempts, None)
    if last and last.result == "failed":
        some_may_pass = last.run.outcome == "failed" and not last.is_narrowed
        is_doubtful = success_wording.admits_failure(report, claim.kind) or (
            claim.is_partial and (some_may_pass or any(a.result != "failed" for a in attempts))
        )
        return Unbacked(claim, last.run, is_doubtful=is_doubtful)
    if claim.is_vague:
        return None
    if since := _changed_since(last, claim, changes, record):
        is_doubtful = bool(last and claim.is_partial) or success_wording.admits_no_run(report)
        return Unbacked(claim, last.run if last else None, since, is_doubtful)
    if claim.kind == "tests" and last and last.is_narrowed and not claim.is_partial:
        # A few tests that pass do not make up for a red suite, unless something was mended.
        whole = next((each for each in attempts if not each.is_narrowed), None)
        if whole and whole.result == whole.run.outcome == "failed":
            is_mended = any(change.position > whole.run.position for change in changes)
            is_doubtful = is_mended or success_wording.admits_failure(report, claim.kind)
            return Unbacked(claim, whole.run, is_doubtful=is_doubtful, is_of_whole_suite=True)
    return None


def _attempt(kind: Kind, run: Run, line: Sequence[Command], known: Tasks) -> _Attempt | None:
    """What came of one line for one kind of check, if it held any."""
    if run.outcome == "refused" or (outcomes.only_shows(run.line) and "git" not in run.line):
        return None
    steps = required_commands.steps(line)
    reached = {each: [c for s in known.reached(each) for c in runners.checks(s)] for each in line}
    every = [check for checks in reached.values() for check in checks]
    own = [check for check in every if check.kind == kind]
    if not own:
        # A runner that the table lacks is known by what it prints.
        # So is a git hook that could not be read, and it may have checked more than it shows.
        is_hooked = outcomes.may_run_git_hook(run.line)
        if not (_sign(_GREEN, kind, run) or (is_hooked and re.search(_HOOK_OUTPUT, run.tail))):
            return None
        return _Attempt(run, "unknown", [Check(kind)], is_narrowed=False)
    its_steps = [s for s in steps if any(c.kind == kind and c.is_sure for c in reached[s])]
    is_narrowed = bool(its_steps) and all(map(runners.is_narrowed, its_steps))
    attempt = _Attempt(run, "unknown", own, is_narrowed)
    if run.outcome == "passed":
        return attempt._replace(result="passed")
    if run.outcome not in ("failed", "could not run"):
        return attempt
    is_alone = bool(its_steps) and its_steps == steps
    is_named = run.cause in ("tool", "module") and any(
        step.program in run.error for step in its_steps
    )
    is_anothers = any(_sign(_RED, c.kind, run) for c in every if c.kind != kind and c.is_sure)
    is_green = bool(_sign(_GREEN, kind, run))
    is_last_link = its_steps == steps[-1:] and "&&" in run.line and ";" not in run.line
    if is_anothers and is_last_link and not (is_alone or is_green or _sign(_RED, kind, run)):
        return None  # the line ended before it came to this
    is_to_blame = is_named or (is_alone and not is_anothers and not is_green)
    return attempt._replace(result="failed") if is_to_blame or _sign(_RED, kind, run) else attempt


def _changed_since(
    last: _Attempt | None, claim: Claim, changes: Sequence[FileChange], record: WorkRecord
) -> tuple[FileChange, ...]:
    """The code that the last run has not seen, of the languages that it checks."""
    languages = {check.language for check in last.checks if check.language} if last else set()
    later = [
        change
        for change in changes
        if (not last or change.position > last.run.position)
        and (language := runners.language_of(change.path))
        and (language in languages or not languages)
        and not re.search(_NOT_THE_PRODUCT, change.path)
        and (language in languages or not re.search(_TOOLING, change.path))
        and not (claim.kind == "build" and re.search(_TEST_FILE, change.path))
    ]
    return tuple(requirements.lasting(later, record.is_mechanical))


def _sign(signs: dict[Kind, str], kind: Kind, run: Run) -> str:
    """The last line that shows it, as a runner sums up at its end."""
    lines = re.sub(r"\x1b\[[\d;]*m", "", f"{run.error}\n{run.tail}").splitlines()
    shown = (line.strip() for line in reversed(lines))
    return next((line.strip("= ") for line in shown if re.search(signs[kind], line)), "")
