"""The data folder, and how files are written so that they are private and never half there."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# SQLite adds the suffixes. Drafts of the first release name no process.
_DRAFT = r".+\.(?:(?P<process>\d{1,9})-)?[0-9a-f]{8}\.tmp(?:-wal|-shm|-journal)?"


def data_folder() -> Path:
    if chosen := os.environ.get("VECMORY_HOME"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("vecmory", appauthor=False)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def make_file(path: Path) -> None:
    make_folder(path.parent)
    # Never reopen an existing file: closing it would drop this process's SQLite locks on it.
    try:
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except FileExistsError:
        return


@contextmanager
def replacing(path: Path, *, like: str | None = None) -> Iterator[Path]:
    """A private file to fill, which takes the place of `path` only if all goes well.

    Drafts of it that killed processes left are cleared away. Where the name differs each time,
    `like` is a glob for all of its kind.
    """
    with suppress(OSError):
        _clear_stale_drafts(path.parent, like or glob.escape(path.name))
    draft = path.with_name(f"{path.name}.{os.getpid()}-{os.urandom(4).hex()}.tmp")
    make_file(draft)
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())  # or a power cut could keep the name and lose the content
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, patience: float, if_busy: Exception) -> Iterator[None]:
    """Hold a lock file, or raise after `patience` seconds. A killed process lets go of it."""
    import filelock  # slow to import, and rarely needed

    make_folder(path.parent)
    try:
        held = filelock.FileLock(path, mode=0o600).acquire(timeout=patience)
    except filelock.Timeout:
        raise if_busy from None
    with held:
        yield


def clear_drafts_of(path: Path) -> None:
    """For a file that may never be replaced again."""
    with suppress(OSError):
        _clear_stale_drafts(path.parent, glob.escape(path.name))


def _clear_stale_drafts(folder: Path, names: str) -> None:
    for path in folder.glob(f"{names}.*.tmp*"):
        draft = re.fullmatch(_DRAFT, path.name)
        if draft and not (draft["process"] and _is_running(int(draft["process"]))):
            path.unlink(missing_ok=True)


def _is_running(process: int) -> bool:
    import psutil  # slow to import, and rarely needed

    return psutil.pid_exists(process)
