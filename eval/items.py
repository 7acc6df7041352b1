"""`VecmoryStore` beside LangGraph's own `SqliteStore`: the same items, the same model, one run."""

import itertools
import os
import sqlite3
import statistics
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path

from langgraph.store.base import BaseStore, PutOp, SearchItem
from langgraph.store.sqlite import SqliteStore

from eval import figures, scratch
from eval.corpus import corpora
from eval.timing import Texts, in_turns, ratio
from vecmory_mcp.embedding.embedder import Embedder
from vecmory_mcp.embedding.model import Model
from vecmory_mcp.langgraph import VecmoryStore

_STORED = 10_000
_TIMED = 100
_OPENINGS = 7
_NAMESPACES = 100
_PRIORITIES = 10
_BATCH = 500
_SAME_SCORE = 1e-4
_OURS, _THEIRS = "vecmory", "SqliteStore"
_NO_EXTENSIONS = (
    "SqliteStore was not measured: it needs sqlite-vec, and this Python cannot load SQLite "
    "extensions. Run the suite on one that can, such as Debian's, Homebrew's or uv's."
)

Opener = Callable[[], AbstractContextManager[BaseStore]]


def run(options: Namespace) -> None:
    texts = Texts.of(list(corpora(options)))
    lines = [line["text"] for line in texts.memories]
    queries = texts.queries[:_TIMED]
    size = min(_STORED, len(lines) - len(queries))
    stored, fresh = lines[:size], lines[size : size + len(queries)]
    with scratch.home(options.model):
        openers = _openers(scratch.project())
        with scratch.cached_vectors():
            for opener in openers.values():
                _fill(opener, stored)
        with ExitStack() as stack:
            stores = {name: stack.enter_context(opener()) for name, opener in openers.items()}
            rows = [*_searches(stores, queries), *_gets_and_puts(stores, size, fresh, queries)]
        rows.append(_first_search(openers, queries[:_OPENINGS]))
    header = ["median ms", _OURS, _THEIRS, "times as quick", "same ten hits"]
    figures.table(f"At {size:,} items", header, rows)
    if _THEIRS not in openers:
        print(f"\n{_NO_EXTENSIONS}")


def _openers(folder: Path) -> dict[str, Opener]:
    openers = {_OURS: partial(VecmoryStore.open, folder, index=["text"])}
    if hasattr(sqlite3.Connection, "enable_load_extension"):
        openers[_THEIRS] = partial(_sqlite_store, folder / "items.db")
    return openers


@contextmanager
def _sqlite_store(path: Path) -> Iterator[SqliteStore]:
    """Loads the model anew at each opening, as ours does."""
    embedder = _embedder()
    index = {
        "dims": len(embedder.embed(["size"])[0]),
        "embed": lambda texts: embedder.embed(texts).tolist(),
        "text_fields": ["text"],
    }
    with SqliteStore.from_conn_string(str(path), index=index) as store:
        store.setup()
        yield store


def _embedder() -> Embedder:
    return Model(Path(os.environ["VECMORY_HOME"])).embedder(download=False)


def _namespace(number: int) -> tuple[str, ...]:
    return ("users", f"user{number % _NAMESPACES:02}")


def _item(number: int, text: str) -> PutOp:
    value = {"text": text, "priority": number // _NAMESPACES % _PRIORITIES}
    return PutOp(_namespace(number), str(number), value)


def _fill(opener: Opener, texts: Sequence[str]) -> None:
    puts = [_item(number, text) for number, text in enumerate(texts)]
    with opener() as store:
        for first in range(0, len(puts), _BATCH):
            store.batch(puts[first : first + _BATCH])


def _search(store: BaseStore, query: str) -> list[SearchItem]:
    return store.search(("users",), query=query)


def _filtered(store: BaseStore, query: str) -> list[SearchItem]:
    return store.search(("users",), query=query, filter={"priority": 0})


def _in_one_namespace(store: BaseStore, query: str) -> list[SearchItem]:
    return store.search(_namespace(len(query)), query=query)


def _searches(stores: dict[str, BaseStore], queries: Sequence[str]) -> Iterator[list[str]]:
    searches = {
        "search by meaning": _search,
        f"with a filter that 1 in {_PRIORITIES} passes": _filtered,
        f"in one of {_NAMESPACES} namespaces": _in_one_namespace,
    }
    for title, search in searches.items():
        calls = {name: partial(search, store) for name, store in stores.items()}
        yield _row(title, in_turns(calls, queries), _agreement(calls, queries))
    embedder = _embedder()
    embedding = dict.fromkeys(stores, lambda query: embedder.embed([query]))
    yield _row("embedding the query alone", in_turns(embedding, queries))


def _gets_and_puts(
    stores: dict[str, BaseStore], size: int, fresh: Sequence[str], queries: Sequence[str]
) -> Iterator[list[str]]:
    puts = {name: [] for name in stores}
    searches = {name: [] for name in stores}
    for number, text, query in zip(itertools.count(size), fresh, queries):
        for name, store in stores.items():
            puts[name].append(_milliseconds(store.batch, [_item(number, text)]))
            searches[name].append(_milliseconds(_search, store, query))
    calls = {name: partial(_search, store) for name, store in stores.items()}
    yield _row("search right after a put", searches, _agreement(calls, fresh))
    yield _row("put", puts)

    def get(store: BaseStore, key: str) -> None:
        if store.get(_namespace(int(key)), key) is None:
            raise SystemExit(f"{type(store).__name__} lost item {key}")

    keys = [str(number) for number in range(0, size, max(1, size // _TIMED - 1))]
    yield _row("get", in_turns({name: partial(get, store) for name, store in stores.items()}, keys))


def _first_search(openers: dict[str, Opener], queries: Sequence[str]) -> list[str]:
    def open_and_search(opener: Opener, query: str) -> None:
        with opener() as store:
            _search(store, query)

    calls = {name: partial(open_and_search, opener) for name, opener in openers.items()}
    return _row("open, load the model, search and close", in_turns(calls, queries))


def _milliseconds(call: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    call(*arguments)
    return (time.perf_counter() - start) * 1000


def _agreement(calls: dict[str, Callable[[str], list[SearchItem]]], queries: Sequence[str]) -> str:
    if _THEIRS not in calls:
        return "-"
    same = [_same_hits(calls[_OURS](query), calls[_THEIRS](query)) for query in queries]
    return f"{sum(same)}/{len(same)}"


def _same_hits(ours: list[SearchItem], theirs: list[SearchItem]) -> bool:
    """The same keys in the same order, except that ties may fall either way."""
    return len(ours) == len(theirs) and all(
        one.key == other.key or abs(one.score - other.score) < _SAME_SCORE
        for one, other in zip(ours, theirs, strict=True)
    )


def _row(title: str, times: dict[str, list[float]], agreement: str = "-") -> list[str]:
    ours = statistics.median(times[_OURS])
    if _THEIRS not in times:
        return [title, f"{ours:.2f}", "-", "-", agreement]
    theirs = statistics.median(times[_THEIRS])
    return [title, f"{ours:.2f}", f"{theirs:.2f}", ratio(theirs, ours), agreement]
