"""Whether a real client's command hooks find the server that the same client has started."""

import re
import sys

from tests.hosts.outside import HANG

_SCRIPT = """
from vecmory_mcp import handover
from vecmory_mcp.__main__ import main

handover._SECONDS_FOR_READY = handover._SECONDS_FOR_ALL_SERVERS = {seconds}
handover.SECONDS_FOR_WORK = {seconds}
attempt = handover.attempt

def watched(ask_model):
    made = attempt(ask_model)
    if made.reply is not None:
        with open({log!r}, "a") as log:
            print(made.fields["hook_event_name"], file=log)
    return made

handover.attempt = watched
main()
"""


def watch_handovers(settings):
    """Wrap the hooks in an installed file. Gives a function for the events that a server took."""
    script, log = settings.with_name("watched.py"), settings.with_name("handed over")
    script.write_text(_SCRIPT.format(seconds=HANG, log=str(log)), "utf-8")
    log.touch()
    command = f'"command": "{sys.executable} {script} hook"'
    text, count = re.subn(r'"command": "[^"]* hook"', command, settings.read_text("utf-8"))
    assert count
    settings.write_text(text, "utf-8")
    return lambda: log.read_text("utf-8").split()
