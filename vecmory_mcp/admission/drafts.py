"""What every memory passes before it is stored: the limits, redaction, and a guard that works."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from vecmory_mcp import limits, redaction, render
from vecmory_mcp.errors import InputError
from vecmory_mcp.guards import checks, patterns
from vecmory_mcp.places.paths import checked_paths
from vecmory_mcp.records import DEFAULT_BEFORE, GUARDS, Draft

_UNLIKE_LINES = ("a", "total = 1", "    return Z(7);", "# Notes")


def cleaned(draft: Draft, *, was_stored: bool = False) -> Draft:
    """A draft within the limits and free of secrets. Nothing is stored without passing here.

    A guard that `was_stored` before, as in an export, stays as it is if it would now be refused.
    """
    if not isinstance(draft.text, str):
        raise InputError("a memory's text must be a string")
    limits.check("the text", len(draft.text), limits.TEXT)
    text = render.without_label(clean_text(draft.text))
    if not has_substance(text):
        raise InputError("there is nothing to remember: the text is empty, or all of it is private")
    key, avoid, unless, ref = (_label(draft, name) for name in ("key", "avoid", "unless", "ref"))
    paths = checked_paths(draft.paths)
    for name in GUARDS:
        if _label(draft, name) and draft.kind != "correction":
            raise InputError(f"only a correction can have `{name}`; give it the kind correction")
    if unless and not avoid:
        raise InputError("`unless` is an exception to `avoid`; give both")
    if avoid and (not was_stored or checks.usable(text, avoid, unless)[0]):
        guard = checks.checked(text, avoid, unless)
        avoid, unless = guard.avoid, guard.unless
    labels: dict[str, Any] = {"key": key, "ref": ref, "avoid": avoid, "unless": unless}
    literal, check = _literal(draft), _clean_check(draft)
    return replace(draft, text=text, paths=paths, avoid_text=literal, **(labels | check))


def clean_text(text: str) -> str:
    storable = text.encode(errors="replace").decode().replace("\0", "").replace("\r\n", "\n")
    return redaction.redact(storable.lstrip("\ufeff")).strip()


def has_substance(text: str) -> bool:
    return bool(text.replace(redaction.MARK, "").strip())


def with_implied_guard(draft: Draft) -> Draft:
    """A correction that has no guard gets the one that its words leave no doubt about."""
    if draft.kind != "correction" or draft.avoid:
        return draft
    avoid, unless = checks.implied(draft.text)
    return replace(draft, avoid=avoid, unless=unless)


def checked_field(name: str, value: str) -> str:
    """A check's field in its usual form. `check_paths` has one glob a line."""
    if name == "check_paths":
        return "\n".join(_check_paths(value.split("\n")))
    limits.check(f"`{name}`", len(value), limits.LABEL)
    clean = clean_text(value)
    if redaction.MARK in clean:
        raise InputError(f"`{name}` holds a secret, which is never stored; leave that part out")
    if name != "avoid_pattern":
        return checks.checked_commands(name, clean)
    if clean != value.strip() or len(value.strip().splitlines()) > 1:
        raise InputError("`avoid_pattern` is sought within a line; give it as one line of text")
    pattern = patterns.checked(value.strip("\r\n"))
    if len(patterns.matching_lines(pattern, _UNLIKE_LINES)) == len(_UNLIKE_LINES):
        raise InputError("`avoid_pattern` matches every line; name the text that is ruled out")
    return pattern


def _clean_check(draft: Draft) -> dict[str, Any]:
    pattern, requires, before = (
        checked_field(name, getattr(draft, name)) if _label(draft, name) else None
        for name in ("avoid_pattern", "requires", "before")
    )
    if before and not requires:
        raise InputError("`before` says what waits for `requires`; give both")
    return {
        "avoid_pattern": pattern,
        "requires": requires,
        "before": (before or DEFAULT_BEFORE) if requires else None,
        "check_paths": _check_paths(draft.check_paths) if pattern or requires else (),
    }


def _check_paths(globs: Sequence[str]) -> tuple[str, ...]:
    if not isinstance(globs, list | tuple) or not all(isinstance(glob, str) for glob in globs):
        raise InputError("`check_paths` must be a list of globs")
    wanted = checked_paths([glob for glob in globs if not glob.startswith("!")])
    excluded = checked_paths([glob[1:] for glob in globs if glob.startswith("!")])
    return (*wanted, *(f"!{glob}" for glob in excluded))


def _literal(draft: Draft) -> str | None:
    if literal := _label(draft, "avoid_text"):
        checks.check_literal(literal)
    return literal


def _label(draft: Draft, name: str) -> str | None:
    value = getattr(draft, name)
    if value is None:
        return None
    if not isinstance(value, str):
        raise InputError(f"`{name}` must be a string")
    limits.check(f"`{name}`", len(value), limits.LABEL)
    return clean_text(value) or None
