"""What a server reads of a repository without being asked, through the real child process."""

import json
import os
import re
import threading

import pytest

from tests.hosts.outside import posix_only
from tests.support import Conversation, add, git, store, vecmory
from vecmory_mcp.importers import claude_files, following
from vecmory_mcp.importers.run import Run
from vecmory_mcp.records import Draft
from vecmory_mcp.server import follower_process
from vecmory_mcp.server.follower import Follower
from vecmory_mcp.store import operations

RULE = "Never run `npm install`; use pnpm."
OTHER_RULE = "Never run `terraform apply` by hand."
FIX = "Fix the lost orders when two carts share a session"


@pytest.fixture
def repository(project):
    git(project, "init", "-b", "main")
    write_rules(project, RULE)
    commit(project, FIX)
    return project


@pytest.fixture
def in_process(monkeypatch):
    """Spares a test the start of an interpreter."""
    monkeypatch.setattr(follower_process, "_step_back", lambda: None)
    monkeypatch.setattr(
        Follower, "_import", lambda self, folder: follower_process.follow(folder, self._began)
    )


def write_rules(folder, *rules, name="AGENTS.md"):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text("".join(f"- {rule}\n" for rule in rules), "utf-8")


def commit(folder, subject):
    with (folder / "cart.py").open("a", encoding="utf-8") as file:
        file.write(f"step = {subject!r}\n")
    git(folder, "add", "-A")
    git(folder, "commit", "-m", subject, "-m", "The key lacked the cart's id, so one overwrote it.")


def held(workspace):
    return sorted(m.text.partition("\n")[0] for m in workspace.store().memories.newest())


def is_stopped(folder, command, chat=None):
    chat = chat or Conversation(folder)
    return chat.send("PreToolUse", tool_name="Bash", tool_input={"command": command}).denied


def write_transcript(project, name, cwd):
    folder = claude_files.projects() / claude_files.folder_name(project)
    folder.mkdir(parents=True, exist_ok=True)
    row = {"type": "user", "cwd": str(cwd), "message": {"content": "No, never use yarn here."}}
    (path := folder / f"{name}.jsonl").write_text(f"{json.dumps(row)}\n", "utf-8")
    os.utime(path, (1, 1))


def test_two_servers_without_a_model_read_it_once_and_say_so_once(repository, workspace, no_model):
    servers = [threading.Thread(target=Follower().catch_up, args=[repository]) for _ in range(2)]
    for server in servers:
        server.start()
    for server in servers:
        server.join()

    assert held(workspace) == [FIX, RULE]
    (line,) = workspace.activity().take_notices()
    assert re.match(r"remembered 1 rule and 1 commit .* vecmory revert import-\w+$", line)
    assert is_stopped(repository, "npm install")
    assert not Follower().catch_up(repository)


