"""Which project a folder belongs to: its git repository, or else the folder itself."""

# Every call asks, some of them several times, and `Path` takes longer than the system calls.
# ruff: noqa: PTH111, PTH113, PTH114, PTH116, PTH118, PTH120, PTH121

import os
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from vecmory_mcp import words
from vecmory_mcp.errors import InputError
from vecmory_mcp.git import OutOfTimeError, output
from vecmory_mcp.settings import Settings
from vecmory_mcp.store.registry import FILE_NAME as REGISTRY_FILE_NAME
from vecmory_mcp.store.registry import Alias, Registry

# Seldom needed, so they are not compiled for every hook.
_REMOTE = r"(?:(?!file:)\w+://(?:[^/]*@)?([^/:]+)(?::\d+)?/|(?:[^/@]*@)?([^/:\\]{2,}):(?!//))(.+)"
_ORIGIN = r'(?im)^\[remote "origin"\][^\[]*?^[ \t]*url[ \t]*=[ \t]*"?([^\s"]+)'
_TOO_SLOW = "?"


class Project(NamedTuple):
    id: str
    root: Path
    """The top of this checkout or worktree."""

    @classmethod
    def of(cls, folder: Path, home: Path, patience: float) -> "Project":
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder; name the project's folder")
        root, git = locate(folder)
        here = _seen(folder, git)
        with closing(Registry(home, patience)) as registry:
            known = registry.at(here.path)
            if not (known and _is_current(known, here)):
                known = _register(registry, _described(here, git))
        return cls(known.project, root)


def circumstances(folder: Path, home: Path) -> object:
    """Differs whenever a folder's project may, and is quicker to learn."""
    root, git = locate(folder)
    repository = git, _birthmark(git), _modified(git, "config")
    return root, repository, _modified(home, REGISTRY_FILE_NAME)


def locate(folder: Path) -> tuple[Path, Path | None]:
    """The top of a checkout and the git folder that its worktrees share, without running git."""
    return locate_resolved(os.path.realpath(folder))


def locate_resolved(real: str) -> tuple[Path, Path | None]:
    """For a folder whose links have just been resolved."""
    for top in _upwards(real):
        git = _git_folder(top)
        # Dotfiles kept in git must not make one project of everything in the home folder.
        if git and (top == real or not is_home(top)):
            return Path(top), Path(_shared_folder(git))
    return Path(real), None


def _upwards(folder: str) -> Iterator[str]:
    yield folder
    while (above := os.path.dirname(folder)) != folder:
        yield above
        folder = above


def is_home(folder: str | Path) -> bool:
    try:
        return os.path.samefile(folder, os.path.expanduser("~"))
    except OSError:
        return False


def _git_folder(top: str) -> str | None:
    """With its links resolved, given that those of `top` are."""
    git = os.path.join(top, ".git")
    if not os.access(git, os.F_OK):
        return None
    if os.path.isfile(git):
        git = os.path.realpath(os.path.join(top, _first_line(git).removeprefix("gitdir:").strip()))
    elif os.path.islink(git):
        git = os.path.realpath(git)
    return git if os.path.isfile(os.path.join(git, "HEAD")) else None


def _shared_folder(git: str) -> str:
    pointer = os.path.join(git, "commondir")
    if not os.path.isfile(pointer):
        return git
    return os.path.realpath(os.path.join(git, _first_line(pointer)))


def main_checkout(folder: Path) -> Path:
    root, git = locate(folder)
    return (git.parent if git.name == ".git" else git) if git else root


def is_excluded(folder: Path, settings: Settings) -> bool:
    """A project's worktrees are excluded with it, wherever they lie."""
    return bool(settings.exclude) and any(map(settings.excludes, (folder, main_checkout(folder))))


def _seen(folder: Path, git: Path | None) -> Alias:
    return Alias(str(main_checkout(folder)), "", _birthmark(git), _modified(git, "config"))


def _is_current(known: Alias, here: Alias) -> bool:
    # Where a repository has gone, its alias stays as it is: it may turn up elsewhere.
    unchanged = (known.birthmark, known.stamp) == (here.birthmark, here.stamp)
    return not here.birthmark or (unchanged and bool(known.root))


