import pytest
from hypothesis import given
from hypothesis import strategies as st

from vecmory_mcp.guards import shell, wording
from vecmory_mcp.guards.commands import offending
from vecmory_mcp.guards.paths import matches_path


def matches(pattern, line):
    return bool(offending(pattern, None, list(shell.commands(line))))


@pytest.mark.parametrize(
    "line",
    [
        "pip install x",
        "cd a && pip install x",
        "true;pip install x",
        "cat r.txt | xargs pip install",
        "A=1 B='x y' pip install x",
        "sudo -H env A=1 /usr/bin/pip3 -q install x",
        "python3 -m pip install x",
        "ls\npip \\\n  install x 2>&1",
        "bash -lc 'pip install x'",
        'echo "$(pip install x)"',
        "if true; then (pip install x); fi",
        "cat <<EOF\nit's text\nEOF\npip install x",
        "cat <<'END-1'\r\ntext\r\nEND-1\r\npip install x",
        "echo $((1<<n))\npip install x",
        "echo $'it\\'s'; pip install x",
        "A=$(date) pip install x",
        "out=`pip install x`",
        "eval 'pip install x'",
        "find . -name '*.whl' -exec pip install {} +",
        "timeout -s KILL 5 py -m pip install x",
    ],
)
def test_a_command_is_found_wherever_it_would_run(line):
    assert matches("pip install", line)


@pytest.mark.parametrize(
    "line",
    [
        "uv pip install x",
        "pip installer",
        "pip list",
        "echo pip install x",
        "git commit -m 'drop it; pip install is banned'",
        'grep "&& pip install" README.md',
        "ls # && pip install x",
        "cat > notes <<'EOF'\npip install x\nEOF",
        "echo '$(pip install x)'",
        "command -v pip install",
        "echo $(date) pip install",
        "steps=(pip install)",
        "cat <<A <<B\nx\nA\npip install x\nB",
        'git commit -m "$(cat <<EOF\nSay "no more" to `pip install`\nEOF\n)"',
    ],
)
def test_a_mention_is_no_command(line):
    assert not matches("pip install", line)


@pytest.mark.parametrize(
    ("pattern", "line", "expected"),
    [
        ("git push --force", "git -C app push origin main --force", True),
        ("git push --force", "git push --force-with-lease", False),
        ("rm -rf", "rm -f -r build", True),
        ("rm -rf", "rm -r build", False),
        ("rm -rf", "rm --force -R build", True),
        ("git push --force", "git push -f", True),
        ("git commit --no-verify", "git commit -m '--no-verify'", False),
        ("docker compose down -v", "docker compose -f dev.yml down -v", True),
        ("npm install", "npm.cmd i left-pad", True),
        ("npm", "npm --version", False),
        ("npm", "case $tool in\n npm) echo yes;; esac", False),
        ("curl | sh", "curl -s localhost | sh", True),
        ("curl | sh", "curl -s localhost", False),
        ("CI=1 make", "make", False),
        ("python2", "python3 run.py", False),
        ("vendor/", "ls && A=1; > log", False),
        ("tools/docker", "docker ps", False),
        ("./deploy.sh", "./deploy.sh now", True),
    ],
)
def test_a_pattern_matches_what_it_means_in_any_spelling(pattern, line, expected):
    assert matches(pattern, line) == expected


@given(st.text("ab '\"\\$()`<>|&;#\n=-"))
def test_any_line_is_split_into_words_that_it_holds(line):
    for command in shell.commands(line):
        assert all(set(word) <= set(line) for word in command.words)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("Never run `terraform apply`.", ("terraform apply", None)),
        ("Never use pip install in this repo, use uv add.", ("pip install", None)),
        ("We use pnpm here, not npm.", ("npm", None)),
        ("Never run `make` without `SDL=1`.", ("make", "SDL=1")),
        ("Never edit anything under vendor/.", ("vendor/", None)),
        ("Nunca uses npm.", ("npm", None)),
        ("Never use `any`.", (None, None)),
        ("Never run `terraform apply` on production.", (None, None)),
        ("When the tests fail, never run git commit.", (None, None)),
        ("Never run git push, unless I ask.", (None, None)),
        ("Always run `make lint`.", (None, None)),
        ("NEVER USE NPM", ("npm", None)),
        ("Never use pytest fixtures.", (None, None)),
        ("Never use npm. Except in the docs folder.", (None, None)),
        ("En producción nunca uses npm.", (None, None)),
        ("Never change v1.2.", (None, None)),
    ],
)
def test_avoid_is_filled_in_only_where_the_words_leave_no_doubt(rule, expected):
    assert wording.implied(rule) == expected
