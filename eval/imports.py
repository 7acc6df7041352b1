"""What an import costs for each memory, and whether recent history costs more in a long one."""

import json
import os
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from eval import corpus, figures, long_history, scratch, timing
from vecmory_mcp import git
from vecmory_mcp.importers.following import MOST_COMMITS

_HERE = Path(__file__).parents[1]
_WORKER = Path(__file__).with_name("imports_worker.py")
_TICKETS = 300
_LINES = 1_000
_SECONDS_BETWEEN_LOOKS = 0.02


@dataclass(frozen=True)
class Cost:
    added: int
    model: float
    """CPU seconds in the embedding model."""
    rest: float
    """All other CPU seconds, git's too."""
    seconds: float
    megabytes: float
    """The most that the process and its children held together."""


def run(options: Namespace) -> None:
    with scratch.home(options.model) as home:
        header = ["import", "checkout", "memories", "in the model", "the rest"]
        figures.table("CPU milliseconds a memory", header, _each_memory(options, home))
        short, long, most = (3_000, 1_000_000, MOST_COMMITS) if options.full else (60, 600, 20)
        header = ["commits", "import", "memories", "s", "CPU s in the model", "other", "peak MB"]
        rows = (row for size in (short, long) for row in _latest(size, short, most))
        figures.table(f"The latest {most:,} commits of a synthetic history", header, rows)


def _each_memory(options: Namespace, home: Path) -> Iterator[list[object]]:
    source = next(corpus.corpora(options))
    lines = _written(home / "lines.jsonl", timing.Texts.of([source]).lines(_LINES))
    tickets = _written(home / "tickets.jsonl", source.exported(sorted(source.tickets)[-_TICKETS:]))
    history = options.repo or long_history.kept(60, 60)
    checkouts = {"other": options.against} if options.against else {}
    for command in (["jsonl", lines], ["git"], ["github", tickets]):
        for name, checkout in (checkouts | {"this": _HERE}).items():
            project = _clone(history) if command == ["git"] else scratch.project()
            cost = _cost(project, command, checkout)
            each = (f"{1000 * part / max(cost.added, 1):.2f}" for part in (cost.model, cost.rest))
            yield [command[0], name, f"{cost.added:,}", *each]


def _latest(commits: int, recent: int, most: int) -> Iterator[list[object]]:
    def row(label: str) -> list[object]:
        cost = _cost(project, ["latest", str(most)], _HERE)
        times = (f"{each:.2f}" for each in (cost.seconds, cost.model, cost.rest))
        return [f"{commits:,}", label, cost.added, *times, f"{cost.megabytes:.0f}"]

    project = _clone(long_history.kept(commits, recent))
    yield row("the first")
    git.output(project, "switch", "--create", "work")
    git.output(project, "mv", min(project.glob("src/*")).as_posix(), "moved.py")
    person = ("-c", "user.name=eval", "-c", "user.email=eval")
    git.output(project, *person, "commit", "--message", "Fix the order in which parts are loaded")
    yield row("a new commit, on a branch")


def _cost(project: Path, arguments: list[str], checkout: Path) -> Cost:
    start, peak = time.perf_counter(), 0
    with psutil.Popen(
        [sys.executable, str(_WORKER), *arguments],
        cwd=project,
        env=os.environ | {"PYTHONPATH": str(checkout.absolute())},
        stdout=subprocess.PIPE,
    ) as worker:
        while worker.poll() is None:
            with suppress(psutil.Error):  # one of them has just ended
                peak = max(peak, _resident(worker))
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        if not (answer := worker.stdout.read()):
            raise SystemExit(f"the import of {arguments[0]} failed")
    return Cost(**json.loads(answer), seconds=time.perf_counter() - start, megabytes=peak / 1e6)


def _resident(worker: psutil.Process) -> int:
    # Until a child has become git, it shares the worker's memory and would count it again.
    gits = [child for child in worker.children(recursive=True) if child.name().startswith("git")]
    return sum(process.memory_info().rss for process in (worker, *gits))


def _clone(history: Path) -> Path:
    """With no origin, so that each clone is a project of its own."""
    project = scratch.project()
    git.run(project, "clone", "--shared", str(history.absolute()), ".", online=True)
    git.output(project, "remote", "remove", "origin")
    return project


def _written(path: Path, rows: Iterable[dict]) -> str:
    path.write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    return str(path)
