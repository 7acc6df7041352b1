"""A repository in which sde-bench's decisions are commits, among those of a real history."""

import ast
import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from eval import figures
from eval.prepare.clones import Clone

_LATEST = 200  # real commits, among which the decisions are spread
_NO_HISTORY_TIME = 1_767_225_600


@dataclass(frozen=True)
class Task:
    name: str
    file: str
    report: str
    subject: str
    reason: str
    later_subject: str
    """Of the commit that undid the decision, and does not say so."""


@dataclass
class Change:
    message: str
    time: int
    blobs: dict[str, str] = field(default_factory=dict)
    """By path. A file that is deleted has zeros."""


def tasks(data: Path) -> list[Task]:
    """Those whose decision is in a commit, in name order."""
    found = []
    for path in sorted(data.glob("*/tasks/main/task.json")):
        task, folder = json.loads(path.read_bytes()), path.parents[2]
        if task["source"] == "history":
            messages = _messages(task, folder / "build.py")
            found.append(Task(folder.name, task["module"], task["bug_report"], *messages))
    return found


def _messages(task: dict, script: Path) -> tuple[str, str, str]:
    if "decision_subject" in task:
        return task["decision_subject"], task["decision_rationale"], task["cause_subject"]
    # One task has them only in its script, which is parsed and never run.
    calls = (node for node in ast.walk(ast.parse(script.read_bytes())) if type(node) is ast.Call)
    first, *_, last = (call.args[1].value for call in calls if ast.unparse(call.func) == "commit")
    subject, reason = first.split("\n\n", 1)
    return subject, reason, last


class Planter:
    """The real commits are put in one line, without merges, and keep their messages and times."""

    def __init__(self, real: Path | None, all_tasks: Sequence[Task]) -> None:
        self._tasks = all_tasks
        self._source = Clone(real) if real else None
        self.changes = _changes(self._source) if self._source else []
        files = sorted({task.file for task in all_tasks})
        _lend_histories(self.changes, files)
        blobs = sorted({c.blobs[f] for c in self.changes for f in files if c.blobs.get(f, "")})
        blobs = [blob for blob in blobs if blob.strip("0")]
        texts = self._source.read_each(blobs) if self._source else ()
        self._texts = dict(zip(blobs, texts, strict=True))

    def plant(self, folder: Path, left_out: Sequence[Task] = ()) -> None:
        clone = Clone(folder)
        clone.git("init", "--quiet", "--initial-branch=main")
        if self._source:
            clone.borrow_objects(self._source)
        clone.git("fast-import", "--quiet", given=b"".join(self._commits(left_out)))
        clone.check_out()

    def _commits(self, left_out: Sequence[Task]) -> Iterator[bytes]:
        real = dict.fromkeys((task.file for task in self._tasks), b"")
        planted: dict[str, dict[str, str]] = defaultdict(dict)

        def written(file: str) -> bytes:
            text = real[file] + "".join(planted[file].values()).encode()
            return f"M 100644 inline {file}\n".encode() + _data(text)

        steps = self._steps(left_out)
        for place, change in enumerate([*self.changes, None]):
            before = self.changes[place - 1].time if place else _NO_HISTORY_TIME
            for task, message, code in steps[place]:
                planted[task.file][task.name] = code
                yield _heading(message, before) + written(task.file)
            if change:
                yield _heading(change.message, change.time)
                for path, blob in change.blobs.items():
                    if path in real:
                        real[path] = self._texts.get(blob, b"")
                        yield written(path)
                    else:
                        yield (f"M 100644 {blob} " if blob.strip("0") else "D ").encode()
                        yield f"{path}\n".encode()

    def _steps(self, left_out: Sequence[Task]) -> dict[int, list[tuple[Task, str, str]]]:
        """By the real commit that they precede. Their code has no word of the task."""
        chance, end = random.Random(figures.SEED), len(self.changes)
        steps = defaultdict(list)
        for number, task in enumerate(self._tasks):
            made, undone = sorted(chance.randint(max(end - _LATEST, 0), end) for _ in range(2))
            start = f"\n\ndef step_{number}(value):\n"
            if task not in left_out:
                code = f"    checked = check_{number}(value)\n    return settle_{number}(checked)\n"
                steps[made].append((task, f"{task.subject}\n\n{task.reason}", start + code))
            steps[undone].append((task, task.later_subject, f"{start}    return value\n"))
        return steps


def _changes(source: Clone) -> list[Change]:
    options = ["--no-merges", "--reverse", "--topo-order", "--raw", "--no-renames", "--no-abbrev"]
    log = source.git("log", *options, "--format=%x00%at%x00%B%x00").decode(errors="replace")
    parts = log.split("\0")[1:]
    changes = []
    for time, message, raw in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        lines = (line.split("\t") for line in raw.strip().splitlines())
        blobs = {path: about.split()[3] for about, path in lines if " 160000 " not in about}
        changes.append(Change(message, int(time), blobs))
    return changes


def _lend_histories(changes: Sequence[Change], files: Sequence[str]) -> None:
    """A file that the benchmark made up takes the place of one of the most changed modules."""
    counts = Counter(path for change in changes for path in change.blobs)
    latest = {path: blob for change in changes for path, blob in change.blobs.items()}
    modules = [
        path
        for path, _ in counts.most_common()
        if path.endswith(".py") and "/" in path and not path.startswith(("test", "doc"))
        if latest[path].strip("0") and path not in files
    ]
    names = dict(zip(modules, (file for file in files if file not in counts), strict=False))
    for change in changes:
        change.blobs = {names.get(path, path): blob for path, blob in change.blobs.items()}


def _heading(message: str, time: int) -> bytes:
    heading = f"commit refs/heads/main\ncommitter Replay <replay@example.com> {time} +0000\n"
    return heading.encode() + _data(message.encode())


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)
