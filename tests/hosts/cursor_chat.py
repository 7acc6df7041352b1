"""A Cursor conversation, made of the payloads that were captured from its hook executor."""

import json
from pathlib import Path

from vecmory_mcp.hosts.answer import answer

CAPTURED = {
    path.stem: json.loads(path.read_bytes())
    for path in Path(__file__).with_name("payloads").glob("cursor/*.json")
}


class CursorChat:
    def __init__(self, *roots, id="conversation"):
        self.roots = roots
        self.id = id

    def payload(self, name, **fields):
        """The captured payload, moved to this conversation and its first root."""
        text = json.dumps(CAPTURED[name])
        text = text.replace("/home/user/project", self.roots[0].as_posix())
        captured = CAPTURED[name]["conversation_id"] or CAPTURED[name]["parent_conversation_id"]
        roots = {"workspace_roots": list(map(str, self.roots))}
        return json.loads(text.replace(captured, self.id)) | roots | fields

    def send(self, name, **fields):
        return json.loads(answer(self.payload(name, **fields)))

    def shell(self, command, cwd=None):
        folder = str(cwd or self.roots[0])
        given = {"command": command, "cwd": folder}
        return self.send("preToolUse.Shell", tool_input=given, cwd=folder)

    def write(self, path):
        return self.send("preToolUse.Write", tool_input={"file_path": str(path), "content": "x"})
