"""What a commit message or a ticket says of others: closes, reverts, duplicates, regresses."""

import re

from vecmory_mcp import words

# GitHub's reference forms: #1, GH-1, owner/repo#1 and the URL.
_TICKET = (
    r"\[?(?:(?:https?://[\w.-]+/)?(?P<repository>[\w.-]+/[\w.-]+)(?:#|/(?:issues|pull)/)|#|GH-)"
    r"(?P<number>\d{1,9})\b"
)
CLOSES = re.compile(rf"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?[ \t]*{_TICKET}", re.I)
REVERTS = re.compile(rf"\brevert(?:s|ed|ing)?(?: of)?(?: pr| pull request)?:? {_TICKET}", re.I)
DUPLICATES = re.compile(rf"(?<!not a )(?<!not )\bdup(?:licate|e)? of:? {_TICKET}", re.I)
REGRESSED_BY = re.compile(
    r"(?<!not a )(?<!not )\b(?:regress(?:ion|ed)(?: (?:was )?(?:introduced|caused))? "
    r"(?:from|in|by|since|of|after)|(?:introduced|caused|broken) (?:in|by))"
    rf":?(?: pr| pull request)? {_TICKET}",
    re.I,
)
_UNDOING = re.compile(r'(?i)(?:[\w()-]{1,20}: )?(revert|re-?apply|re-?land)[: ]+"?(.+?)"?')

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_CHECKBOX_OR_TRAILER = re.compile(
    r"(?im)^[ \t]*(?:[-*] \[[ x]\] |[\w-]{1,20}-by: |change-id: |r\? @|tree-sha512: ).*\n?"
)
_NOISE = re.compile(
    r"(?i)(?:(?:chore|build|ci|fix)\((?:deps|release)[\w-]*\)!?:|(?:\w+: )?(?:bump\b|release v?\d"
    r"|prepare (?:for )?(?:release|v?\d)|(?:update|upgrade) (?:the )?(?:changelog|version|lock|deps"
    r"|dependenc|translations)|fix(?:e[sd])? (?:\w+ ){0,2}(?:typos?|lint\w*|whitespace|spelling"
    r"|formatting|indentation)\b)|v?\d+\.\d+\S*$|version \d|wip\b|fixup!|squash!|rollup of\b"
    r"|merge (?:branch|remote|tag)\b|fix(?:e[sd])?(?: it| bugs?| tests?| ci| build)?\W*$)"
)
_LONGEST_BODY = 4_000


def tickets(pattern: re.Pattern[str], text: str, repository: str | None) -> list[int]:
    """The numbers that a text names in this way, outside comments and code, in one repository."""
    prose = re.sub(r"`[^`\n]*`", "", "\n".join(words.prose_lines(_COMMENT.sub("", text))))
    prose = re.sub(r"(?m)(?<=\n\n)(?:(?: {4}|\t).*\n?)+", "", prose)
    found = pattern.finditer(prose)
    ours = (m for m in found if (m["repository"] or "").lower() in ("", (repository or "").lower()))
    return list(dict.fromkeys(int(match["number"]) for match in ours))


def unwrapped(title: str) -> tuple[str, int]:
    """The title of the change itself, and how often it has been undone: odd means it is out."""
    times = 0
    while True:
        title = re.sub(r" \(#\d+\)$", "", title.strip()[:500])
        if not (undoing := _UNDOING.fullmatch(title)):
            return title, times
        title, times = undoing[2], times + (1 if undoing[1].lower() == "revert" else 2)


def is_noise(title: str) -> bool:
    return bool(_NOISE.match(title))


def text_of(title: str, body: str) -> str:
    """Title and body, less what a template or a bot put there."""
    body = _CHECKBOX_OR_TRAILER.sub("", _COMMENT.sub("", body.replace("\r\n", "\n")))
    body = re.sub(r"\n{3,}", "\n\n", body).strip()
    if len(body) > _LONGEST_BODY:  # at a space, as half a secret would not be recognised
        body = body[:_LONGEST_BODY].rpartition(" ")[0]
    return f"{' '.join(title.split())}\n{body}".strip()


def failure_text(title: str, reason: str) -> str:
    """What was tried, and why it was taken back."""
    lines = r"(?im)^(?:this reverts commit [0-9a-f]+[.,]?|reverts \S*#\d+$|changes made to \w+\.)"
    return text_of(f"Tried and reverted: {title}", re.sub(lines, "", reason))
