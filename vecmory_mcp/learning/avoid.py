"""A correction's `avoid` and `unless`: what they match, and when a rule's words imply them."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

from vecmory_mcp.learning import shell

_OPTIONS_WITH_VALUE = {"-C", "-c", "--prefix", "--git-dir", "--context", "-n", "--namespace"}
_PROGRAMS = (
    "npm|npx|yarn|pnpm|bun|pip3?|pipx|pipenv|poetry|conda|git|gh|docker|docker-compose|kubectl"
    "|helm|terraform|cargo|gradle|mvn|brew|apt|apt-get|sudo|rm|curl|wget|pytest|jest|prisma"
)
_STOP = (
    r"(?:here|in|on|for|to|or|and|again|directly|ever|anymore|any|without|unless|when|if|with|at"
    r"|but|use|before|after|yourself|by|as|instead|commands?|en|sin|aqui|aquí|para|nunca|y|o)\b"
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
_PATH = r"`?(?P<path>(?=[\w.*/-]*[/*.][\w*]|[\w.-]+/)[\w.*/-]*[\w*/])`?"
_IMPLYING = (
    rf"\b{_NEVER} (?P<verb>run(?:ning)?|us(?:e|ing|es|ar)|call|execute|ejecut\w+|corras) "
    rf"(?:{_COMMAND}){_END}",
    rf"\b(?:use|usa\w*) [^,.]{{1,60}}, (?:not|never|no|nunca) (?P<verb>)(?:{_COMMAND}){_END}",
    rf"\b(?:use|usa\w*) [^,.]{{1,60}} (?:instead of|en vez de) (?P<verb>)(?:{_COMMAND}){_END}",
    rf"\b{_NEVER} (?:edit|touch|modify|change|edites|toques|modifiques)(?:ing)? "
    rf"(?:(?:anything|(?:the |any )?files?|nada) (?:in|under|de|en) |the )?{_PATH}"
    rf"(?: (?:folder|directory|files?))?{_END}",
)


def implied(rule: str) -> tuple[str | None, str | None]:
    """The `avoid` and `unless` that a rule's words leave no doubt about."""
    if re.search(r"(?i)\b(?:when\w*|if|while|during|cuando|si)\b|^(?:on|for|in(?! this)) ", rule):
        return None, None
    for pattern in _IMPLYING:
        if not (found := re.search(pattern, rule, re.I)):
            continue
        parts = found.groupdict()
        if path := parts.get("path"):
            return path, None
        command = parts["quoted"] or parts["bare"]
        is_run = parts["verb"].lower().startswith(("run", "exec", "ejec", "corr"))
        if is_run or re.match(rf"(?:{_PROGRAMS})\b", command):
            return command, parts["unless"]
    return None, None


def matches_command(avoid: str, unless: str | None, command: shell.Command) -> bool:
    pattern = next(shell.commands(avoid)).words
    if not pattern or shell.program_name(pattern[0]) != command.program:
        return False
    if unless and _is_excepted(unless, command):
        return False
    given = command.words[1:]
    flags = [word for word in pattern[1:] if word.startswith("-")]
    wanted, operands = _operands(pattern[1:]), _operands(given)
    return (
        all(_has(given, flag) for flag in flags)
        and len(operands) >= len(wanted)
        and all(map(fnmatch, operands, wanted))
    )


def matches_path(avoid: str, unless: str | None, path: Path, root: Path) -> bool:
    if unless and _glob_matches(unless, path, root):
        return False
    # A bare word such as "make" names a command, and not a folder of that name.
    return _glob_matches(avoid, path, root) if re.search(r"[/*.?\\]", avoid) else avoid == path.name


def _is_excepted(unless: str, command: shell.Command) -> bool:
    given = (*command.variables, *command.words)
    return all(_has(given, word) for word in unless.split())


def _has(given: Sequence[str], word: str) -> bool:
    if re.fullmatch(r"-[A-Za-z]+", word):  # -rf is also -fr, and -r -f
        letters = "".join(each[1:] for each in given if re.fullmatch(r"-[A-Za-z]+", each))
        return set(word[1:]) <= set(letters)
    return any(fnmatch(each, word) or each.startswith(f"{word}=") for each in given)


def _operands(words: Sequence[str]) -> list[str]:
    pairs = zip(("", *words), words, strict=False)
    return [w for before, w in pairs if w[:1] != "-" and before not in _OPTIONS_WITH_VALUE]


def _glob_matches(glob: str, path: Path, root: Path) -> bool:
    """As in .gitignore: a folder covers all that is in it, and a bare name matches at any depth."""
    path = Path(os.path.realpath(path))
    glob = os.path.expanduser(glob).replace("\\", "/").removeprefix("./").rstrip("/")  # noqa: PTH111
    if Path(glob).is_absolute() and _within(path.as_posix(), glob):
        return True
    if not path.is_relative_to(root):
        return False
    relative = path.relative_to(root).as_posix()
    anywhere = "/" not in glob or glob.startswith("**/")
    anchored = f"*/{glob.removeprefix('**/')}" if anywhere else f"/{glob.lstrip('/')}"
    return _within(f"/{relative}", anchored)


def _within(path: str, glob: str) -> bool:
    forms = {glob, glob.replace("/**/", "/")}
    return any(fnmatch(path, form) or fnmatch(path, f"{form}/*") for form in forms)
