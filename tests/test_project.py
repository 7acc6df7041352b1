import shutil
import sys
import uuid

import pytest

from tests.support import git, texts
from vecmory_mcp import Memory
from vecmory_mcp.errors import InputError
from vecmory_mcp.project import Project, origin
from vecmory_mcp.server.service import Service

TEMPLATE = "https://example.com/team/template.git"


@pytest.fixture
def identity(data):
    return lambda folder: Project.of(folder, data, 5).id


def repository(folder, remote=None):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", f"Start {uuid.uuid4()}")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def clone(source, folder, remote):
    git(source, "clone", source, folder)
    git(folder, "remote", "set-url", "origin", remote)
    return folder


def remove(folder):
    for path in folder.rglob("*"):
        path.chmod(0o700)  # Windows keeps git's read-only files
    shutil.rmtree(folder)


@pytest.mark.parametrize("make", [repository, lambda folder: folder.mkdir(parents=True)])
@pytest.mark.parametrize("names", [("work/app", "home/app"), ("a-b", "a/b"), ("项目", "工程")])
def test_folders_with_alike_names_share_nothing(tmp_path, make, names):
    for name in names:
        make(tmp_path / "p" / name)
        with Memory.open(tmp_path / "p" / name) as memory:
            memory.remember(f"The owner is {name}")
            assert texts(memory.recall("owner")) == [f"The owner is {name}"]


def test_what_is_saved_in_a_worktree_outlives_it(tmp_path):
    main = repository(tmp_path / "main")
    (main / "src").mkdir()
    git(main, "worktree", "add", tmp_path / "feature")
    with Memory.open(tmp_path / "feature") as memory:
        memory.remember("Builds need libpq.")
    git(main, "worktree", "remove", tmp_path / "feature")
    for folder in (main, main / "src"):
        with Memory.open(folder) as memory:
            assert texts(memory.recall("libpq")) == ["Builds need libpq."]


def test_worktrees_of_a_bare_repository_are_one_project(tmp_path, identity):
    git(tmp_path, "clone", "--bare", repository(tmp_path / "source"), "bare.git")
    for name in ("one", "two"):
        git(tmp_path / "bare.git", "worktree", "add", tmp_path / name)
    assert identity(tmp_path / "one") == identity(tmp_path / "two")


@pytest.mark.parametrize("newcomer", [repository, lambda folder: folder.mkdir()])
def test_a_moved_repository_keeps_its_memory_whatever_takes_its_place(tmp_path, identity, newcomer):
    before = identity(old := repository(tmp_path / "app"))
    new = old.rename(tmp_path / "renamed")
    newcomer(old)
    identity(old)
    assert identity(new) == before
    assert identity(old) != before


def test_a_repository_moved_to_another_disk_keeps_its_memory(tmp_path, identity):
    before = identity(old := repository(tmp_path / "app"))
    new = shutil.copytree(old, tmp_path / "disk" / "app")
    remove(old)
    assert identity(new) == before


def test_a_folder_keeps_its_memory_from_git_init_to_a_changed_remote(tmp_path, identity):
    (folder := tmp_path / "app").mkdir()
    before = identity(folder)
    for step in (
        ("init",),
        ("commit", "--allow-empty", "-m", "Start"),
        ("remote", "add", "origin", "git@example.com:team/app.git"),
        ("remote", "set-url", "origin", "git@example.com:team/renamed.git"),
        ("remote", "remove", "origin"),
    ):
        git(folder, *step)
        assert identity(folder) == before


def test_clones_of_one_remote_share_however_it_is_spelled(tmp_path, identity, data):
    first = repository(tmp_path / "one", "git@example.com:Team/App.git")
    second = clone(first, tmp_path / "two", "https://me:" + "quokka@example.com/team/app/")
    assert identity(first) == identity(second)
    assert origin(second) == "example.com/team/app"
    assert b"quokka" not in (data / "projects.db").read_bytes()


def test_offspring_of_a_template_share_nothing(tmp_path, identity):
    template = repository(tmp_path / "template", TEMPLATE)
    offspring = [clone(template, tmp_path / n, f"git@example.com:me/{n}") for n in ("a", "b")]
    offspring.append(shutil.copytree(template, tmp_path / "copy"))
    git(tmp_path / "copy", "remote", "remove", "origin")
    assert len({identity(folder) for folder in (template, *offspring)}) == 4


@pytest.mark.parametrize("leaves", [0, 1])
@pytest.mark.parametrize("how", [("remove", "origin"), ("set-url", "origin", "git@own.test:app")])
def test_when_a_clone_leaves_a_template_the_older_keeps_the_memory(tmp_path, identity, leaves, how):
    source = repository(tmp_path / "source")
    clones = [clone(source, tmp_path / name, TEMPLATE) for name in ("a", "b")]
    [shared] = {identity(folder) for folder in clones}
    clones[0] = clones[0].rename(tmp_path / "moved")
    assert identity(clones[0]) == shared
    git(clones[leaves], "remote", *how)
    assert identity(clones[0]) == shared
    assert identity(clones[1]) != shared


def test_dotfiles_in_git_do_not_make_one_project_of_the_home_folder(home, identity):
    repository(home)
    for name in ("a", "b"):
        (home / name).mkdir()
    assert identity(home / "a") != identity(home / "b")


def test_a_project_is_found_again_without_git_or_the_registry(
    tmp_path, identity, data, monkeypatch
):
    before = identity(folder := repository(tmp_path / "app", TEMPLATE))
    (data / "projects.db").unlink()
    monkeypatch.setenv("PATH", "")
    assert identity(folder) == before


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_folders_name_need_not_be_unicode(tmp_path, identity):
    (folder := tmp_path / "caf\udce9").mkdir()
    (tmp_path / "link").symlink_to(folder)
    assert identity(folder) == identity(tmp_path / "link")


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a folder"):
        Memory.open(tmp_path / "missing")


@pytest.mark.skipif(sys.platform == "win32", reason="open files cannot be deleted")
@pytest.mark.parametrize("lost", [["projects", "projects.db"], ["projects.db"]])
def test_a_server_in_a_renamed_repository_is_heard_after_its_data_is_deleted(tmp_path, data, lost):
    old = repository(tmp_path / "old")
    Memory.open(old).close()
    new = old.rename(tmp_path / "new")
    service = Service(new)
    service._has_tried_model.set()  # in place of `start`, whose threads would outlive the test
    service.call("remember", {"text": "Builds need libpq."}, {})
    for name in lost:
        (data / name).rename(tmp_path / name)
    service.call("remember", {"text": "The logo is blue."}, {})
    service.stop()
    with Memory.open(new) as memory:
        assert "The logo is blue." in texts(memory.recall("logo"))


def test_an_open_library_follows_its_clone_to_another_remote(tmp_path):
    first = repository(tmp_path / "first", "https://example.com/a/template")
    Memory.open(first).close()
    second = clone(first, tmp_path / "second", "https://example.com/a/template")
    with Memory.open(second) as memory:
        memory.remember("Builds need libpq.")
        git(second, "remote", "set-url", "origin", "https://example.com/a/shop")
        memory.remember("The logo is blue.")
    with Memory.open(second) as memory:
        assert texts(memory.recall("logo")) == ["The logo is blue."]
