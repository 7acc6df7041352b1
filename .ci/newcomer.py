"""Sets vecmory up as a newcomer would: by the README's commands, from a wheel and from a git URL.

It takes the last commit, needs only Python and git, and works in homes of its own.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent

# Every test file is still collected. The last two need extras, and must skip without them.
SAMPLE = "test_demo or test_serving or test_manual or test_in_a_browser or test_postgres"

# How this machine reaches its registries and the model hub. Nothing else is passed on.
PASSED_ON = re.compile(r"(PIP|UV|HF_HUB|SSL_CERT)_.*|HF_ENDPOINT|.*_(CA_BUNDLE|PROXY)|LANG", re.I)
SETTINGS_FILES = {"PIP_CONFIG_FILE": ".config/pip/pip.conf", "UV_CONFIG_FILE": ".config/uv/uv.toml"}


class Newcomer:
    """Has Claude Code's folder and uv, and shares only downloads with the others."""

    def __init__(self, work: Path, name: str) -> None:
        self.home = work / name
        (self.home / ".claude").mkdir(parents=True)
        programs = [str(self.home / "bin"), str(work / "uv" / "bin"), os.environ["PATH"]]
        self._environment = machine_settings() | {
            "PATH": os.pathsep.join(programs),
            "HOME": str(self.home),
            "CLAUDE_CONFIG_DIR": str(self.home / ".claude"),
            "VECMORY_HOME": str(self.home / "data"),
            "UV_TOOL_DIR": str(self.home / "tools"),
            "UV_TOOL_BIN_DIR": str(self.home / "bin"),
            "UV_CACHE_DIR": str(work / "uv-cache"),
            "HF_HOME": str(work / "hub-cache"),
            "PYTEST_ADDOPTS": f"-q -k '{SAMPLE}'",
        }

    def run(self, command: str, folder: Path | None = None) -> None:
        print(f"\n{self.home.name}$ {command}", flush=True)
        start = time.monotonic()
        done = subprocess.run(
            ["sh", "-ec", command],
            cwd=folder or self.home,
            env=self._environment,
            stdin=subprocess.DEVNULL,
        )
        if done.returncode:
            sys.exit(f"Failed with status {done.returncode}: {command}")
        print(f"({time.monotonic() - start:.0f} s)", flush=True)


def main(work: Path) -> None:
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "-t", work / "uv", "uv"], check=True
    )
    clone = work / "clone"
    subprocess.run(["git", "clone", "--quiet", HERE.parent, clone], check=True)

    reader = Newcomer(work, "readme")
    for command in set_up_commands((clone / "README.md").read_text("utf-8")):
        reader.run(command, clone)
    reader.run("vecmory doctor")

    from_wheel = Newcomer(work, "wheel")
    from_wheel.run("uv build --quiet --out-dir ~", clone)  # by way of the source archive
    require_every_file(next(from_wheel.home.glob("*.whl")), clone)
    from_wheel.run("uv tool install --quiet ./*.whl")

    from_git = Newcomer(work, "git")
    from_git.run(f"uv tool install --quiet git+{clone.as_uri()}")

    shutil.rmtree(clone)  # an installed copy must not lean on it
    for newcomer in (from_wheel, from_git):
        shutil.copy(HERE / "installed.py", newcomer.home)
        newcomer.run("tools/vecmory-mcp/bin/python -I installed.py")


def machine_settings() -> dict[str, str]:
    settings = {name: value for name, value in os.environ.items() if PASSED_ON.fullmatch(name)}
    settings.setdefault("PIP_CACHE_DIR", str(Path.home() / ".cache" / "pip"))
    for name, file in SETTINGS_FILES.items():
        if (Path.home() / file).exists():
            settings.setdefault(name, str(Path.home() / file))
    return settings


def set_up_commands(readme: str) -> list[str]:
    block = readme.partition("```sh\n")[2].partition("```")[0].replace("\\\n", "")
    commands = [line for line in block.splitlines() if line.strip() and not line.startswith("#")]
    for purpose in ("vecmory demo", "pytest", "uv tool install"):
        if not any(purpose in command for command in commands):
            sys.exit(f"The README's first sh block has no command with `{purpose}`.")
    return commands


def require_every_file(wheel: Path, clone: Path) -> None:
    tracked = subprocess.check_output(["git", "ls-files", "vecmory_mcp"], cwd=clone, text=True)
    with zipfile.ZipFile(wheel) as archive:
        missing = set(tracked.splitlines()) - set(archive.namelist())
    if missing:
        sys.exit(f"The wheel lacks {', '.join(sorted(missing))}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
