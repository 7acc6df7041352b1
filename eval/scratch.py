"""A throwaway home to run the product in, and its public ways in."""

import hashlib
import json
import os
import sqlite3
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from datetime import datetime, timedelta, tzinfo
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import platformdirs
from click.testing import CliRunner

from vecmory_mcp.cli import cli
from vecmory_mcp.embedding.embedder import Embedder
from vecmory_mcp.hosts.answer import answer
from vecmory_mcp.workspace import HOOK, SERVER, Workspace

_HOST_VARIABLES = ("CLAUDE", "CURSOR", "CODEX", "COPILOT", "GEMINI", "OPENCODE", "VECMORY", "XDG_")


def cache_folder() -> Path:
    folder = Path(os.environ.get("EVAL_CACHE") or platformdirs.user_cache_path("vecmory-eval"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def home(model: str = "default") -> Iterator[Path]:
    kept = {k: v for k, v in os.environ.items() if not k.startswith(_HOST_VARIABLES)}
    kept.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    kept["EVAL_CACHE"] = str(cache_folder())
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        own = {"HOME": scratch, "CLAUDE_CONFIG_DIR": scratch, "VECMORY_HOME": f"{scratch}/data"}
        with mock.patch.dict(os.environ, kept | own, clear=True):
            command(Path(scratch), "model", "use", model)
            yield Path(scratch)


@contextmanager
def cached_vectors() -> Iterator[None]:
    """Embedding takes most of a run, so the model is loaded once and vectors are kept."""
    compute, lock = Embedder._one, threading.Lock()
    path = cache_folder() / "vectors.db"
    with closing(sqlite3.connect(path, 60, isolation_level=None, check_same_thread=False)) as db:
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
            "CREATE TABLE IF NOT EXISTS vectors (key PRIMARY KEY, vector)"
        )

        def look_up(embedder: Embedder, text: str) -> np.ndarray:
            key = hashlib.sha1(f"{embedder.spec.id} {text}".encode(errors="replace")).digest()
            with lock:
                rows = db.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchall()
            if rows:
                return np.frombuffer(rows[0][0], np.float32)
            vector = compute(embedder, text)
            with lock:
                db.execute("REPLACE INTO vectors VALUES (?, ?)", [key, vector.tobytes()])
            return vector

        with (
            mock.patch.object(Embedder, "_one", look_up),
            mock.patch("vecmory_mcp.embedding.embedder.Embedder", cache(Embedder)),
        ):
            yield


@contextmanager
def set_clock(start: str) -> Iterator[Callable[[str], None]]:
    """Gives a way to move the scratch home's clock on, so that things age as in a record."""
    present = datetime.fromisoformat(start)
    # Without this file, the steady clock starts from a file's time, which is today's.
    steady = Path(os.environ["VECMORY_HOME"], "clock.json")
    steady.write_text(json.dumps([start] * 2), encoding="utf-8")

    def move_to(time: str) -> None:
        nonlocal present
        present = max(present, datetime.fromisoformat(time))

    class Replayed(datetime):
        @classmethod
        def now(cls, tz: tzinfo | None = None) -> datetime:
            nonlocal present
            present += timedelta(microseconds=1)  # the store orders changes by their times
            return present.astimezone(tz)

    with mock.patch("vecmory_mcp.clock.datetime", Replayed):
        yield move_to


def command(project: Path, *arguments: object) -> str:
    result = CliRunner().invoke(cli, ["--project", *map(str, (project, *arguments))])
    if result.exit_code:
        raise SystemExit(f"vecmory {arguments[0]} failed: {result.output or result.exception!r}")
    return result.stdout


def project(memories: Iterable[dict] = (), tickets: Iterable[dict] = ()) -> Path:
    """A new project, filled with lines of the export format or with GitHub tickets."""
    folder = Path(tempfile.mkdtemp(dir=os.environ["HOME"]))
    for rows, importer in ((memories, ["jsonl", "--restore"]), (tickets, ["github"])):
        if text := "\n".join(map(json.dumps, rows)):
            (file := folder / "input.jsonl").write_text(text, encoding="utf-8")
            command(folder, "import", *importer, file)
            file.unlink()
    return folder


class Hooks:
    """Claude Code's events, answered as by a warm server. Without an id, each is a new session."""

    def __init__(self, folder: Path, *, as_server: bool = False) -> None:
        self.workspace = Workspace(folder, SERVER if as_server else HOOK)

    def __enter__(self) -> "Hooks":
        return self

    def __exit__(self, *_: object) -> None:
        self.workspace.close()

    def send(self, event: str, **fields: object) -> str:
        """What reaches the model."""
        return self.output(event, **fields).get("additionalContext", "")

    def output(self, event: str, **fields: object) -> dict[str, str]:
        payload = {"hook_event_name": event, "session_id": str(uuid.uuid4()), **fields}
        payload["cwd"] = str(self.workspace.project.root)
        output = json.loads(answer(payload, self._opened) or "{}")
        if "memory is not working" in output.get("systemMessage", ""):
            raise SystemExit(output["systemMessage"])
        return output.get("hookSpecificOutput", {})

    def _opened(self, _folder: Path) -> nullcontext[Workspace]:
        return nullcontext(self.workspace)


def stop_learning() -> None:
    """So that one query cannot become a memory that answers the next."""
    Path(os.environ["VECMORY_HOME"], "settings.toml").write_text("learn = false", encoding="utf-8")
