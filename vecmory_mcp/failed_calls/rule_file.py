"""Finds the line of the project's own rule files that asks for a call that fails."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

from vecmory_mcp import limits, render, textfiles, words
from vecmory_mcp.errors import InputError
from vecmory_mcp.failed_calls import traits
from vecmory_mcp.failed_calls.findings import Finding
from vecmory_mcp.language import rule_block, speech, stance
from vecmory_mcp.places import rule_sources

_PARSER = MarkdownIt("commonmark").enable("table").disable("inline")
_LONGEST_BLOCK = 5_000  # characters
_CONTEXT = 300  # on each side of a mention
_SHELLS = ("", "sh", "bash", "zsh", "shell", "console", "fish", "powershell", "pwsh", "text")
_MENTION = r"`([^`]+)`|\]\(([^\s()#]+)[^()]*\)|(?<![^\s(])@?((?:[\w.-]+/)*[\w.-]+\.\w{2,5})\b"
_SENTENCE_END = r"[.!?;](?:\s|$)| - |—|\b(?:but|pero)\b"
_WARNS = (
    r"[❌✗✘🚫⛔]|\b(?:bad|wrong|incorrect|never|don'?ts?|do not|avoid|forbidden|banned|deprecated"
    r"|obsolete|broken|anti-?patterns?|nunca|evita\w*|prohibid\w+)\b"
)
_COMMENDS = r"[✅✓✔]|\b(?:good|correct|right|instead)\b"
_FAILS = (
    r"\W*(?:(?:is|are|was|has been|will|must|should|does) )?(?:\w+n['’]t|cannot|fails?|removed"
    r"|gone|missing|unavailable|deprecated|forbidden|banned|broken|wrong)\b"
    r"|\W*(?:is|are|will|must|should|does) (?:not|no|never)\b| (?:no \w+|→ ``|-> ``)"
)
_ASKS = r"^\W*$|:\W*$|\b(?:run|use|execute|call|invoke|with|via|ejecuta|usa|con)\W*$"
_MAY_BE_ABSENT = (
    r"\b(?:creat(?:e|es|ed)|generat(?:e|es|ed)|(?:writ\w+|saved?|cop(?:y|ied))\b.*\b(?:to|in|as))"
    r"[ :*]*$|\bif (?:\S+ ){0,3}(?:exists|present|available|installed)\b"
)
_PREPARES = r"\bactivate\b|\bPATH=|\b(?:nix|poetry|pipenv|hatch|devbox)[ -](?:develop|shell)\b"


class Place(NamedTuple):
    file: str
    line: int


def notice(finding: Finding, root: Path, folder: str = "") -> str:
    """Empty unless a rule file asks for the call."""
    place = asking_for(traits.Trait.from_key(finding.trait), root, folder)
    if not place:
        return ""
    where = f"{render.one_line(place.file)}:{place.line}"
    return f"{where} leads the agent to a call that fails here: {finding.sentence}"


def asking_for(trait: traits.Trait, root: Path, folder: str = "") -> Place | None:
    """The first line that asks for a call with this trait. `folder` is where it failed."""
    if trait.kind in ("tool", "folder"):  # no single line is to blame for these
        return None
    word = trait.name.rpartition("/")[2]
    for file, text in _files(root, folder):
        base = {"", folder, file.parent.relative_to(root).as_posix()}
        for number, code, is_in_prose in _wanted(text, word):
            # In prose, it may also be a file to read, or the name of a skill or an agent.
            tools = ["", trait.owner if trait.kind == "name" else "Read"] if is_in_prose else [""]
            calls = (traits.Call(tool, code, each, str(root)) for tool in tools for each in base)
            if any(trait in traits.of(call) for call in calls):
                return Place(file.relative_to(root).as_posix(), number)
    return None


def _files(root: Path, folder: str) -> Iterator[tuple[Path, str]]:
    """Those of the folder and of each above it, and what they include."""
    folders = [root / each for each in (*Path(folder).parents[::-1], Path(folder))]
    files = [file for each in folders if each.is_dir() for file in rule_sources.of_folder(each)]
    seen = set()
    for file in files:  # it grows
        with suppress(InputError, OSError):
            real = file.resolve()
            if real.is_relative_to(root) and real.is_file() and real not in seen:
                seen.add(real)
                text = textfiles.read(real, limits.RULE_FILE)
                yield real, text
                included = re.findall(rule_block.INCLUDE, "\n".join(words.prose_lines(text)))
                files += [file.parent / name for name in included]


def _wanted(text: str, word: str) -> Iterator[tuple[int, str, bool]]:
    """The commands and paths with this word that are not warned of, each with its line."""
    labels: dict[int, str] = {}  # the heading, and at each depth the words that lead in to a list
    tokens = _PARSER.parse(text) if word in text else []
    for before, token in zip(tokens[:1] + tokens, tokens, strict=False):
        content, first = token.content[:_LONGEST_BLOCK], token.map[0] + 1 if token.map else 0
        if before.type == "heading_open":
            labels = {0: content}
        elif token.type == "inline":
            labels = {level: label for level, label in labels.items() if level < token.level}
            if word in content and not any(map(_is_warning, labels.values())):
                yield from ((first + n, code, True) for n, code in _in_prose(content, word))
            if content.rstrip("*_").endswith(":"):
                labels[token.level] = content
        elif token.type in ("fence", "code_block") and token.info.strip().lower() in _SHELLS:
            first += token.type == "fence"
            found = _in_code(content, any(map(_is_warning, labels.values())))
            yield from ((first + n, code, False) for n, code in found if word in code)


def _is_warning(label: str) -> bool:
    plain = re.sub(r"`[^`]*`", "", label).lower().replace("’", "'")
    last = re.split(_SENTENCE_END, plain.strip(" .!"))[-1]
    return bool(re.search(_WARNS, last)) and not re.search(_COMMENDS, last)


def _in_code(block: str, is_warned_of: bool) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(block.split("\n")):
        code, _, comment = f" {line}".partition(" #")
        if re.search(_PREPARES, code):  # what follows may well work after this
            return
        if comment and not code.strip():
            is_warned_of = _is_warning(comment) or (
                is_warned_of and not re.search(_COMMENDS, comment.lower())
            )
        elif not (is_warned_of or _is_warning(comment)):
            yield number, code.strip().removeprefix("$ ")


def _in_prose(paragraph: str, word: str) -> Iterator[tuple[int, str]]:
    if re.search(_PREPARES, paragraph):
        return
    for mention in re.finditer(_MENTION, paragraph):
        code = " ".join(mention[mention.lastindex or 0].split())
        if word not in code:
            continue
        sides = paragraph[: mention.start()][-_CONTEXT:], paragraph[mention.end() :][:_CONTEXT]
        before, after = (re.sub(r"`[^`]*`", "``", " ".join(side.split("\n"))) for side in sides)
        before = re.split(_SENTENCE_END, before)[-1]
        is_only_a_name = code.isidentifier() and not re.search(_ASKS, speech.plain(before))
        sentence = f"{before}``{re.split(_SENTENCE_END, after)[0]}".lower()
        may_be_absent = any(re.search(_MAY_BE_ABSENT, each) for each in (before.lower(), sentence))
        if not (is_only_a_name or may_be_absent or _is_ruled_out(before, after)):
            yield paragraph.count("\n", 0, mention.start()), code


def _is_ruled_out(before: str, after: str) -> bool:
    """By the words of its own sentence, as in "Use `uv`, not `pip` or `conda`"."""
    if re.match(_FAILS, re.sub(r"^(?:\W|\b(?:or|and)\b)*``", "", after).lower()):
        return True
    if re.match(r"\W*(?:" + _WARNS + r")\W*$", before.lower()) or re.match(r" *[❌✗✘🚫⛔]", after):
        return True
    # A comma ends a clause, but not a list of commands.
    plain = re.sub(r"``\W*,", "``", speech.plain(before).replace("*", ""))
    plain = re.sub(r",(?= (?:use|run|prefer|always)\b)|(?<=``)(?= (?:use|run|prefer) )", ";", plain)
    clause = stance.CLAUSE_END.split(plain.rstrip(" :("))[-1]
    is_replaced = re.search(r"\b(?:over|than|replaces?|replaced)\W*$", clause)
    return bool(is_replaced) or stance.phrases_of(f"{clause} ")[-1][0] is False
