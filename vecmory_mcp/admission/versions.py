"""Versions of one memory: what a new one inherits, and that only one is in force."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from vecmory_mcp import words
from vecmory_mcp.places import placing
from vecmory_mcp.records import GUARDS, Draft, Record, Source, guards_of
from vecmory_mcp.store import operations
from vecmory_mcp.store.operations import Operation, Said, Text
from vecmory_mcp.store.store import Store


def family_of(store: Store, replaced: Sequence[Record]) -> str | None:
    """The family that a new memory joins, if it takes the place of exactly one other."""
    current = {memory.id for memory in replaced if memory.state != "superseded"}
    return store.memories.family(current.pop()) if len(current) == 1 else None


def rewording(store: Store, known: Record, draft: Draft, source: Source) -> Iterator[Operation]:
    """Replace a memory by a new version. It keeps whatever the draft does not have of its own."""
    draft = replace(
        draft,
        key=draft.key or known.key,
        paths=draft.paths or placing.of_new_words(known, draft.text),
        evidence=draft.evidence or store.memories.evidence(known.id),
        branch=draft.branch or store.memories.branch(known.id),
        private=draft.private or known.private,
        **joined_guards(draft, known),
    )
    yield (added := operations.add(draft, source, store.memories.family(known.id)))
    yield from succeeding(store, added.memory, known.id)


def joined_guards(first: Draft | Record, second: Draft | Record) -> dict[str, Any]:
    """The guards and checks of the first, and of the second those that the first lacks."""
    joined = guards_of(first)
    for name, companions in GUARDS.items():
        if getattr(second, name) and not joined[name]:
            joined |= {each: getattr(second, each) for each in (name, *companions)}
    if (joined["avoid_pattern"], joined["requires"]) == (second.avoid_pattern, second.requires):
        joined["check_paths"] = first.check_paths or second.check_paths
    return joined


def succeeding(store: Store, heir: str, old: str) -> Iterator[Operation]:
    """One memory takes another's place, with its count, wordings, mutes and links."""
    yield operations.supersede(heir, old)
    for saying in store.sayings.of(old):
        yield operations.say(heir, saying)
    for occasion, source, at in store.sayings.wordless(old):
        yield Said(heir, occasion, Text.wordless(heir), source, at)
    for trigger in store.sayings.dismissals(old):
        yield operations.mute(heir, trigger)
    for link in store.links.starting_at([old], ("caused_by", "followed_by", "similar_to")):
        if link.target != heir:
            yield operations.link(replace(link, source=heir))


def settling(
    store: Store, ids: Iterable[str], parted: Collection[tuple[str, str]] = ()
) -> Iterator[Operation]:
    """Of these memories and their rivals, leave one in force. Every replica picks the same.

    Rivals are versions of one memory, holders of one key, or copies. Two that were `parted` on
    purpose stay apart, unless they are versions.
    """
    for id in sorted(ids):
        while pair := _next_rivals(store, id, parted):
            winner, loser = pair
            if are_copies(winner, loser):
                yield from succeeding(store, winner.id, loser.id)
            else:
                yield operations.supersede(winner.id, loser.id)


def catching_up(store: Store, ids: Collection[str]) -> Iterator[Operation]:
    """A teammate can say a memory again before they learn that a copy took its place."""
    for old in store.memories.by_id(ids).values():
        heir = store.memories.successor(old)
        if heir and heir.id != old.id and heir.state == "active" and are_copies(heir, old):
            # By its history, so that what was taken back stays so.
            had = {o.occasion for o in store.operations.of_memory(heir.id) if isinstance(o, Said)}
            for occasion, source, at in store.sayings.wordless(old.id):
                if occasion not in had:
                    yield Said(heir.id, occasion, Text.wordless(heir.id), source, at)


def _next_rivals(
    store: Store, id: str, parted: Collection[tuple[str, str]]
) -> tuple[Record, Record] | None:
    memories = store.memories
    memory = memories.get(id)
    if memory is None or memory.state != "active":
        return None
    others = [other for other in memories.by_text(memory.text) if are_copies(memory, other)]
    others += memories.by_key(memory.key) if memory.key else []
    others = [o for o in others if (o.id, id) not in parted and (id, o.id) not in parted]
    rivals = [o for o in others + memories.relatives(id) if o.id != id and o.state == "active"]
    rivals = [other for other in rivals if _may_be_settled(memory, other)]
    if not rivals:
        return None
    loser, winner = sorted([memory, max(rivals, key=_standing)], key=_standing)
    if store.links.leads_to(loser.id, winner.id):  # through a reverted version, so it is the later
        return loser, winner
    if are_copies(winner, loser) and covers(loser, winner) and not covers(winner, loser):
        return (winner, loser) if store.links.leads_to(winner.id, loser.id) else (loser, winner)
    return winner, loser


def _may_be_settled(one: Record, other: Record) -> bool:
    """A teammate's correction neither ends another nor is ended by one; see precedence.py."""
    return "correction" not in (one.kind, other.kind) or not (one.author or other.author)


def _standing(memory: Record) -> tuple[bool, str, str]:
    """What was stored here goes before an import, and then the newer."""
    return memory.source != "import", memory.created_at, memory.id


def are_copies(one: Record, other: Record) -> bool:
    return (
        (one.kind, one.key) == (other.kind, other.key)
        and (one.ref == other.ref or not (one.ref and other.ref))
        and words.sameness(one.text) == words.sameness(other.text)
    )


def covers(one: Record, other: Record) -> bool:
    """Whether a memory holds wherever and as long as another, and stops what that stops."""
    lasts = not one.expires or bool(other.expires and other.expires <= one.expires)
    reaches = not one.paths or bool(other.paths and set(other.paths) <= set(one.paths))
    return lasts and reaches and joined_guards(other, one) == guards_of(one)
