"""Now and then, the person is offered the strongest candidates, before those expire unseen."""

from vecmory_mcp import clock, render
from vecmory_mcp.conversations.session import Session
from vecmory_mcp.records import Record
from vecmory_mcp.store.state import PROJECT, Offered, Told

_DAYS_BETWEEN = 7
_MOST = 3
_LONGEST = 100  # the agent must be able to give the text back whole
_CONSIDERED = 100


def candidates(session: Session) -> tuple[str, str]:
    """A line for the model and a line for the person, both empty when no offer is due."""
    event, activity = session.event, session.activity
    can_tell = event.shows_notices or event.notices_wait
    if event.agent or session.is_scripted() or not (can_tell and session.settings.learn):
        return "", ""
    if session.will_be_reflected_on():  # a model has read these, and found no rule in them
        return "", ""
    last_week = clock.ago(days=_DAYS_BETWEEN)
    offer = Told(activity, PROJECT, "candidates offered")
    if offer.exists(last_week):
        return "", ""
    strongest = _strongest(session)
    if not strongest or not offer.create(last_week):
        return "", ""
    for memory in strongest:
        Offered(activity, memory.id).create()
    listed = " ".join(
        f'({number}) "{render.one_line(memory.text)}"' for number, memory in enumerate(strongest, 1)
    )
    return (
        f"The person was offered these as rules, not yet in force: {listed} Only if they accept "
        "one, `remember` its exact text (kind correction).",
        f"keep any of these as a rule? Tell the agent which: {listed}",
    )


def _strongest(session: Session) -> list[Record]:
    """Of those that read like a rule and were never offered, the most repeated."""
    waiting = [
        memory
        for store in session.workspace.stores()
        if store.scope == "project"
        for memory in store.memories.newest(["correction"], "candidate", _CONSIDERED)
        if len(memory.text) <= _LONGEST and not Offered(session.activity, memory.id).exists()
    ]
    if not waiting:
        return []
    from vecmory_mcp.corrections import rules
    from vecmory_mcp.language import classifier  # most starts have no need to load these

    strong = [
        memory
        for memory in waiting
        if rules.wording(memory.text) >= rules.Wording.CONTRAST
        and rules.is_an_order(memory.text)
        and (memory.repeats > 1 or classifier.may_hold_a_rule(memory.text))
    ]
    return sorted(strong, key=lambda m: (m.repeats, rules.wording(m.text)), reverse=True)[:_MOST]
