"""Running vecmory, and the programs around it, as real processes."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import VECMORY

HANG = 120
"""Seconds after which a process is taken to hang."""

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell, signals or modes")


def program(name):
    if not (path := shutil.which(name)):
        give_up = pytest.fail if os.environ.get("REQUIRE_ALL_TESTS") else pytest.skip
        give_up(f"{name} is missing")
    return Path(path)


def patched(code):
    """A vecmory command that first runs some code of the test's."""
    return [sys.executable, "-c", f"{code}\nfrom vecmory_mcp.__main__ import main\nmain()"]


def hook(payload, *arguments, command=VECMORY):
    """Run `vecmory hook`, which must exit 0 without a traceback, and return its reply."""
    data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    done = subprocess.run(
        [*command, "hook", *arguments], input=data, capture_output=True, timeout=HANG
    )
    assert (done.returncode, b"Traceback" in done.stderr) == (0, False), done.stderr
    return json.loads(done.stdout or "{}")


@contextmanager
def read_only(folder):
    """Make a folder read-only, and give a vecmory command that cannot write to it even as root."""
    drop = "-dac_override,-dac_read_search,-fowner"
    humble = (
        [] if os.geteuid() else [program("setpriv"), "--bounding-set", drop, "--inh-caps", drop]
    )
    paths = [path for path in (folder, *folder.rglob("*")) if "models" not in path.parts]
    modes = {path: path.stat().st_mode for path in paths}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        yield [*humble, *VECMORY]
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


def snapshot(folder):
    """The content of every file, to show that nothing was written."""
    files = (path for path in folder.rglob("*") if path.is_file() and "models" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
