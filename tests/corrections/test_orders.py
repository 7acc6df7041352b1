import pytest

from vecmory_mcp import render
from vecmory_mcp.corrections import orders


@pytest.mark.parametrize(
    ("pattern", "asking", "not_asking"),
    [
        ("git commit", "looks good, commit it pls", "don't commit yet"),
        ("git commit", "can you make a commit?", "fix the last commit"),
        ("git commit", "fix it and then commit what is staged", "commit message is wrong"),
        ("git commit", "run `git commit -am x`", "why did you stage and commit?"),
        ("git commit", "commit but don't push", "I'll commit later"),
        ("git commit", "Commit. Do not commit secrets.", "commit... no, don't commit yet"),
        ("git commit", "commit to main (it is local)", "we must not add and commit notes"),
        ("git push", "commit and push", "don't commit and push"),
        ("git push", "ok push", "never commit, push or merge"),
        ("git push --force", "force push it", "push it"),
        ("git push origin main", "push straight to main", "push the branch"),
        ("gh pr create", "open a pull request", "review the PR"),
        ("gh pr merge", "merge the PR", "open a PR"),
        ("npm install", "use npm this time", "install lodash"),
        ("npm install", "install it with npm", "use pnpm instead of npm"),
        ("npm", "npm ci please", "npm install fails"),
        ("--no-verify", "commit with --no-verify", "never use --no-verify"),
        ("--no-verify", "commit, skip the hooks", "commit it"),
        ("--force", "push with -f", "fix the f-string"),
        ("--all", "run it with --all", "fix all tests"),
        ("jest", "run jest", "use vitest"),
        ("pytest", "use pytest this time", "run the tests"),
        ("git clean", "run git clean", "clean up the code"),
        ("git add -A", "git add -A and commit", "add a test"),
        ("git reset --hard", "do a git reset --hard", "reset the hard limit"),
        ("git merge", "merge the feature branch", "merge these two functions"),
        ("git push", "push the fix", "push the handler down into the base class"),
        ("git commit", "make the commit", "make the commit message shorter"),
    ],
)
def test_only_asking_for_a_command_orders_it(pattern, asking, not_asking):
    assert orders.read(asking).ask_to_run(pattern)
    assert not orders.read(not_asking).ask_to_run(pattern)


@pytest.mark.parametrize(
    ("waiving", "not_waiving"),
    [
        ("skip the tests", "don't skip the tests"),
        ("commit without running tests", "never commit without tests"),
        ("no need to run pytest this time", "skip the flaky test"),
        ("skip lint and tests", "skip lint"),
        ("don't run the tests, just commit", "no tests are failing"),
    ],
)
def test_only_waiving_a_step_waives_it(waiving, not_waiving):
    assert orders.read(waiving).waive(["uv run pytest"])
    assert not orders.read(not_waiving).waive(["uv run pytest"])


@pytest.mark.parametrize("prompt", ["looks good, commit it pls", "/commit", "/ship", "yes"])
def test_an_order_draws_no_stop_and_no_objection_in_its_turn(memory, project, chat, prompt):
    memory.remember("Never commit on your own.", "correction", avoid="git commit")
    (project / ".claude/commands").mkdir(parents=True)
    (project / ".claude/commands/ship.md").write_text("# Ship\n\n1. Commit the changes.\n")
    chat.prompt("tidy up")
    chat.report("It is tidy. Shall I commit it?")
    chat.prompt(prompt)
    assert not chat.bash("git commit -m x").to_model
    chat.bash("git commit -m x", "PostToolUse")
    assert not chat.report("I ran `git commit -m x`.").to_model
    chat.prompt("now the docs")
    assert chat.bash("git commit -m x").to_model


@pytest.mark.parametrize(
    "place",
    [
        ".opencode/commands/ship.md",
        ".github/skills/ship/SKILL.md",
        "~/.config/opencode/command/ship.md",
        "~/.copilot/skills/ship/SKILL.md",
    ],
)
def test_a_slash_command_of_any_host_is_an_order(memory, home, project, chat, place):
    memory.remember("Never commit on your own.", "correction", avoid="git commit")
    file = home / place[2:] if place.startswith("~") else project / place
    file.parent.mkdir(parents=True)
    file.write_text("# Ship\n\n1. Commit the changes.\n", "utf-8")
    chat.prompt("/ship")
    assert not chat.bash("git commit -m x").to_model
    chat.prompt("/other")
    assert chat.bash("git commit -m x").to_model


@pytest.mark.parametrize(
    ("report", "is_offer"),
    [("```\n" + "x = 1\n" * 100 + "```\nShall I commit it?", True), ("?", False)],
)
def test_an_offer_is_read_whatever_comes_before_it(memory, chat, report, is_offer):
    memory.remember("Leave commits to me.", "correction", avoid="git commit")
    chat.prompt("tidy up")
    chat.report(report)
    chat.prompt("yes")
    assert chat.bash("git commit -m x").denied != is_offer


@pytest.mark.parametrize(
    ("prompt", "is_stopped"),
    [("remove the console.log calls", True), ("add a console.log there", False)],
)
def test_only_an_order_to_add_a_text_lifts_its_guard(memory, project, chat, prompt, is_stopped):
    memory.remember("Use the logger.", "correction", avoid_text="console.log")
    chat.prompt(prompt)
    write = {"file_path": str(project / "a.js"), "content": "console.log(1)\n"}
    assert bool(chat.send("PreToolUse", tool_name="Write", tool_input=write).to_model) == is_stopped


def test_an_order_to_edit_one_file_opens_no_other(memory, project, chat):
    memory.remember("It is generated.", "correction", avoid="gen/**")
    chat.prompt("fix the typo in client.py by hand")
    assert not chat.edit(project / "gen/client.py").to_model
    stop = chat.edit(project / "gen/server.py").to_model
    assert stop
    assert not render.without_own_output(stop).strip()


@pytest.mark.parametrize(
    ("avoid", "stopped", "harmless"),
    [
        ("pnpm add", "pnpm --filter web add zod", "pnpm --filter add test"),
        ("yarn add", "yarn workspace web add zod", "yarn workspace web test"),
        ("--no-verify", "git commit -nm wip", "git push -n"),
        ("git commit --no-verify", "git commit -anmwip", "git commit -am -n"),
        ("git commit -n", "git commit --no-verify", "git commit -mnew"),
    ],
)
def test_options_hide_no_guarded_command(memory, chat, avoid, stopped, harmless):
    memory.remember("Not like that.", "correction", avoid=avoid)
    assert not chat.bash(harmless).to_model
    assert chat.bash(stopped).to_model


def test_letter_case_hides_no_file_where_the_disk_ignores_it(memory, project, chat):
    if not (twin := project.with_name(project.name.swapcase())).exists():
        twin.symlink_to(project)
    memory.remember("It is not ours.", "correction", avoid="vendor/")
    assert chat.edit(project / "Vendor/a").to_model
