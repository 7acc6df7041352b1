"""Where a memory belongs, when nobody gave its `paths` or it is known already.

A correction's paths say where it holds, so they are read from its words only when it opens with
them. Any other memory's paths say what it is about, and take nothing away from it.
"""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from vecmory_mcp import globs, limits, words
from vecmory_mcp.errors import InputError
from vecmory_mcp.places.paths import checked_paths
from vecmory_mcp.records import Draft, Record

Paths = tuple[str, ...]

_PLACE = r"`?(?:[\w.@*\[\]-]{1,80}/){1,12}[\w.@*\[\]-]{0,80}`?|`?\*\.\w{1,12}`?"
# Not "... in tests/": in "Always put tests in tests/" the folder is where the rule is not needed.
_OPENS_WITH_A_PLACE = re.compile(
    r"(?i)(?:in|inside|within|under|for files (?:in|under)|when (?:editing|working (?:in|on))) "
    rf"(?:the )?(?P<places>(?:{_PLACE})(?:(?:,| and| or|, and|, or) (?:{_PLACE})){{0,5}})"
    r"(?: (?:folders?|directory|directories|package|files))?[,:] (?:please )?"
    r"(?:never|always|do not|don['\u2019]t|use|prefer|avoid|only|no|keep)\b"
)
_REACHES_FURTHER = re.compile(
    r"(?i);|\b(?:(?:else|every|any)where|outside|other|otherwise|too|also|as well|rest of)\b"
)
_NAME = re.compile(r"[\w.@\[\]/\\-]+")
_FILE_OR_FOLDER = re.compile(r"\w/|\w\.[A-Za-z]")
_MOST_NAMED = 10
_MOST_LOOKED_UP = 50


def of_new(draft: Draft, root: Path | None, met: Collection[str] = ()) -> Paths:
    """`root` is the project's, if the memory is. `met` are the files of its conversation."""
    if draft.paths:
        return draft.paths
    if draft.kind == "correction":
        return stated(draft.text, root)
    return named(draft.text, root, met) if root else ()


def of_known(known: Record, draft: Draft, root: Path | None, *, may_narrow: bool = False) -> Paths:
    """For a memory that is stated again. Only paths that were given outright can narrow a rule."""
    if known.kind != "correction" and draft.kind != "correction":
        return _joined(known.paths, of_new(draft, root))
    if known.kind != "correction":  # the files that a fact named are no bounds for a rule
        return draft.paths
    if not known.paths:
        return draft.paths if may_narrow else ()
    if further := draft.paths or stated(draft.text, root):
        return _joined(known.paths, further)
    was_filled_in = known.source == "import" or bool(stated(known.text))
    return () if was_filled_in else known.paths


def of_new_words(known: Record, text: str) -> Paths:
    """A place that was read from the old words goes with them."""
    if known.kind == "correction" and known.paths and known.paths == stated(known.text):
        return stated(text)
    return known.paths


def following(old: Draft, new: Draft, root: Path | None) -> Paths:
    """What to offer a person who changed a memory's words or kind, and left its paths alone."""
    is_rule = new.kind == "correction"
    if is_rule != (old.kind == "correction"):  # bounds and subjects do not turn into each other
        return of_new(replace(new, paths=()), root)
    if is_rule and stated(new.text) != stated(old.text):
        opening = stated(new.text, root)
        if opening or old.paths == stated(old.text):
            return opening
    if root is None:
        return old.paths
    before, now = ({name.rstrip("/") for name in names_in(each.text, root)} for each in (old, new))

    def is_left_behind(path: str) -> bool:
        name = globs.base(path).rstrip("/")
        return name not in now and (name in before or not _is_there(root, name))

    kept = tuple(path for path in old.paths if not is_left_behind(path))
    gained = [path for path in named(new.text, root) if path.rstrip("/") not in before]
    if is_rule and (kept == old.paths or not gained):  # a rule's place is only ever exchanged
        return old.paths
    return _joined(kept, gained)


def stated(rule: str, root: Path | None = None) -> Paths:
    """The places to which a rule confines itself: "In src/api/, never print"."""
    opening = _OPENS_WITH_A_PLACE.match(rule)
    if not opening or _REACHES_FURTHER.search(rule) or len(list(words.sentences(rule))) > 1:
        return ()
    try:
        places = checked_paths([p.strip("`") for p in re.findall(_PLACE, opening["places"])])
    except InputError:
        return ()
    # "In CI/CD, ..." names no folder, and a rule for a misspelt one would hold nowhere.
    if root and not all(_is_there(root, globs.base(place)) for place in places):
        return ()
    return places


def named(text: str, root: Path, met: Collection[str] = ()) -> Paths:
    """The project's files that a text names, in full or by the end of a path that was met."""
    found = []
    for name in names_in(text, root):
        if _is_there(root, name):
            found.append(name)
        elif len(ending := [file for file in met if file.endswith(f"/{name}")]) == 1:
            found += ending
    try:
        return checked_paths(found[:_MOST_NAMED])
    except InputError:
        return ()


def names_in(text: str, root: Path) -> list[str]:
    """The words of a text that look like paths within the project."""
    top = f"{root.as_posix()}/"
    found: dict[str, None] = {}
    for word in _NAME.findall(text.replace(top, "")):
        name = word.replace("\\", "/").lstrip("@").removeprefix("./").rstrip(".")
        if _FILE_OR_FOLDER.search(name) and not name.startswith("/") and ".." not in name:
            found[name] = None
    return list(found)[:_MOST_LOOKED_UP]


def _is_there(root: Path, name: str) -> bool:
    # Unlike `Path.exists`, this does not raise for a name that is too long.
    return os.path.exists(root / name)  # noqa: PTH110


def _joined(known: Paths, further: Iterable[str]) -> Paths:
    joined = tuple(dict.fromkeys([*known, *further]))
    return joined if len(joined) <= limits.PATHS else known
