"""Random operations get the same answers from `VecmoryStore` and LangGraph's `InMemoryStore`."""

import asyncio
import random
from collections import Counter
from functools import cache

import pytest
from langgraph.store import memory as in_memory
from langgraph.store.base import (
    GetOp,
    ListNamespacesOp,
    MatchCondition,
    PutOp,
    SearchOp,
    get_text_at_path,
)

from vecmory_mcp.embedding.model import Model
from vecmory_mcp.langgraph import VecmoryStore

OPENINGS = 3
BATCHES = 120
TOLERANCE = 1e-4
EVERYTHING = 1_000

LABELS = ["users", "user", "Users", "é%_"]
KEYS = ["a", "A", "b", "it's", "1", "鍵"]
SUBJECTS = ["green tea", "the night train", "a flaky test", "Lisbon", "the tax return", "jazz"]
REMARKS = ["Ana loves {}", "Never mention {}", "{} is overdue", "Über {}\nwith a second line"]
QUERIES = ["something to drink", "travel plans", "broken build", "music", "money"]
NUMBERS = [-1, 0, 1, 1.0, 2.5, 3, 10]
ODDITIES = [None, True, False, "3", "three", "", [], [1, 2], [{"level": 1}], {}, {"level": 1}]
FIELDS = ["text", "title", "tags[*]", "tags[0]", "meta.note", "{title,text}", "absent"]
COMPARISONS = ["$gt", "$gte", "$lt", "$lte"]


class Dice(random.Random):
    """Draws from small pools, so that operations often meet the same items."""

    def namespace(self, shortest=1, labels=LABELS):
        depth = self.choice([shortest, shortest, 1, 2, 2, 3])
        return tuple(self.choice(labels[: len(labels) - level]) for level in range(depth))

    def sentence(self):
        return self.choice(REMARKS).format(self.choice(SUBJECTS))

    def some_of(self, fields, share):
        return {name: value for name, value in fields.items() if self.random() < share}

    def value(self):
        fields = {
            "text": self.sentence(),
            "title": self.choice(SUBJECTS),
            "tags": self.sample(SUBJECTS, self.randrange(3)),
            "rank": self.choice(NUMBERS),
            "odd": self.choice(NUMBERS + ODDITIES),
            "meta": {"note": self.sentence(), "level": self.choice(NUMBERS)},
        }
        return self.some_of(fields, self.choice([0.2, 0.8, 0.8, 1]))

    def condition(self):
        anything = self.choice(NUMBERS + ODDITIES)
        comparisons = {name: self.choice(NUMBERS) for name in self.sample(COMPARISONS, 2)}
        comparison = {self.choice(COMPARISONS): self.choice(NUMBERS)}
        return self.choice(
            [anything, {"$eq": anything}, {"$ne": anything}, comparison, comparisons]
        )

    def filter(self):
        fields = {
            "title": self.choice(SUBJECTS),
            "tags": self.sample(SUBJECTS, self.randrange(2)),
            "rank": self.condition(),
            "odd": self.condition(),
            "absent": self.condition(),
            "meta": {"level": self.condition()},
        }
        names = self.sample(list(fields), self.choice([0, 1, 1, 1, 2]))
        return {name: fields[name] for name in names}

    def page(self):
        return {"limit": self.choice([0, 1, 3, 10, 100, 100]), "offset": self.choice([0, 0, 1, 4])}

    def put(self):
        index = self.choice([None, None, False, self.sample(FIELDS, self.randrange(3))])
        return PutOp(self.namespace(), self.choice(KEYS), self.value(), index)

    def delete(self):
        return PutOp(self.namespace(), self.choice(KEYS), None)

    def get(self):
        return GetOp(self.namespace(), self.choice(KEYS))

    def search(self):
        return SearchOp(
            self.namespace(shortest=0),
            filter=self.choice([None, self.filter()]),
            query=self.choice([None, None, "", *QUERIES]),
            **self.page(),
        )

    def listing(self):
        sides = self.sample(["prefix", "suffix"], self.randrange(3))
        conditions = [MatchCondition(side, self.namespace(labels=["*", *LABELS])) for side in sides]
        depth = self.choice([None, None, 1, 2, 5])
        return ListNamespacesOp(tuple(conditions), max_depth=depth, **self.page())

    def batch(self):
        kinds = [self.put, self.delete, self.get, self.search, self.listing]
        size = self.choice([1, 1, 1, 3, 8])
        ops = [draw() for draw in self.choices(kinds, [5, 3, 2, 7, 2], k=size)]
        if size > 1:  # chance alone seldom brings one key up twice in a batch
            put = self.put()
            again = put._replace(value=self.choice([None, self.value()]))
            ops += [put, GetOp(put.namespace, put.key), again]
            self.shuffle(ops)
        return ops


