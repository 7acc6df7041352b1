"""LoCoMo's archive of one file a conversation, as the one file that its suite reads."""

import io
import json
import re
import zipfile
from pathlib import Path

from eval.prepare.clones import Clone

_SESSION = re.compile(r"session_\d+")


def write(clone: Clone, folder: Path) -> Path:
    with zipfile.ZipFile(io.BytesIO(clone.read("data/locomo10.zip"))) as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".json"))
        conversations = [_conversation(json.loads(archive.read(name))) for name in names]
    file = folder / "locomo10.json"
    file.write_text(json.dumps(conversations), encoding="utf-8")
    questions = sum(len(conversation["qa"]) for conversation in conversations)
    print(f"{len(conversations):,} conversations, {questions:,} questions")
    return file


def _conversation(record: dict) -> dict:
    sessions = {name: turns for name, turns in record.items() if _SESSION.fullmatch(name)}
    return {"conversation": sessions, "qa": record["qa"]}
