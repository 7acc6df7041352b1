"""What a process can tell about the host that started it."""

import os

from vecmory_mcp import settings
from vecmory_mcp.hosts import HOSTS
from vecmory_mcp.hosts.host import Environment


def is_switched_off(environment: Environment = os.environ) -> bool:
    """By the person, or as a plugin started it although `vecmory install` has set up its own."""
    plugins = [host.plugin for host in HOSTS if host.plugin]
    is_spare = any(plugin.is_spare(environment) for plugin in plugins)
    return is_spare or settings.switched_off(environment)


def named_project() -> str:
    variables = [host.project_variable for host in HOSTS if host.project_variable]
    return next((os.environ[name] for name in variables if os.environ.get(name)), "")
