"""Answers to LangGraph's reading operations."""

import sys
from collections.abc import Iterable
from datetime import datetime
from itertools import islice
from typing import Any

from langgraph.store.base import GetOp, Item, ListNamespacesOp, SearchItem, SearchOp

from vecmory_mcp import clock, limits
from vecmory_mcp.embedding.model import Model
from vecmory_mcp.errors import InputError
from vecmory_mcp.langgraph import addresses, matching
from vecmory_mcp.langgraph.catalogue import Catalogue
from vecmory_mcp.store import items
from vecmory_mcp.store.items import Namespace, Row
from vecmory_mcp.store.store import Store


class Reader:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._catalogue: Catalogue | None = None

    def get(self, store: Store, op: GetOp) -> Item | None:
        namespace, key = addresses.checked(op.namespace, op.key)
        row = store.items.get(items.id_of(namespace, key))
        if not (row and row.is_live(clock.now())):
            return None
        if op.refresh_ttl:
            _prolong(store, [row])
        return Item(**_fields(row))

    def search(self, store: Store, op: SearchOp) -> list[SearchItem]:
        end = _end_of_page(op)
        prefix = addresses.checked_namespace(op.namespace_prefix)
        passes = matching.filter_test(op.filter) if op.filter else None
        wanted = (
            (row, score)
            for row, score in self._in_order(store, prefix, op.query)
            if passes is None or passes(row.content.value)
        )
        page = list(islice(wanted, min(op.offset, end), end))
        if op.refresh_ttl:
            _prolong(store, [row for row, _ in page])
        return [SearchItem(**_fields(row), score=score) for row, score in page]

    def namespaces(self, store: Store, op: ListNamespacesOp) -> list[Namespace]:
        end = _end_of_page(op)
        conditions = op.match_conditions or ()
        if any(condition.match_type not in ("prefix", "suffix") for condition in conditions):
            raise InputError("a condition on namespaces must be of the type prefix or suffix")
        for condition in conditions:
            addresses.checked_namespace(condition.path)
        if not (op.max_depth is None or _is_count(op.max_depth)):
            raise InputError("`max_depth` must be a whole number, and not negative")
        found = {
            namespace[: op.max_depth]
            for namespace in self._caught_up(store).namespaces()
            if all(matching.meets(namespace, condition) for condition in conditions)
        }
        return sorted(found)[op.offset : end]

    def _in_order(
        self, store: Store, prefix: Namespace, query: str | None
    ) -> Iterable[tuple[Row, float | None]]:
        if not query:
            return ((row, None) for row in self._caught_up(store).listed(prefix))
        if not isinstance(query, str):
            raise InputError("a query must be a string")
        limits.check("the query", len(query), limits.QUERY)
        embedder = self._model.embedder(download=True)
        [vector] = embedder.embed([query])
        return self._caught_up(store).ranked(prefix, embedder, vector)

    def _caught_up(self, store: Store) -> Catalogue:
        with store.snapshot():
            if not (self._catalogue and self._catalogue.is_of(store)):
                self._catalogue = Catalogue(store)
            self._catalogue.catch_up(clock.now())
        return self._catalogue


def _end_of_page(op: SearchOp | ListNamespacesOp) -> int:
    if not (_is_count(op.limit) and _is_count(op.offset)):
        raise InputError("`limit` and `offset` must be whole numbers, and not negative")
    return min(op.offset + op.limit, sys.maxsize)


def _is_count(number: object) -> bool:
    return isinstance(number, int) and number >= 0


def _prolong(store: Store, rows: list[Row]) -> None:
    if mortal := [row for row in rows if row.expires]:
        store.items.prolong(mortal)


def _fields(row: Row) -> dict[str, Any]:
    content = row.copy_of_content()
    return {
        "namespace": row.namespace,
        "key": row.key,
        "value": content.value,
        "created_at": datetime.fromisoformat(content.created_at),
        "updated_at": datetime.fromisoformat(content.updated_at),
    }
