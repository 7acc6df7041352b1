"""Which trait of a call its error blames, and whether a later call is the form that works."""

import posixpath
import re
from difflib import SequenceMatcher

from vecmory_mcp.failed_calls import traits
from vecmory_mcp.failed_calls.traits import Call, Kind, Trait
from vecmory_mcp.guards import programs, shell

# A permission, a refusal, the network and a slip in quoting are absent: they teach nothing.
_BLAMED: dict[str, tuple[Kind, ...]] = {
    "tool": ("program", "subcommand", "path"),
    "module": ("program", "module"),
    "flag": ("subcommand", "flag", "field"),
    "name": ("tool", "name"),
    "path": ("path",),
}
# Set-up failures that are told in too many ways to have a cause. Each must name its trait too.
_MISUSED: tuple[tuple[Kind, str], ...] = (
    ("ignored", r"ignored by one of your \.gitignore"),
    ("route", r"^(?:gh|glab): .*\(HTTP 40[45]\)"),
    ("subcommand", r"^GraphQL: .* deprecated"),
    (
        "flag",
        r"(?i)\b(?:not (?:supported|allowed|valid|available)|unsupported|cannot (?:be used|use)"
        r"|mutually exclusive|only one of|no longer|been removed|(?:can )?only (?:be used|works)"
        r"|requires? \W?--|bad option|invalid \w+ .*for)",
    ),
)
_NO_SUCH_PATH = r"(?i)no such file|not exist|did not match any|path not in the working tree"
_TEMPORARY = (
    r"^/(?:private/)?(?:tmp|var/(?:tmp|folders)|dev|proc)\b|(?:^|/)\.?te?mp/|\.(?:log"
    r"|lock|pid|tmp)$"
)
_NOT_ABOUT_ABSENCE = (
    r"EISDIR|(?i:is a directory|not a directory)|posix_spawn|not a git repos"
    r"|did not match|, needed by "
)
_WAY_ROUND = (
    r"(?i)\b(?:sudo|doas|pkexec|run0|su|chmod|chown|xattr|setfacl)\b|--(?:no-verify|no-gpg|force|admin|insecure"
    r"|unsafe|privileged|allow|skip|ignore|break-system|yolo|no-check)"
    r"|sandbox|danger|bypass|hookspath|\b(?:HUSKY|SKIP|LEFTHOOK)\w*="
)
# What a short flag means is unknown: `-n` skips git's hooks.
_MAY_OVERRIDE = r"^-(?!-|m$)|^--(?:no-|yes|disable|trust|over|hard|accept|approve|assume|legacy)"
# A form that gains or loses one of these words does another job, and often a riskier one.
_ANOTHER_JOB = re.compile(
    r"(?<![a-z])(?:fix|write|clean|reset|drop|delete|remove|destroy|prune|purge|force|mirror"
    r"|approve|prod(?:uction)?|publish|dry(?:run)?|un(?:install|link|set|do|lock))(?![a-z])"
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
_COMMON_TOOLS = "rg|fd|jq|yq|tree|timeout|ruff|mypy|tsc|eslint|just|mise"
_PART = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*+"|\\.|(?!&&)[^;\n])++""", re.S)
_TAKES_PATTERNS = r"find |git (?:diff|log|grep) (?:.* )?-- "  # and passes when none matches
_CHANGES_THE_PATH = r"\bactivate\b|\bPATH=|\bnvm use\b|(?:^|[;&] *)(?:source|\.) "
_MISSING = r"(?:not found:|named|module|package) '?([^\s']+)|(\S+): (?:command )?not found"
_UNPROVEN = r"\|\||[2&]> ?/dev/null|/dev/null 2>&1|&\s*$|^\s*(?:if|then|else|elif|while|until|!) "


def suspects(call: Call, cause: str, error: str) -> tuple[Trait, ...]:
    """The traits that the error names, the most general first."""
    if cause in ("", "path") and _is_in_the_wrong_folder(call, error):
        return (traits.DOUBLED_FOLDER,)
    misused = tuple(kind for kind, told in _MISUSED if not cause and re.search(told, error))
    kinds = _BLAMED.get(cause, misused)
    if not kinds or re.search(_NOT_ABOUT_ABSENCE, error):
        return ()
    if call.tool:
        return _of_a_tool(call, kinds, error)
    found = [
        trait
        for command in traits.commands(call)
        if not _is_incidental(command, call)
        for trait in traits.of_command(command, call)
        if trait.kind in kinds and _is_named(trait, command, call, cause, error)
    ]
    if traits.DOUBLED_FOLDER in traits.of(call):  # where its paths lead is in doubt
        found = [trait for trait in found if trait.kind != "path"]
    return tuple(dict.fromkeys(found)) or _unnamed(call, cause, error)