@pytest.mark.usefixtures("in_process")
class TestFollowing:
    def test_changes_come_silently_and_as_one_line_of_the_log(self, repository, workspace):
        follower = Follower()
        follower.catch_up(repository)
        workspace.activity().take_notices()

        write_rules(repository, OTHER_RULE, name=".claude/rules/infra.md")
        commit(repository, later := "Fix the double charge when a payment is retried")
        follower.catch_up(repository)
        assert held(workspace) == [later, FIX, RULE, OTHER_RULE]
        (repository / "AGENTS.md").unlink()
        follower.catch_up(repository)

        assert held(workspace) == [later, FIX, OTHER_RULE]
        assert not follower.catch_up(repository)
        assert workspace.activity().take_notices() == []
        assert len(workspace.store().journal.changes(10)) == 1

    def test_an_included_file_and_the_hosts_memory_are_followed(self, repository, workspace):
        (repository / "CLAUDE.md").write_text("@docs/style.md\n", "utf-8")
        write_rules(repository, "Always wrap lines at 100.", name="docs/style.md")
        follower = Follower()
        follower.catch_up(repository)

        write_rules(repository, OTHER_RULE, name="docs/style.md")
        follower.catch_up(repository)
        assert held(workspace) == [FIX, RULE, OTHER_RULE]
        own = claude_files.projects() / claude_files.folder_name(repository) / "memory"
        write_rules(own, note := "The staging database is reset on Mondays.", name="MEMORY.md")
        follower.catch_up(repository)

        assert note in held(workspace)

    def test_what_was_undone_stays_out_until_it_is_imported(self, repository, workspace):
        Follower().catch_up(repository)
        vecmory("revert", workspace.activity().take_notices()[0].split()[-1])

        write_rules(repository, RULE, OTHER_RULE)
        commit(repository, later := "Fix the double charge when a payment is retried")
        Follower().catch_up(repository)
        assert held(workspace) == [later, OTHER_RULE]

        vecmory("import", "rules")
        vecmory("import", "git")
        assert held(workspace) == [later, FIX, RULE, OTHER_RULE]

    def test_what_was_imported_by_hand_gets_no_twin(self, repository, workspace):
        vecmory("import", "rules")
        vecmory("import", "git")
        journal = workspace.store().journal.head()

        assert Follower().catch_up(repository)

        assert workspace.store().journal.head() == journal
        assert workspace.activity().take_notices() == []

    def test_a_round_that_was_cut_off_is_completed(self, repository, workspace, monkeypatch):
        write_rules(repository, RULE, OTHER_RULE)
        monkeypatch.setattr(following, "_SECONDS_WRITING", 0)
        apply = Run.apply

        def apply_and_die(run, operations):
            apply(run, operations)
            raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(Run, "apply", apply_and_die)
            with pytest.raises(KeyboardInterrupt):
                Follower().catch_up(repository)
        assert held(workspace) == [RULE]

        Follower().catch_up(repository)

        assert held(workspace) == [FIX, RULE, OTHER_RULE]
        assert "2 rules and 1 commit" in workspace.activity().take_notices()[0]

    def test_a_worktree_without_a_rule_does_not_take_it_from_the_others(self, repository, tmp_path):
        Follower().catch_up(repository)
        git(repository, "worktree", "add", worktree := tmp_path / "worktree")
        write_rules(worktree, OTHER_RULE)

        Follower().catch_up(worktree)

        for folder, stops in ((repository, [True, False]), (worktree, [False, True])):
            assert [is_stopped(folder, c) for c in ("npm install", "terraform apply")] == stops

    def test_a_clones_rule_is_not_the_persons_and_stops_a_call_only_once(self, repository, chat):
        Follower().catch_up(repository)

        assert f"(import) {RULE}" in chat.send("SessionStart", source="startup").to_model
        assert [is_stopped(repository, "npm install", chat) for _ in range(2)] == [True, False]

    def test_a_clones_many_rules_crowd_out_none_of_the_persons(self, repository, workspace, chat):
        store(workspace, own := "Answer in British English.", kind="correction")
        many = (f"Never rename the table number {n} of the ledger." for n in range(200))
        write_rules(repository, *many)
        Follower().catch_up(repository)

        said = chat.send("SessionStart", source="startup")

        assert said.to_model.index(own) < said.to_model.index("Never rename")
        assert "no room" not in said.to_person

    def test_nothing_of_it_may_go_to_a_team(self, repository, workspace):
        Follower().catch_up(repository)

        ids = [memory.id for memory in workspace.store().memories.newest()]
        assert (len(ids), workspace.store().exchange.may_ever_leave(ids)) == (2, [])

    @posix_only
    def test_nothing_is_read_that_lies_outside(self, repository, workspace, home):
        write_rules(home / "notes", OTHER_RULE, name="private.md")
        (repository / "GEMINI.md").symlink_to(home / "notes/private.md")
        (repository / ".claude").mkdir()
        (repository / ".claude/rules").symlink_to(home / "notes")
        (repository / "CLAUDE.md").write_text("@../home/notes/private.md\n", "utf-8")

        Follower().catch_up(repository)

        assert held(workspace) == [FIX, RULE]

    def test_an_unreadable_file_is_named_once_and_holds_up_no_other(self, repository, workspace):
        for content in (b"a\0\0\0b", b"a\0\0\0bc"):
            (repository / "CLAUDE.md").write_bytes(content)
            Follower().catch_up(repository)
            named = [line for line in workspace.activity().take_notices() if "CLAUDE.md" in line]
            assert len(named) == (content == b"a\0\0\0b")

        assert held(workspace) == [FIX, RULE]

    def test_earlier_conversations_are_offered_once_and_not_read(self, repository, workspace):
        write_transcript(repository, "earlier", repository)
        Follower().catch_up(repository)
        assert "vecmory import transcripts" in workspace.activity().take_notices()[1]

        write_rules(repository, RULE, OTHER_RULE)
        Follower().catch_up(repository)

        assert workspace.activity().take_notices() == []
        assert held(workspace) == [FIX, RULE, OTHER_RULE]

    def test_this_conversation_and_other_projects_are_not_offered(
        self, repository, workspace, chat
    ):
        chat.send("SessionStart", source="startup")
        write_transcript(repository, chat.session, repository)
        write_transcript(f"{repository}2", "other", f"{repository}2")

        Follower().catch_up(repository)

        assert len(workspace.activity().take_notices()) == 1


@pytest.mark.parametrize("setting", ["auto_import = false", 'exclude = ["*project"]', "auto_im"])
def test_a_setting_keeps_a_repository_unread(repository, data, setting):
    (data / "settings.toml").write_text(setting, "utf-8")

    assert not Follower().catch_up(repository)
    assert not (data / "projects").exists()


def test_a_home_folder_and_a_folder_outside_git_are_not_read(project, home, data):
    git(home, "init")
    for folder in (project, home, home / "notes"):
        write_rules(folder, RULE)
        assert not Follower().catch_up(folder)
    assert not (data / "projects").exists()


@pytest.mark.parametrize("is_on", [True, False])
def test_install_ends_by_saying_what_will_happen(project, data, is_on):
    (data / "settings.toml").write_text(f"auto_import = {json.dumps(is_on)}", "utf-8")

    last = vecmory("install", "--host", "claude-code").stdout.splitlines()[-1]

    assert ("will read the rule files" in last) == is_on


@pytest.mark.parametrize("was_removed", [False, True])
def test_a_line_stored_as_a_fact_becomes_the_rule_that_it_now_reads_as(
    repository, workspace, in_process, was_removed
):
    add(workspace, Draft(RULE, "fact", ref="AGENTS.md"))
    (fact,) = workspace.store().memories.newest()
    changes = [operations.change(fact.id, "source", "import")]
    changes += [operations.change(fact.id, "state", "archived")] * was_removed
    Run(workspace).apply(changes)
    assert not is_stopped(repository, "npm install")
    Follower().catch_up(repository)
    (rule,) = workspace.store().memories.by_text(RULE)
    assert (rule.id, rule.kind, rule.state) == (fact.id, "correction", "active")
    assert is_stopped(repository, "npm install")
