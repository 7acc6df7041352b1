"""The git transport, against a bare remote on disk."""

import base64
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support import git
from vecmory_mcp.team import parcel_lines
from vecmory_mcp.team.git import BRANCH, LARGEST_FILE, Git
from vecmory_mcp.team.transport import Parcel, ReadOnlyError, TeamError, Vector


@pytest.fixture
def remote(tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    return tmp_path / "remote.git"


@pytest.fixture
def clone(tmp_path, remote):
    def clone(name, url="../remote.git", seconds=60):
        git(tmp_path, "init", name)
        git(tmp_path / name, "remote", "add", "origin", url)
        return Git(tmp_path / name, tmp_path / f"{name}-private", seconds)

    return clone


def parcels(*ids):
    return [Parcel(id, "{}", {"a": "日本語\n", "b": None}, "m", Vector("m", b"\0\1")) for id in ids]


def drain(transport, cursor="", most=100):
    got, faults = [], []
    while True:
        pulled = transport.pull(cursor, most)
        assert len(pulled.parcels) <= most
        got += pulled.parcels
        faults += pulled.faults
        cursor = pulled.cursor
        if not pulled.has_more:
            return got, cursor, faults


def script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("most", [1, 2, 100])
def test_parcels_arrive_whole_in_order_and_only_when_new(clone, most):
    ann, bob = clone("ann"), clone("bob")
    assert drain(bob) == ([], "", [])
    ann.push(parcels("1", "2", "3"), [])
    ann.push(parcels("4", "5"), [])
    got, cursor, _ = drain(bob, most=most)
    assert got == parcels("1", "2", "3", "4", "5")
    ann.push(parcels("4", "5"), [])
    ann.push(parcels("6"), [])
    assert drain(bob, cursor, most)[0] == parcels("6")


def test_a_push_larger_than_a_file_may_be_arrives(clone):
    large = [Parcel(str(n), "x" * (LARGEST_FILE // 10)) for n in range(11)]
    clone("ann").push(large, [])
    assert drain(clone("bob"), most=4)[0] == large


def test_the_checkout_is_untouched_and_no_hook_runs(clone, tmp_path, home, monkeypatch):
    ann = clone("ann")
    for hook in ("pre-push", "reference-transaction"):
        script(home / "hooks" / hook, f"touch {tmp_path}/ran")
    git(tmp_path / "remote.git", "config", "core.hooksPath", "hooks")
    git(tmp_path, "config", "--global", "core.hooksPath", home / "hooks")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "ann" / ".git"))
    before = files(tmp_path / "ann")
    ann.push(parcels("1"), [])
    assert drain(ann)[0] == parcels("1")
    assert files(tmp_path / "ann") == before
    assert not (tmp_path / "ran").exists()


def test_pushes_at_the_same_time_all_land_without_a_merge(clone, remote):
    team = {name: clone(name) for name in "abcd"}
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: team[name].push(parcels(name), []), team))
    assert sorted(parcel.id for parcel in drain(team["a"])[0]) == list("abcd")
    assert git(remote, "rev-list", "--merges", BRANCH) == ""


def test_the_locks_of_a_killed_git_are_cleared(clone, tmp_path):
    ann = clone("ann")
    ann.push(parcels("1"), [])
    drain(ann)
    for name in ("refs/outgoing", f"refs/fetched/{BRANCH}", "packed-refs"):
        (tmp_path / "ann-private" / "mirror.git" / f"{name}.lock").touch()
    ann.push(parcels("2"), [])
    assert drain(ann)[0] == parcels("1", "2")


@pytest.mark.parametrize("later", [[], ["2"]])
def test_a_deleted_or_rewritten_branch_is_read_anew_and_not_restored(clone, remote, later):
    ann = clone("ann")
    ann.push(parcels("1"), [])
    cursor = drain(ann)[1]
    git(remote, "branch", "-D", BRANCH)
    ann.push(parcels(*later), [])
    pulled = ann.pull(cursor, 10)
    assert (pulled.parcels, pulled.was_rewritten) == (parcels(*later), True)
    assert not ann.pull(pulled.cursor, 10).was_rewritten


def test_malformed_and_oversized_files_are_named_and_block_nothing(clone, remote, tmp_path):
    ann = clone("ann")
    ann.push(parcels("1"), [])
    git(tmp_path, "clone", "--branch", BRANCH, remote, "by-hand")
    folder = tmp_path / "by-hand" / "parcels"
    good = parcel_lines.encoded(*parcels("2")).replace(b"\n", b"\r\n")
    (folder / "broken").write_bytes(b'\xff\n{"id": 1}\n' + b"[" * 100_000 + b"\n" + good)
    (folder / "huge").write_bytes(b" " * (LARGEST_FILE + 1))
    git(folder, "add", ".")
    git(folder, "commit", "-m", "By hand")
    git(folder, "push")
    ann.push(parcels("3"), [])
    got, _, (broken, huge) = drain(ann, most=1)
    assert got == parcels("1", "2", "3")
    assert "parcels/broken" in broken
    assert "parcels/huge" in huge


def test_a_remote_that_declines_is_read_only(clone, remote):
    script(remote / "hooks" / "pre-receive", "exit 1")
    with pytest.raises(ReadOnlyError):
        clone("ann").push(parcels("1"), [])


def test_a_project_without_a_remote_is_told_so(project, tmp_path):
    with pytest.raises(TeamError, match="no git remote"):
        Git(project, tmp_path / "private", 60).prepare()


def test_the_checkouts_own_ssh_is_used_cannot_ask_and_is_not_waited_for(clone, tmp_path):
    ann = clone("ann", "git@127.0.0.1:team.git", seconds=2)
    ssh = script(tmp_path / "ssh", f"echo $SSH_ASKPASS_REQUIRE > {tmp_path}/told; sleep 600")
    git(tmp_path / "ann", "config", "core.sshCommand", ssh)
    with pytest.raises(TeamError, match="in time"):
        ann.prepare()
    assert (tmp_path / "told").read_text() == "never\n"


class Refusing(BaseHTTPRequestHandler):
    def do_GET(self):
        if login := self.headers["Authorization"]:
            self.server.logins.append(base64.b64decode(login.split()[1]).decode())
        self.send_response(401)
        self.send_header("WWW-Authenticate", "Basic")
        self.end_headers()


@pytest.fixture
def web(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        server.logins = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_password_in_the_url_is_used_but_neither_shown_nor_stored(clone, web, tmp_path):
    with pytest.raises(TeamError) as fault:
        clone("ann", f"http://ann:plum-tree@127.0.0.1:{web.server_port}/team.git").prepare()
    assert "ann:plum-tree" in web.logins
    assert "plum-tree" not in str(fault.value)
    assert b"plum-tree" not in b"".join(files(tmp_path / "ann-private").values())


def test_nobody_is_asked_for_a_password_but_a_helper_is(clone, web, tmp_path, monkeypatch):
    ann = clone("ann", f"http://127.0.0.1:{web.server_port}/team.git")
    for name in ("GIT_ASKPASS", "SSH_ASKPASS"):
        monkeypatch.setenv(name, str(script(tmp_path / "ask", f"touch {tmp_path}/asked")))
    with pytest.raises(TeamError, match="prompts disabled"):
        ann.prepare()
    assert not (tmp_path / "asked").exists()
    helper = script(tmp_path / "helper", "echo username=ann; echo password=kept")
    git(tmp_path / "ann", "config", "credential.helper", helper)
    with pytest.raises(TeamError):
        Git(tmp_path / "ann", tmp_path / "ann-private", 60).prepare()
    assert "ann:kept" in web.logins
