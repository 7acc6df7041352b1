"""Finding turns in the conversation log: by their words, their files, or when they were said."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from vecmory_mcp.records import Turn
from vecmory_mcp.store.database import Database

TURN_COLUMNS = (
    "occasion, conversation, at, prompt, report, is_scripted, is_promising, branch, worktree"
)
"""In the order of `Turn`'s fields."""

# In one row, as a row for each would take ten times as long.
_HOLDING = "SELECT json_group_array(doc) FROM term_uses WHERE term = ?"

# The narrow index spares reading each candidate's text.
_WITHIN_REACH = """
    SELECT n FROM json_each(:numbers) CROSS JOIN turns INDEXED BY turns_in_brief ON n = value
    WHERE conversation IS NOT :outside AND logged_at >= :logged_since AND at <= :until
        AND (:with_scripted OR NOT is_scripted)
    ORDER BY key"""

_NEWEST = """
    SELECT n FROM turns
    WHERE conversation IS NOT :outside AND +logged_at >= :logged_since AND at <= :until
        AND (:with_scripted OR NOT is_scripted)
    ORDER BY at DESC LIMIT :most"""  # the plus keeps the planner on the index that sorts

_THAT_CHANGED = """
    SELECT n FROM changed_files CROSS JOIN turns INDEXED BY turns_in_brief ON n = turn
    WHERE path = :path AND conversation IS NOT :outside AND logged_at >= :logged_since
        AND at <= :until AND (:with_scripted OR NOT is_scripted)
    ORDER BY at DESC, n DESC LIMIT :most"""

_LAST_ACTIVE = """
    SELECT conversation, max(at) FROM (
        SELECT n, conversation, at, branch, worktree FROM turns
        WHERE conversation IS NOT :outside AND +logged_at >= :logged_since AND NOT is_scripted
        ORDER BY at DESC LIMIT 5000)
    WHERE :branch IN ('', branch) AND :worktree IN ('', worktree)
    GROUP BY conversation ORDER BY max(at) DESC, max(n) DESC LIMIT :most"""

_OF_CONVERSATION = """
    SELECT n FROM turns INDEXED BY turns_by_conversation
    WHERE conversation = :conversation AND logged_at >= :logged_since AND at <= :until
    ORDER BY at, n"""

_FOLLOWING = """
    SELECT n FROM turns
    WHERE conversation = :conversation AND (at, n) >= (:at, :number)
        AND logged_at >= :logged_since AND NOT is_scripted
    ORDER BY at, n LIMIT :most"""

_ENTRIES = f"""
    SELECT n, of_prompt, of_report, {TURN_COLUMNS}
    FROM json_each(?) CROSS JOIN turns ON n = value CROSS JOIN terms ON terms.rowid = n"""


@dataclass(frozen=True)
class IndexedTurn:
    number: int
    turn: Turn
    prompt_terms: frozenset[str]
    terms: frozenset[str]
    """Of the prompt and the report together."""


@dataclass(frozen=True)
class Reach:
    """Which turns may answer."""

    logged_since: str
    until: str = "9999-12-31"
    outside: str | None = None
    """A conversation to leave out."""
    with_scripted: bool = False


class TurnIndex:
    def __init__(self, db: Database) -> None:
        self._db = db

    def that_changed(self, path: str, reach: Reach, most: int) -> list[IndexedTurn]:
        """The latest first."""
        return self._indexed(self._db.column(_THAT_CHANGED, path=path, most=most, **vars(reach)))

    def last_active(
        self, reach: Reach, branch: str, worktree: str, most: int
    ) -> list[tuple[str, str]]:
        """A person's conversations, and when each was last there. An empty name matches any."""
        where = {"branch": branch, "worktree": worktree}
        return [(c, at) for c, at in self._db.rows(_LAST_ACTIVE, most=most, **where, **vars(reach))]

    def of_conversation(self, conversation: str, reach: Reach) -> list[IndexedTurn]:
        numbers = self._db.column(_OF_CONVERSATION, conversation=conversation, **vars(reach))
        return self._indexed(numbers)

    def numbered(self, number: int, reach: Reach) -> IndexedTurn | None:
        found = self._db.column(_WITHIN_REACH, numbers=json.dumps([number]), **vars(reach))
        return next(iter(self._indexed(found)), None)

    def frequencies(self, terms: Collection[str]) -> dict[str, int]:
        """How many turns hold each term, for the terms that any holds."""
        sql = "SELECT term, doc FROM json_each(?) CROSS JOIN term_counts ON term = value"
        return dict(self._db.rows(sql, json.dumps(list(terms))))

    def holding_most(
        self, weights: Mapping[str, float], reach: Reach, most: int
    ) -> list[IndexedTurn]:
        """The turns whose terms weigh the most, and of equals the latest."""
        with self._db.transaction(writing=False):
            totals = self._weights_by_turn(weights)
            wanted = 2 * most  # some may be out of reach
            while True:
                heaviest = json.dumps(_heaviest(totals, wanted))
                found = self._db.column(_WITHIN_REACH, numbers=heaviest, **vars(reach))
                if len(found) >= most or wanted >= len(totals):
                    return self._indexed(found[:most])
                wanted *= 8

    def newest(self, reach: Reach, most: int) -> list[IndexedTurn]:
        return self._indexed(self._db.column(_NEWEST, most=most, **vars(reach)))

    def starting_with(self, first: IndexedTurn, reach: Reach, most: int) -> list[IndexedTurn]:
        """A turn, and what a person went on to say in its conversation."""
        numbers = self._db.column(
            _FOLLOWING,
            conversation=first.turn.conversation,
            at=first.turn.at,
            number=first.number,
            logged_since=reach.logged_since,
            most=most,
        )
        return self._indexed(numbers)

    def _weights_by_turn(self, weights: Mapping[str, float]) -> dict[int, float]:
        """SQLite would sort every use of every term, which takes several times as long."""
        totals: dict[int, float] = {}
        for term, weight in weights.items():
            alone = dict.fromkeys(json.loads(self._db.value(_HOLDING, term)), weight)
            summed = {number: totals[number] + weight for number in alone.keys() & totals.keys()}
            totals |= alone
            totals |= summed
        return totals

    def _indexed(self, numbers: Sequence[int]) -> list[IndexedTurn]:
        found = []
        for number, of_prompt, of_report, *row in self._db.rows(_ENTRIES, json.dumps(numbers)):
            asked = frozenset(of_prompt.split())
            found.append(IndexedTurn(number, turn_of(row), asked, asked.union(of_report.split())))
        return found


def turn_of(row: Sequence[Any]) -> Turn:
    occasion, conversation, at, prompt, report, is_scripted, is_promising, branch, worktree = row
    flags = bool(is_scripted), bool(is_promising)
    return Turn(occasion, conversation, at, prompt, report, *flags, branch, worktree)


def _heaviest(weights: Mapping[int, float], most: int) -> list[int]:
    """Most turns are light, and are not worth sorting."""
    least = min(sorted(weights.values())[-most:], default=0)
    heavy = [(weight, number) for number, weight in weights.items() if weight >= least]
    return [number for _, number in sorted(heavy, reverse=True)[:most]]
