"""Small inputs for each importer, and ways to look at what came of them."""

import json
import os
import shutil
import subprocess

import pytest

from tests.support import git, vecmory, vecmory_json
from vecmory_mcp.importers import claude_files


def imported(*arguments):
    return vecmory_json("import", *arguments)


def listed(*options):
    return vecmory_json("list", *options)


def active():
    return sorted(memory["text"] for memory in listed())


def kinds():
    return {memory["ref"]: memory["kind"] for memory in listed()}


def text_of(ref):
    return next(memory["text"] for memory in listed() if memory["ref"] == ref)


def exported(*options):
    return [json.loads(line) for line in vecmory("export", *options).stdout.split("\n")[1:-1]]


def links(by="ref"):
    lines = {line["id"]: line for line in exported()}
    return {
        (line[by], link["relation"], lines[link["target"]][by])
        for line in lines.values()
        for link in line.get("links", [])
    }


def write_json(path, value):
    path.write_text(json.dumps(value), "utf-8")
    return path


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows), "utf-8", newline="\n")
    return path


def need(program):
    if not shutil.which(program):
        (pytest.fail if os.environ.get("REQUIRE_ALL_TESTS") else pytest.skip)(f"needs {program}")


def commit(folder, message):
    """Commit nothing with a message, and return the commit's ref."""
    need("git")
    if not (folder / ".git").exists():
        subprocess.run(["git", "init", "-q", "-b", "main", str(folder)], check=True)
    git(folder, "commit", "--allow-empty", "-m", message)
    return git(folder, "rev-parse", "HEAD")[:12]


def issue(number, title, body="", repository="acme/app", **fields):
    return {
        "number": number,
        "title": title,
        "body": body,
        "state": "closed",
        "html_url": f"https://github.com/{repository}/issues/{number}",
        "created_at": "2024-03-14T10:00:00Z",
        **fields,
    }


def pull(number, title, body="", repository="acme/app", merged=True, **fields):
    return issue(number, title, body, **fields) | {
        "html_url": f"https://github.com/{repository}/pull/{number}",
        "pull_request": {"merged_at": "2024-03-15T10:00:00Z" if merged else None},
    }


def row(folder, content, turn="turn", session="session", day=14, **fields):
    return {
        "type": "user",
        "message": {"role": "user", "content": content},
        "promptId": turn,
        "sessionId": session,
        "cwd": str(folder),
        "timestamp": f"2024-03-{day:02}T10:00:00.000Z",
        "entrypoint": "cli",
        **fields,
    }


def transcript(folder, rows, name="session"):
    place = claude_files.projects() / claude_files.folder_name(folder.resolve())
    return write_lines(place / f"{name}.jsonl", rows)
