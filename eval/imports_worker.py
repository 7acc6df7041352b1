"""For `imports`: one import into the current folder's project, by the vecmory on the path."""

import json
import sys
import time
from pathlib import Path

import psutil


def cpu_seconds() -> float:
    """With those of the children that have ended, such as git."""
    times = psutil.Process().cpu_times()
    return time.process_time() + times.children_user + times.children_system


def main(source: str, *arguments: str) -> None:
    from click.testing import CliRunner

    from vecmory_mcp.cli import cli
    from vecmory_mcp.embedding.embedder import Embedder
    from vecmory_mcp.importers import git, github, jsonl  # noqa: F401 - loading is no part of it
    from vecmory_mcp.importers.run import Run
    from vecmory_mcp.workspace import COMMAND, Workspace

    in_model = []

    def timed(method):
        def call(*given: object) -> object:
            start = time.process_time()
            try:
                return method(*given)
            finally:
                in_model.append(time.process_time() - start)

        return call

    Embedder.__init__, Embedder.embed = timed(Embedder.__init__), timed(Embedder.embed)
    start = cpu_seconds()
    if source == "latest":
        with Workspace(Path.cwd(), COMMAND) as workspace:
            git.import_git(run := Run(workspace), most=int(arguments[0]))
            added = run.added
    else:
        command = ["import", source, *arguments, "--json"]
        added = json.loads(CliRunner().invoke(cli, command, catch_exceptions=False).stdout)["added"]
    rest = cpu_seconds() - start - sum(in_model)
    print(json.dumps({"added": added, "model": sum(in_model), "rest": rest}))


if __name__ == "__main__":
    del sys.path[0]  # this folder's modules must not shadow the checkout's own
    main(*sys.argv[1:])
