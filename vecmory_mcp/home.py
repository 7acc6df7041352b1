"""The data folder, and how files are written so that they are private and never half there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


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
def replacing(path: Path) -> Iterator[Path]:
    """A private file to fill, which takes the place of `path` only if all goes well."""
    draft = path.with_name(f"{path.name}.{os.urandom(4).hex()}.tmp")
    make_file(draft)
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())  # or a power cut could keep the name and lose the content
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
