"""Runs tool calls and hook events against warm workspaces, and does chores in between."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from vecmory_mcp import home, render, words
from vecmory_mcp.conversations.event import Event
from vecmory_mcp.corrections import postponed
from vecmory_mcp.embedding.model import Model
from vecmory_mcp.errors import InputError, LockedError, StoreError, describe
from vecmory_mcp.hosts import HOSTS, faults, surroundings, whereabouts
from vecmory_mcp.hosts.answer import Question, silence
from vecmory_mcp.hosts.host import Environment
from vecmory_mcp.llm import choice
from vecmory_mcp.memory import upkeep
from vecmory_mcp.project import is_excluded, locate
from vecmory_mcp.records import Actor
from vecmory_mcp.reflection import by_agent, schedule, tidy
from vecmory_mcp.server import syncing
from vecmory_mcp.server.arguments import checked
from vecmory_mcp.server.follower import FOLLOWING, Follower
from vecmory_mcp.server.lanes import Lane
from vecmory_mcp.server.schema import Json
from vecmory_mcp.server.tools import TOOLS
from vecmory_mcp.settings import TEAM_VARIABLE, Settings
from vecmory_mcp.store.state import PROJECT, Caller, Told
from vecmory_mcp.workspace import COMMAND, SERVER, SERVER_READS, Workspace

SWITCHED_OFF = "vecmory is switched off here"

_SECONDS_FOR_MODEL = 8  # that the first tool call waits for a download, before using keywords
_QUIET_SECONDS = 1  # between a call and the chores, which a burst of calls would only repeat
_SECONDS_BETWEEN_LOOKS = 2  # at the log, where reports arrive from other processes
_SECONDS_FOR_LANE = 0.1  # after which a hook does better to answer by itself
# Only one lane tends the caches, or a large index would be in memory once for each.
_WRITES = replace(SERVER, tends_caches=False)
_CHECKS = replace(SERVER_READS, tends_caches=False)


class Service:
    def __init__(self, folder: Path, *, is_lost: bool = False) -> None:
        self.folder = folder
        """Where the agent worked last, and so where the chores are done."""
        self._started_in = folder
        self._is_lost = is_lost
        self._model = Model(home.data_folder())
        # A write may wait seconds for another process, and the check of a report for the person's
        # model. No prompt or tool call must queue behind either.
        self._reading = Lane(SERVER_READS, self._model)
        self._writing = Lane(_WRITES, self._model)
        self._checking = Lane(_CHECKS, self._model)
        # A report that comes apart is checked if it is late, and awaited by a check if it is not.
        self._keeping = Lane(_CHECKS, self._model)
        self._has_tried_model = threading.Event()
        self._was_used = threading.Event()
        self._visited: set[Path] = set() if is_lost else {folder}
        self._follower = Follower()

    @property
    def checkout(self) -> Path:
        return locate(self._started_in)[0]

    def start(self) -> None:
        threading.Thread(target=self._keep_following, daemon=True).start()
        threading.Thread(target=self._keep_up, daemon=True).start()
        threading.Thread(target=self._keep_reflecting, daemon=True).start()
        threading.Thread(target=self._keep_syncing, daemon=True).start()

    def stop(self) -> None:
        self._follower.stop()
        for folder in self._folders():
            with faults.recording(folder, "sync"):
                syncing.push_before_ending(folder)
        for lane in (self._reading, self._writing, self._checking, self._keeping):
            lane.close()

    def call(self, name: str, arguments: Json, meta: Json) -> str:
        """A tool's reply. Raises for a fault."""
        if name not in TOOLS:
            raise InputError(f"there is no tool {name[:40]!r}; use {', '.join(TOOLS)}")
        folder = self._folder_of(arguments)
        arguments = checked(arguments, TOOLS[name])
        self._has_tried_model.wait(_SECONDS_FOR_MODEL)
        self._has_tried_model.set()
        try:
            return self._run(folder, name, arguments, meta)
        except InputError:
            raise
        except Exception as error:
            faults.record(folder, f"the tool {name}", error)
            raise

    def reflection_task(self) -> str:
        with self._opened(self._writing, self._folder_of({})) as workspace:
            return by_agent.task(workspace)

    def hook(self, fields: Json) -> str:
        question = Question.read(fields)
        opener = partial(self._opened, self._lane_for(question.event))
        return question.answer(opener, started_in=self._started_in)

    def take_over(
        self, fields: Json, environment: Environment, is_still_wanted: Callable[[], bool]
    ) -> str | None:
        """What a command hook with this environment would print, or None to leave it to that."""
        if surroundings.is_switched_off(environment):
            return silence(fields) if is_still_wanted() else None
        question = Question.read(fields, environment)
        event = question.event
        if event and not self._is_ours(event):
            return None
        lane = self._lane_for(event)

        def opener(folder: Path) -> AbstractContextManager[Workspace]:
            # Another name for the same checkout would close what is warm.
            is_same = folder == self._started_in or locate(folder)[0] == self.checkout
            return self._opened(lane, self._started_in if is_same else folder)

        with lane.reserved(_SECONDS_FOR_LANE) as is_free:
            return question.answer(opener) if is_free and is_still_wanted() else None

    def run_deferred_jobs(self) -> None:
        """What an edit has left to do comes before any later event, on whichever lane."""
        self._reading.run_deferred_jobs()

    def _is_ours(self, event: Event) -> bool:
        roots = (event.folder, *event.other_roots)
        if not all(path.is_absolute() for path in (*roots, event.cwd) if path):
            return False  # only the hook knows where that is
        if event.moment == "start" and os.environ.get(TEAM_VARIABLE):
            return False  # it may wait seconds for the team
        settings = Settings.read(home.data_folder())
        if not self._started_in.is_dir() or is_excluded(self._started_in, settings):
            return False  # the rest of the checkout has a memory all the same
        if self._started_in in roots or (self._is_lost and event.server_may_be_lost):
            return True
        return any(locate(root)[0] == self.checkout for root in roots)

    def _lane_for(self, event: Event | None) -> Lane:
        match event.moment if event else None:
            case "report" | "plan":
                return self._checking
            case "response":
                return self._keeping
            case _:
                return self._reading

    def _folder_of(self, arguments: Json) -> Path:
        return whereabouts.of_call(self._started_in, arguments, is_lost=self._is_lost)

    def _run(self, folder: Path, name: str, arguments: Json, meta: Json) -> str:
        lane = self._reading if name == "recall" else self._writing
        with self._opened(lane, folder) as workspace:
            actor = Actor("agent", "mcp", _session(workspace, meta))
            reply = TOOLS[name].run(workspace, actor, **arguments)
            notices = [f"Notice: {notice}" for notice in workspace.take_notices()]
        if lane is self._writing:
            syncing.push_before_replying(folder, self._model)
        return render.inert("\n".join([reply, *notices]))

    @contextmanager
    def _opened(self, lane: Lane, folder: Path) -> Iterator[Workspace]:
        if is_excluded(folder, Settings.read(home.data_folder())):  # since the server began
            raise InputError(SWITCHED_OFF)
        if folder != self._started_in:
            self._visited.add(folder)
        self.run_deferred_jobs()
        with lane.entered(folder) as workspace:
            try:
                yield workspace
            finally:
                self.folder = folder
                self._was_used.set()

    def _keep_up(self) -> None:
        with faults.recording(self.folder, "loading the model"):
            self._model.embedder(download=True)
        self._has_tried_model.set()
        # Where an import has the store just now, the first call warms up what it needs.
        with faults.recording(self.folder, "the server's start"), suppress(LockedError):
            self._warm_up()
        while self._was_used.wait():
            time.sleep(_QUIET_SECONDS)
            self._was_used.clear()
            with (
                faults.recording(self.folder, "upkeep"),
                Workspace(self.folder, COMMAND, self._model) as own,
            ):
                self._learn_postponed(own)
                _do_chores(own)

    def _learn_postponed(self, workspace: Workspace) -> None:
        with faults.recording(self.folder, "learning"):
            try:
                if workspace.stores():
                    postponed.catch_up(workspace)
            except LockedError:
                self._was_used.set()  # to try again, though no call may come

    def _warm_up(self) -> None:
        if is_excluded(self.folder, Settings.read(home.data_folder())):
            return
        # Reading every vector takes long in a large store, so it holds no lane.
        with Workspace(self.folder, SERVER_READS, self._model) as own:
            upkeep.write_caches(own, with_hnsw=False)
        with self._opened(self._reading, self.folder) as workspace:
            for index in workspace.searcher().indexes:
                if index.vectors:
                    index.vectors.tend(staying=True)
            workspace.take_notices()
        with self._opened(self._checking, self.folder) as workspace:
            workspace.searcher()
            workspace.take_notices()

    def _keep_reflecting(self) -> None:
        """In a workspace of its own, so that no hook ever waits for the person's model."""
        self._has_tried_model.wait()
        is_starting = True
        while True:
            with faults.recording(self.folder, "reflection"):
                self._reflect(is_starting)
            is_starting = False
            time.sleep(_SECONDS_BETWEEN_LOOKS)

    def _reflect(self, is_starting: bool) -> None:
        data = home.data_folder()
        if choice.chosen(data) and not is_excluded(self.folder, Settings.read(data)):
            with Workspace(self.folder, SERVER, self._model) as own:
                schedule.reflect_if_due(own, is_starting=is_starting)
                tidy.tidy_if_due(own, is_starting=is_starting)

    def _keep_syncing(self) -> None:
        while True:
            for folder in self._folders():
                with faults.recording(folder, "sync"):
                    if syncing.sync_if_due(folder, self._model):
                        self._was_used.set()  # what arrived may need vectors
            time.sleep(_SECONDS_BETWEEN_LOOKS)

    def _keep_following(self) -> None:
        """Only where the agent works now. It does not wait for the model."""
        while True:
            if (folder := self.folder) in self._folders():
                with faults.recording(folder, FOLLOWING):
                    if self._follower.catch_up(folder):
                        self._was_used.set()  # what arrived needs vectors
            time.sleep(_SECONDS_BETWEEN_LOOKS)

    def _folders(self) -> list[Path]:
        """Wherever the agent has worked, as a lesson may wait in a project that it has left."""
        return [folder for folder in self._visited.copy() if folder.is_dir()]


def _do_chores(workspace: Workspace) -> None:
    try:
        upkeep.chores(workspace)
    except (StoreError, OSError) as error:
        faults.record(workspace.project.root, "upkeep", error)
        if Told(workspace.activity(), PROJECT, "upkeep").about.claim(words.digest(describe(error))):
            workspace.activity().leave_notice(f"no backup could be made: {describe(error)}")
    upkeep.fill_in_vectors(workspace, lambda _: None)


def _session(workspace: Workspace, meta: Json) -> str | None:
    """A host names either the call, which a hook has just seen, or the session."""
    for host in HOSTS:
        if host.call_key and (call := meta.get(host.call_key)):
            with suppress(StoreError):
                return Caller(workspace.activity(), call).session.take() or None
    for host in HOSTS:
        if host.session_key and (session := meta.get(host.session_key)):
            return str(session)
    return None
