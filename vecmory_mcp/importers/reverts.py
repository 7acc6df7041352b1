"""Which changes, be they commits or pull requests, were taken back and stayed out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from vecmory_mcp.importers import references

TRIED = "Tried and reverted: "

_UNDOING = re.compile(
    r"(?i)(?:[\w()-]{1,20}: )?(?P<verb>revert|re-?apply|re-?land)[: ]+(?!(?:back )?to\b)"
    r'(?:"(?P<quoted>.+)".*|(?P<bare>.+))'
)
_BOILERPLATE = re.compile(
    r"(?im)^this reverts commit [0-9a-f]+(?:, reversing\s+changes made to \w+| \(.*\))?(?:\.|$)"
    r'|^reverts \S*#\d+$|^revert ".*"$|^conflicts:\n(?:\n?[ \t].*\n?)*'
)
_LONGEST_TITLE = 1_000


@dataclass(frozen=True)
class Change:
    ref: str
    title: str
    """Of the change itself, without the "Revert" and "Reapply" around it."""
    is_revert: bool
    names: tuple[str, ...] = ()
    """The refs that it says it reverts."""

    @classmethod
    def titled(cls, ref: str, title: str, names: Iterable[str] = ()) -> "Change":
        flips, names, is_wrapped = 0, tuple(names), False
        title = _without_number(title if len(title) <= _LONGEST_TITLE else "")
        while undoing := _UNDOING.fullmatch(title):
            flips += undoing["verb"].lower() == "revert"
            title, is_wrapped = _without_number(undoing["quoted"] or undoing["bare"]), True
        return cls(ref, title, flips % 2 == 1 if is_wrapped else bool(names), names)


@dataclass(frozen=True)
class Revert:
    title: str
    undone: tuple[str, ...]

    def text(self, own_title: str, body: str) -> str | None:
        """What was tried, and why it was taken back. Noise counts only if there is a reason."""
        is_stock = _without_number(own_title).endswith(('"', self.title))
        reason = _BOILERPLATE.sub("", body.replace("\r\n", "\n")).strip()
        text = references.text_of(
            TRIED + self.title, reason if is_stock else f"{own_title}\n{reason}"
        )
        return text if "\n" in text or not references.is_noise(self.title) else None


@dataclass
class Verdicts:
    standing: dict[str, Revert] = field(default_factory=dict)
    """Reverts whose change is still out."""
    overturned: set[str] = field(default_factory=set)
    """Reverts whose change was applied again."""


def judge(oldest_first: Iterable[Change]) -> Verdicts:
    verdicts = Verdicts()
    seen: dict[str, Change] = {}
    applied: dict[str, str] = {}
    out: dict[str, list[str]] = {}
    for given in oldest_first:
        change = seen[given.ref] = _resolved(given, seen)
        if change.is_revert:
            undone = [ref for ref in change.names if ref not in verdicts.overturned]
            undone += [applied[change.title]] if change.title in applied and not undone else []
            verdicts.standing[change.ref] = Revert(change.title, tuple(undone))
            out.setdefault(change.title, []).append(change.ref)
        elif change.title:
            applied[change.title] = change.ref
            for ref in out.pop(change.title, ()):
                verdicts.standing.pop(ref, None)
                verdicts.overturned.add(ref)
    return verdicts


def _resolved(change: Change, seen: dict[str, Change]) -> Change:
    """What a change names says more than its title, which its author may have rewritten."""
    if len(change.names) != 1 or not (target := seen.get(change.names[0])):
        return change
    if target.is_revert:
        return Change(change.ref, target.title, False, target.names)
    # Taking back a re-applied change also takes back its first version.
    return Change(change.ref, target.title, change.is_revert, (target.ref, *target.names))


def _without_number(title: str) -> str:
    return re.sub(r" \(#\d+\)$", "", " ".join(title.split()))
