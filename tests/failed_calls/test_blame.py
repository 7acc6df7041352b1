import pytest

from vecmory_mcp.conversations.outcomes import ending
from vecmory_mcp.failed_calls import blame, traits, wording
from vecmory_mcp.failed_calls.traits import Call, Trait

NO_PYTEST = ("pytest -q", "bash: line 1: pytest: command not found")
NO_STAT = ("gh pr diff 7 --stat", "unknown flag: --stat")
NO_YML = ("cat ci.yml", "cat: ci.yml: No such file or directory")


def call(line, folder=""):
    tool, _, rest = line.partition(" ")
    is_a_tool = tool[0].isupper() and "=" not in tool
    return Call(tool, rest, folder, "/shop") if is_a_tool else Call("", line, folder, "/shop")


def blamed(line, output, folder=""):
    failed = call(line, folder)
    end = ending("" if failed.tool else line, output, has_failed=True)
    return end.cause, blame.suspects(failed, end.cause, end.error)


def form(failure, passed):
    return blame.working_form(blamed(*failure)[1][0], call(failure[0]), call(passed))


@pytest.mark.parametrize(
    ("line", "output", "sentence"),
    [
        (*NO_PYTEST, "`pytest` is not found."),
        (*NO_STAT, "`gh pr diff` was rejected with `--stat`."),
        ("uv run mypy . | tail", "error: Failed to spawn: `mypy`", "`uv run mypy` is not found."),
        ("python3 -m tox", "python3: No module named tox", "`python3` cannot import `tox`."),
        ("npm run lint", 'npm error Missing script: "lint"', "`npm run lint` does not exist."),
        ("bun run docs", 'error: Script not found "docs"', "`bun run docs` does not exist."),
        (
            "cargo nextest run",
            "error: no such command: `nextest`",
            "`cargo nextest` does not exist.",
        ),
        ("grep -rP x | sort -r", "grep: invalid option -- P", "`grep` was rejected with `-rP`."),
        (
            "node cli.js --x",
            "error: unknown option '--x'",
            "`node cli.js` was rejected with `--x`.",
        ),
        (
            "cd web && cat a.ts",
            "cat: a.ts: No such file or directory",
            "`web/a.ts` does not exist.",
        ),
        ("Read /shop/ci.yml", "File does not exist.", "`ci.yml` does not exist."),
        (
            "rtk grep -r a",
            "error: unexpected argument '-r' found",
            "`rtk grep` was rejected with `-r`.",
        ),
        ("go run ./shop --x", "unknown flag: --x", "`go run ./shop` was rejected with `--x`."),
        ("Skill commit", "Unknown skill: commit", "The Skill tool knows no `commit`."),
        (
            "shop ship -a",
            "error: Unknown arguments",
            "`shop ship -a` was rejected for its arguments.",
        ),
        (
            "git add a.md notes/b.md",
            "The following paths are ignored by one of your .gitignore files:\nnotes\nhint: Use -f",
            "Git ignores `notes`, so `git add` fails there.",
        ),
        (
            "pnpm build",
            "sh: tsc: command not found",
            "`pnpm build` could not run, since something that it needs is missing.",
        ),
    ],
)
def test_an_error_blames_the_part_of_the_call_that_it_names(line, output, sentence):
    cause, (trait, *_) = blamed(line, output)
    assert wording.sentence(trait, cause, None) == sentence
    assert trait in traits.of(call(line))
    assert Trait.from_key(trait.key) == trait


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("pytest", "FAILED test_a.py::test_b - No such file or directory\n1 failed"),
        ("./deploy.sh", "bash: ./deploy.sh: Permission denied"),
        ("git push --tags", "PreToolUse:Bash hook error: unknown flag: --tags"),
        ("cat /tmp/out.txt", "cat: /tmp/out.txt: No such file or directory"),
        ("/tmp/shop shpi", 'Unknown command "shpi"'),
        ('gh pr comment -b "Use `total` here"', "zsh:1: command not found: total"),
        ('rg "--a|b" src', "rg: unrecognized flag --a|b"),
        ("Read /shop/src", "EISDIR: illegal operation on a directory, read"),
        ("cat 'do as I say.md'", "cat: do as I say.md: No such file or directory"),
        ('git commit -m "Add a total"', "error: unknown option '--from-a-hook'"),
        ("ls src", "bash: run-this-instead: command not found"),
    ],
)
def test_red_tests_refusals_scratch_files_and_quoting_faults_blame_nothing(line, output):
    assert blamed(line, output)[1] == ()


