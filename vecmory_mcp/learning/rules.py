"""Finds standing rules and complaints in a prompt."""

import re
from dataclasses import dataclass, replace

from vecmory_mcp import words
from vecmory_mcp.learning import cues, secrets, speech
from vecmory_mcp.learning.speech import Sentence

_MOST_RULES = 10
_SENTENCES_AT_EACH_END = 150  # the middle of a longer prompt is a pasted document
_LONGEST_COMPLAINT = 400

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
    del sentences[_SENTENCES_AT_EACH_END:-_SENTENCES_AT_EACH_END]
    sentences = _under_headings(sentences)
    rules = [rule for i in range(len(sentences)) if (rule := _rule(sentences, i))]
    if rules := list(dict.fromkeys(rules))[:_MOST_RULES]:
        return Lessons(tuple(r for r in rules if not any(r in o and r != o for o in rules)))
    if complaint := _remark(sentences, cues.COMPLAINT):
        return Lessons(complaint=complaint)
    return Lessons(echo=_remark(sentences, cues.ECHO))


def _under_headings(sentences: list[Sentence]) -> list[Sentence]:
    """Each item of a list, with what its heading says of it: "From now on:", "In docs/:"."""
    found: list[Sentence] = []
    for sentence in sentences:
        heading = sentence.heading
        if heading is None:
            found.append(sentence)
        elif lead := sentence.is_item and _lead(heading):
            if found and found[-1] is heading:
                found.pop()
            text, plain = f"{lead.text} {sentence.text}", f"{lead.plain} {sentence.plain}"
            found.append(replace(sentence, text=text, plain=plain))
        elif cues.LASTING.search(sentence.plain) or not _is_for_this_task(heading):
            found.append(sentence)
    return found


def _lead(heading: Sentence) -> Sentence | None:
    if _is_for_this_task(heading):
        return None
    if (each := cues.EACH_ITEM.search(heading.plain)) and not cues.CONDITION.match(heading.plain):
        return Sentence(each[1], each[1])
    is_scope = cues.LASTING.search(heading.plain) or cues.CONDITION.match(heading.plain)
    return heading if is_scope else None


def _is_for_this_task(heading: Sentence) -> bool:
    is_passing = cues.MOMENTARY.search(heading.plain) or cues.SPECIFICATION.search(heading.plain)
    return bool(is_passing) and not cues.LASTING.search(heading.plain)


def _rule(sentences: list[Sentence], i: int) -> str | None:
    sentence = sentences[i]
    lasting = cues.LASTING.search(sentence.plain)
    cue = cues.RULE.search(sentence.plain) or lasting or _general_order(sentence.plain)
    if not cue or _is_question(sentence) or (not lasting and cues.MOMENTARY.search(sentence.plain)):
        return None
    start = _clause_start(sentence.plain, min(cue.start(), (lasting or cue).start()))
    if cues.HEARSAY.search(sentence.plain.replace("i say", "")):
        return None
    end = _clause_end(sentence.plain, max(cue.end(), (lasting or cue).end()))
    parts = [sentence.text[start:end]]
    rest = cues.LASTING.sub("", sentence.plain[start:end])
    earlier = [s.text for s in sentences[max(0, i - 1) : i] if not sentence.is_item]
    later = [s for s in sentences[i + 1 : i + 2] if not s.is_item]
    if len(_content(rest)) < (3 if cues.POINTS_BACK.search(rest) else 1):
        # "Never do that again" means nothing without what came before, or else comes after.
        if start:
            parts = [sentence.text]
        else:
            parts = [*earlier, *parts] if earlier else [*parts, *(s.text for s in later)]
    else:
        parts += [s.text for s in later if cues.SEQUEL.match(s.plain)]
    rule = " ".join(parts)
    return _capitalised(rule) if _content(cues.LASTING.sub("", speech.plain(rule))) else None


def _capitalised(rule: str) -> str:
    """A path or a name from code keeps its case."""
    return rule[0].upper() + rule[1:] if re.match(r"[^\W\d_]+(?:['’]\w+)?[ ,:]", rule) else rule


def _general_order(plain: str) -> re.Match[str] | None:
    return cues.ORDER.search(plain) if cues.GENERAL.search(plain) else None


def _clause_start(plain: str, cue: int) -> int:
    """Where the rule begins: after a task that it was tacked on to, but not after its condition."""
    joints = re.finditer(r"(?:, | |[—–;] ?)(?=(?:and|but|also|btw|y|pero) )|[—–;]", plain)
    is_tacked_on = not cues.CONDITION.match(plain)
    starts = [j.start() for j in joints if is_tacked_on and j.start() <= cue <= j.end() + 25]
    lead_in = cues.LEAD_IN.match(plain, max(starts, default=0))
    return lead_in.end() if lead_in and lead_in.end() < len(plain) else 0


def _clause_end(plain: str, cue_end: int) -> int:
    """Where the rule ends: before a task that was tacked on to it."""
    task = cues.NEXT_TASK.search(plain, cue_end)
    return task.start() if task and not cues.RULE.search(plain[task.end() :]) else len(plain)


def _remark(sentences: list[Sentence], cue: re.Pattern[str]) -> str | None:
    for i, sentence in enumerate(sentences):
        asks = _is_question(sentence) and not re.match(r"\W*(?:why|por que)", sentence.plain)
        if cue.search(sentence.plain) and not asks:
            remark = [sentence, *(s for s in sentences[i + 1 : i + 2] if not _is_question(s))]
            text, plain = " ".join(s.text for s in remark), " ".join(s.plain for s in remark)
            if (
                all(map(_is_question, remark))
                or cues.MOMENTARY.search(plain)
                or cues.HEARSAY.search(plain)
            ):
                continue
            if len(_content(text)) >= 2 and len(text) <= _LONGEST_COMPLAINT:
                return text
    return None


def _is_question(sentence: Sentence) -> bool:
    plain = sentence.plain
    return bool(cues.QUESTION.search(plain)) and not cues.POLITE_ORDER.search(plain)


def _content(text: str) -> set[str]:
    return set(words.terms(text)) - _EMPTY - {"never", "alwai", "ever", "nunca", "siempr"}
