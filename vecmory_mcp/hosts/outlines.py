"""What a host's file held where install wrote, which uninstall could not tell from the file.

An outline has the keys that were there already, and none of their content. With it, a person's
own `"hooks": {}` comes back, while the one that install began goes.
"""

import json
from pathlib import Path

from vecmory_mcp import home
from vecmory_mcp.hosts.host import Json

_FILLED = "filled"


def draw(settings: Json, content: Json) -> Json:
    outline: Json = {}
    for key in content.keys() & settings.keys():
        known = settings[key]
        if known in (None, [], {}):
            outline[key] = known
        elif isinstance(known, dict) and isinstance(content[key], dict):
            outline[key] = draw(known, content[key]) or _FILLED
        else:
            outline[key] = _FILLED
    return outline


def restore(settings: Json, outline: Json) -> None:
    """Put back the empty values that went out with our entries."""
    for key, drawn in outline.items():
        if drawn in (None, [], {}):
            settings.setdefault(key, drawn)
        elif isinstance(drawn, dict) and isinstance(known := settings.get(key, {}), dict):
            restore(known, drawn)
            if known:
                settings[key] = known


def kept(path: Path) -> Json | None:
    outline = _all().get(str(path))
    return outline if isinstance(outline, dict) else None


def keep(path: Path, outline: Json | None) -> None:
    if outline == kept(path):
        return
    outlines = _all() | {str(path): outline}
    if outline is None:
        del outlines[str(path)]
    if not outlines:
        _file().unlink(missing_ok=True)
        return
    with home.replacing(_file()) as draft:
        draft.write_text(json.dumps(outlines, indent=2), "utf-8")


def _all() -> Json:
    try:
        outlines = json.loads(_file().read_bytes())
    except (OSError, ValueError):
        return {}  # uninstall still works, and takes empty containers with it
    return outlines if isinstance(outlines, dict) else {}


def _file() -> Path:
    return home.data_folder() / "installed.json"
