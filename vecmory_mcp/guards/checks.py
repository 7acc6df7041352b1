"""Refusing a guard that would never stop what its author means."""

import re

from vecmory_mcp import redaction, render
from vecmory_mcp.errors import InputError
from vecmory_mcp.guards import commands, form, paths, wording
from vecmory_mcp.guards.form import Guard
from vecmory_mcp.records import DEFAULT_BEFORE, Record

_AVOID = (
    "give a command's first words (`npm install`) or a path (`gen/**`, `./Notes`), "
    "with commas between several, or leave `avoid` out"
)
_AVOID_TEXT = "For text in a command or a file, such as a trailer or an import, use `avoid_text`"
_UNLESS = "give an argument (`--dry-run`, `SDL=1`) or a path (`*.md`), or leave `unless` out"
_PROGRAM = (
    r"[a-z\d_][\w.+@-]*|[\w.~:@-]*[/\\][\w./\\@-]+|Rscript|MSBuild"
    r"|(?:Get|Set|New|Remove|Invoke|Start|Stop|Copy|Move|Clear|Install)-[A-Z]\w+"
)
_FILE_NAME = r"[a-z\d_][\w+@-]*|[A-Z]\w*file|LICEN[SC]E|README|CHANGELOG|CODEOWNERS|NOTICE|VERSION"
_PROSE_OPENING = (
    r"(?i)(?:never|always|no|not|don['’]?t|do|avoid|use|using|run|running|edit|editing|force|any"
    r"|anything|all|the|an?|as|i|you|it|is|if|then|else|elif|fi|for|while|until|case|esac|done|in"
    r"|select|function|when|unless|only|user|explicitly|asked|files|import|from|var|nunca"
    r"|(?:add|chang|commit|delet|mock|modify|push|touch|writ|install)t?ing)(?: |$)|console\.\w+$"
)
_PROSE_WITHIN = (
    r"(?i) (?:the|to|in|on|of|and|with|without|when|unless|instead|is|are|by) \S"
    r"|(?<!\S)\w[\w-]*-by(?::| |$)"  # a commit's trailer
)


def checked(rule: str, avoid: str | None, unless: str | None) -> Guard:
    guard = Guard.read(rule, avoid, unless)
    if avoid and not guard.patterns:
        raise InputError(f"`avoid` names no command or path; {_AVOID}")
    for pattern in guard.patterns:
        if _is_prose(pattern) or not (_is_command(pattern) or _is_path(pattern)):
            raise InputError(
                f"`avoid` stops commands and edits to paths, not text, and {_shown(pattern)} "
                f"is neither; {_AVOID}. {_AVOID_TEXT}"
            )
    for exception in guard.exceptions:
        if " " in exception and _is_prose(exception):
            raise InputError(f"no call would contain {_shown(exception)}; for `unless`, {_UNLESS}")
        if any(_cancels(exception, pattern) for pattern in guard.patterns):
            raise InputError(f"`unless` {_shown(exception)} would let everything pass; {_UNLESS}")
    return guard


def check_literal(literal: str) -> None:
    """Takes an `avoid_text` that has been redacted."""
    if len(literal.splitlines()) > 1:
        raise InputError("`avoid_text` is sought within a line; give the most telling one")
    if redaction.MARK in literal:
        raise InputError("`avoid_text` holds a secret, which is never stored; give a part of it")


def checked_commands(name: str, listed: str) -> str:
    """A `requires` or `before` in its usual form."""
    guard = Guard.read("", listed, None)
    if not guard.avoid or any(_is_prose(each) or not _is_command(each) for each in guard.patterns):
        raise InputError(
            f"`{name}` takes a command's first words (`make test`), with commas between several, "
            f"and not {_shown(listed)}"
        )
    return guard.avoid


def usable(rule: str, avoid: str | None, unless: str | None) -> tuple[str | None, str | None]:
    """An `avoid` and `unless` in their usual form, or neither if they would be refused."""
    try:
        guard = checked(rule, avoid, unless)
    except InputError:
        return None, None
    return guard.avoid, guard.unless


def implied(rule: str) -> tuple[str | None, str | None]:
    """The usable guard that a rule's words leave no doubt about."""
    return usable(rule, *wording.implied(rule))


def promise(rule: str, avoid: str | None, unless: str | None) -> str:
    """What a stored guard does, as a sentence."""
    guard = Guard.read(rule, avoid, unless)
    shown = ", ".join(map(_shown, guard.patterns))
    if not stopped(rule, avoid, unless):
        return f"Its guard {shown} may stop nothing; give it a command or a path."
    is_path = all(paths.is_glob(pattern) and " " not in pattern for pattern in guard.patterns)
    how = ", as a path and not as text in a file" if is_path else ""
    allowed = " or ".join(map(_shown, guard.exceptions))
    but = f" It makes an exception for {allowed}." if allowed else ""
    return f"It stops {shown} once{how}.{but}"


def literal_promise(literal: str) -> str:
    return f"It stops a command with the text {_shown(literal)} once, and an edit that adds it."


def effects(rule: Record) -> list[str]:
    """What a rule's pattern and requirement do, each as a phrase that begins with a verb."""
    found = []
    if rule.avoid_pattern:
        found.append(f"points out an added line that matches {_shown(rule.avoid_pattern)}")
    if rule.requires:
        before = either(rule.before or DEFAULT_BEFORE)
        found.append(f"requires {either(rule.requires)} to pass before {before}")
    return found


def stopped(rule: str, avoid: str | None, unless: str | None) -> str:
    """The patterns of a stored guard, or nothing if it cannot be relied on."""
    guard = Guard.read(rule, avoid, unless)
    if usable(rule, avoid, None)[0] and not _is_cancelled(guard):
        return guard.avoid or ""
    return ""


def either(listed: str | None) -> str:
    """Commands that are stored with commas between them, as they read in a sentence."""
    return " or ".join(map(_shown, Guard.read("", listed, None).patterns))


def _is_prose(text: str) -> bool:
    unquoted = re.sub(r""""[^"]*"|'[^']*'""", "x", text)
    return bool(re.match(_PROSE_OPENING, text) or re.search(_PROSE_WITHIN, unquoted))


def _is_command(pattern: str) -> bool:
    unquoted = re.sub(r""""[^"]*"|'[^']*'""", "x", pattern)
    if re.search(r"""[<>()`"']|\\[sb]|\s#|\.\*\S|\s=|/-|^\S*//""", unquoted):
        return False
    parts = form.commands(pattern)
    for part in parts:
        if part.words and not re.fullmatch(rf"{_PROGRAM}|--\w[\w=-]*", part.words[0]):
            return False
    return bool(parts)


def _is_path(pattern: str) -> bool:
    if not paths.is_glob(pattern):
        return bool(re.fullmatch(_FILE_NAME, pattern))
    is_code = re.search(r"""[<>|&;=`"'$^]|\w\(|\\[sb]\W|^[!#-]|/-\w$|(?:^|/)\.\.(?:/|$)""", pattern)
    is_phrase = " " in pattern and (
        not re.search(r"[/\\]|\.\w+$", pattern) or re.search(r" [-*.]|^\*", pattern)
    )
    return not (is_code or is_phrase) and all(map(paths.is_usable, form.checked_globs(pattern)))


def _is_cancelled(guard: Guard) -> bool:
    return any(_cancels(each, pattern) for each in guard.exceptions for pattern in guard.patterns)


def _cancels(exception: str, pattern: str) -> bool:
    return any(commands.is_excepted(exception, part) for part in form.commands(pattern))


def _shown(text: str) -> str:
    return f"`{render.one_line(text)}`"
