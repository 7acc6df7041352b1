"""Finds standing rules and complaints in a prompt, in English and Spanish.

A keyword alone says little ("the page never loads"), so each cue is a grammatical position.
Precision and recall: `python -m eval capture`.
"""

import re
from dataclasses import dataclass

from vecmory_mcp import words
from vecmory_mcp.learning import secrets, speech
from vecmory_mcp.learning.speech import Sentence

_MOST_RULES = 5
_LONGEST_COMPLAINT = 400

_FILLER = (
    r"(?:(?:please|pls|also|and|but|so|just|btw|oh|ok|okay|yes|now|then|y|pero|ah|ademas|tambien"
    r"|por favor|porfa|ojo|recuerda(?: que)?|ten en cuenta que|remember(?: that| to)?"
    r"|keep in mind(?: that)?|note that|make sure(?: to| that)?|be sure to|don'?t forget(?: to)?)"
    r"[ ,:]+){0,4}"
)
_CLAUSE = rf"(?:^|[,;:(] *|[—–] *| - | (?=(?:and|but|y|pero|btw|please) )){_FILLER}"
_ALWAYS = r"(?:always|alw[ays]{2,3}|allways|never|nevr|nver)"
_YOU_MUST = (
    r"(?:you(?: should| must| need to| have to| are to|'re to| shall)"
    r"|i(?:'d)? (?:want|need|like|expect|would like) you to|(?:can|could|would) you(?: please)?)"
)
# What follows "always" in a report or a feature, and not in an order.
_NO_ORDER = (
    r"(?!(?!pass|access|address|process|focus|discuss|bypass|suppress|compress|embed|seed|feed"
    r"|bring|ping)\w+(?:s|ed|ing)\b|(?:mind|seen|been|had|got|gets?|heard|thought|knew|saw|did|done"
    r"|was|the|a|an|in|on|at|or|and|true|false|null|empty|same|visible|happen|again\W*$"
    r"|(?:show|display|render|return|redirect|hide)(?! me))\b)\w"
)
_WORK = (
    r"(?:us[ae]|utiliza|escribe|ejecuta|corre|haz|hace|pon|pone|anade|agrega|incluye|pregunta"
    r"|avisa|responde|contesta|revisa|comprueba|verifica|actualiza|crea|deja|guarda|valida|pasa"
    r"|manten|lanza|documenta|trabaja|firma|nombra|borra|prueba|habla|pide|formatea|mete|sube|di)"
    r"(?:me|lo|la|los|las)?\b"
)
_HERE = (
    r"(?:\bhere\b|\baqui\b|\baca\b|(?:in|for|on|en|para) (?:this|our|este|esta|nuestro) "
    r"(?:repo\w*|monorepo|project|codebase|team|proyecto|equipo))"
)
_RULE = re.compile(
    "|".join(
        f"(?:{pattern})"
        for pattern in (
            rf"{_CLAUSE}(?:{_YOU_MUST} )?{_ALWAYS},? (?:ever |again )?{_NO_ORDER}",
            rf"{_CLAUSE}you (?:never|always) (?:need|have) to\b",
            rf"{_CLAUSE}(?:don'?t|do not)(?: you)? ever\b",
            rf"{_CLAUSE}(?:don'?t|do not|no longer|stop) .*\b(?:any ?more|ever again)\W*$"
            r"(?<!need it anymore)",
            rf"{_CLAUSE}we (?:should |must )?(?:always|never|only|no longer) "
            rf"(?!have|see|hit|want|need){_NO_ORDER}",
            rf"{_CLAUSE}we (?:don'?t |do not )?(?:use|do|allow|prefer|write|put|keep|follow|commit)"
            rf"\b(?=.*(?:{_HERE}|, not |, never |\beverywhere))",
            rf"{_CLAUSE}{_HERE},? (?:we (?!have|are|need|get|see|had)|use |don'?t |no \w+mos\b"
            r"|\w+(?<!tene)(?<!necesita)mos\b|se usa|all |every |tod[oa]s )",
            rf"^(?=.*{_HERE}).*\b(?:must|(?:should|are|is) {_ALWAYS}|requires?"
            r"|(?<!we )needs|siempre \w+mos)\b",
            rf"{_CLAUSE}(?:whenever|(?:every|any|each) ?time) you\b(?! (?:click|open|press))"
            r"[^,]*, (?!it |the |i |you |there )",
            rf"{_CLAUSE}when(?:ever)? i (?:say|ask (?:you )?for)\b.*\b(?:always|means?|i want)\b",
            rf"{_CLAUSE}i (?:always |generally )?prefer\b"
            r".*\b(?:over|always|in general|everywhere)\b",
            rf"{_CLAUSE}i (?:never|don'?t ever) want\b",
            rf"{_CLAUSE}(?:nunca|jamas)(?: mas| jamas)? (?:me |lo |la |los |las |le |te )?"
            r"(?!mas |las |los |es |antes )(?:\w+[ae]s|\w+(?<!he)(?<!habia)mos)\b",
            rf"{_CLAUSE}(?:siempre,? (?:{_WORK}|(?:debes|tienes que|hay que)\b|\w+[ae]mos\b)"
            rf"|{_WORK} siempre\b|nosotros (?:nunca|siempre|no usamos) |quiero que siempre )",
            rf"{_CLAUSE}(?:cada vez|siempre) que (?:me |te )?\w+[ae]s\b",
            rf"{_CLAUSE}no (?:(?:me |lo )?vuelvas a|(?:quiero que )?\w+[ae]s (?:nunca|jamas))\b",
            r"^(?:remember|keep in mind|recuerda(?:lo)?|ten en cuenta|importante?)(?: this)?:",
        )
    )
)
# Phrases that make a rule of whatever is said with them.
_LASTING = re.compile(
    r"\b(?:from (?:now|here|today|this point) on\w*|from this point forward"
    r"|(?:going|moving) forward|henceforth"
    r"|starting (?:today|now)|in (?:the )?future(?! (?:we|i|it|this)\b)"
    r"|for (?:the )?future(?: reference)?(?=[,:])|as a (?:general )?rule|rule of thumb"
    r"|make (?:that|this|it) a (?:rule|habit)|(?:no|without) exceptions?\W*$|for good\W*$"
    r"|(?:house|ground|standing|golden|general|hard|team|project|repo) rules?(?=:| here| is| for)"
    r"|^(?:(?:one |a )?new |one )?(?:rule|regla|norma|convention|policy):|that'?s (?:the|a) rule"
    r"|(?:our|team|project|company) (?:convention|policy|standard|rule)(?: here)?(?: is|:)"
    r"|the (?:convention|rule|policy) (?:here|in this \w+) is|not now,? not (?:later|ever)"
    r"|(?:all|every|any|future|later) (?:of )?(?:our |your |future ){0,2}"
    r"(?:sessions?|chats?|conversations?)(?=\W*$|[,:])|(?:all|any) future \w+|every task"
    r"|next time and every time|every time after"
    r"|(?:now|today) (?:and|or) (?:always|later|ever)|^ever\W*$|, ever\W*$"
    r"|remember (?:it|this|that)(?: for\b.*)?\W*$|on all of them\W*$"
    r"|(?:a partir de|desde) (?:ahora|hoy)|de (?:ahora|aqui|hoy) en (?:adelante|mas)|en adelante"
    r"|en lo sucesivo|para (?:siempre|el futuro)|en (?:el )?futur\w+(?! \w+remos)|sin excepci\w+"
    r"|como (?:regla|norma)|(?:esta|nuestra) (?:regla|norma|convencion)(?::| es)|por norma"
    r"|(?:regla|norma) (?:de la casa|del (?:equipo|proyecto|repo)|general|fija|de oro)"
    r"|ni ahora ni)"
)
_MOMENTARY = re.compile(
    r"\b(?:yet|for now|right now|for the moment|this time|(?<!starting )(?<!from )today|just once"
    r"|(?:for|in|on) this (?:one|task|pr|pass|fix|screen|page|form|chat|session|conversation)"
    r"|until (?:i|we)|todavia|aun|por ahora|de momento|esta vez|por el momento|solo hoy)\b"
)
_HEARSAY = re.compile(
    r"\b(?:what if|maybe|might|perhaps|wonder\w*|suppose|imagine|used to|not a rule|says?(?! _)"
    r"|said|according to|quizas?|tal vez|y si|dice|dijo|we(?:'ll| will| may| could| plan)"
    r"|(?:the|a|this) (?:app|button|page|screen|form|modal|list|user|site|api|endpoint|system)s? "
    r"(?:should|will|must|can)|users (?:should|will|must|can)|(?:el sistema|la app) \w+)\b"
)
_QUESTION = re.compile(rf"\?\W*$|¿|^{_FILLER}(?:why|what|how|should (?:we|i)|is it|por que)\b")
_POLITE_ORDER = re.compile(r"\b(?:can|could|would) you\b(?! (?:tell|explain|see))|\bpuedes\b")
_LEAD_IN = re.compile(
    r"(?:[ ,;:—–(-]|(?:please|pls|also|and|but|so|btw|oh|ok|okay|no|y|pero|ah|ademas)\b(?=[ ,])"
    r"(?<!no(?= ))|(?:keep in mind|remember|note) that\b|(?:recuerda|ten en cuenta) que\b)*"
)
_CONDITION = re.compile(
    rf"{_FILLER}(?:when|if|before|after|for|in|on|with|as|unless|cuando|si|antes|al|en|para)\b"
)
_POINTS_BACK = re.compile(r"\b(?:that|this|it|those|them|eso|esto|lo|hacerlo)\b")
_ALTERNATIVE = re.compile(r"(?:use|prefer|usa|utiliza)\b|.*\binstead\b|.*\ben su lugar\b")

