"""Ends the server with its host.

A killed host normally closes stdin, but one of its other children may hold it open. `getppid` is
no help on Windows, where it never changes and names a launcher rather than the host.
"""

import os
import sys
import threading
import time
from contextlib import suppress

import psutil

_SECONDS_BETWEEN_CHECKS = 2


def end_with_host() -> None:
    threading.Thread(target=_exit_after, args=(_launchers_and_host(),), daemon=True).start()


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


def _exit_after(processes: list[psutil.Process]) -> None:
    while all(map(_is_alive, processes)):
        time.sleep(_SECONDS_BETWEEN_CHECKS)
    os._exit(0)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True
