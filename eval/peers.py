"""vecmory beside other tools: the same texts, the same model, one run.

Each tool is installed from its package into an environment of its own in the cache folder.
The peers are pinned, with the libraries that do their embedding, storing and talking.
"""

import json
import os
import shutil
import subprocess
import sys
import time
import tomllib
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from eval import figures, scratch
from eval.corpus import corpora
from eval.timing import Texts, in_turns, ratio

_STORED = 1_000
_TIMED = 300
_TURN = 20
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
        [
            ["torch==2.13.0"],
            [
                "mem0ai==2.2.1",
                "sentence-transformers==6.3.0",
                "transformers==5.27.1",
                "tokenizers==0.23.3",
                "qdrant-client==1.21.0",
                "numpy==2.4.6",
            ],
        ],
        ["python", _LIBRARY, "mem0"],
        variables={"MEM0_TELEMETRY": "False", "OPENAI_API_KEY": "unused"},
    ),
    "vecmory, MCP": Tool("vecmory-mcp", [[_CHECKOUT]], ["vecmory", "serve"]),
    "mcp-memory-service, MCP": Tool(
        "mcp-memory-service",
        [
            [
                "mcp-memory-service[sqlite]==12.4.0",
                "onnxruntime==1.32.0",
                "tokenizers==0.23.3",
                "sqlite-vec==0.1.9",
                "mcp==1.30.0",
                "numpy==2.4.6",
            ]
        ],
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
_RIVALS = {"vecmory, library": "mem0ai, library", "vecmory, MCP": "mcp-memory-service, MCP"}


@dataclass(frozen=True)
class Running:
    remember: Callable[[str], str]
    recall: Callable[[str], str]
    process: int


def run(options: Namespace) -> None:
    texts = Texts.of(list(corpora(options)))
    stored = [line["text"] for line in texts.memories[: _STORED + _TIMED]]
    environments = [_environment(tool) for tool in TOOLS.values()]
    tools, starts = [], []
    with ExitStack() as stack:
        for tool, environment in zip(TOOLS.values(), environments, strict=True):
            stack.enter_context(scratch.home())
            with _started(tool, environment) as filling:
                for text in ["My automobile would not start this morning.", *stored[:-_TIMED]]:
                    filling.remember(text)
            start = time.perf_counter()
            tools.append(stack.enter_context(_started(tool, environment)))
            if "automobile" not in (answer := tools[-1].recall("car engine trouble")):
                raise SystemExit(f"{tool.package} is not searching by meaning: {answer[:300]}")
            starts.append(f"{time.perf_counter() - start:.1f}")
        recalls = {name: tool.recall for name, tool in zip(TOOLS, tools, strict=True)}
        remembers = {name: tool.remember for name, tool in zip(TOOLS, tools, strict=True)}
        times = {
            "recall": in_turns(recalls, texts.queries, _TURN),
            "remember": in_turns(remembers, stored[-_TIMED:], _TURN),
        }
        rows = [
            ["version", *map(_version, TOOLS.values(), environments)],
            ["recall, median / p95 ms", *map(_spread, times["recall"].values())],
            ["remember, median / p95 ms", *map(_spread, times["remember"].values())],
            ["start to first answer, s", *starts],
            *_at_rest([tool.process for tool in tools]),
            ["install, MB", *map(_megabytes, environments)],
        ]
    figures.table(f"At {len(stored[:-_TIMED]):,} memories", ["", *TOOLS], rows)
    rows = []
    for ours, theirs in _RIVALS.items():
        ratios = [ratio(np.median(ms[theirs]), np.median(ms[ours])) for ms in times.values()]
        rows.append([ours, theirs, *ratios])
    figures.table("Times as quick, by median", ["", "against", *times], rows)


def _environment(tool: Tool) -> Path:
    folder = scratch.cache_folder() / tool.package
    built_from, wanted = folder / "built-from.json", json.dumps(_requirements(tool))
    if not built_from.exists() or built_from.read_text("utf-8") != wanted:
        # The system's Python can load the SQLite extension that mcp-memory-service needs.
        system = shutil.which("python3", path=os.defpath) if "service" in tool.package else None
        subprocess.run([system or sys.executable, "-m", "venv", "--clear", folder], check=True)
        for packages in tool.installs:
            subprocess.run([folder / "bin/pip", "install", "-q", *packages], check=True)
        built_from.write_text(wanted, "utf-8")
    elif tool.package == "vecmory-mcp":
        again = ["install", "-q", "--no-deps", "--force-reinstall", _CHECKOUT]
        subprocess.run([folder / "bin/pip", *again], check=True, capture_output=True)
    return folder.resolve()


def _requirements(tool: Tool) -> list:
    if tool.package != "vecmory-mcp":
        return tool.installs
    project = tomllib.loads(Path(_CHECKOUT, "pyproject.toml").read_text("utf-8"))["project"]
    return project["dependencies"]


@contextmanager
def _started(tool: Tool, environment: Path) -> Iterator[Running]:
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
            yield Running(
                lambda text: call(tool.remember[0], {tool.remember[1]: text}),
                lambda query: call(tool.recall[0], {"query": query, **tool.recall[1]}),
                process.pid,
            )
        finally:
            process.stdin.close()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()


def _spread(milliseconds: list[float]) -> str:
    return "{:.1f} / {:.1f}".format(*np.quantile(milliseconds, [0.5, 0.95]))


def _at_rest(processes: list[int]) -> list[list[str]]:
    time.sleep(3)
    before = np.array(list(map(_usage, processes)))
    time.sleep(_IDLE_SECONDS)
    after = np.array(list(map(_usage, processes)))
    return [
        ["resident memory, MB", *(f"{megabytes:.0f}" for megabytes in after[:, 0])],
        ["CPU when idle", *(f"{used / _IDLE_SECONDS:.1%}" for used in (after - before)[:, 1])],
    ]


def _version(tool: Tool, environment: Path) -> str:
    [installed] = environment.glob(f"lib/*/site-packages/{tool.package.replace('-', '_')}-*-info")
    return installed.stem.rpartition("-")[2]


def _megabytes(environment: Path) -> str:
    return f"{sum(file.lstat().st_size for file in environment.rglob('*')) / 1e6:,.0f}"


def _usage(process: int) -> tuple[float, float]:
    """Resident megabytes and CPU seconds, as Linux reports them."""
    fields = Path(f"/proc/{process}/stat").read_text("ascii").rpartition(")")[2].split()
    seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6, seconds
