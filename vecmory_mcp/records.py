"""The product's nouns."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, get_args

from vecmory_mcp.errors import InputError

Kind = Literal["fact", "decision", "correction", "procedure", "event", "problem", "fix", "failure"]
Source = Literal["human", "agent", "import"]
Relation = Literal["caused_by", "followed_by", "supersedes", "similar_to"]
Mode = Literal["precise", "causal", "broad", "cosine", "conversation"]
Scope = Literal["project", "user"]
State = Literal[
    "active", "candidate", "superseded", "expired", "archived", "forgotten", "reverted", "purged"
]
CheckField = Literal["avoid_pattern", "requires", "before", "check_paths"]
GuardField = Literal["avoid", "unless", "avoid_text", CheckField]

KINDS: tuple[Kind, ...] = get_args(Kind)
SOURCES: tuple[Source, ...] = get_args(Source)
RELATIONS: tuple[Relation, ...] = get_args(Relation)
MODES: tuple[Mode, ...] = get_args(Mode)
MEMORY_MODES: tuple[Mode, ...] = tuple(mode for mode in MODES if mode != "conversation")
SCOPES: tuple[Scope, ...] = get_args(Scope)
STATES: tuple[State, ...] = get_args(State)
TAKEN_BACK: tuple[State, ...] = ("forgotten", "reverted", "purged")
CAUSAL: tuple[Relation, ...] = ("caused_by", "followed_by")
CHECK_FIELDS: tuple[CheckField, ...] = get_args(CheckField)
GUARD_FIELDS: tuple[GuardField, ...] = get_args(GuardField)
GUARDS: Mapping[GuardField, tuple[GuardField, ...]] = {
    "avoid": ("unless",),
    "avoid_text": (),
    "avoid_pattern": (),
    "requires": ("before",),
}
"""Each way to enforce a correction, with the fields that come and go with it."""
DEFAULT_BEFORE = "git commit, git push, gh pr create"
TURN_ID = "turn-"
"""Begins the id of a hit from the conversation log."""
ITEM_ID = "item:"
"""Begins the id of a LangGraph store's item. No memory's id has a colon."""
FROM_TEAM = "team"
"""The way of all that arrives from a team, whatever it says of itself."""
CAPTURING = ("hook", "reflection", "import", "sync")
"""The ways in by which words are stored without anybody having chosen them."""

_Choice = TypeVar("_Choice", bound=str)
_AGENT_VARIABLES = (
    "CLAUDECODE",
    "CLAUDE_CODE_SESSION_ID",
    "CURSOR_AGENT",
    "CODEX_THREAD_ID",
    "CODEX_SANDBOX",
    "GEMINI_CLI",
    "COPILOT_CLI",
    "OPENCODE",
)


@dataclass(frozen=True, kw_only=True)
class Record:
    """One memory. Times are ISO 8601 in UTC."""

    id: str
    text: str
    kind: Kind
    source: Source
    scope: Scope
    created_at: str
    ref: str | None = None
    repeats: int = 1
    state: State = "active"
    key: str | None = None
    expires: str | None = None
    avoid: str | None = None
    unless: str | None = None
    avoid_text: str | None = None
    avoid_pattern: str | None = None
    """A regular expression that no added line should match."""
    requires: str | None = None
    """Command prefixes, with commas between. One must have passed since the last change."""
    before: str | None = None
    """The command prefixes, or `report`, that wait for `requires`."""
    check_paths: tuple[str, ...] = ()
    """Bounds the pattern and the requirement in place of `paths`. A leading `!` excludes."""
    paths: tuple[str, ...] = ()
    """Globs, from the top of the checkout, for the files that it is about."""
    author: str | None = None
    """Who stored it, if it came from the team."""
    private: bool = False
    """It is never shared with a team."""
    stale: tuple[str, ...] = field(default=(), compare=False)
    """What has changed in the checkout since. It is found for showing, and never stored."""

    @property
    def is_teammates_rule(self) -> bool:
        return self.kind == "correction" and self.author is not None


@dataclass(frozen=True)
class Link:
    source: str
    relation: Relation
    target: str


@dataclass(frozen=True)
class Step:
    """One memory on a causal path, and the relation that led to it. The seed has none."""

    relation: Relation | None
    memory: Record


@dataclass(frozen=True, kw_only=True)
class Hit(Record):
    """A recalled memory. `signals` are the parts of `score`, which only orders one answer."""

    score: float
    signals: Mapping[str, float] = field(default_factory=dict, hash=False)
    path: tuple[Step, ...] = ()
    causes: tuple[Record, ...] = ()
    fixes: tuple[Record, ...] = ()


@dataclass(frozen=True)
class Draft:
    """A memory before it is stored. Only importers give an id, a date or a state."""

    text: str
    kind: Kind = "fact"
    key: str | None = None
    expires: str | None = None
    avoid: str | None = None
    unless: str | None = None
    ref: str | None = None
    id: str | None = None
    created_at: str | None = None
    state: State = "active"
    avoid_text: str | None = None
    paths: tuple[str, ...] = ()
    evidence: str | None = None
    """For a failure, what recognises the change that failed."""
    branch: str | None = None
    """The branch on which it was learned."""
    private: bool = False
    avoid_pattern: str | None = None
    requires: str | None = None
    before: str | None = None
    check_paths: tuple[str, ...] = ()


@dataclass(frozen=True)
class Saying:
    """One time that a memory was stated, in the words used then."""

    text: str
    source: Source
    occasion: str
    at: str


@dataclass(frozen=True)
class Turn:
    """One prompt of the conversation log, and the final report that answered it."""

    occasion: str
    """The same as in the `Saying` of any memory that was learned from it."""
    conversation: str
    at: str
    prompt: str
    report: str = ""
    is_scripted: bool = False
    is_promising: bool = False
    """It may hold a rule, so reflection comes to it sooner."""
    branch: str = ""
    worktree: str = ""
    """The top of the checkout. Both are as the turn left them, and empty where unknown."""


def _login() -> str:
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container may run under a number that has no name
        return ""


@dataclass(frozen=True)
class Actor:
    """Who makes a change, by which way in, and in which host session or import."""

    source: Source
    way: str
    session: str | None = None
    author: str = field(default_factory=_login)
    """The person on whose behalf it is made."""
    origin: str | None = None
    """What an import read."""
    person: str | None = None
    """On what came from a team: a digest of its author's git identity."""

    @classmethod
    def at_hand(cls, way: str) -> "Actor":
        """Whoever runs this process: a person, unless a host's variables show an agent."""
        if not any(map(os.environ.get, _AGENT_VARIABLES)):
            return cls("human", way)
        session = os.environ.get("CLAUDE_CODE_SESSION_ID") or os.environ.get("CODEX_THREAD_ID")
        return cls("agent", way, session or None)

    @classmethod
    def syncing(cls) -> "Actor":
        """Makes the changes that follow from what a team has sent."""
        return cls("agent", "sync")


def new_id() -> str:
    """Fifty random bits, without the letters that are easily misread."""
    return "".join("0123456789abcdefghjkmnpqrstvwxyz"[byte % 32] for byte in os.urandom(10))


def guards_of(memory: Record | Draft) -> dict[str, Any]:
    return {name: getattr(memory, name) for name in GUARD_FIELDS}


def is_enforced(memory: Record | Draft) -> bool:
    """Whether it has any guard or check."""
    return any(getattr(memory, name) for name in GUARDS)


def is_item(id: str) -> bool:
    return id.startswith(ITEM_ID)


def one_of(choices: tuple[_Choice, ...], value: object, name: str) -> _Choice:
    for choice in choices:
        if isinstance(value, str) and value.strip().lower() == choice:
            return choice
    raise InputError(f"{name} must be one of {', '.join(choices)}, not {str(value)[:40]!r}")
