"""A command hook hands its payload to the project's running server, which has everything loaded.

    hook:    the request, as a line of JSON
    server:  READY, once nothing is in its way. Or it hangs up
    hook:    GO
    server:  the reply, as a line. Or first QUESTION and a line, for the person's model

The server does nothing before GO, and a hook that has given up never sends it. So only one of
them acts on an event, however late the server wakes.

This runs before every hook, and is most of what a person waits for. It imports nothing of ours,
and not `socket`, `pathlib`, `typing` or `contextlib`, each of which costs as much as the answer.
"""

import _socket
import json
import os
import select
import stat
import sys
import time
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

READY, GO, QUESTION = b"R", b"G", b"?"
LARGEST_REQUEST = 8 * 2**20
"""Bytes. A larger payload would hold up the server's other work."""
SECONDS_FOR_WORK = 10.0
"""Below the timeouts in hooks/, so that the person hears why."""

_SECONDS_FOR_PAYLOAD = 1.0
_SECONDS_FOR_READY = 0.3
_SECONDS_FOR_ALL_SERVERS = 0.7
_SHARED_VARIABLES = ("HOME", "XDG_DATA_HOME", "VECMORY_TEAM", "TZ")
_TELLING_NAMES = (
    "_PROJECT_DIR",
    "_SESSION_ATTENDED",
    "_PLUGIN_ROOT",
    "_PLUGIN_DATA",
    "_CONFIG_DIR",
    "COPILOT_HOME",
    "VECMORY_DISABLE",
)
"""How the variables end that bear on an answer. The others may hold keys, and are not sent."""


class Attempt:
    """What came of it. Without a reply, the hook goes on by itself."""

    def __init__(self) -> None:
        self.began = time.monotonic()
        self.received = b""
        """What was read of standard input."""
        self.fields: object = None
        self.reply: bytes | None = None
        self.has_timed_out = False
        """A server has the event, and is still at it."""
        self.was_taken = False
        """A server has begun on the event, whatever became of it."""

    def seconds_left(self) -> float:
        """Never none, which a socket would not take for a timeout."""
        return max(self.began + SECONDS_FOR_WORK - time.monotonic(), 0.001)


def attempt(ask_model: "Callable[[bytes, float], bytes]") -> Attempt:
    made = Attempt()
    try:
        if connection := _hand_over(made):
            made.was_taken = True
            try:
                _await_reply(made, connection, ask_model)
            finally:
                connection.close()
    except KeyboardInterrupt:  # it reaches the host's children too
        made.reply = b""
    except Exception:  # only speed is lost
        pass
    return made


def end_with(reply: bytes) -> None:
    """With exit code 0, even if the host has stopped listening."""
    try:
        sys.stdout.buffer.write(reply)
        sys.stdout.buffer.flush()
    finally:
        os._exit(0)


def folder() -> str:
    """Not in the data folder, whose path may be too long for a socket, and takes long to find.

    Nor is it named by a variable, as hosts give their hooks and their servers different ones.
    """
    return f"/tmp/vecmory-{os.getuid()}"


def is_private(path: str) -> bool:
    found = os.lstat(path)
    is_ours = stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid()
    return is_ours and not found.st_mode & 0o077


def identity() -> str:
    """Equal for two processes that run the same code on the same data. An upgrade changes it."""
    code = os.stat(__file__)
    data = os.environ.get("VECMORY_HOME")
    data = os.path.abspath(os.path.expanduser(data)) if data else ""
    # As digests, since a team's address may hold a password.
    variables = [digest(os.environ.get(name, "")) for name in _SHARED_VARIABLES]
    return ascii([code.st_dev, code.st_ino, code.st_mtime_ns, data, *variables])


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.endswith(_TELLING_NAMES)}


def digest(text: str) -> str:
    return f"{zlib.crc32(os.fsencode(text)):08x}"


def _sockets() -> list[str]:
    """Their names are IDENTITY-CHECKOUT-PROCESS-RANDOM, the first two as digests."""
    if sys.platform == "win32" or not is_private(folder()):
        return []
    ours = digest(identity())
    return sorted(name for name in os.listdir(folder()) if name.startswith(ours))


def _hand_over(made: Attempt) -> _socket.socket | None:
    """The connection to the server that took the event."""
    if not (sockets := _sockets()):
        return None
    fields = made.fields = _read_payload(made)
    if not isinstance(fields, dict):
        return None
    request = {"identity": identity(), "environment": environment(), "fields": fields}
    line = f"{json.dumps(request)}\n".encode()
    deadline = time.monotonic() + _SECONDS_FOR_ALL_SERVERS
    for checkout in map(digest, _likely_checkouts(fields)):
        for name in sockets:
            is_likely = name.split("-")[1] == checkout
            if is_likely and time.monotonic() < deadline and (taken := _offer(name, line)):
                return taken
    return None


def _read_payload(made: Attempt) -> object:
    """The host may never close standard input. Whatever is unusual is left to the full reader."""
    deadline = made.began + _SECONDS_FOR_PAYLOAD
    while select.select([0], [], [], max(deadline - time.monotonic(), 0))[0]:
        chunk = os.read(0, 2**20)
        made.received += chunk
        if not chunk or len(made.received) > LARGEST_REQUEST // 2:
            break
        if chunk.rstrip(b" \t\r\n\0").endswith(b"}"):
            try:
                return json.loads(made.received)
            except ValueError:  # it may be whole all the same, and then no more will come
                break
    return None


def _likely_checkouts(fields: dict[str, object]) -> list[str]:
    """The folders that hosts name, and those above them: the nearest first."""
    named = [value for name, value in os.environ.items() if name.endswith("_PROJECT_DIR")]
    roots = fields.get("workspace_roots")
    found = []
    for given in [*(roots if isinstance(roots, list) else ()), *named, fields.get("cwd")]:
        path = os.path.realpath(given) if given and isinstance(given, str) else ""
        while path and path not in found:
            found.append(path)
            path = os.path.dirname(path)
    return found


def _offer(name: str, request: bytes) -> _socket.socket | None:
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.settimeout(_SECONDS_FOR_READY)
        connection.connect(f"{folder()}/{name}")
        connection.sendall(request)
        if connection.recv(1) == READY:
            connection.sendall(GO)
            return connection
    except OSError:  # it is gone, hung or busy
        pass
    connection.close()
    return None


def _await_reply(
    made: Attempt, connection: _socket.socket, ask_model: "Callable[[bytes, float], bytes]"
) -> None:
    try:
        while (line := _line(made, connection)).startswith(QUESTION):
            connection.sendall(ask_model(line.removeprefix(QUESTION), made.seconds_left()) + b"\n")
        made.reply = line.removesuffix(b"\n")
    except TimeoutError:
        made.has_timed_out = True


def _line(made: Attempt, connection: _socket.socket) -> bytes:
    line = b""
    while not line.endswith(b"\n"):
        connection.settimeout(made.seconds_left())
        if not (chunk := connection.recv(2**16)):
            raise ConnectionResetError
        line += chunk
    return line
