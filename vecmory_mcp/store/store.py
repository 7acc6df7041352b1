"""One scope's memories, in one SQLite file."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from vecmory_mcp import clock, home
from vecmory_mcp.errors import DamagedError, LockedError
from vecmory_mcp.records import Actor, Draft, Scope, is_item, new_id
from vecmory_mcp.store.database import PATIENCE, Database
from vecmory_mcp.store.keywords import Keywords
from vecmory_mcp.store.links import Links
from vecmory_mcp.store.memories import Memories
from vecmory_mcp.store.meta import Meta
from vecmory_mcp.store.migrations import MIGRATIONS
from vecmory_mcp.store.numbering import Numbering
from vecmory_mcp.store.places import Places
from vecmory_mcp.store.record_reader import RecordReader
from vecmory_mcp.store.sayings import Sayings
from vecmory_mcp.store.vectors import Vectors

# Most hooks only read, and have no time to import what it takes to write.
if TYPE_CHECKING:
    from vecmory_mcp.store.exchange import Exchange
    from vecmory_mcp.store.item_history import ItemHistory
    from vecmory_mcp.store.items import Items
    from vecmory_mcp.store.journal import Journal
    from vecmory_mcp.store.operation_log import OperationLog
    from vecmory_mcp.store.operations import Field, Operation, Recorded, Text, Written
    from vecmory_mcp.store.periods import Periods
    from vecmory_mcp.store.writer import Writer

FILE_NAME = "memory.db"
BACKUPS = "backups/memory-*.db"
CACHE = "cache"
_QUICKLY_MIGRATED = 20_000_000
"""Bytes, which take about a second."""


def was_created(folder: Path) -> bool:
    return (folder / FILE_NAME).exists() or _has_backups(folder)


def _has_backups(folder: Path) -> bool:
    return (folder / BACKUPS).parent.exists() and any(folder.glob(BACKUPS))


class _RehearsedError(Exception):
    pass


class Store:
    def __init__(self, path: Path, scope: Scope, patience: float = PATIENCE) -> None:
        self.scope = scope
        self.folder = path.parent
        # Starting afresh would hide the loss, and in time rotate the backups away.
        if _has_backups(self.folder) and not (path.exists() and path.stat().st_size):
            raise DamagedError(f"{path} is missing or empty; run `vecmory doctor`")
        is_live = path.name == FILE_NAME  # and no backup, which needs none of its own
        prepare = self._before_migrating if is_live else None
        self.path = path
        self._is_hurried = patience < 1
        self._db = Database(path, MIGRATIONS, patience, before_migrating=prepare)
        self.meta = Meta(self._db)
        records = RecordReader(self._db, scope)
        self.memories = Memories(self._db, records)
        self.places = Places(self._db, records, self.meta)
        self.links = Links(self._db, self.memories)
        self.sayings = Sayings(self._db)
        self.numbering = Numbering(self._db, records)
        self.keywords = Keywords(self._db, self.meta)
        self.vectors = Vectors(self._db, self.meta)

    @property
    def periods(self) -> "Periods":
        from vecmory_mcp.store.periods import Periods  # no hook needs it

        return Periods(self._db)

    def close(self) -> None:
        self._db.close()

    @property
    def cache(self) -> Path:
        """The folder of this store's vector files, which is safe to delete."""
        return self.folder / CACHE

    @cached_property
    def journal(self) -> "Journal":
        from vecmory_mcp.store.journal import Journal

        return Journal(self._db)

    @cached_property
    def exchange(self) -> "Exchange":
        from vecmory_mcp.store.exchange import Exchange

        return Exchange(self._db, self.meta)

    @cached_property
    def items(self) -> "Items":
        from vecmory_mcp.store.items import Items

        return Items(self._db)

    @cached_property
    def item_history(self) -> "ItemHistory":
        from vecmory_mcp.store.item_history import ItemHistory

        return ItemHistory(self._db, self.meta)

    @property
    def operations(self) -> "OperationLog":
        return self._writer.log

    def apply(
        self,
        action: str,
        actor: Actor,
        operations: "Iterable[Operation]",
        *,
        undoes: tuple[str, ...] = (),
    ) -> "Written":
        """Apply operations as one journal entry: all of them, or none.

        They are drawn one by one inside the transaction. So a generator decides on what no other
        process can change, and sees the effect of all that it has yielded.
        """
        from vecmory_mcp.store.operations import Heading

        with self._db.transaction():
            heading = Heading(new_id(), clock.now(), action, actor, undoes)
            return self._writer.write(heading, operations)

    def apply_together(
        self, actor: Actor, entries: "Iterable[tuple[str, Iterable[Operation]]]"
    ) -> "list[Written]":
        """Several entries, each an action with its operations: all of them, or none."""
        with self._db.transaction():
            return [self.apply(action, actor, operations) for action, operations in entries]

    def receive(self, records: "Iterable[Recorded]") -> set[str]:
        """Apply another replica's operations, in any order and any number of times."""
        with self._db.transaction():
            return self._writer.receive(records)

    def has(self, id: str) -> bool:
        """Whether it has this memory or item, in any state."""
        return bool(self.items.get(id)) if is_item(id) else self._writer.view.has(id)

    def holds(self, memory: str, field: "Field", value: "Text | str | None") -> bool:
        """Whether a field was last set to this value."""
        return self._writer.view.value(memory, field) == value

    def erase(self, ids: Sequence[str], actor: Actor, *, with_echoes: bool = True) -> None:
        """Destroy these memories' text. Their ids, refs and digests stay as tombstones."""
        from vecmory_mcp.store.operations import Purged

        echoes = self._writer.texts.echoes_of
        purges = (Purged(id, echoes(id) if with_echoes else ()) for id in ids if self.has(id))
        self.apply("purge", actor, purges)
        self._db.scrub()

    def snapshot(self) -> AbstractContextManager[None]:
        """Within it, reads do not see what other processes write."""
        return self._db.transaction(writing=False)

    def exclusively(self) -> AbstractContextManager[None]:
        """All that is written within it, or none."""
        return self._db.transaction()

    def waiting_at_most(self, seconds: float) -> AbstractContextManager[None]:
        return self._db.waiting_at_most(seconds)

    def is_replaced(self) -> bool:
        return self._db.is_replaced()

    def state(self) -> object:
        """Differs whenever the data may."""
        return self._db.state()

    def check(self) -> None:
        self._db.check()

    def copy_to(self, path: Path) -> None:
        self._db.copy_to(path)

    def rehearse_write(self) -> None:
        """Store a memory and take it back, and then commit something, to prove that both work."""
        from vecmory_mcp.store.operations import add

        def rehearsal() -> "Iterator[Operation]":
            yield add(Draft("A rehearsal."), "agent")
            raise _RehearsedError

        with suppress(_RehearsedError):
            self.apply("rehearse", Actor("agent", "cli"), rehearsal())
        self.meta.put("checked", clock.now())

    @cached_property
    def _writer(self) -> "Writer":
        from vecmory_mcp.store.writer import Writer

        return Writer(self._db, self)

    def _before_migrating(self, db: Database, version: int) -> None:
        """Back up: that is the one file from which an earlier release could go on."""
        # A hook that ran out of time would be killed, and so would each one after it.
        if self._is_hurried and self.path.stat().st_size > _QUICKLY_MIGRATED:
            raise LockedError(
                f"{self.path} has an older format, and is too large to upgrade in passing; "
                "run `vecmory doctor`"
            )
        db.check()
        path = self.folder / "backups" / f"memory-format-{version}.db"
        with home.replacing(path, like=Path(BACKUPS).name) as draft:
            db.copy_to(draft)
