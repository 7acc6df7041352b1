"""What the text of a rule file says, statement by statement."""

import re
from collections.abc import Iterator

from vecmory_mcp.language import imperatives, json_rules, markdown
from vecmory_mcp.language.markdown import Statement
from vecmory_mcp.records import Kind

FRONT_MATTER = re.compile(r"\s*---[ \t]*\n\s*(\w[\w-]*:.*?\n|#.*?\n)---[ \t]*(?:\n|$)", re.S)
_NOTE_TYPE = re.compile(r"(?mi)^ *type: *[\"']?(user|feedback|project|reference)\b")


def statements(name: str, text: str) -> Iterator[tuple[Statement, Kind]]:
    front = FRONT_MATTER.match(text)
    body = text[front.end() :] if front else text
    if front and (note := _NOTE_TYPE.search(front[1])):
        # One of Claude Code's memory files, which holds one fact already.
        kind: Kind = "correction" if note[1].lower() == "feedback" else "fact"
        yield Statement((), " ".join(body.split())), kind
        return
    found = json_rules.statements(name, body)
    for statement in markdown.statements(body) if found is None else found:
        is_order = any(map(markdown.ORDER.search, (statement.text, *statement.context)))
        yield statement, "correction" if is_order or imperatives.prescribes(statement) else "fact"
