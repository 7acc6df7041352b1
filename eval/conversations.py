"""Real projects, replayed in order through the hooks, with no language model."""

import argparse
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from eval import figures, scratch, turns
from eval.turns import Turn
from vecmory_mcp.records import Record
from vecmory_mcp.workspace import Workspace

_PARTS = ("recalled memories", "earlier conversations", "asks", "framing and the rest")


@dataclass(frozen=True)
class Played:
    """A turn, and what reached the model at each of its events."""

    turn: Turn
    brief: str
    injection: str
    objection: str

    @property
    def was_asked(self) -> bool:
        """Whether the agent was asked to store a correction."""
        lines = self.injection.splitlines()
        return any(_part(line) == "asks" and "correct" in line for line in lines)


@dataclass(frozen=True)
class Stored:
    """A memory at the end of the replay, with each wording and the turn that it came from."""

    memory: Record
    wordings: list[tuple[str, Played]]

    @property
    def is_in_force(self) -> bool:
        return self.memory.kind == "correction" and self.memory.state == "active"

    @property
    def turns(self) -> list[Turn]:
        return [played.turn for _, played in self.wordings]

    @property
    def is_from_a_rule(self) -> bool:
        return any(turn.holds_a_rule or turn.recurring for turn in self.turns)


@dataclass(frozen=True)
class Replay:
    played: list[Played]
    stored: list[Stored]


def run(options: argparse.Namespace) -> None:
    projects = turns.by_project(turns.read(options.data, options.corpus))
    out = options.out or scratch.cache_folder() / "conversations"
    out.mkdir(parents=True, exist_ok=True)
    halves = {half: Replay([], []) for half in (*turns.HALVES, "all")}
    with scratch.cached_vectors():
        for repo, its_turns in projects.items():
            with scratch.home(options.model):
                result = replay(its_turns)
            _write(out, repo, result)
            for half in (its_turns[0].half, "all"):
                halves[half].played.extend(result.played)
                halves[half].stored.extend(result.stored)

    columns = [_learning(half) | _noise(half.played) for half in halves.values()]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    figures.table("Conversations, replayed", ["", *halves], rows)
    print(
        "\nOn turns that the classifier was trained on, rules noticed is far too kind: "
        "`python -m eval classifier` gives the fair figure."
    )
    figures.table(
        "Recurring lessons",
        ["lesson", "half", "conversations", "corrections in force", "most gathered by one"],
        [
            [lesson.name, lesson.half, lesson.conversations, len(lesson.gathered), lesson.most]
            for lesson in _recurring(halves["all"])
        ],
    )
    print(f"\nWhat was stored and said is in {out}")


def replay(project: list[Turn]) -> Replay:
    """One project's turns, in a new folder of the scratch home."""
    played: list[Played] = []
    sessions: dict[str, str] = {}
    with scratch.set_clock(project[0].time) as set_time, scratch.Hooks(scratch.project()) as hooks:
        for number, turn in enumerate(project):
            set_time(turn.time)
            brief = objection = ""
            if turn.conversation not in sessions:
                session = sessions[turn.conversation] = f"conversation-{len(sessions)}"
                brief = hooks.send("SessionStart", session_id=session, source="startup")
            ids = {"session_id": sessions[turn.conversation], "prompt_id": str(number)}
            injection = hooks.send("UserPromptSubmit", prompt=turn.prompt, **ids)
            if turn.report:  # a host sends no Stop after an interruption
                objection = hooks.send("Stop", last_assistant_message=turn.report, **ids)
            played.append(Played(turn, brief, injection, objection))
        return Replay(played, _stored(hooks.workspace, played))


def _stored(workspace: Workspace, played: list[Played]) -> list[Stored]:
    stored = []
    for store in workspace.stores():
        for memory in store.memories.everything():
            wordings = []
            for saying in store.sayings.of(memory.id):
                prompt_id = saying.occasion.rpartition(":")[2]
                if prompt_id.isdigit():
                    wordings.append((saying.text, played[int(prompt_id)]))
            stored.append(Stored(memory, wordings))
    return stored


@dataclass(frozen=True)
class _Lesson:
    name: str
    half: str
    conversations: int
    gathered: list[int]
    """For each correction in force that came of its turns, from how many conversations."""

    @property
    def most(self) -> int:
        return max(self.gathered, default=0)


