"""The brief at the start of a session or a subagent. As a rule, it reads only SQLite."""

import zlib
from collections.abc import Sequence
from contextlib import suppress

from vecmory_mcp import clock, render
from vecmory_mcp.conversations.event import Reply
from vecmory_mcp.conversations.session import RULES_FIRST, Session
from vecmory_mcp.corrections import briefing, offer, postponed
from vecmory_mcp.errors import StoreError, VecmoryError
from vecmory_mcp.failed_calls import findings, telling
from vecmory_mcp.moments.instructions import INSTRUCTIONS
from vecmory_mcp.places import notes
from vecmory_mcp.records import Record
from vecmory_mcp.store.meta import TEAM_PROGRESS
from vecmory_mcp.store.state import PROJECT, Told
from vecmory_mcp.workspace import Workspace, lookup

_HEADING = f"From this project's memory: {RULES_FIRST}"
_WHEN_TO_REMEMBER = (
    "Call vecmory's `remember` when the person corrects you, a decision is made, or an approach "
    "fails.\nKeep one fact with its reason in each, and nothing that the code or git already shows."
)
_NEWS_CONSIDERED = 100
_RULES_CONSIDERED = 1_000
_SHARE_OF_CALLS = 20
_SAME_DELIVERY = 3  # seconds within which a second brief is the same hook, run twice
_DAYS_BETWEEN_REMINDERS = 7


def respond(session: Session) -> Reply:
    event, workspace = session.event, session.workspace
    if not event.attended:
        # The server, which gets the prompts, cannot tell.
        session.conversation.is_unattended.set(True)
    if event.fresh_context:
        session.begin_context()
    if not session.settings.brief:
        return Reply(render.frame([INSTRUCTIONS]) if event.drops_instructions else "")

    with suppress(StoreError):
        postponed.catch_up(workspace)
    failed = telling.for_brief(session)
    stores = workspace.stores()
    news = [memory for store in stores for memory in store.memories.news(_NEWS_CONSIDERED)]
    newest = [m for store in stores for m in store.memories.newest_own_corrections(10)]
    for recent in (news, newest):
        recent.sort(key=lambda memory: (memory.source != "import", memory.created_at), reverse=True)
    rules = _rules(session)
    newest = _needed(session, newest)
    news = [m for m in _needed(session, news) if not findings.of(workspace.store(m.scope), m)]
    room = session.settings.brief_characters - briefing.FRAMING
    fitting = calls_with_room(session, failed, rules)
    calls = telling.lines(fitting)
    told = [finding.memory for finding in fitting if finding.memory]
    usage = INSTRUCTIONS if event.drops_instructions else _WHEN_TO_REMEMBER
    room -= len(calls) + len(usage) - len(_WHEN_TO_REMEMBER)  # the framing allows for the latter
    mark = session.staleness_check.marked
    chosen = briefing.choose(rules, newest, news, room, mark)
    total = sum(store.memories.count() for store in stores) - len(failed)
    text = _text(chosen, calls, total, usage)
    with session.activity.exclusively():
        fingerprint = str(zlib.crc32(text.encode()))
        is_first = session.brief.fingerprint.claim(fingerprint, clock.ago(seconds=_SAME_DELIVERY))
        if not (is_first or event.fresh_context):
            return Reply()
        how_to_accept, question = offer.candidates(session)
        if how_to_accept:
            chosen = briefing.choose(rules, newest, news, room - len(how_to_accept), mark)
            text = _text(chosen, calls, total, usage, how_to_accept)
        chosen += told
        session.mark_all_shown(chosen)
        if is_first:
            session.record("brief", chosen, "", text)
    notice = f"briefed the agent with {render.memories(len(chosen))}" if chosen else ""
    own = {rule.id for rule in rules if rule.source != "import"}  # `tidy` cannot change a file
    left_out = own - {memory.id for memory in chosen}
    lines = [question, _word_of_overflow(session, len(left_out)), _reminder_to_share(session)]
    return Reply(text, notice, tuple(filter(None, lines)))


def calls_with_room(
    session: Session, failed: list[findings.Finding], rules: Sequence[Record] | None = None
) -> list[findings.Finding]:
    """Failed calls get what the rules leave, and a small share even where those fill the brief."""
    if not failed:
        return []
    room = session.settings.brief_characters - briefing.FRAMING
    left = room - briefing.size(_rules(session) if rules is None else rules)
    return telling.fitting(failed, max(left, room // _SHARE_OF_CALLS))


def _rules(session: Session) -> list[Record]:
    return _needed(session, lookup.corrections(session.workspace, _RULES_CONSIDERED))


def _needed(session: Session, memories: Sequence[Record]) -> list[Record]:
    return [m for m in notes.holding(session, memories) if not session.is_loaded_by_host(m)]


def _text(chosen: Sequence[Record], calls: str, total: int, *last_lines: str) -> str:
    more = total - len(chosen)
    return render.frame(
        [
            _HEADING if chosen else "",
            *map(briefing.entry, chosen),
            calls,
            f"{more:,} more in memory; `recall` searches them." if more else "",
            *last_lines,
        ]
    )


def _word_of_overflow(session: Session, left_out: int) -> str:
    """A line for the person, or nothing when none is due."""
    if not (left_out and _reaches_person(session)):
        return ""
    told = Told(session.activity, PROJECT, "rules left out")
    if not told.create(clock.ago(days=_DAYS_BETWEEN_REMINDERS)):
        return ""
    return (
        f"the brief has no room for {left_out:,} of your rules, so the agent may miss them. "
        "`vecmory tidy` helps to merge or retire some"
    )


def _reaches_person(session: Session) -> bool:
    event = session.event
    can_tell = event.shows_notices or event.notices_wait
    return can_tell and not (event.agent or session.is_scripted())


def _reminder_to_share(session: Session) -> str:
    """A line for the person, or nothing when none is due."""
    workspace, activity = session.workspace, session.activity
    if not _reaches_person(session):
        return ""
    last_week = clock.ago(days=_DAYS_BETWEEN_REMINDERS)
    # Not by way of `store.exchange`, which every start would then have to load.
    has_team = any(store.meta.get(TEAM_PROGRESS) for store in workspace.stores())
    reminded = Told(activity, PROJECT, "reminded to share")
    if not has_team or reminded.exists(last_week):
        return ""
    with suppress(VecmoryError):  # the sync tells of a team that is misnamed
        if _may_have_to_share(workspace):
            from vecmory_mcp.team import sharing  # most starts have no need to load it

            if (line := sharing.reminder(workspace)) and reminded.create(last_week):
                return line
    return ""


def _may_have_to_share(workspace: Workspace) -> bool:
    """A quick first look, since judging a pile of unsent memories at each start takes seconds."""
    from vecmory_mcp.team import membership

    state = membership.last_progress(workspace)
    if state is None or state.shares_all or not state.can_push:
        return False
    return bool(workspace.store().exchange.with_unshared_words())
