"""Which entries of a host's parsed settings are ours, and how they are put in and taken out."""

import re
from typing import Any

from vecmory_mcp.hosts.host import HOOK_TOOL, SERVER, Json

# However it was installed, and wherever it lay then.
_LAUNCHER = r"""(?:(?:^|[/\\'"])vecmory(?:\.exe)?['"]?| -m vecmory_mcp)"""
_OUR_HOOK = re.compile(rf"{_LAUNCHER} hook(?:; exit 0)?$", re.I)
_OUR_SERVER = re.compile(rf"{_LAUNCHER} serve\b", re.I)
_MEANINGFUL_WHEN_EMPTY = "mcpAllowlist"


def add(settings: Json, content: Json) -> None:
    """Raises ValueError where something else is in the way."""
    for key, value in content.items():
        known = settings.get(key)
        if known is None and key == _MEANINGFUL_WHEN_EMPTY:
            continue  # beginning it would override the list in Cursor's own settings
        if known is None or key in ("command", "args"):
            settings[key] = value
        elif not isinstance(known, type(value)):
            raise ValueError(f"its `{key}` has an unexpected shape")
        elif key == SERVER and not _is_our_server(known):
            raise ValueError(f"another server there is called {SERVER}")
        elif isinstance(value, dict):
            if key == "hooks":
                _replace_hooks(known, value)
            add(known, value)
        elif isinstance(value, list):
            known.extend([item for item in value if item not in known])


def remove(settings: Json, content: Json, *, keep_server: bool = False) -> None:
    """Take out our part, in whichever version, of the places that `content` fills."""
    for key, ours in content.items():
        known = settings.get(key)
        if not known or not isinstance(known, type(ours)):
            continue
        if key == SERVER and not _is_our_server(known):
            continue
        if key == SERVER and not keep_server:
            is_spent = True
        elif key == "hooks":
            _replace_hooks(known, {})
            is_spent = not known
        elif isinstance(ours, dict):
            remove(known, ours, keep_server=keep_server)
            is_spent = not known
        elif isinstance(ours, list):
            known[:] = [item for item in known if item not in ours]
            is_spent = not known and key != _MEANINGFUL_WHEN_EMPTY
        else:
            is_spent = key == "approval_mode" and known == ours
        if is_spent:
            del settings[key]


def _replace_hooks(hooks: Json, ours: Json) -> None:
    for event, entries in list(hooks.items()):
        if _replace_handlers(entries, ours.get(event, [])):
            del hooks[event]


def _replace_handlers(entries: Any, replacements: list[Json]) -> bool:
    """Each keeps its place, so the order of hooks holds. Says whether this emptied the list."""
    if not (entries and isinstance(entries, list)):
        return False
    waiting, kept = list(replacements), []
    for entry in entries:
        is_our_group = isinstance(entry, dict) and _replace_handlers(entry.get("hooks"), [])
        if not (is_our_group or _is_our_handler(entry)):
            kept.append(entry)
        elif waiting:
            kept.append(waiting.pop(0))
    entries[:] = kept
    return not entries


def _is_our_handler(entry: Any) -> bool:
    return isinstance(entry, dict) and bool(
        (entry.get("server"), entry.get("tool")) == (SERVER, HOOK_TOOL)
        or _OUR_HOOK.search(str(entry.get("command")))
    )


def _is_our_server(entry: Json) -> bool:
    parts = (entry.get("command"), entry.get("args"))
    words = [word for part in parts for word in (part if isinstance(part, list) else [part])]
    return bool(_OUR_SERVER.search(" ".join(map(str, words))))
