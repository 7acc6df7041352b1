"""The edits in the kind of patch that `apply_patch` takes."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from vecmory_mcp import limits
from vecmory_mcp.conversations.event import Edit
from vecmory_mcp.conversations.file_edits import source_text
from vecmory_mcp.hosts.edits import MOST_FILES, as_path, encodable

_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n?", re.M)
_NAMED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.M)
_MOST_COMPARED = 20_000_000  # pairs of lines, as a file may repeat one line throughout


@dataclass
class _Hunk:
    headings: list[str] = field(default_factory=list)
    """Lines that it comes after, such as those of its class and its method."""
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    ends_file: bool = False


def tool_call(patch: str, folder: Path) -> dict[str, object]:
    """The `Event` fields of a call that applies the patch."""
    return {
        "paths": tuple(folder / file for file in files(patch)),
        "edits": tuple(edit._replace(path=folder / edit.path) for edit in edits(patch, folder)),
    }


def files(patch: str) -> tuple[Path, ...]:
    return tuple(as_path(name.strip()) for name in _NAMED.findall(patch)[:MOST_FILES])


def edits(patch: str, folder: Path) -> tuple[Edit, ...]:
    """A file that is also moved is edited under its old name."""
    _, *parts = _FILE.split(encodable(patch).replace("\r\n", "\n"), MOST_FILES)
    found: list[Edit] = []
    for action, name, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if len(body) > 2 * limits.SOURCE_FILE:
            continue
        path, hunks = as_path(name.strip()), _hunks(body)
        if action != "Update":
            found.append(Edit(path, None, _text([line for hunk in hunks for line in hunk.new])))
        elif (whole := _patched(source_text(folder / path) or "", hunks)) is not None:
            found.append(Edit(path, None, whole))
        else:
            found += [Edit(path, _text(h.old), _text(h.new), at_end=not h.old) for h in hunks]
    return tuple(found)


def _hunks(body: str) -> list[_Hunk]:
    hunks = [_Hunk()]
    for line in body.partition("*** End Patch")[0].rstrip("\n").split("\n") if body else []:
        if line.startswith("@@"):
            if hunks[-1].old or hunks[-1].new:
                hunks.append(_Hunk())
            if heading := line.removeprefix("@@").strip():
                hunks[-1].headings.append(heading)
        elif line.startswith("*** End of File"):
            hunks[-1].ends_file = True
        if line[:1] in ("-", " ", ""):
            hunks[-1].old.append(line[1:])
        if line[:1] in ("+", " ", ""):
            hunks[-1].new.append(line[1:])
    return [hunk for hunk in hunks if any(hunk.old) or any(hunk.new) or hunk.old != hunk.new]


def _patched(text: str, hunks: list[_Hunk]) -> str | None:
    """None if a hunk has no place in the text. Each is sought after the one before."""
    lines = text.removesuffix("\n").split("\n") if text else []
    if (
        not lines
        or len(lines) * sum(len(hunk.old + hunk.headings) for hunk in hunks) > _MOST_COMPARED
    ):
        return None
    result: list[str] = []
    appended: list[str] = []
    done = 0
    for hunk in hunks:
        if not hunk.old:
            appended += hunk.new
            continue
        if (place := _place(lines, hunk, done)) is None:
            return None
        result += lines[done:place] + hunk.new
        done = place + len(hunk.old)
    return _text(result + lines[done:] + appended)


def _place(lines: list[str], hunk: _Hunk, start: int) -> int | None:
    for heading in hunk.headings:
        if (place := _find(lines, [heading], start)) is not None:
            start = place + 1
    if hunk.ends_file:
        start = max(start, len(lines) - len(hunk.old))
    return _find(lines, hunk.old, start)


def _find(lines: list[str], sought: list[str], start: int) -> int | None:
    """Exactly if possible, and otherwise whatever the indentation."""
    for plain in (str, str.strip):
        within, wanted = list(map(plain, lines)), list(map(plain, sought))
        for place in range(start, len(within)):
            if within[place] == wanted[0] and within[place : place + len(wanted)] == wanted:
                return place
    return None


def _text(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