_COMPLAINT = re.compile(
    rf"{_CLAUSE}(?:don'?t|do not|stop \w+ing|quit \w+ing|no more|deja de|nada de"
    r"|no (?:me |lo |la )?(?!es |mas |los |las )\w+[ae]s)\b(?! (?:know|worry|think|see|need))"
    r"(?<=\w)(?<!no issues)(?<!no changes)(?<!no worries)"
    r"|^(?:no|nope|wrong|ugh|again|mal)\b ?[,.:!]|^(?:wrong|that'?s (?:wrong|not))\b"
    r"|\byou(?:'ve|'re| have| are)? (?:just |still |again )?(?:\w+ed|keep|kept|left|forgot|broke"
    r"|put|ran|wrote|didn'?t|did not|shouldn'?t|should not|never|always)\b"
    r"|\bwhy (?:are|did|do|would) you\b|\bwhy (?:is|are) there still\b|\bi (?:already )?told you"
    r"|\bi (?:already )?said\b|^use\b.*(?:, not|instead of)\b|\w+ed again\b"
    r"|\b(?:otra vez|de nuevo|volviste a|te (?:dije|he dicho)|por que \w+ste)\b"
)
_REMOVAL = re.compile(
    rf"{_CLAUSE}(?:take (?:\w+ ){{0,4}}out|remove|get rid of|undo|use|quita|usa)\b"
    r"|\b(?:instead of|rather than|again|en vez de)\b|, (?:not|never|nada de) "
)
_EMPTY = set(
    words.terms(
        """still broken work works working doesn didn isn wasn again try nope wrong same error
        issue problem fail fix fixed please other one file thing right correct bad stop told said
        yes ok thanks like want need ugh nothing change happen bug look good get got make go
        funciona sigue igual mal otra otro vez nuevo fallando archivo ese eso nada dije"""
    )
)


