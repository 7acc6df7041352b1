"""Which files a memory's `paths` cover.

A glob counts from the top of the checkout, and a folder covers all that is in it. As in
.gitignore, a wildcard with no folder before it, such as `*.sql`, matches at any depth.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache


def covers(globs: Iterable[str], file: str) -> bool:
    """`file` is named from the top of the checkout, with forward slashes."""
    names = with_folders(file)
    return any(matches(glob, file) if has_wildcard(glob) else glob in names for glob in globs)


def lead_to(globs: Iterable[str], folder: str) -> bool:
    """Whether a folder is covered, or is where a glob begins, as `web` is for `web/**/*.ts`."""
    return any(base(glob) == folder or covers([glob], f"{folder}/") for glob in globs)


def base(glob: str) -> str:
    """The folders before its first wildcard, or all of it if it has none."""
    if not has_wildcard(glob):
        return glob
    return re.split(r"[*?]", glob)[0].rpartition("/")[0]


def has_wildcard(glob: str) -> bool:
    """Brackets alone are none: they are as often part of a name, as in `app/[id]/page.tsx`."""
    return "*" in glob or "?" in glob


def with_folders(file: str) -> list[str]:
    """The file, and then each folder above it, with and without its slash."""
    names = [file]
    while file := file.rpartition("/")[0]:
        names += [f"{file}/", file]
    return names


def matches(glob: str, file: str) -> bool:
    # This spares nearly every file the import.
    if not all(literal in file for literal in re.split(r"^\./|\[.*\]|[*?/]", glob)):
        return False
    return _matcher(glob)(file)


@lru_cache(maxsize=1_000)
def _matcher(glob: str) -> Callable[[str], bool]:
    from pathspec import PathSpec

    anchored = f"/{glob.removeprefix('./')}" if "/" in glob.rstrip("/") else f"**/{glob}"
    lines = [re.sub(r"[\[\]\\]", r"\\\g<0>", anchored)]
    if re.fullmatch(r"(?:[^\[\]\\]|\[!?(?:0-9|a-z|A-Z|\w)+\])*", anchored):
        lines.append(anchored)
    return PathSpec.from_lines("gitignore", lines).match_file
