"""A correction's guards and checks in plain words, with who wrote each and how it has fared."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from vecmory_mcp import clock, render
from vecmory_mcp.corrections import firings
from vecmory_mcp.guards import checks, patterns
from vecmory_mcp.records import DEFAULT_BEFORE, FROM_TEAM, Record
from vecmory_mcp.store.firings import Check
from vecmory_mcp.workspace import Workspace

Writer = Literal["person", "agent", "model", "teammate", "import", "wording"]

_WRITERS: dict[Writer, str] = {
    "person": "You wrote it.",
    "agent": "The agent wrote it.",
    "model": "Your language model wrote it.",
    "teammate": "It came from the team.",
    "import": "It came with an import.",
    "wording": "vecmory took it from your words.",
}


@dataclass(frozen=True)
class Explanation:
    kind: Check
    meaning: str
    written_by: Writer
    fired: int
    changed_course: int
    insisted: int
    unknown: int
    last_fired_at: str | None

    @property
    def record(self) -> str:
        if not self.last_fired_at:
            return f"{_WRITERS[self.written_by]} It has not fired here lately."
        return (
            f"{_WRITERS[self.written_by]} It fired {render.count(self.fired, 'time')}, last on "
            f"{clock.day(self.last_fired_at)}. Changed course: {self.changed_course}, "
            f"insisted: {self.insisted}, unknown: {self.unknown}."
        )


def of(workspace: Workspace, rule: Record) -> list[Explanation]:
    return [_explained(workspace, rule, kind) for kind in firings.CHECKS if getattr(rule, kind)]


def _explained(workspace: Workspace, rule: Record, kind: Check) -> Explanation:
    fired = firings.of(workspace, rule, kind)
    responses = Counter(each.response for each in fired)
    return Explanation(
        kind=kind,
        meaning=_meaning(rule, kind),
        written_by=writer(workspace, rule, kind),
        fired=len(fired),
        changed_course=responses["changed"],
        insisted=responses["insisted"],
        unknown=responses["unknown"],
        last_fired_at=fired[-1].at if fired else None,
    )


def writer(workspace: Workspace, rule: Record, kind: Check) -> Writer:
    setting = workspace.store(rule.scope).memories.setting_of(rule.id, kind)
    source, way = setting or (rule.source, "")
    if way == FROM_TEAM:
        return "teammate"
    if way == "reflection":
        return "model"
    if way == "hook":
        return "wording"
    return "import" if "import" in (way, source) else "person" if source == "human" else "agent"


def _meaning(rule: Record, kind: Check) -> str:
    if kind == "avoid":
        return checks.promise(rule.text, rule.avoid, rule.unless)
    if kind == "avoid_text":
        return checks.literal_promise(rule.avoid_text or "")
    included, excluded = patterns.bounds(rule.check_paths, rule.paths)
    files = f"a file in {_either(included)}" if included else "a file"
    files += f" (but not in {_either(excluded)})" if excluded else ""
    if kind == "avoid_pattern":
        return (
            f"When an edit adds a line that matches {_either([rule.avoid_pattern or ''])} "
            f"to {files}, the agent gets a note. The edit goes ahead."
        )
    waiting = checks.either(rule.before or DEFAULT_BEFORE).replace("`report`", "the final report")
    required = checks.either(rule.requires)
    return f"It stops {waiting} once, if {files} has changed since {required} passed."


def _either(texts: Sequence[str]) -> str:
    return " or ".join(f"`{render.unlabelled(text)}`" for text in texts)
