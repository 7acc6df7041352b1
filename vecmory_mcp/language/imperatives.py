"""Whether a statement of a rule file says how work is to be done, in the imperative mood."""

import re

from vecmory_mcp.language.markdown import Statement

# Whatever follows one of these is a convention.
_PRESCRIBES = """
    adhere aim annotate apply ask assume avoid be catch choose cite confirm consult cover declare
    define delegate derive describe document enforce ensure escape explain express extract favor
    favour fix focus follow give guard handle hold implement include indent inject isolate justify
    keep leave let limit maintain make mark match mention minimise minimize mirror mock name omit
    organise organize pin place prefer prefix preserve prioritise prioritize propagate put quote
    raise refactor refrain register reject rely reply require respect respond restrict return reuse
    sanitise sanitize separate sort split squash stay stick stop store strive throw treat try use
    validate verify wrap write"""
# These make a rule too, unless they name the command that does it.
_AUTHORS = """
    add audit capture clear commit create expose flag group log reference remove replace report
    research review test update"""
# These mostly tell how to get something done, so they make a rule only with an occasion.
_OPERATES = """
    build bump call check clean compile delete deploy edit execute export format generate import
    install lint merge move open pass push read rebase rebuild regenerate rename restart run
    search send set sign tag"""
_OCCASION = re.compile(
    r"\b(?:before|after|when(?:ever)?|every|each|only|first|instead|rather than|not|unless"
    r"|until|prior to|for (?:all|new))\b"
)
_CONDITION = re.compile(
    r"(?:when(?:ever)?|before|after|if|unless|while|for|in|on|at|during)\b"
    r"(?:[^.]{1,100}?, (?=run |use )|[^,.]{1,100}, "
    r"|[^,.]{1,60}?(?<! to)(?<! the)(?<! you)(?<! a) (?=run |use ))"
)
_LABEL = re.compile(r"[\w/&' -]{1,40}: ")
_OPENING = re.compile(r"(?:(?:please|also|just|only|\w{3,}(?<!app)(?<!rep)ly) )?([a-z]+) (.+)")
_PURPOSE = re.compile(r"(?:`|\bcommand|\bscript)(?: \w+){0,2}? to (?!the\b|an?\b)[a-z]")
_CLAUSE_END = re.compile(
    r"[,;(—]|\.(?: |$)| - |\b(?:that|which|who|what|how|why|when\w*|where|whether|if|unless|until"
    r"|before|after|because|since|so|as|while|sure|they|it|you|we)\b"
)
# After one of these the first word was a noun: "Log files are rotated daily".
_PREDICATE = re.compile(
    r"\b(?:is|are|was|were|has|have|can|may|will|does|lives?|lies?|goes|go (?:in|to|under)"
    r"|resides?|contains?|holds|uses|runs|takes|provides|includes|happens|comes|defaults to)\b"
)
_BY_COMMAND = re.compile(r"\b(?:with|using|via|by running):? `|: `")
_TABLE_ROW = re.compile(r"; [\w ]{1,30}: ")
# Under such a heading, the imperative gives the steps of a job, or says what a product can do.
_NO_RULES = re.compile(
    r"(?i)^\W*(?:to|how to|adding|creating)\b|\b(?:set ?up|installation|getting started|usage"
    r"|quick ?start|features|capabilities|roadmap|to-?dos?|next steps|troubleshooting"
    r"|examples?)\W*$"
)
_TAKES_A_CLAUSE = ("ensure", "verify", "confirm", "assume")
_SHORTEST = 3  # words; fewer are a heading, or a term in a list


def prescribes(statement: Statement) -> bool:
    text = re.sub(r"`[^`]*`", "`", statement.text).lower().lstrip("*_ ")
    if _TABLE_ROW.search(text) or any(map(_NO_RULES.search, statement.context)):
        return False
    if text.startswith(("to ", "how to ")):
        return False
    label = _LABEL.match(text)
    return _is_order(text) or bool(label and _is_order(text[label.end() :]))


def _is_order(text: str) -> bool:
    condition = _CONDITION.match(text)
    opening = _OPENING.match(text, condition.end() if condition else 0)
    if not opening or len(text.split()) < _SHORTEST:
        return False
    verb, rest = opening.groups()
    clause = _CLAUSE_END.split(rest, maxsplit=1)[0]
    is_term = re.match(r"(?:\S+ )?\S*:(?: |$)|[-—–(=]|[&/] |of\b", rest)
    if is_term or (_PREDICATE.search(clause) and verb not in _TAKES_A_CLAUSE):
        return False
    if _PURPOSE.search(rest) and verb not in _PRESCRIBES.split():
        return False
    has_occasion = condition or _OCCASION.search(re.split(r"\. |[;(]", text, maxsplit=1)[0])
    if verb in _AUTHORS.split():
        return bool(has_occasion) or not _BY_COMMAND.search(clause)
    return verb in _PRESCRIBES.split() or (verb in _OPERATES.split() and bool(has_occasion))
