"""An objection, and whether two passages make the same claim."""

from dataclasses import dataclass
from typing import Literal

from vecmory_mcp.language import stance
from vecmory_mcp.records import Record

Work = Literal["plan", "report"]


@dataclass(frozen=True)
class Objection:
    memory: Record
    trigger: str
    """The part of the plan or report that it answers."""
    is_missing_step: bool = False
    """The trigger says what a requirement still waits for."""
    is_seen: bool = False
    """The trigger is what the hooks saw the agent do, whatever its report says."""

    def answers_any(self, claims: list[str]) -> bool:
        """Whether the trigger says much the same as one of these."""
        return any(self.trigger in claim or are_alike(self.trigger, claim) for claim in claims)


def are_alike(one: str, other: str) -> bool:
    a, b = stance.content(one), stance.content(other)
    return len(a & b) * 2 > len(a | b)
