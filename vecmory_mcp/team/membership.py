"""Which team a project has joined, and the way to that team's store."""

import json
import os
import re
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from vecmory_mcp import home, project
from vecmory_mcp.settings import TEAM_VARIABLE
from vecmory_mcp.store.store import CACHE, was_created
from vecmory_mcp.team import git_remote, progress
from vecmory_mcp.team.git_remote import Remote
from vecmory_mcp.team.transport import TeamError, Transport
from vecmory_mcp.workspace import Workspace

if TYPE_CHECKING:
    from vecmory_mcp.team.git import Git

FILE_NAME = "team.json"
GIT = "git"

_FIRST_USE = "team-variable.json"
"""Where `VECMORY_TEAM=git` first led. Unlike team.json, it counts only while that is set."""
_SECONDS_TO_JOIN = 30
_SECONDS_TO_LOOK = 5
_PARCELS_TO_RECOGNISE = 200
_URL = re.compile(
    r"(?P<scheme>postgres(?:ql)?)://(?:(?P<user>[^:/@?]*)(?::[^/@]*)?@)?"
    r"(?P<place>[^@?\s]*)(?:\?(?P<query>[^@\s]*))?",
    re.IGNORECASE,
)
# A password with a slash in it reads as a port that is no number.
_PLACE = re.compile(r"(?:(?:\[[^]]*\]|[^:/,\[]*)(?::\d*)?(?:,|(?=/)|$))+(?:/.*)?")
_SECRET_OPTIONS = ("password", "sslpassword", "oauth_client_secret")

_passwords_given: dict[str, str] = {}
"""The whole URL of each target that this process joined, for the sync that follows."""


@dataclass(frozen=True)
class Membership:
    target: str
    """`git`, or a URL without its password."""
    project: str
    """The name on which all clones agree. With the target, it is the key of a store's progress."""
    address: str = ""
    """For git: the repository that is fetched from and pushed to, without a login.

    The first release saved none, so the next sync finds it out.
    """
    remote: str = ""
    """For git: the remote that the person named, if any."""


def current(workspace: Workspace) -> Membership | None:
    if (path := _file(workspace)).exists():
        return _read(path)
    if not (given := os.environ.get(TEAM_VARIABLE, "").strip()):
        return None
    if (target := _without_password(given)) != GIT:
        return _on_postgres(workspace, target)
    if (path := path.with_name(_FIRST_USE)).exists():
        return _read(path)
    if name := _last_synced_through_git(workspace):
        return Membership(GIT, name)
    with suppress(TeamError):  # a sync says what is wrong
        return _on_git(git_remote.chosen(workspace.project.root))
    return Membership(GIT, "origin")


def last_progress(workspace: Workspace) -> progress.Progress | None:
    """None until the project has met its team. Unlike a status, it costs the same at any size."""
    team = current(workspace)
    if team is None or not was_created(workspace.folder("project")):
        return None
    return progress.read(workspace.store(), team.target, team.project)


def required(workspace: Workspace) -> Membership:
    if team := current(workspace):
        return team
    raise TeamError("This project has joined no team; see `vecmory team join --help`.")


def plan(workspace: Workspace, target: str, remote: str | None = None) -> Membership:
    """Where joining would lead. Nothing is saved or sent."""
    given = target.strip()
    if (target := _without_password(given)) == GIT:
        found = git_remote.chosen(workspace.project.root, remote)
        if not remote:
            _refuse_if_the_team_is_elsewhere(workspace, found)
        return _on_git(found, remote or "")
    if remote:
        raise TeamError("--remote is for a team that shares through git.")
    _passwords_given[target] = given
    return _on_postgres(workspace, target)


def is_a_move(workspace: Workspace, planned: Membership) -> bool:
    """Whether joining would take one team's memories to another."""
    store = workspace.store()
    is_known = progress.read(store, planned.target, planned.project) is not None
    return store.exchange.has_met_a_team() and not is_known


def join(workspace: Workspace, membership: Membership, *, shares_all: bool = False) -> bool:
    """Returns whether this login may push. Joining again sends and fetches everything anew."""
    target = _passwords_given.get(membership.target, membership.target)
    with closing(_transport(workspace, membership, _SECONDS_TO_JOIN)) as transport:
        may_push = transport.prepare()
    with progress.lock(workspace, _SECONDS_TO_JOIN):
        store = workspace.store()
        progress.join(
            store, membership.target, membership.project, may_push=may_push, shares_all=shares_all
        )
        _save(_file(workspace), membership)
    if target.lower() != membership.target.lower():
        workspace.notice(
            "the password is not saved; for later syncs, put it in ~/.pgpass or PGPASSWORD, "
            f"or the whole URL in {TEAM_VARIABLE}"
        )
    return may_push


def leave(workspace: Workspace) -> None:
    _file(workspace).unlink(missing_ok=True)


def open_transport(workspace: Workspace, membership: Membership, seconds: float) -> Transport:
    """Only ever to the address that was joined."""
    if membership.target == GIT:
        joined = _file(workspace)
        path = joined if joined.exists() else joined.with_name(_FIRST_USE)
        if not membership.address:
            address = _recognised(workspace, membership.project, seconds).address
            _save(path, membership := replace(membership, address=address))
        elif not path.exists():
            _refuse_if_the_team_is_elsewhere(workspace, _remote(workspace, membership))
            _save(path, membership)
    return _transport(workspace, membership, seconds)


