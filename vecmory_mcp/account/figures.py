"""What an account holds. Each `memory` in it is the latest version of its rule."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from vecmory_mcp.records import Record
from vecmory_mcp.store.llm_calls import Usage

Teacher = Literal["person", "agent", "import", "teammate"]
Ground = Literal["guard", "check", "dead_end", "claim", "objection", "failed_call"]
"""Why memory stepped in. A claim is one of success that the work record did not bear out."""
Outcome = Literal["changed", "went_ahead", "unknown", "not_relevant"]
Remedy = Literal["narrow", "reword", "edit_file", "drop", "forget", "restore", "none"]

TEACHERS: tuple[Teacher, ...] = get_args(Teacher)
GROUNDS: tuple[Ground, ...] = get_args(Ground)


@dataclass(frozen=True)
class Outcomes:
    """What the agent did next. Each time is in exactly one, and only `changed` is help."""

    changed: int = 0
    went_ahead: int = 0
    unknown: int = 0
    not_relevant: int = 0
    """A person marked it as a false alarm, whatever the agent did."""

    @property
    def times(self) -> int:
        return self.changed + self.went_ahead + self.unknown + self.not_relevant


@dataclass(frozen=True)
class Learned:
    count: int
    examples: list[Record]
    """A few: rules before other kinds, and then the newest."""


@dataclass(frozen=True)
class Intervention:
    """The times that one memory stepped in on one ground."""

    ground: Ground
    memory: Record | None
    """None for claims, and where the memory was purged or never stored."""
    outcomes: Outcomes
    last_at: str
    last_on: str
    """The latest call or sentence that set it off. Empty if that was not kept."""


@dataclass(frozen=True)
class Repeated:
    memory: Record
    times: int


@dataclass(frozen=True)
class Noisy:
    memory: Record
    not_relevant: int
    overridden: int
    changed: int
    """How often it did help, to weigh against the others."""
    demotion: str | None
    """The journal entry that turned its check off."""
    remedy: Remedy


@dataclass(frozen=True)
class Said:
    times: int = 0
    characters: int = 0


@dataclass(frozen=True)
class Cost:
    said: Mapping[str, Said]
    """What hooks put into context, by brief, injection, objection and stop."""
    extra_turns: int
    """Reports and plans that were sent back."""
    llm: Usage

    @property
    def characters(self) -> int:
        return sum(each.characters for each in self.said.values())

    @property
    def denied_calls(self) -> int:
        return self.said["stop"].times


@dataclass(frozen=True)
class Span:
    """A day or a week of the trend."""

    first_day: str
    """The person's own date."""
    learned: int
    outcomes: Outcomes
    repeated: int


@dataclass(frozen=True)
class Account:
    since: str
    kept_since: str | None
    """Set if the period begins earlier. Of the time before it, only `learned` is whole."""
    learned: Mapping[Teacher, Learned]
    outcomes: Outcomes
    """A call or report on which several rules spoke counts once here, and once for each rule."""
    by_ground: Mapping[Ground, Outcomes]
    """They add up to `outcomes`."""
    interventions: list[Intervention]
    """In this list and the next two, the most frequent come first."""
    repeated: list[Repeated]
    noise: list[Noisy]
    cost: Cost
    step: Literal["day", "week"]
    trend: list[Span]
    """Oldest first, with no gaps, over the part of the period that is kept."""
