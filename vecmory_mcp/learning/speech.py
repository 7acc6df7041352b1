"""What a person said in their own voice, apart from all that they pasted or quoted."""

import re
import unicodedata
from dataclasses import dataclass

from vecmory_mcp import render, words

_NOT_A_PERSON = re.compile(
    r"\s*(?:<(?:task-notification|command-name|command-message|local-command|bash-|teammate|"
    r"subagent_notification)|Stop hook (?:feedback|blocking)|\[Request interrupted|"
    r"This session is being continued|Caveat: The messages below)"
)
_TAGGED = re.compile(
    r"<(hook_context|system-reminder|private|untrusted_context|task-notification|ide_\w+|pasted\w*"
    r"|logs?|output|error|result|code|file|document)\b[^>]{0,200}>.*?(?:</\1>|\Z)",
    re.S,
)
_PASTED_LINE = re.compile(
    r"\t| {4}| {0,3}(?:[>$|⎿●]|//|/\*|<!--|\[\S{2,30}\]|\d{4}-\d\d-\d\d|\d\d:\d\d|\d{1,4}:\d{1,3} "
    r"|at \S+ \(|File \"|E {2}|@@|npm (?:ERR|WARN|warn|error)|(?:FAIL|PASS|WARN|INFO|DEBUG|ERROR)"
    r"|(?i:\w{0,40}(?:error|warning|exception)|fatal|hint|remote|panic|help)(?:\[\w+\])?:"
    r"|[\w./-]{1,200}:\d+[: ])"
)
_CODE_LINE = re.compile(r"[;{}]\s*$|^\s*(?:def|class|import|const|let|var|return) .*[=(:]")
_INTRODUCES_QUOTE = re.compile(
    r"(?i)\b(?:says?|said|wrote|writes|reads?|states?|prints?|printed|shows?|translate|proofread"
    r"|output|logs?|message|(?:this|following) (?:text|paragraph|error)|dice|dijo|traduce)\b"
    r"[^.:\n]{0,40}:(?:\s|$)"
)
_QUOTED = re.compile(r"\"[^\"\n]*\"|“[^“”\n]*”|«[^«»\n]*»|`[^`\n]*`|(?<!\w)'[^'\n]{3,200}'(?!\w)")
_LONGEST_SENTENCE = 500


@dataclass(frozen=True)
class Sentence:
    text: str
    plain: str
    """Letter for letter the same, but lower-case, without accents, and with quotations masked."""


def is_from_a_person(prompt: str) -> bool:
    return not _NOT_A_PERSON.match(prompt) and bool(without_injections(prompt))


def without_injections(prompt: str) -> str:
    """Without what hosts and vecmory itself add to a prompt."""
    own = re.sub(r"<(hook_context|system-reminder)>.*?(?:</\1>|\Z)", "", prompt, flags=re.S)
    return render.without_own_output(own).strip()


def spoken(prompt: str) -> list[Sentence]:
    if not is_from_a_person(prompt):
        return []
    lines = []
    text = _TAGGED.sub("", without_injections(prompt)).replace("\xa0", " ").replace("\u202f", " ")
    for line in words.prose_lines(text):
        if quote := _INTRODUCES_QUOTE.search(line):
            lines.append(line[: quote.end()])
            if not line[quote.end() :].strip():
                break  # the quotation follows, and nothing marks its end
        elif not (_PASTED_LINE.match(line) or _CODE_LINE.search(line[:1000])):
            lines.append(line)
    return [sentence for line in lines for sentence in _split(line)]


def plain(text: str) -> str:
    letters = (unicodedata.normalize("NFD", c.lower())[0] for c in text.replace("’", "'"))
    return "".join(letters)


def _split(line: str) -> list[Sentence]:
    # Masked first, so that a full stop inside a quotation does not end the sentence around it.
    quotes: list[str] = []

    def set_aside(quote: re.Match[str]) -> str:
        quotes.append(quote[0])
        return "\0"

    sentences = words.sentences(_QUOTED.sub(set_aside, line.replace("\0", "")))
    found, rest = [], iter(quotes)
    for sentence in sentences:
        text, *pieces = sentence.split("\0")
        masked = plain(text)
        for piece, quote in zip(pieces, rest, strict=False):
            text, masked = text + quote + piece, masked + "_" * len(quote) + plain(piece)
        if len(text) <= _LONGEST_SENTENCE:
            found.append(Sentence(text, masked))
    return found
