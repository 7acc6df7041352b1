"""For the tests that ask: a real PostgreSQL with pgvector on loopback, or a team on git."""

import importlib.util
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

from tests.hosts.outside import HANG, program
from tests.team.clones import Team

# Taken now, as a test's own temporary folder is closed to other users.
_SHARED_TEMP = tempfile.gettempdir()
_SETTINGS = """
listen_addresses = '127.0.0.1'
port = {port}
unix_socket_directories = ''
fsync = off
shared_buffers = 32MB
"""
_LOGINS = """
host all postgres 127.0.0.1/32 trust
host all all 127.0.0.1/32 scram-sha-256
"""


class Server:
    """Its superuser, postgres, needs no password. Every other role does."""

    def __init__(self, programs, folder):
        self._programs = programs
        self._folder = folder
        self.data = folder / "data"
        self._account = {}
        if os.name != "nt" and os.geteuid() == 0:  # PostgreSQL will not run as root
            shutil.chown(folder, "nobody")
            self._account = {"user": "nobody", "extra_groups": []}
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._run("initdb", "-Upostgres", "--auth=reject", "-EUTF8", "--no-locale", "--no-sync")
        with (self.data / "postgresql.conf").open("a", encoding="utf-8") as settings:
            settings.write(_SETTINGS.format(port=self.port))
        (self.data / "pg_hba.conf").write_text(_LOGINS, encoding="utf-8")

    def url(self):
        """The superuser's address of a new, empty database."""
        name = f"test_{uuid.uuid4().hex}"
        address = f"postgresql://postgres@127.0.0.1:{self.port}"
        self.execute(f"{address}/postgres", f"CREATE DATABASE {name}")
        return f"{address}/{name}"

    def execute(self, url, statement, parameters=None):
        import psycopg

        with psycopg.connect(url, autocommit=True) as connection:
            cursor = connection.execute(statement, parameters)
            return cursor.fetchall() if cursor.description else None

    @property
    def is_running(self):
        return (self.data / "postmaster.pid").exists()

    def start(self):
        if not self.is_running:
            self._run("pg_ctl", "start", "--wait", "--log", self._folder / "server.log")

    def stop(self, mode="fast"):
        """The mode "immediate" is a crash."""
        if self.is_running:
            self._run("pg_ctl", "stop", "--wait", "--mode", mode)

    def _run(self, name, *arguments):
        subprocess.run(
            [self._programs / name, "-D", self.data, *arguments],
            cwd=self._folder,
            stdout=subprocess.DEVNULL,
            check=True,
            timeout=HANG,
            **self._account,
        )


@pytest.fixture(scope="session")
def postgres_server():
    programs = program("pg_ctl").resolve().parent
    program(str(programs / "postgres"))  # a client's package has pg_ctl, but no server
    give_up = pytest.fail if os.environ.get("REQUIRE_ALL_TESTS") else pytest.skip
    if not importlib.util.find_spec("psycopg"):
        give_up("psycopg is missing")
    with tempfile.TemporaryDirectory(prefix="vecmory-postgres-", dir=_SHARED_TEMP) as folder:
        server = Server(programs, Path(folder))
        try:
            server.start()
            offered = "SELECT name FROM pg_available_extensions WHERE name = 'vector'"
            if not server.execute(server.url(), offered):
                give_up("pgvector is missing")
            yield server
        finally:
            server.stop("immediate")


@pytest.fixture
def postgres(postgres_server):
    """Running, even if the last test stopped it."""
    postgres_server.start()
    return postgres_server


@pytest.fixture
def team(tmp_path):
    with Team(tmp_path) as team:
        yield team


@pytest.fixture
def ana(team):
    return team.person("ana")


@pytest.fixture
def bo(team):
    return team.person("bo")
