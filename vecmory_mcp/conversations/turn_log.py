"""What enters the conversation log, and when it leaves."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from vecmory_mcp import clock, limits, redaction, render
from vecmory_mcp.checkout import Checkout
from vecmory_mcp.conversations import work
from vecmory_mcp.conversations.session import Session
from vecmory_mcp.errors import StoreError, describe
from vecmory_mcp.language import speech
from vecmory_mcp.records import Record, Turn
from vecmory_mcp.store import conversations as stored
from vecmory_mcp.store.conversations import Conversations
from vecmory_mcp.store.state import PROJECT, Told
from vecmory_mcp.store.store import Store
from vecmory_mcp.store.turn_index import IndexedTurn, Reach
from vecmory_mcp.store.wordings import Wordings
from vecmory_mcp.workspace import Workspace

_DROPPED_AT_ONCE = 200
_MOST_FILES = 100  # of one turn
_START_OF_A_LONG_PROMPT = 1_000
_LOG_IS_KEPT = (
    "conversation_log is off, so nothing more is logged. What was logged before stays unread "
    "until it expires. To delete it now: vecmory forget-log"
)


def on_prompt(session: Session, occasion: str, prompt: str) -> None:
    event, workspace = session.event, session.workspace
    is_scripted = session.is_scripted()
    # The bounds are kept here too, as there may never be a server to do the upkeep.
    with sparing_the_caller(workspace):
        if not session.settings.conversation_log:
            _tell_of_kept_logs(session)
        elif not event.agent:
            log = workspace.conversations()
            before = log.latest_occasion(event.session)
            if log_prompt(workspace, event.session, occasion, prompt, is_scripted=is_scripted):
                log.put_place(occasion, *place(workspace))
                # A turn that was interrupted has had no report.
                log_files(log, before, work.files_of_turn(session, is_previous=True))
        if workspace.has_conversations():
            trim(workspace, workspace.conversations())


def on_turn_end(session: Session) -> None:
    """Keep where the turn ended and what it changed, which the work record soon forgets."""
    workspace = session.workspace
    with sparing_the_caller(workspace):
        if session.settings.conversation_log and workspace.has_conversations():
            log = workspace.conversations()
            occasion = log.latest_occasion(session.event.session)
            log.put_place(occasion, *place(workspace))
            log_files(log, occasion, work.files_of_turn(session))


def place(workspace: Workspace) -> tuple[str, str]:
    """The branch and the worktree, as the log names them."""
    checkout = Checkout.at(workspace.project.root)
    return name((checkout and checkout.branch) or ""), name(str(workspace.project.root))


def name(text: str) -> str:
    return render.printable(text)[: limits.LABEL]


def log_files(log: Conversations, occasion: str, paths: Sequence[str]) -> None:
    log.add_files(occasion, [name(path) for path in paths[:_MOST_FILES]])


def turns_that_changed(
    workspace: Workspace, file: str, *, outside: str | None = None, most: int = 20
) -> list[IndexedTurn]:
    """A person's turns that changed a file, the latest first, `outside` of one conversation.

    `turn_search.as_hit` makes a record of one, which `render` can show.
    """
    with sparing_the_caller(workspace):
        if log := readable(workspace):
            return log.index.that_changed(
                name(file), replace(reach(workspace), outside=outside), most
            )
    return []


def _tell_of_kept_logs(session: Session) -> None:
    if session.is_scripted() or not session.workspace.has_conversations():
        return
    log = session.workspace.conversations()
    if log.size() and Told(session.activity, PROJECT, "log is off").about.claim(log.identity()):
        session.workspace.notice(_LOG_IS_KEPT)


@dataclass(frozen=True)
class Traces:
    """What some memories leave in the log: the turns that they came from, and their words."""

    occasions: frozenset[str]
    wordings: Wordings

    @classmethod
    def of(cls, store: Store, memories: Collection[Record]) -> "Traces":
        sayings = [saying for memory in memories for saying in store.sayings.of(memory.id)]
        texts = [memory.text for memory in memories] + [saying.text for saying in sayings]
        return cls(frozenset(saying.occasion for saying in sayings), Wordings(texts))

    def are_in(self, turn: Turn) -> bool:
        is_origin = turn.occasion in self.occasions
        return is_origin or self.wordings.are_in(f"{turn.prompt}\n{turn.report}")


def log_prompt(
    workspace: Workspace,
    conversation: str,
    occasion: str,
    prompt: str,
    *,
    is_scripted: bool,
    at: str | None = None,
    import_id: str | None = None,
) -> bool:
    """Says whether the occasion is new."""
    from vecmory_mcp.language import classifier

    turn = Turn(
        occasion=occasion,
        conversation=conversation,
        at=at or workspace.clock.now(),
        prompt=kept_of(_fitted(redaction.redact(prompt)), limits.LOGGED_PROMPT),
        is_scripted=is_scripted,
        is_promising=classifier.may_hold_a_rule(prompt),
    )
    return workspace.conversations().add(turn, import_id)


def log_report(workspace: Workspace, conversation: str, report: str) -> None:
    with sparing_the_caller(workspace):
        if workspace.has_conversations():
            kept = kept_of(report, limits.LOGGED_REPORT)
            workspace.conversations().add_report(conversation, kept)


def kept_of(text: str, limit: int) -> str:
    """SQLite cannot take half of a surrogate pair, which JSON can."""
    return limits.clip(redaction.redact(text), limit).encode(errors="replace").decode()


@contextmanager
def sparing_the_caller(workspace: Workspace) -> Iterator[None]:
    """The log is never the point of a hook or a command, so its faults are only notices."""
    try:
        yield
    except (StoreError, OSError) as error:
        workspace.notice(f"the conversation log was left out: {describe(error)}")


def readable(workspace: Workspace) -> Conversations | None:
    """The log, if there is one, the person wants it, and no purge has yet to reach it."""
    if not (workspace.has_conversations() and workspace.settings().conversation_log):
        return None
    return None if workspace.has_pending_purge() else workspace.conversations()


def reach(workspace: Workspace) -> Reach:
    """Turns past their age stay out of answers while they wait to be dropped."""
    return Reach(logged_since=clock.ago(days=workspace.settings().conversation_days))


def origins(workspace: Workspace, occasions: Collection[str]) -> list[Turn]:
    """The turns in which a memory was said, as far as the log still has them."""
    with sparing_the_caller(workspace):
        if log := readable(workspace):
            return log.by_occasion(occasions)
    return []


def trim(workspace: Workspace, log: Conversations) -> int:
    """Drop a hook's share of the turns that are past the bounds, and return how many that was."""
    before = workspace.clock.ago(days=workspace.settings().conversation_days)
    if dropped := log.drop_logged_before(before, _DROPPED_AT_ONCE):
        return dropped
    return log.drop_oldest(_DROPPED_AT_ONCE) if log.bytes_in_use() > limits.LOG else 0


def keep_in_bounds(workspace: Workspace, log: Conversations) -> None:
    while trim(workspace, log):
        pass


def folders_with_a_log(workspace: Workspace) -> list[Path]:
    """Of every project."""
    return [path.parent for path in workspace.home.glob(f"projects/*/{stored.FILE_NAME}")]


def _fitted(prompt: str) -> str:
    """An overlong prompt as the person's own words, after its start as a quotation.

    Cutting out its middle could lose a rule, or the mark that shows its end to be pasted.
    """
    if len(prompt) <= limits.LOGGED_PROMPT:
        return prompt
    start = render.one_line(prompt, _START_OF_A_LONG_PROMPT)
    room = limits.LOGGED_PROMPT - len(start) - len("> \n")
    return f"> {start}\n{limits.clip(speech.own_words(prompt), room)}"
