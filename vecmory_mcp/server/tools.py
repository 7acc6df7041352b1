"""The four tools: what the model is told about them, and what they answer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import Field

from vecmory_mcp import render
from vecmory_mcp.errors import InputError
from vecmory_mcp.memory import curate, recall, remember
from vecmory_mcp.records import Actor, Kind, Mode, Relation, Scope
from vecmory_mcp.reflection import by_agent
from vecmory_mcp.server.schema import Arguments, Json, published
from vecmory_mcp.workspace import Workspace

_REPLY_CHARACTERS = 29_000  # hosts move a longer result into a file
_ROOM_A_HIT = 1_700
_USUAL_HITS = 5
_DETAILED_BATCH = 10


class _Memory(Arguments):
    text: str | None = Field(None, description="One standalone fact, with its reason")
    kind: Kind | None = Field(
        None, description="correction: a person's rule; failure: tried in vain"
    )
    supersedes: str | None = Field(None, description="Id that it replaces")
    expires: str | None = Field(None, description="Last day it holds, YYYY-MM-DD")
    key: str | None = Field(None, description="A later one with this key replaces it")
    avoid: str | None = Field(
        None,
        description="Command prefixes or path globs a correction bans, comma-separated",
    )
    unless: str | None = Field(None, description="An argument or glob exempt from `avoid`")
    avoid_text: str | None = Field(None, description="A literal banned in commands and added lines")
    avoid_pattern: str | None = Field(None, description="A regex banned in added lines")
    requires: str | None = Field(None, description="A command that must pass first")
    before: str | None = Field(None, description="Default: git commit, git push, PR")
    paths: list[str] | None = Field(
        None,
        description="Globs from the project's top. A correction holds only there",
    )
    private: bool = Field(False, description="Never shared with the team")


class _InBatch(_Memory):
    text: str


class _Link(Arguments):
    source_id: str
    relation: Relation
    target_id: str


class _Remember(_Memory):
    scope: Scope = Field("project", description="user: every project")
    memories: list[_InBatch] = Field([])
    links: list[_Link] = Field([], description="As in `link`. $1 is this call's first memory")
    lessons: list[Json] | None = Field(None, description="Only for vecmory's reflect prompt")


class _Forget(Arguments):
    id: str


class _Recall(Arguments):
    query: str
    mode: Mode = Field(
        "precise",
        description="precise (default); causal: a symptom's causes and fixes; "
        "broad: a topic's surroundings; conversation: earlier ones' words",
    )
    k: int = Field(5, description="Default: 5")
    kind: Kind | None = None
    as_of: str | None = Field(None, description="A date: what was believed then")


@dataclass(frozen=True)
class Tool:
    arguments: type[Arguments]
    answer: Callable[[Workspace, Actor, Any], str]
    description: str

    @cached_property
    def schema(self) -> Json:
        return published(self.arguments)

    def run(self, workspace: Workspace, actor: Actor, **arguments: Any) -> str:
        return self.answer(workspace, actor, self.arguments(**arguments))


def _recall(workspace: Workspace, _actor: Actor, given: _Recall) -> str:
    hits = recall.recall(
        workspace, given.query, given.mode, given.k, kind=given.kind, as_of=given.as_of
    )
    if not hits:
        hint = " Try mode precise." if given.mode == "causal" else ""
        return f"No memories found.{hint}"
    room = min(_REPLY_CHARACTERS, max(given.k, _USUAL_HITS) * _ROOM_A_HIT)
    entries = render.entries(hits, room) if hits[1:] else {hits[0].id: render.entry(hits[0])}
    others = render.left_out([hit for hit in hits if hit.id not in entries])
    return "\n".join([*entries.values(), others]).strip()


def _link(workspace: Workspace, actor: Actor, given: _Link) -> str:
    link = curate.link(workspace, actor, given.source_id, given.relation, given.target_id)
    return f"Linked [{link.source}] {link.relation} [{link.target}]."


def _remember(workspace: Workspace, actor: Actor, given: _Remember) -> str:
    one = given.model_dump(include=set(_Memory.model_fields), exclude_unset=True)
    memories = [memory.model_dump(exclude_unset=True) for memory in given.memories]
    lessons = given.lessons
    if lessons is not None and (lessons or not (memories or one)):
        if memories or one:
            raise InputError("give `lessons` alone")
        return by_agent.take(workspace, lessons)
    if bool(memories) == ("text" in one):
        raise InputError("give either `text` or `memories`")
    shared = {name: one.pop(name) for name in ("kind", "expires", "private") if name in one}
    if memories and one:
        raise InputError(f"in a batch, {', '.join(one)} belongs inside each of `memories`")
    requests = [remember.Request.checked(**shared | fields) for fields in memories or [one]]
    ends = [(link.source_id, link.relation, link.target_id) for link in given.links]
    results = remember.remember(workspace, actor, requests, given.scope, ends)
    if len(results) > _DETAILED_BATCH:
        ids = " ".join(result.memory.id for result in results)
        new = sum(result.is_new for result in results)
        return f"Remembered {render.memories(new)}, {len(results) - new} already known: {ids}"
    return "\n".join(
        line for each in results for line in remember.confirmation(workspace, each, results)
    )


def _forget(workspace: Workspace, actor: Actor, given: _Forget) -> str:
    memory, entry = curate.forget(workspace, actor, given.id)
    return f"Forgot [{memory.id}]. The person can undo this with: vecmory revert {entry}"


TOOLS = {
    "recall": Tool(
        _Recall,
        _recall,
        "Search this project's and the user's memories: decisions, corrections, failed attempts, "
        "past problems and fixes. Use it before you choose an approach and when you meet an error. "
        "Paths, symbols and errors match exactly; an id gives it all.",
    ),
    "remember": Tool(
        _Remember,
        _remember,
        "Keep something for future conversations: a person's correction, a decision with its "
        "reason, a constraint, a failed attempt and why it failed, or a problem with its cause and "
        "fix. One fact each. Not what the code or git shows, progress, guesses or secrets. Give "
        "`text`, or several `memories`. The reply names close memories, which you may supersede.",
    ),
    "link": Tool(
        _Link,
        _link,
        "Link two memories: effect caused_by cause; problem followed_by fix, or failure "
        "followed_by what worked instead; new supersedes old.",
    ),
    "forget": Tool(
        _Forget,
        _forget,
        "Retire a memory that is wrong. If it is only outdated, supersede it. The person can undo "
        "this, and is told if it was their correction.",
    ),
}
