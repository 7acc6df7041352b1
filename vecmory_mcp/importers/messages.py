"""What was said in a transcript, in no host's terms."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Prompt:
    text: str
    session: str
    turn: str
    """Empty where the transcript names none."""
    time: str
    cwd: str
    is_scripted: bool


@dataclass(frozen=True)
class Prose:
    """Something that the agent wrote to the person. The last of a turn is its report."""

    text: str


Message = Prompt | Prose
