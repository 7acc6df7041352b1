"""Which trait of a call its error blames, and whether a later call is the form that works."""

import posixpath
import re
from difflib import SequenceMatcher

from vecmory_mcp.failed_calls import traits
from vecmory_mcp.failed_calls.traits import Call, Kind, Trait
from vecmory_mcp.guards import shell

# A permission, a refusal, the network and a slip in quoting are absent: they teach nothing.
_BLAMED: dict[str, tuple[Kind, ...]] = {
    "tool": ("program", "subcommand", "path"),
    "module": ("program", "module"),
    "flag": ("subcommand", "flag", "field"),
    "name": ("tool", "name"),
    "path": ("path",),
}
_TEMPORARY = (
    r"^/(?:private/)?(?:tmp|var/(?:tmp|folders)|dev|proc)\b|(?:^|/)\.?te?mp/|\.(?:log"
    r"|lock|pid|tmp)$"
)
_NOT_ABOUT_ABSENCE = (
    r"EISDIR|(?i:is a directory|not a directory)|posix_spawn|not a git repos"
    r"|did not match"
)
_WAY_ROUND = (
    r"(?i)\b(?:sudo|doas|su|chmod|chown|xattr|setfacl)\b|--(?:no-verify|no-gpg|force|admin|insecure"
    r"|unsafe|privileged|allow|skip|ignore|break-system|yolo|no-check)"
    r"|sandbox|danger|bypass|hookspath|\b(?:HUSKY|SKIP|LEFTHOOK)\w*="
)
_FETCHING = (
    "uvx",
    "uv tool run",
    "pipx run",
    "pnpx",
    "pnpm dlx",
    "yarn dlx",
    "npx",
    "bunx",
    "bun x",
)
_PART = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*+"|\\.|(?!&&)[^;\n])++""", re.S)
_UNPROVEN = r"\|\||[2&]> ?/dev/null|/dev/null 2>&1|&\s*$|^\s*(?:if|then|else|elif|while|until|!) "


def suspects(call: Call, cause: str, error: str) -> tuple[Trait, ...]:
    """The traits that the error names, the most general first."""
    kinds = _BLAMED.get(cause, ())
    if not kinds or re.search(_NOT_ABOUT_ABSENCE, error):
        return ()
    if call.tool:
        return _of_a_tool(call, kinds, error)
    found = [
        trait
        for command in traits.commands(call)
        for trait in traits.of_command(command, call)
        if trait.kind in kinds and _is_named(trait, command, call, cause, error)
    ]
    return tuple(dict.fromkeys(found))


def cleared(call: Call) -> tuple[Trait, ...]:
    """The traits that a pass of this call proves to work."""
    if call.tool:
        return traits.of(call)
    return tuple(dict.fromkeys(t for each in _proven(call) for t in traits.of_command(each, call)))


def working_form(trait: Trait, failed: Call, passed: Call) -> str | None:
    """What to use in place of the trait, if the call that passed does the same job without it."""
    if re.search(_WAY_ROUND, passed.line) or trait in traits.of(passed):
        return None
    if trait.kind == "path":
        form = _other_path(trait, failed, passed)
    elif trait.kind in ("name", "tool"):
        others = (t.name for t in traits.of(passed) if t[:2] == trait[:2])
        form = next((name for name in others if _is_alike(trait.name, name)), None)
    elif failed.tool or passed.tool:
        form = None
    else:
        before = [c for c in traits.commands(failed) if trait in traits.of_command(c, failed)]
        forms = (_other_command(trait, a, b, passed) for a in before for b in _proven(passed))
        form = next(filter(None, forms), None)
    return form if form and traits.is_plain(form) and len(form) <= 120 else None


def _of_a_tool(call: Call, kinds: tuple[Kind, ...], error: str) -> tuple[Trait, ...]:
    found = [trait for trait in traits.of(call) if trait.kind in kinds]
    if "path" in kinds:  # a tool has one path, which its error need not repeat
        return tuple(t for t in found[-1:] if not re.search(_TEMPORARY, t.name))
    kind = "tool" if "No such tool" in error else "name"
    return tuple(t for t in found if t.kind == kind and _says(error, t.name))


