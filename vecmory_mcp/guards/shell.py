"""Splits a command line into the simple commands that it would run. It never runs anything."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

# shlex forgets what was quoted, and knows neither here-documents nor substitutions.
_TOKEN = re.compile(
    r"""(?P<inert>\#[^\n]*|\\\n|\w++(?:=\([^()]*+\)|[ ]?\(\)))
      | (?P<redirect>\d?(?:&>>?|>[>&|]?|<+&?))
      | (?P<joint>\$\(|[()`]|[;&|\n]++)
      | (?P<word>(?:\$'(?:\\.|[^'\\])*+'|'[^']*+'|"(?:\\.|[^"\\])*+"
                   |\\[^\n]|\$(?!\()|[^\s;&|()`<>'"\\$])++)
      | (?P<unclosed>['"].*)""",
    re.X | re.S,
)
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?[ \t]*+['"\\]?([^\W\d][\w.-]*)""")
_QUOTING = re.compile(r"""'([^']*)'|"((?:\\.|[^"\\])*)"|\\(\W)""", re.S)
_SUBSTITUTION = re.compile(r"(?<!\\)(?:\$\(([^()]*+)\)|`([^`\n]*+)`)")
_PREFIX = re.compile(r"\w+=|(?:if|then|else|elif|do|while|until|!|\{)$")
_WRAPPERS = {
    "sudo": ("-u", "-g"),
    "env": ("-u", "-C"),
    "timeout": ("-s",),
    "xargs": ("-I", "-d"),
    **dict.fromkeys(("time", "nohup", "nice", "exec", "command"), ()),
}
"""Programs that run the rest of their line, each with its options that take a word."""
_SHELLS = {"sh", "bash", "zsh", "dash"}
_DEEPEST = 3
_LONGEST_FOLDER = 500


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    program: str
    """The first word without its folder, and without a version or a Windows suffix."""
    variables: tuple[str, ...]
    written: tuple[str, ...]
    """The files that it plainly writes, as seen from where the line began."""


def commands(line: str, depth: int = 0) -> Iterator[Command]:
    """Every command, and again without each wrapper: `sudo make` is also `make`."""
    folder = ""
    for raw, redirected in _split(_without_here_documents(line)):
        scripts = [script for word in raw for script in _quoted_substitutions(word)]
        for command in _layers([_unquoted(word) for word in raw], redirected, folder):
            yield command
            scripts += _scripts(command)
            if command.program == "cd":
                folder = posixpath.join(folder, command.words[-1])[:_LONGEST_FOLDER]
        for script in dict.fromkeys(scripts) if depth < _DEEPEST else ():
            yield from commands(script, depth + 1)


def outermost(line: str) -> list[Command]:
    """The commands as they are written, with their wrappers on."""
    return [next(_layers([_unquoted(word) for word in raw], [], "")) for raw, _ in _split(line)]


def _without_here_documents(script: str) -> str:
    lines = script.replace("\r\n", "\n").split("\n")
    last_place = {line.strip(): place for place, line in enumerate(lines)}
    kept: list[str] = []
    awaited: list[str] = []
    for place, line in enumerate(lines):
        if not awaited:
            kept.append(line)
            # With no line to end it, `<<` is a shift or a piece of text.
            markers = reversed(_HERE_DOCUMENT.findall(line))
            awaited = [marker for marker in markers if last_place.get(marker, 0) > place]
        elif line.strip() == awaited[-1]:
            awaited.pop()
    return "\n".join(kept)


def _split(line: str) -> Iterator[tuple[list[str], list[str]]]:
    """The words of each command, and the files that its output is sent to."""
    words: list[str] = []
    written: list[str] = []
    interrupted: list[tuple[str, list[str], list[str]]] = []  # each by its opening bracket
    redirect = ""
    for token in _TOKEN.finditer(line):
        if token["redirect"]:
            redirect = token["redirect"]
        elif token["word"] and redirect:
            written += [_unquoted(token["word"])] if ">" in redirect else []
            redirect = ""
        elif token["word"]:
            words.append(token["word"])
        elif joint := token["joint"]:
            opener, redirect = interrupted[-1][0] if interrupted else "", ""
            if joint in ("(", "$(") or joint == "`" != opener:
                interrupted.append((joint, words, written))
            elif (words or written) and (opener or joint != ")"):  # or else a `case` pattern
                yield words, written
            words, written = [], []
            if opener and joint == ("`" if opener == "`" else ")"):
                _, words, written = interrupted.pop()
                if words and not _PREFIX.fullmatch(words[-1]):
                    words.append(opener)  # it stands for the argument that was substituted
    if words or written:
        yield words, written


def _layers(words: list[str], redirected: list[str], folder: str) -> Iterator[Command]:
    variables: list[str] = []
    for _ in range(_DEEPEST + 1):
        start = next((i for i, word in enumerate(words) if not _PREFIX.match(word)), len(words))
        variables += words[:start]
        words = words[start:]
        program = _program(words[0]) if words else ""
        files = (*redirected, *_edited(program, words[1:]))
        written = tuple(posixpath.join(folder, file) for file in files)
        yield Command(tuple(words), program, tuple(variables), written)
        if not (words := _wrapped(program, words[1:])):
            return


def _program(word: str) -> str:
    name = word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe").removesuffix(".cmd")
    bare = name.rstrip("0123456789.")
    return bare if bare in ("python", "pip") and not name.startswith(f"{bare}2") else name


def _wrapped(program: str, rest: list[str]) -> list[str]:
    if program in ("python", "py") and "-m" in rest[:3] and rest[0].startswith("-"):
        return rest[rest.index("-m") + 1 :]
    if program == "find" and "-exec" in rest:
        return rest[rest.index("-exec") + 1 :]
    if program not in _WRAPPERS or rest[:1] in (["-v"], ["-V"]):
        return []
    for i, word in enumerate(rest):
        if not (re.match(r"[-\d]", word) or (i and rest[i - 1] in _WRAPPERS[program])):
            return rest[i:]
    return []


def _scripts(command: Command) -> list[str]:
    """The text that a command hands to a shell."""
    rest = command.words[1:]
    if command.program in _SHELLS:
        return [rest[i + 1] for i, word in enumerate(rest[:-1]) if re.fullmatch(r"-\w*c", word)]
    return [" ".join(rest)] if command.program == "eval" else []


def _quoted_substitutions(word: str) -> list[str]:
    in_double_quotes = (quoted[2] or "" for quoted in _QUOTING.finditer(word))
    return ["".join(inner) for text in in_double_quotes for inner in _SUBSTITUTION.findall(text)]


def _edited(program: str, rest: list[str]) -> list[str]:
    operands = [word for word in rest if word and not word.startswith("-")]
    if program == "sed" and any(re.match(r"-\w*i|--in-place", word) for word in rest):
        return operands[max(1, rest.count("-e")) :]  # its scripts come first
    return operands if program == "tee" else []


def _unquoted(word: str) -> str:
    return _QUOTING.sub(lambda quoted: "".join(quoted.groups("")), word)