def _register(registry: Registry, here: Alias) -> Alias:
    if (known := registry.at(here.path)) and here._replace(project=known.project) == known:
        return known
    with registry.exclusively():
        known = registry.at(here.path)
        if known and not _continues(known, here):
            registry.put(
                known._replace(path=str(Path(known.path, f"(was {known.project})"))), known
            )
            known = None
        known = known or next((alias for alias in registry.all() if _moved(alias, here)), None)
        if known and known.origin not in ("", here.origin):
            known = _part_from_clones(registry, known)
        aliases = registry.all()
        clones = (alias.project for alias in aliases if _same_remote(alias, here))
        project = known.project if known else next(clones, None) or _new_name(here, aliases)
        registry.put(here := here._replace(project=project), known)
    return here


def _part_from_clones(registry: Registry, leaving: Alias) -> Alias | None:
    """A clone has left its remote, which may have been a template. The oldest keeps the memory.

    Returns its alias if it is that one.
    """
    clones = [alias for alias in registry.all() if alias.project == leaving.project]
    oldest = next(alias for alias in clones if alias == leaving or Path(alias.path).is_dir())
    if oldest != leaving:
        registry.remove(leaving)
        return None
    for clone in clones:
        if clone != leaving:
            registry.remove(clone)
    return leaving


def _continues(known: Alias, here: Alias) -> bool:
    """Whether what now lies at a path is what lay there before."""
    if known.birthmark in ("", here.birthmark) or not here.birthmark:
        return True
    if known.origin and here.origin:
        return known.origin == here.origin
    return known.root in ("", here.root)


def _moved(old: Alias, here: Alias) -> bool:
    if not old.birthmark or old.path == here.path:
        return False
    if Path(old.path).exists() and _birthmark(locate(Path(old.path))[1]) == old.birthmark:
        return False
    if old.birthmark == here.birthmark:
        same_root = old.root in ("", here.root) or _TOO_SLOW in (old.root, here.root)
        return same_root or bool(old.origin and old.origin == here.origin)
    # Moved to another disk, or cloned afresh. A template's offspring have names of their own.
    alike = Path(old.path).name == Path(here.path).name and old.origin in ("", here.origin)
    return alike and old.root == here.root and here.root not in ("", _TOO_SLOW)


def _same_remote(other: Alias, here: Alias) -> bool:
    if not here.origin or other.origin != here.origin or other.path == here.path:
        return False
    # The other may have been a template's clone, and have changed its remote since.
    return not Path(other.path).is_dir() or origin(Path(other.path)) == here.origin


def _new_name(alias: Alias, others: list[Alias]) -> str:
    """Follows from the path, so that a folder finds its store again if the registry is lost."""
    label = re.sub(r"[^a-z0-9]+", "-", Path(alias.path).name.lower()).strip("-")[:40]
    name = f"{label or 'project'}-{words.digest(ascii(alias.path).encode().hex())[:12]}"
    while any(other.project == name for other in others):
        name += "+"
    return name


def _described(alias: Alias, git: Path | None) -> Alias:
    return alias._replace(origin=origin(git), root=_root_commit(git)) if git else alias


def origin(repository: Path) -> str:
    """Host and path of the remote, without credentials. A local path identifies nothing."""
    git = repository if (repository / "HEAD").is_file() else locate(repository)[1]
    # Read without git: if that were slow or missing, the remote would seem to be gone.
    config = git / "config" if git else None
    text = config.read_text("utf-8", "replace") if config and config.is_file() else ""
    if not ((setting := re.search(_ORIGIN, text)) and (url := re.fullmatch(_REMOTE, setting[1]))):
        return ""
    return f"{url[1] or url[2]}/{url[3].strip('/').removesuffix('.git')}".lower()


def shared_name(folder: Path) -> str:
    """What all clones of a repository can agree on. Empty if there is nothing."""
    _, git = locate(folder)
    name = (origin(git) or _root_commit(git, seconds=30)) if git else ""
    return "" if name == _TOO_SLOW else name


def _root_commit(git: Path, seconds: float = 1) -> str:
    try:
        roots = output(
            git, "rev-list", "--max-parents=0", "--first-parent", "HEAD", "--", seconds=seconds
        )
    except OutOfTimeError:
        return _TOO_SLOW
    return roots.decode(errors="replace").strip()


def _birthmark(git: Path | None) -> str:
    return f"{git.stat().st_ino}:{_modified(git, 'description')}" if git else ""


def _modified(folder: Path | None, name: str) -> str:
    with suppress(OSError):
        return str(os.stat(os.path.join(folder, name)).st_mtime_ns) if folder else ""
    return ""


def _first_line(path: str) -> str:
    return Path(path).read_text("utf-8", "surrogateescape").partition("\n")[0].strip()
