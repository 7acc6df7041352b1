"""One of a host's JSON or TOML files, in which only what is ours changes."""

import shutil
import stat
from copy import deepcopy
from pathlib import Path

from tomlkit.exceptions import TOMLKitError

from vecmory_mcp import home, textfiles
from vecmory_mcp.errors import InputError
from vecmory_mcp.hosts import entries, json_text, outlines, toml_text
from vecmory_mcp.hosts.host import Host, Json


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
        if damage := host.damage(self._text, self.settings):
            raise self._refusal(damage)
        self._outline = self._drawn_outline()

    @property
    def is_changed(self) -> bool:
        return bool(self.settings != self._original)

    def add(self, content: Json) -> None:
        try:
            entries.add(self.settings, deepcopy(content))
        except ValueError as error:
            raise self._refusal(str(error)) from None

    def take_back(self, permission: Json) -> None:
        before = deepcopy(self.settings)
        entries.remove(self.settings, permission, keep_server=True)
        if self.settings != before and self._outline:
            outlines.restore(self.settings, deepcopy(self._outline))

    def remove_ours(self) -> None:
        if self._holds_ours(self.settings):
            self.settings = self._without_ours(self._outline)

    def check(self) -> None:
        """Raise now what would stop `save`."""
        # Saving renames a new file into place, which a read-only mode would not prevent.
        if self.path.exists() and not self.path.stat().st_mode & stat.S_IWUSR:
            raise self._refusal("it is read-only")
        self._new_text()

    def save(self) -> None:
        text = self._new_text()
        holds_ours = self._holds_ours(self.settings)
        if holds_ours:
            outlines.keep(self.path, self._outline if self._needs_outline() else None)
        is_bare = self._outline is None and text.strip() in ("", "{}")
        if is_bare and not self.path.is_symlink():
            self.path.unlink(missing_ok=True)
        else:
            self._write(text)
        if not holds_ours:
            outlines.keep(self.path, None)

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

    def _drawn_outline(self) -> Json | None:
        """None for a file that is there only for us."""
        if not self.path.exists():
            return None
        theirs: Json = self._original
        if self._holds_ours(theirs):
            theirs, kept = self._without_ours(None), outlines.kept(self.path)
            if kept is not None or not theirs:
                return kept
        outline: Json = {}
        for content in self._contents:
            outline |= outlines.draw(theirs, content)
        return outline

    def _needs_outline(self) -> bool:
        unaided = self._without_ours(None)
        return not unaided or unaided != self._without_ours(self._outline)

    def _holds_ours(self, settings: Json) -> bool:
        return self._stripped(settings) != settings

    def _stripped(self, settings: Json) -> Json:
        stripped = deepcopy(settings)
        for content in self._contents:
            entries.remove(stripped, content)
        return stripped

    def _without_ours(self, outline: Json | None) -> Json:
        theirs = self._stripped(self.settings)
        if outline is None:
            return {} if theirs.keys() == {"version"} else theirs
        # Cursor's `version` stays for hooks that the person has added since.
        is_needed = "hooks" in theirs and not outline.get("hooks")
        is_ours = "version" not in outline and any("version" in each for each in self._contents)
        if is_ours and not is_needed:
            theirs.pop("version", None)
        outlines.restore(theirs, deepcopy(outline))
        return theirs

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"left {self.path} untouched: {reason}; fix it and run this again")
