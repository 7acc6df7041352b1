"""A bare repository of our own, which reaches the project's remote as its checkout would."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from vecmory_mcp import home
from vecmory_mcp.errors import describe
from vecmory_mcp.team.transport import TeamError

REMOTE = "vecmory-team"

_Settings = list[tuple[str, str]]
_ABOUT_ACCESS = ("http.", "credential.", "url.", "ssh.", "protocol.", "core.sshcommand")
_OUR_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.logAllRefUpdates": "false",
    "credential.interactive": "false",
    "gc.packRefs": "false",  # gc outlives our lock, so it must take none that we would clear
    "push.gpgSign": "false",
    "push.followTags": "false",
}
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",  # empty, it also overrides core.askPass and SSH_ASKPASS
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "LC_ALL": "C",
}
_NOT_INHERITED = (
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_NAMESPACE",
    "GIT_TRACE",
    "GIT_CURL_VERBOSE",
    "SSH_ASKPASS",
    "DISPLAY",
    "WAYLAND_DISPLAY",
)
_LOGIN = re.compile(r"(?<=://)\S*@")
_LONGEST_REASON = 300
_TOO_SLOW = "The git remote did not answer in time. Nothing is lost: sync again later."


class GitRefusedError(TeamError):
    """Git ran, and ended with an error."""


class Mirror:
    def __init__(self, root: Path, folder: Path) -> None:
        self._root = root
        self._folder = folder.absolute()
        self._repository = self._folder / "mirror.git"
        self._settings: _Settings = []
        self._deadline = 0.0
        self.committer = ""

    @contextmanager
    def held(self, seconds: float) -> Iterator[None]:
        """Sole use of the repository, with one limit for all that is run meanwhile."""
        self._deadline = time.monotonic() + seconds
        busy = TeamError("Another sync is still running. Try again later.")
        try:
            with home.locked(self._folder / "mirror.lock", seconds, busy):
                self._clear_stale_locks()
                if not self._settings:
                    self._set_up()
                yield
        except OSError as error:
            raise TeamError(f"Cannot run git. {describe(error)}") from None

    def run(self, *arguments: str, given: bytes = b"") -> bytes:
        return self._git(f"--git-dir={self._repository}", *arguments, given=given)

    def words(self, *arguments: str) -> list[str]:
        return self.run(*arguments).decode().split()

    def _clear_stale_locks(self) -> None:
        for lock in [*self._repository.glob("*.lock"), *self._repository.glob("refs/**/*.lock")]:
            lock.unlink(missing_ok=True)

    def _set_up(self) -> None:
        checkout = _parsed(self._git("config", "--list", "-z"))
        latest = dict(checkout)
        remote = _remote(checkout)
        if not self._repository.exists():
            self._create(latest.get("extensions.objectformat", "sha1"))
        shared = _parsed(self.run("config", "--list", "-z"))
        access = [
            (name, value)
            for name, value in checkout
            if name.startswith(_ABOUT_ACCESS) and (name, value) not in shared
        ]
        self._settings = [*access, *remote, *_OUR_SETTINGS.items()]
        name, email = (
            re.sub(r"[<>\n]", "", latest.get(f"user.{k}", "")) for k in ("name", "email")
        )
        self.committer = f"{name or 'vecmory'} <{email or 'vecmory@localhost'}>"

    def _create(self, object_format: str) -> None:
        unfinished = self._folder / "unfinished.git"
        shutil.rmtree(unfinished, ignore_errors=True)
        options = ["--quiet", "--bare", "--template=", f"--object-format={object_format}"]
        self._git("init", *options, str(unfinished))
        unfinished.rename(self._repository)

    def _environment(self) -> dict[str, str]:
        """Settings travel here, as a password among them must reach no file."""
        kept = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED)}
        first = int(kept.get("GIT_CONFIG_COUNT") or 0)
        for number, (name, value) in enumerate(self._settings, first):
            kept[f"GIT_CONFIG_KEY_{number}"] = name
            kept[f"GIT_CONFIG_VALUE_{number}"] = value
        kept["GIT_CONFIG_COUNT"] = str(first + len(self._settings))
        return kept | _NO_PROMPTS

    def _git(self, *arguments: str, given: bytes = b"") -> bytes:
        seconds = self._deadline - time.monotonic()
        if seconds <= 0:
            raise TeamError(_TOO_SLOW)
        with subprocess.Popen(
            ["git", *arguments],
            cwd=self._root,  # a remote's path may be relative to the checkout
            env=self._environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # leaves ssh no terminal to ask on
        ) as process:
            try:
                output, errors = process.communicate(given, seconds)
            except subprocess.TimeoutExpired:
                raise TeamError(_TOO_SLOW) from None
            finally:
                if process.poll() is None:
                    _end(process.pid)
        if process.returncode:
            raise GitRefusedError(f"Git says: {self._reason(errors)}")
        return output

    def _reason(self, errors: bytes) -> str:
        text = errors.decode(errors="replace")
        for _, value in self._settings:
            for login in _LOGIN.findall(value):
                if password := login.removesuffix("@").partition(":")[2]:
                    text = text.replace(password, "***")
        lines = [line for line in _LOGIN.sub("", text).splitlines() if not line.startswith("hint:")]
        words = " ".join(lines).split()
        return "".join(filter(str.isprintable, " ".join(words)))[:_LONGEST_REASON]


def _parsed(listing: bytes) -> _Settings:
    entries = [entry.partition("\n") for entry in os.fsdecode(listing).split("\0") if entry]
    return [(name, value if has_value else "true") for name, has_value, value in entries]


def _remote(checkout: _Settings) -> _Settings:
    """The settings of `origin`, or of the only remote, under our own name for it."""
    first = dict(reversed(checkout))
    names = [found[1] for name in first if (found := re.fullmatch(r"remote\.(.+)\.url", name))]
    if "origin" not in names and len(names) != 1:
        raise TeamError("This project has no git remote named origin. Add one, and try again.")
    chosen = "origin" if "origin" in names else names[0]
    return [
        (f"remote.{REMOTE}.{key}", first[f"remote.{chosen}.{key}"])
        for key in ("url", "pushurl", "proxy")
        if f"remote.{chosen}.{key}" in first
    ]


def _end(pid: int) -> None:
    """Gently first, so that git removes its locks from a remote on this machine."""
    with suppress(psutil.Error):
        git = psutil.Process(pid)
        family = [git, *git.children(recursive=True)]
        for process in family:
            with suppress(psutil.Error):
                process.terminate()
        for process in psutil.wait_procs(family, timeout=0.2)[1]:
            with suppress(psutil.Error):
                process.kill()