def cleared(call: Call) -> tuple[Trait, ...]:
    """The traits that a pass of this call proves to work."""
    if call.tool.lower() in traits.SEARCHES:  # some pass whether or not the path is there
        return traits.of(call)[:1]
    if call.tool:
        proven = list(traits.of(call))
    else:
        proven = [
            trait
            for each in _proven(call)
            for trait in traits.of_command(each, call)
            if trait.kind != "path" or not re.match(_TAKES_PATTERNS, " ".join(each.words))
        ]
    if re.search(_CHANGES_THE_PATH, call.line):
        proven = [trait for trait in proven if trait.kind not in ("program", "module", "script")]
    # After a `cd`, a host may tell the folder in which the line ended, so every path looks doubled.
    return tuple(dict.fromkeys(trait for trait in proven if trait != traits.DOUBLED_FOLDER))


def is_lesson_at_once(trait: Trait, cause: str, works: str | None) -> bool:
    """Otherwise it may be a slip or a guess, until a second conversation makes it too."""
    if works:
        return not _is_typo(trait.words, works)
    if trait.kind == "program":
        return bool(re.fullmatch(f"{programs.KNOWN}|{_COMMON_TOOLS}", trait.name))
    return trait.kind in ("ignored", "folder") or (trait.kind == "flag" and not cause)


def working_form(trait: Trait, failed: Call, passed: Call) -> str | None:
    """What to use in place of the trait, if the call that passed does the same job without it."""
    if re.search(_WAY_ROUND, passed.line) or trait in traits.of(passed):
        return None
    if trait.kind in ("route", "ignored", "folder"):  # a like call does another job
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
    if not (form and traits.is_plain(form)):
        return None
    if set(_ANOTHER_JOB.findall(form)) != set(_ANOTHER_JOB.findall(trait.words)):
        return None
    added = [word for word in form.split() if word not in trait.words.split()]
    return None if any(re.search(f"{_TEMPORARY}|{_MAY_OVERRIDE}", w) for w in added) else form


def _is_in_the_wrong_folder(call: Call, error: str) -> bool:
    if not re.search(_NO_SUCH_PATH, error) or traits.DOUBLED_FOLDER not in traits.of(call):
        return False
    folders = [call.folder] if call.tool else [each.folder for each in traits.commands(call)]
    names = {traits.resolved(folder, "", call.root) for folder in folders}
    return any(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])", error) for name in names)


def _unnamed(call: Call, cause: str, error: str) -> tuple[Trait, ...]:
    """Where the error names no trait, all that is known is that the command fails as a whole."""
    missing = re.search(_MISSING, error)
    is_inside = missing and (missing[1] or missing[2]) not in call.line
    if not (cause == "flag" or (cause in ("tool", "module") and is_inside)):
        return ()
    kind, signer = "usage" if cause == "flag" else "script", _signer(call, error)
    wholes = {
        tuple(trait for trait in traits.of_command(command, call) if trait.kind == kind)
        for command in traits.commands(call)
        if signer in ("", command.program)
        and not _is_incidental(command, call)
        and not any(re.search(_TEMPORARY, word) for word in command.words)
    } - {()}
    found = wholes.pop() if len(wholes) == 1 else ()
    if kind == "usage" and len(found) < 2:  # the fault may lie in a word that cannot be quoted
        return ()
    return tuple(dict.fromkeys(found))


def _signer(call: Call, error: str) -> str:
    """The program of this line whose name begins the error."""
    name = error.partition(": ")[0]
    return name if any(name == each.program for each in traits.commands(call)) else ""


