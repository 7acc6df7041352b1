"""Splits a command line into the simple commands that it would run. It never runs anything."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

# shlex forgets what was quoted, and knows neither here-documents nor substitutions.
_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
      | (?P<heredoc>(?<!<)<<-?[ \t]*['"\\]?(?P<marker>\w+)['"]?)
      | (?P<redirect>\d?(?:&>>?|>[>&|]?|<+&?))
      | (?P<joint>\$\(|[;&|()`\n])
      | (?P<word>(?:'[^']*+'|"(?:\\.|[^"\\])*+"|\\[^\n]|\$(?!\()|[^\s;&|()`<>'"\\$])++)
      | (?P<unclosed>['"].*)""",
    re.X | re.S,
)
_QUOTING = re.compile(r"""'([^']*)'|"((?:\\.|[^"\\])*)"|\\(\W)""", re.S)
_SUBSTITUTION = re.compile(r"(?<!\\)(?:\$\(([^()\n]*)\)|`([^`\n]*)`)")
_ASSIGNMENT = re.compile(r"\w+=")
_KEYWORDS = {"if", "then", "else", "elif", "do", "while", "until", "!", "{"}
_WRAPPERS = {"sudo", "env", "time", "nohup", "nice", "exec", "command", "xargs", "timeout"}
_SHELLS = {"sh", "bash", "zsh", "dash"}
_DEEPEST = 3


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    variables: tuple[str, ...]
    written: tuple[str, ...]
    """The files that it plainly writes."""

    @property
    def program(self) -> str:
        return program_name(self.words[0]) if self.words else ""


def program_name(word: str) -> str:
    name = re.split(r"[/\\]", word)[-1].removesuffix(".exe")
    return re.sub(r"^(python|pip)[\d.]+$", r"\1", name)


def commands(line: str, depth: int = 0) -> Iterator[Command]:
    """Every command, and again without each wrapper: `sudo make` is also `make`."""
    for words, written in _split(line):
        variables: list[str] = []
        for word in words:
            if word.count("'") < 2 and depth < _DEEPEST:
                for inner in _SUBSTITUTION.findall(word):
                    yield from commands("".join(inner), depth + 1)
        words = [_unquoted(word) for word in words]
        for _ in range(_DEEPEST + 1):
            start = next((i for i, w in enumerate(words) if not _is_prefix(w)), len(words))
            variables += words[:start]
            words = words[start:]
            command = Command(tuple(words), tuple(variables), (*written, *_edited(words)))
            yield command
            if command.program in _SHELLS and depth < _DEEPEST:
                for flag, script in zip(words, words[1:], strict=False):  # noqa: RUF007
                    if re.fullmatch(r"-\w*c", flag):
                        yield from commands(script, depth + 1)
            if not (words := _wrapped(command)):
                break


def _split(line: str) -> Iterator[tuple[list[str], list[str]]]:
    words: list[str] = []
    written: list[str] = []
    redirect = marker = ""
    place = 0
    while token := _TOKEN.search(line, place):
        place = token.end()
        if token["heredoc"]:
            marker = token["marker"]
        elif token["redirect"]:
            redirect = token["redirect"]
        elif token["word"] and redirect:
            written += [_unquoted(token["word"])] if ">" in redirect else []
            redirect = ""
        elif token["word"]:
            words.append(token["word"])
        elif token["joint"] and line[token.start() - 1 : place] != "\\\n":
            yield words, written
            words, written = [], []
            if marker and token["joint"] == "\n":
                end = re.compile(rf"^[ \t]*{marker}$", re.M).search(line, place)
                place, marker = end.end() if end else len(line), ""
    yield words, written


def _wrapped(command: Command) -> list[str]:
    rest = list(command.words[1:])
    if command.program == "python" and rest[:1] == ["-m"]:
        return rest[1:]
    if command.program not in _WRAPPERS or rest[:1] in (["-v"], ["-V"]):
        return []
    for i, word in enumerate(rest):
        if not (re.match(r"[-\d]", word) or (i and rest[i - 1] in ("-u", "-g", "-I"))):
            return rest[i:]
    return []


def _edited(words: list[str]) -> list[str]:
    in_place = words[:1] == ["sed"] and any(re.match(r"-\w*i|--in-place", word) for word in words)
    return words[1:] if in_place or words[:1] == ["tee"] else []


def _is_prefix(word: str) -> bool:
    return word in _KEYWORDS or bool(_ASSIGNMENT.match(word))


def _unquoted(word: str) -> str:
    return _QUOTING.sub(lambda quoted: "".join(quoted.groups("")), word)
