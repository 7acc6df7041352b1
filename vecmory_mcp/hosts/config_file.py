"""Edits a host's JSON or TOML settings, changing only what is ours."""

import copy
import json
import re
import shutil
from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

import tomlkit

from vecmory_mcp import home, textfiles
from vecmory_mcp.errors import InputError
from vecmory_mcp.hosts.host import SERVER, Json

_OUR_COMMAND = re.compile(r"""(?:^|[/\\'"]|-m )vecmory(?:_mcp|\.exe)?['"]? hook$""")


class ConfigFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._is_toml = path.suffix == ".toml"
        self._text = textfiles.read(path) if path.exists() else ""
        try:
            parse = tomlkit.parse if self._is_toml else json.loads
            self._document: Any = parse(self._text if self._text.strip() else self._empty())
        except ValueError as error:
            raise self._refusal(f"it cannot be parsed ({error})") from None
        if not isinstance(self._document, dict):
            raise self._refusal("it does not hold an object")
        self._original = self._canonical()

    @property
    def is_changed(self) -> bool:
        return self._canonical() != self._original

    def add(self, content: Json) -> None:
        self._merge(self._document, copy.deepcopy(content))

    def remove(self, content: Json, *, keep_server: bool = False) -> None:
        """Take out our part, in whichever version, of the places that `content` fills."""
        _strip(self._document, content, keep_server)

    def save(self) -> None:
        path = self.path.resolve()  # settings are often links into a folder of dotfiles
        is_empty = set(self._document) <= {"version"} and not self._kept_comments()
        if is_empty and not self.path.is_symlink():
            path.unlink(missing_ok=True)
            return
        newline = "\r\n" if path.exists() and b"\r\n" in path.read_bytes() else "\n"
        with home.replacing(path) as draft:
            draft.write_text(self._dumped(), "utf-8", "backslashreplace", newline)
            if path.exists():
                shutil.copymode(path, draft)

    def _merge(self, target: Any, content: Json) -> None:
        for key, value in content.items():
            known = target.get(key)
            if known is not None and isinstance(value, dict | list):
                if not isinstance(known, type(value)):
                    raise self._refusal(f"its `{key}` has an unexpected shape")
                if key == SERVER and "command" in value and not _is_our_server(known):
                    raise self._refusal(f"another server there is called {SERVER}")
            if isinstance(value, dict) and known is not None:
                self._merge(known, value)
            elif isinstance(value, list) and known is not None and key != "args":
                known.extend([item for item in value if item not in known])
            elif known != value and not (key == "version" and known):
                target[key] = value

    def _dumped(self) -> str:
        if self._is_toml:
            return tomlkit.dumps(self._document).rstrip("\n") + "\n"
        indent = re.search(r"^[ \t]+", self._text, re.M)
        text = json.dumps(self._document, indent=indent[0] if indent else 2, ensure_ascii=False)
        return text + ("\n" if self._text.endswith("\n") or not self._text else "")

    def _canonical(self) -> object:
        return _unordered(self._document.unwrap() if self._is_toml else self._document)

    def _kept_comments(self) -> bool:
        return self._is_toml and bool(self._dumped().strip())

    def _empty(self) -> str:
        return "" if self._is_toml else "{}"

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"left {self.path} untouched: {reason}; fix it and run this again")


def _strip(target: Any, content: Json, keep_server: bool) -> None:
    for key, value in content.items():
        known = target.get(key)
        if not known:
            continue
        if key == SERVER and not keep_server:
            if _is_our_server(known):
                del target[key]
            continue
        if key == "hooks" and isinstance(known, dict):
            for event in [name for name, entries in known.items() if entries]:
                if isinstance(known[event], list) and not _drop_handlers(known[event]):
                    del known[event]
        elif isinstance(known, MutableMapping) and isinstance(value, dict):
            _strip(known, value, keep_server)
        elif isinstance(known, list) and key not in ("args", "env_vars"):
            known[:] = [item for item in known if item not in value]
        elif key == "approval_mode" and known == value:
            del target[key]
        if isinstance(known, dict | list) and not known:
            del target[key]


def _drop_handlers(entries: list[Any]) -> list[Any]:
    """Remove our handlers, and the groups that held nothing else."""
    entries[:] = [entry for entry in entries if not _is_our_handler(entry)]
    return entries


def _is_our_handler(entry: Any) -> bool:
    if not isinstance(entry, dict):
        return False
    if (group := entry.get("hooks")) and isinstance(group, list):
        return not _drop_handlers(group)
    return entry.get("server") == SERVER or bool(_OUR_COMMAND.search(str(entry.get("command"))))


def _is_our_server(entry: Any) -> bool:
    return isinstance(entry, dict) and "serve" in (entry.get("args") or ())


def _unordered(value: Any) -> Any:
    if isinstance(value, dict):
        return sorted((key, _unordered(item)) for key, item in value.items())
    return sorted(map(repr, map(_unordered, value))) if isinstance(value, list) else value
