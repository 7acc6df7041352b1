"""Whether a decision that was made in a commit has come, whole, by the time its file is read."""

import os
import re
import shutil
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from eval import figures, imported, scratch
from eval.decisions import planting
from eval.decisions.planting import Planter, Task
from vecmory_mcp.records import Record
from vecmory_mcp.workspace import SERVER, Workspace

HALVES = ("tuning", "held-out")


@dataclass(frozen=True)
class Outcome:
    task: Task
    at_prompt: str
    at_file: str
    is_named: bool
    wrong_commits: int

    @property
    def said(self) -> str:
        return self.at_prompt + self.at_file

    def is_whole_in(self, *texts: str) -> bool:
        return any(_words(self.task.reason) in _words(text) for text in texts)


def run(options: Namespace, halves: Sequence[str]) -> None:
    if not (tasks := planting.tasks(options.data)):
        raise SystemExit(f"{options.data} has no tasks; give a clone of vectorize-io/sde-bench")
    beside = options.data.resolve().parent / "boltons"
    planter = Planter(options.repo or (beside if beside.is_dir() else None), tasks)
    asked = {half: tasks[HALVES.index(half) :: 2] for half in halves}
    asked = {half: some for half, some in asked.items() if some}
    with scratch.cached_vectors():
        every = _outcomes(options, planter, [task for some in asked.values() for task in some])
        rows = {half: [each for each in every if each.task in asked[half]] for half in asked}
        for half, some in asked.items():
            rows[f"{half}, its commit left out"] = _outcomes(options, planter, some, left_out=some)
    header = ["Tasks", "Whole at the prompt", "At the file", "Either", "Named at all"]
    figures.table(
        f"Decisions made in commits, among {len(planter.changes):,} real commits",
        [*header, "Wrong commits", "Tasks with one", "Characters a task"],
        [_row(name, outcomes) for name, outcomes in rows.items()],
    )
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
        for name, outcomes in rows.items():
            path = options.out / f"{name.replace(',', '').replace(' ', '-')}.txt"
            path.write_text("".join(map(_described, outcomes)), encoding="utf-8")


def _outcomes(
    options: Namespace, planter: Planter, asked: Sequence[Task], left_out: Sequence[Task] = ()
) -> list[Outcome]:
    with scratch.home(options.model) as home:
        planter.plant(root := scratch.project().resolve(), left_out)
        with Workspace(root, SERVER) as workspace:
            imported.follow_history(workspace)
            memories = imported.commits(workspace)
        data = Path(os.environ["VECMORY_HOME"])
        shutil.copytree(data, as_imported := home / "as imported")
        outcomes = []
        for task in asked:
            outcomes.append(_ask(root, task, memories))
            shutil.rmtree(data)  # so that one task's report is never quoted to the next
            shutil.copytree(as_imported, data)
        return outcomes


def _ask(root: Path, task: Task, memories: Sequence[Record]) -> Outcome:
    turn = {"session_id": task.name, "prompt_id": "1"}
    read = {"tool_name": "Read", "tool_input": {"file_path": str(root / task.file)}}
    read |= turn | {"tool_use_id": "1"}
    with scratch.Hooks(root, as_server=True) as hooks:
        at_prompt = hooks.send("UserPromptSubmit", prompt=task.report, **turn)
        at_file = hooks.send("PreToolUse", **read)
    named = imported.named_in(at_prompt + at_file, memories)
    right = [each for each in named if each.text.startswith(task.subject)]
    others = [each for each in named if each not in right]
    wrong = [each for each in others if not each.text.startswith(task.later_subject)]
    return Outcome(task, at_prompt, at_file, bool(right), len(wrong))


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text))


def _row(name: str, outcomes: Sequence[Outcome]) -> list[object]:
    def count(marks: list[bool]) -> str:
        return f"{sum(marks)}/{len(marks)}"

    return [
        name,
        count([each.is_whole_in(each.at_prompt) for each in outcomes]),
        count([each.is_whole_in(each.at_file) for each in outcomes]),
        figures.share([each.is_whole_in(each.at_prompt, each.at_file) for each in outcomes]),
        count([each.is_named for each in outcomes]),
        sum(each.wrong_commits for each in outcomes),
        count([each.wrong_commits > 0 for each in outcomes]),
        round(mean(len(each.said) for each in outcomes)),
    ]


def _described(outcome: Outcome) -> str:
    task = outcome.task
    verdict = "whole" if outcome.is_whole_in(outcome.at_prompt, outcome.at_file) else "not whole"
    return (
        f"## {task.name}, {task.file}: {verdict}\nReport: {task.report}\nDecision: {task.subject}\n"
        f"At the prompt:\n{outcome.at_prompt}\nAt the file:\n{outcome.at_file}\n\n"
    )
