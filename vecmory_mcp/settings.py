"""The settings file, and the switch that turns everything off."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from fnmatch import fnmatch
from functools import lru_cache
from pathlib import Path

from vecmory_mcp import textfiles
from vecmory_mcp.errors import InputError

FILE_NAME = "settings.toml"
OFF_SWITCH = "VECMORY_DISABLE"
TEAM_VARIABLE = "VECMORY_TEAM"
SHARE_ALL_VARIABLE = "VECMORY_SHARE_ALL"
_RANGES = {
    "brief_characters": (600, 9_000),
    "recall_characters": (400, 9_000),
    "recall_memories": (1, 10),
    "prune_after_days": (0, 36_500),
    "conversation_days": (1, 36_500),
    "llm_calls_a_day": (0, 10_000),
}


@dataclass(frozen=True)
class Settings:
    brief: bool = True
    file_notes: bool = True
    prompt_recall: bool = True
    before_tool: bool = True
    error_recall: bool = True
    report_check: bool = True
    learn: bool = True
    learn_unattended: bool = False
    auto_import: bool = True
    conversation_log: bool = True
    work_record: bool = True
    conversation_days: int = 180
    llm_calls_a_day: int = 100
    brief_characters: int = 8_000
    recall_characters: int = 2_000
    recall_memories: int = 5
    prune_after_days: int = 90
    exclude: tuple[str, ...] = ()

    @classmethod
    def read(cls, home: Path) -> "Settings":
        path = home / FILE_NAME
        return _parsed(path, textfiles.read(path, 2**20)) if path.exists() else _DEFAULTS

    def excludes(self, folder: Path) -> bool:
        patterns = [_resolved(pattern) for pattern in self.exclude]
        folder = folder.resolve()
        places = map(str, (folder, *folder.parents))
        return any(place == p or fnmatch(place, p) for place in places for p in patterns)


_DEFAULTS = Settings()


@lru_cache(maxsize=1)  # a server reads the file at every call
def _parsed(path: Path, text: str) -> Settings:
    import tomllib

    try:
        given = {name.lower(): value for name, value in tomllib.loads(text).items()}
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    for name, value in given.items():
        if fault := _fault(name, value):
            raise InputError(f"{path}: {name} {fault}")
    given["exclude"] = tuple(given.get("exclude", ()))
    return Settings(**given)


def switched_off(environment: Mapping[str, str] = os.environ) -> bool:
    return environment.get(OFF_SWITCH, "").strip().lower() not in ("", "0", "false", "no", "off")


def shares_all() -> bool:
    """It gives consent, so only a plain yes counts."""
    return os.environ.get(SHARE_ALL_VARIABLE, "").strip().lower() in ("1", "true", "yes", "on")


def _resolved(pattern: str) -> str:
    path = Path(pattern)
    return str(path if pattern.startswith("*") else path.expanduser().resolve())


def _is_anchored(pattern: object) -> bool:
    """A relative pattern would mean something else in every folder."""
    if not isinstance(pattern, str) or "\0" in pattern:
        return False
    return (
        pattern.startswith("*") or Path(pattern).is_absolute() or Path(pattern).parts[:1] == ("~",)
    )


def _fault(name: str, value: object) -> str | None:
    names = [field.name for field in fields(Settings)]
    if name not in names:
        return f"is not a setting; the settings are {', '.join(names)}"
    if name == "exclude":
        fits = isinstance(value, list) and all(map(_is_anchored, value))
        return None if fits else 'must be a list of full paths, such as ["~/clients/*"]'
    if name in _RANGES:
        low, high = _RANGES[name]
        fits = type(value) is int and low <= value <= high
        return None if fits else f"must be a whole number from {low} to {high}"
    return None if isinstance(value, bool) else "must be true or false"
