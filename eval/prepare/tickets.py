"""An archive's tickets and their labels, as the two files that `eval.corpus` reads."""

import gzip
import json
import re
from collections.abc import Iterable
from pathlib import Path

from eval.prepare import labels
from eval.prepare.archives import Thread

_LONGEST_BODY = 4_000
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@(?:[\w-]+\.)+[A-Za-z]{2,}")
_HOME = re.compile(r"(/home/|/Users/|\\Users\\)[\w.-]+")
_CODE_OR_HANDLE = re.compile(r"(?P<code>```.*?```|`[^`\n]*`)|(?<![\w`])@[A-Za-z0-9][\w-]*", re.S)


def write(
    archive: Iterable[Thread], repositories: tuple[str, ...], folder: Path, name: str
) -> list[Path]:
    threads = sorted(archive, key=lambda thread: thread.number)
    found = labels.of(threads, repositories)
    originals = {each["duplicate"]: each["original"] for each in found["duplicates"]}
    lines = [json.dumps(_row(thread, originals.get(thread.number))) + "\n" for thread in threads]
    folder.mkdir()
    rows_file, labels_file = folder / f"{name}.jsonl.gz", folder / f"{name}.labels.json"
    rows_file.write_bytes(gzip.compress("".join(lines).encode(), mtime=0))
    labels_file.write_text(json.dumps(found), encoding="utf-8")
    queries = sum(each["clean_query"] for each in found["duplicates"])
    print(
        f"{len(threads):,} tickets, {len(found['closes']):,} closing pairs,"
        f" {len(originals):,} duplicates, {queries:,} clean queries"
    )
    return [rows_file, labels_file]


def _row(thread: Thread, original: int | None) -> dict:
    return {
        "number": thread.number,
        "kind": "pr" if thread.is_pull else "issue",
        "title": _without_names(thread.title),
        "body": _without_names(thread.body)[:_LONGEST_BODY],
        "state": "closed" if thread.closed_at else "open",
        "merged": thread.is_merged,
        "created_at": thread.created_at,
        "duplicate_of": original,
    }


def _without_names(text: str) -> str:
    """So that tickets are matched by their subject and not by the people in them."""
    text = _ADDRESS.sub("user@example.com", text.replace("\r\n", "\n"))
    text = _HOME.sub(r"\1user", text)
    return _CODE_OR_HANDLE.sub(lambda match: match["code"] or "@user", text)