def _recurring(result: Replay) -> list[_Lesson]:
    told: dict[tuple[str, str], list[Turn]] = {}
    for turn in (played.turn for played in result.played if played.turn.recurring):
        told.setdefault((turn.repo, turn.recurring), []).append(turn)
    lessons = []
    for (_, name), tellings in told.items():
        counts = [
            _conversations(turn for turn in stored.turns if turn in tellings)
            for stored in result.stored
            if stored.is_in_force
        ]
        gathered = [count for count in counts if count]
        lessons.append(_Lesson(name, tellings[0].half, _conversations(tellings), gathered))
    return lessons


def _conversations(some: Iterable[Turn]) -> int:
    return len({turn.conversation for turn in some})


def _learning(result: Replay) -> dict[str, object]:
    in_force = [stored for stored in result.stored if stored.is_in_force]
    kept = {turn for stored in result.stored for turn in stored.turns}
    enforced = {turn for stored in in_force for turn in stored.turns}
    given = [played for played in result.played if played.turn.label == "rule"]
    every = [played for played in result.played if played.turn.holds_a_rule]
    lessons = _recurring(result)

    def noticed(rules: list[Played]) -> str:
        return figures.share([rule.turn in kept or rule.was_asked for rule in rules])

    return {
        "turns": len(result.played),
        "labelled rules noticed (stored, or the agent was asked)": noticed(given),
        "the same, with our further labels": noticed(every),
        "labelled rules stored in any state": figures.share([r.turn in kept for r in given]),
        "labelled rules in force": figures.share([r.turn in enforced for r in given]),
        "corrections in force that came of a rule, by any label": figures.share(
            [stored.is_from_a_rule for stored in in_force]
        ),
        "memories not in force": len(result.stored) - len(in_force),
        "recurring lessons in force, with repeats from two conversations": figures.share(
            [lesson.most >= 2 for lesson in lessons]
        ),
        "the same, and as one correction only": figures.share(
            [lesson.most >= 2 and len(lesson.gathered) == 1 for lesson in lessons]
        ),
    }


def _noise(played: list[Played]) -> dict[str, object]:
    characters: Counter[str] = Counter()
    for each in played:
        characters += characters_by_part(each.injection)
    briefs = [len(each.brief) for each in played if each.brief]

    def mean(total: int, count: int) -> str:
        return f"{total / count:.0f}" if count else "-"

    return {
        "prompts on which the agent is asked": figures.share([p.was_asked for p in played]),
        "reports objected to": figures.share([bool(p.objection) for p in played if p.turn.report]),
        "injected characters a prompt": mean(characters.total(), len(played)),
        **{f"of which {part}": mean(characters[part], len(played)) for part in _PARTS},
        "characters a brief": mean(sum(briefs), len(briefs)),
        "the briefs, spread over the prompts": mean(sum(briefs), len(played)),
    }


def characters_by_part(injection: str) -> Counter[str]:
    characters: Counter[str] = Counter()
    part = _PARTS[-1]
    for line in injection.splitlines(keepends=True):
        part = _part(line) or part
        characters[part] += len(line)
    return characters


def _part(line: str) -> str | None:
    """The part that a line opens. A list item, a date or an indented line opens none."""
    if line.startswith(("-", " ")) or line[:4].isdigit():
        return None
    if line.startswith("Memories"):
        return "recalled memories"
    if "`remember`" in line:
        return "asks"
    if "earlier conversation" in line.lower():
        return "earlier conversations"
    return "framing and the rest"


def _write(out: Path, repo: str, result: Replay) -> None:
    stored_lines = []
    for stored in sorted(result.stored, key=lambda each: not each.is_in_force):
        memory = stored.memory
        guard = f" (avoid: {memory.avoid})" if memory.avoid else ""
        stored_lines.append(f"{memory.state} {memory.kind}: {memory.text}{guard}")
        stored_lines += [f"    {_label(p.turn)} {text!r}" for text, p in stored.wordings]
    said_lines = []
    for played in result.played:
        turn = played.turn
        if played.injection:
            said_lines += [f"PROMPT {_label(turn)} {turn.prompt[:600]!r}", played.injection, ""]
        if played.objection:
            said_lines += [f"REPORT {_label(turn)} {turn.report!r}", played.objection, ""]
    for suffix, lines in (("stored", stored_lines), ("said", said_lines)):
        name = repo.replace("/", "__").replace(os.sep, "__")
        text = "".join(f"{line}\n" for line in lines)
        (out / f"{name}.{suffix}.txt").write_text(text, encoding="utf-8", errors="replace")


def _label(turn: Turn) -> str:
    kind = "recurring" if turn.recurring else "rule" if turn.holds_a_rule else "no rule"
    return f"[{turn.time[:10]}, {turn.conversation[:16]}, {kind}]"
