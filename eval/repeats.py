"""Objections to real reports with no verdict, by the failures learned in those conversations.

`--replies` holds reflection's requests and replies as `python -m eval brief` files them, for one
project or in a folder for each. Each lesson is in force from its turn on.
`--out` gets the objections, to be read.
"""

import json
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from eval import figures, scratch, turns
from eval.turns import Turn
from vecmory_mcp import words
from vecmory_mcp.conversations import turn_log

Lessons = dict[Turn, list[dict]]
_OPENING = 60  # characters by which a request's turn is recognised


def run(options: Namespace) -> None:
    if not options.replies:
        raise SystemExit("give --replies, the folder that `python -m eval brief --out` filled")
    every = turns.read(options.data, options.corpus)
    lessons = _reflected(options.replies, every)
    rows, everywhere = [], []
    with scratch.home(options.model), scratch.cached_vectors():
        scratch.stop_learning()
        for repo, project in turns.by_project(every).items():
            kinds = [lesson["kind"] for turn in project for lesson in lessons.get(turn, ())]
            if failures := kinds.count("failure"):
                checked = list(_checked(project, lessons))
                objected = [bool(said) for _, said in checked]
                rows.append([repo, failures, figures.share(objected)])
                everywhere += objected
                if options.out:
                    _write(options.out / f"{repo.replace('/', '__')}.txt", checked)
    rows.append(["all", sum(row[1] for row in rows), figures.share(everywhere)])
    header = ["project", "failures", "objected to"]
    figures.table("Real reports while a failure is in force, with no verdict", header, rows)


def _reflected(folder: Path, every: list[Turn]) -> Lessons:
    """A request's turns are known by their prompts, and follow each other in one project."""
    lessons: Lessons = defaultdict(list)
    places = defaultdict(list)
    for place, turn in enumerate(every):
        places[_opening(turn.prompt)].append(place)
    if not (replies := sorted(folder.rglob("turns-*.reply"))):
        raise SystemExit(f"{folder} holds no replies of `python -m eval brief`")
    for reply in replies:
        lines = reply.with_suffix(".request").read_text(encoding="utf-8").splitlines()
        items = [json.loads(line) for line in lines if line.startswith('{"')]
        found = {i["turn"]: places[_opening(i["person"])] for i in items if "turn" in i}
        certain = sorted(each[0] for each in found.values() if len(each) == 1)
        if len(certain) * 4 < len(found):
            continue  # another project's
        middle = certain[len(certain) // 2]
        for lesson in json.loads(reply.read_text(encoding="utf-8-sig"))["lessons"]:
            if not lesson.get("repeats"):
                nearest = min((abs(p - middle), p) for p in found[lesson["turn"]] or [middle])[1]
                lessons[every[nearest]].append({"kind": lesson["kind"], "text": lesson["text"]})
    return lessons


def _checked(project: list[Turn], lessons: Lessons) -> Iterator[tuple[Turn, str]]:
    """Each report from the first failure on, with what was said against it."""
    folder, has_failure = scratch.project(), False
    with scratch.set_clock(project[0].time) as set_time, scratch.Hooks(folder) as hooks:
        for number, turn in enumerate(project):
            set_time(turn.time)
            session = words.digest(turn.conversation)
            if learned := lessons.get(turn):
                _store(folder, learned)
                has_failure |= any(lesson["kind"] == "failure" for lesson in learned)
            workspace = hooks.workspace
            turn_log.log_prompt(workspace, session, str(number), turn.prompt, is_scripted=False)
            if not has_failure:
                turn_log.log_report(workspace, session, turn.report)
            elif turn.report:
                ids = {"session_id": session, "prompt_id": str(number)}
                said = hooks.send("Stop", last_assistant_message=turn.report, **ids)
                yield turn, said if "tried before and failed" in said else ""


def _store(folder: Path, lessons: list[dict]) -> None:
    rows = (json.dumps(lesson | {"source": "agent"}) for lesson in lessons)
    (file := folder / "lessons.jsonl").write_text("\n".join(rows), encoding="utf-8")
    scratch.command(folder, "import", "jsonl", "--restore", file)


def _write(file: Path, checked: list[tuple[Turn, str]]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    entries = (f"=== {turn.time}\n{turn.report}\n\n{said}\n" for turn, said in checked if said)
    file.write_text("\n".join(entries), encoding="utf-8", errors="replace")


def _opening(prompt: str) -> str:
    return " ".join(prompt.split())[:_OPENING]
