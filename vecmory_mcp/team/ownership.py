"""Whose a memory is, and what becomes of another person's change to it.

Anyone may change a fact. A correction changes only by its owner's hand, and only an owner purges.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from vecmory_mcp import git
from vecmory_mcp.records import Actor
from vecmory_mcp.store.operations import (
    Added,
    Changed,
    Linked,
    Operation,
    Proposed,
    Purged,
    Recorded,
    Said,
    Unlinked,
    Unsaid,
)
from vecmory_mcp.store.store import Store
from vecmory_mcp.team import documents
from vecmory_mcp.team.transport import TeamError

BOOKKEEPING = ("source", "family", "ref", "branch")


@dataclass(frozen=True)
class Me:
    name: str | None
    """By which teammates know this person's commits."""
    person: str
    """The same on all machines that have one git identity."""

    @classmethod
    def of(cls, root: Path, store: Store) -> "Me":
        name, email = (_git_setting(root, each) for each in ("user.name", "user.email"))
        # With no identity in git, this store is a person of its own.
        identity = f"{name}\0{email}".casefold() if name or email else store.meta.get("secret")
        person = hashlib.sha256(identity.encode()).hexdigest()[:20]
        return cls(documents.author_name(name or email) if name or email else None, person)

    def wrote(self, actor: Actor) -> bool:
        return actor.person == self.person if actor.person else actor.author == self.name


def subject(operation: Operation) -> str:
    """The memory whose owner has a say in an operation."""
    match operation:
        case Linked(_, "supersedes", older) | Unlinked(_, "supersedes", older):
            return older
    return operation.memory


def judged(
    recorded: Recorded, history: Sequence[Recorded], me: Me, *, have_said_it: bool
) -> Recorded | None:
    """What an arrival comes to here: itself, a proposal, or nothing.

    `history` is that of its subject, from the operation that added it.
    """
    operation, birth = recorded.operation, history[0]
    is_mine = _is_mine(birth)
    by_owner = _is_by_owner(recorded, birth, me)
    # From before memories had owners. Every older replica has applied it, so a new one does too.
    is_settled = not (is_mine or recorded.heading.actor.person or birth.heading.actor.person)
    if isinstance(operation, Purged):
        return recorded if by_owner or is_settled else as_request_to_purge(recorded)
    if is_request_to_purge(recorded) or me.wrote(recorded.heading.actor):
        return recorded
    if not _is_correction(history, me):
        return recorded
    needs_my_consent = not by_owner if is_mine else have_said_it
    if (by_owner or is_settled) and not needs_my_consent:
        return recorded
    match operation:
        case Changed(field=field) if field in BOOKKEEPING:
            return None
        case Changed(memory, field, value):
            proposal = Proposed(memory, field, value)
        case Linked(heir, "supersedes", memory):
            proposal = Proposed(memory, "superseded_by", heir)
        case Unlinked(relation="supersedes"):
            return None
        case Unsaid(occasion=occasion):
            return recorded if _has_said(recorded, occasion, history, me) else None
        case _:
            return recorded
    return replace(recorded, operation=proposal) if needs_my_consent else None


def as_request_to_purge(recorded: Recorded) -> Recorded:
    """It hides the memory everywhere, and its owner is asked."""
    hiding = Changed(recorded.operation.memory, "state", "forgotten", "active")
    return replace(recorded, heading=replace(recorded.heading, action="purge"), operation=hiding)


def is_request_to_purge(recorded: Recorded) -> bool:
    match recorded.operation:
        case Changed(field="state", value="forgotten"):
            return recorded.heading.action == "purge"
    return False


def _is_mine(birth: Recorded) -> bool:
    return isinstance(birth.operation, Added) and birth.operation.author is None


def _is_by_owner(recorded: Recorded, birth: Recorded, me: Me) -> bool:
    if _is_mine(birth):
        return recorded.replica == birth.replica or me.wrote(recorded.heading.actor)
    return _have_one_writer(recorded, birth)


def _have_one_writer(one: Recorded, other: Recorded) -> bool:
    first, second = one.heading.actor, other.heading.actor
    if one.replica == other.replica:  # a git identity can change
        return True
    if first.person and second.person:
        return first.person == second.person
    return first.author == second.author


def _is_correction(history: Sequence[Recorded], me: Me) -> bool:
    """By its owner's word. Nobody else can lock a fact by calling it one."""
    kind: object = None
    for recorded in history:
        match recorded.operation:
            case Added(kind=born_as):
                kind = born_as
            case Changed(field="kind", value=value) if _is_by_owner(recorded, history[0], me):
                kind = value
    return kind == "correction"


def _has_said(unsaid: Recorded, occasion: str, history: Sequence[Recorded], me: Me) -> bool:
    """Whether a saying is taken back by whoever first said it."""
    for recorded in history:
        if isinstance(recorded.operation, Said) and recorded.operation.occasion == occasion:
            return _have_one_writer(recorded, unsaid) and not me.wrote(recorded.heading.actor)
    return False


def _git_setting(root: Path, name: str) -> str:
    try:
        return (
            git.output(root, "config", "--get", name, seconds=10).decode(errors="replace").strip()
        )
    except git.OutOfTimeError:
        raise TeamError("Git did not say in time who you are. Sync again later.") from None
