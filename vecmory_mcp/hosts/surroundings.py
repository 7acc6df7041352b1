"""What a process can tell about the host that started it."""

import os

from vecmory_mcp.hosts import HOSTS


def is_spare_plugin() -> bool:
    """Whether a plugin started this process although `vecmory install` has set up its own."""
    return any(host.plugin.is_spare() for host in HOSTS if host.plugin)


def named_project() -> str:
    variables = [host.project_variable for host in HOSTS if host.project_variable]
    return next((os.environ[name] for name in variables if os.environ.get(name)), "")
