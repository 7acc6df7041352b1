"""A project's past conversations with Claude Code and Codex: turns, corrections, failed calls."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

from vecmory_mcp import clock, limits, project, redaction, render, words
from vecmory_mcp.conversations import turn_log
from vecmory_mcp.corrections import learn, rules
from vecmory_mcp.errors import InputError
from vecmory_mcp.importers import claude_files, codex_files, rewinds
from vecmory_mcp.importers.messages import Prompt, Prose, ToolCall
from vecmory_mcp.importers.past_calls import PastCalls
from vecmory_mcp.importers.past_turns import PastTurns
from vecmory_mcp.importers.progress import progress
from vecmory_mcp.importers.run import Run
from vecmory_mcp.language import speech

_ROWS_BEFORE_FOLDER = 50


def import_transcripts(run: Run, named: Sequence[Path]) -> None:
    workspace = run.workspace
    reader = _Reader(run, from_any_folder=bool(named))
    paths = named or reader.find()
    with progress(len(paths), "transcripts") as bar:
        for path in paths:
            try:
                reader.read(path)
                reader.calls.read(path)
            except InputError as error:
                if named:
                    raise
                workspace.notice(f"skipped a transcript: {error}")
            bar.update()
    reader.calls.learn()
    if not paths:
        workspace.notice(
            f"no transcripts of this project were found in {claude_files.projects()} "
            f"or {codex_files.folder()}"
        )
    if run.logged:
        workspace.notice(f"{render.count(run.logged, 'turn')} for the conversation log")
    if reader.scripted:
        workspace.notice(
            f"skipped {render.count(reader.scripted, 'prompt')} from unattended runs in learning; "
            "the setting learn_unattended takes them in"
        )


def of_project(root: Path) -> Iterator[Path]:
    """Its transcripts, each read only as far as the folder that it names."""
    home = project.main_checkout(root)
    for path in [*claude_files.transcripts(_checkouts(root)), *codex_files.rollouts()]:
        with suppress(InputError):
            rows = islice(claude_files.rows(path, 0), _ROWS_BEFORE_FOLDER)
            folders = ((codex_files.heading(row) or row).get("cwd") for row, _ in rows)
            if _belongs(Path(str(next(filter(None, folders), ""))), home):
                yield path


class _Reader:
    def __init__(self, run: Run, *, from_any_folder: bool) -> None:
        self._actor = replace(run.actor, source="human")  # these are a person's own words
        home = project.main_checkout(run.workspace.project.root)
        self.scripted = 0
        self._run = run
        self._with_scripts = run.workspace.settings().learn_unattended
        self._is_ours = cache(lambda cwd: from_any_folder or _belongs(Path(cwd), home))
        self._filters = f"{from_any_folder} {self._with_scripts}"
        if run.since:
            self._filters += f" {run.since}"
        self.calls = PastCalls(run, self._is_ours, self._filters)
        self._turns = PastTurns(run, self.calls.place)

    def find(self) -> list[Path]:
        """The project's transcripts, oldest first."""
        paths = claude_files.transcripts(_checkouts(self._run.workspace.project.root))
        for path in codex_files.rollouts():
            try:
                session = codex_files.heading(claude_files.first_row(path))
            except InputError as error:
                self._run.workspace.notice(f"skipped a transcript: {error}")
                continue
            if session and self._is_ours(str(session.get("cwd"))):
                paths.append(path)
        return sorted(paths, key=lambda path: path.stat().st_mtime)

    def read(self, path: Path) -> None:
        """Go on from where the last run with the same filters, and the same log, stopped."""
        meta = self._run.store.meta
        bookmark = f"{str(path.resolve())!a} {self._filters} {self._turns.identity()}"
        offset, _, awaiting = meta.bookmark(bookmark).partition(" ")
        place, damaged, whole = int(offset or 0), 0, 0
        codex = codex_files.heading(claude_files.first_row(path))
        self._turns.awaiting, self._turns.began_in = awaiting, _first_folder(path)
        edits: dict[str, ToolCall] = {}
        branch = ""
        ahead = (row for row, _ in claude_files.rows(path, place))
        rewound = rewinds.in_codex(ahead, codex) if codex else rewinds.in_claude_code(ahead)
        for number, (row, end) in enumerate(claude_files.rows(path, place)):
            place, damaged, whole = end, damaged + ("type" not in row), whole + ("type" in row)
            if row is claude_files.TOO_LONG:
                self._run.workspace.notice(
                    f"{path}: skipped rows over the limit of {limits.IMPORTED_ITEM:,} bytes"
                )
            match codex_files.message(row, codex) if codex else claude_files.message(row):
                case Prompt() as prompt if speech.is_from_a_person(limits.clip(prompt.text)):
                    self._take(_cleaned(prompt, path), was_rewound=number in rewound)
                case Prose(text):
                    self._turns.hear(text)
                    if claude_files.branch(row) != branch:
                        self._turns.put_branch(branch := claude_files.branch(row))
            for edit in (
                codex_files.edited(row, codex) if codex else claude_files.edited(row, edits)
            ):
                self._turns.put_file(edit, self._turns.awaiting)
        self._turns.put_report()
        if whole:
            self._read_subagents(path)
        if not whole and (damaged or (not place and path.stat().st_size)):
            self._run.workspace.notice(f"{path} has no new row of a transcript")
        elif damaged:
            self._run.workspace.notice(f"{path}: skipped {render.count(damaged, 'damaged row')}")
        meta.put_bookmark(bookmark, f"{place} {self._turns.awaiting}")

    def _read_subagents(self, transcript: Path) -> None:
        """What they changed counts for the turn in which they ran."""
        edits: dict[str, ToolCall] = {}
        for path in claude_files.subagents(transcript):
            for row, _ in claude_files.rows(path, 0):
                for edit in claude_files.edited(row, edits):
                    session = turn_log.name(str(row.get("sessionId") or transcript.stem))
                    self._turns.put_file(edit, self._turns.occasion_at(session, _time(edit.time)))

    def _take(self, prompt: Prompt, *, was_rewound: bool) -> None:
        self._turns.put_report()
        if not self._is_ours(prompt.cwd) or self._run.is_too_old(prompt.time):
            self._turns.awaiting = ""
            return
        self._turns.put_prompt(prompt)
        if prompt.is_scripted and not self._with_scripts:
            self.scripted += 1
        elif not was_rewound:
            self._learn(prompt)

    def _learn(self, prompt: Prompt) -> None:
        said, session, turn, at = prompt.text, prompt.session, prompt.turn, prompt.time

        def is_news(text: str | None) -> bool:
            return bool(text) and not self._is_counted(text or "", at, None if turn else session)

        found = rules.lessons(limits.clip(said))
        lessons = replace(
            found,
            rules=tuple(filter(is_news, found.rules)),
            complaint=found.complaint if is_news(found.complaint) else None,
            echo=found.echo if is_news(found.echo) else None,
        )
        occasion = learn.occasion(session, turn, said)
        for lesson in learn.from_prompt(self._run.workspace, self._actor, lessons, occasion, at):
            self._run.known += lesson.was_known
            self._run.added += not lesson.was_known and lesson.memory.state == "active"

    def _is_counted(self, text: str, at: str, session: str | None) -> bool:
        """Whether these words are counted under another occasion.

        A forked conversation copies rows, with their times. A message sent mid-turn names no
        prompt, so any saying in its `session` is taken for it.
        """
        return any(
            saying.at == at or saying.occasion.rpartition(":")[0] == session
            for store in self._run.workspace.stores()
            for memory in store.memories.by_text(text)
            for saying in store.sayings.of(memory.id)
            if words.sameness(saying.text) == words.sameness(text)
        )


def _cleaned(prompt: Prompt, path: Path) -> Prompt:
    """As the prompt hook would have had it."""
    text = speech.without_injections(redaction.redact(redaction.clip(prompt.text)))
    return replace(
        prompt,
        text=text,
        session=render.printable(prompt.session or path.stem)[: limits.LABEL],
        turn=render.printable(prompt.turn)[: limits.LABEL],
        time=_time(prompt.time),
    )


def _first_folder(path: Path) -> str:
    rows = (codex_files.heading(row) or row for row, _ in claude_files.rows(path, 0))
    return next((turn_log.name(str(row["cwd"])) for row in rows if row.get("cwd")), "")


def _time(written: str) -> str:
    with suppress(InputError):
        return clock.parse(written)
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
