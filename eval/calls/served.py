"""Plays rows to real hook processes, which hand them over to a real server."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psutil

from eval.calls.replay import Replay

_SECONDS_TO_START = 120
_SECONDS_OF_REST = 1.5  # longer than the server waits before its chores
_IDLE = 5  # percent of a core


class ServedReplay(Replay):
    """Python alone is started before each hook, so that a busy moment slows both."""

    bare_seconds = 0.0
    """What that took, before the latest hook."""

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Begins once the server answers hooks, and has finished the chores of its start."""
        command, root = [_vecmory(), "serve"], self.checkout.root
        with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=root, env=self._env()) as server:
            deadline = time.monotonic() + _SECONDS_TO_START
            watched = psutil.Process(server.pid)
            while _is_at_work(watched) or not self._is_handed_over():
                if server.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit("the server answers no hook, or never comes to rest")
            yield
            if not self._is_handed_over():
                raise SystemExit("the server stopped answering hooks")

    def _ask(self, payload: dict[str, Any]) -> tuple[str, float]:
        self.bare_seconds = self._timed([sys.executable, "-c", "import json, sqlite3"])[1]
        done, seconds = self._timed([_vecmory(), "hook"], json.dumps(payload))
        return done.stdout.decode(), seconds

    def _is_handed_over(self) -> bool:
        """A hook that answers by itself has to import the moments."""
        probe = {"hook_event_name": "PreToolUse", "session_id": "probe", "tool_name": "Bash"}
        probe |= {"tool_input": {"command": "true"}, "cwd": str(self.checkout.root)}
        done, _ = self._timed([_vecmory(), "hook"], json.dumps(probe), PYTHONPROFILEIMPORTTIME="1")
        return b"vecmory_mcp.handover" in done.stderr and b"vecmory_mcp.moments" not in done.stderr

    def _timed(
        self, command: list[str], stdin: str = "", **variables: str
    ) -> tuple[subprocess.CompletedProcess, float]:
        env, root = self._env() | variables, self.checkout.root
        began = time.perf_counter()
        done = subprocess.run(command, input=stdin.encode(), capture_output=True, cwd=root, env=env)
        seconds = time.perf_counter() - began
        if done.returncode or b"memory is not working" in done.stdout:
            raise SystemExit(f"{command} failed: {done.stdout + done.stderr!r}")
        return done, seconds

    def _env(self) -> dict[str, str]:
        """An installed package has its bytecode, and the checkout's files are never imported."""
        kept = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
        return kept | {"CLAUDE_PROJECT_DIR": str(self.checkout.root), "PYTHONSAFEPATH": "1"}


def _is_at_work(server: psutil.Process) -> bool:
    """Its children count too, as one of them builds the index."""
    family = [server, *server.children()]
    try:
        for process in family:
            process.cpu_percent()
        time.sleep(_SECONDS_OF_REST)
        return sum(process.cpu_percent() for process in family) > _IDLE
    except psutil.NoSuchProcess:
        return True


def _vecmory() -> str:
    if not (script := shutil.which("vecmory", path=sysconfig.get_path("scripts"))):
        raise SystemExit("the vecmory command is not installed beside this Python")
    return script
