"""One scope's memories, in one SQLite file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from vecmory_mcp import clock
from vecmory_mcp.errors import DamagedError
from vecmory_mcp.records import Actor, Draft, Scope
from vecmory_mcp.store.database import PATIENCE, Database
from vecmory_mcp.store.edit import Edit
from vecmory_mcp.store.journal import Journal
from vecmory_mcp.store.keywords import Keywords
from vecmory_mcp.store.memories import Memories
from vecmory_mcp.store.meta import Meta
from vecmory_mcp.store.migrations import MIGRATIONS
from vecmory_mcp.store.vectors import Vectors

FILE_NAME = "memory.db"
BACKUPS = "backups/memory-*.db"
CACHE = "cache"

# Other memories lose a purged text where it was a wording of theirs, or a report that they were
# muted for. Whatever is or was their own text, key or guard stays.
_ERASE_ECHOES = """
    WITH purged AS (
        SELECT body, digest FROM texts WHERE n = (SELECT text FROM memories WHERE id = ?))
    UPDATE texts SET body = NULL
    WHERE n IN (
        SELECT n FROM purged JOIN texts USING (digest)
        UNION SELECT n FROM dismissals JOIN texts muted ON muted.n = dismissals.text
        WHERE instr(muted.body, (SELECT body FROM purged)))
    AND NOT EXISTS (
        SELECT 1 FROM changes WHERE memory = texts.memory AND place = 'memories' AND texts.n IN (
            json_extract(after, '$.text'), json_extract(after, '$.key'),
            json_extract(after, '$.avoid'), json_extract(after, '$.unless')))"""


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
        self.db = Database(path, MIGRATIONS, patience)
        self.meta = Meta(self.db)
        self.journal = Journal(self.db)
        self.memories = Memories(self.db, scope)
        self.keywords = Keywords(self.db, self.meta)
        self.vectors = Vectors(self.db, self.meta)

    def close(self) -> None:
        self.db.close()

    @property
    def cache(self) -> Path:
        """The folder of this store's vector files, which is safe to delete."""
        return self.folder / CACHE

    @contextmanager
    def edit(self, action: str, actor: Actor) -> Iterator[Edit]:
        """Changes and their journal entry, committed together."""
        with self.db.transaction():
            yield Edit(self.db, self.keywords, action, actor)

    def rehearse_write(self) -> None:
        """Store a memory and take it back, and then commit something, to prove that both work."""
        with suppress(_RehearsedError), self.edit("rehearse", Actor("agent", "cli")) as edit:
            edit.add(Draft("A rehearsal."))
            raise _RehearsedError
        self.meta.put("checked", clock.now())

    def erase(self, ids: Sequence[str], actor: Actor) -> None:
        """Destroy these memories' text. Their ids, refs and digests stay as tombstones."""
        with self.edit("purge", actor) as edit:
            for id in ids:
                edit.set(id, state="purged")
                self.db.run(_ERASE_ECHOES, id)
                self.db.run("UPDATE texts SET body = NULL WHERE memory = ?", id)
                self.db.run(
                    """UPDATE vectors SET vector = zeroblob(length(vector))
                       WHERE n = (SELECT n FROM memories WHERE id = ?)""",
                    id,
                )
            self.keywords.rebuild()
            self.meta.begin_epoch()
        self.db.scrub()
