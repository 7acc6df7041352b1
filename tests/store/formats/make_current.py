"""Writes `N.sqlite` for today's format. Run it when a migration is added, until it is released."""

import os
import shutil
import tempfile
from pathlib import Path

from vecmory_mcp import Memory
from vecmory_mcp.store.migrations import MIGRATIONS

OUT = Path(__file__).absolute().with_name(f"{len(MIGRATIONS)}.sqlite")


def fill(memory):
    npm = memory.remember("Install dependencies with npm.")
    memory.remember("Install dependencies with pnpm.", supersedes=npm.id)
    problem = memory.remember("The build hangs.", "problem")
    fix = memory.remember("Pin the linker to version 2.", "fix")
    memory.link(problem.id, "followed_by", fix.id)
    for _ in range(2):
        memory.remember("Never force a push.", "correction", avoid="git push --force")
    memory.forget(memory.remember("The logo is blue.").id)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        # Without a host's variables, so that it acts as a person, and under no one's name.
        kept = {name: value for name, value in os.environ.items() if name.startswith("HF_")}
        os.environ.clear()
        os.environ.update(kept, HOME=scratch, VECMORY_HOME=f"{scratch}/data", LOGNAME="someone")
        Path(scratch, "project").mkdir()
        with Memory.open(f"{scratch}/project") as memory:
            fill(memory)
        [made] = Path(scratch).glob("data/projects/*/memory.db")
        shutil.copyfile(made, OUT)
