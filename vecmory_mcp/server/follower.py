"""Watches a checkout from the server, and has what changed imported by `follower_process`.

An import in the server itself would hold the interpreter while hooks wait.
"""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from vecmory_mcp import home, project
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers import following, rule_files
from vecmory_mcp.settings import Settings
from vecmory_mcp.workspace import SERVER, Workspace

FOLLOWING = "following the repository"

_SECONDS_BETWEEN_SEARCHES = 300  # of the whole tree, for a new rule file in a subfolder
_SECONDS_BEFORE_RETRY = 30


class Follower:
    def __init__(self) -> None:
        self._began = time.time()
        self._paths: list[Path] = []
        self._seen: object = None
        self._next_search = 0.0
        self._process: subprocess.Popen[bytes] | None = None
        self._is_stopped = False
        self._starting = threading.Lock()

    def catch_up(self, folder: Path) -> bool:
        """Says whether an import ran. While nothing changes, it only looks at a few files."""
        root, repository = project.locate(folder)
        if not repository or project.is_home(root) or not _is_wanted(folder):
            return False
        near = rule_files.found_at_top(root)
        now = root, following.head(root), following.stamp([*near, *self._paths])
        if now == self._seen and time.monotonic() < self._next_search:
            return False
        self._seen, self._next_search = now, time.monotonic() + _SECONDS_BEFORE_RETRY
        with Workspace(folder, SERVER) as own:
            is_due = following.is_due(own)
            if not is_due or self._import(folder):
                self._next_search = time.monotonic() + _SECONDS_BETWEEN_SEARCHES
            self._paths = following.rule_paths(own)
        return is_due

    def stop(self) -> None:
        """The next server completes what is cut off."""
        with self._starting:
            self._is_stopped = True
            if self._process:
                self._process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(1)

    def _import(self, folder: Path) -> bool:
        # -P keeps the project's own files from being imported.
        program = [sys.executable, "-P", "-m", "vecmory_mcp.server.follower_process"]
        with self._starting:
            if self._is_stopped:
                return False
            self._process = subprocess.Popen(
                [*program, folder, str(self._began)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        return self._process.wait() == 0


def _is_wanted(folder: Path) -> bool:
    try:
        settings = Settings.read(home.data_folder())
    except InputError:  # each hook says what is wrong, and the mistake may be in this setting
        return False
    return settings.auto_import and not project.is_excluded(folder, settings)