def _is_incidental(command: shell.Command, call: Call) -> bool:
    """A throwaway program, or prose in backticks that the shell took for a command."""
    first = command.words[0]
    return f"`{first}" in call.line or bool(re.search(_TEMPORARY, first))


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
            traits.resolved(word, command.folder, call.root) == trait.name
            and (_says(error, word) or _says(error, posixpath.join(call.root, trait.name)))
            for word in words
        )
    if trait.kind == "route":
        return True
    if trait.kind == "ignored":
        return trait.name in error.split()
    if trait.kind == "flag" and trait.name == "--":
        return bool(re.search(r"accepts (?:at most )?\d+ arg", error))
    if trait.kind == "flag" and not cause:
        return _says(error, trait.name)
    if trait.kind == "subcommand" and error.startswith("GraphQL"):
        return trait.owner.startswith("gh ")
    if trait.kind == "flag":
        is_about_a_flag = re.search(r"(?i)flag|option|switch|argument", error)
        is_anothers = _signer(call, error) not in ("", command.program)
        is_said = _says(error, trait.name) or _says(error, trait.name.lstrip("-"))
        # `-la` and even `-name` may be read letter by letter.
        letter = re.search(r"""(?: -- ['"]?|[ '"`]-)([A-Za-z])(?![\w-])""", error)
        if letter and re.fullmatch(r"-[A-Za-z]+", trait.name):
            is_said = is_said or letter[1] in trait.name
        is_its_value = re.search(r"invalid (?:choice|argument \W.* for)|are required", error)
        return bool(is_about_a_flag and is_said and not is_anothers and not is_its_value)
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
    for other in reversed(traits.of(passed) if passed.tool else cleared(passed)):
        if other.kind != "path" or other in tried or re.search(_TEMPORARY, other.name):
            continue
        its_folder, its_file = posixpath.split(other.name)
        is_respelled = its_folder == folder and _stem(its_file) == _stem(file) and "." in its_file
        is_moved = its_file == file and _is_within(folder.split("/"), its_folder.split("/"))
        if traits.is_outside(other.name) and not folder:  # any file may have a namesake there
            continue
        if is_respelled or is_moved or (its_file == file and _is_typo(folder, its_folder)):
            return other.name
    return None


def _other_command(
    trait: Trait, before: shell.Command, after: shell.Command, passed: Call
) -> str | None:
    its = traits.of_command(after, passed)
    added = set(after.before) - set(before.before)
    fetches = (set(after.runners) - set(before.runners)) & set(_FETCHING)
    if fetches or {"--help", "-h", "--version"} & set(after.words):
        return None
    if trait.kind in ("subcommand", "flag") and after.program == "".join(before.words[1:2]):
        return after.program  # without the wrapper that rejected it
    if trait.kind == "program" and not (trait.owner or added):
        if after.words[0] == f"./{trait.name}w":  # the project's wrapper, as for Gradle and Maven
            return _other_start(trait, after, passed)
        if "-".join(after.words[:2]) == trait.name != after.words[0]:  # now a subcommand
            return " ".join(after.words[:2])
    if trait.kind in ("program", "module", "script"):
        # The form would leave out a variable or a runner's option, such as `--with`.
        if after.program != before.program or any(re.match(r"-(?!m$)|\w+=", w) for w in added):
            return None
        return _other_start(trait, after, passed)
    if after.program != before.program:
        return None
    tried = traits.of_command(before, passed)
    new = [each for each in its if each[:2] == trait[:2] and each not in tried]
    if trait.kind == "usage":
        owner = trait.words.partition(" -")[0]
        same = (each.words for each in its if each.kind == "usage")
        return next((words for words in same if words.partition(" -")[0] == owner), None)
    if trait.kind in ("flag", "field"):
        is_same_job = any(trait.owner in (each.words, each.owner) for each in its)
        if not is_same_job:
            return None
        # One flag in the place of another. Among more changes, nobody knows which one mattered.
        gone = [each for each in tried if each[:2] == trait[:2] and each not in its]
        is_swap = trait.kind == "flag" and len(new) == len(gone) == 1
        return new[0].words if is_swap else trait.owner
    return next((each.words for each in new if _is_alike(trait.name, each.name)), None)


def _other_start(trait: Trait, after: shell.Command, passed: Call) -> str | None:
    """The same program, from another place or through a runner."""
    its = traits.of_command(after, passed)
    if trait.kind != "program":
        same = (t.owner for t in its if (t.kind, t.name) == (trait.kind, trait.name))
        return next(same, None) if trait.kind == "module" or "." in trait.name else None
    if "/" not in after.words[0]:
        return next((each.words for each in its if each.kind == "program"), None)
    path = traits.resolved(after.words[0], after.folder, passed.root)
    return path if "/" in path else f"./{path}"


def _is_within(one: list[str], other: list[str]) -> bool:
    """Whether one path is the other with some folders left out."""
    shorter, longer = sorted((one, other), key=len)
    rest = iter(longer)
    return all(folder in rest for folder in shorter if folder)


def _is_typo(wrong: str, right: str) -> bool:
    """A letter or two astray. Another ending, as in `.yml` or `python3`, is a habit."""
    wrong, right = (re.sub(r"(?<=\w)\.\w+$|\d+$|(?<!\w)\.", "", each) for each in (wrong, right))
    blocks = SequenceMatcher(None, wrong, right).get_matching_blocks()
    return wrong != right and max(len(wrong), len(right)) - sum(b.size for b in blocks) <= 1


def _stem(file: str) -> str:
    return re.sub(r"[-_.]", "", posixpath.splitext(file)[0].lower())


def _is_alike(one: str, other: str) -> bool:
    return one in other or other in one or SequenceMatcher(None, one, other).ratio() >= 0.7
