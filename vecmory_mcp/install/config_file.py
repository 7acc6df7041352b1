"""One of a host's JSON or TOML files, in which only what is ours changes."""

import shutil
import stat
from copy import deepcopy
from pathlib import Path

from tomlkit.exceptions import TOMLKitError

from vecmory_mcp import home, json_text, textfiles
from vecmory_mcp.errors import InputError
from vecmory_mcp.hosts.host import Host, Json
from vecmory_mcp.install import entries, toml_text


class ConfigFile:
    def __init__(self, path: Path, contents: list[Json], host: Host) -> None:
        """`contents` is all that install can put there."""
        self.path = path
        self._contents = contents
        is_toml = path.suffix == ".toml"
        self._parse = toml_text.parse if is_toml else json_text.parse
        self._rewrite = toml_text.rewrite if is_toml else json_text.rewrite
        self._text = textfiles.read(path) if path.exists() else ""
        try:
            self._original = self._parse(self._text)
            self.settings: Json = deepcopy(self._original)
        except (ValueError, RecursionError) as error:
            raise self._refusal(f"it cannot be parsed ({error})") from None
        if not isinstance(self.settings, dict):
            raise self._refusal("it does not hold an object")
        if not (is_toml or host.allows_comments) and json_text.comments(self._text):
            raise self._refusal("it has a comment, and its host reads plain JSON")
        if not (is_toml or host.allows_trailing_commas) and json_text.has_trailing_comma(
            self._text
        ):
            raise self._refusal("it cannot be parsed (a comma comes before a closing bracket)")

    @property
    def is_changed(self) -> bool:
        return bool(self.settings != self._original)

    def add(self, content: Json) -> None:
        try:
            entries.add(self.settings, deepcopy(content))
        except ValueError as error:
            raise self._refusal(str(error)) from None

    def take_back(self, permission: Json) -> None:
        entries.remove(self.settings, permission, keep_server=True)

    def remove_ours(self) -> None:
        """A list or table that this leaves empty goes too."""
        for content in self._contents:
            entries.remove(self.settings, content)
            # Cursor's `version` stays for as long as anything else is in its file.
            if self.is_changed and "version" in content and self.settings.keys() == {"version"}:
                self.settings.clear()

    def check(self) -> None:
        """Raise now what would stop `save`."""
        # Saving renames a new file into place, which a read-only mode would not prevent.
        if self.path.exists() and not self.path.stat().st_mode & stat.S_IWUSR:
            raise self._refusal("it is read-only")
        self._new_text()

    def save(self) -> None:
        text = self._new_text()
        if text.strip() in ("", "{}") and not self.path.is_symlink():
            self.path.unlink(missing_ok=True)
        else:
            self._write(text)

    def _write(self, text: str) -> None:
        path = self.path.resolve()  # settings are often links into a folder of dotfiles
        newline = "\r\n" if path.exists() and b"\r\n" in path.read_bytes() else "\n"
        with home.replacing(path) as draft:
            draft.write_text(text, "utf-8", "backslashreplace", newline)
            if path.exists():
                shutil.copymode(path, draft)

    def _new_text(self) -> str:
        """Read back before it is trusted: it must differ in our entries and in nothing else."""
        try:
            text = self._rewrite(self._text, self.settings)
            if self._parse(text) == self.settings:
                return text
        except (ValueError, TOMLKitError) as error:
            raise self._refusal(f"its layout cannot be edited safely ({error})") from None
        raise self._refusal("editing its layout would change other settings")

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"left {self.path} untouched: {reason}; fix it and run this again")
