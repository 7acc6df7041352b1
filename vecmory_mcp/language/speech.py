"""What a person said in their own voice, apart from all that they pasted or quoted."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

from vecmory_mcp import redaction, render, words

ON_REQUEST = re.compile(r"\b(?:as (?:you )?(?:asked|requested)|como pediste)\b")

_NOT_A_PERSON = re.compile(
    r"\s*(?:<(?:task-notification|command-name|command-message|local-command|bash-|teammate|"
    r"subagent_notification)|Stop hook (?:feedback|blocking)|\[Request interrupted|"
    r"This session is being continued|Caveat: The messages below|"
    r"The following is the Codex agent history)"  # to the model that approves its calls
)
# A slash command or a skill as the host expands it, a plan, or a prompt written for a program.
_WRITTEN_FOR_AN_AGENT = re.compile(
    r"(?i:\s*(?:base directory for this skill|(?:please )?implement (?:the following|this) plan:"
    r"|<(?:skill|scheduled|automation|heartbeat|objective|purpose|instructions|environment_)"
    r"|\[?(?:scheduled (?:task|run|job)|cron\b|automation:|automated (?:task|run|message))))"
    r"|\s*(?:You are (?:an?|the|performing|acting|working on) |Your (?:task|role) is )(?s:.{300})"
    r"|\s*(?:# \S.*\n\s*\n|---\n\w+:)"
)
# What follows this line is the person's, however much the host puts before it.
_REQUEST_HEADING = re.compile(r"^(?:#+ My request for \w+:|ARGUMENTS:)", re.M)
_OPENS_DOCUMENT = re.compile(r" {0,3}(?:#{2,4} \S|-{3,}\s*$|(?:High|Medium|Low) Severity\s*$)")
_SOUNDS_TYPED = re.compile(
    r"[a-z][a-z']*,? [a-z]|(?:Can|Could) (?:you|we) |(?:Please|Also|And|Btw|BTW|From now on)\b"
)
_TAGGED = re.compile(
    r"<(hook_context|system-reminder|untrusted_context|task-notification|ide_\w+|pasted\w*"
    r"|logs?|output|error|result|code|file|document)\b[^>]{0,200}>.*?(?:</\1>|\Z)",
    re.S,
)
_PASTED_LINE = re.compile(
    r"\t| {4}| {0,3}(?:[>$|⎿●⏺\u276f➜│]|={3}|--- \w"
    r"|//|/\*|<!--|-- |\d{4}-\d\d-\d\d|\d\d:\d\d|\d{1,4}:\d{1,3} "
    rf"|(?!{re.escape(redaction.MARK)})\[\S{{2,30}}\]"
    r"|at \S+ \(|File \"|E {2}|@@|npm (?:ERR|WARN|warn|error)|(?:FAIL|PASS|WARN|INFO|DEBUG|ERROR)"
    r"|(?i:\w{0,40}(?:error|warning|exception)|fatal|hint|remote|panic|help)(?:\[\w+\])?:"
    r"|[\w./-]{1,200}:\d+[: ])"
)
_CODE_LINE = re.compile(r"[;{}]\s*$|^\s*(?:def|class|import|const|let|var|return) .*[=(:]")
_INTRODUCES_QUOTE = re.compile(
    r"(?i)\b(?:(?P<output>prints|printed|shows|(?:this|these|following) (?:output|logs?|errors?)"
    r"|(?:output|logs?|message)(?=[^.:\n]{0,40}:\s*$))"
    r"|(?<!\bi )(?<!already )(?<!just )(?<!'ve )(?<!have )(?:says?|said|wrote)"
    r"|writes|reads|states|translate|proofread|thinks|claims|(?:error|this) message"
    r"|(?:this|following) (?:text|paragraph|issue|ticket|plan|review|comment|email)(?=s? ?:)"
    r"|the (?:issue|ticket|plan|review|email)(?= ?:\s*$)"
    r"|(?:got|this|following|other) feedback|feedback i got|findings"
    r"|(?:to|in) the (?:readme|docs|faq)|(?:write|draft) an? (?:\w+ )?(?:prompt|email|post|guide)"
    r"|dice|diga|dijo|traduce)\b[^.:\n]{0,40}:(?:\s|$)"
)
_LONG_QUOTE = re.compile(
    r'(?s:""".*?""")|(?<!\S)["“]\w[^"“”\n]*+\n[^"“”]*+(?<!\s)["”]|^@@ .*(?:\n[-+ @].*)*', re.M
)
_FENCE = re.compile(r"^(?=[ \t]*+(?:```|~~~))", re.M)
_QUOTE_MARK = ">"
_LIST_ITEM = re.compile(r" *(?:[-*+•]|\d{1,3}[.)]) ")
_WRAP_WIDTH = 60  # a shorter line was ended on purpose
_QUOTED = re.compile(r"\"[^\"\n]*\"|“[^“”\n]*”|«[^«»\n]*»|`[^`\n]*`|(?<!\w)'[^'\n]{3,200}'(?!\w)")
_LONGEST_SENTENCE = 500


@dataclass(frozen=True)
class Sentence:
    text: str
    plain: str
    """Letter for letter the same, but lower-case, without accents, and with quotations masked."""
    is_item: bool = False
    """It opens an item of a list."""
    heading: "Sentence | None" = None
    """What leads into its list, ending in a colon."""


def is_from_a_person(prompt: str) -> bool:
    return not _NOT_A_PERSON.match(prompt) and bool(without_injections(prompt))


def without_injections(prompt: str) -> str:
    """Without what hosts and vecmory itself add to a prompt."""
    own = re.sub(r"<(hook_context|system-reminder)>.*?(?:</\1>|\Z)", "", prompt, flags=re.S)
    return render.without_own_output(own).strip()


def own_words(prompt: str) -> str:
    """The lines that a person wrote themselves. Only these can teach anything."""
    return "\n".join(_own_lines(without_injections(prompt))) if is_from_a_person(prompt) else ""


def spoken(prompt: str) -> list[Sentence]:
    if not is_from_a_person(prompt):
        return []
    sentences: list[Sentence] = []
    heading = None
    for line in _unwrapped(_own_lines(without_injections(prompt))):
        found = _split(line)
        if found and _LIST_ITEM.match(line):
            found = [replace(s, is_item=s is found[0], heading=heading) for s in found]
        elif found:
            heading = found[-1] if found[-1].text.endswith(":") else None
        sentences += found
    return sentences


def plain(text: str) -> str:
    if text.isascii():
        return text.lower()
    return "".join(unicodedata.normalize("NFD", c.lower())[0] for c in text.replace("’", "'"))


def _own_lines(prompt: str) -> Iterator[str]:
    prompt = prompt.lstrip("\ufeff").replace("\r\n", "\n")
    if heading := _REQUEST_HEADING.search(prompt):
        prompt = prompt[heading.end() :].strip()
    if _WRITTEN_FOR_AN_AGENT.match(prompt):
        return
    text = _TAGGED.sub("", prompt).replace("\xa0", " ").replace("\u202f", " ")
    text = _FENCE.sub(f"{_QUOTE_MARK}\n", _LONG_QUOTE.sub(f"\n{_QUOTE_MARK}\n", text))
    lines = words.prose_lines(text.strip("\n"))
    position = 0
    while position < len(lines):
        line = lines[position]
        position += 1
        is_comment = line.startswith("# ") and len(lines) > 1
        if _OPENS_DOCUMENT.match(line):
            position = _end_of_document(lines, position)
        elif is_comment or _PASTED_LINE.match(line) or _CODE_LINE.search(line[:1000]):
            continue
        elif quote := _INTRODUCES_QUOTE.search(line):
            yield line[: quote.end()]
            if not line[quote.end() :].strip():
                position = _end_of_quotation(lines, position, is_output=bool(quote["output"]))
        elif line.strip():
            yield line


def _end_of_quotation(lines: list[str], start: int, *, is_output: bool) -> int:
    """Where the person speaks again, after a line that announces a quotation."""
    first = next((i for i in range(start, len(lines)) if lines[i].strip()), len(lines))
    if first == len(lines) or lines[first].startswith(_QUOTE_MARK):
        return first
    if is_output:
        return next((i for i in range(first, len(lines)) if not lines[i].strip()), len(lines))
    return _end_of_document(lines, first + 1)


def _end_of_document(lines: list[str], start: int) -> int:
    """Nothing marks where a pasted text ends, so only a last paragraph can be the person's."""
    openings = (i for i in range(len(lines) - 1, start, -1) if not lines[i - 1].strip())
    last = next(openings, None)
    if last is not None and _SOUNDS_TYPED.match(lines[last]):
        return last
    return len(lines)


