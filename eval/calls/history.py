"""What a repository's real git history adds to its conversations, as it stood when each began."""

import argparse
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from textwrap import indent

import numpy as np

from eval import figures, imported
from eval.calls.replay import Answer, Replay
from eval.calls.rows import Row
from eval.calls.watcher import Watcher
from eval.prepare.clones import Clone
from vecmory_mcp.records import TURN_ID, Record

_MOMENTS = ("prompt", "error", "file", "turn at a file", "other")
_FRAME = re.compile(r"(?s)<vecmory>.*?</vecmory>")
_ENTRY = re.compile(r"(?m)^- \[.*\n(?:  .*\n)*")
_SETTINGS = "learn = false\nreport_check = false\n"  # these would take most of the run
_PROMPTS_SHOWN = 3
_PROMPT_WIDTH = 600


@dataclass(frozen=True)
class Note:
    row: Row
    moment: str
    text: str
    prompts: list[str]
    """The conversation's, so far."""


class History(Watcher):
    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__(options)
        self._rows: list[list[object]] = []

    def begin(self, replay: Replay) -> None:
        name = replay.name.partition("/")[2]
        self._clone = Path(self.options.repo or self.options.data, name)
        if not self._clone.is_dir():
            raise SystemExit(f"there is no clone at {self._clone}; give its parent with --repo")
        if not self.options.calls_only:
            (replay.workspace.home / "settings.toml").write_text(_SETTINGS, encoding="utf-8")
        self._tips = _tips(Clone(self._clone))
        self._head = ""
        self._commits: list[Record] = []
        self._prompts: dict[str, list[str]] = defaultdict(list)
        self._conversations: set[str] = set()
        self._notes: list[Note] = []

    def before(self, replay: Replay, row: Row) -> None:
        if row.conversation in self._conversations:
            return
        self._conversations.add(row.conversation)
        now = datetime.fromisoformat(row.time).timestamp()
        head = next((commit for commit, time in self._tips if time < now), "")
        if head != self._head:
            self._head = head
            replay.checkout.move_to(self._clone, head, row)
            imported.follow_history(replay.workspace)
            self._commits = imported.commits(replay.workspace)

    def see(self, replay: Replay, row: Row, answers: list[Answer]) -> None:
        prompts = self._prompts[row.conversation]
        if row.kind == "prompt" and not row.subagent:
            prompts.append(row.input)
        for answer in answers:
            for frame in _FRAME.findall(answer.text) or [answer.text]:
                moment = _moment(row, answer)
                if text := self._from_commits(frame):
                    self._notes.append(Note(row, moment, text, list(prompts)))
                elif moment == "file" and f"- [{TURN_ID}" in frame:
                    self._notes.append(Note(row, "turn at a file", frame, list(prompts)))

    def _from_commits(self, frame: str) -> str:
        """Its heading counts in full, even where other memories share it."""
        if not (frame and imported.named_in(frame, self._commits)):
            return ""
        return _ENTRY.sub(lambda entry: entry[0] if self._is_history(entry[0]) else "", frame)

    def _is_history(self, entry: str) -> bool:
        return entry.startswith(f"- [{TURN_ID}") or bool(imported.named_in(entry, self._commits))

    def end(self, replay: Replay) -> None:
        sizes = dict.fromkeys(self._conversations, 0)
        characters, notes = Counter[str](), Counter(note.moment for note in self._notes)
        for note in self._notes:
            sizes[note.row.conversation] += len(note.text)
            characters[note.moment] += len(note.text)
        self._rows.append(
            [
                replay.name,
                len(sizes),
                len(self._commits),
                len(self._notes),
                *(f"{characters[each] / len(sizes):,.0f} ({notes[each]})" for each in _MOMENTS),
                f"{characters.total() / len(sizes):,.0f}",
                *(f"{size:,.0f}" for size in np.percentile(list(sizes.values()), [50, 100])),
            ]
        )
        if self.options.out:
            path = Path(self.options.out, f"{replay.name.replace('/', '__')}.history.txt")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("".join(map(_described, self._notes)), "utf-8", "replace")

    def report(self) -> None:
        counts = ["Repository", "Conversations", "Commits stored", "Notes"]
        figures.table(
            "Characters that history adds to a conversation: the mean by moment (and its notes)",
            [*counts, *map(str.capitalize, _MOMENTS), "All", "Median", "Most"],
            self._rows,
        )


def _tips(clone: Clone) -> list[tuple[str, int]]:
    """The main line, latest first, each with the latest time of any commit that it holds."""
    log = clone.git("log", "--reverse", "--topo-order", "--format=%at %ct %H %P").decode()
    times: dict[str, int] = {}
    for authored, committed, commit, *parents in map(str.split, log.splitlines()):
        times[commit] = max(int(authored), int(committed), *(times[each] for each in parents))
    main_line = clone.git("rev-list", "--first-parent", "HEAD").decode().split()
    return [(commit, times[commit]) for commit in main_line]


def _moment(row: Row, answer: Answer) -> str:
    if answer.kind == "recall":
        return "prompt"
    if answer.kind == "note":
        has_failed = answer.event != "PreToolUse" and (row.failed or row.fields.get("cause"))
        return "error" if has_failed else "file"
    return "other"


def _described(note: Note) -> str:
    """With the conversation's first prompt and its latest ones."""
    row = note.row
    prompts = [*note.prompts[:1], *note.prompts[1:][1 - _PROMPTS_SHOWN :]]
    lines = [f"prompt: {prompt}" for prompt in prompts]
    if row.kind == "call":
        lines.append(f"{row.tool}: {row.command or row.arguments.get('file_path') or row.input}")
    if note.moment == "error":
        lines.append(f"output: {row.output}")
    task = "".join(f"{' '.join(line.split())[:_PROMPT_WIDTH]}\n" for line in lines)
    where = f"row {row.number}, conversation {row.conversation}{', a subagent' * row.subagent}"
    return f"## {where}, {row.time}: {note.moment}\n{task}{indent(note.text, '    ')}\n\n"
