"""From a host's payload to its reply. Whatever goes wrong, the host goes on."""

import json
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from vecmory_mcp import home, moments
from vecmory_mcp.errors import describe
from vecmory_mcp.hosts import HOSTS, faults
from vecmory_mcp.hosts.host import Payload
from vecmory_mcp.memory.workspace import HOOK, Workspace
from vecmory_mcp.moments.event import Event, Reply
from vecmory_mcp.project import is_excluded
from vecmory_mcp.records import Actor
from vecmory_mcp.settings import Settings

Opener = Callable[[Path, Actor], AbstractContextManager[Workspace]]


def open_for_hook(folder: Path, actor: Actor) -> Workspace:
    return Workspace(folder, actor, HOOK)


def answer(
    fields: object, open_workspace: Opener = open_for_hook, settings: Settings | None = None
) -> str:
    """The text for the hook to print, which is empty when there is nothing to say."""
    return _answered(fields, lambda event: _respond(event, open_workspace, settings))


def apologise(fields: object, error: Exception) -> str:
    """The text for a hook that gives up."""
    return _answered(fields, lambda event: _fault(event, error))


def _answered(fields: object, reply_to: Callable[[Event], Reply]) -> str:
    payload = Payload(fields)
    host = next(host for host in HOSTS if host.recognises(payload))
    event = host.read(payload)
    output = host.write(event, reply_to(event)) if event else {}
    return json.dumps(output) if output else ""


def _respond(event: Event, open_workspace: Opener, settings: Settings | None) -> Reply:
    actor = Actor("human" if event.moment == "prompt" else "agent", "hook", event.session or None)
    try:
        settings = settings or Settings.read(home.data_folder())
        # Unlike `Path.is_dir`, this does not raise for a name that is too long.
        if not os.path.isdir(event.folder) or is_excluded(event.folder, settings):  # noqa: PTH112
            return Reply()
        with open_workspace(event.folder, actor) as workspace:
            return moments.respond(workspace, settings, event)
    except Exception as error:
        return _fault(event, error)


def _fault(event: Event, error: Exception) -> Reply:
    fault = describe(error)
    if not (event.shows_notices and faults.is_news(event.folder, fault)):
        return Reply()
    hint = "" if "vecmory doctor" in fault else "; `vecmory doctor` may say more"
    return Reply(alerts=(f"memory is not working: {fault}{hint}",))
