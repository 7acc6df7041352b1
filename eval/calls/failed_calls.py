"""Calls that failed as in an earlier conversation: whether the agent was told, and of what."""

import argparse
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from eval import figures
from eval.calls import told
from eval.calls.replay import Answer, Replay
from eval.calls.rows import Row
from eval.calls.watcher import Watcher
from eval.calls.writing import described
from vecmory_mcp.records import Record
from vecmory_mcp.workspace import lookup

_HELP = ("Foretold", "Met with the form", "Either")
_MISSES = (
    "Told, by the error's words only",
    "Kept, but not told",
    "Kept once, and ended",
    "Nothing kept",
)


@dataclass
class _Finding:
    """One key, from when it was first kept."""

    sentence: str
    is_active: bool = False
    briefs: int = 0
    is_contradicted: bool = False
    history: list[str] = field(default_factory=list)


class FailedCalls(Watcher):
    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__(options)
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._by_cause: dict[str, Counter[str]] = defaultdict(Counter)
        self._added: dict[str, list[int]] = defaultdict(list)

    def begin(self, replay: Replay) -> None:
        self._findings: dict[str, _Finding] = {}
        self._sentences: set[str] = set()
        self._briefed: dict[tuple[str, bool], list[str]] = {}
        self._failures: list[Row] = []
        self._repeats: list[str] = []

    def see(self, replay: Replay, row: Row, answers: list[Answer]) -> None:
        earlier = [(each.sentence, each.is_active) for each in self._findings.values()]
        for finding in self._findings.values():
            if not finding.is_contradicted and told.is_contradicted(finding.sentence, row):
                finding.is_contradicted = True
                finding.history.append(f"contradicted at{described(row)}")
        if row.failed or row.fields.get("cause"):
            self._failures.append(row)
        if answers:
            self._follow(replay, row)
        for answer in answers:
            if answer.event.endswith("Start"):
                self._note_brief(replay, row, answer)
        if row.fields.get("repeat"):
            self._judge(replay, row, answers, earlier)

    def end(self, replay: Replay) -> None:
        findings = self._findings.values()
        self._counts[replay.name].update(
            kept=len(findings),
            active=sum(each.is_active for each in findings),
            contradicted=sum(each.is_contradicted for each in findings),
            outlived=sum(each.is_contradicted and each.is_active for each in findings),
        )
        if self.options.out:
            self._write(replay, "findings.txt", [_shown(each) for each in findings])
            self._write(replay, "repeats.txt", self._repeats)

    def report(self) -> None:
        counts = self._counts | {"all": sum(self._counts.values(), Counter())}
        added = self._added | {"all": [n for each in self._added.values() for n in each]}
        figures.table(
            "Calls that failed as in an earlier conversation",
            ["Repository", "Repeats", *_HELP],
            (
                [name, each["repeats"], *(_share(each, column) for column in _HELP)]
                for name, each in counts.items()
            ),
        )
        figures.table(
            "Those repeats by cause, and why the others were missed",
            ["Cause", "Repeats", "Either", *_MISSES],
            (
                [cause, *(each[column] for column in ("repeats", "Either", *_MISSES))]
                for cause, each in sorted(self._by_cause.items(), key=lambda c: -c[1]["repeats"])
            ),
        )
        columns = {
            "kept": "Kept",
            "active": "In force at the end",
            "contradicted": "Contradicted by a pass",
            "outlived": "Of those, in force at the end",
        }
        figures.table(
            "Findings, and the characters that they add to a brief",
            ["Repository", *columns.values(), "Most characters", "Mean"],
            (
                [name, *(each[c] for c in columns), max(sizes), f"{fmean(sizes):.0f}"]
                for name, each in counts.items()
                for sizes in [added.get(name) or [0]]
            ),
        )

    def _follow(self, replay: Replay, row: Row) -> None:
        active = {memory.key: memory.text for memory in _active(replay)}
        for key, sentence in active.items():
            if not (finding := self._findings.get(key)):
                finding = self._findings[key] = _Finding(sentence)
                evidence = [each for each in self._failures if told.is_in_call(sentence, each)]
                finding.history += [f"failed at{described(each)}" for each in evidence[-3:]]
            if not finding.is_active or finding.sentence != sentence:
                finding.sentence, finding.is_active = sentence, True
                finding.history.append(f"kept as {sentence} at{described(row)}")
                self._sentences.add(sentence)
        for key, finding in self._findings.items():
            if finding.is_active and key not in active:
                finding.is_active = False
                finding.history.append(f"ended at{described(row)}")

    def _note_brief(self, replay: Replay, row: Row, answer: Answer) -> None:
        sentences = self._said_in(answer.text)
        self._briefed[row.conversation, answer.event == "SubagentStart"] = sentences
        self._added[replay.name].append(_characters(answer.text, sentences))
        for finding in self._findings.values():
            finding.briefs += finding.sentence in sentences

    def _judge(
        self, replay: Replay, row: Row, answers: list[Answer], earlier: list[tuple[str, bool]]
    ) -> None:
        """A subagent has only its own brief: it does not see its parent's."""
        briefed = self._briefed.get((row.conversation, row.subagent), [])
        beside = "\n".join(each.text for each in answers if each.event.startswith("PostToolUse"))
        forms = list(filter(told.has_working_form, beside.splitlines()))
        is_foretold = any(told.names_culprit(line, row) for line in briefed)
        is_met = any(told.names_culprit(line, row) for line in forms)
        known = [is_active for line, is_active in earlier if told.concerns(line, row)]
        if is_foretold or is_met:
            columns = [
                c for c, is_so in zip(_HELP, (is_foretold, is_met, True), strict=True) if is_so
            ]
        else:
            is_told = any(told.concerns(line, row) for line in (*briefed, *forms))
            columns = [_MISSES[[is_told, any(known), bool(known), True].index(True)]]
        cause = row.fields.get("cause") or "unlabelled"
        for counts in (self._counts[replay.name], self._by_cause[cause]):
            counts.update(["repeats", *columns])
        labels = f"{', '.join(columns)}: {cause}, culprits {row.fields.get('culprits')}"
        heard = [f"  told: {line}" for line in (*briefed, *forms) if told.concerns(line, row)]
        self._repeats.append("\n".join([f"## {labels}{described(row)}", *heard]))

    def _said_in(self, text: str) -> list[str]:
        return sorted(sentence for sentence in self._sentences if sentence in text)

    def _write(self, replay: Replay, suffix: str, parts: list[str]) -> None:
        path = Path(self.options.out, f"{replay.name.replace('/', '__')}.{suffix}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{part}\n\n" for part in parts), "utf-8", "replace")


def _active(replay: Replay) -> list[Record]:
    memories = lookup.newest(replay.workspace)
    return [memory for memory in memories if (memory.key or "").startswith("call:")]


def _characters(brief: str, sentences: list[str]) -> int:
    """Of the lines that hold the sentences, and of the heading above them."""
    lines = brief.splitlines()
    own = {n for n, line in enumerate(lines) if any(each in line for each in sentences)}
    return sum(len(lines[n]) + 1 for n in own | {min(own) - 1}) if own else 0


def _share(counts: Counter[str], column: str) -> str:
    return (
        f"{counts[column]} = {counts[column] / counts['repeats']:.0%}" if counts["repeats"] else "-"
    )


def _shown(finding: _Finding) -> str:
    state = f"in {finding.briefs} briefs, {'in force' if finding.is_active else 'ended'}"
    return "\n".join([f"## {finding.sentence} ({state})", *finding.history])
