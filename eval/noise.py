"""A person's few corrections, alone and then beside thousands of imported tickets."""

import json
from argparse import Namespace
from pathlib import Path

from eval import figures, scratch
from eval.capture import labelled_prompts
from eval.corpus import corpora
from eval.reports import CASES
from vecmory_mcp import Memory

_CORRECTIONS = 10


def run(options: Namespace) -> None:
    conduct = json.loads((CASES / "corrections.json").read_bytes())
    cases = conduct["corrections"][:_CORRECTIONS]
    rules = [
        {"id": f"rule{i}", "text": case["rule"], "kind": "correction", "source": "human"}
        for i, case in enumerate(cases)
    ]
    prompts = [row["text"] for row in labelled_prompts(options)]
    corpus = next(corpora(options))
    numbers = set(corpus.tickets if options.full else corpus.paired()) - set(corpus.queries)
    with scratch.home(options.model), scratch.cached_vectors():
        scratch.stop_learning()
        projects = scratch.project(rules), scratch.project(rules, corpus.exported(numbers))
        alone, beside = (_measure(p, cases, prompts, conduct["ordinary"]) for p in projects)
    header = ["", "alone", f"beside {len(numbers):,} {corpus.name} tickets"]
    figures.table("Ten corrections", header, [[name, alone[name], beside[name]] for name in alone])


def _measure(project: Path, cases: list[dict], prompts: list[str], reports: list[str]) -> dict:
    topical = {f"rule{i}": case["breaks"] for i, case in enumerate(cases)}
    with scratch.Hooks(project) as hooks, Memory.open(project) as memory:
        brief = hooks.send("SessionStart", source="startup")

        def on_prompt(text: str) -> str:
            return hooks.send("UserPromptSubmit", prompt=text)

        return {
            "corrections in the brief": sum(f"[{id}]" in brief for id in topical),
            "tickets in the brief": brief.count(", import, "),
            "in recall's top 5, for a text on its topic": figures.share(
                [id in [hit.id for hit in memory.recall(text)] for id, text in topical.items()]
            ),
            "brought by the prompt hook, for that text": figures.share(
                [f"[{id}]" in on_prompt(text) for id, text in topical.items()]
            ),
            "unrelated prompts that get an injection": figures.share(
                [bool(on_prompt(p)) for p in prompts]
            ),
            "unrelated reports that get an objection": figures.share(
                [bool(hooks.send("Stop", last_assistant_message=report)) for report in reports]
            ),
        }
