"""Running the review page on a free port of this machine, until Ctrl-C."""

import secrets
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import uvicorn

from vecmory_mcp.web.guard import ADDRESS, Guard
from vecmory_mcp.web.site import Site


def serve(folder: Path, announce: Callable[[str], None]) -> None:
    with (
        suppress(KeyboardInterrupt),
        closing(Site(folder)) as site,
        socket.create_server((ADDRESS, 0)) as listener,
    ):
        guard = Guard(site.app, listener.getsockname()[1], secrets.token_urlsafe(24))
        announce(guard.link)
        server(guard).run([listener])


def server(guard: Guard) -> uvicorn.Server:
    config = uvicorn.Config(
        guard,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        access_log=False,  # it would show the token
        log_config=None,
        log_level="error",
    )
    return uvicorn.Server(config)
