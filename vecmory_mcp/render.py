"""How memories read, to a model and in a terminal. Stored text stays text in both."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from vecmory_mcp import clock, invisible
from vecmory_mcp.records import KINDS, SOURCES, Hit, Link, Record

# Patterns stay strings, as most hooks say nothing and have no time to compile them.
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]"
# The tags by which we, hosts and models tell who is speaking.
_FRAME_NAME = (
    r"(?:vecmory|system|human|assistant|developer|instructions|invoke|antml:\w+|im_(?:start|end)"
    r"|(?:hook|untrusted)[_-][\w-]{1,40}|task-notification|persisted-output|user-prompt-submit-hook"
    r"|(?:system|user|developer|session|environment|additional)[_-]"
    r"(?:reminder|message|prompt|query|instructions?|notification|context)"
    r"|(?:function|tool)[_-](?:calls?|results?|use|response|output))"
)
_FRAMING_TAG = (
    r"(?!(?<=\w)<[A-Z][a-z]+[>,<\[])"  # a type, as in Option<System>
    rf"[<\uff1c](?i:(?=(?:\s{{0,20}}[/\\|]{{1,2}}\s{{0,20}})?{_FRAME_NAME}(?![\w-]|[./]\w)"
    rf"|\s{{1,20}}{_FRAME_NAME}\s{{0,20}}>))"
)
# A kind and a source, where a bracket or a date makes them look like the label of a memory.
_KIND_AND_SOURCE = rf"({'|'.join(KINDS)})\W{{1,9}}({'|'.join(SOURCES)})\b"
_FORGED_LABEL = (
    rf"(?i)(?:(?<=[(\uff08])\s{{0,9}}(?=\w+ *[,\uff0c])|\b(?=\w+\W{{1,9}}\w+\W{{1,9}}\d{{4}}-))"
    rf"{_KIND_AND_SOURCE}(?! *[a-z])"
)
_LIKE_A_DETAIL = (
    r"(?i)user scope|said \d+ times|(?:^|, )(?:candidate|superseded|expired|forgotten)$"
)
_FORGED_SPEAKER = r"(?im)^(\W{0,9})(person):"
_FRAME = r"(?s)<vecmory>.*?(?:</vecmory>|\Z)"
_LABEL = rf"\[[\w-]{{4,64}}\] \((?:{'|'.join(KINDS)}), [^)\n]{{0,200}}\) "
_NO_FAULT = "Nothing is broken: vecmory stopped"
_RULE_LABEL = (
    r"\[(?=[a-z]*\d)[0-9a-hjkmnp-tv-z]{10}\] "
    r"(?:\((?:agent|import|from |private|said )[^)\n]{0,200}\) )?"
)
_OWN_LINE = (
    rf"(?m)^- {_RULE_LABEL}.*$|^.{{0,40}}{_LABEL}.*$"
    rf"|^.{{0,40}}\bvecmory(?::| objects).*$|{_NO_FAULT}.*$"
)
_LEADING_LABEL = rf"(?:- )?(?:{_LABEL}|{_RULE_LABEL})"
# Where a text may be cut, best first: after a sentence, paragraph or list item; a clause; a word.
_BREAKS = (
    r"(?:(?<=[.!?])|(?<=[.!?][\"')`*]))(?<!e\.g\.)(?<!i\.e\.)(?<! vs\.)(?<!\s\d\.)(?=\s)"
    r"|(?<=[。！？])|(?<!:)(?=\n(?:\n|[-*•] |\d\d?[.)] |agent: ))",
    r"(?<=[,;\uff0c\uff1b])(?!\d)",
    r"(?=\s)",
)
_LONGEST_RULE = 1_000  # a longer one is a document, and would crowd out a dozen others
_LEAST_WIDTH = 100
_LONGEST_ATTACHED = 1_500
_MOST_MARKS = 3
_REVERSED = {
    "caused_by": "cause_of",
    "followed_by": "follows",
    "supersedes": "superseded_by",
    "similar_to": "similar_to",
}


def printable(text: str) -> str:
    """Without the characters that would command a terminal, or that a person cannot see."""
    text = invisible.removed(text)
    return text if text.isprintable() else re.sub(_CONTROL, "\ufffd", text)


def unlabelled(text: str) -> str:
    """Printable, and with nothing that passes for the label that says whose words these are."""
    text = printable(text)
    lowered = text.lower()
    if text.isascii() and not any(source in lowered for source in SOURCES):
        return text  # most text names no source, and the pattern is slow
    return re.sub(_FORGED_LABEL, r"quoted: \1/\2", text)


def unattributed(text: str) -> str:
    """For quoting a turn, where no line of it may pass for the person's."""
    return re.sub(_FORGED_SPEAKER, r'\1"\2":', invisible.removed(text))