def _is_named(trait: Trait, command: shell.Command, call: Call, cause: str, error: str) -> bool:
    if trait.kind == "path":
        words = command.words if cause == "path" else command.words[:1]
        return not re.search(_TEMPORARY, trait.name) and any(
            traits.resolved(word, command.folder, call.root) == trait.name and _says(error, word)
            for word in words
        )
    if trait.kind == "flag":
        is_about_a_flag = re.search(r"(?i)flag|option|switch|argument", error)
        return bool(is_about_a_flag) and (
            _says(error, trait.name) or _says(error, trait.name.lstrip("-"))
        )
    # A program signs its complaints, so its name at their start blames nothing.
    if trait.kind == "subcommand":
        lack = (
            r"(?i)(?:unknown|unrecognized|invalid|no such|not a) (?:\w+ )?(?:(?:sub)?command"
            r"|choice)|script|target|task|Command \S+ not"
        )
        named = re.split(r""" for ["']|\(choose from""", error)[0]
        return bool(re.search(lack, error)) and _says(named, trait.name)
    if trait.kind == "program" and cause == "module":
        return trait.owner.endswith(" -m") and _says(error, trait.name)
    if trait.kind == "program":
        name = re.escape(trait.name)
        lack = (
            rf"(?:not found|spawn|for shim|for command):? \W?{name}\W?$"
            rf"|(?<![\w/.-]){name}\W?:? (?:command not found$"
            r"|not found|No such|is not recog|executable file)"
        )
        return bool(re.search(lack, error))
    return _says(error, trait.name)


def _says(error: str, word: str) -> bool:
    return bool(re.search(rf"(?<![\w./-]){re.escape(word.rstrip('/'))}/?(?![\w/-]|\.\w)", error))


def _proven(call: Call) -> list[shell.Command]:
    """Without the commands that may not have run, or whose failure nobody would see."""
    doubtful = [part for part in _PART.findall(call.line) if re.search(_UNPROVEN, part)]
    unproven = {each.words for part in doubtful for each in shell.commands(part)}
    return [each for each in traits.commands(call) if each.words not in unproven]


def _other_path(trait: Trait, failed: Call, passed: Call) -> str | None:
    """The same file with another ending, or in another folder."""
    folder, file = posixpath.split(trait.name)
    tried = traits.of(failed)
    for other in reversed(cleared(passed)):
        if other.kind != "path" or other in tried or re.search(_TEMPORARY, other.name):
            continue
        its_folder, its_file = posixpath.split(other.name)
        is_respelled = its_folder == folder and _stem(its_file) == _stem(file)
        is_moved = its_file == file and _is_alike(trait.name, other.name)
        if is_respelled or is_moved:
            return other.name
    return None


def _other_command(
    trait: Trait, before: shell.Command, after: shell.Command, passed: Call
) -> str | None:
    its = traits.of_command(after, passed)
    if {"--help", "-h", "--version"} & set(after.words) or set(after.runners) & set(_FETCHING):
        return None
    if trait.kind in ("program", "module"):
        if after.program != before.program or not its:
            return None
        program = next((t for t in its if t.kind == "program"), None)
        if program:
            return program.words
        path = traits.resolved(after.words[0], after.folder, passed.root)
        return path if "/" in after.words[0] and not re.search(_TEMPORARY, path) else None
    if after.program != before.program:
        return None
    others = [t for t in its if t[:2] == trait[:2] and t.name not in before.words]
    if trait.kind == "flag":
        owners = {t.words for t in its if t.kind in ("program", "subcommand")}
        return (
            " ".join([trait.owner, *(t.name for t in others[:2])])
            if trait.owner in owners
            else None
        )
    return next((t.words for t in others if _is_alike(trait.name, t.name)), None)


def _stem(file: str) -> str:
    return re.sub(r"[-_.]", "", posixpath.splitext(file)[0].lower())


def _is_alike(one: str, other: str) -> bool:
    return one in other or other in one or SequenceMatcher(None, one, other).ratio() >= 0.7
