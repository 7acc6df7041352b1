"""Whatever vecmory says that it will stop, it stops."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import add, vecmory
from vecmory_mcp.errors import InputError
from vecmory_mcp.guards import checks
from vecmory_mcp.guards.calls import Call
from vecmory_mcp.guards.form import Guard
from vecmory_mcp.importers import export_format
from vecmory_mcp.memory.curate import revise
from vecmory_mcp.records import Draft

ROOT = Path("/no/such/project").resolve()
NAMES = st.from_regex(r"z[a-z0-9_-]{1,6}", fullmatch=True)
PROGRAMS = NAMES | st.sampled_from(["git", "npm", "make", "python3", "./run.sh", "export", "uv"])
ARGUMENTS = NAMES | st.sampled_from(
    ["-f", "-rf", "--force", "--env=prod", "A=1", ".", "a/b.txt", "'a b'", "[x]", "é", "$HOME"]
)
WRITINGS = st.sampled_from(["{}", "`{}`", '"{}"', " {} ", "$ {}", "`$ {}`", "Bash({}:*)", "{} ..."])
LINES = st.sampled_from(
    [
        "{}",
        "{} more 2>&1 | tail",
        "cd app && B=2 {}",
        "(ls; {}) > log",
        "uv run {}",
        "sudo -u me poetry run {}",
        "ls | sort | uniq\n{} > log",
        'echo "$({})"',
        "for i in 1 2; do {}; done",
        "cat <<EOF\nit's\nEOF\n{}",
    ]
)
GLOBS = st.sampled_from(
    [
        ("{0}/**", "{0}/a/{1}"),
        ("{0}/", "a/{0}/{1}"),
        ("./{0}/{1}", "{0}/{1}"),
        ("/{0}/*.{1}", "{0}/a.{1}"),
        ("**/{0}/**/*.{1}", "a/{0}/b.{1}"),
        ("*.{{{0},{1}}}", "a/b.{1}"),
        ("{0}/[{1}]/**", "{0}/[{1}]/a"),
        ("{0}/({1})/", "{0}/({1})/a"),
        ("My {0}/**", "My {0}/{1}"),
        ("{0}", "{0}/{1}"),
    ]
)


@st.composite
def commands(draw):
    command = " ".join([draw(PROGRAMS), *draw(st.lists(ARGUMENTS, max_size=3))])
    return draw(WRITINGS).format(command), Call(draw(LINES).format(command), (), ROOT, ROOT)


@st.composite
def paths(draw):
    names = draw(NAMES), draw(NAMES)
    glob, file = (each.format(*names) for each in draw(GLOBS))
    calls = [Call("", [ROOT / file], ROOT, ROOT), Call(f"(cd a); ls > '{file}'", (), ROOT, ROOT)]
    return draw(WRITINGS).format(glob), draw(st.sampled_from(calls))


def stops(guard, call):
    return bool(call.offending_commands(guard) or call.offending_files(guard))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(commands() | paths(), min_size=1, max_size=3), st.sampled_from([", ", "\n"]))
def test_a_generated_guard_stops_each_thing_that_it_names(cases, separator):
    written = separator.join(pattern for pattern, _ in cases)
    stored = checks.checked("", written, None).avoid

    assert checks.promise("", stored, None).startswith("It stops")
    for avoid in (stored, written):
        guard = Guard.read("", avoid, None)
        assert all(stops(guard, call) for _, call in cases)
        assert not stops(guard, Call("true > other", (), ROOT, ROOT))


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.text("ab A*/.,-[]{}()!#$'\"`\\|;<>=~\n", max_size=12))
def test_any_guard_is_refused_or_can_be_enforced(avoid):
    call = Call("a b > a/b", [ROOT / "a.b"], ROOT, ROOT)
    as_written = stops(Guard.read("", avoid, None), call)
    if stored := checks.usable("", avoid, None)[0]:
        assert stops(Guard.read("", stored, None), call) == as_written


@pytest.mark.parametrize(
    ("avoid", "stored", "line"),
    [
        ("yarn add, npm install", "yarn add, npm install", "npm i x"),
        ("yarn add,npm install", "yarn add, npm install", "yarn add x"),
        ('["yarn add", "npm install"]', "yarn add, npm install", "npm i x"),
        ("`npm` or `yarn`", "npm, yarn", "yarn"),
        ("npm|yarn", "npm, yarn", "yarn"),
        ('"yarn add"', "yarn add", "yarn add x"),
        ("$ Yarn add <package>", "yarn add", "yarn add x"),
        ("```bash\nyarn add\n```", "yarn add", "yarn add x"),
        ("*yarn add*", "yarn add", "yarn add x"),
        ("Git Push —force", "git push --force", "git push -f"),
        ("a.lock b.lock", "a.lock, b.lock", "echo > b.lock"),
        ("--no-verify", "--no-verify", "git commit --no-verify"),
        ("HUSKY=0", "HUSKY=0", "HUSKY=0 git commit"),
    ],
)
def test_a_guard_works_as_a_person_means_it(memory, chat, avoid, stored, line):
    assert memory.remember("Keep to our tools.", "correction", avoid=avoid).avoid == stored
    assert not chat.bash("git status").to_model
    assert chat.bash(line).to_model


@pytest.mark.parametrize(
    ("avoid", "unless"),
    [
        ("Co-Authored-By", None),
        ("Co-Authored-By: Someone", None),
        ("git commit co-authored-by", None),
        ("// TODO", None),
        ("DROP TABLE", None),
        ("print(", None),
        ("using npm", None),
        ("git push to main", None),
        (r"^npm\s+i", None),
        ("../gen/**", None),
        ("git push", "the user asks"),
        ("pip install", "install"),
    ],
)
def test_a_guard_that_cannot_work_is_refused_on_every_way_in(
    memory, workspace, tmp_path, avoid, unless
):
    file = tmp_path / "rules.jsonl"
    line = {"text": "No.", "kind": "correction", "avoid": avoid, "unless": unless}
    file.write_text(json.dumps(line), encoding="utf-8")
    known = memory.remember("Take care.", "correction")
    for way_in in (
        lambda: memory.remember("No.", "correction", avoid=avoid, unless=unless),
        lambda: revise(workspace, workspace.actor, known.id, "No.", avoid=avoid, unless=unless),
        lambda: export_format.read(file),
    ):
        with pytest.raises(InputError, match="give a"):
            way_in()


def test_the_reply_to_remember_names_an_exception_and_each_command_that_waits(project):
    rule = ("remember", "--kind", "correction")
    guarded = vecmory(*rule, "Build with SDL on.", "--avoid", "make", "--unless", "SDL=1").stdout
    assert "It stops `make` once. It makes an exception for `SDL=1`." in guarded
    required = vecmory(*rule, "Test first.", "--requires", "pytest, tox").stdout
    assert "`pytest` or `tox` to pass before `git commit` or `git push` or" in required


def test_an_export_loads_with_a_guard_that_would_now_be_refused(tmp_path):
    lines = [{"format": "vecmory", "version": 1}]
    lines += [{"text": "No.", "kind": "correction", "avoid": a} for a in ("$ npm", "Signed-Off")]
    file = tmp_path / "export.jsonl"
    file.write_text("\n".join(map(json.dumps, lines)), encoding="utf-8")
    assert [line.draft.avoid for line in export_format.read(file)] == ["npm", "Signed-Off"]
    assert "may stop nothing" in checks.promise("No.", "Signed-Off", None)


def test_a_guard_that_was_stored_backwards_stops_what_its_rule_forbids(workspace, chat):
    add(workspace, Draft("Never use npm instead of pnpm.", "correction", avoid="pnpm"))
    assert not chat.bash("pnpm install").to_model
    assert chat.bash("npm install").to_model


def test_no_library_is_loaded_for_a_call_that_no_guard_could_apply_to():
    script = """
import sys
from pathlib import Path
from vecmory_mcp.guards.calls import Call
from vecmory_mcp.guards.form import Guard

guard, call = Guard.read("", "pip install, gen/**", None), Call("ls 2>&1", [Path("a.py")])
print(call.offending_commands(guard), call.offending_files(guard))
print([name for name in ("tree_sitter", "pathspec") if name in sys.modules])
"""
    printed = subprocess.check_output([sys.executable, "-c", script], encoding="utf-8")
    assert printed.split() == ["[]", "[]", "[]"]
