"""Words that look like a secret, in a sentence that speaks of one.

Neither is enough alone: ids and hashes look random, and most talk of passwords holds none.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator

from vecmory_mcp.redaction import values
from vecmory_mcp.redaction.spans import Span

_REACH, _REACH_AHEAD = 120, 60  # characters from a secret back, or on, to the word that names it
_FOREIGN = (
    "passwort|kennwort|mot de passe|contraseña|senha|wachtwoord|lösenord|hasło|пароль"
    "|密码|密碼|パスワード|비밀번호"
)
# In small letters, a piece of every name below. To find these is far quicker than to find those.
_CUE = (
    r"pass|pw|psk|cred|log(?:ged|ging)?[ -]?[io]n|sign(?:ed|ing)?[ -]?[io]n|account|user(?:name)?\b"
    rf"|admin /|root /|u:|{_FOREIGN}|key|token|secret|auth|bearer|cookie|salt| seed|pat\b"
    r"|appid|(?:recovery|backup|access|activation|licen[cs]e) code|@[\w.-]{3,60}+ / |unlock"
)
# A name may be the end of an identifier, as in `smtpPass` or `DB_PW`.
_START = r"(?:(?<![a-z0-9])|(?-i:(?<=[a-z])(?=[A-Z][a-z])))"
_PASSWORD = rf"(?:{_START}(?:pass(?:word|wd|phrase|code)s?|pwd?|psk)(?![a-z])|{_FOREIGN})"
_LOGIN = (
    r"\b(?:cred(?:ential)?s?|(?:log|sign)(?:ged|ed|ging|ing)?[ -]?(?:in|on|into)s?"
    r"|account|user(?:name)?|authenticate)\b"
)
_KEY = (
    rf"{_START}(?:(?:api|auth)?(?:key|token)s?|secrets?|cred(?:ential)?s?|bearer|auth|pat|salt|appid"
    r"|cookie|(?:totp|2fa|mfa) seed"
    r"|(?:recovery|backup|access|auth\w{0,9}|activation|licen[cs]e) codes?)(?![a-z])"
)
_PIN = (
    r"\b(?:(?-i:PIN)|(?:my|the) pin|passcode|t?otp"
    r"|(?:pin|2fa|mfa|otp|verification|security|door|unlock) code)\b"
)
_NO_SECRET = (
    r"(?i)(?:pub|public|publishable|cache|primary|foreign|sort|partition|idempotency"
    r"|host|gpg|pgp|object|row|map|dedup\w{0,8}|lookup|page|next|sync|resume|continuation|cursor)"
    r"[ _-]?(?:key|token)|(?:key|token|secret)[ _-]?(?:id|name|hash)\b"
    r"|\b(?:commit|sha\d*|hash|digest|checksum|fingerprint|revision|branch|address|id|uuid)\b"
)

# What may lie between the name and the secret: a few words, and then what links the two.
_WORDS = (
    r"(?! (?:field|input|column|prompt|page|form|reset|hash|polic|rule|usage|count|fix|bug))"
    r"(?:_[a-z0-9]{1,20}+){0,2}(?:['’]s)?[\"'`*\]]{0,2},?"
    r"(?: [(`'\"]?+\w(?:[\w@/'’-]|\.\w){0,40}+[)`'\"]?+,?| [-–—]){0,9}?"
)
_VERB = r"(?:is|was|are|be|ist|lautet|est|es|é|è|to)(?: (?:now|still|just|actually|currently))?"
_SIGN = r"[\"'`*]{0,2}(?: {0,9}(?:[:=\uff1a|→]|[-=]>)\*{0,2} {0,9}| [-–—] |[是为は는] ?)"
_NEXT_LINE = r"(?: is)?:?\r?\n\s{0,20}(?:```\w{0,9}\r?\n\s{0,20})?"
_LINK = (
    rf"(?:{_SIGN}|{_NEXT_LINE}|(?: {_VERB}| from| now| with| use| using| try| it['’]?s|,):? "
    r"|[.?!] (?:it['’]?s|it is|try|use) )"
)
_OPENING = r"[\"'`*(“‘]{0,3}\Z"
_ACCOUNT = r"[`'\"]?[\w.+@\\-]{2,60}+[`'\"]?"
_BEFORE_PASSWORD = (
    rf"{_PASSWORD}(?:{_WORDS}{_LINK}|(?:['’]s)? {{1,30}}| from \S{{1,40}} to )"
    rf"|(?<!tests )(?<!first )(?<!second ){_START}(?-i:pass|Pass|(?<=_)PASS)(?:{_SIGN}| is )"
    rf"|(?:--|\b(?:with|and|my|new|user(?:name)? \S{{1,40}}) )pass "
    rf"|{_PASSWORD}{_WORDS}[.?!;] (?:\w{{1,9}} ){{0,2}}(?:one|value){_LINK}"
    r"|\bu: ?\S{1,60}\s{1,9}p: ?"
    rf"|{_LOGIN}{_WORDS}{_LINK}{_ACCOUNT} ?/ ?"
    rf"|{_LOGIN}{_WORDS} (?:as|with) {_ACCOUNT}(?: ?/ ?| with | and | using )"
    rf"|\b(?:cred(?:ential)?s|log ?in|sign in){_WORDS}(?:{_LINK}| as | ){_ACCOUNT}(?::| / )"
    r"|(?:\badmin|\broot|@[\w.-]{3,60}) / "
)
_BEFORE_KEY = rf"(?:{_KEY}|{_PASSWORD})(?:{_WORDS}{_LINK}|(?:['’]s)? {{1,30}})"
# A word that could hardly be anything else needs no link, and may open the next sentence.
_LOOSELY = rf"{_WORDS}(?:[.?!:]{_WORDS})?[.?!:]?\s{{1,9}}"
_OPENS_THE_DOOR = r"(?i)[\"'`]? to (?:log ?in|sign in|unlock)\b"
_NAMED_AFTER = r"(?i)[\"'`*”’]{0,2} (?:(?:is|as|for) |\(|<-+ )(?:[\w'’-]{1,20} ){0,4}?"

# Any run of ASCII, so that a script without spaces ends it too.
_RUN = r"[!-~]{6,}+"
_UNLIKE_A_WORD = r"\d|\w[!@#$%^&*]|[a-z][A-Z]{2}|[A-Z][a-z]{0,2}[A-Z][a-z]"
_LEAD_IN = r"(?:[\w.+@-]{1,60}+[:/=](?!/|=|$))?[\"'`*(]{0,3}"
_FIELD = r"(?<=[=:\"'])[^\s\"'`\\&,;:=]{6,}+={0,2}"  # of a URL, or of JSON without spaces
_CLOSING = "\"'`*).,;:"

# Secrets that look like any word or number, which only the plainest wording gives away.
_TOLD = rf"{_PASSWORD}(?: (?:for|of|on|to)(?: [\w.@-]{{1,40}}+){{1,3}}?)?(?: {_VERB}|:) "
# Without such a verb, "the password to" leads to a place, such as "auth-service-prod".
_SETTING = r"\b(?:(?:re)?set|chang|updat|rotat|switch)\w{0,4}+(?: [\w.@'’-]{1,40}+){0,4}? "
_DESCRIPTION = (
    r"\w{0,40}(?:ed|ing|ble|ive|ous|ent|ant|al|ly|ect|[oa]ry|id|ure|ion|less|ful|ate|ete|own|en|ic"
    r"|where|text|crypt)|(?:un|re)set|secret|strong|weaker|stronger|longer|shorter|random|unique"
    r"|simple|unsafe|enough|complex|inside|better|passwords?"
)
_PASSWORD_CUE = f"pass(?:w|ph|c)|pw|psk|{_FOREIGN}"
_NUMBER_ENDS = r"(?![\w-]|[.,:]\d| (?:char|byte|bit|iter|round))"
# Each pattern, after one for lower-case text without which it cannot match.
_PLAIN = (
    (
        _PASSWORD_CUE,
        rf"(?i){_TOLD}(?P<quote>[\"'“‘])?"
        r"(?P<secret>(?(quote)[^\s\"'”’][^\n\"'”’]{3,80}+|\d{4,20}+))"
        rf"(?(quote)[\"'”’](?!\w)|{_NUMBER_ENDS})",
    ),
    (
        r"(?:password|pw) (?:is|for)",
        r"(?im)\b(?:password|pw)(?: for(?: [\w.@-]{1,40}+){1,3}?)? is(?: now| still| just)? "
        rf"(?!(?:{_DESCRIPTION})\b)(?P<secret>[a-z]{{6,40}}+)(?=[.,!]?\r?$|[.,] )",
    ),
    (
        _PASSWORD_CUE,
        # As password managers join words. Two are mostly a description, such as "case-sensitive".
        rf"(?i)(?P<is_set>{_SETTING})?{_TOLD}(?(is_set)|(?<! to ))"
        r"(?![\w-]{0,80}\b(?:not|non|yet|the|and|for|per|your|only|time)\b)"
        r"(?P<secret>[a-z]{3,12}+(?:-[a-z]{3,12}+){2,11}+)(?![\w/(-]|\.\w)",
    ),
    (
        r"(?:pin|code|otp)\b[^\n]{1,70}?\d{4}",
        rf"(?i){_PIN}(?: for(?: \w{{1,20}}+){{1,3}}?)?(?: {_VERB}| ?[:=]) "
        rf"(?P<secret>\d{{4,8}}+){_NUMBER_ENDS}",
    ),
    (
        "phrase|mnemonic",
        r"(?im)(?:passphrase|mnemonic|(?:seed|recovery) phrase)(?: is:? |: |=)[\"']?(?P<secret>"
        r"(?:(?!(?:the|not|for|and|that|with|from|when|your)\b)[a-z]{3,12}+ ?){4,24}+)[\"'.]?\r?$",
    ),
)


def secrets(text: str) -> Iterator[Span]:
    lowered = text.replace("İ", "I").lower()  # the one letter that would become two
    yield from _plain_secrets(text, lowered)
    cues = [cue.start() for cue in re.finditer(_CUE, lowered)]
    if not cues:
        return
    for run in re.finditer(_RUN, text):
        first = bisect_left(cues, run.start() - _REACH)
        is_near = first < len(cues) and cues[first] < run.end() + _REACH_AHEAD
        if is_near and re.search(_UNLIKE_A_WORD, run[0]):
            yield from _secret_in(run)


def _secret_in(run: re.Match[str]) -> Iterator[Span]:
    """The word, less an `admin:` or `key=` at its start; or else the fields within it."""
    text = run.string
    end = run.start() + len(run[0].rstrip(_CLOSING))
    unquoted = run.end() - len(run[0].lstrip("\"'`*("))
    lead_in = next(re.compile(_LEAD_IN).finditer(text, run.start(), end)).end()
    for start in dict.fromkeys((lead_in, unquoted)):
        if _is_secret(text, start, end):
            yield start, end
            return
    for field in re.compile(_FIELD).finditer(text, lead_in + 1, run.end()):
        if _is_secret(text, *field.span()):
            yield field.span()


def _is_secret(text: str, start: int, end: int) -> bool:
    word, before = text[start:end], text[max(start - _REACH, 0) : start]
    after = text[end : end + _REACH_AHEAD]
    return _is_key(word, before, after) or _is_password(word, before, after)


def _is_password(word: str, before: str, after: str) -> bool:
    if not values.looks_like_password(word):
        return False
    if re.search(rf"(?i)(?:{_BEFORE_PASSWORD}){_OPENING}", before):
        return True
    if re.match(rf"{_NAMED_AFTER}{_PASSWORD}(?! (?:hash|reset|field|polic))", after):
        return True
    return values.is_strong_password(word) and bool(
        re.search(rf"(?i)(?:{_PASSWORD}|{_LOGIN}){_LOOSELY}{_OPENING}", before)
        or re.match(_OPENS_THE_DOOR, after)
    )


def _is_key(word: str, before: str, after: str) -> bool:
    if not values.looks_like_key(word):
        return False
    named = re.search(rf"(?i){_BEFORE_KEY}{_OPENING}", before)
    named = named or re.match(rf"{_NAMED_AFTER}{_KEY}", after)
    if not named and word not in (word.lower(), word.upper()):  # so neither a hash nor a UUID
        named = re.search(rf"(?i){_KEY}{_LOOSELY}{_OPENING}", before)
    if not named:
        return False
    with_qualifier = named.string[max(named.start() - 14, 0) : named.end()]
    return not re.search(_NO_SECRET, with_qualifier)


def _plain_secrets(text: str, lowered: str) -> Iterator[Span]:
    for cue, pattern in _PLAIN:
        if re.search(cue, lowered):
            for match in re.finditer(pattern, text):
                if not values.is_placeholder(match["secret"]):
                    yield match.span("secret")
