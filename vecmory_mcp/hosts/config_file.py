"""Edits a host's JSON or TOML settings, changing only what is ours."""

import copy
import json
import re
import shutil
import stat
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from vecmory_mcp import home, textfiles
from vecmory_mcp.errors import InputError
from vecmory_mcp.hosts.host import HOOK_TOOL, SERVER, Json

# However it was installed, and wherever it lay then.
_LAUNCHER = r"""(?:(?:^|[/\\'"])vecmory(?:\.exe)?['"]?| -m vecmory_mcp)"""
_OUR_HOOK = re.compile(rf"{_LAUNCHER} hook$", re.I)
_OUR_SERVER = re.compile(rf"{_LAUNCHER} serve\b", re.I)
_MEANINGFUL_WHEN_EMPTY = "mcpAllowlist"


class ConfigFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._is_toml = path.suffix == ".toml"
        self._text = textfiles.read(path) if path.exists() else ""
        try:
            self._document = self._parsed()
            self._original = self._canonical()
        except (ValueError, TOMLKitError, RecursionError) as error:
            raise self._refusal(f"it cannot be parsed ({error})") from None
        if not isinstance(self._document, dict):
            raise self._refusal("it does not hold an object")

    @property
    def is_changed(self) -> bool:
        return self._canonical() != self._original

    def add(self, content: Json) -> None:
        self._merge(self._document, copy.deepcopy(content))

    def remove(self, content: Json, *, keep_server: bool = False) -> None:
        """Take out our part, in whichever version, of the places that `content` fills."""
        _strip(self._document, content, keep_server)

    def check_writable(self) -> None:
        """Saving renames a new file into place, which a read-only mode would not prevent."""
        if self.path.exists() and not self.path.stat().st_mode & stat.S_IWUSR:
            raise self._refusal("it is read-only")

    def save(self) -> None:
        text = self._dumped()
        is_bare = not text.strip() if self._is_toml else set(self._document) <= {"version"}
        if is_bare and not self.path.is_symlink():
            self.path.unlink(missing_ok=True)
            return
        path = self.path.resolve()  # settings are often links into a folder of dotfiles
        newline = "\r\n" if path.exists() and b"\r\n" in path.read_bytes() else "\n"
        with home.replacing(path) as draft:
            draft.write_text(text, "utf-8", "backslashreplace", newline)
            if path.exists():
                shutil.copymode(path, draft)

    def _merge(self, target: Any, content: Json) -> None:
        for key, value in content.items():
            known = target.get(key)
            if known is None or key in ("command", "args"):
                target[key] = value
            elif not isinstance(known, type(value)):
                raise self._refusal(f"its `{key}` has an unexpected shape")
            elif key == SERVER and not _is_our_server(known):
                raise self._refusal(f"another server there is called {SERVER}")
            elif isinstance(value, dict):
                self._merge(known, value)
            elif isinstance(value, list):
                known.extend([item for item in value if item not in known])

    def _parsed(self) -> Any:
        if self._is_toml:
            return tomlkit.parse(self._text)
        return json.loads(self._text if self._text.strip() else "{}", object_pairs_hook=_whole)

    def _dumped(self) -> str:
        if self._is_toml:
            return tomlkit.dumps(self._document).rstrip("\n") + "\n"
        indent = re.search(r"^[ \t]+", self._text, re.M)
        text = json.dumps(self._document, indent=indent[0] if indent else 2, ensure_ascii=False)
        return text + ("\n" if self._text.endswith("\n") or not self._text else "")

    def _canonical(self) -> object:
        return _unordered(self._document.unwrap() if self._is_toml else self._document)

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"left {self.path} untouched: {reason}; fix it and run this again")


def _whole(pairs: list[tuple[str, Any]]) -> Json:
    """An object that can be written back with nothing lost."""
    found: Json = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"`{key}` is given twice")
        found[key] = value
    return found


def _strip(target: Any, content: Json, keep_server: bool) -> None:
    for key, ours in content.items():
        known = target.get(key)
        if not known or not isinstance(known, type(ours)) or key in ("args", "env_vars"):
            continue
        if key == SERVER and not _is_our_server(known):
            continue
        if key == SERVER and not keep_server:
            is_spent = True
        elif key == "hooks":
            for event, entries in list(known.items()):
                if _is_emptied_of_our_handlers(entries):
                    del known[event]
            is_spent = not known
        elif isinstance(ours, dict):
            _strip(known, ours, keep_server)
            is_spent = not known
        elif isinstance(ours, list):
            for index in reversed([i for i, item in enumerate(known) if item in ours]):
                del known[index]
            is_spent = not known and key != _MEANINGFUL_WHEN_EMPTY
        else:
            is_spent = key == "approval_mode" and known == ours
        if is_spent:
            del target[key]


def _is_emptied_of_our_handlers(entries: Any) -> bool:
    """Remove our handlers, and the groups that held nothing else. Say whether that was all."""
    if not (entries and isinstance(entries, list)):
        return False
    entries[:] = [entry for entry in entries if not _is_our_handler(entry)]
    return not entries


def _is_our_handler(entry: Any) -> bool:
    return isinstance(entry, dict) and bool(
        _is_emptied_of_our_handlers(entry.get("hooks"))
        or (entry.get("server"), entry.get("tool")) == (SERVER, HOOK_TOOL)
        or _OUR_HOOK.search(str(entry.get("command")))
    )


def _is_our_server(entry: Any) -> bool:
    arguments = entry.get("args")
    words = [entry.get("command"), *(arguments if isinstance(arguments, list) else ())]
    return bool(_OUR_SERVER.search(" ".join(map(str, words))))


def _unordered(value: Any) -> Any:
    """Taking our entries out and putting them back may move them, which is no change."""
    if isinstance(value, dict):
        return sorted((key, _unordered(item)) for key, item in value.items())
    return sorted(map(repr, map(_unordered, value))) if isinstance(value, list) else value
