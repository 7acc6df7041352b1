"""Which files a guard rules out."""

import os
from fnmatch import fnmatch
from pathlib import Path


def matches_path(avoid: str, unless: str | None, path: Path, root: Path) -> bool:
    """For a path with its links resolved."""
    # A bare word such as "make" names a command, and not a folder of that name.
    is_glob = any(sign in avoid for sign in "/*.?\\")
    is_match = _glob_matches(avoid, path, root) if is_glob else avoid == path.name
    return is_match and not (unless and _glob_matches(unless, path, root))


def _glob_matches(glob: str, path: Path, root: Path) -> bool:
    """As in .gitignore: a folder covers all that is in it, and a bare name matches at any depth."""
    glob = os.path.expanduser(glob).replace("\\", "/").removeprefix("./").rstrip("/")  # noqa: PTH111
    if Path(glob).is_absolute() and _within(path.as_posix(), glob):
        return True
    if not path.is_relative_to(root):
        return False
    relative = path.relative_to(root).as_posix()
    anywhere = "/" not in glob or glob.startswith("**/")
    anchored = f"*/{glob.removeprefix('**/')}" if anywhere else f"/{glob.lstrip('/')}"
    return _within(f"/{relative}", anchored)


def _within(path: str, glob: str) -> bool:
    forms = {glob, glob.replace("/**/", "/")}
    return any(fnmatch(path, form) or fnmatch(path, f"{form}/*") for form in forms)
