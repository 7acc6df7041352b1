"""Which commands run tests, a build, lint or a type check, and on which files."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from vecmory_mcp.corrections.required_commands import DOING_NOTHING
from vecmory_mcp.guards import programs, tasks
from vecmory_mcp.guards.shell import Command
from vecmory_mcp.objections.success_wording import Kind


class Language(NamedTuple):
    """Each command is a program and the operands that it needs, with commas between commands."""

    suffixes: str
    tests: str = ""
    build: str = ""
    lint: str = ""
    types: str = ""
    is_compiled: bool = False
    """Tests cannot pass unless it builds."""


LANGUAGES = (
    Language(
        "py pyi pyx",
        tests="pytest, py.test, unittest, nose2, tox, nox, hatch test, manage.py test",
        build="build, uv build, poetry build, hatch build, compileall, py_compile",
        lint="ruff check, flake8, pylint",
        types="mypy, pyright, basedpyright, ty check, pyrefly check",
    ),
    Language(
        "js jsx mjs cjs ts tsx mts cts vue svelte astro",
        tests="jest, vitest, mocha, ava, playwright test, cypress run, node --test, tsx --test, "
        "deno test, ng test, vscode-test",
        build="tsc, vite build, next build, ng build, webpack, rollup, esbuild, tsup",
        lint="eslint, oxlint, biome check, biome lint, biome ci, deno lint, next lint",
        types="tsc, tsgo, vue-tsc, svelte-check, deno check, next build",
    ),
    Language(
        "go",
        tests="go test, gotestsum, ginkgo",
        build="go build, go install, go vet",
        lint="golangci-lint run, go vet, staticcheck",
        is_compiled=True,
    ),
    Language(
        "rs",
        tests="cargo test, cargo t, cargo nextest",
        build="cargo build, cargo check, cargo clippy",
        lint="cargo clippy",
        is_compiled=True,
    ),
    Language(
        "java kt scala groovy",
        tests="mvn test, mvn verify, mvn package, mvn install, gradle test, gradle check, "
        "gradle build, sbt test",
        build="mvn compile, mvn package, mvn verify, mvn install, gradle build, "
        "gradle assemble, sbt compile, javac",
        lint="ktlint, detekt, checkstyle, gradle check, mvn verify",
        is_compiled=True,
    ),
    Language("cs fs vb", "dotnet test", "dotnet build, msbuild", "dotnet format", is_compiled=True),
    Language(
        "c h cc cpp cxx hpp",
        tests="ctest, meson test, bazel test",
        build="cmake --build, ninja, meson compile, bazel build, gcc, g++, cc, clang, clang++",
        lint="clang-tidy, cppcheck",
        is_compiled=True,
    ),
    Language(
        "swift m mm",
        tests="swift test, xcodebuild test",
        build="swift build, xcodebuild",
        lint="swiftlint",
        is_compiled=True,
    ),
    Language("rb", "rspec, rails test", lint="rubocop, standardrb", types="srb tc, steep check"),
    Language("php", "phpunit, pest, artisan test", lint="phpcs, pint", types="phpstan, psalm"),
    Language("ex exs", "mix test", "mix compile", "mix credo", "mix dialyzer"),
    Language("dart", "dart test, flutter test", "flutter build", "dart analyze, flutter analyze"),
    Language("hs", "cabal test, stack test", "cabal build, stack build", "hlint", is_compiled=True),
    Language("zig", "zig test", "zig build", is_compiled=True),
    Language("sh bash", "bats", lint="shellcheck"),
)
_SAME_PROGRAM = {"gradlew": "gradle", "mvnw": "mvn"}
_TASK_RUNNERS = ("task", "rake", "turbo", "nx", "lerna", "composer", "poe", "gradle", "deno")
_INTERPRETERS = (*programs.SHELLS, "python", "node", "tsx", "ruby", "php")
_TASK_NAMES: dict[Kind, str] = {
    "tests": r"tests?|t|specs?|e2e|coverage",
    "build": r"build|compile",
    "lint": r"lint",
    "types": r"types?|typecheck|tsc",
}
_ANY_CHECK = r"checks?|ci|verify|validate|all|qa|precommit|preflight"
_CONTAINERS = ("docker", "docker-compose", "podman", "kubectl")
_HOOK_RUNNERS = ("pre-commit", "prek", "lefthook", "tox", "nox")
_SELECTING = r"-(?:k|t|run|-grep|-filter|-test-name-pattern|-lf|Dtest)(?:=.*)?"
_WITHOUT_TESTS = (
    r" (?:-D(?:skipTests|maven\.test\.skip)(?:=true)?|(?:-x|--exclude-task) test|--no-run"
    r"|--list(?:-tests|Tests)?|-list|--co)(?: |$)"
)
KINDS = tuple(_TASK_NAMES)


class Check(NamedTuple):
    kind: Kind
    language: Language | None = None
    """None for a task or script that is known only by its name."""
    is_sure: bool = True
    """False if it may have checked this, as `make ci` may."""


def checks(command: Command) -> list[Check]:
    if not command.words or DOING_NOTHING & set(command.words):
        return []
    program = _SAME_PROGRAM.get(command.program, command.program)
    said = [program, *command.words[1:]]
    if program in _INTERPRETERS and said[1:] and not said[1].startswith("-"):
        said = [programs.name(said[1]), *said[2:]]
    is_contained = program in _CONTAINERS and not {"exec", "run"}.isdisjoint(said)
    programs_run = said[2:] if is_contained else said[:1]
    found = [
        Check(kind, language)
        for language in LANGUAGES
        for kind in KINDS
        for first, *needed in map(str.split, filter(None, getattr(language, kind).split(",")))
        if first in programs_run and set(needed) <= set(said[1:])
    ]
    found = found or _by_name(command, program)
    if re.search(_WITHOUT_TESTS, " ".join(command.words)):
        found = [check for check in found if check.kind != "tests"]
    if program in _HOOK_RUNNERS:
        found += [Check(kind, is_sure=False) for kind in KINDS]
    implied: tuple[Kind, ...] = ("build", "types")
    for each in list(found):
        if each.language.is_compiled if each.language else each.kind in implied:
            found += [Check(kind, each.language, is_sure=False) for kind in implied]
    return found


def is_narrowed(command: Command) -> bool:
    """Whether it names the tests that it is to run."""
    return any(
        re.fullmatch(_SELECTING, word) or re.search(r"::|\w\.[a-z]{2,3}$|\w/\w", word)
        for word in command.words[1:]
    )


def language_of(path: str) -> Language | None:
    """None for a file that is not code, such as docs, data and settings."""
    suffix = PurePosixPath(path).suffix[1:].lower()
    return next((each for each in LANGUAGES if suffix in each.suffixes.split()), None)


def _by_name(command: Command, program: str) -> list[Check]:
    names = [name for _, name in tasks.named(command)]
    operands = programs.arguments(program, command.words)[1]
    if program in _TASK_RUNNERS or "--run" in command.words:
        names = operands
    elif program in _INTERPRETERS:
        names = [programs.name(each) for each in operands[:1]]
    elif "/" in command.words[0]:
        names = [program]
    elif program in ("make", "just") and not names:
        names = ["build", "all"]
    parts = [part.lower() for name in names for part in re.findall(r"[A-Za-z][a-z\d]*", name)]
    found = [
        Check(kind)
        for kind, pattern in _TASK_NAMES.items()
        if any(re.fullmatch(pattern, part) for part in parts)
    ]
    if any(re.fullmatch(_ANY_CHECK, part) for part in (parts[-1:] if not found else [])):
        found += [Check(kind, is_sure=False) for kind in KINDS]
    return found
