"""Removes credentials from text before it is written anywhere.

Scanners such as detect-secrets and gitleaks report lines for a person to judge, and flag commit
hashes. This must cut exact spans unattended, in linear time, within a hook's few milliseconds.
"""

import re
from functools import cache

MARK = "[redacted]"

_TOKENS = (
    r"gh[pousr]_[A-Za-z0-9]{20,}",  # GitHub
    r"github_pat_\w{20,}",
    r"gl(?:pat|rt|dt|ptt|cbt)-[\w.-]{16,}",  # GitLab
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",  # AWS
    r"sk-(?:ant|proj|svcacct|admin|or|live|test)-[\w-]{16,}",  # model APIs
    r"sk-[A-Za-z0-9]{20,}[\w-]*",
    r"(?:gsk|hf|r8)_[A-Za-z0-9]{30,}",
    r"(?:xai|pplx)-[A-Za-z0-9]{40,}",
    r"[sr]k_(?:live|test|prod)_[A-Za-z0-9]{10,}",  # Stripe
    r"whsec_[A-Za-z0-9+/=]{20,}",
    r"(?:xox[abeprs]|xapp)-[\w-]{10,}",  # Slack
    r"AIza[\w-]{30,}",  # Google
    r"(?:ya29\.|GOCSPX-)[\w-]{20,}",
    r"npm_[A-Za-z0-9]{30,}",  # package registries
    r"pypi-Ag[\w-]{30,}",
    r"(?:dckr_pat|rubygems|do[por]_v1|shp(?:at|ca|pa|ss)|lin_api|sbp|ntn|glsa)_[\w-]{20,}",
    r"SG\.[\w-]{16,}\.[\w-]{16,}",  # SendGrid
    r"(?:SK|dapi)[0-9a-f]{32}\b",  # Twilio, Databricks
    r"hv[sb]\.[\w-]{24,}",  # Vault
    r"AGE-SECRET-KEY-1[A-Z0-9]{40,}",
    r"\d{8,10}:AA[\w-]{30,}",  # Telegram
    r"eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w-]*",  # JWT
)
_SECRET_NAME = (
    r"pass(?:word|wd|phrase)|pwd|(?<![a-z])pass|contraseña|secret|token|credentials?"
    r"|(?:api|access|secret|private|account|auth|signing|encryption|license|master)[_ -]?key"
)
_PATTERNS = (
    r"(?is)(?P<secret><private>.*?(?:</private>|\Z))",
    # Without its last line, a key ends where the text stops looking like one.
    r"(?P<secret>-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
    r"(?:(?:(?!-----)[\s\S])*+-----END [A-Z0-9 ]{1,50}-----|(?:(?:\s|\\n)*+[\w+/=]{16,}+)*+))",
    rf"(?<![A-Za-z0-9])(?<![\w-]-)(?P<secret>{'|'.join(_TOKENS)})",
    rf"(?<=-)(?P<secret>{'|'.join(_TOKENS[:4])})",
    r"://[^\s:/@]{0,100}:(?!\d{1,5}[/?#])(?P<secret>[^\s\"'<>]{1,200})@(?=[\w\[])",
    r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]{20,})",
    r"(?i)\b(?:bearer|authorization[\"']?: *[\"']?(?:basic|token)) +"
    r"(?P<secret>(?![a-z-]{1,19}(?![\w+/=]))[\w.~+/=-]{8,})",
    r"\bcurl\b[^\n]{0,200}? (?:-u|--user) *[\"']?[\w.@-]{1,80}:(?P<secret>[^\s\"']+)",
    r"\bmysql\w{0,5}\b[^\n]{0,200}? -p(?P<secret>\S{3,})",
)
_ASSIGNMENT = (
    rf"(?i)(?P<name>{_SECRET_NAME})(?:_(?:base|prod\w{{0,6}}|dev|live|staging|\d))?\\?[\"'`]?"
    r"(?P<sign>(?:: ?str)?[ \t]{0,20}(?::=|=>|=(?!=)|:(?!:))[ \t]{0,20}| (?:is|es) | )"
    r"(?=(?P<quote>\\?[\"'`])(?P<quoted>[^\n]{1,500}?)(?P=quote)|(?P<bare>[^\s\"'`]{1,500}))"
)
_PLACEHOLDER = re.compile(
    r"(?i)\$\{?\w+\}?$|\$[({]|[<{\[(%]|\*+$|x+$|\.\.\.|(?:your|my)[_-]\w*(?:key|token|here)"
    r"|(?:none|null|nil|true|false|undefined|str|string|int|bool|bytes|required|await|new)\W*$"
)
_CODE = re.compile(r"[&*]?[A-Za-z_][\w.:]*[(\[<]|[A-Za-z_]+(?:(?:\.|::|->)[A-Za-z_]+)+\W*$|[~.]*/")


def redact(text: str) -> str:
    for pattern in _compiled()[:-1]:
        text = pattern.sub(_cut, text)
    pieces, end = [], 0
    for match in _compiled()[-1].finditer(text):
        start, stop = match.span("quoted" if match["quoted"] else "bare")
        if start >= end and (length := _secret_length(match)):
            pieces += [text[end:start], MARK]
            end = start + length
            if stop - start == 500:  # the value goes on past what the pattern reads
                end += len(re.split(r"\s", text[end : end + 20_000], maxsplit=1)[0])
    return "".join(pieces) + text[end:]


@cache
def _compiled() -> list[re.Pattern[str]]:
    return [re.compile(pattern) for pattern in (*_PATTERNS, _ASSIGNMENT)]


def _cut(match: re.Match[str]) -> str:
    if re.fullmatch(r"\$\{?\w+\}?|<\w+>|\{+\w+\}+", match["secret"]) and match[0][0] != "<":
        return match[0]
    start, end = (place - match.start() for place in match.span("secret"))
    return match[0][:start] + MARK + match[0][end:]


def _secret_length(match: re.Match[str]) -> int:
    """How much of an assigned value is a secret: none of a variable, a type or a plain word."""
    value = match["quoted"] or re.split(r"[;&](?=\w+=)", match["bare"])[0].rstrip(".,;)}]")
    if len(value) < 4 or _PLACEHOLDER.match(value) or (match["bare"] and _CODE.match(value)):
        return 0
    before = match.string[max(0, match.start() - 40) : match.start()]
    is_password = match["name"].lower().startswith(("passw", "passp", "pwd", "contra"))
    is_word = re.fullmatch(r"[^\W\d]+(?:[ -][^\W\d]+)*[:?!]?", value) is not None
    is_random = not is_word and len(value) >= (6 if is_password else 12)
    sign = match["sign"].strip()
    if not sign:
        secret = re.search(r"--[\w-]*$", before) is not None and value[0] != "-"
        secret = (secret and (is_password or not is_word)) or (
            is_random and bool(re.search(r"\d", value)) and (is_password or len(value) >= 20)
        )
    elif sign in ("is", "es"):
        secret = is_random or (is_password and bool(match["quoted"]))
    elif match["quoted"]:
        secret = is_password or (len(value) >= 8 and " " not in value)
    else:
        names_itself = re.search(rf"(?i){_SECRET_NAME}", value) is not None and is_word
        in_environment = match["sign"] == "=" and match["name"].isupper()
        ends_line = match.string[match.end("bare") : match.end("bare") + 1] in ("", "\n", "\r")
        plain_password = is_password and (match["sign"] == "=" or (sign == ":" and ends_line))
        secret = not names_itself and (
            in_environment or plain_password or len(value) >= 20 or (not is_word and len(value) > 5)
        )
    return len(value) if secret else 0
