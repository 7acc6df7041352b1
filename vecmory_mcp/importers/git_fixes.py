"""Which commits are fixes, and which of those could help with a later problem."""

import re

from vecmory_mcp.importers import references
from vecmory_mcp.importers.git_log import Commit

_FIX = re.compile(
    r"(?i)\b(?:(?:bug|hot)?fix(?:es|ing)?|resolve[sd]|repair(?:s|ed)?|work ?around|arregl\w+"
    r"|corrig\w+)\b|(?:^|[:\]] )(?:(?:bug|hot)?fixed\b(?!-)|prevent|correct\b|avoid|don't crash)"
)
_PROSE_FILE = re.compile(
    r"(?i)^(?:docs?|documentation|examples?)/|\.(?:md|rst|adoc)$|(?:^|/)(?:readme|changes"
    r"|changelog|history|news|authors|contributors|license|owners)(?:\.txt)?$"
)
_CHECKING_FILE = re.compile(
    r"(?i)(?:^|/)(?:tests?|__tests__|specs?|testdata)/|(?:^|/)(?:test_[^/]*|tox\.ini)$"
    r"|[._](?:unit)?(?:test|spec)\.\w+$|^\.(?:github|circleci|gitlab-ci|travis|azure|pre-commit)"
)
_COSMETIC = re.compile(
    r"(?i)^(?:docs?|style|clarify)\b|\b(?:rst|sphinx) (?:markup|syntax|directive|role)s?\b"
    r"|\b(?:typos?|spelling|misspel\w+|grammar|wording|docstrings?|docs"
    r"|documentation|readme|changelog|pep ?8|nits?|rewrap\w*|capitali[sz]ation|punctuation"
    r"|doc (?:\w+ )?(?:fix\w*|links?|strings?|comments?)|(?:code|black) (?:style|formatting)"
    r"|review (?:comments?|feedback)|merge conflicts?|(?:bad|broken) merge)\b"
    r"|\bfix\w* (?:\w+ )?(?:comments?|links?)\W*$"
)
_ABOUT_CHECKS = re.compile(
    r"(?i)\b(?:tests?|ci|mypy|pyright|typing|(?:py|es)?lint\w*|flake8|clippy|ruff|pre-commit"
    r"|type[ -](?:hint|annotation|check|signature)\w*)\b"
)
_TRAILER = re.compile(r"(?im)^(?:\w+(?:-\w+)+:|bug[:=]).*")
_NOT_WORDS = re.compile(r"https?://\S+|\S*#\d+|\b[0-9a-f]{7,}\b|^\w+(?=(?:\(.*\))?!?:)")
_GENERAL = frozenset(
    """a an the this that these it its and or of in on for to with from by as at is was be not
    some more few another other same also again now too well up out all various several minor
    small little last previous bad broken wrong incorrect failing missing fix fixes fixed fixing
    bugfix hotfix close closes closed resolve resolves resolved correct refs see bug bugs issue
    issues error errors problem problems regression case cases thing things stuff code test tests
    build ci warning warnings import imports merge pr minimal handling behavior behaviour logic
    support type types version python windows linux macos non systems caused causing when""".split()  # noqa: SIM905
)
_WORDS_OF_A_SUBJECT = 2
_WORDS_OF_AN_EXPLANATION = 10


def says_so(subject: str) -> bool:
    return bool(_FIX.search(subject)) and not references.is_noise(subject)


def is_cosmetic(commit: Commit) -> bool:
    """Whether it leaves what the program does as it was."""
    if commit.files and all(map(_PROSE_FILE.search, commit.files)):
        return True
    return bool(_COSMETIC.search(commit.subject))


def is_telling(commit: Commit) -> bool:
    """Whether it says what was wrong. A fix of tests, types or CI must also say why."""
    if commit.subject.startswith("Merge "):
        return False
    explanation = _particulars(_TRAILER.sub("", commit.body))
    if len(explanation) >= _WORDS_OF_AN_EXPLANATION:
        return True
    code = [file for file in commit.files if not _PROSE_FILE.search(file)]
    if (code and all(map(_CHECKING_FILE.search, code))) or _ABOUT_CHECKS.search(commit.subject):
        return False
    return len(_particulars(commit.subject) | explanation) >= _WORDS_OF_A_SUBJECT


def _particulars(text: str) -> set[str]:
    """Its words, less those that any fix could have. Chinese and Japanese count by character."""
    found = re.findall(r"[\u3040-\u9fff]|[^\W\d_]{2,}", _NOT_WORDS.sub(" ", text.lower()))
    return set(found) - _GENERAL
