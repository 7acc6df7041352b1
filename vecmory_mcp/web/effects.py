"""What the operations of a change did, in words."""

from collections import Counter
from dataclasses import dataclass

from vecmory_mcp import render
from vecmory_mcp.records import Record
from vecmory_mcp.store import operations as op
from vecmory_mcp.store.journal import Entry
from vecmory_mcp.store.store import Store

_LINKED = {
    "supersedes": "supersedes",
    "caused_by": "is caused by",
    "followed_by": "is followed by",
    "similar_to": "is similar to",
}
_UNLINKED = {
    "supersedes": "no longer supersedes",
    "caused_by": "is no longer caused by",
    "followed_by": "is no longer followed by",
    "similar_to": "is no longer similar to",
}
_FIELDS = {
    "avoid": "guard",
    "avoid_text": "text guard",
    "avoid_pattern": "pattern",
    "requires": "required command",
    "before": "list of what waits for its required command",
    "check_paths": "list of checked files",
    "unless": "exception to its guard",
    "expires": "end date",
}
# By the names of `Journal.tally`: a phrase, and what it counts in the singular and the plural.
_TALLIED = {
    "added": ("stored {}", "memory", "memories"),
    "reverted": ("took back {}", "memory", "memories"),
    "active": ("put {} in force", "memory", "memories"),
    "candidate": ("put {} up for review", "memory", "memories"),
    "archived": ("archived {}", "memory", "memories"),
    "forgotten": ("forgot {}", "memory", "memories"),
    "purged": ("erased {}", "memory", "memories"),
    "put": ("changed {}", "item", "items"),
    "changed": ("changed {}", "detail", "details"),
    "proposed": ("proposed {}", "change", "changes"),
    "linked": ("made {}", "link", "links"),
    "unlinked": ("removed {}", "link", "links"),
    "said": ("recorded {}", "wording", "wordings"),
    "unsaid": ("dropped {}", "wording", "wordings"),
    "muted": ("silenced {}", "objection", "objections"),
    "unmuted": ("allowed {} again", "objection", "objections"),
}


@dataclass(frozen=True)
class Effect:
    """A sentence: the memory, the phrase, and then another memory or a quotation, if any."""

    memory: Record
    phrase: str
    other: Record | None = None
    quotation: str | None = None


def of_entry(store: Store, entry: Entry) -> list[Effect]:
    done = store.operations.of_entry(entry.id)
    added = {each.memory for each in done if isinstance(each, op.Added)}
    withdrawn = {each.memory for each in done if _is_withdrawal(each)}
    found = []
    for operation in done:
        comes_and_goes_with_it = isinstance(operation, op.Said | op.Unsaid | op.Muted | op.Unmuted)
        if comes_and_goes_with_it and operation.memory in added | withdrawn:
            continue
        if not _goes_without_saying(operation, entry):
            found.append(_effect(store, operation))
    return list(dict.fromkeys(found))


def in_numbers(tally: Counter[str]) -> str:
    phrases = [
        phrase.format(render.count(tally[name], singular, plural))
        for name, (phrase, singular, plural) in _TALLIED.items()
        if tally[name]
    ]
    return render.listed(phrases) or "changed no memory"


def _is_withdrawal(operation: op.Operation) -> bool:
    return isinstance(operation, op.Changed) and operation.value == "reverted"


def _goes_without_saying(operation: op.Operation, entry: Entry) -> bool:
    """The row's heading tells it already, or it is bookkeeping."""
    is_in_heading = operation.memory == entry.memory
    match operation:
        case op.Added() | op.Purged():
            return is_in_heading
        case op.Changed(field="state"):
            return is_in_heading and entry.action in ("forget", "accept", "prune")
        case op.Changed(field="family"):
            return True
    return False


def _effect(store: Store, operation: op.Operation) -> Effect:
    memory = store.memories.get(operation.memory)
    assert memory
    match operation:
        case op.Added():
            return Effect(memory, "was stored")
        case op.Purged():
            return Effect(memory, "was erased")
        case op.Linked(_, relation, target):
            return Effect(memory, _LINKED[relation], store.memories.get(target))
        case op.Unlinked(_, relation, target):
            return Effect(memory, _UNLINKED[relation], store.memories.get(target))
        case op.Said():
            return Effect(memory, "was said again")
        case op.Unsaid():
            return Effect(memory, "counts as said once less")
        case op.Muted(_, text):
            return Effect(memory, "no longer objects to", quotation=text.body or "(erased)")
        case op.Unmuted(_, text):
            return Effect(memory, "objects again to", quotation=text.body or "(erased)")
        case op.Changed(field="sharing", value=value):
            return Effect(memory, "became private" if value else "is no longer private")
        case op.Changed():
            return _change(memory, operation)
        case op.Proposed():
            return Effect(memory, "got a proposal, which changes nothing until you accept it")
        case op.Put():
            raise AssertionError("an item is no memory")


def _change(memory: Record, change: op.Changed) -> Effect:
    name, value = _FIELDS.get(change.field, change.field), change.value
    if value is None:
        return Effect(memory, f"lost its {name}")
    if isinstance(value, op.Text):
        return Effect(memory, f"got the {name}", quotation=value.body or "(erased)")
    if change.field == "state":
        states = {"active": "came into force", "candidate": "became a candidate"}
        return Effect(memory, states.get(value, f"was {value}"))
    return Effect(memory, f"got the {name}", quotation=value)
