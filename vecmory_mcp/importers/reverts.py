"""Which changes, be they commits or pull requests, were taken back and stayed out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from vecmory_mcp import limits
from vecmory_mcp.importers import references

TRIED = "Tried and reverted: "
HASH = re.compile(r"(?i)\bthis reverts commit ([0-9a-f]{7,64})\b")

_UNDOING = re.compile(
    r"(?i)(?:[\w()-]{1,20}: |Merged PR \d+: )?(?P<verb>revert|re-?apply|re-?land)"
    r"(?:\([\w/ -]+\))?!?[: ]+(?!(?:back )?to\b)(?:of )?"
    r'(?:"(?P<quoted>.+)".*|(?P<bare>.+))'
)
_HEADER = re.compile(r"(?!revert)[a-z]+(?:\(.+\))?!?: ")
"""Conventional Commits put the undone commit's header after `revert:`, without quotes."""
_RESTORING = re.compile(
    r"(?i)\b(?:restor\w+|reinstat\w+|re-?(?:add|enabl|introduc)\w*|back to|(?:revert|return)\w* to"
    r"|(?:bring|put|add|go|switch)\w* (?:\S+ ){0,4}back|again)\b"
)
_BECAUSE = re.compile(r"(?i)\b(?:because|since|as|due to|which|it)\b.+")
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
    is_own_wording: bool = False
    """The title is not quoted, so it may as well tell of what is restored as of what is undone."""
    relands: tuple[str, ...] = ()
    """The refs that it says it applies again."""

    @classmethod
    def titled(cls, ref: str, title: str, names: Iterable[str] = ()) -> "Change":
        flips, names, is_quoted = 0, tuple(names), False
        title = without_number(title if len(title) <= _LONGEST_TITLE else "")
        is_plain = not is_wrapped(title)
        while undoing := _UNDOING.fullmatch(title):
            flips += undoing["verb"].lower() == "revert"
            title = without_number(undoing["quoted"] or undoing["bare"])
            is_quoted = bool(undoing["quoted"] or _HEADER.match(title))
        is_revert = bool(names) if is_plain else flips % 2 == 1
        return cls(ref, title, is_revert, names, is_own_wording=not is_quoted)


@dataclass(frozen=True)
class Revert:
    title: str
    undone: tuple[str, ...]

    def text(self, own_title: str, body: str) -> str | None:
        """What was tried, and why it was taken back. Noise counts only if there is a reason."""
        is_stock = without_number(own_title).endswith(('"', self.title))
        reason = without_boilerplate(body)
        reason = reason if is_stock else f"{reason_in(own_title)}\n{reason}"
        text = references.text_of(TRIED + self.title, reason, limits.TEXT)
        return text if "\n" in text or not references.is_noise(self.title) else None


@dataclass
class Outcomes:
    standing: dict[str, Revert] = field(default_factory=dict)
    """Reverts whose change is still out."""
    overturned: set[str] = field(default_factory=set)
    """Reverts whose change was applied again."""


def judge(oldest_first: Iterable[Change]) -> Outcomes:
    outcomes = Outcomes()
    seen: dict[str, Change] = {}
    applied: dict[str, str] = {}
    out: dict[str, list[str]] = {}
    for given in oldest_first:
        change = seen[given.ref] = _resolved(given, seen)
        if change.is_revert:
            if change.is_own_wording and change.title not in applied:
                continue  # nothing says what was undone
            undone = [ref for ref in change.names if ref not in outcomes.overturned]
            undone += [applied[change.title]] if change.title in applied and not undone else []
            outcomes.standing[change.ref] = Revert(change.title, tuple(undone))
            out.setdefault(change.title, []).append(change.ref)
        elif change.title:
            applied[change.title] = change.ref
            for title in (
                change.title,
                *(seen[ref].title for ref in change.relands if ref in seen),
            ):
                for ref in out.pop(title, ()):
                    outcomes.standing.pop(ref, None)
                    outcomes.overturned.add(ref)
    return outcomes


def _resolved(change: Change, seen: dict[str, Change]) -> Change:
    """What a change names says more than its title, which its author may have rewritten."""
    targets = [seen[ref] for ref in change.names if ref in seen]
    if not targets or (len(change.names) > 1 and not change.is_own_wording):
        return change
    titles = dict.fromkeys(target.title for target in targets if not target.is_revert)
    if len(targets) > 1 and titles:
        return replace(change, title="; ".join(titles), is_own_wording=False)
    target = targets[0]
    if target.is_revert:
        return Change(change.ref, target.title, False, target.names)
    # Taking back a re-applied change also takes back its first version.
    return Change(change.ref, target.title, change.is_revert, (target.ref, *target.names))


def is_wrapped(title: str) -> bool:
    """Whether a title begins with "Revert", "Reapply" or the like."""
    return bool(_UNDOING.fullmatch(title[:_LONGEST_TITLE]))


def reason_in(title: str) -> str:
    """A revert's own title, less any word of the restored state, which did not fail."""
    if not (restoring := _RESTORING.search(title)):
        return title
    because = _BECAUSE.search(title, restoring.end())
    return because[0] if because else ""


def without_boilerplate(body: str) -> str:
    return _BOILERPLATE.sub("", body.replace("\r\n", "\n")).strip()


def without_number(title: str) -> str:
    return re.sub(r" \(#\d+\)$", "", " ".join(title.split()))
