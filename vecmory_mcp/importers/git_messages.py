"""What a commit's author said, and whether it explains the change."""

import re

from vecmory_mcp import limits
from vecmory_mcp.importers import references, reverts
from vecmory_mcp.importers.git_log import Commit

_BOT = re.compile(r"(?i)\[bot\]|[ _-](?:ro)?bot$|^(?:dependabot|renovate|github.actions)\b")
_STAMP = re.compile(
    r"(?im)^[ \t]*(?:[\w-]{1,30}-by: .*|\(cherry.picked from commit \w+\)|\[(?:skip ci|ci skip)\]"
    r"|(?:git-svn-id|differential revision|reviewed by|reviewers|subscribers|approved by"
    r"|pull request resolved): .*|(?:# ?)?conflicts:(?:\n\n?#?[ \t].*)+)[ \t]*(?:\n|\Z)"
)
# A key with one token, such as an id, or with a person. "Follow-up: do this" is prose.
_TRAILER = re.compile(
    r"(?:(?i:[a-z]\w*(?:-\w+)+|refs?|bugs?|beads?|link|issue|ticket|task|pr|cc): *|[A-Z]+=)"
    r"(?:\S+(?:, \S+)*|[^<]*<[^\s@]+@\S+>.*)"
    r"|\W{0,4}(?:Generated|Made|Created|Committed) (?:with|by|using|via) "
    r"(?:\[[^\]]+\]\(\S+\)|https://\S+|[A-Z][\w.-]*(?: [A-Z][\w.]*){0,2}(?: \(http\S+\))?)"
    r"|https://(?:claude\.ai|chatgpt\.com)/\S+|-{3,}"
)
_CLOSING = re.compile(r"(?i)(?:close|fix|resolve)\w*:? \S+(?: \(.*\))?")
_ITEM = re.compile(r"(?m)^[ \t]*(?:[-*+•]|\d{1,2}[.)])[ \t]+")
_SQUASHED_TITLE = re.compile(r"\* .*")
_SHORTLOG = re.compile(r"\* .*:(?: \(\d+ commits\))?(?:\n  .*)+")
_NOT_WORDS = re.compile(r"https?://\S+|\S*#\d+|\b[0-9a-f]{7,}\b")
# Chinese, Japanese and Thai have no spaces, so a few characters stand for a word.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[\u0e00-\u0e7f]{1,4}|[^\s\u3040-\u9fff]+")
_REASON = re.compile(
    r"(?i)\b(?:because|since(?! v?\d| (?:the )?la(?:te)?st)|deprecated"
    r"|so that|so (?:it|we|the|they)|otherwise|due to|caused?s?|must|broke"
    r"|to (?:avoid|prevent)|avoids|prevents|breaks|on purpose|deliberately|intentionally|never"
    r"|porque|ya que|para evitar|pois|parce qu\w*|sinon|weil|damit|sonst|perché|omdat|ponieważ"
    r"|потому|чтобы|иначе)\b|因为|由于|避免|否则|ため|ので|때문"
)
_UNFINISHED = ("fixup!", "squash!", "amend!")
_WORDS_OF_A_REASON = 7
_NEW_WORDS_OF_A_PARAGRAPH = 8
_NEW_WORDS_OF_AN_ITEM = 14
"""A shorter item of a list only tells what was done, as the diff does."""


def is_by_a_bot(commit: Commit) -> bool:
    return bool(_BOT.search(commit.author))


def text_of(commit: Commit) -> str:
    return references.text_of(commit.subject, body_of(commit), limits.TEXT)


def body_of(commit: Commit) -> str:
    """Less trailers and banners, which a squashed pull request has after each of its commits."""
    title = f"* {reverts.without_number(commit.subject)}"
    kept: list[str] = []
    is_at_an_end = True  # elsewhere, what looks like a trailer is a header or a setting
    for paragraph in reversed(_paragraphs(_STAMP.sub("", commit.body.replace("\r\n", "\n")))):
        lines = paragraph.split("\n")
        rest = [line for line in lines if not _TRAILER.fullmatch(line.rstrip())]
        if is_at_an_end and all(map(_CLOSING.fullmatch, rest)):
            lines = rest
        else:
            is_at_an_end = paragraph.startswith("* ")
        if lines and lines != [title]:
            kept.append("\n".join(lines))
    return "\n\n".join(reversed(kept))


def explains_itself(commit: Commit) -> bool:
    """Whether it gives a reason, or in any language says a good deal more than its subject."""
    if commit.subject.startswith(_UNFINISHED):
        return False
    title = _words(commit.subject)
    if _REASON.search(commit.subject) and len(title) >= _WORDS_OF_A_REASON:
        return True
    is_routine = references.is_noise(commit.subject)  # its lists are release notes
    body = reverts.without_boilerplate(text_of(commit).partition("\n")[2])
    for paragraph in _paragraphs(body):
        if _SHORTLOG.fullmatch(paragraph):
            continue
        prose, *items = _ITEM.split(paragraph)
        if _says_more(prose, title, _NEW_WORDS_OF_A_PARAGRAPH):
            return True
        if not is_routine and any(_says_more(i, title, _NEW_WORDS_OF_AN_ITEM) for i in items):
            return True
    return False


def squashed_titles(commit: Commit) -> list[str]:
    return [each[2:] for each in _paragraphs(commit.body) if _SQUASHED_TITLE.fullmatch(each)]


def _says_more(text: str, title: set[str], enough: int) -> bool:
    new = len(_words(text) - title)
    return new >= enough or (2 * new >= enough and bool(_REASON.search(text)))


def _words(text: str) -> set[str]:
    found = _WORD.findall(_NOT_WORDS.sub(" ", text.lower()))
    return {word.strip(".,:;!?()`'\"") for word in found if any(map(str.isalpha, word))}


def _paragraphs(text: str) -> list[str]:
    return [
        each.rstrip() for each in re.split(r"\n(?:[ \t]*\n)+", text.strip("\n")) if each.strip()
    ]
