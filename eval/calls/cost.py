"""The time and characters that vecmory adds to real conversations, in a project of many years."""

import argparse
import hashlib
import json
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, cycle, islice
from pathlib import Path
from statistics import median

import numpy as np

from eval import figures, scratch, timing
from eval.calls import rows
from eval.calls.replay import Answer
from eval.calls.served import ServedReplay
from eval.corpus import corpora
from vecmory_mcp.records import Actor, Draft
from vecmory_mcp.store import operations
from vecmory_mcp.workspace import Workspace

_MEMORIES = 30_000
_RULES = 200
_ROWS = 1_500
_CHECKS = (
    {"avoid_pattern": r"\bold_call_N\s*\("},
    {"avoid_pattern": r"^\s*(?:from|import)\s+legacy_N\b", "paths": ("**/*.py",)},
    {"avoid_pattern": r"(?i)#.*\b(?:todo|fixme)-N\b"},
    {"avoid_pattern": r"\w+\.(?:get|post)_N\([^)]*\)"},
    {"avoid_pattern": r"""["'][^"']*host-N\.[a-z]+"""},
    {"requires": "make check-N", "paths": ("part_N/",)},
    {"requires": "pytest tests/part_N", "paths": ("**/part_N/*.py",)},
    {"avoid": "git push origin release-N"},
    {"avoid": "generated_N/**"},
    {"avoid_text": "marker_N"},
)
"""Made up, with a rule's number for N. They are looked for, and never found."""
_HOOKS = {
    "SessionStart": "The start of a session",
    "SubagentStart": "The start of a subagent",
    "UserPromptSubmit": "A prompt",
    "PreToolUse": "Before a tool",
    "PostToolUse": "After a tool",
    "PostToolUseFailure": "After a tool that failed",
    "Stop": "A report",
    "SubagentStop": "A subagent's report",
}


@dataclass(frozen=True)
class _Timed:
    conversation: str
    answer: Answer
    bare_seconds: float


class _TimedReplay(ServedReplay):
    def timed(self) -> Iterator[_Timed]:
        for row in self.rows:
            for answer in self.answers(row):
                yield _Timed(row.conversation, answer, self.bare_seconds)


def run(options: argparse.Namespace) -> None:
    files = rows.files(options.data, options.corpus)
    largest = max(files, key=lambda name: files[name].stat().st_size)
    for name in files if options.corpus else [largest]:
        played = _first_conversations(rows.read(files[name]))
        with scratch.home(options.model) as home, _TimedReplay(name, played, home) as replay:
            shutil.copytree(
                _filled_store(options), replay.workspace.folder("project"), dirs_exist_ok=True
            )
            memories = replay.workspace.store().memories.count()
            with replay.serving():
                hooks = list(replay.timed())
        print(f"\n{name}, with {memories:,} memories, of which {_RULES} are rules with a check")
        _report_hooks(hooks)
        _report_conversations(hooks, played)


def _first_conversations(every: list[rows.Row]) -> list[rows.Row]:
    """Whole ones only."""
    unfinished = {row.conversation for row in every[_ROWS:]} - {every[0].conversation}
    return [row for row in every if row.number <= _ROWS and row.conversation not in unfinished]


def _filled_store(options: argparse.Namespace) -> Path:
    """Its folder, which is kept for the next run."""
    sources = list(corpora(argparse.Namespace(data=options.data, corpus=None)))
    lines = list(timing.Texts.of(sources).lines(_MEMORIES - _RULES))
    rules = list(islice(_rules(options.data), _RULES))
    key = hashlib.sha1(repr([options.model, lines, rules]).encode()).hexdigest()
    kept = scratch.cache_folder() / f"cost-{key[:12]}"
    if not kept.exists():
        with scratch.cached_vectors(), Workspace(root := scratch.project(lines)) as workspace:
            added = [operations.add(rule, "human") for rule in rules]
            workspace.store().apply("remember", Actor("human", "library"), added)
            scratch.command(root, "reindex")
            folder = workspace.folder("project")
        shutil.copytree(folder, kept.with_suffix(".part"), dirs_exist_ok=True).rename(kept)
    return kept


def _rules(data: Path) -> Iterator[Draft]:
    """In the words of real rule files, while those last."""
    lines = (data / "rule-checks.jsonl").read_text(encoding="utf-8-sig").splitlines()
    real = dict(
        enumerate(dict.fromkeys(json.loads(line)["rule"] for line in lines if line.strip()))
    )
    for number, check in zip(count(), cycle(_CHECKS)):
        text = real.get(number, f"Keep to convention {number} of the handbook.")
        fields = {name: _numbered(value, number) for name, value in check.items()}
        yield Draft(text, "correction", **fields)


def _numbered(value: str | tuple[str, ...], number: int) -> str | tuple[str, ...]:
    if isinstance(value, str):
        return value.replace("N", str(number))
    return tuple(each.replace("N", str(number)) for each in value)


def _report_hooks(hooks: list[_Timed]) -> None:
    table = []
    for event, name in _HOOKS.items():
        if these := [hook for hook in hooks if hook.answer.event == event]:
            usual, slow = np.percentile([hook.answer.seconds for hook in these], [50, 95])
            bare = median(hook.bare_seconds for hook in these)
            times = [f"{seconds * 1_000:.0f}" for seconds in (usual, slow, bare)]
            characters = np.mean([len(hook.answer.text) for hook in these])
            table.append(
                [name, len(these), *times, timing.ratio(usual, bare), f"{characters:,.0f}"]
            )
    header = ["Hook", "Runs", "Median ms", "p95 ms", "Bare Python", "Ratio", "Mean characters"]
    figures.table("Whole hook processes, with a server", header, table)


def _report_conversations(hooks: list[_Timed], played: list[rows.Row]) -> None:
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for row in played:
        totals[row.conversation][row.kind] += 1
    for hook in hooks:
        answer = hook.answer
        totals[hook.conversation].update(hooks=1, seconds=answer.seconds, text=len(answer.text))
    columns = {
        "prompt": "Prompts",
        "call": "Tool calls",
        "hooks": "Hooks",
        "seconds": "Seconds added",
        "text": "Characters added",
    }
    table = [
        [name, *(_cell(pick(each[column] for each in totals.values())) for column in columns)]
        for name, pick in (("Median", median), ("Most", max))
    ]
    figures.table(f"A conversation, of {len(totals)}", ["", *columns.values()], table)


def _cell(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{round(value, 1):g}"