@dataclass(frozen=True)
class Lessons:
    rules: tuple[str, ...] = ()
    complaint: str | None = None
    """What the person objected to, if it has content and may outlast the moment."""
    echo: str | None = None
    """A plain instruction: no complaint by itself, but it may repeat a known one."""


def lessons(prompt: str) -> Lessons:
    sentences = speech.spoken(secrets.redact(prompt))
    rules = [rule for i in range(len(sentences)) if (rule := _rule(sentences, i))]
    if rules := list(dict.fromkeys(rules))[:_MOST_RULES]:
        return Lessons(tuple(r for r in rules if not any(r in o and r != o for o in rules)))
    if complaint := _remark(sentences, _COMPLAINT):
        return Lessons(complaint=complaint)
    return Lessons(echo=_remark(sentences, _REMOVAL))


def _rule(sentences: list[Sentence], i: int) -> str | None:
    sentence = sentences[i]
    lasting = _LASTING.search(sentence.plain)
    cue = _RULE.search(sentence.plain) or lasting
    if not cue or _is_question(sentence) or (not lasting and _MOMENTARY.search(sentence.plain)):
        return None
    start = _clause_start(sentence.plain, min(cue.start(), (lasting or cue).start()))
    if _HEARSAY.search(sentence.plain.replace("i say", "")):
        return None
    parts = [sentence.text[start:]]
    rest = _LASTING.sub("", sentence.plain[start:])
    if len(_content(rest)) < (3 if _POINTS_BACK.search(rest) else 1):
        # "Never do that again" means nothing without what came before, or else comes after.
        earlier = [s.text for s in sentences[max(0, i - 1) : i]]
        later = [s.text for s in sentences[i + 1 : i + 2]]
        parts = [sentence.text] if start else [*earlier, *parts] if earlier else [*parts, *later]
    elif i + 1 < len(sentences) and _ALTERNATIVE.match(sentences[i + 1].plain):
        parts.append(sentences[i + 1].text)
    rule = " ".join(parts)
    return rule[0].upper() + rule[1:] if _content(_LASTING.sub("", speech.plain(rule))) else None


