"""A SYNTHETIC git history of any length. All lengths end in the same commits."""

import random
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from eval import figures
from vecmory_mcp import git

_END = 1_750_000_000
_SECONDS_APART = 300
_FILES = 40
_WORDS = (  # noqa: SIM905
    "cache retry parser queue token session index worker upload schema cursor timeout lock "
    "header budget router ledger export socket batch invoice tenant replica digest"
).split()


def kept(commits: int, recent: int) -> Path:
    """Made once, in the temporary folder. It has no commit-graph, like a fresh clone."""
    folder = Path(tempfile.gettempdir(), f"vecmory-history-{commits}-{recent}")
    if not folder.exists():
        with tempfile.TemporaryDirectory() as scratch:
            write(Path(scratch, "history"), commits, recent)
            Path(scratch, "history").rename(folder)
    return folder


def write(folder: Path, commits: int, recent: int) -> None:
    folder.mkdir()
    git.output(folder, "init", "--initial-branch=main")
    command = ["git", "-C", folder, "-c", "pack.compression=1", "fast-import", "--quiet"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=git.environment()) as process:
        process.stdin.writelines(map(str.encode, _stream(commits, recent)))
    if process.returncode:
        raise SystemExit("git fast-import failed")
    git.output(folder, "reset", "--hard")


def _stream(commits: int, recent: int) -> Iterator[str]:
    for age in range(commits, recent, -1):
        yield _commit(age, f"Fix the count {age}", _change("count.txt", f"{age}\n"))
    chance = random.Random(figures.SEED)
    files = {f"src/part_{number}.py": "" for number in range(_FILES)}
    undoing = ("", "")
    for age in range(recent, 0, -1):
        path, (a, b, c, d) = chance.choice(sorted(files)), chance.sample(_WORDS, 4)
        if age % 100 == 50 and undoing[0]:
            yield _commit(age, *undoing)
        elif age % 100 == 25:
            files[new := f"src/{a}_{age}.py"] = files.pop(path)
            yield _commit(age, f"Move the {a}", f"R {path} {new}\n")
        else:
            subject = f"{chance.choice(['Fix', 'Keep', 'Limit'])} the {a} {b} of each {c} {age}"
            why = f"The {d} ran ahead of the {b}, so that one {c} in {age} lost its {a}. "
            why += f"We chose to hold the {b} instead, because a second {d} would double the load."
            before, after = files[path], files[path] + f"{a}_{b} = {c}({d}, {age})\n"
            undoing = (f'Revert "{subject}"\n\nIt made the {d} hang.', _change(path, before))
            if age % 100 != 51:  # or the next one takes it back
                files[path] = after
            merge = f"merge :{age + 3}\n" if age % 10 == 0 and age + 3 <= recent else ""
            yield _commit(age, f"{subject}\n\n{why}", merge + _change(path, after), marked=True)


def _commit(age: int, message: str, changes: str, *, marked: bool = False) -> str:
    mark = f"mark :{age}\n" if marked else ""
    author = f"committer A <a@example.com> {_END - age * _SECONDS_APART} +0000\n"
    return f"commit refs/heads/main\n{mark}{author}data {len(message)}\n{message}\n{changes}\n"


def _change(path: str, content: str) -> str:
    return f"M 644 inline {path}\ndata {len(content)}\n{content}\n"