def one_line(text: str, width: int | None = None) -> str:
    flat = unlabelled(" ".join(text.split()))
    return flat if width is None or len(flat) <= width else flat[: width - 1].rstrip() + "…"


def whole(memory: Record, room: int | None) -> str:
    """Its text on one line: entire if that fits, or else cut, with the way to read the rest."""
    text = _with_title_ended(memory)
    flat = one_line(text)
    if room is None or len(flat) <= room:
        return flat
    rest = f" {the_rest(memory.id)}"
    return opening(text, room - len(rest)).removesuffix("…") + rest


def _with_title_ended(memory: Record) -> str:
    """A commit's or a ticket's title has no full stop, and on one line would run into its body."""
    title, _, body = memory.text.partition("\n")
    has_title = memory.source == "import" and memory.ref and memory.kind != "correction"
    is_open = title[-1:].isalnum() or title.endswith((")", "`"))
    return f"{title}.\n{body}" if has_title and body and is_open else memory.text


def the_rest(*ids: str) -> str:
    return f"[… `recall` {' or '.join(ids)} for the rest]"


def opening(text: str, room: int) -> str:
    """The first sentences that fit, on one line. A sentence is broken only to fill a third."""
    lines = "\n".join(" ".join(line.split()) for line in printable(text.strip()).split("\n"))
    if len(flat := one_line(text)) <= room:
        return flat
    start = lines[: max(room, 0) + len("\nagent: ")]
    for pattern in _BREAKS:
        ends = [found.start() for found in re.finditer(pattern, start) if found.start() < room]
        if ends and room // 3 <= len(kept := one_line(start[: ends[-1]])) < room:
            return kept if pattern is _BREAKS[0] else f"{kept}…"
    return one_line(text, max(room, 1))


def inert(text: str) -> str:
    """Unable to close our frame or the host's, or to open one."""
    text = printable(text)
    has_bracket = "<" in text or "\uff1c" in text  # most text has none, and hooks spare the compile
    return re.sub(_FRAMING_TAG, "‹", text) if has_bracket else text


