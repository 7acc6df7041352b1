"""Remembers that a hook failed, so that the person is told once and `doctor` can say why."""

import time
import zlib
from contextlib import suppress
from pathlib import Path

from vecmory_mcp import home, redaction
from vecmory_mcp.project import locate

_QUIET_SECONDS = 24 * 3600


def is_news(folder: Path, fault: str) -> bool:
    """Record a fault, and say whether the project has had none for a day."""
    if recent(folder):
        return False
    for marker in _markers(folder):
        with suppress(OSError), home.replacing(marker) as draft:
            draft.write_text(redaction.redact(fault), encoding="utf-8", errors="replace")
        if recent(folder):
            break
    return True


def recent(folder: Path) -> str | None:
    for marker in _markers(folder):
        with suppress(OSError):
            if marker.stat().st_mtime > time.time() - _QUIET_SECONDS:
                return marker.read_text(encoding="utf-8", errors="replace")[:500]
    return None


def clear(folder: Path) -> None:
    for marker in _markers(folder):
        with suppress(OSError):
            marker.unlink()


def _markers(folder: Path) -> list[Path]:
    """The second is for when the fault is that the data folder cannot be written."""
    import tempfile

    data = home.data_folder()
    with suppress(OSError, ValueError):
        folder = locate(folder)[0]
    name = f"{zlib.crc32(ascii((data, folder)).encode()):08x}.txt"
    return [data / "faults" / name, Path(tempfile.gettempdir(), f"vecmory-fault-{name}")]
