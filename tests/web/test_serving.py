import re
import signal
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support import VECMORY, vecmory
from tests.web.support import put
from vecmory_mcp.web.serving import serve


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_the_link_comes_first_works_at_once_and_ctrl_c_ends_quietly(workspace):
    put(workspace, "Use pnpm.", "correction")
    command, pipe = [*VECMORY, "ui", "--no-browser"], subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as process:
        try:
            link = process.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", link)
            with build_opener(ProxyHandler({})).open(link, timeout=60) as response:
                assert b"Use pnpm." in response.read()
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60) == ("", "")
            assert process.returncode == 0
        finally:
            process.kill()


def test_each_start_has_a_new_token(project):
    tokens = set()

    def announce_and_stop(link):
        tokens.add(link.partition("token=")[2])
        raise KeyboardInterrupt

    for _ in range(2):
        serve(project, announce_and_stop)
    assert len(tokens) == 2


def test_a_missing_project_gets_an_error_and_no_link(project):
    result = vecmory("ui", "--no-browser", "--project", project / "none", code=1)
    assert "not a folder" in result.stderr and not result.stdout
