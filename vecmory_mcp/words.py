"""How text is cut into sentences and search terms, and when two texts are the same."""

import math
import re
import unicodedata
from collections import Counter
from functools import lru_cache

import Stemmer

_CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\u0e00-\u0e7f"
# Wide ranges are slow to compile, and most hooks meet only ASCII.
_UNSPACED = f"[{_CJK}]+"
_ACCENT = "[\u0300-\u036f]"
_WORD = re.compile(r"[^\W_]+")
_TOKEN = re.compile(r"#?\w+(?:(?:::|[./\\-])\w+)*")
_CODE_LIKE = re.compile(r"[_./\\:#]|[a-z][A-Z]|[A-Za-z]-?\d|\d[A-Za-z]|^[A-Z]{4,}$")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SENTENCE_END = r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<! vs\.)\s+|(?<=[。！？])"
_LIST_MARK = r"^(?:[-*+•>#]+|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?"
_LONGEST_TERM = 80

IDENTIFIER = "="
"""Marks a term as an exact identifier, so that it never equals a word."""

_STOPWORDS = frozenset(
    """a about after all also an and any are as at be because been but by can could d did do does
    don for from had has have he her his how i if in into is it its just ll m me my no not now of
    on or our re s she should so some t than that the their them then there these they this those
    to too us ve was we were what when where which while who why will with would you your
    al con de del el en es esta este ha he la las le lo los para pero por que se su sus un una y ya
    ahora como mas""".split()  # noqa: SIM905
)
_EXTENSIONS = frozenset(
    """bat c cc cfg cjs clj cmake conf cpp cs csproj css csv dart ex exs go gradle graphql h hpp hs
    html ini ipynb java js json jsonl jsx kt lock lua md mdx mjs mk mm php proto ps1 py pyi rb rs
    rst scala scss sh sql svelte svg swift tf toml ts tsx txt vue xml yaml yml
    zig""".split()  # noqa: SIM905
)


def terms(text: str) -> list[str]:
    """Stemmed words without accents, CJK characters and their pairs, and exact identifiers."""
    found: list[str] = []
    if not text.isascii():
        text = _without_accents(text)
        for run in re.findall(_UNSPACED, text):
            found += [*run, *(run[i : i + 2] for i in range(len(run) - 1))]
        text = re.sub(_UNSPACED, " ", text)
    for token in _TOKEN.findall(text):
        found += _token_terms(token[:_LONGEST_TERM])
    return found


def weighted_terms(text: str) -> Counter[str]:
    """Terms with their counts. A first line is a title, and counts three times."""
    title, _, body = text.strip().partition("\n")
    return Counter(terms(title) * (3 if body else 1) + terms(body))


def is_file_name(token: str) -> bool:
    stem, _, extension = token.rpartition(".")
    return bool(stem) and extension.lower() in _EXTENSIONS


def incidental_terms(text: str) -> set[str]:
    """The terms that a text has only for its files' folders and extensions."""

    def bare_name(token: re.Match[str]) -> str:
        file, colons, symbol = token[0].replace("\\", "/").partition("::")
        if not is_file_name(file):
            return token[0]
        return file.rpartition("/")[2].rpartition(".")[0] + colons + symbol

    bare = _TOKEN.sub(bare_name, text)
    if bare == text:
        return set()
    return {term for term in set(terms(text)) - set(terms(bare)) if term[0] != IDENTIFIER}


def length(counts: Counter[str]) -> int:
    """A text's length for scoring: the squared norm of its dampened term counts."""
    return round(sum((1 + math.log(count)) ** 2 for count in counts.values())) or 1


@lru_cache(maxsize=1)  # a text is looked up, and then stored
def digest(text: str) -> str:
    """Equal for texts that count as the same."""
    import hashlib

    return hashlib.sha256(sameness(text).encode(errors="replace")).hexdigest()[:32]


def sameness(text: str) -> str:
    """The form in which two texts count as the same. Code keeps its case: -r is not -R."""
    tokens = unicodedata.normalize("NFC", text).replace("\u2019", "'").split()
    if tokens and tokens[-1].strip(".!"):
        tokens[-1] = tokens[-1].rstrip(".!")
    plain = (t.casefold() if t.strip(",;:.!?").replace("'", "").isalpha() else t for t in tokens)
    return " ".join(plain)


def prose_lines(markdown: str) -> list[str]:
    """The lines outside fenced code."""
    lines, fenced = [], False
    for line in markdown.splitlines():
        if line.lstrip().startswith(("```", "~~~")) and line.count("```") < 2:
            fenced = not fenced
        elif not fenced:
            lines.append(line)
    return lines


def sentences(markdown: str) -> list[str]:
    """Each sentence, heading and list item outside fenced code, without its markup."""
    lines = (
        re.sub(_LIST_MARK, "", line.strip()).replace("**", "") for line in prose_lines(markdown)
    )
    parts = (part.strip(" |") for line in lines for part in re.split(_SENTENCE_END, line))
    return [part for part in parts if _WORD.search(part)]


def _without_accents(text: str) -> str:
    bare = re.sub(_ACCENT, "", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).replace("đ", "d").replace("Đ", "D")


def _symbols(token: str) -> list[str]:
    """The parts of a qualified name that could not be plain words, as in `Command.get_params`."""
    parts = re.split(r"\.|::", token.replace("\\", "/").rpartition("/")[2])
    return [part.casefold() for part in parts if "_" in part or _HUMP.search(part)]


@lru_cache(maxsize=20_000)
def _token_terms(token: str) -> tuple[str, ...]:
    words = (word.casefold() for word in _WORD.findall(_HUMP.sub(" ", token)))
    # Porter's algorithm is frozen, so stored terms stay valid across library versions.
    # A stemmer is not thread-safe, and costs little to make.
    found = Stemmer.Stemmer("porter", 0).stemWords([w for w in words if w not in _STOPWORDS])
    if _CODE_LIKE.search(token):
        name = token.casefold().replace("\\", "/")
        names = {name, name.rpartition("/")[2], *_symbols(token)}
        found += [IDENTIFIER + each for each in sorted(names)]
        if _HUMP.search(token) and name.isalpha():
            found += _token_terms(name)  # "postgresql" finds "PostgreSQL"
    return tuple(term for term in found if term)
