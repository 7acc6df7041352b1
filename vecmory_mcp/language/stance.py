"""What a text is for and what it is against. Vectors cannot tell "always" from "never"."""

import re
from dataclasses import dataclass
from functools import lru_cache

from vecmory_mcp import words
from vecmory_mcp.language import speech

Terms = frozenset[str]

CLAUSE_END = re.compile(r"[,;:?()—]|[.!](?:\s|$)| - |\b(?:but|so|because|pero|porque|asi que)\b")
_CUE = re.compile(
    r"(?<![\w-])(?:(?P<against>never|not|no longer|\w+n't|dont|didnt|cannot|avoid\w*|stop\w*"
    r"|no(?! (?:it'?s|that'?s|just|we|i|use(?! of| for))\b)"  # these follow a mere "no,"
    r"|nunca|forgot|jamas|ni|ningun\w*|none|nada de|"
    r"evit\w+|deja de|instead of|rather than|en (?:vez|lugar) de)"
    r"|(?P<without>without|skip(?:ped|ping)|sin)"
    r"|(?P<context>before|after|when\w*|unless|until|if|antes de|despues de|cuando))(?![\w-])"
)
# "You mocked the database" is against the mock, and "you didn't run the tests" is for the tests.
_BLAME = re.compile(
    r"(?:^|again|ugh|and|no|think) *\byou(?:'ve|'re| have| are)? "
    r"(?:just |still |again )?(?:[\w-]+ed|keep|kept|left|broke|put|ran|made"
    r"|wrote|didn'?t|did not|forgot|in the|(?:not )?\w+ing)\b|\bwhy (?:are|did|didn'?t|do|is)\b"
    r"|\b\w+[ai]ste\b(?<!paste)(?<!waste)"
)
_DESCRIBES = re.compile(
    r"\b(?:(?:that's|this is)(?! (?:the|a) rule)|take (?:\w+ ){0,4}out|quita\w*)\b|\bis \w+ again\b"
)
_OWN_PART = re.compile(r" *(?:i'll|i will|i do|yo)\b")
_SAME_WORD = {
    "edit": "change changing modify touch alter edited toques edites modifiques",
    "run": "ran execute executed ejecutes ejecuta ejecute corras",
    "remove": "delete drop erase",
    "use": "uses usa usar usamos utilices utiliza",
    "write": "wrote written",
    "leave": "left",
    "make": "made",
    "every": "each",
    "database": "db",
    "hand": "manually",
    "ask": "permission approval",
}
_CANONICAL = {
    other: words.terms(word)[0] for word, same in _SAME_WORD.items() for other in words.terms(same)
}
_FRAME = frozenset(
    words.terms(
        """always never ever use run make sure please remember keep mind going forward future rule
        again anymore here repo repository project codebase every must need want don dont doesn
        didn won instead rather longer stop avoid only thing anything something under yourself
        forgot directly time told said wrong ugh nope still more first prefer put add get take out
        already actually u ya many didnt shouldn think ensure ok okay yes pls next house
        siempre nunca jamas partir adelante nada vez otra favor aqui proyecto hagas recuerda"""
    )
)


@dataclass(frozen=True)
class Stance:
    wanted: tuple[Terms, ...]
    ruled_out: tuple[Terms, ...]
    subject: Terms
    """Every term that carries meaning, whichever side it is on."""
    blames: bool


@lru_cache(maxsize=2_000)
def stance(text: str) -> Stance:
    sides: dict[bool | None, list[Terms]] = {True: [], False: [], None: []}
    plain = speech.plain(text)
    describes = bool(_DESCRIBES.search(plain))
    blames = False
    for clause in dict.fromkeys(CLAUSE_END.split(plain)):
        # "You edited the copy, not the source" is for the source.
        blames = bool(_BLAME.search(clause)) or (blames and clause.startswith(" not "))
        for side, phrase in phrases_of(clause):
            is_context = describes or side is None or _OWN_PART.match(clause)
            if terms := content(phrase):
                sides[None if is_context else side != blames].append(terms)
    blames = describes or bool(_BLAME.search(plain))
    return Stance(tuple(sides[True]), tuple(sides[False]), content(text), blames)


def content(text: str) -> Terms:
    return frozenset(content_in_order(text))


def content_in_order(text: str) -> list[str]:
    terms = (_CANONICAL.get(term, term) for term in words.terms(speech.plain(text)))
    return [term for term in terms if term[0] != words.IDENTIFIER and term not in _FRAME]


def are_opposed(one: str, other: str) -> bool:
    a, b = stance(one), stance(other)
    return _is_swap(a, b) or _rules_out(a, b) or _rules_out(b, a)


def are_swapped(one: str, other: str) -> bool:
    """Whether each wants what the other rules out."""
    return _is_swap(stance(one), stance(other))


def are_reversed(one: str, other: str) -> bool:
    """Whether they are opposed, and about one and the same thing."""
    a, b = stance(one), stance(other)
    is_about_more = bool(a.subject - b.subject and b.subject - a.subject)
    return (_is_swap(a, b) and not is_about_more) or (
        a.subject == b.subject and are_opposed(one, other)
    )


def contradict(one: str, other: str) -> bool:
    """Whether one asks for all of something that the other rules out, and not just for a word."""
    a, b = stance(one), stance(other)
    return _is_swap(a, b) or (are_opposed(one, other) and (_wants_all(a, b) or _wants_all(b, a)))


def phrases_of(clause: str) -> list[tuple[bool | None, str]]:
    """The parts of a clause, each as wanted (True), ruled out (False) or mere context (None)."""
    phrases: list[tuple[bool | None, str]] = []
    side: bool | None = True
    start = 0
    for cue in _CUE.finditer(clause):
        phrase = clause[start : cue.start()]
        start = cue.end()
        if cue["without"] and side is False:  # "never commit without testing" wants the testing
            phrases.append((None, phrase))
            side = True
        else:
            is_subject = phrase.endswith((" must ", " should "))
            phrases.append((None if is_subject else side, phrase))
            side = None if cue["context"] else False
    return [*phrases, (side, clause[start:])]


def _is_swap(a: Stance, b: Stance) -> bool:
    return _wants_what_is_ruled_out(a, b) and _wants_what_is_ruled_out(b, a)


def _wants_what_is_ruled_out(a: Stance, b: Stance) -> bool:
    """Terms on both sides of one text, as "quotes" in "single quotes, not double", say nothing."""
    wanted = frozenset().union(*a.wanted).difference(*a.ruled_out)
    ruled_out = frozenset().union(*b.ruled_out).difference(*b.wanted)
    return bool(wanted & ruled_out)


def _wants_all(a: Stance, b: Stance) -> bool:
    wanted = frozenset().union(*a.wanted).difference(*a.ruled_out)
    banned = (phrase.difference(*b.wanted) for phrase in b.ruled_out)
    return any(phrase and phrase <= wanted for phrase in banned)


def _rules_out(a: Stance, b: Stance) -> bool:
    wanted = frozenset().union(*b.wanted) - frozenset().union(*b.ruled_out)
    mine = frozenset().union(*a.wanted)
    for phrase in a.ruled_out:
        shared = (phrase - mine) & wanted
        collides = shared and len(shared) * 2 >= min(len(phrase - mine), len(wanted - mine))
        # "Never install with npm" does not rule out "install with pnpm, not npm".
        if collides and not any(phrase & other for other in b.ruled_out):
            return True
    return False
