"""The one way by which a change asks first when it reaches other people."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from vecmory_mcp.memory import purge
from vecmory_mcp.team import reach
from vecmory_mcp.team.reach import Consequence
from vecmory_mcp.web import changes, team_changes
from vecmory_mcp.web.changes import PERSON, Done, Form, Question
from vecmory_mcp.web.pages import Page
from vecmory_mcp.workspace import Workspace

Change = Callable[[Workspace, Form], Done | Question | Page]


@dataclass(frozen=True)
class Reach:
    """What a change does to teammates. A form that sends `agreed` has been told just this."""

    consequences: Sequence[Consequence]

    @property
    def agreed(self) -> str:
        # Without ids, as a new memory gets another at each attempt.
        told = [
            (c.outcome, c.memory.text, c.other and c.other.text, c.words, c.is_proposal)
            for c in self.consequences
        ]
        return hashlib.sha256(ascii(told).encode()).hexdigest()[:20]

    def is_agreed_in(self, form: Form) -> bool:
        return not self.consequences or form.get("agreed") == self.agreed


def carry_out(workspace: Workspace, change: Change, form: Form) -> Done | Question | Page | Reach:
    """In a project with a team. If a `Reach` comes back, nothing was done."""
    if change is team_changes.share:  # its form shows the words that leave
        return change(workspace, form)
    if change is changes.purge:
        told = of_purge(workspace, form["id"])
        return change(workspace, form) if told.is_agreed_in(form) else told
    if form.get("do") == "try":  # it saves nothing, and must not keep other writers waiting
        return change(workspace, form)
    if form.get("scope") == "user":
        workspace.store("user")  # only a store that is open takes part in the attempt

    def is_wanted(answer: object, found: list[Consequence]) -> bool:
        # A form that comes back with a refusal may have written half of its change.
        return isinstance(answer, Done) and Reach(found).is_agreed_in(form)

    answer, found = reach.attempt(workspace, lambda: change(workspace, form), is_wanted)
    return Reach(found) if isinstance(answer, Done) and not is_wanted(answer, found) else answer


def of_purge(workspace: Workspace, id: str) -> Reach:
    """A purge rewrites whole files and cannot be taken back, so only its record is tried."""
    store, steps = purge.planned(workspace, PERSON, id)
    _, found = reach.attempt(
        workspace, lambda: store.apply("purge", PERSON, steps), lambda *_: False
    )
    return Reach(found)
