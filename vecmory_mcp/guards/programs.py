"""What is known of particular programs: their names, their options and what they run or write."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

INSTALLERS = "npm|yarn|pnpm|bun|pip3?|pipx|pipenv|poetry|conda|uv|brew|apt-get|apt"
UNMISTAKABLE = (
    f"{INSTALLERS}|npx|git|gh|docker-compose|docker|kubectl|helm|terraform|cargo|gradle|mvn"
    "|sudo|rm|curl|wget|pytest|jest|prisma"
)
"""Names that mean a program even in the middle of a sentence."""
KNOWN = f"{UNMISTAKABLE}|make|python3?|node|go|java|ruby|php|sh|bash|ssh|psql|mysql|aws|sed|grep"

_WRAPPERS = {
    "sudo": "-u -g --user --group",
    "doas": "-u",
    "env": "-u -C --unset --chdir",
    "timeout": "-s -k --signal",
    "xargs": "-I -d -a -E",
    "time": "-f -o",
    "nohup": "",
    "nice": "",
    "stdbuf": "",
    "watch": "",
    "exec": "",
    "command": "",
    "rtk": "",
}
_UV = (
    "--with -w --with-requirements --with-editable --python -p --project --directory --package "
    "--extra --group --only-group --no-group --env-file --from --index --index-url"
)
_NPM = "-p --package -w --workspace --prefix"
_PNPM = "--filter -F --dir -C --package"
_CONDA = "-n --name -p --prefix --cwd"
RUNNERS = {
    "uv run": _UV,
    "uv tool run": _UV,
    "uvx": _UV,
    "poetry run": "-C --directory -P --project",
    "pipenv run": "",
    "pipx run": "--spec --python",
    "pdm run": "-p --project",
    "hatch run": "-e --env",
    "rye run": "",
    "pixi run": "-e --environment --manifest-path",
    "conda run": _CONDA,
    "mamba run": _CONDA,
    "micromamba run": _CONDA,
    "npx": _NPM,
    "npm exec": _NPM,
    "pnpx": _PNPM,
    "pnpm exec": _PNPM,
    "pnpm dlx": _PNPM,
    "yarn exec": "--cwd",
    "yarn dlx": "-p --package",
    "bunx": "-p --package",
    "bun x": "-p --package",
    "bundle exec": "",
    "corepack": "",
    "cross-env": "",
    "dotenv run": "-f --file",
}
"""Like the wrappers, these run the rest of their line. Each has its options that take a word."""

_OPTIONS_WITH_VALUE = {
    "git": "-C -c --git-dir --work-tree --namespace -m --message",
    "gh": "-R --repo",
    "docker": "--context -c -H --host --config -f --file -p --project-name --profile --env-file",
    "docker-compose": "-f --file -p --project-name --profile --env-file",
    "kubectl": "--context -n --namespace --kubeconfig --cluster",
    "helm": "--kube-context -n --namespace --kubeconfig",
    "aws": "--profile --region --endpoint-url",
    "make": "-C -f --directory --file",
    "just": "-f --justfile -d --working-directory",
    "mise": "-C --cd -E --env",
    "npm": "--prefix -w --workspace --registry",
    "pnpm": "--filter -F --dir -C --reporter --registry",
    "yarn": "--cwd --registry",
    "bun": "--cwd --filter -F",
    "uv": "--project --directory --python --cache-dir",
    "pip": "--python --proxy --cache-dir",
    "poetry": "-C --directory -P --project",
    "cargo": "-C -Z --config --color",
    "go": "-C",
}
_SAME = {
    "git": {"--force": "-f"},
    "rm": {"--force": "-f", "--recursive": "-r", "-R": "-r"},
    "git commit": {"-n": "--no-verify"},
    "npm": {"i": "install"},
    "pnpm": {"i": "install"},
    "bun": {"i": "install", "a": "add"},
}
RUN_AFTER_DASHES = ("mise exec", "mise x", "doppler run", "op run", "aws-vault exec", "dotenvx run")
SHELLS = ("sh", "bash", "zsh", "dash")


def name(word: str) -> str:
    """Without a folder, a version or a Windows suffix."""
    file = word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe").removesuffix(".cmd")
    program = file.partition("@")[0] or file
    bare = program.rstrip("0123456789.")
    return bare if bare in ("python", "pip") and not program.startswith(f"{bare}2") else program


def arguments(program: str, words: Sequence[str]) -> tuple[list[str], list[str]]:
    """A command's flags and its operands, each in one spelling."""
    same, with_value = _SAME.get(program, {}), _OPTIONS_WITH_VALUE.get(program, "").split()
    if program == "git":
        words = list(_spelled_out(words))
    flags: list[str] = []
    operands: list[str] = []
    for before, word in pairwise(words):
        if not word.startswith("-"):
            if before not in with_value:
                operands.append(same.get(word, word))
        elif before != "-m" or program != "git":  # a commit message may start with a dash
            flags.append(same.get(word, word))
    if program == "yarn" and operands[:1] == ["workspace"] and operands[2:]:
        operands = operands[2:]
    if operands:
        same = _SAME.get(f"{program} {operands[0]}", {})
    return [same.get(flag, flag) for flag in flags], operands


