"""The ways in which a store can change. Each `Edit` becomes one journal entry."""

from collections.abc import Sequence

from vecmory_mcp import words
from vecmory_mcp.errors import InputError
from vecmory_mcp.records import Actor, Draft, Link, Saying, Source, new_id
from vecmory_mcp.store import journal
from vecmory_mcp.store.database import Database
from vecmory_mcp.store.keywords import Keywords

_TEXT_FIELDS = ("text", "key", "avoid", "unless")


class Edit(journal.Writer):
    def __init__(self, db: Database, keywords: Keywords, action: str, actor: Actor) -> None:
        super().__init__(db, action, actor)
        self._keywords = keywords

    def add(self, draft: Draft, source: Source | None = None) -> str:
        id = draft.id or new_id()
        number = self._db.value("SELECT coalesce(max(n), 0) + 1 FROM memories")
        row = {
            "n": number,
            "id": id,
            "kind": draft.kind,
            "source": source or self.actor.source,
            "state": draft.state,
            "created_at": draft.created_at or self.at,
            "ref": draft.ref,
            "expires": draft.expires,
            **{name: self._text(id, getattr(draft, name)) for name in _TEXT_FIELDS},
        }
        if not self.insert("memories", row):
            raise InputError(f"there already is a memory {id}")
        self._keywords.add(number, draft.text, draft.ref)
        return id

    def set(self, id: str, **values: str | None) -> None:
        """Change anything but the text: new words are a new memory that supersedes the old."""
        row = {k: self._text(id, v) if k in _TEXT_FIELDS else v for k, v in values.items()}
        self.update("memories", {"id": id}, row)

    def link(self, link: Link, at: str | None = None) -> bool:
        """Add a link, and say whether it is new."""
        if link.source == link.target:
            raise InputError(f"memory {link.source} cannot be linked to itself")
        row = {"memory": link.source, "relation": link.relation, "target": link.target}
        self._refuse_cycle(row)
        return self.insert("links", row | {"at": at or self.at})

    def say(self, id: str, saying: Saying) -> bool:
        """Note that a memory was stated, and say whether that occasion is new."""
        key = {"memory": id, "occasion": saying.occasion}
        if self.find("sayings", key):
            return False
        text = self._text(id, saying.text)
        return self.insert(
            "sayings", key | {"text": text, "source": saying.source, "at": saying.at}
        )

    def dismiss(self, id: str, trigger: str) -> None:
        self.insert("dismissals", {"memory": id, "text": self._text(id, trigger)})

    def undo(self, changes: Sequence[journal.Change]) -> None:
        """Take back one entry's changes. A memory stays while anyone else has stated it."""
        for change in reversed(changes):
            if change.table == "links" and change.after is None:
                self._refuse_cycle(change.row)
            journal.undo(self, change)
        for change in changes:
            if change.before is None and self._is_unfounded(change):
                self.set(change.memory, state="reverted")

    def _is_unfounded(self, undone: journal.Change) -> bool:
        """Whether an undone insertion was the last reason for its memory to exist."""
        return undone.table in ("memories", "sayings") and bool(
            self._db.value(
                """SELECT 1 FROM memories WHERE id = :id AND state != 'purged'
                   AND NOT EXISTS (SELECT 1 FROM sayings WHERE memory = :id)
                   AND EXISTS (SELECT 1 FROM changes WHERE memory = :id AND place = :place
                       AND +entry = (SELECT min(entry) FROM changes WHERE memory = :id))""",
                id=undone.memory,
                place=undone.table,
            )
        )

    def _refuse_cycle(self, link: journal.Row) -> None:
        # Towards the newer, where there usually is nothing, however long the history.
        if link["relation"] == "supersedes" and self._db.value(
            """WITH RECURSIVE newer(id) AS (
                   SELECT :memory UNION SELECT memory FROM newer CROSS JOIN links
                   ON relation = 'supersedes' AND target = newer.id)
               SELECT 1 FROM newer WHERE id = :target""",
            **link,
        ):
            raise InputError(
                f"{link['memory']} cannot supersede {link['target']}, which already supersedes "
                "it: that would be a cycle. Remember the old text again, or revert that change"
            )

    def _text(self, memory: str, body: str | None) -> int | None:
        if body is None:
            return None
        known = self._db.value("SELECT n FROM texts WHERE memory = ? AND body = ?", memory, body)
        return known or self._db.append(
            "INSERT INTO texts VALUES (NULL, ?, ?, ?)", memory, body, words.digest(body)
        )
