"""Learns from the tool calls in transcripts which calls cannot work here."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from vecmory_mcp import clock, limits, project, redaction, render
from vecmory_mcp.conversations import outcomes
from vecmory_mcp.errors import InputError
from vecmory_mcp.failed_calls import blame, findings, learning, noting, telling, traits
from vecmory_mcp.failed_calls.noting import Result
from vecmory_mcp.importers import claude_files, codex_files
from vecmory_mcp.importers.messages import ToolCall, ToolResult
from vecmory_mcp.importers.progress import progress
from vecmory_mcp.importers.run import Run
from vecmory_mcp.store.failed_calls import UnreadPass

_WORKTREE = r".*[/\\]\.?worktrees[/\\][^/\\]+"


class PastCalls:
    """Conversations overlap, so all are read before any call is learned from."""

    def __init__(self, run: Run, is_ours: Callable[[str], bool], filters: str) -> None:
        self._run, self._is_ours, self._filters = run, is_ours, filters
        self._root = run.workspace.project.root
        self._results: dict[tuple[str, str], Result] = {}
        self._stamps: dict[str, str] = {}
        self.place = cache(self._place_of)

    def read(self, transcript: Path) -> None:
        """A file that has changed is read whole, as a call and its result may lie far apart."""
        if not self._run.workspace.settings().work_record:
            return
        for path in (transcript, *claude_files.subagents(transcript)):
            bookmark, status = f"calls {str(path.resolve())!a} {self._filters}", path.stat()
            stamp = f"{status.st_size} {status.st_mtime_ns}"
            if self._run.store.meta.bookmark(bookmark) != stamp:
                for id, result in self._results_in(path):
                    self._results.setdefault((id, result.at), result)  # a fork copies rows
                self._stamps[bookmark] = stamp

    def learn(self) -> None:
        run, workspace = self._run, self._run.workspace
        before = {finding.ref for finding in findings.in_force(workspace)}
        if self._results:
            self._replay(sorted(self._results.values(), key=lambda result: result.at))
        after = {finding.ref for finding in findings.in_force(workspace)}
        run.added += len(after - before)
        run.archived += len(before - after)
        if after - before:
            workspace.notice(
                f"learned {render.count(len(after - before), 'failed call')} "
                f"from {render.count(len(self._results), 'tool call')}"
            )
        for notice in telling.causes_in_rule_files(workspace):
            workspace.notice(notice)
        for bookmark, stamp in self._stamps.items():
            run.store.meta.put_bookmark(bookmark, stamp)

    def _replay(self, results: list[Result]) -> None:
        workspace, actor = self._run.workspace, self._run.actor
        # The passes go first, so that nothing is stored which a later call has ended.
        passes = (UnreadPass(r.at, *_call(r)) for r in results if r.outcome == "passed")
        learning.read_passes(workspace, actor, *passes)
        tables = workspace.activity().failed_calls
        with progress(len(results), "tool calls") as bar:
            for result in results:
                if result.outcome != "passed":
                    if not self._is_installed_now(result):
                        noting.note(workspace, actor, result)
                elif awaiting := tables.awaiting(result.conversation, result.agent):
                    failed = [traits.Call(f.tool, f.line, f.folder, f.root) for f in awaiting]
                    if self._needs_what_is_gone(_call(result), failed):
                        tables.count_call(result.conversation, result.agent)
                    else:
                        noting.note(workspace, actor, result)
                bar.update()

    def _is_installed_now(self, failure: Result) -> bool:
        """A virtual environment does not count: the agent's shell may well lack it."""
        suspects = blame.suspects(_call(failure), failure.cause, failure.error)
        names = (each.name for each in suspects if each.kind == "program" and not each.owner)
        return any(
            not found.is_relative_to(self._root)
            and not found.is_relative_to(sys.prefix)
            and not (found.parent.parent / "pyvenv.cfg").exists()
            for found in map(Path, filter(None, map(shutil.which, names)))
        )

    def _needs_what_is_gone(self, passed: traits.Call, failed: list[traits.Call]) -> bool:
        """Then it worked once, but is no working form today."""
        new = set(traits.of(passed)).difference(*map(traits.of, failed))
        return any(t.kind == "path" and not findings.exists(self._root, t.name) for t in new)

    def _results_in(self, path: Path) -> Iterator[tuple[str, Result]]:
        calls: dict[str, ToolCall] = {}
        codex, began_in = codex_files.heading(claude_files.first_row(path)), ""
        for row, _ in claude_files.rows(path, 0):
            for part in codex_files.tool_use(row, codex) if codex else claude_files.tool_use(row):
                if isinstance(part, ToolCall):
                    calls[part.id] = part
                    began_in = began_in or str((codex or row).get("cwd"))
                elif (call := calls.pop(part.id, None)) and self._is_ours(call.cwd):
                    result = self._result(call, part, call.session or path.stem, began_in)
                    if result and not self._run.is_too_old(result.at):
                        yield call.id, result

    def _result(self, call: ToolCall, end: ToolResult, name: str, began_in: str) -> Result | None:
        """As the hooks would have had it. None if it can teach nothing."""
        try:
            at = min(clock.parse(end.time), clock.now())
        except InputError:  # it has no place in the order
            return None
        command = "" if call.tool else redaction.clip(call.line)
        ending = outcomes.ending(command, redaction.clip(end.output), has_failed=end.has_failed)
        if ending.outcome not in ("passed", *noting.FAILING) or not (call.tool or command):
            return None
        root, folder = self.place(call.cwd, began_in)
        return Result(
            conversation=_label(name),
            agent=_label(call.agent),
            at=at,
            tool=_label(call.tool),
            line=_storable(redaction.clip(call.line, noting.LONGEST_LINE)),
            folder=folder,
            root=root,
            outcome=ending.outcome,
            cause=ending.cause,
            error=ending.error,
        )

    def _place_of(self, cwd: str, began_in: str) -> tuple[str, str]:
        """The top of its worktree, which may be gone by now, and the folder from there."""
        folder = Path(_storable(cwd))
        tops = [self._root, Path(began_in)]
        if os.path.isdir(folder) and (found := project.locate(folder))[1]:  # noqa: PTH112
            folder, tops = folder.resolve(), [found[0]]
        elif worktree := re.match(_WORKTREE, str(folder)):
            tops.insert(self._root.is_relative_to(worktree[0]), Path(worktree[0]))
        top = next(filter(folder.is_relative_to, tops), folder)
        return str(top), "/".join(folder.relative_to(top).parts)


def _call(result: Result) -> traits.Call:
    return traits.Call(result.tool, result.line, result.folder, result.root)


def _label(name: str) -> str:
    return render.printable(name)[: limits.LABEL]


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode().replace("\0", "")