def _spelled_out(words: Sequence[str]) -> Iterator[str]:
    """Git's `-nm wip` and `-nmwip` as `-n -m wip`."""
    for before, word in pairwise(("", *words)):
        is_flag = word.startswith("-") and before != "-m"
        joined = is_flag and re.fullmatch(r"-([A-Za-ln-z]*)(m?)((?<=m).+)?", word, re.S)
        if joined and word != "-":
            yield from (f"-{letter}" for letter in joined[1] + joined[2])
            yield from filter(None, [joined[3]])
        else:
            yield "--no-verify" if word in ("--no-veri", "--no-verif") else word


def wrapped(program: str, rest: Sequence[str]) -> tuple[str, Sequence[str]]:
    """The name of the wrapper or runner that this is, and the command that it runs, if any."""
    if program in ("python", "py") and "-m" in rest[:3] and rest[0].startswith("-"):
        return "python -m", rest[rest.index("-m") + 1 :]
    if program == "find" and "-exec" in rest:
        return program, rest[rest.index("-exec") + 1 :]
    if program == "command" and ("-v" in rest[:1] or "-V" in rest[:1]):
        return "", ()
    if "--" in rest and f"{program} {rest[0]}" in RUN_AFTER_DASHES:
        return f"{program} {rest[0]}", rest[rest.index("--") + 1 :]
    if program == "rtk" and rest[1:] and rest[0] in ("test", "err", "proxy"):
        return program, rest[1:]
    if program in _WRAPPERS:
        return program, _after_options(rest, _WRAPPERS[program])
    for runner, options in RUNNERS.items():
        first, *subcommands = runner.split()
        if first != program:
            continue
        after = _after_options(rest, options)
        if list(after[: len(subcommands)]) == subcommands:
            return runner, _after_options(after[len(subcommands) :], options)
    return "", ()


def scripts(program: str, rest: Sequence[str]) -> list[str]:
    """The text that a command hands to a shell."""
    if program in SHELLS:
        return [script for option, script in pairwise(rest) if re.fullmatch(r"-\w*c", option)]
    return [" ".join(rest)] if program == "eval" else []


def edited(program: str, rest: Sequence[str]) -> list[str]:
    operands = [word for word in rest if word and not word.startswith("-")]
    if program == "sed" and any(re.match(r"-\w*i|--in-place", word) for word in rest):
        return operands[max(1, rest.count("-e")) :]  # its scripts come first
    if program in ("cp", "mv") and len(operands) > 1 and "-t" not in rest:
        *sources, target = operands
        if target.endswith("/") or target == "." or len(sources) > 1:
            return [posixpath.join(target, posixpath.basename(source)) for source in sources]
        return [target]
    return operands if program == "tee" else []


def removed(program: str, rest: Sequence[str]) -> list[str]:
    """The files, folders and wildcards that a command deletes or moves away."""
    if program == "git" and rest and rest[0] in ("rm", "mv"):
        if {"--cached", "--dry-run", "-n"} & set(rest):
            return []
        program, *rest = rest
    operands = [word for word in rest if word and not word.startswith("-")]
    if program == "mv":
        return operands[1:] if "-t" in rest[:1] else operands[:-1]
    return operands if program in ("rm", "unlink") else []


def may_write(line: str) -> bool:
    """A quick look, which spares most lines the parser."""
    return bool(re.search(r">(?!&\d|\s*/dev/null)|\b(?:tee|sed|cp|mv|rm|unlink)\b", line))


def _after_options(words: Sequence[str], with_value: str) -> Sequence[str]:
    valued = with_value.split()
    for place, (before, word) in enumerate(pairwise(("", *words))):
        if before not in valued and not re.fullmatch(r"-.*|[\d.]+[smhd]?", word):
            return words[place:]
    return ()
