"""The files that rules were imported from, and what they hold today."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from vecmory_mcp import limits, redaction, textfiles, words
from vecmory_mcp.errors import InputError, StoreError
from vecmory_mcp.language import rule_block
from vecmory_mcp.records import Draft, Kind, Record
from vecmory_mcp.store.state import GitAnswer
from vecmory_mcp.store.store import Store
from vecmory_mcp.workspace import Workspace

FOUND = "rule files"
"""Names those that an import found by itself."""
_READ = "rule files read"
_NAMES = ("claude.md", "claude.local.md", "agents.md", "gemini.md", ".cursorrules")
_NESTED = (
    ".claude/CLAUDE.md",
    ".claude/rules/**/*.md",
    ".cursor/rules/**/*.md*",
    ".github/copilot-instructions.md",
    ".github/instructions/**/*.instructions.md",
)


def of_folder(folder: Path, may_enter: Callable[[Path], bool] = lambda _: True) -> list[Path]:
    """Where the hosts look for rules when they start in it."""
    paths = sorted(path for path in folder.iterdir() if path.name.lower() in _NAMES)
    nested = [glob for glob in _NESTED if may_enter(folder / glob.partition("*")[0])]
    return paths + [path for glob in nested for path in sorted(folder.glob(glob))]


def note(store: Store, paths: Mapping[str, str]) -> None:
    """Where each file lies, by its name: from the top of the checkout, or else in full."""
    store.meta.put(_READ, json.dumps(known(store) | dict(paths)))


def known(store: Store) -> dict[str, str]:
    found = json.loads(store.meta.get(FOUND) or "{}")
    inside = {name: name for name in found if not name.startswith(".../")}
    return inside | dict(json.loads(store.meta.get(_READ) or "{}"))


def drafts(name: str, text: str) -> Iterator[Draft]:
    from vecmory_mcp.guards import checks
    from vecmory_mcp.language import markdown, rule_file  # a hook seldom needs a Markdown parser
    from vecmory_mcp.places.paths import checked_paths

    def draft(statement: markdown.Statement, kind: Kind, paths: tuple[str, ...] = ()) -> Draft:
        avoid, unless = checks.implied(statement.meant) if kind == "correction" else (None, None)
        wording = ": ".join([*statement.context, statement.text])
        return Draft(wording, kind, avoid=avoid, unless=unless, paths=paths)

    own, exported = rule_block.parted(text, name)
    for statement, kind in rule_file.statements(name, own):
        yield draft(statement, kind)
    # A line of an exported block is one rule word for word, so whoever has that rule knows it.
    for rule in map(rule_block.rule, exported):
        yield draft(markdown.Statement((), rule.text), "correction", checked_paths(rule.paths))


def text(path: Path) -> str:
    found = textfiles.read(path, limits.RULE_FILE)
    if "\0" in found:
        raise InputError(f"{path} is not a text file; nothing was imported")
    return redaction.redact(found)  # first, as a secret may span several statements


def holds(contents: frozenset[str] | None, rule: Record) -> bool:
    """In these words, or in others that rule out the same. An unreadable file may hold it."""
    return contents is None or not contents.isdisjoint(_signs(rule))


def contents(workspace: Workspace, path: Path) -> frozenset[str] | None:
    """A file is parsed once each time that it changes."""
    try:
        if not path.is_file():
            return frozenset()
        status = path.stat()
        stamp = f"{status.st_mtime_ns} {status.st_size}"
        question = f"rules {str(path)!a}"
        with suppress(StoreError):
            kept = json.loads(GitAnswer(workspace.activity(), question).answer.get() or "[]")
            if kept[:1] == [stamp]:
                return frozenset(kept[1:])
        signs = [sign for draft in drafts(path.name, text(path)) for sign in _signs(draft)]
    except (OSError, InputError):
        return None
    with suppress(StoreError):
        GitAnswer(workspace.activity(), question).answer.set(json.dumps([stamp, *signs]))
    return frozenset(signs)


def _signs(rule: Draft | Record) -> list[str]:
    """Only letters and digits count, as what is stored was cleaned and cut."""
    wording = "".join(filter(str.isalnum, rule.text))[: limits.TEXT // 4]
    guard = [f"avoid {rule.avoid} unless {rule.unless}"] if rule.avoid else []
    return [words.digest(each) for each in (wording, *guard)]
