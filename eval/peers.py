"""vecmory beside other tools: the same texts, the same model, one run, one after the other.

Each tool is installed from its package into an environment of its own in the cache folder.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from eval import figures, scratch
from eval.corpus import corpora
from eval.timing import Texts

_STORED = 1_000
_TIMED = 200
_IDLE_SECONDS = 10
_QUIET = {"DO_NOT_TRACK": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "ANONYMIZED_TELEMETRY": "False"}
_LIBRARY = str(Path(__file__).with_name("library_worker.py"))
_CHECKOUT = str(Path(__file__).parents[1])


@dataclass(frozen=True)
class Tool:
    package: str
    installs: list[list[str]]
    command: list[str]
    """A program of its environment that speaks MCP's JSON-RPC, and its arguments."""
    remember: tuple[str, str] = ("remember", "text")
    recall: tuple[str, dict] = ("recall", {"k": 5})
    variables: dict[str, str] = field(default_factory=dict)


TOOLS = {
    "vecmory, library": Tool("vecmory-mcp", [[_CHECKOUT]], ["python", _LIBRARY, "vecmory"]),
    "mem0ai, library": Tool(
        "mem0ai",
        [["torch==2.13.0"], ["mem0ai", "sentence-transformers"]],
        ["python", _LIBRARY, "mem0"],
        variables={"MEM0_TELEMETRY": "False", "OPENAI_API_KEY": "unused"},
    ),
    "vecmory, MCP": Tool("vecmory-mcp", [[_CHECKOUT]], ["vecmory", "serve"]),
    "mcp-memory-service, MCP": Tool(
        "mcp-memory-service",
        [["mcp-memory-service[sqlite]", "tokenizers<1"]],
        ["memory", "server"],
        ("memory_store", "content"),
        ("memory_search", {"limit": 5}),
        {
            "MCP_MEMORY_STORAGE_BACKEND": "sqlite_vec",
            "MCP_MDNS_ENABLED": "false",
            "MCP_HTTP_ENABLED": "false",
            "MCP_HTTP_HOST": "127.0.0.1",
            "MCP_MEMORY_USE_ONNX": "1",
            "MCP_EMBEDDING_MODEL": "all-MiniLM-L6-v2-hub",
            "MCP_ONNX_MODEL_REPO": "Xenova/all-MiniLM-L6-v2",
            "MCP_MEMORY_ONNX_ALLOW_DOWNLOAD": "1",
            # Or it refuses texts that resemble stored ones, and its store would be smaller.
            "MCP_SEMANTIC_DEDUP_ENABLED": "false",
        },
    ),
}


def run(options: Namespace) -> None:
    texts = Texts.of(list(corpora(options)))
    stored = [line["text"] for line in texts.memories[: _STORED + _TIMED]]
    results = {}
    for name, tool in TOOLS.items():
        environment = _environment(tool)
        with scratch.home():
            results[name] = _measure(tool, environment, stored, texts.queries[:_TIMED])
    rows = [[key, *(each[key] for each in results.values())] for key in results["vecmory, MCP"]]
    figures.table(f"At {_STORED:,} memories", ["", *results], rows)


def _measure(tool: Tool, environment: Path, texts: list[str], queries: list[str]) -> dict:
    def remember(text: str) -> str:
        return call(tool.remember[0], {tool.remember[1]: text})

    def recall(query: str) -> str:
        return call(tool.recall[0], {"query": query, **tool.recall[1]})

    with _started(tool, environment) as (call, _):
        remember("My automobile would not start this morning.")
        for text in texts[:-_TIMED]:
            remember(text)
    start = time.perf_counter()
    with _started(tool, environment) as (call, process):
        answer = recall("car engine trouble")
        first_answer = time.perf_counter() - start
        if "automobile" not in answer:
            raise SystemExit(f"{tool.package} is not searching by meaning: {answer[:300]}")
        recalls, remembers = _times(recall, queries), _times(remember, texts[-_TIMED:])
        time.sleep(3)
        before = _usage(process)
        time.sleep(_IDLE_SECONDS)
        after = _usage(process)
    [installed] = environment.glob(f"lib/*/site-packages/{tool.package.replace('-', '_')}-*-info")
    return {
        "version": installed.stem.rpartition("-")[2],
        "recall, median / p95 ms": recalls,
        "remember, median / p95 ms": remembers,
        "start to first answer, s": f"{first_answer:.1f}",
        "resident memory, MB": f"{after[0]:.0f}",
        "CPU when idle": f"{(after[1] - before[1]) / _IDLE_SECONDS:.1%}",
        "install, MB": f"{sum(f.lstat().st_size for f in environment.rglob('*')) / 1e6:,.0f}",
    }


def _environment(tool: Tool) -> Path:
    folder = scratch.cache_folder() / tool.package
    if not (folder / "ready").exists():
        # The system's Python can load the SQLite extension that mcp-memory-service needs.
        system = shutil.which("python3", path=os.defpath) if "service" in tool.package else None
        subprocess.run([system or sys.executable, "-m", "venv", "--clear", folder], check=True)
        for packages in tool.installs:
            subprocess.run([folder / "bin/pip", "install", "-q", *packages], check=True)
        (folder / "ready").touch()
    elif tool.package == "vecmory-mcp":
        again = ["install", "-q", "--no-deps", "--force-reinstall", _CHECKOUT]
        subprocess.run([folder / "bin/pip", *again], check=True, capture_output=True)
    return folder.resolve()


@contextmanager
def _started(tool: Tool, environment: Path) -> Iterator[tuple[Callable[[str, dict], str], int]]:
    """A bare client, whose own cost is next to nothing."""
    command, home = [environment / "bin" / tool.command[0], *tool.command[1:]], os.environ["HOME"]
    variables = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}
    variables |= _QUIET | tool.variables | {"MEM0_DIR": home}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=home, env=variables, **pipes) as process:

        def send(method: str, params: dict, **id: int) -> dict:
            message = {"jsonrpc": "2.0", "method": method, "params": params, **id}
            process.stdin.write(f"{json.dumps(message)}\n".encode())
            process.stdin.flush()
            for line in process.stdout if id else ():
                if line.startswith(b"{") and "id" in (reply := json.loads(line)):
                    return reply
            return {}

        def call(name: str, arguments: dict) -> str:
            reply = send(
                "tools/call", {"name": name, "arguments": arguments}, id=time.time_ns() % 10**9
            )
            if "result" not in reply or reply["result"].get("isError"):
                raise SystemExit(f"{tool.package} failed: {reply}")
            return json.dumps(reply["result"])

        try:
            client = {"name": "eval", "version": "1"}
            send(
                "initialize",
                {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client},
                id=0,
            )
            send("notifications/initialized", {})
            yield call, process.pid
        finally:
            process.stdin.close()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()


def _times(call: Callable[[str], object], inputs: list[str]) -> str:
    times = []
    for each in inputs:
        start = time.perf_counter()
        call(each)
        times.append((time.perf_counter() - start) * 1000)
    return " / ".join(f"{ms:.1f}" for ms in np.quantile(times, [0.5, 0.95]))


def _usage(process: int) -> tuple[float, float]:
    """Resident megabytes and CPU seconds, as Linux reports them."""
    fields = Path(f"/proc/{process}/stat").read_text("ascii").rpartition(")")[2].split()
    seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6, seconds
