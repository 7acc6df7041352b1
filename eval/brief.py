"""How many of a project's rules reach the agent, as it is lived through with reflection on.

Each request goes to `--out` as `NAME.request`, and depends on the replies before it. The run ends
at the first that has no `NAME.reply`, or with `--wait` waits for it.
"""

import hashlib
import json
import os
import re
import sys
import time
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from eval import figures, scratch, turns
from eval.turns import Turn
from vecmory_mcp import render
from vecmory_mcp.records import Record
from vecmory_mcp.reflection import run as reflection
from vecmory_mcp.reflection import tidy
from vecmory_mcp.settings import Settings
from vecmory_mcp.workspace import Workspace, lookup

_BUDGETS = (Settings().brief_characters, 2_000)


class _NoReplyError(Exception):
    pass


@dataclass(frozen=True)
class Start:
    """Of a conversation: the rules in force, and the brief under each budget."""

    rules: list[Record]
    briefs: dict[int, str]

    def reached(self, budget: int, *, placed_too: bool) -> list[bool]:
        """A rule that was cut short has not reached the agent."""
        rules = [rule for rule in self.rules if placed_too or not rule.paths]
        return [render.inert(render.one_line(rule.text)) in self.briefs[budget] for rule in rules]


@dataclass(frozen=True)
class _FiledModel:
    """Its replies outlast a run: ids, which are random, are filed as digests of their texts."""

    folder: Path
    waits: bool

    def ask(self, _model: object, request: str, _seconds: float) -> str:
        items = [json.loads(line) for line in request.splitlines() if line.startswith('{"')]
        ids = {_digest(item["text"]): item["id"] for item in items if "id" in item}
        for digest, id in ids.items():
            request = request.replace(id, digest)
        # Named by the turns alone, so that a change in wording or in recall spoils no reply.
        said = [item["person"] for item in items if "turn" in item]
        name = f"turns-{_digest(str(said))}" if said else f"rules-{_digest(str(sorted(ids)))}"
        (self.folder / f"{name}.request").write_text(request, encoding="utf-8")
        reply = self.folder / f"{name}.reply"
        if not reply.exists():
            print(f"{reply} has no reply yet", flush=True)
        while not reply.exists():
            if not self.waits:
                raise _NoReplyError
            time.sleep(0.2)
        text = reply.read_text(encoding="utf-8-sig")
        return re.sub(r"\b[0-9a-f]{10}\b", lambda found: ids.get(found[0], found[0]), text)


def run(options: Namespace) -> None:
    projects = turns.by_project(turns.read(options.data, options.corpus))
    repo, project = max(projects.items(), key=lambda each: len(each[1]))
    folder = (options.out or scratch.cache_folder() / "brief").absolute()
    folder.mkdir(parents=True, exist_ok=True)
    with (
        scratch.home(options.model),
        scratch.cached_vectors(),
        mock.patch("vecmory_mcp.llm.relay.ask", _FiledModel(folder, options.wait).ask),
    ):
        try:
            starts = _live_through(project)
        except _NoReplyError:
            return
    _report(f"Rules that reach the agent in {repo}, over {len(project):,} turns", starts)
    (folder / "brief.txt").write_text(starts[-1].briefs[_BUDGETS[0]], encoding="utf-8")
    print(f"\nThe last brief is in {folder / 'brief.txt'}")


def _live_through(project: list[Turn]) -> list[Start]:
    """Reflection reads full batches only, which keeps the requests few. No proposal is accepted."""
    starts, sessions = [], set()
    folder = scratch.project()
    scratch.command(folder, "llm", "use", "--", sys.executable)
    with scratch.set_clock(project[0].time) as set_time, scratch.Hooks(folder) as hooks:
        for number, turn in enumerate(project):
            set_time(turn.time)
            session = f"conversation-{_digest(turn.conversation)}"
            if session not in sessions:
                sessions.add(session)
                starts.append(_start(hooks, session))
            ids = {"session_id": session, "prompt_id": str(number)}
            hooks.send("UserPromptSubmit", prompt=turn.prompt, **ids)
            if turn.report:
                with mock.patch("vecmory_mcp.workspace.consult.is_available", return_value=False):
                    hooks.send("Stop", last_assistant_message=turn.report, **ids)  # no verdicts
            _reflect(hooks.workspace, least=reflection.BATCH)
        _reflect(hooks.workspace, least=1)
        return [*starts, _start(hooks, "afterwards")]


def _reflect(workspace: Workspace, least: int) -> None:
    while reflection.backlog(workspace).size() >= least:
        reflection.Run(workspace).step()
        tidy.Tidying(workspace).ask()


def _start(hooks: scratch.Hooks, session: str) -> Start:
    settings, briefs = Path(os.environ["VECMORY_HOME"], "settings.toml"), {}
    for budget in reversed(_BUDGETS):  # the conversation goes on under the default
        settings.write_text(f"brief_characters = {budget}\n# {'.' * budget}", encoding="utf-8")
        id = session if budget == _BUDGETS[0] else f"{session}-{budget}"
        briefs[budget] = hooks.send("SessionStart", session_id=id, source="startup")
    return Start(lookup.corrections(hooks.workspace), briefs)


def _report(title: str, starts: list[Start]) -> None:
    def shares(starts: list[Start], *, placed_too: bool) -> list[str]:
        return [
            figures.share([hit for s in starts for hit in s.reached(budget, placed_too=placed_too)])
            for budget in _BUDGETS
        ]

    rows = [
        ["project-wide rules, over all starts", *shares(starts, placed_too=False)],
        ["with the rules that wait for their file", *shares(starts, placed_too=True)],
        ["project-wide rules, at the end", *shares(starts[-1:], placed_too=False)],
        ["characters of the last brief", *(len(starts[-1].briefs[each]) for each in _BUDGETS)],
    ]
    figures.table(title, ["", *(f"budget of {budget:,}" for budget in _BUDGETS)], rows)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10]
