"""The server's end of `handover`: a socket that only its owner can reach."""

import json
import os
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil

from vecmory_mcp import handover
from vecmory_mcp.errors import VecmoryError
from vecmory_mcp.hosts import faults
from vecmory_mcp.llm import relay
from vecmory_mcp.server.service import Service

_SECONDS_FOR_HOOK = 1


class _HookEnded(BaseException):
    """As when the person interrupts. No handler may take it for a fault, and tell of it later."""


class Listener:
    def __init__(self) -> None:
        self._identity = handover.identity()  # now, as an upgrade may replace the files later
        self._path: Path | None = None

    def start(self, service: Service) -> None:
        if sys.platform != "win32":  # Python has no such sockets there
            threading.Thread(target=self._keep_listening, args=(service,), daemon=True).start()

    def stop(self) -> None:
        if self._path:
            with suppress(OSError):
                self._path.unlink()

    def _keep_listening(self, service: Service) -> None:
        with faults.recording(service.folder, "listening for hooks"):
            self._path = self._new_path(service.checkout)
            with socket.create_server(str(self._path), family=socket.AF_UNIX) as listening:
                self._path.chmod(0o600)
                while True:
                    with suppress(ConnectionAbortedError):  # the hook has given up
                        given = (service, listening.accept()[0])
                        threading.Thread(target=self._serve, args=given, daemon=True).start()

    def _new_path(self, checkout: Path) -> Path:
        folder = Path(handover.folder())
        folder.mkdir(mode=0o700, exist_ok=True)
        if not handover.is_private(str(folder)):
            raise VecmoryError(f"hooks are slow, as {folder} is not yours alone; remove it")
        _clear_stale_sockets(folder)
        digests = [handover.digest(self._identity), handover.digest(str(checkout))]
        # Containers that share the folder may have the same process numbers.
        return folder / "-".join([*digests, str(os.getpid()), os.urandom(2).hex()])

    def _serve(self, service: Service, connection: socket.socket) -> None:
        """Whatever goes wrong, it hangs up, and the hook answers by itself."""
        with suppress(Exception, _HookEnded), connection, connection.makefile("rb") as incoming:
            connection.settimeout(_SECONDS_FOR_HOOK)
            request = json.loads(incoming.readline(handover.LARGEST_REQUEST))
            if request["identity"] != self._identity:
                return

            def is_still_wanted() -> bool:
                connection.sendall(handover.READY)
                return incoming.read(1) == handover.GO

            def ask_model(question: bytes) -> bytes:
                with suppress(OSError):
                    connection.settimeout(handover.SECONDS_FOR_WORK)
                    connection.sendall(handover.QUESTION + question + b"\n")
                    if (line := incoming.readline()).endswith(b"\n"):
                        return line
                raise _HookEnded

            relay.go_through(ask_model)
            reply = service.take_over(request["fields"], request["environment"], is_still_wanted)
            if reply is not None:
                connection.sendall(f"{reply}\n".encode())


def _clear_stale_sockets(folder: Path) -> None:
    """Those of servers that were killed. One that is only starting refuses connections too."""
    for path in folder.iterdir():
        match path.name.split("-"):
            case [_, _, process, _] if process.isdecimal() and not psutil.pid_exists(int(process)):
                with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
                    probe.settimeout(0.1)
                    try:
                        probe.connect(str(path))
                    except ConnectionRefusedError:
                        path.unlink()
