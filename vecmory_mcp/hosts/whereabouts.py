"""Which repository an agent works in, where the host's own folder does not say.

A host may start in a plain folder above several repositories, or have several roots. The hooks
follow the agent's calls, and leave word for the server, so that both use the same memory.
"""

import os
import re
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from vecmory_mcp import clock, home
from vecmory_mcp.conversations.event import Event
from vecmory_mcp.errors import StoreError
from vecmory_mcp.hosts.host import Json, digest_of
from vecmory_mcp.project import is_home, locate
from vecmory_mcp.store.state import MAIN_AGENT
from vecmory_mcp.store.steady_clock import SteadyClock
from vecmory_mcp.store.whereabouts import AgentFolder, CallFolder, LatestFolder, Whereabouts
from vecmory_mcp.workspace import HOOK

_FOLDER = "whereabouts"
_ANY_ROOT = "*"
_DAYS_KEPT = 30
_SECONDS_FOR_APPROVAL = 600  # between the hook before a call and the call itself

# Only hints, so they are not worth loading a shell parser for.
_CHANGE_OF_FOLDER = re.compile(
    r"""(?<![^\s;&|(])(?:cd|pushd|-C|--cwd|--prefix|--directory)[ =]+"""
    r"""("[^"]+"|'[^']+'|[^\s;&|()]+)"""
)
_WORD = re.compile(r"""[^\s;&|()<>="'`@,]+""")
_CHARACTERS_READ = 2_000
_MOST_HINTS = 10


def follow(event: Event) -> Event:
    """The event, in the folder whose memory it concerns."""
    if is_repository(event.folder) and not (event.other_roots or event.server_may_be_lost):
        return event
    # If this record cannot be kept, the host's own folder still has a memory.
    with suppress(StoreError, OSError), closing(_record()) as record, record.exclusively():
        return _follow(event, record)
    return event


def in_its_worktree(event: Event) -> Event:
    """A host stays where it began while the agent works in another worktree of the repository."""
    cwd = event.cwd or event.folder
    moves = _CHANGE_OF_FOLDER.findall(event.command[:_CHARACTERS_READ])
    places = [(cwd / file).parent for file in (*event.paths, *event.read)[:_MOST_HINTS]]
    places += filter(None, (_placed(move.strip("\"'"), cwd) for move in moves[:_MOST_HINTS]))
    if not places and cwd == event.folder:
        return event
    top, git = locate(event.folder)
    for its_top, its_git in map(locate, [*places, cwd] if git else []):
        if its_git == git:
            return event if its_top == top else replace(event, folder=its_top, cwd=cwd)
    return event


def of_call(started_in: Path, arguments: Json, *, is_lost: bool) -> Path:
    """The folder for a call to the server with these arguments.

    A server is lost if its host has failed to tell it the project.
    """
    if not (home.data_folder() / _FOLDER).is_dir():
        return started_in
    roots = [os.path.realpath(started_in), _ANY_ROOT] if is_lost else [os.path.realpath(started_in)]
    found = []
    with suppress(StoreError), closing(_record()) as record:
        just_now = clock.ago(seconds=_SECONDS_FOR_APPROVAL)
        digest = digest_of(arguments)
        found = [CallFolder(record, root, digest).folder.get(just_now) for root in roots]
        if not is_repository(started_in):  # a repository's own server is not led off by a guess
            found += [LatestFolder(record, root).folder.get(clock.ago(days=1)) for root in roots]
    return next((Path(folder) for folder in found if _is_folder(folder)), started_in)


def is_repository(folder: Path) -> bool:
    """Dotfiles kept in git do not make one of the home folder."""
    top, git = locate(folder)
    return git is not None and not is_home(top)


def _record() -> Whereabouts:
    data = home.data_folder()
    return Whereabouts(data / _FOLDER, HOOK.patience, SteadyClock(data).now)


def _follow(event: Event, record: Whereabouts) -> Event:
    roots = [Path(os.path.realpath(root)) for root in (event.folder, *event.other_roots)]
    own, main = (AgentFolder(record, event.session, agent) for agent in (event.agent, MAIN_AGENT))
    noted = own.folder.get() or main.folder.get()
    last = _owner(Path(noted), roots) if _is_folder(noted) else None
    cwd = event.cwd or _base(event.paths, last, roots[0])
    folder = _worked_in(event, cwd, roots, last) or last or roots[0]

    if event.moment == "start":
        record.expire(SteadyClock(home.data_folder()).ago(days=_DAYS_KEPT))
    if not event.attended:
        main.is_unattended.set(True)
    if last or folder != roots[0]:
        own.folder.set(str(folder))
    for root in [*roots, _ANY_ROOT] if event.server_may_be_lost else roots:
        LatestFolder(record, str(root)).folder.set(str(folder))
        if event.arguments:
            CallFolder(record, str(root), event.arguments).folder.set(str(folder))
    if not last and folder == roots[0]:
        return event
    return replace(
        event,
        folder=folder,
        cwd=cwd,
        has_moved=True,
        needs_server=False,  # this turn's prompt may have gone to another memory
        attended=not main.is_unattended.get(),
    )


def _base(paths: tuple[Path, ...], last: Path | None, root: Path) -> Path:
    """What relative paths start from, for a tool that does not say."""
    if last and not any(os.path.lexists(root / path.parts[0]) for path in paths if path.parts):
        return last
    return root


def _worked_in(event: Event, cwd: Path, roots: list[Path], last: Path | None) -> Path | None:
    for path in event.paths[:_MOST_HINTS]:
        if owner := _owner(cwd / path, roots):
            return owner
    text = (event.text if event.moment == "prompt" else event.command)[:_CHARACTERS_READ]
    hints = [target.strip("\"'") for target in _CHANGE_OF_FOLDER.findall(event.command)]
    hints += [word for word in _WORD.findall(text) if "/" in word]
    # A name such as and/or is a path only if it begins in something that exists.
    places = [_placed(hint, cwd) for hint in hints[:_MOST_HINTS]]
    if event.command or not last:
        places.append(cwd)
    owners = (_owner(place, roots) for place in places if place)
    return next((owner for owner in owners if owner and _is_a_project(owner, roots)), None)


def _placed(hint: str, cwd: Path) -> Path | None:
    path = Path(os.path.expanduser(hint))  # noqa: PTH111 (`Path.expanduser` raises for ~nobody)
    return cwd / path if path.parts and os.path.lexists(cwd / path.parts[0]) else None


def _is_a_project(folder: Path, roots: list[Path]) -> bool:
    """A command that merely runs in the folder above does not end the work in a repository."""
    return len(roots) > 1 or is_repository(folder)


def _owner(path: Path, roots: list[Path]) -> Path | None:
    """The root that holds a path, or the repository that does so below a plain root."""
    path = Path(os.path.realpath(path))
    holding = [root for root in roots if path.is_relative_to(root)]
    if not holding:
        return None
    root = max(holding, key=lambda each: len(each.parts))
    if is_repository(root):
        return root
    # The outermost, as a submodule shares the memory of a host that starts in its parent.
    folder = root
    for name in path.relative_to(root).parts:
        folder /= name
        if not _is_folder(str(folder)):
            break
        if os.path.lexists(folder / ".git") and is_repository(folder):
            return folder
    return root


def _is_folder(path: str) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (`Path("")` would be the current folder)
