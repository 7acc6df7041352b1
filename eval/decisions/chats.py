"""Whether the prompt hook brings back a decision that was only ever made in a chat.

Every chat is replayed through the hooks, and then each task's bug report opens a new conversation.
"""

import json
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

from eval import figures, scratch
from vecmory_mcp import render, words
from vecmory_mcp.store.state import Conversation

_SHORTEST_QUOTE = 25  # characters; a shorter line could be from any chat
_SUBSTANCE = 0.5

Chat = list[dict]


@dataclass(frozen=True)
class Outcome:
    spoke: bool
    is_right: bool
    has_substance: bool
    characters: int


def run(options: Namespace) -> None:
    tasks = [
        json.loads(path.read_bytes()) for path in sorted(options.data.glob("*/tasks/*/*.json"))
    ]
    plain = [task for task in tasks if task["source"] == "conversation"]
    amended = [task for task in tasks if task["source"] == "conversation-amended"]
    if not plain:
        raise SystemExit(f"{options.data} has no tasks; give a clone of vectorize-io/sde-bench")
    decoys = json.loads((options.data / "gen" / "decoy_conversations.json").read_bytes())
    decoys = [decoy["turns"] for decoy in decoys]
    # Apart, since an amended task tells another story about the same code as a plain one.
    with scratch.home(options.model), scratch.cached_vectors():
        rows = [
            _row("decided in one chat", _outcomes(plain, plain, decoys)),
            _row("amended in a later chat", _outcomes(amended, amended, decoys)),
            _row("its chat left out", _outcomes(plain, [], decoys)),
        ]
    header = ["Decision", "Hook spoke", "Right chat", "With its substance", "Characters"]
    figures.table(f"Decisions made in chat, beside {len(decoys)} decoys", header, rows)


def _outcomes(asked: list[dict], told: list[dict], decoys: list[Chat]) -> list[Outcome]:
    half = len(decoys) // 2
    firsts = [_chats(task)[0] for task in told]
    amendments = [chat for task in told for chat in _chats(task)[1:]]
    folder = scratch.project()
    with scratch.Hooks(folder) as hooks:
        for number, chat in enumerate([*firsts, *decoys[:half], *amendments, *decoys[half:]]):
            _replay(hooks, f"chat-{number}", chat)
    return [_judged(task, _ask(folder, task["bug_report"])) for task in asked]


def _replay(hooks: scratch.Hooks, session: str, chat: Chat) -> None:
    for number, message in enumerate(chat):
        if message["role"] == "user":
            hooks.send(
                "UserPromptSubmit",
                session_id=session,
                prompt_id=str(number),
                prompt=message["text"],
            )
        else:
            hooks.send("Stop", session_id=session, last_assistant_message=message["text"])


def _ask(folder: Path, prompt: str) -> str:
    """Unattended, so that one task's report is never quoted to the next, and learns nothing."""
    with scratch.Hooks(folder) as hooks:
        Conversation(hooks.workspace.activity(), session := words.digest(prompt)).is_unattended.set(
            True
        )
        return hooks.send("UserPromptSubmit", session_id=session, prompt=prompt)


def _judged(task: dict, said: str) -> Outcome:
    """The last line quoted must be from the task's last chat, where the decision stands."""
    lines = [line.strip().partition(": ") for line in said.splitlines()]
    quotes = [text.rstrip("…") for speaker, _, text in lines if speaker in ("person", "agent")]
    telling = [quote for quote in quotes if len(quote) >= _SHORTEST_QUOTE]
    chat = _flat("\n".join(message["text"] for message in _chats(task)[-1]))
    is_right = bool(telling) and _flat(telling[-1])[:_SHORTEST_QUOTE] in chat
    # What the dataset's summary of the decision shares with the chat, and the report lacks.
    wanted = set(words.terms(task["policy"])) & set(words.terms(chat))
    wanted -= set(words.terms(task["bug_report"]))
    held = wanted & set(words.terms(" ".join(quotes)))
    has_substance = is_right and bool(held) and len(held) >= _SUBSTANCE * len(wanted)
    return Outcome(bool(quotes), is_right, has_substance, len(said))


def _flat(text: str) -> str:
    return render.one_line(" ".join(words.sentences(text)))


def _chats(task: dict) -> list[Chat]:
    chats = task["conversations"]
    return chats if isinstance(chats[0], list) else [chats]


def _row(name: str, outcomes: list[Outcome]) -> list[object]:
    sizes = [outcome.characters for outcome in outcomes if outcome.spoke]
    return [
        name,
        f"{len(sizes)}/{len(outcomes)}",
        figures.share([outcome.is_right for outcome in outcomes]),
        figures.share([outcome.has_substance for outcome in outcomes]),
        round(sum(sizes) / len(sizes)) if sizes else "-",
    ]
