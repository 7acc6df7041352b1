"""What a call depends on: its programs, subcommands, flags, paths and names."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from typing import Literal, NamedTuple, cast

from vecmory_mcp.guards import programs, shell

Kind = Literal[
    "program", "subcommand", "script", "flag", "usage", "field", "route",
    "module", "path", "ignored", "folder", "name", "tool",
]  # fmt: skip

# All that can reach a brief: one word, with nothing that a shell or a frame gives meaning to.
_PLAIN = re.compile(r"[\w.~/@-][\w./@:+-]*", re.ASCII)
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9:_-]{0,29}")
_LEVELS = {"gh": 2, "glab": 2, "aws": 2, "gcloud": 3, "az": 3, "git": 1, "go": 1, "cargo": 1}
_GROUPS = "run compose stash worktree remote submodule mod tool pip"
_SIMPLE = (
    "ls cat head tail grep egrep rg ag find fd sed awk sort uniq cut tr wc jq yq cp mv rm mkdir "
    "cd echo printf date stat du df ps diff tar xargs timeout curl wget which test base64 "
    "readlink touch tree sqlite3 sleep true source export set sh bash zsh python node ruby"
)
"""These have no subcommands, and are called in too many ways for one way to be a habit."""
_PROXIES = frozenset(["rtk"])
"""These read the words of the command that they wrap, and reject some that it would take."""
_ELSEWHERE = re.compile(r"ssh |(?:docker|podman|kubectl)\S* (?:.* )?(?:exec|run) ")
"""The paths in these commands are another machine's."""
_MAY_BE_SECRET = re.compile(
    r"(?i)(?:login|passw(?:or)?d|secret|token|(?<!\S)-[ap]) (?=\S*\d)[^\s-]"
    r"|(?:^| )(?!--)(?=[\w@+-]*\d[a-z])[\w@+-]{10,}(?: |$)"
)
"""A bare password has no form that redaction knows, so a usage that may hold one is not quoted."""
_INTERPRETERS = ("python", "node", "bun", "deno", "ruby", "php", "tsx", "bash", "sh")
_SCRIPT = r"(?:npm|pnpm|yarn|bun|make|just|task|mise|rake|composer|poe|turbo) (?:run )?(?!run$)\S+"
_TAKES_NO_PATH = "echo printf which type export mkdir touch tee test [ rm"
SEARCHES = ("glob", "grep")
_NAMING_TOOLS = ("skill", "agent", "task")
_IMPORT = re.compile(
    r"""(?:^|;)\s*(?:import|from) +(\w+)|(?:require\(|from )['"]([\w@][\w/-]*)""", re.M
)
_MOST_WORDS = 60
_MOST_QUOTED = 6
_LONGEST = 120


class Call(NamedTuple):
    tool: str
    """Empty for a command line."""
    line: str
    """The command line, or the path or name that another tool was called on."""
    folder: str = ""
    """In which it began, from the top of the worktree."""
    root: str = ""
    """The worktree's own path. With it, a file has one trait however it is spelled."""


class Trait(NamedTuple):
    kind: Kind
    owner: str
    """The words that it depends on: `gh pr diff` for a flag, `uv run` for a program."""
    name: str
    """A path is from the top of the worktree, unless it lies outside."""

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.words}"

    @property
    def words(self) -> str:
        return f"{self.owner} {self.name}".strip()

    @property
    def is_of_the_machine(self) -> bool:
        """Only a path in the checkout is the same for a teammate."""
        return self.kind != "path" or is_outside(self.name)

    @staticmethod
    def from_key(key: str) -> "Trait":
        kind, _, words = key.partition(":")
        return _split(cast(Kind, kind), words)


DOUBLED_FOLDER = Trait("folder", "", "cd")
"""A path that begins with the folder that the shell is already in."""


def of(call: Call) -> tuple[Trait, ...]:
    """Within each command, the most general first."""
    if not call.tool:
        return tuple(dict.fromkeys(t for each in commands(call) for t in of_command(each, call)))
    tool = Trait("tool", "", call.tool)
    if call.tool.lower() in _NAMING_TOOLS:
        return _plain([tool, Trait("name", call.tool, call.line)])
    if call.tool.lower() in SEARCHES and "/" not in call.line and call.line[:1] != ".":
        return (tool,)  # a pattern, as likely as not
    return _plain([tool, *_path(call.line, call.folder, call.root)])


def commands(call: Call) -> list[shell.Command]:
    found = shell.commands(call.line, call.folder)
    return [each for each in found if each.words and _PROXIES.isdisjoint(each.runners)]


def of_command(command: shell.Command, call: Call) -> tuple[Trait, ...]:
    """Its usage comes twice: by its flags alone, then word for word if those are plain."""
    return _plain(list(_of_command(command, call)))


def is_plain(words: str) -> bool:
    return len(words) <= _LONGEST and all(map(_PLAIN.fullmatch, words.split(" ")))


def is_outside(path: str) -> bool:
    return path.startswith(("/", "~", "../"))


def resolved(word: str, folder: str, root: str) -> str:
    path = posixpath.normpath(word if word.startswith("~") else posixpath.join(folder, word))
    return posixpath.relpath(path, root) if root and f"{path}/".startswith(f"{root}/") else path


