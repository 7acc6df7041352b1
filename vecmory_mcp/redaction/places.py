"""Places that hold nothing but a secret: in addresses, headers, markup and SQL."""

import re
from collections.abc import Iterator

from vecmory_mcp.redaction import values
from vecmory_mcp.redaction.spans import Span

_QUOTED = r"\\?(?P<quote>[\"'])(?P<secret>(?:''|[^\n]){1,200}?)\\?(?P=quote)(?!\w|'\w)"
_CREDENTIAL = r"(?P<secret>(?!(?-i:[A-Za-z][a-z-]{0,18})(?![\w+/=-]))[\w.~+/=-]{7,}[\w=])"
_IDENTIFIED = r"\bIDENTIFIED\s+(?:WITH\s+\S{1,40}\s+)?(?:BY|AS)\s+(?:PASSWORD )?"
_USER = r"(?<![\w.-])[\w.-]{1,80}+"
_TELLING = r"(?i:\w{0,60}(?:password|secret|token|api_?key))"

# Each pattern, after a piece of lower-case text without which it cannot match.
_PLACES = (
    # In URLs: a password, one after an e-mail address, a token in the user's place, a signature.
    ("://", r"://[^\s:/@\[]{0,100}:(?!\d{1,5}[/?#])(?P<secret>(?:(?!://)[^\s\"'])+)@(?=[\w\[])"),
    ("://", r"://[^\s:/@]{1,100}@[^\s:/@]{1,100}:(?P<secret>[^\s\"'<>/]{1,200})@(?=[\w\[])"),
    ("://", r"://(?P<secret>[A-Za-z0-9]{32,}+)@"),
    ("sig", r"(?i)[?&](?:sig|(?:x-amz-|x-goog-)?signature)=(?P<secret>[\w%+/=-]{20,})"),
    ("hooks", r"hooks\.slack\.com/services/(?P<secret>[\w/-]{20,})"),
    ("hooks", r"discord(?:app)?\.com/api/webhooks/(?P<secret>[\w/-]{20,})"),
    # Addresses of databases that have no scheme: Go's, plain ones, and Oracle's.
    ("@", rf"{_USER}:(?!//)(?P<secret>\S{{1,100}}?)@(?:tcp[46]?|unix|cloudsql)\("),
    ("@", rf"{_USER}:(?P<secret>[^\s/:@\"']{{4,100}}+)@(?!sha\d)[\w.-]{{1,100}}+:\d{{2,5}}\b"),
    ("jdbc:", r"jdbc:oracle:\w{1,9}:\w{1,80}/(?P<secret>[^\s@]{1,200})@"),
    ("bearer", rf"(?i)\bbearer +{_CREDENTIAL}"),
    ("authorization", rf"(?i)\bauthorization[\"']?[:,] *[\"']?(?:basic|token) +{_CREDENTIAL}"),
    ("</", r"(?i)<\w{0,30}(?:password|secret|token|api_?key)>(?P<secret>[^<\s]{4,500})</"),
    ("auth", rf"(?i)auth(?: ?= ?)?\([\"'][^\"'\n]{{1,80}}[\"'], ?{_QUOTED}\)"),
    ("identified", _IDENTIFIED + _QUOTED),
    # In small letters it may be prose, so it must follow an account or end a statement.
    ("identified", rf"(?i)(?:['`]|\buser \w{{1,80}})\s+{_IDENTIFIED}{_QUOTED}"),
    ("identified", rf"(?i){_IDENTIFIED}{_QUOTED};"),
    ("identified", r"\bIDENTIFIED\s+BY\s+(?!PASSWORD\b|RANDOM\b)(?P<secret>\w[\w$#!]*)"),
    ("password", rf"(?i)\b(?:with|encrypted|login)\s+password\s+{_QUOTED}"),
    ("password", rf"(?i)\bset password for \S{{1,100}} ?= ?{_QUOTED}"),
    ("password", rf"(?:\bPASSWORD|\b(?:set|with)_?[Pp]assword|\.password)\({_QUOTED}\)"),
    # Redis's settings, Terraform's variables, and a value that stands before its name.
    ("requirepass", rf"(?im)(?:^[ \t]{{0,40}}|--|\bset )requirepass {values.ARGUMENT}"),
    ("masterauth", rf"(?im)(?:^[ \t]{{0,40}}|--|\bset )masterauth {values.ARGUMENT}"),
    ("variable", rf'\bvariable "{_TELLING}" \{{[^{{}}]{{0,300}}?\bdefault {{0,20}}= {_QUOTED}'),
    ("- value:", rf"- value: {values.ARGUMENT}\r?\n {{1,40}}name: {_TELLING}\b"),
    ("securestring", rf"(?i)ConvertTo-SecureString (?:-String )?{_QUOTED}"),
)


def secrets(text: str) -> Iterator[Span]:
    lowered = text.lower()
    for cue, pattern in _PLACES:
        if cue in lowered:
            for match in re.finditer(pattern, text):
                if not values.is_stand_in(match["secret"]):
                    yield match.span("secret")
