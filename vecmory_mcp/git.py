"""The one way to run git: in the repository that is named, asking nothing, within a time limit."""

import math
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

HOOK_SECONDS = 2.0
"""For all runs of git in one event of a hook."""

# Each of these is the start of a variable's name.
_NOT_INHERITED = (
    # Inside a git hook or an alias, these name the repository that runs it.
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_PREFIX",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_NAMESPACE",
    "GIT_GRAFT_FILE",
    "GIT_SHALLOW_FILE",
    "GIT_REPLACE_REF_BASE",
    "GIT_CEILING_DIRECTORIES",
    # These change what git reads or prints.
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_DIFF_OPTS",
    "GIT_EXTERNAL_DIFF",
    "GIT_TRACE",
    "GIT_CURL_VERBOSE",
    # These let ssh open a window.
    "SSH_ASKPASS",
    "DISPLAY",
    "WAYLAND_DISPLAY",
)
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",  # empty, it also overrides core.askPass and SSH_ASKPASS
    # On Windows ssh keeps its console, so its questions go to a program that answers none.
    "SSH_ASKPASS": "false",
    "SSH_ASKPASS_REQUIRE": "force",
    "GCM_INTERACTIVE": "never",
    "GIT_OPTIONAL_LOCKS": "0",
    "LC_ALL": "C",
}

_budget: ContextVar[float] = ContextVar("seconds left for git", default=math.inf)


class OutOfTimeError(Exception):
    """Git has had all the time that can be spared. Its answer is unknown, which is not "no"."""


class Result(NamedTuple):
    status: int
    output: bytes
    errors: bytes


@contextmanager
def budget(seconds: float) -> Iterator[None]:
    """One allowance for all runs of git in this block. Only the time spent in git counts."""
    outer = _budget.get()
    _budget.set(granted := min(seconds, outer))
    try:
        yield
    finally:
        spent = granted - _budget.get() if granted < math.inf else 0
        _budget.set(outer - spent)


def seconds_left() -> float:
    return _budget.get()


def environment() -> dict[str, str]:
    """For git, and for a program that runs it."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED)}
    kept.pop("GIT_CONFIG", None)  # `git config` would read that file alone
    return kept | _UNATTENDED


def output(folder: Path, *arguments: str, given: bytes = b"", seconds: float = math.inf) -> bytes:
    """What git prints, or nothing if it fails or is not installed. Raises `OutOfTimeError`."""
    try:
        result = run(folder, *arguments, given=given, seconds=seconds)
    except OSError:
        return b""
    return b"" if result.status else result.output


def run(
    folder: Path,
    *arguments: str,
    given: bytes = b"",
    seconds: float = math.inf,
    variables: Mapping[str, str] | None = None,
    online: bool = False,
) -> Result:
    """Raises `OutOfTimeError` after `seconds` or the budget, and `OSError` if git cannot start.

    Unless it is `online`, git does not even fetch what a partial clone lacks.
    """
    import subprocess  # most hooks run no git

    seconds = min(seconds, seconds_left())
    if seconds <= 0:
        raise OutOfTimeError
    offline = {} if online else {"GIT_ALLOW_PROTOCOL": "none"}
    start = time.monotonic()
    with subprocess.Popen(
        ["git", "-c", "core.fsmonitor=false", "-C", folder, *arguments],  # starts no daemon
        env={**environment(), **offline, **(variables or {})},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,  # leaves ssh no terminal to ask on
    ) as process:
        try:
            printed = process.communicate(given, seconds if seconds < math.inf else None)
        except subprocess.TimeoutExpired:
            raise OutOfTimeError from None
        finally:
            if process.poll() is None:
                _end(process.pid)
            _budget.set(seconds_left() - (time.monotonic() - start))
    return Result(process.returncode, *printed)


def _end(pid: int) -> None:
    """Gently first, so that git removes its locks."""
    import psutil

    with suppress(psutil.Error):
        git = psutil.Process(pid)
        family = [git, *git.children(recursive=True)]
        for process in family:
            with suppress(psutil.Error):
                process.terminate()
        for process in psutil.wait_procs(family, timeout=0.2)[1]:
            with suppress(psutil.Error):
                process.kill()
