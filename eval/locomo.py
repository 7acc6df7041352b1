"""LoCoMo: the share of a question's evidence turns that recall brings, categories 1 to 4."""

import json
import re
from argparse import Namespace
from collections.abc import Iterator

from eval import figures, scratch
from vecmory_mcp import Memory
from vecmory_mcp.records import MEMORY_MODES


def run(options: Namespace) -> None:
    conversations = json.loads((options.data / "locomo10.json").read_bytes())
    shares = {mode: [] for mode in MEMORY_MODES}
    with scratch.home(options.model), scratch.cached_vectors():
        for number, conversation in enumerate(conversations):
            turns = list(_turns(conversation["conversation"]))
            ids = {turn["id"] for turn in turns}
            with Memory.open(scratch.project(turns)) as memory:
                for question in conversation["qa"]:
                    named = re.findall(r"D\d+:\d+", " ".join(question.get("evidence", ())))
                    if question["category"] <= 4 and (evidence := ids & set(map(_id, named))):
                        for mode in MEMORY_MODES:
                            found = [
                                hit.id for hit in memory.recall(question["question"], mode, 10)
                            ]
                            at = {
                                k: len(evidence & set(found[:k])) / len(evidence) for k in (5, 10)
                            }
                            shares[mode].append((number, at))
    rows = [
        [
            mode,
            *(figures.mean([at[k] for _, at in results]) for k in (5, 10)),
            figures.mean([at[5] for number, at in results if number % 2]),
        ]
        for mode, results in shares.items()
    ]
    title = f"LoCoMo: {len(shares['precise']):,} questions"
    figures.table(title, ["mode", "top 5", "top 10", "top 5, untuned half"], rows)


def _turns(conversation: dict) -> Iterator[dict]:
    """One memory a turn, each followed by the next of its session."""
    for session in (turns for turns in conversation.values() if isinstance(turns, list)):
        for i, turn in enumerate(session):
            after = session[i + 1 : i + 2]
            yield {
                "id": _id(turn["dia_id"]),
                "ref": turn["dia_id"],
                "kind": "event",
                "text": " ".join(f"{turn['speaker']}: {turn['text']}".split()),
                "links": [{"relation": "followed_by", "target": _id(t["dia_id"])} for t in after],
            }


def _id(turn: str) -> str:
    return turn.lower().replace(":", "-")
