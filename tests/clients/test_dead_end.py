"""A dead end is kept unasked and its second try is stopped, in the real Claude Code client."""

import json

import pytest

from tests.clients.test_claude_code import Claude, install, use
from tests.hosts.outside import posix_only
from tests.support import git, vecmory_json

pytestmark = posix_only

PLAIN = 'price() {\n    echo "4 $2"\n}\n'
LINE = '    echo "4 $2"\n'
CACHE = '    if [ -z "$known" ]; then\n        known="4 $2"\n    fi\n    echo "$known"\n'
CHECK = """. ./prices.sh
price tea USD > /dev/null
shown=$(price tea EUR)
[ "$shown" = "4 EUR" ] || { echo "error: Paris was shown $shown"; exit 1; }
"""
ERROR = "error: Paris was shown 4 USD"
STOPPED = "vecmory stopped this edit"


@pytest.mark.parametrize("check", ["sh check.sh", "sh check.sh 2>&1 | tail -5"])
def test_an_edit_that_failed_and_was_restored_is_stopped_in_the_next_conversation(
    home, project, check
):
    source = project / "prices.sh"
    source.write_text(PLAIN, "utf-8")
    (project / "check.sh").write_text(CHECK, "utf-8")
    git(project, "init")
    git(project, "add", ".")
    git(project, "commit", "-m", "Start")
    install()
    settings = json.loads((path := home / ".claude" / "settings.json").read_bytes())
    settings["permissions"]["allow"] += ["Edit", "Bash(sh check.sh:*)", "Bash(git checkout:*)"]
    path.write_text(json.dumps(settings), "utf-8")
    claude = Claude(home, project)
    read = use("Read", file_path=str(source))
    cache = use("Edit", file_path=str(source), old_string=LINE, new_string=CACHE)

    first = claude.talk(
        "Make the price list load faster.",
        read,
        cache,
        use("Bash", command=check),
        use("Bash", command="git checkout -- prices.sh"),
        {"text": "That did not help."},
    )

    assert ERROR in first
    assert STOPPED not in first
    [failure] = vecmory_json("list", "--kind", "failure")
    assert f"To undo: vecmory forget {failure['id']}" in claude.output

    other = '    printf "%s %s\\n" 4 "$2"\n'
    second = claude.talk(
        "See what you can do about speed.",
        read,
        cache,
        use("Edit", file_path=str(source), old_string=LINE, new_string=other),
        {"text": "Done."},
    )

    assert second.count(STOPPED) == 1
    assert ERROR in second.partition(STOPPED)[2]
    assert source.read_text("utf-8") == PLAIN.replace(LINE, other)
