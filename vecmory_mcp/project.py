"""Which project a folder belongs to: its git repository, or else the folder itself."""

import re
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from vecmory_mcp import words
from vecmory_mcp.errors import InputError
from vecmory_mcp.settings import Settings
from vecmory_mcp.store.registry import Alias, Registry

_REMOTE = re.compile(
    r"(?:(?!file:)\w+://(?:[^/]*@)?([^/:]+)(?::\d+)?/|(?:[^/@]*@)?([^/:\\]{2,}):(?!//))(.+)"
)
_TOO_SLOW = "?"


@dataclass(frozen=True)
class Project:
    id: str
    root: Path
    """The top of this checkout or worktree."""

    @classmethod
    def of(cls, folder: Path, home: Path, patience: float) -> "Project":
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder; name the project's folder")
        root, git = locate(folder)
        here = Alias(str(main_checkout(folder)), "", _birthmark(git), _modified(git, "config"))
        with closing(Registry(home, patience)) as registry:
            known = registry.at(here.path)
            if not (known and _is_current(known, here)):
                known = _register(registry, _described(here, git))
        return cls(known.project, root)


def locate(folder: Path) -> tuple[Path, Path | None]:
    """The top of a checkout and the git folder that its worktrees share, without running git."""
    folder = folder.resolve()
    for top in (folder, *folder.parents):
        git = top / ".git"
        if git.is_file():
            git = top / _first_line(git).removeprefix("gitdir:").strip()
        # Dotfiles kept in git must not make one project of everything in the home folder.
        if (git / "HEAD").is_file() and (top == folder or top != Path.home().resolve()):
            shared = git / "commondir"
            return top, (git / _first_line(shared) if shared.is_file() else git).resolve()
    return folder, None


def main_checkout(folder: Path) -> Path:
    root, git = locate(folder)
    return (git.parent if git.name == ".git" else git) if git else root


def is_excluded(folder: Path, settings: Settings) -> bool:
    """A project's worktrees are excluded with it, wherever they lie."""
    return bool(settings.exclude) and any(map(settings.excludes, (folder, main_checkout(folder))))


def _is_current(known: Alias, here: Alias) -> bool:
    unchanged = (known.birthmark, known.stamp) == (here.birthmark, here.stamp)
    return unchanged and bool(known.root or not here.birthmark)


def _register(registry: Registry, here: Alias) -> Alias:
    if (known := registry.at(here.path)) and replace(here, project=known.project) == known:
        return known
    with registry.db.transaction():
        aliases = registry.all()
        known = registry.at(here.path)
        if known and not _continues(known, here):
            # The earlier repository may have been moved away, and may turn up again.
            registry.put(replace(known, path=str(Path(known.path, f"(was {known.project})"))))
            known = None
        if known and not _left_template(known, here, aliases):
            project = known.project
        elif moved := next((alias for alias in aliases if _moved(alias, here)), None):
            project = moved.project
            registry.remove(moved)
        else:
            clones = (alias.project for alias in aliases if _same_remote(alias, here))
            project = next(clones, None) or _new_name(here, {a.project for a in aliases})
        registry.put(here := replace(here, project=project))
    return here


def _continues(known: Alias, here: Alias) -> bool:
    """Whether what now lies at a path is what lay there before."""
    if known.birthmark in ("", here.birthmark) or not here.birthmark:
        return True
    if known.origin and here.origin:
        return known.origin == here.origin
    return known.root in ("", here.root)


def _left_template(known: Alias, here: Alias, aliases: list[Alias]) -> bool:
    """A clone that joined another's project, and now has a remote of its own."""
    shared = any(a.project == known.project and a.path != here.path for a in aliases)
    joined = shared and not known.project.startswith(_new_name(known, set()))
    return joined and known.origin not in ("", here.origin) and bool(here.origin)


def _moved(old: Alias, here: Alias) -> bool:
    if not old.birthmark or old.path == here.path:
        return False
    if Path(old.path).exists() and _birthmark(locate(Path(old.path))[1]) == old.birthmark:
        return False
    if old.birthmark == here.birthmark:
        return old.root in ("", here.root) or bool(old.origin and old.origin == here.origin)
    # Moved to another disk, or cloned afresh. A template's offspring have names of their own.
    alike = Path(old.path).name == Path(here.path).name and old.origin in ("", here.origin)
    return alike and old.root == here.root and here.root not in ("", _TOO_SLOW)


def _same_remote(other: Alias, here: Alias) -> bool:
    if not here.origin or other.origin != here.origin or other.path == here.path:
        return False
    # The other may have been a template's clone, and have changed its remote since.
    return not Path(other.path).is_dir() or origin(Path(other.path)) == here.origin


def _new_name(alias: Alias, taken: set[str]) -> str:
    """Follows from the path, so that a folder finds its store again if the registry is lost."""
    label = re.sub(r"[^a-z0-9]+", "-", Path(alias.path).name.lower()).strip("-")[:40]
    name = f"{label or 'project'}-{words.digest(ascii(alias.path).encode().hex())[:12]}"
    while name in taken:
        name += "+"
    return name


def _described(alias: Alias, git: Path | None) -> Alias:
    if git is None:
        return alias
    root = _git(git, "rev-list", "--max-parents=0", "--first-parent", "HEAD", "--")
    return replace(alias, origin=origin(git), root=root)


def origin(repository: Path) -> str:
    """Host and path of the remote, without credentials. A local path identifies nothing."""
    url = _REMOTE.fullmatch(_git(repository, "config", "--local", "remote.origin.url"))
    if not url:
        return ""
    return f"{url[1] or url[2]}/{url[3].strip('/').removesuffix('.git')}".lower()


def _git(repository: Path, *arguments: str) -> str:
    import subprocess

    try:
        command = ["git", "-C", str(repository), *arguments]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=1)
    except subprocess.TimeoutExpired:
        return _TOO_SLOW
    except OSError:
        return ""
    return done.stdout.decode(errors="replace").strip() if done.returncode == 0 else ""


def _birthmark(git: Path | None) -> str:
    return f"{git.stat().st_ino}:{_modified(git, 'description')}" if git else ""


def _modified(git: Path | None, name: str) -> str:
    with suppress(OSError):
        return str((git / name).stat().st_mtime_ns) if git else ""
    return ""


def _first_line(path: Path) -> str:
    return path.read_text("utf-8", "surrogateescape").partition("\n")[0].strip()
