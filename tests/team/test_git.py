"""The git transport, against a bare remote on disk."""

import base64
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support import git
from tests.team.clones import objects
from vecmory_mcp.team import git_remote, parcel_lines
from vecmory_mcp.team.git import BRANCH, PURGES, REF, Git
from vecmory_mcp.team.git_history import LARGEST_FILE
from vecmory_mcp.team.transport import Parcel, Pulled, ReadOnlyError, TeamError, Vector

WORDS = Parcel(
    "words", '{"author": "ann"}', {"a": "The key is plum-tree."}, "key", Vector("m", b"1")
)
ERASED = replace(WORDS, texts={"a": None}, vector=None)
PURGE = Parcel("purge", "{}", memory="key", is_purge=True)


@pytest.fixture
def remote(tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    return tmp_path / "remote.git"


@pytest.fixture
def notices():
    return []


@pytest.fixture
def reopen(tmp_path, notices):
    def reopen(name, seconds=60):
        root, folder = tmp_path / name, tmp_path / f"{name}-private"
        return Git(root, git_remote.chosen(root), folder, seconds, notices.append)

    return reopen


@pytest.fixture
def clone(tmp_path, remote, reopen):
    def clone(name, url="../remote.git", seconds=60):
        git(tmp_path, "init", name)
        git(tmp_path / name, "remote", "add", "origin", url)
        return reopen(name, seconds)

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
    assert git(remote, "rev-list", "--merges", REF) == ""


def test_the_locks_of_a_killed_git_are_cleared(clone, tmp_path):
    ann = clone("ann")
    ann.push(parcels("1"), [])
    drain(ann)
    for name in (f"refs/fetched/{REF}", "packed-refs"):
        (tmp_path / "ann-private" / "mirror.git" / f"{name}.lock").touch()
    ann.push(parcels("2"), [])
    assert drain(ann)[0] == parcels("1", "2")


@pytest.mark.parametrize("later", [[], ["2"]])
def test_a_deleted_or_rewritten_ref_is_read_anew_and_not_restored(clone, remote, later):
    ann = clone("ann")
    ann.push(parcels("1"), [])
    cursor = drain(ann)[1]
    git(remote, "update-ref", "-d", REF)
    ann.push(parcels(*later), [])
    pulled = ann.pull(cursor, 10)
    assert (pulled.parcels, pulled.was_rewritten) == (parcels(*later), True)
    assert not ann.pull(pulled.cursor, 10).was_rewritten


def test_malformed_and_oversized_files_are_named_and_block_nothing(clone, remote, tmp_path):
    ann = clone("ann")
    ann.push(parcels("1"), [])
    git(tmp_path, "clone", remote, "by-hand")
    git(tmp_path / "by-hand", "pull", "origin", REF)
    folder = tmp_path / "by-hand" / "parcels"
    good = parcel_lines.encoded(*parcels("2")).replace(b"\n", b"\r\n")
    (folder / "broken").write_bytes(b'\xff\n{"id": 1}\n' + b"[" * 100_000 + b"\n" + good)
    (folder / "huge").write_bytes(b" " * (LARGEST_FILE + 1))
    git(folder, "add", ".")
    git(folder, "commit", "-m", "By hand")
    git(folder, "push", "origin", f"HEAD:{REF}")
    ann.push(parcels("3"), [])
    got, _, (broken, huge) = drain(ann, most=1)
    assert got == parcels("1", "2", "3")
    assert "parcels/broken" in broken
    assert "parcels/huge" in huge


@pytest.mark.parametrize("words", ["GH013: push cannot contain secrets", "Permission denied"])
def test_a_declined_push_gives_the_servers_words_and_is_not_sent_later(clone, remote, words):
    ann = clone("ann")
    hook = script(remote / "hooks" / "pre-receive", f"echo '{words}' >&2; exit 1")
    assert ann.prepare()
    with pytest.raises(TeamError, match=words) as refusal:
        ann.push([WORDS], [])
    assert not isinstance(refusal.value, ReadOnlyError)
    hook.unlink()
    ann.push(parcels("2"), [])
    assert drain(ann)[0] == parcels("2")
    assert b"plum-tree" not in objects(remote)


@pytest.mark.parametrize(
    ("words", "lacks_the_right"),
    [
        ("ERROR: Permission to shop/web.git denied to ann.", True),
        ("You are not allowed to push code to this project.", True),
        ("ERROR: The key you are authenticating with has been marked as read only.", True),
        ("git@forge: Permission denied (publickey).", False),
        ("This repository was archived so it is read-only. error: 403", False),
    ],
)
def test_only_a_login_without_the_right_is_read_only(clone, tmp_path, words, lacks_the_right):
    ann = clone("ann")
    refusing = script(tmp_path / "refusing", f"echo '{words}' >&2; exit 1")
    git(tmp_path / "ann", "config", "remote.origin.receivepack", refusing)
    assert ann.prepare() != lacks_the_right
    with pytest.raises(TeamError) as refusal:
        ann.push(parcels("1"), [])
    assert isinstance(refusal.value, ReadOnlyError) == lacks_the_right


def test_an_ordinary_clone_gets_no_memories(clone, remote, tmp_path):
    clone("ann").push([WORDS], [])
    git(tmp_path, "clone", "--no-local", remote, "plain")
    assert b"plum-tree" in objects(remote)
    assert b"plum-tree" not in objects(tmp_path / "plain")


@pytest.mark.parametrize("later", [[], ["3", "4"]])
def test_a_reset_to_an_earlier_tip_is_noticed(clone, remote, later):
    ann = clone("ann")
    ann.push(parcels("1"), [])
    ann.push(parcels("2"), [])
    cursor = drain(ann)[1]
    git(remote, "update-ref", REF, f"{REF}~")
    clone("bob").push(parcels(*later), [])
    pulled = ann.pull(cursor, 10)
    assert (pulled.parcels, pulled.was_rewritten) == (parcels("1", *later), True)


def test_a_purge_takes_the_words_out_of_history_and_every_mirror(clone, remote, tmp_path):
    ann, bob = clone("ann"), clone("bob")
    ann.push(parcels("1"), [])
    ann.push([*parcels("2"), WORDS], [])
    bob.push(parcels("3"), [])
    cursor = drain(bob)[1]
    ann.push([PURGE], [])
    assert drain(bob, cursor)[0] == [*parcels("1", "2"), ERASED, *parcels("3"), PURGE]
    git(remote, "gc", "--prune=now")
    for place in (remote, *tmp_path.glob("*-private/mirror.git")):
        assert b"plum-tree" not in objects(place)


@pytest.mark.parametrize("mishap", ["none", "deleted", "reset"])
def test_a_member_who_missed_a_purge_learns_of_it_and_cannot_undo_it(clone, remote, mishap):
    ann, bob = clone("ann"), clone("bob")
    ann.push([WORDS], [])
    before = drain(bob)[1]
    ann.push([PURGE], [])
    if mishap != "none":
        git(remote, "update-ref", *(["-d", REF] if mishap == "deleted" else [REF, before]))
    bob.push([WORDS, *parcels("2")], [])
    got = drain(bob, before)[0]
    assert PURGE in got
    assert WORDS not in got
    git(remote, "gc", "--prune=now")
    assert b"plum-tree" not in objects(remote)


def test_where_history_may_not_be_rewritten_the_purge_still_travels(
    clone, remote, tmp_path, notices
):
    ann = clone("ann")
    ann.push([WORDS], [])
    only_forwards = f"[ $1 = {PURGES} ] || git merge-base --is-ancestor $2 $3"
    hook = script(remote / "hooks" / "update", only_forwards)
    ann.push([PURGE], [])
    assert "still holds the words" in notices[0]
    assert drain(ann, most=1)[0] == [ERASED, PURGE]
    ann.close()
    assert not (tmp_path / "ann-private" / "mirror.git").exists()
    hook.unlink()
    drain(ann)
    git(remote, "gc", "--prune=now")
    assert b"plum-tree" not in objects(remote)


def push_to_the_branch(folder, name, *sent):
    """As the first release does."""
    (folder / "parcels").mkdir(exist_ok=True)
    (folder / "parcels" / name).write_bytes(b"".join(map(parcel_lines.encoded, sent)))
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Share memories")
    git(folder, "push", "origin", f"HEAD:{BRANCH}")
    return git(folder, "rev-parse", "HEAD")


def test_what_is_pushed_to_the_old_branch_moves_over_in_order(clone, remote, tmp_path):
    ann, _ = clone("ann"), clone("old")
    cursor = push_to_the_branch(tmp_path / "old", "z", *parcels("1"))
    assert ann.pull(cursor, 9) == Pulled([], cursor)
    ann.push(parcels("2"), [])
    push_to_the_branch(tmp_path / "old", "y", *parcels("3"))
    push_to_the_branch(tmp_path / "old", "x", *parcels("4"))
    got, cursor, _ = drain(ann, cursor)
    assert got == parcels("2", "3", "4")
    git(remote, "update-ref", "-d", BRANCH)
    assert ann.pull(cursor, 9) == Pulled([], cursor)
    assert drain(clone("bob"))[0] == parcels("1", "2", "3", "4")


def test_a_team_stays_on_its_branch_where_the_server_takes_nothing_else(clone, remote, tmp_path):
    ann, _ = clone("ann"), clone("old")
    script(remote / "hooks" / "update", f"[ $1 = {BRANCH} ]")
    push_to_the_branch(tmp_path / "old", "a", WORDS)
    ann.push(parcels("2"), [])
    assert drain(clone("bob"))[0] == [WORDS, *parcels("2")]
    ann.push([PURGE], [])
    assert drain(ann)[0] == [ERASED, *parcels("2"), PURGE]
    git(remote, "gc", "--prune=now")
    assert b"plum-tree" not in objects(remote)


def test_a_purge_reaches_the_old_branch_too(clone, remote, tmp_path):
    ann, _ = clone("ann"), clone("old")
    push_to_the_branch(tmp_path / "old", "a", WORDS)
    ann.push([PURGE], [])
    assert '"is_purge":true' in git(remote, "log", "-p", BRANCH)
    git(remote, "gc", "--prune=now")
    assert b"plum-tree" not in objects(remote)


@pytest.mark.parametrize(("author", "is_erased"), [("ann", True), ("bob", False)])
def test_a_purge_on_the_old_branch_erases_only_its_authors_words(
    clone, remote, tmp_path, author, is_erased
):
    clone("old")
    purge = replace(PURGE, document=f'{{"author": "{author}"}}')
    push_to_the_branch(tmp_path / "old", "a", WORDS, purge)
    assert drain(clone("cy"))[0][0] == (ERASED if is_erased else WORDS)
    git(remote, "gc", "--prune=now")
    assert (b"plum-tree" not in objects(remote)) == is_erased


def test_it_pushes_only_where_it_fetches_and_without_options_for_branches(clone, reopen, tmp_path):
    clone("ann")
    git(tmp_path, "init", "--bare", "second.git")
    for url in ("../second.git", "../remote.git"):
        git(tmp_path / "ann", "remote", "set-url", "--add", "--push", "origin", url)
    git(tmp_path, "config", "--global", "push.pushOption", "merge_request.create")
    reopen("ann").push(parcels("1"), [])
    assert drain(clone("bob"))[0] == parcels("1")
    assert git(tmp_path / "second.git", "for-each-ref") == ""


def test_the_committer_is_the_one_that_the_checkout_would_name(clone, remote, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_NAME", "Build Bot")
    monkeypatch.setenv("GIT_COMMITTER_EMAIL", "bot@example.com")
    clone("ann").push(parcels("1"), [])
    assert git(remote, "log", "--format=%cn %ce", REF) == "Build Bot bot@example.com"


def test_a_project_without_a_remote_is_told_so(project):
    with pytest.raises(TeamError, match="no git remote"):
        git_remote.chosen(project)


def test_the_checkouts_own_ssh_is_used_cannot_ask_and_is_not_waited_for(clone, tmp_path):
    ann = clone("ann", "git@127.0.0.1:team.git", seconds=2)
    ssh = script(tmp_path / "ssh", f"echo $SSH_ASKPASS_REQUIRE > {tmp_path}/told; sleep 600")
    git(tmp_path / "ann", "config", "core.sshCommand", ssh)
    with pytest.raises(TeamError, match="in time"):
        ann.prepare()
    assert (tmp_path / "told").read_text() == "force\n"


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


def test_nobody_is_asked_for_a_password_but_a_helper_is(clone, reopen, web, tmp_path, monkeypatch):
    ann = clone("ann", f"http://127.0.0.1:{web.server_port}/team.git")
    for name in ("GIT_ASKPASS", "SSH_ASKPASS"):
        monkeypatch.setenv(name, str(script(tmp_path / "ask", f"touch {tmp_path}/asked")))
    with pytest.raises(TeamError, match="prompts disabled"):
        ann.prepare()
    assert not (tmp_path / "asked").exists()
    helper = script(tmp_path / "helper", "echo username=ann; echo password=kept")
    git(tmp_path / "ann", "config", "credential.helper", helper)
    with pytest.raises(TeamError):
        reopen("ann").prepare()
    assert "ann:kept" in web.logins


def test_a_checkout_that_resets_its_helpers_gets_the_account_it_chose(clone, web, tmp_path):
    ann = clone("ann", f"http://127.0.0.1:{web.server_port}/team.git")
    home, work = (
        script(tmp_path / name, f"echo username={name}; echo password=x")
        for name in ("own", "work")
    )
    for helper in ("", home, work):
        git(tmp_path, "config", "--global", "--add", "credential.helper", helper)
    for helper in ("", work):
        git(tmp_path / "ann", "config", "--add", "credential.helper", helper)
    with pytest.raises(TeamError):
        ann.prepare()
    assert set(web.logins) == {"work:x"}