class Reference:
    """`InMemoryStore`, less the quirks that docs/langgraph.md lists."""

    def __init__(self, embed, fields):
        self.fields = fields or ["absent"]  # it has no way to say "none unless a put names some"
        index = {"dims": len(embed(["size"])[0]), "embed": embed, "fields": self.fields}
        self.store = in_memory.InMemoryStore(index=index)
        self.written = []

    def can_take(self, ops):
        """It raises when a batch has one text to embed twice."""
        texts = []
        for put in last_puts(ops):
            if put.value is not None and put.index is not False:
                fields = self.fields if put.index is None else put.index
                texts += [text for field in fields for text in get_text_at_path(put.value, field)]
        return len(texts) == len(set(texts))

    def batch(self, ops):
        # A get would create its namespace, so one that is bound to miss is not passed on.
        asked = {
            place: unpaged(op)
            for place, op in enumerate(ops)
            if not isinstance(op, GetOp) or op.namespace in self.store._data
        }
        answers = dict(zip(asked, self.store.batch(asked.values()), strict=True))
        self._drop_old_vectors(ops)
        self._drop_empty_namespaces(ops)
        return [answers.get(place) for place in range(len(ops))]

    def _drop_old_vectors(self, ops):
        for put in last_puts(ops):
            self.store._vectors[put.namespace].pop(put.key, None)
            self.store.batch([put])

    def _drop_empty_namespaces(self, ops):
        """One that fills again has its old place, which a mere deletion does not earn."""
        self.written += [put.namespace for put in last_puts(ops) if put.value is not None]
        data = self.store._data
        filled = {namespace: data[namespace] for namespace in self.written if data[namespace]}
        data.clear()
        data.update(filled)


def last_puts(ops):
    return {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}.values()


def unpaged(op):
    """It repeats unindexed items on every page of a query, so the test cuts the page itself."""
    if isinstance(op, SearchOp) and op.query:
        return op._replace(offset=0, limit=EVERYTHING)
    return op


@pytest.fixture(autouse=True)
def comparing_what_is_no_number_is_no_match(monkeypatch):
    strict = in_memory._apply_operator

    def lenient(value, operator, operand):
        try:
            return strict(value, operator, operand)
        except (TypeError, ValueError):
            assert operator in COMPARISONS
            return False

    monkeypatch.setattr(in_memory, "_apply_operator", lenient)


@pytest.fixture
def embed(data):
    embedder = Model(data).embedder(download=False)
    vector = cache(lambda text: embedder.embed([text])[0].tolist())
    return lambda texts: [vector(text) for text in texts]


def call(store, ops, *, is_async):
    """One operation goes through the method that a program would call."""
    match ops:
        case [PutOp(value=None) as op]:
            name, arguments, named = "delete", [op.namespace, op.key], {}
        case [PutOp() as op]:
            name, arguments, named = "put", [op.namespace, op.key, op.value, op.index], {}
        case [GetOp() as op]:
            name, arguments, named = "get", [op.namespace, op.key], {}
        case [SearchOp() as op]:
            name, arguments = "search", [op.namespace_prefix]
            named = {"query": op.query, "filter": op.filter, "limit": op.limit, "offset": op.offset}
        case [ListNamespacesOp() as op]:
            name, arguments = "list_namespaces", []
            named = {"max_depth": op.max_depth, "limit": op.limit, "offset": op.offset}
            named |= dict(op.match_conditions)
        case _:
            name, arguments, named = "batch", [iter(ops)], {}
    if is_async:
        answer = asyncio.run(getattr(store, f"a{name}")(*arguments, **named))
    else:
        answer = getattr(store, name)(*arguments, **named)
    return answer if name == "batch" else [answer]


def content(item):
    """By `repr`, since 1, 1.0 and True are equal, and so are dicts in another order."""
    return item and (item.namespace, item.key, repr(item.value))


def check_search(op, found, expected):
    page = expected[op.offset : op.offset + op.limit] if op.query else expected
    assert [hit.score for hit in found] == pytest.approx([hit.score for hit in page], abs=TOLERANCE)
    assert len(set(map(content, found))) == len(found)
    scores = {content(hit): hit.score for hit in expected}
    for ours, theirs in zip(found, page, strict=True):
        if theirs.score is None:
            assert content(ours) == content(theirs)
        else:  # near-ties may come in any order
            assert scores.get(content(ours)) == pytest.approx(theirs.score, abs=TOLERANCE)


def check(op, answer, expected):
    match op:
        case SearchOp():
            check_search(op, answer, expected)
        case GetOp():
            assert content(answer) == content(expected)
        case _:
            assert answer == expected


def outcome(op, answer):
    if isinstance(op, SearchOp) and answer:
        return "scored" if answer[0].score is not None else "filtered" if op.filter else "listed"
    return type(op).__name__ if answer else "nothing"


@pytest.mark.parametrize(
    ("seed", "fields"),
    [(1, ["$"]), (2, ["text"]), (3, ["title", "meta.note"]), (4, ["tags[*]", "text"]), (5, False)],
)
def test_random_operations_get_the_answers_of_the_in_memory_store(project, embed, seed, fields):
    dice, reference, outcomes = Dice(seed), Reference(embed, fields), Counter()
    for _ in range(OPENINGS):
        with VecmoryStore.open(project, index=fields) as store:
            for _ in range(BATCHES):
                ops = dice.batch()
                while not reference.can_take(ops):
                    ops = dice.batch()
                answers = call(store, ops, is_async=dice.random() < 0.3)
                for op, answer, expected in zip(ops, answers, reference.batch(ops), strict=True):
                    print(op)  # pytest shows the history when a check fails
                    check(op, answer, expected)
                    outcomes[outcome(op, answer)] += 1
            everything = SearchOp((), limit=EVERYTHING)
            check(everything, *store.batch([everything]), *reference.batch([everything]))

    # Agreement on empty answers would prove nothing.
    for kind in ("GetOp", "ListNamespacesOp", "listed", "filtered", "scored"):
        assert outcomes[kind] >= 5, outcomes
