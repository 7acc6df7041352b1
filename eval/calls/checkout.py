"""A scratch git checkout that follows the rows' edits, as far as their cut texts allow."""

import os
import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from eval.calls.rows import PROJECT, Row
from vecmory_mcp.conversations.event import Edit
from vecmory_mcp.hosts import edits, patches

FOUND_NOTHING = ("No files found", "No matches found")
"""Older clients say so, and do not fail, when the folder to search is missing."""

_COMMIT = re.compile(r"(?m)(?:^|[;&] *)git commit\b")
_LINE_NUMBER = re.compile(r"(?m)^ *\d+(?:\t|→|: )")
_PATCHED_FILE = re.compile(r"(?m)^(\*\*\* (?:\w+ File|Move to): )(.+)$")
_NOT_THERE = re.compile(
    r"(?:<tool_use_error>|Error: )?(?:File|Path|Directory) (?:does not exist|not found)"
)
_FILE_ARGUMENTS = ("file_path", "notebook_path", "path")
# A name that is too long, or that was a file at one time and a folder at another.
_UNWRITABLE = (OSError, ValueError)


class Checkout:
    def __init__(self, home: Path, name: str, rows: Sequence[Row]) -> None:
        self._top = home.resolve() / "work"
        self.root = self._top / name
        self.edits = 0
        self.patched_up = 0
        """Edits whose passage was missing, and had to be put into the file first."""
        self._aside = home / "aside"
        self._set_aside: dict[Path, Path] = {}
        self._has_real_history = False
        self.root.mkdir(parents=True)
        self._git(rows[0], "init", "--initial-branch=main")
        for path, text in self._first_texts(rows).items():
            _write(path, text, rows[0])
        self._commit(rows[0])

    def move_to(self, clone: Path, commit: str, row: Row) -> None:
        """Take a real commit's files and history. Nothing later is fetched, so none can leak."""
        self._has_real_history = True
        self._set_aside.clear()
        self._git(row, "config", "core.symlinks", "false")  # an edit would follow one outside
        self._git(row, "fetch", "--no-tags", str(clone.resolve()), commit)
        self._git(row, "reset", "--hard", commit)
        self._git(row, "clean", "--force", "-d")

    def cwd(self, row: Row) -> Path:
        folder = self._inside(row.cwd, self.root)
        with suppress(*_UNWRITABLE):
            folder.mkdir(parents=True, exist_ok=True)
        return folder

    def placed(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self.placed(each) for name, each in value.items()}
        if isinstance(value, list):
            return list(map(self.placed, value))
        return value.replace(PROJECT, str(self.root)) if isinstance(value, str) else value

    def arguments(self, row: Row) -> dict[str, Any]:
        """The call's, with every file that they name moved into the scratch folder."""
        given, cwd = self.placed(row.arguments), self.root / row.cwd
        if row.tool == "apply_patch":
            patch = given.get("text", "")
            return {
                "command": _PATCHED_FILE.sub(lambda m: f"{m[1]}{self._inside(m[2], cwd)}", patch)
            }
        return given | {name: str(path) for name, path in self._files(row).items()}

    def output(self, row: Row) -> str:
        """An error names a file as its call did, so it has to follow the file's move."""
        output = self.placed(row.output)
        for name, path in self._files(row).items() if row.failed else ():
            given = re.escape(self.placed(row.arguments[name]))
            parts = re.split(rf"(?<![^\s'\"]){given}(?![^\s'\"<])", output) if given else [output]
            output = str(path).join(parts)
        return output

    def prepare(self, row: Row) -> None:
        """An edit that passed had its passage in the file, however that got there."""
        self._match_existence(row)
        texts: dict[Path, str] = {}
        for edit in self._edits(row):
            text = texts.get(edit.path) or _read(edit.path)
            self.edits += 1
            if missing := _missing(text, edit):
                self.patched_up += 1
                _write(edit.path, _read(edit.path) + missing, row)
            texts[edit.path] = _edited(text + missing, edit)

    def follow(self, row: Row) -> None:
        for edit in self._edits(row):
            if edit.old is None and not edit.new and row.tool == "apply_patch":
                with suppress(*_UNWRITABLE):
                    edit.path.unlink()
            else:
                _write(edit.path, _edited(_read(edit.path), edit), row)
        if not (row.failed or self._has_real_history) and _COMMIT.search(row.command):
            self._commit(row)

    def _match_existence(self, row: Row) -> None:
        """What a tool did not find is away until a call finds it: another branch had it, say."""
        if row.failed:
            for path in self._files(row).values() if _NOT_THERE.match(row.output) else ():
                if not self.root.is_relative_to(path):
                    with suppress(*_UNWRITABLE):
                        self._aside.mkdir(exist_ok=True)
                        self._set_aside[path] = path.rename(self._aside / str(row.number))
        elif self._set_aside and not row.output.startswith(FOUND_NOTHING):
            found = [*self._files(row).values(), *(edit.path for edit in self._edits(row))]
            for path in sorted(self._set_aside):
                if any(each.is_relative_to(path) for each in found):
                    with suppress(*_UNWRITABLE):
                        self._set_aside.pop(path).rename(path)

    def _files(self, row: Row) -> dict[str, Path]:
        return {
            name: self._inside(self.placed(given), self.root / row.cwd)
            for name in _FILE_ARGUMENTS
            if isinstance(given := row.arguments.get(name), str)
        }

    def _first_texts(self, rows: Sequence[Row]) -> dict[Path, str]:
        """Made at the start, as a file that grew later would look like an edit by the shell."""
        first: dict[Path, str] = {}
        latest: dict[Path, str] = {}
        written_whole: set[Path] = set()
        for row in rows:
            was_read = row.tool == "Read" and not row.failed and "file_path" in row.arguments
            if was_read and (path := Path(self.arguments(row)["file_path"])) not in latest:
                first[path] = latest[path] = f"{_LINE_NUMBER.sub('', row.output)}\n"
            for edit in self._edits(row):
                text = latest.get(edit.path, "")
                if edit.old is None:
                    written_whole.add(edit.path)
                if (missing := _missing(text, edit)) and edit.path not in written_whole:
                    first[edit.path] = first.get(edit.path, "") + missing
                latest[edit.path] = _edited(text + missing, edit)
        return first

    def _edits(self, row: Row) -> list[Edit]:
        if row.kind != "call" or row.failed or row.command:
            return []
        given = self.arguments(row)
        if row.tool == "apply_patch":
            # Against no file, so that it gives each hunk and not the whole result.
            relative = given["command"].replace(f" File: {self._top}/", " File: ")
            found = patches.edits(relative, self._top / "nowhere")
            return [e._replace(path=self._inside(str(e.path), self._top)) for e in found]
        found = edits.changes(row.tool, given)
        return [e._replace(path=self._inside(str(e.path), self.root / row.cwd)) for e in found]

    def _inside(self, name: str, cwd: Path) -> Path:
        """The data must reach neither this machine's files nor git's own, which name programs."""
        return _within(self._top, os.path.normpath(cwd / name))

    def _commit(self, row: Row) -> None:
        self._git(row, "add", "--all")
        self._git(row, "commit", "--allow-empty", "--message", f"Row {row.number}")

    def _git(self, row: Row, *arguments: str) -> None:
        person = {"NAME": "Replay", "EMAIL": "replay@example.com", "DATE": row.time}
        own = {f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in person.items()}
        kept = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        command = ["git", "-c", "maintenance.auto=false", *arguments]
        subprocess.run(command, cwd=self.root, env=kept | own, check=True, capture_output=True)


@lru_cache(maxsize=4_096)
def _within(top: Path, name: str) -> Path:
    path = Path(name)
    if not path.is_relative_to(top):
        path = top.joinpath("elsewhere", *path.parts[1:])
    return Path(*("_git" if part.lower() == ".git" else part for part in path.parts))


def _missing(text: str, edit: Edit) -> str:
    return f"{edit.old}\n" if edit.old and edit.old not in text else ""


def _edited(text: str, edit: Edit) -> str:
    if edit.old is None:
        return edit.new
    if not edit.old:
        return text + edit.new
    return text.replace(edit.old, edit.new, -1 if edit.everywhere else 1)


def _read(path: Path) -> str:
    with suppress(*_UNWRITABLE):
        return path.read_bytes().decode()
    return ""


def _write(path: Path, text: str, row: Row) -> None:
    at = datetime.fromisoformat(row.time).timestamp()
    with suppress(*_UNWRITABLE):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(errors="replace"))
        os.utime(path, (at, at))
