"""A public repository at a pinned commit, read through git without a work tree."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Source:
    repository: str
    commit: str

    @property
    def url(self) -> str:
        return f"https://github.com/{self.repository}.git"


@dataclass(frozen=True)
class Clone:
    """A repository of our own, whose HEAD is the pinned commit."""

    folder: Path

    @classmethod
    def fetch(cls, source: Source, folder: Path, *, with_history: bool) -> "Clone":
        folder.mkdir()
        clone = cls(folder)
        clone.git("init", "--quiet")
        print(f"Fetching {source.url}", flush=True)
        depth = [] if with_history else ["--depth=1"]
        clone.git("fetch", "--quiet", "--no-tags", *depth, source.url, source.commit)
        clone._pin(source)
        return clone

    @classmethod
    def copy(cls, existing: Path, source: Source, folder: Path) -> "Clone":
        """The existing clone is only read, whatever it has checked out."""
        folder.mkdir()
        clone = cls(folder)
        clone.git("clone", "--quiet", "--no-checkout", str(existing.resolve()), ".")
        clone._pin(source)
        return clone

    def check_out(self) -> None:
        self.git("reset", "--quiet", "--hard")

    def borrow_objects(self, other: "Clone") -> None:
        """Its commits and files can then be named here, and none of its branches is seen."""
        objects = other.git("rev-parse", "--path-format=absolute", "--git-path", "objects")
        (self.folder / ".git/objects/info/alternates").write_bytes(objects)

    def read(self, path: str) -> bytes:
        return self.git("cat-file", "blob", f"HEAD:{path}")

    def blobs(self) -> dict[str, str]:
        """By path. Asked for by path, each file would cost git a pass over its huge folder."""
        listing = self.git("ls-tree", "-r", "-z", "HEAD").decode()
        return {path: blob for blob, path in re.findall(r"(\w+)\t([^\0]+)", listing)}

    def read_each(self, blobs: list[str]) -> Iterator[bytes]:
        """One at a time from one process, as an archive has gigabytes in thousands of files."""
        with tempfile.TemporaryFile() as wanted:
            wanted.write("\n".join(blobs).encode())
            wanted.seek(0)
            with subprocess.Popen(
                ["git", "cat-file", "--batch", "--buffer"],
                cwd=self.folder,
                env=_environment(),
                stdin=wanted,
                stdout=subprocess.PIPE,
            ) as git:
                for blob in blobs:
                    heading = re.fullmatch(rb"\w+ blob (\d+)\n", git.stdout.readline())
                    if not heading:
                        raise SystemExit(f"the clone lacks the file {blob}; use a whole clone")
                    yield git.stdout.read(int(heading[1]) + 1)[:-1]

    def _pin(self, source: Source) -> None:
        if not self.git("rev-list", "--ignore-missing", "--max-count=1", source.commit):
            raise SystemExit(f"the clone lacks commit {source.commit}; fetch it from {source.url}")
        self.git("update-ref", "--no-deref", "HEAD", source.commit)

    def git(self, *arguments: str, given: bytes = b"") -> bytes:
        done = subprocess.run(
            ["git", *arguments],
            input=given,
            cwd=self.folder,
            env=_environment(),
            capture_output=True,
        )
        if done.returncode:
            cause = " ".join(done.stderr.decode(errors="replace").split())
            raise SystemExit(f"git {arguments[0]} failed: {cause}")
        return done.stdout


def _environment() -> dict[str, str]:
    """Inside a git hook, these would turn each command on the person's own repository."""
    elsewhere = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
    return {name: value for name, value in os.environ.items() if name not in elsewhere}