def _transport(workspace: Workspace, membership: Membership, seconds: float) -> Transport:
    if membership.target == GIT:
        return _git(workspace, _remote(workspace, membership), seconds)
    from vecmory_mcp.team.postgres import Postgres

    return Postgres(_with_password(membership.target), membership.project, seconds)


def _git(workspace: Workspace, remote: Remote, seconds: float) -> "Git":
    from vecmory_mcp.team.git import Git

    folder = workspace.folder("project")
    return Git(workspace.project.root, remote, folder / CACHE / "team", seconds, workspace.notice)


def _remote(workspace: Workspace, membership: Membership) -> Remote:
    root = workspace.project.root
    if found := git_remote.leading_to(root, membership.address, membership.remote):
        return found
    raise _paused(workspace, f"this project joined the team at {membership.address}")


def _recognised(workspace: Workspace, name: str, seconds: float) -> Remote:
    """The remote of a team that was saved by name alone: origin's host and path, or "origin"."""
    root = workspace.project.root
    for remote in git_remote.listed(root):
        if remote.push_url and git_remote.is_same(remote.address, f"https://{name}"):
            return remote
    if name != (project.origin(root) or "origin"):
        raise _paused(workspace, f"this project joined the team at {name}")
    # A path, or an address that git rewrites, is the team's if it holds what this store knows.
    remote = git_remote.chosen(root)
    with closing(_git(workspace, remote, seconds)) as git:
        parcels = git.pull("", _PARCELS_TO_RECOGNISE).parcels
    entries = {parcel.id.partition(".")[0] for parcel in parcels}
    if any(map(workspace.store().operations.actor_of, entries)):
        return remote
    raise _paused(workspace, "the remote holds nothing of the team that this project joined")


def _paused(workspace: Workspace, why: str) -> TeamError:
    now = "; ".join(map(str, git_remote.listed(workspace.project.root))) or "it has no git remote"
    return TeamError(
        f"Sync is paused, and nothing was sent: {why}, but now {now}. Point a remote at the "
        "team again, or run `vecmory team join git` to share with the new address."
    )


def _refuse_if_the_team_is_elsewhere(workspace: Workspace, chosen: Remote) -> None:
    """In a fork, joining `origin` would found a team of one. A fork copies only branches."""
    from vecmory_mcp.team.git import REF

    def refs(remote: Remote) -> list[str]:
        with suppress(TeamError):
            return _git(workspace, remote, _SECONDS_TO_LOOK).refs()
        return []

    for other in git_remote.listed(workspace.project.root):
        is_another = not git_remote.is_same(other.address, chosen.address)
        if is_another and refs(other) and REF not in refs(chosen):
            raise TeamError(
                f"There is a team on {other.name} ({other.address}). Join it with `vecmory team "
                f"join git --remote {other.name}`, or keep apart with `--remote {chosen.name}`."
            )


def _last_synced_through_git(workspace: Workspace) -> str:
    """The team's name, in a store that has synced without saving an address."""
    if not was_created(workspace.folder("project")):
        return ""
    saved = json.loads(workspace.store().meta.get("team") or "{}")
    return str(saved["project"]) if saved.get("target") == GIT and saved.get("last_sync") else ""


def _file(workspace: Workspace) -> Path:
    return workspace.folder("project") / FILE_NAME


def _read(path: Path) -> Membership:
    try:
        saved = json.loads(path.read_bytes())
        address, remote = str(saved.get("address", "")), str(saved.get("remote", ""))
        target = _without_password(saved["target"])
        return Membership(target, str(saved["project"]), address, remote)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise TeamError(f"{path} is damaged; run `vecmory team join` again") from None


def _save(path: Path, membership: Membership) -> None:
    with home.replacing(path) as draft:
        draft.write_text(json.dumps(asdict(membership)), encoding="utf-8")


def _on_git(remote: Remote, named: str = "") -> Membership:
    return Membership(GIT, git_remote.repository(remote.address), remote.address, named)


def _on_postgres(workspace: Workspace, target: str) -> Membership:
    if name := project.shared_name(workspace.project.root):
        return Membership(target, name)
    raise TeamError(
        "Clones know a project by its git remote or its first commit, and this folder has neither."
    )


def _with_password(target: str) -> str:
    named = os.environ.get(TEAM_VARIABLE, "").strip()
    if _URL.fullmatch(named) and _without_password(named) == target:
        return _passwords_given.get(target, named)
    return _passwords_given.get(target, target)


def _without_password(target: str) -> str:
    if target.lower() == GIT:
        return GIT
    url = _URL.fullmatch(target)
    if not (url and _PLACE.fullmatch(url["place"])):  # not quoted, as it may hold a password
        raise TeamError(
            "A team is `git`, or postgresql://USER@HOST:PORT/DATABASE with any @, /, % or space "
            "in a name or password percent-encoded."
        )
    options = [
        option
        for option in (url["query"] or "").split("&")
        if option and unquote(option.partition("=")[0]).lower() not in _SECRET_OPTIONS
    ]
    user = f"{url['user']}@" if url["user"] else ""
    query = f"?{'&'.join(options)}" if options else ""
    return f"{url['scheme'].lower()}://{user}{url['place']}{query}"
