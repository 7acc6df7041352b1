"""Transactions on PostgreSQL that end in time, and faults that name their cause."""

import math
import re
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from vecmory_mcp import render
from vecmory_mcp.team.transport import TeamError

# For this transaction alone, which also suits a connection pooler. The server's own limits free
# the locks of a laptop that went to sleep. Hosts differ in where they put pgvector.
_SET_UP = """
SELECT set_config('statement_timeout', %(limit)s, true),
       set_config('idle_in_transaction_session_timeout', %(limit)s, true),
       set_config('search_path', concat_ws(', ', 'pg_catalog', (
           SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'
       ), 'pg_temp'), true),
       quote_ident(current_user), quote_ident(current_database()),
       (SELECT extnamespace::regnamespace::text FROM pg_extension
        WHERE extname = 'vector' AND NOT has_schema_privilege(extnamespace, 'USAGE'))
"""
_BAD_URL = (
    "The PostgreSQL address cannot be read. Write it as postgresql://USER@HOST:PORT/DATABASE, "
    "with any @, / or % in a name or password percent-encoded."
)
# Hosts hand out addresses with these, which are for Prisma and the like. libpq refuses them.
_FOR_OTHER_CLIENTS = (
    "pgbouncer",
    "connection_limit",
    "pool_timeout",
    "socket_timeout",
    "statement_cache_size",
    "schema",
    "supa",
)
_TO_WRITE = {
    "projects": "SELECT, INSERT, UPDATE",
    "contents": "SELECT, INSERT, DELETE",
    "cards": "SELECT, INSERT, UPDATE, DELETE",
}
_TOO_SLOW = "The PostgreSQL server did not answer in time."
# libpq gives no code for a failure to connect, only words.
_REFUSALS = (
    (("password", "authentication", "pg_hba", 'role "'), "PostgreSQL refused the login"),
    (('database "',), "The PostgreSQL database is missing, or closed to this role"),
    (("SSL", "certificate"), "No TLS connection to PostgreSQL could be made"),
)


class Connection:
    """Made when first needed, and again after a fault."""

    def __init__(self, url: str) -> None:
        self._options = _parsed(url)
        self._open: psycopg.Connection | None = None

    @contextmanager
    def transaction(self, deadline: float) -> Iterator[psycopg.Cursor]:
        """The deadline is on the monotonic clock."""
        connection = self._connected(deadline)
        seconds = max(deadline - time.monotonic(), 0.001)
        role, database, closed_schema = "", "", None
        try:
            with _cut_after(connection, seconds), connection.transaction():
                sql = connection.execute(_SET_UP, {"limit": f"{math.ceil(seconds * 1000)}ms"})
                [(*_, role, database, closed_schema)] = sql
                yield sql
        except psycopg.Error as error:
            self.close()
            if time.monotonic() >= deadline:
                raise TeamError(_TOO_SLOW) from None
            if grant := _missing_grant(error, database, closed_schema):
                # Only the first to join creates anything, and a member should not be the one.
                first = "Let the database's owner join first, or have"
                raise TeamError(
                    f"This PostgreSQL role lacks a privilege: {self._detail(error)}. "
                    f"{first if grant.startswith('CREATE') else 'Have'} an administrator run: "
                    f"GRANT {grant} TO {role};"
                ) from None
            raise self._fault(error) from None

    def close(self) -> None:
        if self._open:
            self._open.close()
            self._open = None

    def _connected(self, deadline: float) -> psycopg.Connection:
        if self._open and not self._open.closed:
            return self._open
        ours: dict[str, Any] = {
            "connect_timeout": max(math.ceil(deadline - time.monotonic()), 1),
            "client_encoding": "UTF8",
            "fallback_application_name": "vecmory",
        }
        try:
            self._open = psycopg.connect(
                autocommit=True, prepare_threshold=None, **(self._options | ours)
            )
        except (psycopg.Error, UnicodeError) as error:
            raise TeamError(f"{_refusal(str(error))}: {self._detail(error)}") from None
        # A push reads what the last holder of its lock wrote, whatever the server's default.
        self._open.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        return self._open

    def _fault(self, error: psycopg.Error) -> TeamError:
        detail = self._detail(error)
        match error:
            case errors.InsufficientPrivilege() if "extension" in detail:
                return TeamError(
                    "The database lacks the pgvector extension, and this role may not add it. "
                    "Have a superuser run there: CREATE EXTENSION vector;"
                )
            case errors.InsufficientPrivilege():
                return TeamError(f"This PostgreSQL role lacks a privilege: {detail}")
            case errors.UndefinedTable() | errors.InvalidSchemaName():
                return TeamError("The database has no vecmory tables. Run `vecmory team join`.")
            case errors.QueryCanceled():
                return TeamError(_TOO_SLOW)
            case psycopg.OperationalError(sqlstate=None):
                return TeamError(f"The PostgreSQL server broke off: {detail}")
        return TeamError(f"PostgreSQL refused a request: {detail}")

    def _detail(self, error: Exception) -> str:
        """Only the first line, as the others may quote a memory."""
        line = str(error).strip().partition("\n")[0].removeprefix("connection failed: ")
        for name in ("password", "sslpassword"):
            if secret := self._options.get(name):
                line = line.replace(secret, "***")
        return render.one_line(line, 300)


def _missing_grant(error: psycopg.Error, database: str, closed_schema: str | None) -> str | None:
    """`closed_schema` is pgvector's, if the role may not use it. Its type then seems absent."""
    if closed_schema and isinstance(error, errors.UndefinedObject | errors.UndefinedFunction):
        return f"USAGE ON SCHEMA {closed_schema}"
    denied = re.match(r"permission denied for (\w+) (\S+)", str(error))
    match denied.groups() if denied else None:
        case ("database", _):
            return f"CREATE ON DATABASE {database}"
        case ("schema", name):
            return f"USAGE ON SCHEMA {name}"
        case ("function", name):
            return f"EXECUTE ON FUNCTION vecmory.{name}"
        case ("table", name):
            return f"{_TO_WRITE.get(name, 'SELECT')} ON vecmory.{name}"
    return None


def _parsed(url: str) -> dict[str, Any]:
    query = re.search(r"\?([^@]*)$", url)
    if query:
        given = query[1].split("&")
        kept = [each for each in given if each.partition("=")[0] not in ("", *_FOR_OTHER_CLIENTS)]
        url = f"{url[: query.start()]}?{'&'.join(kept)}"
    try:
        options = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError) as error:
        unknown = re.search(r'invalid URI query parameter: "(\w+)"', str(error))
        if query and unknown and f"{unknown[1]}=" in query[1]:
            raise TeamError(
                f"PostgreSQL has no option `{unknown[1]}`. Take it out of the address."
            ) from None
        raise TeamError(_BAD_URL) from None  # libpq's message quotes the address
    # An unescaped @ or / spills a password into these, which messages do name.
    if any("@" in str(options.get(name, "")) for name in ("host", "port", "dbname")):
        raise TeamError(_BAD_URL)
    if str(options.get("port", "")).strip("0123456789,"):
        raise TeamError(_BAD_URL)
    return options


def _refusal(message: str) -> str:
    for signs, cause in _REFUSALS:
        if any(sign in message for sign in signs):
            return cause
    return "The PostgreSQL server cannot be reached"


@contextmanager
def _cut_after(connection: psycopg.Connection, seconds: float) -> Iterator[None]:
    """libpq would wait for ever on a server that has gone silent."""
    with socket.fromfd(connection.fileno(), socket.AF_INET, socket.SOCK_STREAM) as line:

        def cut() -> None:
            with suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(seconds, cut)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
