"""One SQLite connection: migrated on opening, with errors that a person can act on."""

import errno
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from vecmory_mcp import home
from vecmory_mcp.errors import DamagedError, LockedError, StoreError

Migration = Callable[[sqlite3.Connection], None]

PATIENCE = 15.0
"""Seconds to wait for another writer."""
_SMALLEST_PAGE = 512
OLDEST_SQLITE = (3, 32, 0)
"""The first with `iif`, which is the newest thing that our SQL uses."""
_MISSING_EXTENSION = ("no such module: fts5", "no such function: json", "no such table: json_each")
_OTHER_PYTHON = "install vecmory with another Python, such as one that uv manages"
_IS_DISK_FULL = ContextVar("is_disk_full", default=False)


class Database:
    _rollbacks = 0

    def __init__(
        self,
        path: Path,
        migrations: Sequence[Migration],
        patience: float = PATIENCE,
        *,
        durable: bool = True,
        before_migrating: "Callable[[Database, int], None] | None" = None,
    ) -> None:
        self.path = path
        _refuse_old_sqlite()
        try:
            home.make_file(path)
            self._refuse_remains()
            self._inode = path.stat().st_ino
            self.connection = sqlite3.connect(
                _needing_no_space(path) if _IS_DISK_FULL.get() else path,
                timeout=patience,
                isolation_level=None,
                check_same_thread=False,
                uri=_IS_DISK_FULL.get(),
            )
        except OSError as error:
            raise StoreError(
                f"cannot create {path} ({error.strerror}); fix that, or set VECMORY_HOME"
            ) from error
        except sqlite3.Error as error:
            raise self.explain(error) from error
        try:
            self.run(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self.run("PRAGMA secure_delete = ON")
            if (version := self._version(migrations)) < len(migrations):
                if version and before_migrating:
                    self._prepare(before_migrating, migrations)
                self._migrate(migrations, patience)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.connection.close()

    def is_replaced(self) -> bool:
        """Whether the file was deleted or restored under this connection."""
        try:
            return self.path.stat().st_ino != self._inode
        except FileNotFoundError:
            return True

    def state(self) -> object:
        """Differs whenever the data that this connection sees may."""
        own = self.connection.total_changes, self.connection.in_transaction, self._rollbacks
        return own, self.value("PRAGMA data_version")

    def rows(self, sql: str, *values: object, **named: object) -> list[Any]:
        try:
            return self.connection.execute(sql, named or values).fetchall()
        except sqlite3.Error as error:
            raise self.explain(error) from error

    def column(self, sql: str, *values: object, **named: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *values, **named)]

    def value(self, sql: str, *values: object, **named: object) -> Any:
        rows = self.rows(sql, *values, **named)
        return rows[0][0] if rows else None

    def run(self, sql: str, *values: object) -> int:
        """Execute a statement and return how many rows it changed."""
        try:
            return self.connection.execute(sql, values).rowcount
        except sqlite3.Error as error:
            raise self.explain(error) from error

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        try:
            self.connection.executemany(sql, rows)
        except sqlite3.Error as error:
            raise self.explain(error) from error

    def append(self, sql: str, *values: object) -> int:
        """Insert one row and return its number."""
        try:
            return int(self.connection.execute(sql, values).lastrowid or 0)
        except sqlite3.Error as error:
            raise self.explain(error) from error

    @contextmanager
    def transaction(self, *, writing: bool = True) -> Iterator[None]:
        """All or nothing, over one view of the data. An inner transaction joins the outer."""
        if self.connection.in_transaction:
            yield
            return
        self.run("BEGIN IMMEDIATE" if writing else "BEGIN")
        try:
            yield
            self.run("COMMIT")
        except BaseException:
            self._rollbacks += 1
            with suppress(sqlite3.Error):
                self.connection.rollback()
            raise

    @contextmanager
    def waiting_at_most(self, seconds: float) -> Iterator[None]:
        """Have less patience with other writers for a while."""
        usual = self.value("PRAGMA busy_timeout")
        self.run(f"PRAGMA busy_timeout = {round(seconds * 1000)}")
        try:
            yield
        finally:
            with suppress(StoreError):  # closed meanwhile, as its file was replaced
                self.run(f"PRAGMA busy_timeout = {usual}")

    def check(self) -> None:
        """Read every page, and raise if any is damaged."""
        if (verdict := self.value("PRAGMA integrity_check(1)")) != "ok":
            raise self._damaged(str(verdict).splitlines()[-1])

    def copy_to(self, path: Path) -> None:
        try:
            with closing(sqlite3.connect(path)) as copy:
                self.connection.backup(copy)
        except sqlite3.Error as error:
            raise self.explain(error) from error

    def scrub(self) -> None:
        """Leave no deleted text in free pages or in the write-ahead log."""
        self.run("VACUUM")
        if self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise StoreError(f"another process is reading {self.path}; run this again to finish")

    def explain(self, error: sqlite3.Error) -> StoreError:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                return LockedError(
                    f"{self.path} is locked by another process; try again when it has finished"
                )
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                return self._damaged(str(error))
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                fault = f"cannot be written ({error}); check that the disk is not full"
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
                fault = "is read-only or out of reach; check its permissions and its folder's"
            case _ if str(error).startswith(_MISSING_EXTENSION):
                fault = f"needs a SQLite with FTS5 and JSON ({error}); {_OTHER_PYTHON}"
            case _:
                fault = f"failed ({error}); run `vecmory doctor`"
        return StoreError(f"{self.path} {fault}")

    def _refuse_remains(self) -> None:
        """SQLite takes a file that was cut to nothing for a new one, and deletes its log."""
        logged = 0
        with suppress(FileNotFoundError):  # the log first: a racing creator writes it last
            logged = self.path.with_name(f"{self.path.name}-wal").stat().st_size
        size = self.path.stat().st_size
        if size < _SMALLEST_PAGE and (size or logged):
            raise self._damaged("it is cut short")

    def _damaged(self, cause: str) -> DamagedError:
        return DamagedError(f"{self.path} is damaged ({cause}); run `vecmory doctor`")

    def _version(self, migrations: Sequence[Migration]) -> int:
        version = int(self.value("PRAGMA user_version"))
        if version > len(migrations):
            raise StoreError(
                f"{self.path} has format {version}, from a newer vecmory than this one "
                f"(format {len(migrations)}); upgrade vecmory-mcp"
            )
        return version

    def _prepare(
        self, prepare: "Callable[[Database, int], None]", migrations: Sequence[Migration]
    ) -> None:
        with self.transaction(writing=False):  # another process may be migrating meanwhile
            if (version := self._version(migrations)) < len(migrations):
                prepare(self, version)

    def _migrate(self, migrations: Sequence[Migration], patience: float) -> None:
        self._enable_wal(time.monotonic() + patience)
        with self.transaction():
            # Read again under the lock: another process may have got here first.
            for migration in migrations[self._version(migrations) :]:
                try:
                    migration(self.connection)
                except sqlite3.Error as error:
                    raise self.explain(error) from error
            self.run(f"PRAGMA user_version = {len(migrations)}")

    def _enable_wal(self, deadline: float) -> None:
        # SQLite does not wait for its lock when it changes the journal mode.
        while True:
            try:
                self.connection.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except sqlite3.Error as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise self.explain(error) from error
                time.sleep(0.01)


