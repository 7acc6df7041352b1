"""In the real Claude Code client, a fresh clone needs nothing but `vecmory install`."""

import time

from filelock import FileLock

from tests.clients.test_claude_code import Claude, install, use
from tests.hosts.outside import HANG, posix_only
from tests.support import git
from vecmory_mcp.workspace import Workspace

pytestmark = posix_only

RULE = "Never run `npm install`; use pnpm."
SUBJECT = "Cap the retries of a payment at two"
REASON = "The provider bans a merchant for an hour after a third retry of the same payment."


def publish(folder):
    folder.mkdir()
    git(folder, "init")
    (folder / "AGENTS.md").write_text(f"- {RULE}\n", "utf-8")
    for retries, message in ((5, "Start"), (2, f"{SUBJECT}\n\n{REASON}")):
        (folder / "payments.py").write_text(f"MAX_RETRIES = {retries}\n", "utf-8")
        git(folder, "add", "-A")
        git(folder, "commit", "-m", message)


def once_read(project, turn):
    """The model's first turn, during which the server reads the clone, however busy the machine.

    Reading any earlier would let the prompt recall the commit, and leave its file nothing to say.
    """
    with Workspace(project) as workspace:
        lock = FileLock(workspace.folder("project") / "following.lock", thread_local=False)
    lock.acquire()

    def is_read():
        with Workspace(project) as workspace:
            stores = workspace.stores()
            is_told = any(store.meta.get("told of following") for store in stores)
            return is_told and not any(s.vectors.missing(s.vectors.model()) for s in stores)

    def think(_request):
        lock.release()
        end = time.monotonic() + HANG / 2
        while not is_read() and time.monotonic() < end:
            time.sleep(0.2)
        return turn

    return {"given_request": think}


def test_a_rule_stops_a_command_and_a_commits_reason_comes_with_its_file(home, project, tmp_path):
    publish(tmp_path / "origin")
    git(project, "clone", tmp_path / "origin", ".")
    install()
    claude = Claude(home, project)

    seen = claude.talk(
        "Install the packages, then raise the cap on retries of a payment for this merchant.",
        once_read(project, use("Bash", command="npm install")),
        {"when": "rules this call out", **use("Read", file_path=str(project / "payments.py"))},
        {"when": "MAX_RETRIES", "text": "I left it as it is."},
    )

    since_the_stop = seen.partition("rules this call out")[2]
    assert RULE in since_the_stop
    assert REASON in since_the_stop
    assert "remembered 1 rule and 1 commit" in claude.output
    assert git(project, "status", "--porcelain") == ""
