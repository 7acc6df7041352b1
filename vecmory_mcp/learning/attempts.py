"""Finds where a report says that an approach was tried and given up."""

import re

from vecmory_mcp import render, words
from vecmory_mcp.learning import speech

# Both halves are needed: either alone is common in ordinary reports. `python -m eval capture`.
_TRIED = re.compile(
    r"\b(?:(?:tried|attempted)(?! to (?:reproduce|find|run|open))|experimented|prototyped|explored"
    r"|(?:i|we) (?:had )?(?:first|initially|originally|briefly)|(?:started|began) (?:by|with|out)"
    r"|(?:first|initial|original|earlier|an|my) (?:approach|attempt|idea|version|plan|try)"
    r"|at first|spent (?:a while|some time)|couldn'?t get|i had an? |wired it in"
    r"|gave \w+ a (?:go|try)|intente|probe|probamos|intentamos|primer (?:enfoque|intento)|al principio|empece)"
)
_GAVE_UP = re.compile(
    r"\b(?:abandon(?:ed|ing|e)|g[ai]ve up|revert(?:ed|i)|rolled (?:\w+ )?back|backed (?:\w+ )?out"
    r"|scrapp?ed|discarded|ditched|undid|dropped (?:it|that|the)|threw (?:\w+ )?(?:away|out)"
    r"|(?:pulled|took|ripped) (?:it|that) (?:back )?out"
    r"|(?:went|switched|fell) back|stopped pursuing|dead end|ruled (?:it )?out"
    r"|(?:did not|didn'?t) (?:work|help|pan out)|made (?:\w+ ){1,2}worse"
    r"|descart\w+|deshice|volvi a|no (?:funciono|sirvio))\b"
)
# Changing course is giving up only when something went wrong.
_CHANGED_COURSE = re.compile(
    r"\b(?:but|however|failed|then found|too \w+)\b.*"
    r"\b(?:instead|(?:removed|replaced) (?:it|that)|(?:went|switched|moved) (?:to|with))\b"
)
_LONGEST = 500


def abandoned(report: str) -> str | None:
    sentences = [s for s in words.sentences(render.without_own_output(report)) if len(s) < _LONGEST]
    for i, sentence in enumerate(sentences):
        if _TRIED.search(speech.plain(sentence)) and not sentence.endswith("?"):
            for span in (1, 2, 3):
                plain = speech.plain(passage := " ".join(sentences[i : i + span]))
                if _GAVE_UP.search(plain) or _CHANGED_COURSE.search(plain):
                    return passage
    return None
