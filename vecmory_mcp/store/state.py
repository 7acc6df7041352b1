"""What hooks know from one event to the next: the tables of `activity.db`, by lifetime.

A row that nothing ends sooner expires some weeks after its last write. To keep something new,
declare a column or a table here, and create it in `activity_migrations`.
"""

from collections.abc import Iterable

from vecmory_mcp.store.rows import Column, Row, RowFile

PROJECT = ""
"""In place of a session, for what concerns them all."""
MAIN_AGENT = ""


# Until the person speaks again.


class Turn(Row):
    table, key, quotes = "turns", ("session", "agent"), ("report",)
    objected_in = Column(str)
    """The host's name for the turn, or the digest of the report."""
    is_plan_denied = Column(bool)
    has_report = Column(bool)
    report = Column(str)
    """Kept for a host whose last event of a turn does not carry it. It may be empty."""
    report_turn = Column(str)
    has_ended_without_report = Column(bool)
    orders = Column(str)
    offer = Column(str)
    """What the person asked for, and what the report offers to do: JSON, of words' digests."""


class Breach(Row):
    """What went ahead although a rule's guard is against it."""

    table, key, quotes = "breaches", ("session", "memory"), ("command", "first_edit")
    command = Column(str)
    first_edit = Column(str)
    """JSON: the file, and its time and size before the edit."""


# Until the agent's context is compacted or cleared.


class Context(Row):
    table, key, quotes = "contexts", ("session", "agent"), ("waiting_note",)
    answered = Column(str)
    """The digest of the latest prompt or error that has had its memories."""
    waiting_note = Column(str)
    """For a host that passes context on only after a tool call."""


class Shown(Row):
    """A memory, an earlier conversation or the notes on a file, by id or digest."""

    table, key = "shown", ("session", "agent", "id", "about")
    is_sure = Column(bool)
    """False while it has only been in a reply that the host may have dropped."""

    @classmethod
    def make_sure(cls, file: RowFile, session: str, agent: str, ids: Iterable[str]) -> None:
        """In one statement, as a brief shows a hundred."""
        sql = """
            INSERT INTO shown (session, agent, id, about, is_sure, at) VALUES (?, ?, ?, '', 1, ?)
            ON CONFLICT (session, agent, id, about) DO UPDATE SET is_sure = 1, at = excluded.at
            WHERE is_sure IS NOT 1"""
        now = file.now()
        file.db.run_many(sql, [(session, agent, id, now) for id in ids])


# As long as the conversation.


class Conversation(Row):
    table, key = "conversations", ("session",)
    is_unattended = Column(bool)
    turn_began_at = Column(str)
    turn_ended_at = Column(str)
    learned_from = Column(str)
    """The occasion of the latest prompt."""


class Brief(Row):
    table, key = "briefs", ("session", "agent")
    fingerprint = Column(str)


class PromptedTurn(Row):
    """A turn in which the prompt hook ran."""

    table, key = "prompted_turns", ("session", "turn")


class FileMet(Row):
    """Read or edited. The path is from the top of the checkout."""

    table, key, quotes = "files_met", ("session", "file"), ("file",)


class Objected(Row):
    table, key, quotes = "objections", ("session", "agent", "memory"), ("claims",)
    claims = Column(str)
    """The agent's words that the memory has objected to, one passage a line."""
    is_own_work = Column(bool)
    """This conversation stored the memory, which therefore does not object to it."""


class Stopped(Row):
    """A call that a memory has stopped once, and lets through from then on."""

    table, key = "stopped", ("session", "agent", "memory", "about")


class FailingCommand(Row):
    table, key = "failing_commands", ("session", "digest")
    times = Column(int)
    """Since it last passed."""


class FailedCall(Row):
    """It has been counted, however often the host delivers it."""

    table, key = "failed_calls", ("session", "call")


class Caller(Row):
    """Which session makes a call to our own tools."""

    table, key = "callers", ("call",)
    session = Column(str)


# Across conversations.


class Told(Row):
    """Something that the person hears once, or once in a while."""

    table, key = "told", ("session", "topic")
    about = Column(str)
    """When this differs, it is news again. It holds no one's words."""


class Offered(Row):
    """A candidate that the person has been offered as a rule."""

    table, key = "offered", ("memory",)


class LatestLessons(Row):
    """What the latest "prompt" or "reflection" taught."""

    table, key = "latest_lessons", ("origin", "session")
    memories = Column(str)
    """Ids, with spaces between."""


class Proposal(Row):
    """A merge or retirement of rules, which the person may accept."""

    table, key, quotes = "proposals", ("id",), ("change",)
    change = Column(str)
    """JSON, with the rules' ids, so that a purge of any of them erases it."""
    is_answered = Column(bool)


class Postponed(Row):
    """Lessons that met a locked store. A purge erases single ones: see `quotes`."""

    table, key = "postponed", ("occasion",)
    actor = Column(str)
    lessons = Column(str)
    """Both are JSON."""


class GitAnswer(Row):
    table, key, quotes = "git_answers", ("question",), ("question", "answer")
    answer = Column(str)


TABLES: tuple[type[Row], ...] = (
    *(Turn, Context, Shown, Conversation, Brief, PromptedTurn, FileMet, Objected, Caller),
    *(Breach, Stopped, FailingCommand, FailedCall),
    *(Told, Offered, LatestLessons, Proposal, Postponed, GitAnswer),
)