def _unwrapped(lines: Iterator[str]) -> list[str]:
    """With each line that an editor broke in mid-sentence made whole."""
    joined: list[str] = []
    for line in lines:
        last = joined[-1] if joined else ""
        is_open = _WRAP_WIDTH <= len(last) <= _LONGEST_SENTENCE and last[-1] not in ".!?:"
        if is_open and line.lstrip()[:1].islower():
            joined[-1] = f"{last} {line.strip()}"
        else:
            joined.append(line.rstrip())
    return joined


def _split(line: str) -> list[Sentence]:
    # Masked first, so that a full stop inside a quotation does not end the sentence around it.
    quotes: list[str] = []

    def set_aside(quote: re.Match[str]) -> str:
        quotes.append(quote[0])
        return "\0"

    sentences = words.sentences(_QUOTED.sub(set_aside, line.replace("\0", "")))
    found: list[Sentence] = []
    rest = iter(quotes)
    for sentence in sentences:
        text, *pieces = sentence.split("\0")
        masked = plain(text)
        for piece, quote in zip(pieces, rest, strict=False):
            text, masked = text + quote + piece, masked + "_" * len(quote) + plain(piece)
        if found and masked.startswith("not "):  # "uv!! not pip" is one thought
            before = found.pop()
            text, masked = f"{before.text} {text}", f"{before.plain} {masked}"
        if len(text) <= _LONGEST_SENTENCE:
            found.append(Sentence(text, masked))
    return found
