"""Cuts a rules file into statements that each make sense alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from vecmory_mcp import words

# People indent prose far more often than they mark code that way, and wrap rules in tags.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["code", "inline"])
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)|^ *</?[\w-]+> *$", re.S | re.M)
_ODD_SPACE = re.compile(r"[^\S\n\t ]")  # as in text pasted from a web page
_CODE_OR_BOLD = re.compile(r"(`[^`]*`)|(?<![/*])\*\*(?![/*])")
_CHECKBOX = re.compile(r"^\[[ xX]\] ")
_FORBIDS = re.compile(r"(?i)\b(?:never|do not|don['’]?ts?|avoid|forbidden|nunca|evitar?)\b")
_REFERS_BACK = re.compile(r"(?i)(?:it|this|that|they|these|otherwise|instead|because|but)\b")
_ONLY_POINTS = re.compile(r"\[[^\]]*\]\([^)]*\)(?: [—–-].*)?|@\S+|[\W_]*")
_SHELLS = ("bash", "sh", "shell", "zsh", "console", "powershell", "pwsh", "ps1", "cmd")
_INTRODUCED = ("bullet_list", "ordered_list", "fence", "table")
_LONGEST_STATEMENT = 300
_LONGEST_COMMAND = 200
_LONGEST_CONTEXT = 120
_WRAPPED_LINE = 60


@dataclass(frozen=True)
class Statement:
    context: tuple[str, ...]
    """The heading, and the lines that introduce it."""
    text: str


def statements(markdown: str) -> Iterator[Statement]:
    """Each paragraph, list item, table row and shell command."""
    visible = _HIDDEN.sub("", _ODD_SPACE.sub(" ", markdown))
    nodes = SyntaxTreeNode(_PARSER.parse(visible)).children
    has_one_title = sum(node.tag == "h1" for node in nodes) == 1
    starts = [0, *(i for i, node in enumerate(nodes) if node.type == "heading"), len(nodes)]
    for start, end in pairwise(starts):
        section, context = nodes[start:end], ""
        if section and section[0].type == "heading":
            heading = section.pop(0)
            is_title = has_one_title and heading.tag == "h1"
            context = _plain(heading).rstrip(":")[:_LONGEST_CONTEXT]
            context = "" if is_title and not _FORBIDS.match(context) else context
        yield from _within(section, (context,) if context else ())


def _within(nodes: Sequence[SyntaxTreeNode], context: tuple[str, ...]) -> Iterator[Statement]:
    position = 0
    while position < len(nodes):
        node, following = nodes[position], nodes[position + 1 : position + 2]
        position += 1
        if node.type != "paragraph":
            yield from _block(node, context)
        elif following and following[0].type in _INTRODUCED and _introduces(node):
            yield from _introduced(_plain(node), following[0], context)
            position += 1
        else:
            yield from _prose(_plain(node), context)


def _introduces(paragraph: SyntaxTreeNode) -> bool:
    source = paragraph.children[0].content
    is_in_item = paragraph.parent is not None and paragraph.parent.type == "list_item"
    is_bold = source.startswith("**") and source.endswith("**")
    return is_in_item or is_bold or _plain(paragraph).endswith(":")


def _introduced(text: str, block: SyntaxTreeNode, context: tuple[str, ...]) -> Iterator[Statement]:
    """A paragraph's last sentence goes with each statement of the block under it."""
    *earlier, last = _sentences(text) or [""]
    lead = last.rstrip(":.")
    is_short = 0 < len(lead) <= _LONGEST_CONTEXT
    below = list(_block(block, (*context, lead) if is_short else context))
    is_only_a_lead = below and is_short and (last.endswith(":") or len(lead.split()) <= 3)
    yield from _prose(" ".join(earlier if is_only_a_lead else [*earlier, last]), context)
    yield from below


def _block(node: SyntaxTreeNode, context: tuple[str, ...]) -> Iterator[Statement]:
    if node.type == "fence":
        yield from (Statement(context, command) for command in _commands(node))
    elif node.type == "table":
        lines = (row for part in node.children for row in part.children)
        head, *rows = ([_plain(cell) for cell in row.children] for row in lines)
        for row in rows:
            cells = (f"{name}: {cell}" for name, cell in zip(head, row, strict=False) if cell)
            yield Statement(context, "; ".join(cell.removeprefix(": ") for cell in cells))
    elif node.type == "heading":
        yield from _prose(_plain(node), context)
    else:
        yield from _within(node.children, context)


def _commands(fence: SyntaxTreeNode) -> Iterator[str]:
    """Each command, or run of commands, with the comment beside or above it."""
    lines = [line.strip().removeprefix("$ ") for line in fence.content.strip().splitlines()]
    language = fence.info.strip().lower()
    if language not in _SHELLS and (language or len(lines) > 1):
        return
    groups: list[tuple[list[str], str]] = [([], "")]
    for line in "\n".join(lines).replace("\\\n", "").split("\n"):
        command, _, comment = (part.strip() for part in f" {line}".partition(" # "))
        if command and comment:
            groups += [([command], comment), ([], groups[-1][1])]
        elif command:
            groups[-1][0].append(command)
        else:
            groups.append(([], comment))
    for commands, comment in groups:
        if 0 < len(joined := "; ".join(commands)) <= _LONGEST_COMMAND:
            yield f"`{joined}` ({comment})" if comment else f"`{joined}`"


def _prose(paragraph: str, context: tuple[str, ...]) -> Iterator[Statement]:
    for thought in _thoughts(paragraph):
        for text in _sentences(thought) if len(thought) > _LONGEST_STATEMENT else [thought]:
            is_enough = len(words.terms(" ".join([*context, text]))) >= 2
            if is_enough and not _ONLY_POINTS.fullmatch(text):
                yield Statement(context, text.rstrip(":"))


def _thoughts(paragraph: str) -> list[str]:
    """Wrapped lines joined. A plain file may have one rule a line, and no other marks."""
    groups: list[list[str]] = []
    for line in paragraph.splitlines():
        before = groups[-1][-1] if groups else ""
        looks_finished = len(before) < _WRAPPED_LINE and line[:1].isupper() and before[-1:] != ":"
        if not groups or (
            (before.endswith((".", "!")) or looks_finished) and not _REFERS_BACK.match(line)
        ):
            groups.append([])
        groups[-1].append(line)
    return [" ".join(group) for group in groups]


def _sentences(text: str) -> list[str]:
    """A sentence stays with the one before if it refers back to it, or closes its bracket."""
    found: list[str] = []
    for sentence in words.sentences(text.replace("**", "\0").replace("\n", " ")):
        sentence = sentence.replace("\0", "**")
        is_tied = _REFERS_BACK.match(sentence) or sentence.count(")") > sentence.count("(")
        if found and is_tied and len(found[-1]) < 2 * _LONGEST_STATEMENT:
            found[-1] += f" {sentence}"
        else:
            found.append(sentence)
    return found


def _plain(node: SyntaxTreeNode) -> str:
    """A paragraph's, heading's or cell's own text. Code keeps its backticks."""
    text = _CODE_OR_BOLD.sub(lambda found: found[1] or "", node.children[0].content)
    lines = (" ".join(line.split()) for line in _CHECKBOX.sub("", text).splitlines())
    return "\n".join(filter(None, lines))
