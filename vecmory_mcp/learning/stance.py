"""What a text is for and what it is against. Vectors cannot tell "always" from "never"."""

import re
from dataclasses import dataclass
from functools import lru_cache

from vecmory_mcp import words
from vecmory_mcp.learning import speech

Terms = frozenset[str]

_CLAUSE_END = re.compile(r"[,;:?()—]|[.!](?:\s|$)| - |\b(?:but|so|because|pero|porque|asi que)\b")
_CUE = re.compile(
    r"(?<![\w-])(?:(?P<against>never|not|no longer|no|\w+n't|dont|cannot|avoid\w*|stop\w*|nunca"
    r"|forgot|jamas|ni|nada de|evit\w+|deja de|instead of|rather than|en (?:vez|lugar) de)"
    r"|(?P<without>without|skip(?:ped|ping)|sin)"
    r"|(?P<context>before|after|when\w*|unless|until|if|antes de|despues de|cuando))(?![\w-])"
)
# "You mocked the database" is against the mock, and "you didn't run the tests" is for the tests.
_BLAME = re.compile(
    r"\byou(?:'ve|'re| have| are)? (?:just |still |again )?(?:\w+ed|keep|kept|left|broke|put|ran"
    r"|wrote|didn't|did not|forgot)\b|\bwhy (?:are|did|do|is)\b|\b\w+[ai]ste\b(?<!paste)(?<!waste)"
)
_DESCRIBES = re.compile(r"\b(?:that's|this is|take (?:\w+ ){0,4}out|quita\w*)\b|\bis \w+ again\b")
_UNDOING = re.compile(
    r"\b(?:remov|delet|replac|swap|revert|convert|migrat|dropp|got rid|took out|elimin|quit|reemplac)\w*"
    r"|\b(?:untouched|unchanged|alone|intact|should|would|could|recommend|you|falta)\b"
)
_SAME_WORD = {
    "edit": "change changing modify touch alter edited toques edites modifiques",
    "run": "ran execute executed ejecutes ejecuta ejecute corras",
    "remove": "delete drop erase",
    "use": "uses usa usar usamos utilices utiliza",
    "write": "wrote written",
    "leave": "left",
    "every": "each",
    "database": "db",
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
    for clause in _CLAUSE_END.split(plain):
        blames = bool(_BLAME.search(clause))
        for side, phrase in _phrases(clause):
            if terms := content(phrase):
                sides[None if describes or side is None else side != blames].append(terms)
    blames = describes or bool(_BLAME.search(plain))
    return Stance(tuple(sides[True]), tuple(sides[False]), content(text), blames)


def content(text: str) -> Terms:
    return frozenset(content_in_order(text))


def content_in_order(text: str) -> list[str]:
    terms = (_CANONICAL.get(term, term) for term in words.terms(speech.plain(text)))
    return [term for term in terms if term[0] != words.IDENTIFIER and term not in _FRAME]


def are_opposed(one: str, other: str) -> bool:
    a, b = stance(one), stance(other)
    return _rules_out(a, b) or _rules_out(b, a)


def breach(correction: str, avoid: str | None, sentences: list[str]) -> str | None:
    """The sentence of a report that plainly describes doing what a correction rules out."""
    rule = stance(correction)
    allowed = frozenset().union(*rule.wanted)
    forbidden = [terms for phrase in rule.ruled_out if (terms := phrase - allowed)]
    if avoid and " " in avoid and (terms := content(avoid)):
        forbidden.append(terms)
    for sentence in sentences:
        said = stance(sentence).subject
        if sentence.endswith("?") or not any(_covers(said, t) for t in (*forbidden, *rule.wanted)):
            continue
        done = _deeds(sentence, rule.subject)
        if any(_covers(done, terms) for terms in forbidden) and not (allowed and allowed <= done):
            return sentence
        omitted = re.findall(r"\b(?:without|skipp(?:ed|ing)|sin) ([^,;]*)", sentence.lower())
        if any(_covers(content(part), terms) for part in omitted for terms in rule.wanted):
            return sentence
    return None


def steers_clear(report: str, failure: str) -> bool:
    """Whether a report names a failed approach only to say that it was avoided or taken out."""
    approach = frozenset().union(*stance(failure).wanted)
    shared = approach & stance(report).subject
    return len(shared - _deeds(report, approach)) * 2 > len(shared)


def _deeds(report: str, subject: Terms) -> Terms:
    """What a report says was done, less what it undid, denies or only proposes."""
    done: set[str] = set()
    for clause in _CLAUSE_END.split(speech.plain(report)):
        # The subject's own words do not count: "never delete" is broken by "deleted".
        undoing = (u for u in _UNDOING.finditer(clause) if not content(u[0]) & subject)
        if first := next(undoing, None):
            replacement = re.search(r" (?:with|to|by|for|por) .*", clause[first.end() :])
            is_swap = replacement and re.match("replac|swap|convert|migrat|reempl", first[0])
            before = clause[: first.start()] if " and " in clause[: first.start()] else ""
            clause = before.rpartition(" and ")[0] + (
                replacement[0] if replacement and is_swap else ""
            )
        done.update(*(content(phrase) for side, phrase in _phrases(clause) if side is not False))
    return frozenset(done)


def _phrases(clause: str) -> list[tuple[bool | None, str]]:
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


def _covers(said: Terms, phrase: Terms) -> bool:
    return len(said & phrase) >= (len(phrase) if len(phrase) <= 3 else len(phrase) * 0.75)
