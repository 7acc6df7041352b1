"""What in a tool call a guard rules out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from vecmory_mcp import globs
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

    def offending_commands(self, guard: Guard, within: Sequence[str] = ()) -> list[str]:
        if not (self.line and commands.may_offend(guard, self.line)):
            return []
        offending = commands.offending(guard, self._commands)
        return [" ".join(each.words) for each in offending if self.works_in(within, each)]

    def offending_files(
        self, guard: Guard, within: Sequence[str] = (), *, in_any_project: bool = False
    ) -> list[Path]:
        if not paths.may_name_files(guard):
            return []
        return [
            file.path
            for file in self._files
            if paths.is_within(within, file)
            and any(
                paths.offends(guard, each, in_any_project=in_any_project)
                for each in paths.seen_from(within, file)
            )
        ]

    def line_works_in(self, places: Sequence[str]) -> bool:
        return not places or any(self.works_in(places, each) for each in self._commands)

    def lies_in(self, places: Sequence[str], path: Path) -> bool:
        files = paths.located(path, self.root) if places else []
        return not places or any(paths.is_within(places, file) for file in files)

    def works_in(self, places: Sequence[str], command: shell.Command) -> bool:
        """Whether a command runs in one of a rule's `paths`, or names or writes something there."""
        if not places:
            return True
        folder = self.cwd / command.folder
        arguments = [word.rpartition("=")[2] for word in command.words[1:_MOST_FILES]]
        named = [folder, *(folder / word for word in arguments if "\0" not in word)]
        named += [self.cwd / file for file in command.written[:_MOST_FILES]]
        files = [file for path in named for file in paths.located(path, self.root)]
        names = [name for file in files for name in paths.names(file)]
        return any(globs.covers(places, name) or globs.lead_to(places, name) for name in names)

    @cached_property
    def _commands(self) -> list[shell.Command]:
        return list(dict.fromkeys(shell.commands(self.line)))

    @cached_property
    def _files(self) -> list[paths.File]:
        writers = self._commands if programs.may_write(self.line) else []
        written = list(dict.fromkeys(file for each in writers for file in each.written))
        named = [*self.edited, *map(Path, written[:_MOST_FILES])]
        return [file for path in named for file in paths.located(self.cwd / path, self.root)]
