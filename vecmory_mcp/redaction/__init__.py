"""Removes credentials from text before it is written anywhere.

Scanners such as detect-secrets and gitleaks report lines for a person to judge, and flag commit
hashes. This must cut exact spans unattended, in linear time, within a hook's few milliseconds.
So a pattern that can fail late either reads a bounded stretch, or cannot start again inside it.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache

MARK = "[redacted]"

Span = tuple[int, int]

_UNMISTAKABLE = (
    r"gh[pousr]_[A-Za-z0-9]{20,}",  # GitHub
    r"github_pat_\w{20,}",
    r"gl(?:pat|rt|dt|ptt|cbt)-[\w.-]{15,}[\w-]",  # GitLab
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",  # AWS
    r"sk-ant-[a-z]{3,5}\d\d-[\w-]{16,}",  # Anthropic
    r"[sr]k_(?:live|test|prod)_[A-Za-z0-9]{24,}",  # Stripe
    r"xox[abeprs]-\d[\w-]{10,}",  # Slack
    r"AIza[\w-]{30,}",  # Google
    r"AGE-SECRET-KEY-1[A-Z0-9]{40,}",
    r"\d{8,10}:AA[\w-]{30,}",  # Telegram
)
# These could be the end of an ordinary word, as in "task-admin-permissions-page".
_AT_WORD_START = (
    r"sk-(?:ant|proj|svcacct|admin|or|live|test)-[\w-]{16,}",  # model APIs
    r"sk-[A-Za-z0-9]{20,}[\w-]*",
    r"(?:gsk|hf|r8)_[A-Za-z0-9]{30,}",
    r"(?:xai|pplx)-[A-Za-z0-9]{40,}",
    r"[sr]k_(?:live|test|prod)_[A-Za-z0-9]{10,}",  # Stripe
    r"whsec_[A-Za-z0-9+/=]{20,}",
    r"(?:xox[abeprs]|xapp)-[\w-]{10,}",  # Slack
    r"(?:ya29\.|GOCSPX-)[\w-]{20,}",  # Google
    r"npm_[A-Za-z0-9]{30,}",  # package registries
    r"pypi-Ag[\w-]{30,}",
    r"(?:dckr_pat|rubygems|do[por]_v1|shp(?:at|ca|pa|ss)|lin_api|sbp|sb_secret|ntn|glsa|sntry[su])"
    r"_(?![a-z_]{20})[\w-]{20,}",
    r"SG\.[\w-]{16,}\.[\w-]{16,}",  # SendGrid
    r"(?:SK|dapi|key-)[0-9a-f]{32}\b",  # Twilio, Databricks, Mailgun
    r"hv[sb]\.[\w-]{24,}",  # Vault
    r"(?:ATATT3|PMAK-|tskey-(?:auth|api|client)-|dp\.(?:pt|st)\.)[\w=.-]{23,}[\w=]",
    r"eyJ(?:(?![_-]eyJ)[\w-]){8,}+\.[\w-]{2,}+\.[\w-]*",  # JWT
)
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_ARGUMENT = r"(?P<secret>\"[^\"\n]{1,200}\"|'[^'\n]{1,200}'|[^\s\"'`]+)"
_PATTERNS = (
    # Without its last line, a key ends where the text stops looking like one.
    r"(?P<secret>-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
    r"(?:(?:(?!-----)[\s\S])*+-----END [A-Z0-9 ]{1,50}-----"
    r"|(?:(?:\s|\\n)*+(?:(?:Proc-Type|DEK-Info): \S+|[\w+/=]{16,}+))*+))",
    rf"(?P<secret>{'|'.join(_UNMISTAKABLE)})",
    rf"{_WORD_START}(?P<secret>{'|'.join(_AT_WORD_START)})",
    # In URLs: a password, one after an e-mail address, a token in the user's place, a signature.
    r"://[^\s:/@\[]{0,100}:(?!\d{1,5}[/?#])(?P<secret>(?:(?!://)[^\s\"'<>])+)@(?=[\w\[])",
    r"://[^\s:/@]{1,100}@[^\s:/@]{1,100}:(?P<secret>[^\s\"'<>/]{1,200})@(?=[\w\[])",
    r"://(?P<secret>[A-Za-z0-9]{32,}+)@",
    r"(?i)[?&](?:sig|(?:x-amz-|x-goog-)?signature)=(?P<secret>[\w%+/=-]{20,})",
    r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]{20,})",
    r"(?i)\b(?:bearer|authorization[\"']?: *[\"']?(?:basic|token)) +"
    r"(?P<secret>(?!(?-i:[A-Za-z][a-z-]{0,18})(?![\w+/=-]))[\w.~+/=-]{7,}[\w=])",
    r"(?i)<(?:password|secret|token|api_?key)>(?P<secret>[^<\s]{4,500})</",
    rf"\bcurl\b[^\n]{{0,200}}? (?:-u|--user) {{0,9}}[\"']?[\w.@-]{{1,80}}:{_ARGUMENT}",
    rf"\bmysql\w{{0,5}}\b[^\n]{{0,200}}? -p(?![a-z]{{0,2}}\s){_ARGUMENT}",
    rf"\b(?:sshpass -p|docker login\b[^\n]{{0,100}}? -p|redis-cli\b[^\n]{{0,100}}? -a) {_ARGUMENT}",
)
_PRIVATE_TAG = r"(?i)<(/?)private>"
_PASSWORD = r"pass(?:word|wd|phrase)|pwd|contraseña|(?<=_)pass|(?<![a-z])pass(?==)"
_SECRET_NAME = (
    rf"{_PASSWORD}|secret|token|credentials?|(?<![a-z])_auth"
    r"|(?:api|access|secret|private|account|auth|signing|encryption|license|master)[_ -]?key"
)
_LONGEST_VALUE = 500
_ASSIGNMENT = (
    rf"(?i)(?P<name>{_SECRET_NAME}|(?-i:_KEY))(?:_(?:base|prod\w{{0,6}}|dev|live|staging|\d))?"
    r"\\?(?:[\"'`]\]?|\*\*)?"
    r"(?P<sign>(?:: ?str)?[ \t]{0,20}(?::=|=>|=(?!=)|:(?!:)(?:\*\*)?)[ \t]{0,20}"
    r"|(?: (?:for|of|to|de)(?: [\w.@-]{1,40}){1,3}?)? (?P<verb>is|es|was):? | )"
    rf"(?=(?P<quote>\\?[\"'`])(?P<quoted>(?:\\[\"'](?!\W)|[^\n]){{1,{_LONGEST_VALUE}}}?)(?P=quote)"
    rf"|[\"'`]?(?P<bare>[^\s\"'`]{{1,{_LONGEST_VALUE}}}))"
)
_VARIABLE = (
    r"\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+)$|\$[({]|%\(?\w+[%)]|\{[{\w.]*(?:[} ]|$)|<[\w -]+(?:>|$)"
)
_PLACEHOLDER = (
    rf"{_VARIABLE}|(?i:\[redacted|[*x.]+$|(?:your|my)[_-]\w*(?:key|token|here)$"
    r"|(?:none|null|nil|true|false|undefined|str|string|int|bool|bytes|required|await|new|value)\W*$"
    r"|(?:options?|flags?|arguments?|requires|instead|from|with)$)"
)
_CODE = (
    r"[&*!]?[A-Za-z_][\w.:]*[(\[<]|[(\[{]|[A-Za-z_]+\d?(?:(?:\??\.|::|->)[A-Za-z_]+\d?)+\W*$"
    r"|[A-Za-z_]+[)\]]|[~.]*/(?![A-Za-z0-9+/]{39})"
)


def redact(text: str) -> str:
    text = _without(text, _private_spans(text))
    for pattern in _compiled():
        found = (match for match in pattern.finditer(text) if not _is_stand_in(match["secret"]))
        text = _without(text, [match.span("secret") for match in found])
    return _without(text, _assigned_spans(text))


@cache
def _compiled() -> list[re.Pattern[str]]:
    return [re.compile(pattern) for pattern in _PATTERNS]


def _without(text: str, spans: Iterable[Span]) -> str:
    pieces, end = [], 0
    for start, stop in spans:
        pieces += [text[end:start], MARK]
        end = stop
    return "".join(pieces) + text[end:]


def _is_stand_in(value: str) -> bool:
    return re.match(_VARIABLE, value.strip("\"'")) is not None


def _private_spans(text: str) -> Iterator[Span]:
    """Spans may nest, and one that is never closed runs to the end."""
    depth = start = 0
    for tag in re.finditer(_PRIVATE_TAG, text):
        if not tag[1]:
            start, depth = start if depth else tag.start(), depth + 1
        elif depth and not (depth := depth - 1):
            yield start, tag.end()
    if depth:
        yield start, len(text)


def _assigned_spans(text: str) -> Iterator[Span]:
    end = 0
    for match in re.finditer(_ASSIGNMENT, text):
        start = match.start("quoted" if match["quoted"] else "bare")
        if start < end:
            continue
        value = match["quoted"] or re.split(r"[;&,](?=\w+=)", match["bare"])[0].rstrip(".,;)}]")
        if _is_secret(value, match):
            end = start + len(value)
            if len(match["bare"] or "") == _LONGEST_VALUE:  # it goes on past what was read
                end = rest.end() if (rest := re.compile(r"[^\s\"'`]*").match(text, end)) else end
            yield start, end


def _is_secret(value: str, match: re.Match[str]) -> bool:
    """Whether what follows a telling name is a credential, and no variable, type or plain word."""
    name, sign, is_quoted = match["name"], match["sign"], bool(match["quoted"])
    if (
        len(value) < 4
        or re.match(_PLACEHOLDER, value)
        or (not is_quoted and re.match(_CODE, value))
    ):
        return False
    is_password = re.fullmatch(r"(?i)pass\w*|pwd|contraseña", name) is not None
    is_word = re.fullmatch(r"[^\W\d]+(?:[ -][^\W\d]+)*[:?!]?", value) is not None
    is_random = not is_word and len(value) >= (6 if is_password else 12)
    has_digit = re.search(r"\d", value) is not None
    if name == "_KEY":  # any key, such as a cache's or a table's
        return sign.strip() in "=:" and has_digit and bool(re.fullmatch(r"[\w+/=]{24,}", value))
    if match["verb"]:
        return (is_random and (has_digit or is_password)) or (is_password and is_quoted)
    if sign == " ":
        before = match.string[max(0, match.start() - 40) : match.start()]
        if re.search(r"--[\w-]*$", before):
            return value[0] != "-" and (is_password or not is_word)
        is_prose = re.search(r"\s", value) is not None
        return is_random and has_digit and not is_prose and (is_password or len(value) >= 20)
    if name.lower() == "token" and len(value) < 20 and (is_word or value.isdigit()):
        return name.isupper() and is_word and sign == "="  # else a parser's, or a count
    if is_word and re.fullmatch(rf"(?i)(?:\w*(?:{_SECRET_NAME})\w*)\W?", value[:60]):
        return is_quoted and is_password and value.lower() != name.lower()
    if is_quoted:
        return is_password or (len(value) >= 8 and " " not in value)
    if not is_word:
        return is_password or len(value) > 5 or name.isupper()
    return _is_secret_word(value, match, is_password)


def _is_secret_word(value: str, match: re.Match[str], is_password: bool) -> bool:
    """Bare letters are a secret in a shell, a URL or YAML, and a variable in code."""
    end = match.start("bare") + len(value)
    after = match.string[end : end + 1]
    if match["sign"] == "=":
        is_argument = after in (",", ")") and not match["name"].isupper()
        return not is_argument and (is_password or match["name"].isupper() or len(value) >= 20)
    if "_" in value:
        return False
    ends_line = after in ("", "\n", "\r")
    return len(value) >= 20 or (is_password and ends_line)
