"""What a value looks like: a random string, a stand-in for one, code, or words."""

import re

from vecmory_mcp.redaction.spans import MARK

ARGUMENT = r"(?P<secret>\"[^\"\n]{1,200}\"|'[^'\n]{1,200}'|[^\s\"'`\\][^\s\"'`]*)"
"""One word of a command line."""

_VARIABLE = (
    r"\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+)$|\$[({]|%\(?\w+[%)]|%s$|\{[{\w.]*(?:[} ]|$)|<[\w -]+(?:>|$)"
)
_WHOLE_VARIABLE = r"\$\{\w+\}|\$\(\w+\)|\$[A-Z_][A-Z0-9_]*"
_PLACEHOLDER = (
    r"(?i)(?:[a-z]{2,4}[_-]+){0,2}[*x.…]+$|(?:[a-z]{2,4}[_-]){1,2}$|\w{1,8}(?:\.\.\.|…)\w{0,4}$"
    r"|my[_-]\w*(?:key|token|here)$|(?:[a-z]+[_-]+){0,2}(?:your|replace)[_-][a-z_-]+$"
    r"|\[?redacted\]?$|\\u\{?[0-9a-f]{3,8}\}?$"
    r"|(?:none|null|nil|true|false|undefined|str|string|int|bool|bytes|required|await|new|value)\W*$"
    r"|(?:options?|flags?|arguments?|requires|instead|from|with)$"
)
_ALGORITHM = (
    r"(?i)(?:(?:hmac|scram|pbkdf2)[_-])?"
    r"(?:sha3?-?(?:1|224|256|384|512)|md5|aes-?(?:128|192|256)|rsa-?\d{4}|[hre]s(?:256|384|512)"
    r"|pbkdf2|argon2i?d?|base-?(?:32|58|64)(?:url)?|utf-?(?:8|16)|ed25519|x\.?509|oauth-?2)"
    r"(?:-[a-z]+)*"
)
_PIECE = r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+"
_SHORTEST_JUMBLE = 8
_LETTERS_A_PIECE = 2.4  # random characters average under 2, and names over 4
_NAME_OR_PATH = (
    r"&?[A-Za-z_]+\d?(?:(?:\??\.|::|->)[A-Za-z_]+\d?)+\W*$|[A-Za-z_]+[)\]](?!\w)"
    r"|(?:[~.]*|[A-Z]:)/(?![A-Za-z0-9+/]{39})[\w./~${}<>*-]*\W?$"
)
_OPENS_BRACKET = r"[&*!]?(?:[A-Za-z_][\w.:]*)?([(\[{<])"
_NEVER_IN_CODE = r"[)\]}][A-Za-z0-9]|\w[#^~@$]|[)\]}][!#^~@$%]$"
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}


def is_jumbled(value: str) -> bool:
    """Whether capitals, small letters, digits and signs take turns faster than in any name."""
    if len(value) < _SHORTEST_JUMBLE:
        return False
    if value in (value.lower(), value.upper()) and len(re.findall("[0-9]+", value)) < 3:
        return False
    pieces = re.findall(_PIECE, value)
    return " " not in value and sum(map(len, pieces)) < _LETTERS_A_PIECE * len(pieces)


def is_stand_in(value: str) -> bool:
    """A variable, a blank to fill in, or our own mark."""
    value = value.strip("\"'")
    if value.startswith(MARK[:-1]) or re.fullmatch(_WHOLE_VARIABLE, value):
        return True
    return re.match(_VARIABLE, value) is not None and not is_jumbled(value)


def is_placeholder(value: str) -> bool:
    """Also a type, a keyword or an algorithm, which follow a telling name in code and prose."""
    return is_stand_in(value) or bool(
        re.match(_PLACEHOLDER, value) or re.fullmatch(_ALGORITHM, value)
    )


def is_words(value: str) -> bool:
    return re.fullmatch(r"[^\W\d]+(?:[ -][^\W\d]+)*[:?!]?", value) is not None


def is_code(value: str, rest_of_line: str) -> bool:
    """A password may hold brackets too, but seldom after a name, and in pairs."""
    if is_jumbled(value):
        return False
    if re.match(_NAME_OR_PATH, value):
        return True
    opened = re.match(_OPENS_BRACKET, value)
    if not opened or re.search(_NEVER_IN_CODE, value):
        return False
    line = (value + rest_of_line).rstrip()
    return _CLOSERS[opened[1]] in line[opened.end() :] or line.endswith(("(", "[", "{", ","))
