"""What a conversation has done to one checkout, as it is kept between hooks. It holds no source."""

import json
from dataclasses import asdict, dataclass, field

from vecmory_mcp.code.attempt import Attempt
from vecmory_mcp.code.fingerprint import Mark


@dataclass
class Setback:
    """A failing command with its error, or a complaint with its occasion."""

    step: int
    turn: int
    words: str
    command: str = ""
    occasion: str = ""


@dataclass
class Followed:
    attempt: Attempt
    task: str
    stage: int
    is_new_file: bool
    adds_lines: bool = False
    step: int = 0
    turn: int = 0
    """Each of its latest edit."""
    setback: Setback | None = None
    last_read: int = 0
    """A checksum of the file when it last showed the attempt in place."""

    @property
    def path(self) -> str:
        return self.attempt.path


@dataclass
class Sequel:
    """A stored dead end, while it waits for what works instead."""

    failure: str
    setback: Setback
    paths: list[str] = field(default_factory=list)
    """Of the later change, once that has worked."""
    summary: str = ""


@dataclass
class Trail:
    step: int = 0
    """Counts the events, to tell their order."""
    turn: int = 0
    stage: int = 0
    """A prompt or a passing command begins one. The work of later stages can go by itself."""
    followed: list[Followed] = field(default_factory=list)
    """Oldest first. Each takes in all later edits to its file."""
    sequels: list[Sequel] = field(default_factory=list)

    @property
    def is_unsettled(self) -> bool:
        has_setback = any(each.setback for each in self.followed)
        return has_setback or any(sequel.paths for sequel in self.sequels)

    def of_file(self, path: str) -> list[Followed]:
        return [each for each in self.followed if each.path == path]

    def encode(self) -> str:
        followed = [
            {
                **vars(each),
                "attempt": _packed(each.attempt),
                "setback": each.setback and vars(each.setback),
            }
            for each in self.followed
        ]
        sequels = [asdict(sequel) for sequel in self.sequels]
        return json.dumps({**vars(self), "followed": followed, "sequels": sequels})

    @classmethod
    def decode(cls, text: str) -> "Trail":
        """An empty trail for what is missing, or was written by another version."""
        try:
            fields = json.loads(text)
            for each in (*fields["followed"], *fields["sequels"]):
                each["setback"] = each["setback"] and Setback(**each["setback"])
            for each in fields["followed"]:
                each["attempt"] = _unpacked(*each["attempt"])
            fields["followed"] = [Followed(**each) for each in fields["followed"]]
            fields["sequels"] = [Sequel(**each) for each in fields["sequels"]]
            return cls(**fields)
        except (ValueError, TypeError, KeyError):
            return cls()


def _packed(attempt: Attempt) -> tuple[str, list[list[int]]]:
    rows = [
        [hash, int(mark.is_shape), mark.weight, attempt.before[hash], attempt.made.get(hash, 0)]
        for hash, mark in attempt.marks.items()
    ]
    return attempt.path, rows


def _unpacked(path: str, rows: list[list[int]]) -> Attempt:
    attempt = Attempt(path)
    for hash, is_shape, weight, before, made in rows:
        attempt.marks[hash] = Mark(path, bool(is_shape), hash, weight)
        attempt.before[hash] = before
        if made:
            attempt.made[hash] = made
    return attempt
