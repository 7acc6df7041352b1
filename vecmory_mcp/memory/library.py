"""The public Python interface."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Self

from vecmory_mcp.clock import When
from vecmory_mcp.memory import curate, linking, purge, recall, remember, upkeep
from vecmory_mcp.memory.workspace import Workspace
from vecmory_mcp.records import Actor, Hit, Kind, Mode, Record, Relation, Scope


class Memory:
    """A project's memories together with the user's own. Threads and processes may share them.

    Faults raise `VecmoryError`. Notices, such as a missing model, go to the `vecmory` logger.
    """

    def __init__(self, workspace: Workspace, actor: Actor) -> None:
        self._actor = actor
        self._workspace = workspace
        self._lock = threading.Lock()
        self._logged: set[str] = set()
        self._has_changed = False

    @classmethod
    def open(cls, folder: str | os.PathLike[str] = ".") -> Self:
        """Open the memory of the project that a folder belongs to."""
        workspace = Workspace(Path(folder))
        purge.finish_interrupted(workspace)
        return cls(workspace, Actor.at_hand("library"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Make a backup if one is due, and release the files."""
        with self._holding() as workspace, closing(workspace):
            if self._has_changed:
                self._has_changed = False
                upkeep.chores_after_change(workspace)

    def remember(
        self,
        text: str,
        kind: Kind = "fact",
        scope: Scope = "project",
        *,
        supersedes: str | Sequence[str] | None = None,
        expires: When | None = None,
        key: str | None = None,
        avoid: str | None = None,
        unless: str | None = None,
        paths: str | Sequence[str] | None = None,
        avoid_text: str | None = None,
        private: bool = False,
    ) -> Record:
        """Store one fact. If it is already known, the known memory is returned."""
        request = remember.Request.checked(
            text,
            kind,
            supersedes=supersedes,
            expires=expires,
            key=key,
            avoid=avoid,
            unless=unless,
            paths=paths,
            avoid_text=avoid_text,
            private=private,
        )
        with self._working(changes=True) as workspace:
            return remember.remember(workspace, self._actor, [request], scope)[0].memory

    def recall(
        self,
        query: str,
        mode: Mode = "precise",
        k: int = 5,
        *,
        kind: Kind | None = None,
        as_of: When | None = None,
    ) -> list[Hit]:
        """The k best memories for a query, or those that would have been at an earlier time."""
        with self._working() as workspace:
            return recall.recall(workspace, query, mode, k, kind=kind, as_of=as_of)

    def link(self, source_id: str, relation: Relation, target_id: str) -> None:
        """Link effect to cause, problem to fix, or new to old."""
        with self._working(changes=True) as workspace:
            linking.link(workspace, self._actor, source_id, relation, target_id)

    def forget(self, id: str) -> None:
        """Take a memory out of every answer. `vecmory revert` brings it back."""
        with self._working(changes=True) as workspace:
            curate.forget(workspace, self._actor, id)

    @contextmanager
    def _working(self, *, changes: bool = False) -> Iterator[Workspace]:
        with self._holding() as workspace:
            workspace.follow_project()
            yield workspace
            self._has_changed |= changes

    @contextmanager
    def _holding(self) -> Iterator[Workspace]:
        with self._lock:
            yield self._workspace
            for notice in set(self._workspace.take_notices()) - self._logged:
                import logging

                logging.getLogger("vecmory").warning("vecmory: %s", notice)
                self._logged.add(notice)
