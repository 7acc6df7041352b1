"""Corrections from a project's past Claude Code conversations."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from vecmory_mcp import clock, limits, project, render, words
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers import claude_files
from vecmory_mcp.importers.claude_files import Row
from vecmory_mcp.importers.run import Run, progress
from vecmory_mcp.learning import rules
from vecmory_mcp.memory import learn


def import_transcripts(run: Run, named: Sequence[Path]) -> None:
    workspace = run.workspace
    reader = _Reader(run, from_any_folder=bool(named))
    paths = named or claude_files.transcripts(_checkouts(workspace.project.root))
    with progress(len(paths), "transcripts") as bar:
        for path in paths:
            reader.read(path)
            bar.update()
    if not paths:
        workspace.notice(f"no transcripts of this project were found in {claude_files.projects()}")
    if reader.scripted:
        workspace.notice(
            f"skipped {render.count(reader.scripted, 'prompt')} from unattended runs; "
            "the setting learn_unattended takes them in"
        )


class _Reader:
    def __init__(self, run: Run, *, from_any_folder: bool) -> None:
        run.workspace.actor = replace(run.actor, source="human")  # these are a person's own words
        home = project.main_checkout(run.workspace.project.root)
        self.scripted = 0
        self._run = run
        self._with_scripts = run.workspace.settings().learn_unattended
        self._is_ours = cache(lambda cwd: from_any_folder or _belongs(Path(cwd), home))
        self._filters = f"{from_any_folder} {self._with_scripts}"

    def read(self, path: Path) -> None:
        """Go on from where the last run with the same filters stopped."""
        meta, bookmark = self._run.store.meta, f"{str(path.resolve())!a} {self._filters}"
        place, damaged, whole = int(meta.bookmark(bookmark) or 0), 0, 0
        for row, end in claude_files.rows(path, place):
            place, damaged, whole = end, damaged + ("type" not in row), whole + ("type" in row)
            if (said := claude_files.persons_words(row)) and self._is_ours(str(row.get("cwd"))):
                if claude_files.is_scripted(row) and not self._with_scripts:
                    self.scripted += 1
                else:
                    self._learn(said, row, str(row.get("sessionId") or path.stem)[: limits.LABEL])
        if not whole and (damaged or (not place and path.stat().st_size)):
            self._run.workspace.notice(f"{path} has no new row of a Claude Code transcript")
        meta.put_bookmark(bookmark, str(place))

    def _learn(self, said: str, row: Row, session: str) -> None:
        at, turn = _time(row), str(row.get("promptId") or "")[: limits.LABEL]

        def is_news(text: str | None) -> bool:
            return bool(text) and not self._is_settled(text or "", at, None if turn else session)

        found = rules.lessons(limits.clip(said))
        lessons = replace(
            found,
            rules=tuple(filter(is_news, found.rules)),
            complaint=found.complaint if is_news(found.complaint) else None,
            echo=found.echo if is_news(found.echo) else None,
        )
        occasion = learn.occasion(session, turn, said)
        for lesson in learn.from_prompt(self._run.workspace, lessons, occasion, at):
            self._run.known += lesson.was_known
            self._run.added += not lesson.was_known and lesson.memory.state == "active"

    def _is_settled(self, text: str, at: str, session: str | None) -> bool:
        """Whether these words were replaced since, or are counted under another occasion.

        A forked conversation copies rows, with their times. A message sent mid-turn names no
        prompt, so any saying in its `session` is taken for it.
        """
        states = self._run.states_of(text)
        if "superseded" in states and states.isdisjoint(("active", "candidate")):
            return True
        return any(
            saying.at == at or saying.occasion.rpartition(":")[0] == session
            for store in self._run.workspace.stores()
            for memory in store.memories.by_text(text)
            for saying in store.memories.sayings(memory.id)
            if words.sameness(saying.text) == words.sameness(text)
        )


def _time(row: Row) -> str:
    with suppress(InputError):
        return clock.parse(str(row.get("timestamp")))
    return clock.now()


def _checkouts(root: Path) -> set[Path]:
    """The main checkout and its worktrees, each of which has transcripts of its own."""
    git = project.locate(root)[1]
    pointers = git.glob("worktrees/*/gitdir") if git else ()
    worktrees = (Path(file.read_text("utf-8", "replace").strip()).parent for file in pointers)
    return {root, project.main_checkout(root), *worktrees}


def _belongs(cwd: Path, home: Path) -> bool:
    if cwd.is_absolute() and cwd.is_dir() and project.locate(cwd)[1]:
        return project.main_checkout(cwd) == home
    return cwd.is_relative_to(home)
