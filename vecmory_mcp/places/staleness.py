"""Marks on memories whose files have moved, gone or dropped them, or whose branch was not merged.

Git runs only for a missing path or another branch, and its answers are kept in `activity.db`.
"""

import json
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

from vecmory_mcp import clock, globs
from vecmory_mcp.checkout import Checkout
from vecmory_mcp.errors import StoreError
from vecmory_mcp.git import OutOfTimeError
from vecmory_mcp.places import branches, mentions, rule_sources
from vecmory_mcp.places.renames import GONE, Moves, Renames
from vecmory_mcp.project import main_checkout
from vecmory_mcp.records import TURN_ID, Hit, Record
from vecmory_mcp.store.state import GitAnswer
from vecmory_mcp.workspace import Workspace

# Seconds for all runs of git together.
IN_PASSING = 0.4
ON_REQUEST = 20.0
_DAY = 86_400

_Memory = TypeVar("_Memory", bound=Record)


def marked(
    workspace: Workspace, memories: Iterable[_Memory], seconds: float | None = None
) -> list[_Memory]:
    staleness_check = StalenessCheck(workspace, seconds)
    return [staleness_check.marked(memory) for memory in memories]


def only_stale(workspace: Workspace, memories: Iterable[Record]) -> list[Record]:
    staleness_check = StalenessCheck(workspace, ON_REQUEST)
    stale = [memory for memory in map(staleness_check.marked, memories) if memory.stale]
    if not staleness_check.is_complete:
        workspace.notice("git was too slow to check every memory; ask again to check more")
    return stale


