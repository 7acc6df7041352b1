"""The tables that say what holds now. Each operation overwrites its part of them."""

from dataclasses import replace

from vecmory_mcp.errors import InputError
from vecmory_mcp.store.database import Database
from vecmory_mcp.store.keywords import Keywords
from vecmory_mcp.store.operations import (
    TEXT_FIELDS,
    Added,
    Changed,
    Field,
    Linked,
    Muted,
    Operation,
    Purged,
    Said,
    Text,
    Unlinked,
    Unmuted,
    Unsaid,
)
from vecmory_mcp.store.texts import Texts
from vecmory_mcp.store.vectors import Vectors

_PUT_MEMORY = f"""
    REPLACE INTO memories (
        n, id, text, kind, source, state, created_at, family, ref, expires, branch, sharing, author,
        {", ".join(TEXT_FIELDS)})
    VALUES (:n, :memory, :text, :kind, :source, :state, :created_at, :family, :ref, :expires,
            :branch, :sharing, :author, :{", :".join(TEXT_FIELDS)})"""
_NUMBERS = """SELECT (SELECT n FROM memories WHERE id = ?),
                     (SELECT coalesce(max(n), 0) FROM memories)"""
_LINK_TIME = "SELECT at FROM links WHERE memory = ? AND relation = ? AND target = ?"
_UNLINK = "DELETE FROM links WHERE memory = ? AND relation = ? AND target = ?"


class View:
    def __init__(self, db: Database, texts: Texts, keywords: Keywords, vectors: Vectors) -> None:
        self._db = db
        self._texts = texts
        self._keywords = keywords
        self._vectors = vectors

    def has(self, memory: str) -> bool:
        return self._number(memory) is not None

    def is_purged(self, memory: str) -> bool:
        return self.value(memory, "state") == "purged"

    def value(self, memory: str, field: Field | str) -> Text | str | None:
        """As it is stored: "superseded" and "expired" are not, as they follow from the rest."""
        value = self._db.value(f"SELECT {field} FROM memories WHERE id = ?", memory)
        if value is not None and field in (*TEXT_FIELDS, "text"):
            return self._texts.by_number(value)
        return None if value is None else str(value)

    def completed(self, operation: Operation) -> Operation | None:
        """A new operation with what it replaces filled in, or None if it would change nothing."""
        memory = operation.memory
        state = self.value(memory, "state")
        if isinstance(operation, Added):
            if state:
                raise InputError(f"there already is a memory {memory}")
            return operation
        if state is None:
            raise InputError(f"there is no memory {memory}")
        match operation:
            case Linked(_, relation, target):
                is_there = self._db.value(_LINK_TIME, memory, relation, target)
                return None if is_there else operation
            case Unlinked(_, relation, target):
                at = self._db.value(_LINK_TIME, memory, relation, target)
                return replace(operation, at=at) if at else None
            case Unsaid(_, occasion):
                return operation if self._is_said(memory, occasion) else None
            case Unmuted(_, text):
                return operation if self._is_muted(memory, text) else None
            case _ if state == "purged":  # it takes no new words, and never comes back
                return None
            case Changed(_, field, value):
                former = self.value(memory, field)
                return None if former == value else replace(operation, former=former)
            case Said(_, occasion, text):
                adds_words = text.body is not None and self._is_wordless(memory, occasion)
                return None if self._is_said(memory, occasion) and not adds_words else operation
            case Muted(_, text):
                return None if self._is_muted(memory, text) else operation
            case _:
                return operation

    def show(self, operation: Operation) -> None:
        """Its texts must be stored already."""
        run = self._db.run
        match operation:
            case Added():
                self._add(operation)
            case Changed(memory, field, value):
                run(f"UPDATE memories SET {field} = ? WHERE id = ?", self._stored(value), memory)
            case Linked(memory, relation, target, at):
                run("REPLACE INTO links VALUES (?, ?, ?, ?)", memory, relation, target, at)
            case Unlinked(memory, relation, target):
                run(_UNLINK, memory, relation, target)
            case Said(memory, occasion, text) if self._would_lose_words(memory, occasion, text):
                pass
            case Said(memory, occasion, text, source, at):
                sql = "REPLACE INTO sayings VALUES (?, ?, ?, ?, ?)"
                run(sql, memory, occasion, self._stored(text), source, at)
            case Unsaid(memory, occasion):
                run("DELETE FROM sayings WHERE memory = ? AND occasion = ?", memory, occasion)
            case Muted(memory, text):
                run("REPLACE INTO dismissals VALUES (?, ?)", memory, self._stored(text))
            case Unmuted(memory, text):
                sql = "DELETE FROM dismissals WHERE memory = ? AND text = ?"
                run(sql, memory, self._stored(text))
            case Purged(memory, echoes):
                run("UPDATE memories SET state = 'purged' WHERE id = ?", memory)
                self._texts.erase_all_of(memory)
                self._vectors.erase(memory)
                for echo in echoes:
                    self._texts.put(replace(echo, body=None))

    def drop_supersessions(self) -> None:
        self._db.run("DELETE FROM links WHERE relation = 'supersedes'")

    def _add(self, added: Added) -> None:
        [(known, last)] = self._db.rows(_NUMBERS, added.memory)
        number = known or last + 1
        row = {name: value and self._stored(value) for name, value in vars(added).items()}
        self._db.rows(_PUT_MEMORY, n=number, **row)
        if not known and added.text.body is not None:
            self._keywords.add(number, added.text.body, added.ref)

    def _number(self, memory: str) -> int | None:
        number: int | None = self._db.value("SELECT n FROM memories WHERE id = ?", memory)
        return number

    def _is_said(self, memory: str, occasion: str) -> bool:
        sql = "SELECT 1 FROM sayings WHERE memory = ? AND occasion = ?"
        return bool(self._db.value(sql, memory, occasion))

    def _is_wordless(self, memory: str, occasion: str) -> bool:
        sql = "SELECT 1 FROM sayings WHERE memory = ? AND occasion = ? AND text = ?"
        return bool(self._db.value(sql, memory, occasion, self._stored(Text.wordless(memory))))

    def _would_lose_words(self, memory: str, occasion: str, text: Text) -> bool:
        """A saying of this person's can come back from the team, which has it without words."""
        is_wordless = text.body is None and text == Text.wordless(memory)
        return is_wordless and self._is_said(memory, occasion)

    def _is_muted(self, memory: str, text: Text) -> bool:
        sql = "SELECT 1 FROM dismissals WHERE memory = ? AND text = ?"
        return bool(self._db.value(sql, memory, self._stored(text)))

    def _stored(self, value: object) -> object:
        return self._texts.number(value) if isinstance(value, Text) else value
