"""A JavaScript plugin that is ours as a whole: the shipped file, with one line of settings."""

import json
import re
from pathlib import Path

from vecmory_mcp import home, textfiles
from vecmory_mcp.errors import InputError
from vecmory_mcp.hosts.host import Json

_SETTINGS = re.compile(r"^const SETTINGS = (\{.*\})$", re.M)
_MARK = "`vecmory install` writes this"


class PluginFile:
    def __init__(self, path: Path, shipped: Path) -> None:
        self.path = path
        self._shipped = textfiles.read(shipped)
        self._original = self._text = textfiles.read(path) if path.exists() else ""
        self._is_ours = _MARK in self._original or not self._original.strip()
        try:
            self._settings: Json = json.loads(_SETTINGS.findall(self._original)[0])
        except (IndexError, ValueError):
            self._settings = {}

    @property
    def is_changed(self) -> bool:
        return self._text != self._original

    def add(self, content: Json) -> None:
        self._fill(self._settings | content)

    def take_back(self, permission: Json) -> None:
        self._fill({key: value for key, value in self._settings.items() if key not in permission})

    def remove_ours(self) -> None:
        if self._is_ours:
            self._text = ""

    def check(self) -> None:
        """Raise now what would stop `save`."""
        if not self._is_ours:
            raise InputError(
                f"left {self.path} untouched: vecmory did not write it; move it and run this again"
            )

    def save(self) -> None:
        if not self._text:
            self.path.unlink(missing_ok=True)
            return
        with home.replacing(self.path.resolve()) as draft:
            draft.write_text(self._text, "utf-8")

    def _fill(self, settings: Json) -> None:
        self._settings = settings
        line = f"const SETTINGS = {json.dumps(settings)}"
        self._text = _SETTINGS.sub(lambda _: line, self._shipped)
