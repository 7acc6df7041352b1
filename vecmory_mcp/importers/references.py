"""What a commit message or a ticket says of others: closes, reverts, duplicates, regresses."""

import re

from vecmory_mcp import redaction, words

# GitHub's reference forms: #1, GH-1, owner/repo#1 and the URL.
_TICKET = (
    r"[\[<]?(?:(?:https?://[\w.-]{1,100}/)?(?P<repository>[\w.-]{1,100}/[\w.-]{1,100})"
    r"(?:#|/(?:issues|pull)/)|#|GH-)(?P<number>\d{1,9})\b"
)
CLOSES = re.compile(rf"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?[ \t]*{_TICKET}", re.I)
REVERTS = re.compile(rf"\brevert(?:s|ed|ing)?(?: of)?(?: pr| pull request)?:? {_TICKET}", re.I)
REVERT_BUTTON = re.compile(rf"^(?:this )?reverts {_TICKET}", re.I | re.M)
"""The line that GitHub writes into the pull request of a revert."""
RELANDS = re.compile(
    rf"\b(?:re-?land(?:s|ing)?|re-?appl(?:y|ies|ying)|redo|un-?reverts?)"
    rf"(?: of)?(?: pr)?:?\s{_TICKET}",
    re.I,
)
_DENIED = r"(?<!not )(?<!not a )(?<!n't )(?<!n't a )"
DUPLICATES = re.compile(rf"\b{_DENIED}dup(?:licate|e)? of:? {_TICKET}(?!\?)", re.I)
REGRESSED_BY = re.compile(
    rf"\b{_DENIED}(?:regress(?:ion|ed)(?: (?:was )?(?:introduced|caused))? "
    r"(?:from|in|by|since|of|after)|(?<!regression )(?:introduced|caused|broken) (?:in|by))"
    rf":?(?: pr| pull request)? {_TICKET}",
    re.I,
)

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_CODE_SPAN = re.compile(r"``[^`\n]+``|`[^`\n]*`")
_INDENTED_CODE = re.compile(r"(?<=\n\n)(?:(?: {4}|\t).*\n?)+")
_HTML_QUOTE = re.compile(r"<(pre|code|blockquote)\b.*?(?:</\1>|\Z)", re.S)
_CHECKBOX_OR_TRAILER = re.compile(
    r"(?im)^[ \t]*(?:[-*] \[[ x]\] |[\w-]{1,20}-by: |change-id: |r\? @|tree-sha512: ).*\n?"
)
_NOISE = re.compile(
    r"(?i)(?:(?:chore|build|ci|fix)\((?:deps|release)[\w-]*\)!?:|(?:[\w()-]+: )?(?:bump\b"
    r"|release v?\d|prepare (?:for )?(?:release|v?\d)|(?:update|upgrade) (?:the )?(?:changelog"
    r"|version|lock|deps|dependenc|translations)"
    r"|(?:fix(?:e[sd])? (?:\w+ ){0,2})?(?:typos?|spelling)\b"
    r"|fix(?:e[sd])? (?:(?:an?|the|some|more|minor|code) )?(?:lint\w*|whitespace|formatting"
    r"|indentation)(?: (?:errors?|warnings?|issues?))?\W*$)|v?\d+\.\d+\S*$|version \d|wip\b|fixup!"
    r"|squash!|rollup of\b|merge (?:branch|remote|tag)\b"
    r"|(?:\w+: )?fix(?:e[sd])?:?(?: it| bugs?| tests?| ci| build| lint| formatting)?\W*$)"
)
_LONGEST_BODY = 4_000


def tickets(pattern: re.Pattern[str], text: str, repository: str | None) -> list[int]:
    """The numbers that a text names in this way, outside comments and code, in one repository."""
    if not pattern.search(text):
        return []
    ours = ("", (repository or "").lower())
    found = (m for m in pattern.finditer(_prose(text)) if (m["repository"] or "").lower() in ours)
    return list(dict.fromkeys(int(match["number"]) for match in found))


def is_noise(title: str) -> bool:
    return bool(_NOISE.match(title))


def text_of(title: str, body: str, longest: int = _LONGEST_BODY) -> str:
    """Title and body, less what a template or a bot put there."""
    if len(body) > longest:  # half a secret would not be recognised
        body = redaction.redact(body)
    body = _CHECKBOX_OR_TRAILER.sub("", _COMMENT.sub("", body.replace("\r\n", "\n")))
    body = re.sub(r"\n{3,}", "\n\n", body).strip()[:longest]
    return f"{' '.join(title.split())}\n{body}".strip()


def _prose(markdown: str) -> str:
    text = _CODE_SPAN.sub("`", "\n".join(words.prose_lines(_COMMENT.sub("", markdown))))
    return _HTML_QUOTE.sub("", _INDENTED_CODE.sub("", text))
