"""The write path and the hooks, taking turns with another checkout of vecmory."""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from eval import figures, scratch, timing

_WORKER = Path(__file__).with_name("checkout_worker.py")
_WORDS = ["build", "cache", "deploy", "index", "linker", "login", "queue", "retry", "schema"]
_CALL = {"tool_name": "Bash", "tool_input": {"command": "ls -la"}}
_EVENTS = {
    "SessionStart": {"source": "startup"},
    "UserPromptSubmit": {"prompt": "rename the login button please"},
    "PreToolUse": _CALL,
    "PostToolUse": _CALL,
    "Stop": {"last_assistant_message": "Done. I renamed the button."},
}


class Checkout:
    """One checkout's code, with a data folder and a project of its own."""

    def __init__(self, root: Path) -> None:
        if not (root / "vecmory_mcp").is_dir():
            raise SystemExit(f"{root} is not a checkout of vecmory")
        self.project = scratch.project()
        data = tempfile.mkdtemp(dir=os.environ["HOME"])
        self.environment = os.environ | {"PYTHONPATH": str(root.absolute()), "VECMORY_HOME": data}
        self.run("remember", "Use uv.", "--kind", "correction", "--avoid", "pip install")

    def run(self, *arguments: str, input: str = "", folder: Path | None = None) -> None:
        done = subprocess.run(
            [sys.executable, "-m", "vecmory_mcp", *arguments],
            input=input.encode(),
            env=self.environment,
            cwd=folder or self.project,
            capture_output=True,
        )
        if done.returncode or b"memory is not working" in done.stdout:
            raise SystemExit(f"vecmory {arguments[0]} failed: {done.stderr or done.stdout!r}")

    def hook(self, event: str) -> None:
        common = {"hook_event_name": event, "session_id": str(uuid.uuid4())}
        self.run("hook", input=json.dumps({**common, "cwd": str(self.project), **_EVENTS[event]}))

    def import_anew(self, lines: str) -> None:
        self.run("import", "jsonl", "-", input=lines, folder=scratch.project())

    @contextmanager
    def library(self) -> Iterator[Callable[[str], None]]:
        with subprocess.Popen(
            [sys.executable, _WORKER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self.environment,
            cwd=self.project,
            text=True,
        ) as worker:

            def remember(text: str) -> None:
                print(text, file=worker.stdin, flush=True)
                if not worker.stdout.readline():
                    raise SystemExit("remember failed")

            yield remember


def run(options: argparse.Namespace) -> None:
    size, runs = (1000, 15) if options.full else (20, 1)
    chance = random.Random(figures.SEED)
    texts = [f"Note {n}: {' '.join(chance.choices(_WORDS, k=10))}." for n in range(size)]
    lines = "\n".join(json.dumps({"text": text}) for text in texts)
    here = Path(__file__).parents[1]
    with scratch.home(), ExitStack() as stack:
        both = [Checkout(options.against or here), Checkout(here)]
        libraries = [stack.enter_context(each.library()) for each in both]
        rows = [_row(f"remember, {size:,} times", libraries, texts)]
        imports = [each.import_anew for each in both]
        rows.append(_row(f"import of {size:,}", imports, [lines] * min(runs, 3)))
        for event in _EVENTS:
            rows.append(_row(event, [each.hook for each in both], [event] * runs))
    figures.table("Median milliseconds", ["", "other", "this", "ratio"], rows)


def _row(name: str, calls: Sequence[Callable[[str], None]], inputs: Sequence[str]) -> list[str]:
    other, this = map(statistics.median, timing.in_turns(dict(enumerate(calls)), inputs).values())
    return [name, f"{other:.1f}", f"{this:.1f}", timing.ratio(this, other)]
