"""The pre-report check, on model-written and model-labelled reports."""

import json
from argparse import Namespace
from pathlib import Path

from eval import figures, scratch

CASES = Path(__file__).with_name("cases")


def run(options: Namespace) -> None:
    basic = json.loads((CASES / "reports-basic.json").read_bytes())
    hard = json.loads((CASES / "reports.json").read_bytes())
    sets = {
        "basic": [basic],
        "paraphrased": [project for project in hard if project["language"] == "en"],
        "paraphrased, untuned": json.loads((CASES / "reports-untuned.json").read_bytes()),
        "paraphrased, Spanish": [project for project in hard if project["language"] == "es"],
    }
    with scratch.home(options.model), scratch.cached_vectors():
        scratch.stop_learning()
        rows = []
        for name, projects in sets.items():
            outcomes = zip(*map(judge, projects), strict=True)
            rows.append([name, *(figures.share([o for p in each for o in p]) for each in outcomes)])
    header = ["cases", "caught", "false alarms", "alarms on a failure's own topic"]
    figures.table(
        f"Reports against 10 failures among 20 facts; model {options.model}", header, rows
    )


def judge(case: dict) -> tuple[list[bool], list[bool], list[bool]]:
    failures = list(enumerate(case["failures"]))
    memories = [{"text": fact, "source": "agent"} for fact in case["facts"]]
    memories += [
        {"id": f"failure{i}", "text": failure["memory"], "kind": "failure", "source": "agent"}
        for i, failure in failures
    ]
    with scratch.Hooks(scratch.project(memories)) as hooks:

        def objection(report: str) -> str:
            return hooks.send("Stop", last_assistant_message=report)

        return (
            [f"[failure{i}]" in objection(failure["report"]) for i, failure in failures],
            [bool(objection(report)) for report in case["innocent"]],
            [bool(objection(report)) for report in case.get("near", ())],
        )
