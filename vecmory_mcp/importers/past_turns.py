"""Puts a transcript's prompts, reports and changed files into the conversation log, once."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from vecmory_mcp import limits, redaction, render, words
from vecmory_mcp.conversations import turn_log
from vecmory_mcp.corrections import learn
from vecmory_mcp.importers.messages import Edited, Prompt
from vecmory_mcp.importers.run import Run
from vecmory_mcp.records import KINDS
from vecmory_mcp.workspace import lookup

_IN_A_WORKTREE = r"^(?:.*/)?\.worktrees/[^/]+/|^\.\w+/worktrees/[^/]+/"


class PastTurns:
    def __init__(self, run: Run, place: Callable[[str, str], tuple[str, str]]) -> None:
        """`place` finds a folder's worktree, given the folder in which its conversation began."""
        self._place = place
        self.began_in = ""
        self.awaiting = ""
        """The occasion of the prompt that the agent is answering, if it is in the log."""
        self._run = run
        self._workspace = run.workspace
        self._is_wanted = run.workspace.settings().conversation_log
        self._keeps_files = self._is_wanted and run.workspace.settings().work_record
        self._has_purges = any(
            store.memories.newest(KINDS, "purged", 1) for store in run.workspace.stores()
        )
        self._report = ""
        self._occasions: set[str] = set()
        self._seen: set[tuple[str, str]] = set()

    def identity(self) -> str:
        """Of the log that is being filled."""
        return self._workspace.conversations().identity() if self._is_wanted else "no log"

    def put_prompt(self, prompt: Prompt) -> None:
        if not self._is_wanted:
            return
        occasion = learn.occasion(prompt.session, prompt.turn, prompt.text)
        # What is typed in mid-turn has no id, or that of the turn's first prompt.
        is_interjection = (
            not prompt.turn or occasion in self._occasions or occasion == self.awaiting
        )
        self._occasions.add(occasion)
        if is_interjection:
            occasion = learn.occasion(prompt.session, "", prompt.text)
        self.awaiting = occasion
        if self._is_copy(prompt, is_interjection) or self._is_purged(prompt.text):
            return
        self._run.logged += turn_log.log_prompt(
            self._workspace,
            prompt.session,
            occasion,
            prompt.text,
            is_scripted=prompt.is_scripted,
            at=prompt.time,
            import_id=self._run.id,
        )
        names = prompt.branch, self._place(prompt.cwd, self.began_in)[0]
        branch, worktree = ("" if self._is_purged(n) else turn_log.name(n) for n in names)
        self._workspace.conversations().put_place(occasion, branch, worktree)

    def put_file(self, edit: Edited, occasion: str) -> None:
        """Named from the top of its worktree. A file outside is none of the project's."""
        if not (self._keeps_files and occasion):
            return
        file = Path(os.path.normpath(Path(turn_log.name(edit.cwd), turn_log.name(edit.path))))
        tops = Path(self._place(edit.cwd, self.began_in)[0]), Path(self.began_in)
        if top := next((t for t in tops if t.is_absolute() and t in file.parents), None):
            path = re.sub(_IN_A_WORKTREE, "", file.relative_to(top).as_posix())
            if not self._is_purged(path):
                turn_log.log_files(self._workspace.conversations(), occasion, [path])

    def occasion_at(self, session: str, time: str) -> str:
        log = self._workspace.conversations() if self._keeps_files else None
        return log.occasion_at(session, time) if log else ""

    def put_branch(self, branch: str) -> None:
        """The one to which the turn has gone on."""
        if self._is_wanted and self.awaiting and branch and not self._is_purged(branch):
            self._workspace.conversations().put_place(self.awaiting, turn_log.name(branch), "")

    def hear(self, prose: str) -> None:
        if prose.strip():
            self._report = prose

    def put_report(self) -> None:
        """The last that the agent said since the prompt."""
        report, self._report = self._report, ""
        if not (report and self.awaiting):
            return
        report = render.without_own_output(redaction.redact(redaction.clip(report))).strip()
        if not self._is_purged(report):
            kept = turn_log.kept_of(report, limits.LOGGED_REPORT)
            self._workspace.conversations().put_report(self.awaiting, kept)

    def _is_copy(self, prompt: Prompt, is_interjection: bool) -> bool:
        """A fork copies rows with their times, and a hook may know a message by another id."""
        log = self._workspace.conversations()
        kept = turn_log.kept_of(prompt.text, limits.LOGGED_PROMPT)
        saying = prompt.time, words.digest(kept)
        was_seen = saying in self._seen
        self._seen.add(saying)
        if was_seen or log.has_prompt_at(prompt.time, kept):
            return True
        return is_interjection and log.has_prompt_in(prompt.session, kept)

    def _is_purged(self, text: str) -> bool:
        """Only a digest is left of a purged text, so it is known again only whole."""
        parts = [text, *text.splitlines(), *words.sentences(text)] if self._has_purges else []
        workspace = self._run.workspace
        same = (m for part in parts if part.strip() for m in lookup.by_text(workspace, part))
        return any(memory.state == "purged" for memory in same)
