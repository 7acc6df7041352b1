"""The words that the activity file quotes, and erasing some of them while the rest goes on."""

import hashlib
import json
from collections.abc import Callable, Collection
from typing import Literal

from vecmory_mcp.store import dead_ends, failed_calls, firings, state, work
from vecmory_mcp.store.database import Database
from vecmory_mcp.store.rows import Row

Kind = Literal["prompt", "lesson", "notice", "other"]
"""What is quoted. A lesson is a postponed one, which will be a memory of its own."""
IsDoomed = Callable[[str, Kind], bool]

_SET_OFF_BY_A_PROMPT = ("injection", "repeat")


def digest(quote: str, kind: Kind) -> str:
    """Names a quote in a record that may hold no words."""
    return hashlib.sha256(f"{kind} {quote}".encode(errors="replace")).hexdigest()[:32]


def find(db: Database, is_doomed: IsDoomed) -> set[str]:
    """The digests of the quotes that `erase` would take for their words."""
    found = set()

    def note(quote: str, kind: Kind) -> bool:
        if is_doomed(quote, kind):
            found.add(digest(quote, kind))
        return False

    erase(db, (), note)
    return found


def erase(db: Database, ids: Collection[str], is_doomed: IsDoomed) -> None:
    """Erase the doomed quotes, and what was noted about these memories. It writes nothing else."""
    _erase_in_acts(db, set(ids), is_doomed)
    _erase_in_postponed(db, is_doomed)
    dead_ends.erase(db, ids, is_doomed)
    for table in state.TABLES:
        _erase_in_rows(db, table, ids, is_doomed)
    firings.erase(db, ids, lambda file: is_doomed(file, "other"))
    work.erase(db, lambda text: is_doomed(text, "other"))
    failed_calls.erase(db, ids, lambda text: is_doomed(text, "other"))
    for notice in db.column("SELECT text FROM notices"):
        if any(id in notice for id in ids) or is_doomed(notice, "notice"):
            db.run("DELETE FROM notices WHERE text = ?", notice)


def _erase_in_acts(db: Database, ids: set[str], is_doomed: IsDoomed) -> None:
    sql = "SELECT id, kind, memories, cause, sentences FROM acts WHERE cause != ''"
    for id, act_kind, memories, cause, sentences in db.rows(sql):
        spoke, before = set(json.loads(memories)), json.loads(sentences)
        after = {
            memory: "" if memory in ids or is_doomed(sentence, "other") else sentence
            for memory, sentence in before.items()
        }
        kind: Kind = "prompt" if act_kind in _SET_OFF_BY_A_PROMPT else "other"
        if before:
            kept = next(filter(None, after.values()), "")
        else:
            kept = "" if (spoke and spoke <= ids) or is_doomed(cause, kind) else cause
        if (kept, after) != (cause, before):
            sql = "UPDATE acts SET cause = ?, sentences = ? WHERE id = ?"
            db.run(sql, kept, json.dumps(after), id)


def _erase_in_rows(
    db: Database, table: type[Row], ids: Collection[str], is_doomed: IsDoomed
) -> None:
    """Only the column is cleared, unless it is part of the key."""
    is_that_row = " AND ".join(f"{name} = ?" for name in table.key)
    for column in table.quotes:
        sql = f"SELECT {column}, {', '.join(table.key)} FROM {table.table} WHERE {column} != ''"
        for quote, *key in db.rows(sql):
            if any(id in quote or id in key for id in ids) or is_doomed(quote, "other"):
                clearing = f"UPDATE {table.table} SET {column} = NULL"
                change = f"DELETE FROM {table.table}" if column in table.key else clearing
                db.run(f"{change} WHERE {is_that_row}", *key)


def _erase_in_postponed(db: Database, is_doomed: IsDoomed) -> None:
    for occasion, lessons in db.rows("SELECT occasion, lessons FROM postponed"):
        before = json.loads(lessons)
        after = before | {"rules": [r for r in before["rules"] if not is_doomed(r, "lesson")]}
        for name in ("complaint", "echo"):
            if before.get(name) and is_doomed(before[name], "lesson"):
                after[name] = None
        if after != before:
            sql = "UPDATE postponed SET lessons = ? WHERE occasion = ?"
            db.run(sql, json.dumps(after), occasion)
