"""A file's history in a subagent of the real Claude Code client."""

import json
import time

from tests.clients.test_claude_code import Claude, install, use
from tests.hosts.outside import HANG, posix_only
from tests.support import Acting, add, git
from vecmory_mcp.records import Actor, Draft

pytestmark = posix_only

REASON = "Cap the Retrier's attempt budget at seven, as an eighth trips the upstream rate limit."
TASK = "Find why the Retrier goes past its attempt budget and the upstream rate limit."


def test_a_subagent_that_reads_in_a_shell_gets_the_commit_for_its_own_task(home, project):
    git(project, "init")
    (project / "retry.py").write_text("ATTEMPTS = 10\n", encoding="utf-8")
    with Acting(project, Actor("import", "import")) as importer:
        add(importer, Draft(REASON, "decision", ref="0123456789ab", paths=("retry.py",)))
    install()
    heard = []

    def read(_request):
        """The client writes its transcripts a moment late, and a real model is not instant."""
        deadline = time.monotonic() + HANG
        while not any(file.stat().st_size for file in home.glob(".claude/**/agent-*.jsonl")):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return use("Bash", command="cat retry.py")

    def report(request):
        heard.append(json.dumps(request["messages"]))
        return {"text": "Found."}

    agent = {"description": "x", "subagent_type": "general-purpose", "run_in_background": False}
    Claude(home, project).talk(
        "Have a look around.",
        use("Agent", prompt=TASK, **agent),
        {"when": TASK, "given_request": read},
        {"when": "ATTEMPTS = 10", "given_request": report},
        {"text": "Done."},
    )

    assert REASON in heard[0]
