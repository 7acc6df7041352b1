"""How memories read, to a model and in a terminal. Stored text stays text in both."""

import re
from collections.abc import Iterable

from vecmory_mcp.records import KINDS, Hit, Link, Record

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FRAMING_TAG = re.compile(
    r"<(?=\W{0,3}(?:/|vecmory|system|hook_|untrusted|task-|human|assistant|function))", re.I
)
_FRAME = re.compile(r"<vecmory>.*?(?:</vecmory>|\Z)", re.S)
_LABEL = rf"\[[\w-]{{4,64}}\] \((?:{'|'.join(KINDS)}), [^)\n]{{0,200}}\) "
_OWN_LINE = re.compile(rf"^.{{0,40}}{_LABEL}.*$|^.{{0,40}}\bvecmory(?::| objects).*$", re.M)
_LEADING_LABEL = re.compile(rf"(?:- )?{_LABEL}")
_REVERSED = {
    "caused_by": "cause_of",
    "followed_by": "follows",
    "supersedes": "superseded_by",
    "similar_to": "similar_to",
}


def printable(text: str) -> str:
    """Without the characters that would command a terminal."""
    return _CONTROL.sub("\ufffd", text)


def one_line(text: str, width: int | None = None) -> str:
    flat = printable(" ".join(text.split()))
    return flat if width is None or len(flat) <= width else flat[: width - 1].rstrip() + "…"


def inert(text: str) -> str:
    """Unable to close our frame or the host's, or to open one."""
    return _FRAMING_TAG.sub("‹", text)


def count(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def memories(number: int) -> str:
    return count(number, "memory", "memories")


def line(memory: Record, width: int | None = None) -> str:
    details = [
        memory.kind,
        memory.source,
        memory.created_at[:10],
        memory.ref and one_line(memory.ref, 60),
        memory.scope == "user" and "user scope",
        memory.repeats > 1 and f"said {memory.repeats} times",
        memory.state != "active" and memory.state,
    ]
    label = ", ".join(detail for detail in details if detail)
    return f"[{memory.id}] ({label}) {one_line(memory.text, width)}"


def relation(link: Link, seen_from: str) -> str:
    return link.relation if link.source == seen_from else _REVERSED[link.relation]


def entry(memory: Record, width: int | None = None) -> str:
    """A list item; for a hit, with the path that led to it and its direct causes and fixes."""
    lines = [f"- {line(memory, width)}"]
    if isinstance(memory, Hit):
        if len(memory.path) > 1:
            seed, *steps = memory.path
            hops = "".join(f" -{step.relation}-> [{step.memory.id}]" for step in steps)
            lines.append(f"  path: [{seed.memory.id}] {one_line(seed.memory.text, 120)}{hops}")
        lines += [f"  cause: {line(cause, 200)}" for cause in memory.causes]
        for fix in memory.fixes:
            label = "what worked instead" if memory.kind == "failure" else "fix"
            is_fix = memory.kind in ("failure", "problem") or fix.kind == "fix"
            lines.append(f"  {label if is_fix else 'followed by'}: {line(fix, 200)}")
    return "\n".join(lines)


def frame(parts: Iterable[str]) -> str:
    """Text for a model's context, marked as ours so that we never learn from it."""
    body = inert("\n".join(part for part in parts if part))
    return f"<vecmory>\n{body}\n</vecmory>" if body else ""


def without_own_output(text: str) -> str:
    return _OWN_LINE.sub("", _FRAME.sub("", text))


def without_label(text: str) -> str:
    """A recalled line that is stored again is the same memory, not a new one."""
    return text[label.end() :] if (label := _LEADING_LABEL.match(text)) else text
