"""Whether a prompt asks to take up earlier work, and what a report leaves to do."""

import re
from typing import NamedTuple

from vecmory_mcp import words
from vecmory_mcp.language import speech

# Patterns stay strings: nearly every prompt is turned away by the first.
_HINT = (
    r"(?i)\b(?:where|what|left|remain|continu|resum|pick|carry|catch|recap|keep going"
    r"|unfinished|finish|back to|summar|d[oó]nde)"
)
_LEAD = (
    r"(?:(?:ok(?:ay)?|so|right|alright|now|and|well|hi|hey|hello|(?:good )?morning|please|just"
    r"|anyway|again|hmm+|um+|sorry|claude|let'?s|let us|(?:can|could|shall|would) (?:you|we)"
    r"|i(?: want|'d like| would like| need) to|(?:remind|tell|show) me(?: of| again)?"
    r"|(?:do you )?(?:remember|recall|know)|i (?:forgot|forget|can'?t remember)) )*"
)
_WE = r"(?:we|i|you)"
_STOPPED = r"(?:le(?:ft|ave) (?:it |things )?off|le(?:ft|ave) (?:it|things)|stop(?:ped)?|g[eo]t to)"
_GO_ON = r"(?:continue|resume|carry on|keep going|pick(?: (?:it|this|things|back))* ?up)"
_LOOKS_BACK = (
    rf"where (?:were we|was i|we were|i was)(?: at| up to)?"
    rf"|where(?:'d| did| had| have)? {_WE} (?:last )?{_STOPPED}|how far did {_WE} get"
    rf"|what (?:(?:were|was|have|had) {_WE}|{_WE} (?:were|was))(?: been| last)? "
    r"(?:working on|doing|up to|in the middle of)"
    rf"|what did {_WE} (?:last (?:do|work on)|(?:do|work on) last|leave (?:unfinished|undone|open))"
    rf"|what(?:'s| was| is) the last (?:thing|task) {_WE} (?:did|worked on|(?:were|was) \w+ing on)"
    rf"|what was (?:the|my|our) last task|catch me up"
    rf"|(?:{_GO_ON}|start|(?:get |go )?back to)(?: work(?:ing)?)?(?: from| right)? "
    rf"(?:where {_WE} (?:{_STOPPED}|were|was)|what {_WE} (?:were|was) (?:doing|working on))"
    r"|(?:por )?donde (?:nos quedamos|estabamos|ibamos|lo dejamos)"
)
_GOES_ON = (
    rf"{_GO_ON}(?: (?:with |on )?(?:the |our |my )?(?:work(?:ing)?|task))?"
    r"|(?:what(?:'?s| is| was| do we have)|(?:is there )?any(?:thing)?)(?: still)? "
    r"(?:left(?: over)?|next|remaining|unfinished|open|pending|outstanding)(?: work)?(?: to do)?"
    r"|what remains(?: to do| to be done)?|where (?:are we|we(?:'re| are))(?: at)?"
)
_NEEDS_A_TIME = (
    rf"what (?:did {_WE} (?:do|work on|get done)|{_WE} (?:did|worked on)|happened)"
    rf"|(?:recap|summari[sz]e|finish|{_GO_ON})(?: (?:with|on|of))?"
    rf"(?: what {_WE} (?:did|started))?"
)
_THEN = (
    r"(?:(?:from|in|on|since|at the end of) )?(?:the |our |my )?"
    r"(?:yesterday|earlier|before(?: the weekend| lunch)?|this morning|other day|(?:mon|tues|wednes"
    r"|thurs|fri|satur|sun)day|(?:last|previous) (?:time|night|week|session|conversation|chat))"
    r"(?:'?s (?:work|task|session))?"
)
_HERE = r"(?:here|again|last|then|now|please|exactly|(?:on|in|with) this(?: \w+)?)"
_ENDING = (
    rf"(?: {_HERE})*(?P<then> {_THEN})?(?: {_HERE})*"
    r"(?: (?:on|with|regarding) (?P<subject>.{1,60}))?"
)
_CLAUSE_END = r"[,;:!?¿¡…—]+|\.+(?!\w)| - | and "
_SENTENCES_READ = 3
_LONGEST_CLAUSE = 160

_UNDONE = (
    r"(?i)\b(?:next steps?|next up|up next|to-?dos?|follow-?ups?|remaining|outstanding|unfinished"
    r"|what'?s (?:next|left)|left to|still (?:to|needs?|ha(?:s|ve) to|open|fail\w*|missing|broken)"
    r"|not yet|(?:not|n't) [^.]{1,40} yet|remains? to|blocked (?:on|by)|you(?:'ll| will) need to)\b"
    r"|^\W*(?:next|left|pending|not done|open (?:items|questions))\b"
)
_NOTHING_UNDONE = r"(?i)\b(?:no|nothing|0|zero|all)\b[^.:]{0,25}(?:remaining|outstanding|left to)"
_ITEM = r"\s*(?:[-*+•|]|\d{1,3}[.)])\s"


class Asking(NamedTuple):
    is_bare: bool
    """Such as "continue", which looks back only as the first words of a conversation."""
    names_a_time: bool
    subject: str


def asking(prompt: str) -> Asking | None:
    """A whole clause must ask it: "where were we storing the token?" does not."""
    if not re.search(_HINT, prompt):
        return None
    said = [sentence.plain for sentence in speech.spoken(prompt) if not sentence.is_item]
    parts = re.split(_CLAUSE_END, "!".join(said[:_SENTENCES_READ] + said[_SENTENCES_READ:][-1:]))
    clauses = [" ".join(part.split()) for part in parts]
    clauses = [c for c in clauses if len(c) > _LONGEST_CLAUSE or not re.fullmatch(_LEAD, f"{c} ")]
    clauses = [clause for clause in clauses if clause]
    bare = []
    for clause in (each for each in clauses if len(each) <= _LONGEST_CLAUSE):
        for core in (_LOOKS_BACK, _GOES_ON, _NEEDS_A_TIME):
            if not (found := re.fullmatch(f"{_LEAD}(?:{core}){_ENDING}", clause)):
                continue
            if core is _LOOKS_BACK or found["then"]:
                return Asking(False, bool(found["then"]), found["subject"] or "")
            if core is _GOES_ON and not found["subject"]:
                bare.append(clause)
    return Asking(True, False, "") if bare and bare == clauses else None


def left_to_do(report: str) -> list[str]:
    """The sentences that say so, and the lists that they lead into."""
    found: list[str] = []
    heading = ""
    is_next = False
    for line in filter(str.strip, words.prose_lines(report)):
        sentences = words.sentences(line)
        is_announced = is_next and (heading[0] == "#" or heading.rstrip("* ").endswith(":"))
        is_next = False
        if heading and (is_announced or _depth(line) > _depth(heading)):
            found += sentences
            continue
        undone = [
            s for s in sentences if re.search(_UNDONE, s) and not re.search(_NOTHING_UNDONE, s)
        ]
        found += sentences if re.match(rf"{_ITEM}\[ \]", line) else undone
        is_next = bool(undone) and not line.rstrip().endswith(".")
        heading = line if is_next else ""
    return found


def _depth(line: str) -> int:
    """An item lies under a plain line, and an indented item under that."""
    return len(line) - len(line.lstrip()) + bool(re.match(_ITEM, line))
