"""Ends the server with its host.

A killed host normally closes stdin, but one of its other children may hold it open. `getppid` is
no help on Windows, where it never changes and names a launcher rather than the host.
"""

import os
import select
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import psutil

_SECONDS_BETWEEN_CHECKS = 2
_ending = threading.Lock()


def end_with_host(last_work: Callable[[], None]) -> None:
    """End when the host is gone, or says so by a signal."""
    signals, watched = _heard_signals(), _launchers_and_host()
    # In a thread, as a signal may interrupt the main one in the midst of ending.
    threading.Thread(target=_watch, args=(watched, signals, last_work), daemon=True).start()


def end(last_work: Callable[[], None]) -> NoReturn:
    """The first to call does the work: a host closes stdin and sends one signal after another."""
    with _ending:
        try:
            last_work()
        finally:
            os._exit(0)  # a download or a chore may be under way, and either can be cut off safely


def _heard_signals() -> socket.socket:
    """A socket that gets a byte when the host asks the server to end."""
    heard, telling = socket.socketpair()
    telling.setblocking(False)
    # A handler runs only once the main thread wakes, which in an idle server may be never.
    signal.set_wakeup_fd(telling.fileno())
    # The handlers tell too, because on Windows the event loop takes that descriptor's place.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: telling.send(b"!"))
    return heard


def _launchers_and_host() -> list[psutil.Process]:
    chain = []
    with suppress(psutil.Error):  # a process that we may not inspect is no launcher of ours
        process = psutil.Process()
        while parent := process.parent():
            chain.append(parent)
            if not _is_launcher(parent):
                break
            process = parent
    return chain


def _is_launcher(process: psutil.Process) -> bool:
    """Such as `vecmory.exe`, a virtual environment's `python.exe` or `uv run`."""
    command, own = process.cmdline(), sys.argv[1:]
    return "serve" in own and command[-len(own) :] == own and "vecmory" in " ".join(command)


def _watch(
    processes: list[psutil.Process], signals: socket.socket, last_work: Callable[[], None]
) -> None:
    is_signalled = False
    while not is_signalled and all(map(_is_alive, processes)):
        is_signalled = any(select.select([signals], [], [], _SECONDS_BETWEEN_CHECKS))
    end(last_work)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True