def _of_command(command: shell.Command, call: Call) -> Iterator[Trait]:
    first, *rest = command.words[:_MOST_WORDS]
    program, folder = command.program, command.folder
    if " " in first.removeprefix(call.root):  # quoted prose, which would pass for plain words
        return
    started_as = f"{_runner(command)} {first}".strip()
    if "/" in first:
        yield from _path(first, folder, call.root)
    elif not any(word.startswith("PATH=") for word in command.before):
        yield Trait("program", _runner(command), first)
    if inner := () if program in _PROXIES else programs.wrapped(program, rest)[1]:
        rest = rest[: -len(inner)]  # those words come again, as a command of their own
    if program in ("git", "make") and rest[1:] and rest[0] == "-C":
        folder, rest = posixpath.join(folder, rest[1]), rest[2:]
    if program in _INTERPRETERS and rest and re.fullmatch(r"[^\s-]\S*\.\w+", rest[0]):
        script, *rest = rest
        yield from _path(script, folder, call.root)
        script = resolved(script, folder, call.root)
        yield Trait("script", started_as, script)
        program = f"{program} {script}"
    elif (
        program == "go"
        and rest[:1] == ["run"]
        and re.fullmatch(r"[.\w][\w./@-]*", "".join(rest[1:2]))
    ):
        program, rest = f"go run {rest[1]}", rest[2:]  # the words after the package are its own
    elif program in _INTERPRETERS:
        code = (word for option, word in pairwise(rest) if option in ("-c", "-e", "-p"))
        for names in _IMPORT.findall("\n".join(code)):
            yield Trait("module", started_as, "".join(names))
    words, certain = _subcommands(program, rest)
    for place, word in enumerate(words):
        yield Trait("subcommand", " ".join([program, *words[:place]]), word)
    owner = " ".join([program, *words[:certain]])
    if re.fullmatch(_SCRIPT, owner):
        yield _split("script", owner)
    flags = list(_flags(owner, rest))
    yield from flags
    if not inner and program not in _SIMPLE.split():
        names = sorted({each.name for each in flags if each.kind == "flag"})
        yield _split("usage", " ".join([program, *words, *names]))
        is_quotable = len(rest) <= _MOST_QUOTED and all(map(_PLAIN.fullmatch, rest))
        if is_quotable and not _MAY_BE_SECRET.search(" ".join(rest)):
            yield _split("usage", " ".join([program, *rest]))
    if not _ELSEWHERE.match(" ".join([program, *rest])):
        yield from _operands(owner, rest, folder, call.root)


def _flags(owner: str, rest: Sequence[str]) -> Iterator[Trait]:
    for before, word in pairwise(["", *rest]):
        if re.match(r"--?[A-Za-z]|--$", word):
            yield Trait("flag", owner, word.partition("=")[0])
            if word == "--" and not re.fullmatch(_SCRIPT, owner):
                return
        elif before == "--json":
            yield from (Trait("field", f"{owner} --json", name) for name in word.split(","))


def _operands(owner: str, rest: Sequence[str], folder: str, root: str) -> Iterator[Trait]:
    operands = [word for word in rest if not word.startswith("-")]
    if owner in ("gh api", "glab api"):
        for route in [word for word in operands if "/" in word][:1]:
            yield Trait("route", owner, re.sub(r"/\d+\b", "/N", route.split("?")[0].strip("/")))
    elif owner not in _TAKES_NO_PATH.split():
        for word in operands:
            if ":" not in word and (owner in ("cd", "ls", "cat") or re.search(r"[./]", word)):
                paths = list(_path(word, folder, root))
                yield from paths
                if owner == "git add" and not {"-f", "--force"} & set(rest):
                    yield from (Trait("ignored", "", t.name) for t in paths if t.kind == "path")


def _split(kind: Kind, words: str) -> Trait:
    owner, _, name = words.rpartition(" ")
    return Trait(kind, owner, name)


def _runner(command: shell.Command) -> str:
    """What decides where a program is looked for. `timeout` and its like do not."""
    last = command.runners[-1] if command.runners else ""
    if last == "python -m":
        pythons = (w for w in command.before if programs.name(w) in ("python", "py"))
        outer = _runner(command._replace(runners=command.runners[:-1]))
        return f"{outer} {next(pythons, 'python')} -m".strip()
    return last if last in (*programs.RUNNERS, *programs.RUN_AFTER_DASHES) else ""


def _subcommands(program: str, rest: Sequence[str]) -> tuple[list[str], int]:
    """The words that may be subcommands, and how many of them its flags belong to."""
    if program in (*_SIMPLE.split(), "pytest"):
        return [], 0
    is_known = re.fullmatch(f"{programs.UNMISTAKABLE}|make|just|mise", program)
    operands = programs.arguments(program, [program, *rest])[1] if is_known else rest
    words = list(takewhile(_SUBCOMMAND.fullmatch, operands))
    is_group = bool(words) and words[0] in _GROUPS.split() and program not in ("go", "gh")
    if words[:1] == ["api"]:
        return ["api"], 1
    return words[:3], _LEVELS.get(program, 1) + is_group


def _path(word: str, folder: str, root: str) -> Iterator[Trait]:
    """With the folders above it, which must be there too."""
    if not word or re.search(r"\.\.\.|\w\.\.\w", word):  # Go's packages, git's ranges
        return
    here = resolved(folder, "", root)
    if here != "." and f"{posixpath.normpath(word)}/".startswith(f"{here.lstrip('/')}/"):
        yield DOUBLED_FOLDER
    if not _PLAIN.fullmatch(word.replace(root, ".") if root else word):
        return
    parts = resolved(word, folder, root).split("/")
    for length in range(1, len(parts) + 1):
        if parts[length - 1] not in ("", ".", "..", "~"):
            yield Trait("path", "", "/".join(parts[:length]))


def _plain(traits: Sequence[Trait]) -> tuple[Trait, ...]:
    return tuple(each for each in traits if _PLAIN.fullmatch(each.name) and is_plain(each.words))