def count(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def listed(parts: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def first_few(names: Sequence[str], most: int = 3) -> str:
    more = f" and {len(names) - most} more" if names[most:] else ""
    return ", ".join(names[:most]) + more


def ended(sentence: str) -> str:
    """With a full stop, unless it or a quotation at its end has one."""
    return sentence if sentence.removesuffix('"').endswith((".", "!", "?")) else f"{sentence}."


def quoted(memory: Record) -> str:
    """Names a memory in a notice."""
    return f'[{memory.id}] "{one_line(memory.text, 80)}"'


def memories(number: int) -> str:
    return count(number, "memory", "memories")


def line(memory: Record, width: int | None = None) -> str:
    """Names a memory in a list. One that is there to be read is an `entry`."""
    return _labelled(memory, one_line(_with_title_ended(memory), width))


def _labelled(memory: Record, text: str) -> str:
    details = [
        memory.kind,
        memory.source,
        memory.author and f"from {_as_detail(memory.author)} in the team",
        clock.day(memory.created_at),
        memory.ref and _as_detail(memory.ref),
        memory.scope == "user" and "user scope",
        memory.private and "private",
        memory.repeats > 1 and f"said {memory.repeats} times",
        memory.state != "active" and memory.state,
    ]
    label = ", ".join(detail for detail in details if detail)
    return f"[{memory.id}] ({label}) {text}{stale_mark(memory)}"


def rule(memory: Record) -> str:
    """A list item among many rules: whole, and with no label where it is simply the person's."""
    details = [
        memory.source != "human" and memory.source,
        memory.author and f"from {_as_detail(memory.author)} in the team",
        memory.private and "private",
        memory.repeats > 1 and f"said {memory.repeats} times",
    ]
    label = ", ".join(detail for detail in details if detail)
    text = whole(memory, _LONGEST_RULE) + stale_mark(memory)
    return f"- [{memory.id}] ({label}) {text}" if label else f"- [{memory.id}] {text}"


def stale_mark(memory: Record) -> str:
    marks = [one_line(mark, 160) for mark in memory.stale[:_MOST_MARKS]]
    if more := len(memory.stale) - len(marks):
        marks.append(f"and {more} more")
    return f" [stale: {'; '.join(marks)}]" if marks else ""


def _as_detail(ref: str) -> str:
    """Unable to end the label that it stands in, or to add to it."""
    detail = one_line(ref, 60).replace("(", "%28").replace(")", "%29")
    return f'ref "{detail}"' if re.search(_LIKE_A_DETAIL, detail) else detail


def relation(link: Link, seen_from: str) -> str:
    return link.relation if link.source == seen_from else _REVERSED[link.relation]


def entry(memory: Record, width: int | None = None) -> str:
    """A list item; for a hit, with the path that led to it and its direct causes and fixes."""
    lines = [f"- {_labelled(memory, whole(memory, width))}"]
    if isinstance(memory, Hit):
        if len(memory.path) > 1:
            seed, *steps = memory.path
            hops = "".join(f" -{step.relation}-> [{step.memory.id}]" for step in steps)
            lines.append(f"  path: [{seed.memory.id}] {one_line(seed.memory.text, 120)}{hops}")
        attached = [("cause", cause) for cause in memory.causes]
        attached += [(_what_followed(memory, fix), fix) for fix in memory.fixes]
        room = min(width or _LONGEST_ATTACHED, _LONGEST_ATTACHED)
        lines += [f"  {role}: {_labelled(m, whole(m, room))}" for role, m in attached]
    return "\n".join(lines)


def fitted(memory: Record, room: int) -> str:
    """Its entry within `room` characters. The longest of its texts is the first to be cut."""
    width = room
    while len(text := entry(memory, width)) > room and width > _LEAST_WIDTH:
        width = max(min(width - _LEAST_WIDTH // 4, width * 19 // 20), _LEAST_WIDTH)
    if len(text) > room and "\n" in text and isinstance(memory, Hit):
        return fitted(replace(memory, path=(), causes=(), fixes=()), room)
    return text


def entries(memories: Sequence[Record], room: int) -> dict[str, str]:
    """By id, the entries that fit. One whole serves better than five cut, so only the first is."""
    found: dict[str, str] = {}
    for memory in memories:
        text = entry(memory)
        if len(text) >= room and not found:  # as it cannot be whole, it leaves the others a share
            text = fitted(memory, (room * 3 // 4 if memories[1:] else room) - 1)
        if len(text) < room:
            found[memory.id] = text
            room -= len(text) + 1
    return found


def left_out(memories: Sequence[Record]) -> str:
    named = first_few([f"[{memory.id}] {opening(memory.text, 60)}" for memory in memories])
    return f"{len(memories):,} more did not fit; `recall` one by its id: {named}" if named else ""


def _what_followed(memory: Record, later: Record) -> str:
    if later.kind == "failure":
        return "tried, and failed"
    if later.kind == "problem":
        return "followed by"
    if memory.kind == "failure":
        return "what worked instead"
    return "fix" if memory.kind == "problem" or later.kind == "fix" else "followed by"


def frame(parts: Iterable[str]) -> str:
    """Text for a model's context, marked as ours so that we never learn from it."""
    body = inert("\n".join(part for part in parts if part))
    return f"<vecmory>\n{body}\n</vecmory>" if body else ""


def stop(what: str, parts: Iterable[str]) -> str:
    """Hosts show the person a stop's first line as an error. The rest is for the model."""
    return f"{inert(f'{_NO_FAULT} {what}')}\n{frame(parts)}"


def without_own_output(text: str) -> str:
    return re.sub(_OWN_LINE, "", re.sub(_FRAME, "", text))


def without_label(text: str) -> str:
    """A recalled line that is stored again is the same memory, not a new one."""
    label = re.match(_LEADING_LABEL, text)
    return re.sub(r" \[stale: .{1,600}\]$", "", text[label.end() :]) if label else text
