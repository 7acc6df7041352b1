"""The guard that a rule's own words imply."""

import re

_PROGRAMS = (
    "npm|npx|yarn|pnpm|bun|pip3?|pipx|pipenv|poetry|conda|git|gh|docker|docker-compose|kubectl"
    "|helm|terraform|cargo|gradle|mvn|brew|apt|apt-get|sudo|rm|curl|wget|pytest|jest|prisma"
)
_STOP = (
    r"(?:here|in|on|for|to|or|and|again|directly|ever|anymore|any|without|unless|when|if|with|at"
    r"|but|use|before|after|yourself|by|as|instead|commands?|en|sin|aqui|aquí|para|nunca|y|o"
    r"|sure|please|pls|\w{3,}(?<!s)s)\b"  # "pytest fixtures" is no command
)
_COMMAND = rf"`(?P<quoted>[^`]+)`|(?P<bare>(?:{_PROGRAMS}|make)\b(?: (?!{_STOP})[\w=-]+){{0,3}})"
_NEVER = (
    r"(?:never(?: ever| again)?|(?:don['’]?t|do not)(?: ever)?|stop|nunca|jam[aá]s|no)"
    r"(?: vuelvas a)?"
)
# Anything else after the command is a condition, which a prefix cannot express.
_END = (
    r"(?: (?:here|again|directly|ever|any ?more|yourself|by hand|manually|a mano|aqu[ií]|nunca"
    r"|(?:in|en) (?:this|este) \w+))*"
    r"(?: (?:without|sin) `?(?P<unless>--?[\w-]+|\w+=\w+)`?)?"
    r"(?=\s*$|[.;!](?:\s|$)|(?:,| [—–-]) (?!(?:unless|except|if|when|salvo|excepto|only|but)\b))"
)
_CONDITIONAL = (
    r"(?i)\b(?:when\w*|if|while|during|unless|except|cuando|si|salvo|excepto|a menos)\b|^(?:also )?"
    r"(?:on|for|in|inside|under|before|after|with|en|para|antes|al) (?!this |est[ea] |the future)"
)
_PATH = r"`?(?P<path>(?=[\w.*/-]*[/*.][a-z_*]|[\w.-]+/)[\w.*/-]*[\w*/])`?"
_IMPLYING = (
    rf"\b{_NEVER} (?P<verb>run(?:ning)?|us(?:e|ing|es|ar)|call|execute|ejecut\w+|corras) "
    rf"(?:{_COMMAND}){_END}",
    rf"\b(?:use|usa\w*) [^,.]{{1,60}}, (?:not|never|no|nunca) (?P<verb>)(?:{_COMMAND}){_END}",
    rf"\b(?:use|usa\w*) [^,.]{{1,60}} (?:instead of|en vez de) (?P<verb>)(?:{_COMMAND}){_END}",
    rf"\b{_NEVER} (?:edit|touch|modify|change|edites|toques|modifiques)(?:ing)? "
    rf"(?:(?:anything|(?:the |any )?files?|nada) (?:in|under|de|en) |the )?{_PATH}"
    rf"(?: (?:folder|directory|files?))?{_END}",
)
_LONGEST_RULE = 1_000


def implied(rule: str) -> tuple[str | None, str | None]:
    """The `avoid` and `unless` that a rule's words leave no doubt about."""
    if len(rule) > _LONGEST_RULE or re.search(_CONDITIONAL, rule):
        return None, None
    for pattern in _IMPLYING:
        if not (found := re.search(pattern, rule, re.I)):
            continue
        parts = found.groupdict()
        if path := parts.get("path"):
            return path, None
        command = parts["quoted"] or parts["bare"]
        is_run = parts["verb"].lower().startswith(("run", "exec", "ejec", "corr"))
        if is_run or re.match(rf"(?:{_PROGRAMS})\b", command, re.I):
            return command.lower() if command.isupper() else command, parts["unless"]
    return None, None
