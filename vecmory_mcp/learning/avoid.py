"""A correction's `avoid` and `unless`: what they match, and when a rule's words imply them."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatch
from itertools import pairwise
from pathlib import Path

from vecmory_mcp.learning import shell

_OPTIONS_WITH_VALUE = {
    "git": ("-C", "-c", "--git-dir", "-m"),
    "docker": ("--context", "-f", "-p"),
    "kubectl": ("--context", "-n", "--namespace"),
    "make": ("-C", "-f"),
    "npm": ("--prefix",),
}
_SAME = {
    "git": {"--force": "-f"},
    "rm": {"--force": "-f", "--recursive": "-r", "-R": "-r"},
    "npm": {"i": "install"},
}
_ONLY_ASKING = (["--help"], ["--version"])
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


def offending(
    avoid: str, unless: str | None, commands: Sequence[shell.Command]
) -> list[shell.Command]:
    """The commands that are ruled out. Of a pattern such as `curl | sh`, every part must run."""
    found = [
        [c for c in commands if _matches(pattern, c) and not (unless and _is_excepted(unless, c))]
        for pattern in shell.outermost(avoid)
    ]
    return [command for each in found for command in each] if all(found) else []


def matches_path(avoid: str, unless: str | None, path: Path, root: Path) -> bool:
    """For a path with its links resolved."""
    # A bare word such as "make" names a command, and not a folder of that name.
    is_glob = any(sign in avoid for sign in "/*.?\\")
    is_match = _glob_matches(avoid, path, root) if is_glob else avoid == path.name
    return is_match and not (unless and _glob_matches(unless, path, root))


def _matches(pattern: shell.Command, command: shell.Command) -> bool:
    if not pattern.program or pattern.program != command.program:
        return False
    # The path `tools/docker` says nothing against the program of that name.
    if "/" in (path := pattern.words[0].removeprefix("./")) and not command.words[0].endswith(path):
        return False
    wanted_flags, wanted = _arguments(pattern)
    flags, operands = _arguments(command)
    return (
        (flags not in _ONLY_ASKING or flags == wanted_flags)
        and all(_has(command.variables, variable) for variable in pattern.variables)
        and all(_has(flags, flag) for flag in wanted_flags)
        and len(operands) >= len(wanted)
        and all(map(fnmatch, operands, wanted))
    )


def _is_excepted(unless: str, command: shell.Command) -> bool:
    given = (*command.variables, *command.words)
    return all(_has(given, word) for word in unless.split())


def _has(given: Sequence[str], word: str) -> bool:
    if re.fullmatch(r"-[A-Za-z]+", word):  # -rf is also -fr, and -r -f
        letters = "".join(each[1:] for each in given if re.fullmatch(r"-[A-Za-z]+", each))
        return set(word[1:]) <= set(letters)
    return any(fnmatch(each, word) or each.startswith(f"{word}=") for each in given)


def _arguments(command: shell.Command) -> tuple[list[str], list[str]]:
    """Its flags and its operands, each in one spelling."""
    same, with_value = _SAME.get(command.program, {}), _OPTIONS_WITH_VALUE.get(command.program, ())
    flags: list[str] = []
    operands: list[str] = []
    for before, word in pairwise(command.words):
        if before not in with_value or (word.startswith("-") and before != "-m"):
            (flags if word.startswith("-") else operands).append(same.get(word, word))
    return flags, operands


def _glob_matches(glob: str, path: Path, root: Path) -> bool:
    """As in .gitignore: a folder covers all that is in it, and a bare name matches at any depth."""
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