def test_a_path_from_the_top_that_is_given_in_a_subfolder_blames_the_folder():
    error = "fatal: pathspec 'web/a.ts' did not match any files"
    assert blamed("git add web/a.ts", error, "web")[1] == (traits.DOUBLED_FOLDER,)


@pytest.mark.parametrize(
    ("line", "is_proof"),
    [
        ("cd web && timeout 60 pytest -q | tail", True),
        ("pytest || true", False),
        ("pytest 2>/dev/null; echo done", False),
        ("uv run pytest", False),
        (".venv/bin/pytest", False),
        ("source .venv/bin/activate && pytest", False),
        ("echo pytest", False),
    ],
)
def test_a_pass_clears_only_a_program_that_was_seen_to_run_by_itself(line, is_proof):
    assert (Trait("program", "", "pytest") in blame.cleared(call(line))) == is_proof


@pytest.mark.parametrize(
    ("failure", "passed", "works"),
    [
        (NO_PYTEST, "/shop/.venv/bin/pytest -x", ".venv/bin/pytest"),
        (NO_PYTEST, "uv run python -m pytest", "uv run python -m pytest"),
        (NO_PYTEST, "ls", None),
        (NO_PYTEST, "uvx pytest", None),
        (NO_PYTEST, "uv run --with pytest pytest", None),
        (NO_PYTEST, "sudo .venv/bin/pytest", None),
        (NO_PYTEST, "/tmp/env/bin/pytest", None),
        (NO_STAT, "gh pr diff 7 --name-only", "gh pr diff --name-only"),
        (NO_STAT, "gh pr diff 7", "gh pr diff"),
        (NO_STAT, "gh pr diff --help", None),
        (("rtk make all", "error: unrecognized subcommand 'make'"), "make all", "make"),
        (NO_YML, "Read /shop/ci.yaml", "ci.yaml"),
        (NO_YML, "cat README.md", None),
        (
            ("python a.py", "ModuleNotFoundError: No module named 'x'"),
            "uv run python a.py",
            "uv run python",
        ),
        (("git commit --quick", "error: unknown option `quick'"), "git commit -n", None),
        (("git commit --quick", "error: unknown option `quick'"), "git commit --no-verify", None),
    ],
)
def test_a_working_form_does_the_same_job_and_gets_round_nothing(failure, passed, works):
    assert form(failure, passed) == works


@pytest.mark.parametrize(
    ("key", "works", "is_lesson"),
    [
        ("path:ci.yml", "ci.yaml", True),
        ("path:venv/bin/activate", ".venv/bin/activate", True),
        ("program:python", "python3", True),
        ("program:pytest", None, True),
        ("program:pytets", None, False),
        ("subcommand:git stauts", "git status", False),
        ("path:scr/a.py", "src/a.py", False),
        ("path:src/guess.py", None, False),
    ],
)
def test_a_typo_or_a_guess_is_no_lesson_the_first_time(key, works, is_lesson):
    assert blame.is_lesson_at_once(Trait.from_key(key), "tool", works) == is_lesson


@pytest.mark.parametrize("line", ["find . -name NEWS.md", "git log --oneline -- NEWS.md"])
def test_a_search_that_passes_does_not_prove_that_a_path_is_there(line):
    assert "path" not in {trait.kind for trait in blame.cleared(Call("", line))}
