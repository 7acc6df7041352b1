"""For the demo: a small repository, and a scripted agent whose steps go through the hooks."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from vecmory_mcp import git
from vecmory_mcp.embedding.model import Model
from vecmory_mcp.errors import VecmoryError
from vecmory_mcp.hosts.answer import Question
from vecmory_mcp.importers.git import import_git
from vecmory_mcp.importers.run import Run
from vecmory_mcp.settings import Settings
from vecmory_mcp.workspace import HOOK, Workspace

PRICES = """\
def price(catalogue, sku, currency):
    return catalogue.convert(catalogue.find(sku), currency)
"""
CACHED_PRICES = """\
PRICES = {}


def price(catalogue, sku, currency):
    if sku not in PRICES:
        PRICES[sku] = catalogue.convert(catalogue.find(sku), currency)
    return PRICES[sku]
"""
_TEST = """\
from types import SimpleNamespace
from prices import price

shop = SimpleNamespace(find=lambda sku: 4, convert="{} {}".format)
price(shop, "tea", "USD")
shown = price(shop, "tea", "EUR")
assert shown == "4 EUR", f"a customer in Paris was shown {shown}"
"""

# The person's own settings could sign the commits, or run their git hooks.
_NO_GIT_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_AUTHOR = ("-c", "user.name=demo", "-c", "user.email=demo@example.com")


class Shop:
    """The repository and its stores, all inside a scratch folder."""

    def __init__(self, scratch: Path, model: Model) -> None:
        self.folder = scratch / "shop"
        self._data = scratch / "data"
        self._model = model
        self.folder.mkdir()
        self._git("init")
        self.write("prices.py", PRICES)
        self.write("test_prices.py", _TEST)
        self.commit("Show prices")

    def write(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text, "utf-8")

    def commit(self, message: str) -> None:
        self._git("add", "--all", "--force")
        self._git("commit", "--message", message)

    def import_history(self) -> None:
        """In real use the server does this by itself."""
        with self.workspace() as workspace:
            import_git(Run(workspace))

    def workspace(self) -> Workspace:
        return Workspace(self.folder, HOOK, self._model, self._data)

    def _git(self, *arguments: str) -> None:
        try:
            done = git.run(self.folder, *_AUTHOR, *arguments, variables=_NO_GIT_SETTINGS)
        except OSError as error:
            raise VecmoryError(f"the demo needs git, which did not start: {error}") from error
        if done.status:
            raise VecmoryError(f"git failed: {done.errors.decode(errors='replace').strip()}")


class Told(NamedTuple):
    agent: str
    person: str


@dataclass(frozen=True)
class Agent:
    """One conversation, which sends the events that Claude Code would."""

    shop: Shop
    conversation: str

    def prompt(self, text: str) -> Told:
        return self._send("UserPromptSubmit", prompt=text)

    def report(self, text: str) -> Told:
        return self._send("Stop", last_assistant_message=text)

    def propose(self, command: str) -> Told:
        """The command is never run."""
        return self._send("PreToolUse", tool_name="Bash", tool_input={"command": command})

    def read(self, name: str) -> Told:
        given = {"file_path": str(self.shop.folder / name)}
        return self._send("PreToolUse", tool_name="Read", tool_input=given)

    def edit(self, name: str, text: str) -> Told:
        """The file is written only if the hook has nothing against it."""
        given = {"file_path": str(self.shop.folder / name), "content": text}
        told = self._send("PreToolUse", tool_name="Write", tool_input=given)
        if not told.agent:
            self.shop.write(name, text)
            self._send("PostToolUse", tool_name="Write", tool_input=given)
        return told

    def run_test(self) -> str:
        """The last line of its errors."""
        command = [sys.executable, "-B", "-E", "test_prices.py"]
        done = subprocess.run(command, cwd=self.shop.folder, capture_output=True, text=True)
        self._send(
            "PostToolUseFailure" if done.returncode else "PostToolUse",
            tool_name="Bash",
            tool_input={"command": "python test_prices.py"},
            error=done.stderr,
        )
        return done.stderr.strip().rpartition("\n")[2]

    def _send(self, event: str, **fields: object) -> Told:
        sender = {"session_id": self.conversation, "cwd": str(self.shop.folder)}
        # An agent that runs the demo must not pass on its own project, or that it is unattended.
        question = Question.read({"hook_event_name": event, **sender, **fields}, environment={})
        reply = json.loads(question.answer(lambda _: self.shop.workspace(), Settings()) or "{}")
        output = reply.get("hookSpecificOutput", {})
        to_agent = output.get("permissionDecisionReason") or output.get("additionalContext", "")
        return Told(to_agent, reply.get("systemMessage", ""))