class StalenessCheck:
    """One look at the checkout, with one allowance of time."""

    def __init__(self, workspace: Workspace, seconds: float | None = None) -> None:
        self.is_complete = True
        self._workspace = workspace
        self._seconds = seconds or IN_PASSING
        self._checkout = Checkout.at(workspace.project.root, self._seconds)
        self._renames = Renames(self._checkout) if self._checkout else None
        self._contents: dict[str, frozenset[str] | None] = {}

    def marked(self, memory: _Memory) -> _Memory:
        checkout = self._checkout
        if memory.scope != "project" or memory.id.startswith(TURN_ID):
            return memory
        marks = [f"no longer in {memory.ref}"] if self.has_left_its_files(memory) else []
        if checkout:
            marks += self._path_marks(checkout, memory) + self._branch_marks(checkout, memory)
            marks += [mark for mark in self._guard_marks(memory) if mark not in marks]
        if isinstance(memory, Hit) and (memory.causes or memory.fixes):
            causes = tuple(map(self.marked, memory.causes))
            fixes = tuple(map(self.marked, memory.fixes))
            return replace(memory, stale=tuple(marks), causes=causes, fixes=fixes)
        return replace(memory, stale=tuple(marks)) if marks or memory.stale else memory

    def has_left_its_files(self, rule: Record) -> bool:
        """Whether it was imported from rule files, none of which holds it now."""
        if (rule.kind, rule.source, rule.scope) != ("correction", "import", "project"):
            return False
        names = (rule.ref or "").split(", ")
        return (
            all(name in self._rule_files for name in names)
            and not any(rule_sources.holds(self._contents_of(name), rule) for name in names)
            and not self._workspace.store().sayings.is_persons(rule)
        )

    @cached_property
    def _rule_files(self) -> dict[str, str]:
        return rule_sources.known(self._workspace.store())

    def _contents_of(self, name: str) -> frozenset[str] | None:
        if name not in self._contents:
            root, place = self._workspace.project.root, self._rule_files[name]
            path = root / place
            if place == name and not os.path.lexists(path) and (fate := self.fate(name)) != GONE:
                # A worktree lacks the files that git does not track.
                path = root / fate if fate else main_checkout(root) / name
            self._contents[name] = rule_sources.contents(self._workspace, path)
        return self._contents[name]

    def _guard_marks(self, memory: Record) -> list[str]:
        """Only a move counts: what a guard keeps out of the project is rightly gone."""
        if not memory.avoid:
            return []
        patterns = [each.strip().removeprefix("./") for each in memory.avoid.split(",")]
        named = [each for each in patterns if re.fullmatch(r"(?![-/~]|.*\.\.)\S*[/.]\S*", each)]
        moves = ((path, self.fate(path)) for path in mentions.in_globs(named))
        return [f"{path} is now {fate}" for path, fate in moves if fate]

    def fate(self, path: str) -> str | None:
        """A missing path's present name, or `GONE`. None if it is there, or git cannot tell."""
        checkout, renames = self._checkout, self._renames
        if not (checkout and renames) or checkout.has(path):
            return None
        question = f"path {checkout.root} {checkout.branch} {path}"
        # That something was never a path here seldom changes, so a commit does not ask anew.
        fate: str | None = self._answer(
            checkout, question, checkout.stamp, lambda: renames.fate(path), does_none_last=True
        )
        return None if fate and not checkout.has(fate) else fate

    def former_names(self, file: str) -> list[str]:
        """The names, now missing, under which memories know a file that was renamed lately."""
        return [old for old, new in self._renamed.items() if new == file]

    def with_new_names(self, memory: Record) -> Record:
        """Its paths also cover the files that were lately renamed from them."""
        missing = self._missing(memory.paths)
        if not missing:
            return memory
        names = [new for old, new in self._renamed.items() if globs.covers(missing, old)]
        return replace(memory, paths=(*memory.paths, *names))

    def inherited_by(self, file: str) -> list[Record]:
        """The memories of a file's former names. Those of a folder that it left stay behind."""
        found = []
        for old in self.former_names(file):
            for memory in self._workspace.store().places.covering(old):
                if globs.covers(self._missing(memory.paths), old):
                    found.append(memory)
        return found

    @cached_property
    def _renamed(self) -> Moves:
        checkout, renames = self._checkout, self._renames
        stores = [store for store in self._workspace.stores() if store.scope == "project"]
        if not (checkout and renames and stores and (known := stores[0].places.all_globs())):
            return {}

        def ask() -> Moves:
            missing = self._missing(known)
            recent = renames.recent() if missing else {}
            places = {globs.base(glob) for glob in missing}
            return {
                old: new
                for old, new in recent.items()
                if not places.isdisjoint(globs.with_folders(old))
            }

        stamp = f"{checkout.stamp} {len(known)}"
        return self._answer(checkout, f"renames {checkout.root}", stamp, ask) or {}

    def _missing(self, patterns: Iterable[str]) -> list[str]:
        root = self._workspace.project.root
        return [glob for glob in patterns if not os.path.lexists(root / globs.base(glob))]

    def _path_marks(self, checkout: Checkout, memory: Record) -> list[str]:
        named = mentions.in_text(memory.text, checkout.has)
        placed = mentions.in_globs(memory.paths)
        marks = []
        for path in dict.fromkeys(named + placed):
            fate = self.fate(path)
            if fate is None or (path not in placed and self._is_ambiguous(path, fate)):
                continue
            if fate == GONE:
                marks.append(f"{path} is gone")
            elif fate not in named:  # or the memory itself tells of the move
                marks.append(f"{path} is now {fate}")
        return marks

    def _is_ambiguous(self, path: str, fate: str) -> bool:
        """A bare name, such as README.md, may mean a file in any folder."""
        checkout, renames = self._checkout, self._renames
        if "/" in path or not (checkout and renames):
            return False
        question = f"namesakes {checkout.root} {path}"
        others = self._answer(checkout, question, checkout.stamp, lambda: renames.namesakes(path))
        return others is None or any(other not in (path, fate) for other in others)

    @cached_property
    def _branches_of_rules(self) -> dict[str, str | None]:
        """Read at once, as a brief asks about a hundred."""
        return self._workspace.store().memories.branches_of_rules()

    def _branch_marks(self, checkout: Checkout, memory: Record) -> list[str]:
        if memory.repeats > 1:  # it may have been said on any branch since
            return []
        if memory.kind == "correction" and memory.id in self._branches_of_rules:
            branch = self._branches_of_rules[memory.id]
        else:
            branch = self._workspace.store().memories.branch(memory.id)
        if not branch or branch == checkout.branch or branch in checkout.trunks:
            return []
        tip, into = branches.last_commit(checkout, branch), branches.destinations(checkout)
        if not (tip and into) or tip in into:
            return []
        forked_at = self._answer(
            checkout,
            f"branch {checkout.root} {branch}",
            " ".join([tip, *into]),
            lambda: branches.unmerged_since(checkout, tip, into),
        )
        # What was learned before the fork may belong to a part of the branch that was merged.
        if forked_at is None or datetime.fromisoformat(memory.created_at).timestamp() < forked_at:
            return []
        return [f"from branch {branch}, which was not merged"]

    def _answer(
        self,
        checkout: Checkout,
        question: str,
        stamp: str,
        ask: Callable[[], Any],
        *,
        does_none_last: bool = False,
    ) -> Any:
        """What git said while the stamp was the same, or else what it says now."""
        kept = None
        with suppress(StoreError):
            kept = GitAnswer(self._workspace.activity(), question).answer.get(
                clock.ago(seconds=_DAY)
            )
        if kept:
            kept_stamp, answer, gave_up_after = json.loads(kept)
            if gave_up_after >= self._seconds:
                self.is_complete = False
                return None
            is_lasting = answer is None and does_none_last
            if not gave_up_after and (kept_stamp == stamp or is_lasting):
                return answer
        had_most_of_the_time = checkout.seconds_left > self._seconds / 2
        try:
            answer, gave_up_after = ask(), 0
        except OutOfTimeError:
            self.is_complete = False
            if not had_most_of_the_time:
                return None
            answer, gave_up_after = None, self._seconds
        with suppress(StoreError):
            note = json.dumps([stamp, answer, gave_up_after])
            GitAnswer(self._workspace.activity(), question).answer.set(note)
        return answer
