"""Runs tool calls and hook events against one warm workspace, and does chores in between."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import jsonschema

from vecmory_mcp import home, limits, render
from vecmory_mcp.embedding.model import Model
from vecmory_mcp.errors import InputError, ModelError, StoreError, describe
from vecmory_mcp.hosts.answer import answer
from vecmory_mcp.llm import choice
from vecmory_mcp.memory import upkeep
from vecmory_mcp.memory.workspace import COMMAND, SERVER, Workspace
from vecmory_mcp.moments.tools import CALLER
from vecmory_mcp.project import is_excluded, locate
from vecmory_mcp.records import Actor
from vecmory_mcp.reflection import by_agent, schedule
from vecmory_mcp.server.tools import TOOLS, Json
from vecmory_mcp.settings import Settings

SWITCHED_OFF = "vecmory is switched off here"

_SECONDS_FOR_MODEL = 8  # that the first tool call waits for a download, before using keywords
_QUIET_SECONDS = 1  # between a call and the chores, which a burst of calls would only repeat
_SECONDS_BETWEEN_LOOKS = 2  # at the log, where reports arrive from other processes


class Service:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._model = Model(home.data_folder())
        self._workspace: Workspace | None = None
        self._repository: Path | None = None
        self._lock = threading.Lock()
        self._has_tried_model = threading.Event()
        self._was_used = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._keep_up, daemon=True).start()
        threading.Thread(target=self._keep_reflecting, daemon=True).start()

    def stop(self) -> None:
        if self._lock.acquire(timeout=1) and self._workspace:
            self._workspace.close()

    def call(self, name: str, arguments: Json, meta: Json) -> str:
        """A tool's reply. Raises for a fault."""
        if name not in TOOLS:
            raise InputError(f"there is no tool {name[:40]!r}; use {', '.join(TOOLS)}")
        arguments = _checked(arguments, TOOLS[name].schema)
        self._has_tried_model.wait(_SECONDS_FOR_MODEL)
        self._has_tried_model.set()
        with self._opened(self.folder, Actor("agent", "mcp")) as workspace:
            workspace.actor = replace(workspace.actor, session=_session(workspace, meta))
            reply = TOOLS[name].run(workspace, **arguments)
            notices = [f"Notice: {notice}" for notice in workspace.take_notices()]
        return render.inert("\n".join([reply, *notices]))

    def reflection_task(self) -> str:
        with self._opened(self.folder, Actor("agent", "mcp")) as workspace:
            return by_agent.task(workspace)

    def hook(self, fields: Json) -> str:
        return answer(fields, self._opened)

    @contextmanager
    def _opened(self, _folder: Path, actor: Actor) -> Iterator[Workspace]:
        """Always the server's own project, so that hooks and tools agree."""
        if is_excluded(self.folder, Settings.read(home.data_folder())):  # since the server began
            raise InputError(SWITCHED_OFF)
        with self._lock:
            repository = locate(self.folder)[1]
            if self._workspace and repository != self._repository:  # as after `git init`
                self._workspace.close()
                self._workspace = None
            self._workspace = self._workspace or Workspace(self.folder, actor, SERVER, self._model)
            self._workspace.actor, self._repository = actor, repository
            try:
                yield self._workspace
            finally:
                self._was_used.set()

    def _keep_up(self) -> None:
        actor = Actor("agent", "upkeep")
        with suppress(ModelError, OSError):
            self._model.embedder(download=True)
        self._has_tried_model.set()
        with suppress(Exception), self._opened(self.folder, actor) as workspace:
            for shelf in workspace.searcher().shelves:
                if shelf.vectors:
                    shelf.vectors.tend(staying=True)
            workspace.take_notices()
        while self._was_used.wait():
            time.sleep(_QUIET_SECONDS)
            self._was_used.clear()
            with suppress(Exception), Workspace(self.folder, actor, COMMAND, self._model) as own:
                _do_chores(own)

    def _keep_reflecting(self) -> None:
        """In a workspace of its own, so that no hook ever waits for the person's model."""
        self._has_tried_model.wait()
        is_starting = True
        while True:
            with suppress(Exception):
                self._reflect(is_starting)
            is_starting = False
            time.sleep(_SECONDS_BETWEEN_LOOKS)

    def _reflect(self, is_starting: bool) -> None:
        data = home.data_folder()
        if choice.chosen(data) and not is_excluded(self.folder, Settings.read(data)):
            with Workspace(self.folder, Actor("agent", "reflection"), SERVER, self._model) as own:
                schedule.reflect_if_due(own, is_starting=is_starting)


def _do_chores(workspace: Workspace) -> None:
    try:
        upkeep.chores(workspace)
    except (StoreError, OSError) as error:
        if workspace.activity().claim("", "told:upkeep", describe(error)):
            workspace.activity().leave_notice(f"no backup could be made: {describe(error)}")
    upkeep.fill_in_vectors(workspace, lambda _: None)


def _session(workspace: Workspace, meta: Json) -> str | None:
    """Codex names the session. Claude Code names the call, which a hook has just seen."""
    if call := meta.get("claudecode/toolUseId"):
        with suppress(StoreError):
            return workspace.activity().take("", f"{CALLER}{call}") or None
    return str(meta.get("sessionId") or "") or None


def _checked(arguments: Json, schema: Json) -> Json:
    given = _without_nulls(arguments)
    errors = jsonschema.Draft202012Validator(schema).iter_errors(given)
    if error := next(errors, None):
        place = ".".join(map(str, error.absolute_path)) or "arguments"
        raise InputError(f"{place}: {render.one_line(limits.clip(error.message, 300))}")
    return dict(given)


def _without_nulls(value: Any) -> Any:
    """Models often send null for an argument that they mean to leave out."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
