"""Real turns between people and coding agents, their labels, and the split by owner."""

import gzip
import hashlib
import json
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from vecmory_mcp import clock

HALVES = ("tuning", "held out")
CASES = Path(__file__).parent / "cases"


@dataclass(frozen=True, kw_only=True)
class Turn:
    repo: str
    conversation: str
    time: str
    prompt: str
    report: str = ""
    label: str = ""
    """As given with the data: `rule`, `failed`, `other`, or none."""
    sample: str = ""
    """How a labelled turn was picked: `random`, or `enriched` (by keyword)."""
    borderline: bool = False
    lesson: str = ""
    recurring: str = ""
    """A lesson that this person gave in several conversations."""

    @property
    def owner(self) -> str:
        return self.repo.partition("/")[0]

    @property
    def half(self) -> str:
        """By owner, as one person's wordings would otherwise be on both sides."""
        return HALVES[zlib.crc32(self.owner.encode()) % 2]

    @property
    def holds_a_rule(self) -> bool:
        """By the given label, or for want of one by ours. Doubtful rules count."""
        if self.label:
            return self.label == "rule"
        return hashlib.sha256(self.prompt.encode()).hexdigest()[:8] in _more_rules()


def read(data: Path, corpus: str | None = None) -> list[Turn]:
    """Project by project, in time order. `corpus` is how a file's or repository's name starts."""
    folder = data / "conversations" if (data / "conversations").is_dir() else data
    turns = []
    for file in sorted([*folder.glob("*.jsonl"), *folder.glob("*.jsonl.gz")]):
        for turn in _turns_in(file):
            names = (file.name, turn.repo, turn.repo.partition("/")[2])
            if any(name.lower().startswith((corpus or "").lower()) for name in names):
                turns.append(turn)
    if not turns:
        raise SystemExit(f"{folder} holds no conversations{f' of {corpus}' if corpus else ''}")
    return sorted(turns, key=lambda turn: (turn.repo, turn.time))


def by_project(turns: list[Turn]) -> dict[str, list[Turn]]:
    projects: dict[str, list[Turn]] = {}
    for turn in turns:
        projects.setdefault(turn.repo, []).append(turn)
    return projects


def _turns_in(file: Path) -> list[Turn]:
    opener = gzip.open if file.suffix == ".gz" else open
    turns = []
    with opener(file, "rt", encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    turns.append(_turn(json.loads(line)))
            except (ValueError, KeyError, TypeError) as error:
                raise SystemExit(f"{file}, line {number}, is not a turn: {error!r}") from None
    return turns


def _turn(row: dict) -> Turn:
    return Turn(
        repo=row["repo"],
        conversation=str(row["conversation"]),
        time=clock.parse(row["time"]),
        prompt=row["prompt"],
        report=row.get("report") or "",
        label=row.get("label") or "",
        sample=row.get("sample") or "",
        borderline=bool(row.get("borderline")),
        lesson=row.get("lesson") or "",
        recurring=row.get("recurring") or "",
    )


@cache
def _more_rules() -> frozenset[str]:
    lines = (CASES / "rule-turns.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(line.split()[0] for line in lines if not line.startswith("#"))