def _clause_start(plain: str, cue: int) -> int:
    """Where the rule begins: after a task that it was tacked on to, but not after its condition."""
    joints = re.finditer(r"(?:, | |[—–;] ?)(?=(?:and|but|also|btw|y|pero) )|[—–;]", plain)
    is_tacked_on = not _CONDITION.match(plain)
    starts = [j.start() for j in joints if is_tacked_on and j.start() <= cue <= j.end() + 25]
    lead_in = _LEAD_IN.match(plain, max(starts, default=0))
    return lead_in.end() if lead_in and lead_in.end() < len(plain) else 0


def _remark(sentences: list[Sentence], cue: re.Pattern[str]) -> str | None:
    for i, sentence in enumerate(sentences):
        asks = _is_question(sentence) and not re.match(r"\W*(?:why|por que)", sentence.plain)
        if cue.search(sentence.plain) and not asks:
            remark = [sentence, *(s for s in sentences[i + 1 : i + 2] if not _is_question(s))]
            text, plain = " ".join(s.text for s in remark), " ".join(s.plain for s in remark)
            if all(map(_is_question, remark)) or _MOMENTARY.search(plain) or _HEARSAY.search(plain):
                continue
            if len(_content(text)) >= 2 and len(text) <= _LONGEST_COMPLAINT:
                return text
    return None


def _is_question(sentence: Sentence) -> bool:
    return bool(_QUESTION.search(sentence.plain)) and not _POLITE_ORDER.search(sentence.plain)


def _content(text: str) -> set[str]:
    return set(words.terms(text)) - _EMPTY - {"never", "alwai", "ever", "nunca", "siempr"}