def is_out_of_space(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    is_full = code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
    return is_full or (error.__cause__ is not None and is_out_of_space(error.__cause__))


@contextmanager
def on_a_full_disk() -> Iterator[None]:
    """Databases that are opened meanwhile can only be read, and need no space."""
    token = _IS_DISK_FULL.set(True)
    try:
        yield
    finally:
        _IS_DISK_FULL.reset(token)


def _needing_no_space(path: Path) -> str:
    """Even a reader writes the log's index. This one keeps it in memory, given an empty file."""
    with suppress(FileExistsError):  # opening one that is in use would drop this process's locks
        path.with_name(f"{path.name}-shm").touch(0o600, exist_ok=False)
    return f"{path.absolute().as_uri()}?mode=ro&readonly_shm=1"


def _refuse_old_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        found = ".".join(map(str, sqlite3.sqlite_version_info))
        needed = ".".join(map(str, OLDEST_SQLITE))
        raise StoreError(
            f"this Python has SQLite {found}, and vecmory needs {needed} or later; {_OTHER_PYTHON}"
        )


def script(statements: str) -> Migration:
    """A migration in plain SQL, for the files that a hook creates and must create quickly."""

    def migrate(connection: sqlite3.Connection) -> None:
        for statement in statements.split(";"):
            connection.execute(statement)

    return migrate
