"""Code fences in stored text, as tickets and commit messages have them."""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt

# Only to find the fences. Stored text is never rendered as Markdown.
_PARSER = MarkdownIt("commonmark", {"html": False}).disable("inline")


class Block(NamedTuple):
    text: str
    is_code: bool


def blocks(text: str) -> list[Block]:
    if "```" not in text and "~~~" not in text:
        return [Block(text, is_code=False)]
    lines = re.split(r"\r\n?|\n", text)
    found, position = [], 0
    for token in _PARSER.parse(text):
        if token.type == "fence" and token.map:
            start, end = token.map
            found.append(Block("\n".join(lines[position:start]).strip(), is_code=False))
            found.append(Block(token.content.rstrip(), is_code=True))
            position = end
    found.append(Block("\n".join(lines[position:]).strip(), is_code=False))
    return [block for block in found if block.text] or [Block(text, is_code=False)]


def unfenced(text: str) -> str:
    return "\n".join(block.text for block in blocks(text))
