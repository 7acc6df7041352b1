"""What in a tool call a guard rules out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from vecmory_mcp.guards import commands, paths, programs, shell
from vecmory_mcp.guards.form import Guard

_MOST_FILES = 200  # of those that one command writes; resolving each takes system calls


@dataclass(frozen=True)
class Call:
    """Its command line is parsed only once a guard could apply to it."""

    line: str
    edited: Sequence[Path] = ()
    cwd: Path = Path()
    root: Path = Path()

    def offending_commands(self, guard: Guard) -> list[str]:
        if not (self.line and commands.may_offend(guard, self.line)):
            return []
        return [" ".join(each.words) for each in commands.offending(guard, self._commands)]

    def offending_files(self, guard: Guard, *, in_any_project: bool = False) -> list[Path]:
        if not paths.may_name_files(guard):
            return []
        return [
            file.path
            for file in self._files
            if paths.offends(guard, file, in_any_project=in_any_project)
        ]

    @cached_property
    def _commands(self) -> list[shell.Command]:
        return list(dict.fromkeys(shell.commands(self.line)))

    @cached_property
    def _files(self) -> list[paths.File]:
        writers = self._commands if programs.may_write(self.line) else []
        written = list(dict.fromkeys(file for each in writers for file in each.written))
        named = [*self.edited, *map(Path, written[:_MOST_FILES])]
        return [file for path in named for file in paths.located(self.cwd / path, self.root)]
