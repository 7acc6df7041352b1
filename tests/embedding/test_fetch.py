"""Downloads, from a mirror on loopback that has only the main branch."""

import hashlib
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support import VECMORY, vecmory
from vecmory_mcp.embedding import files


class Mirror(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.tokens.add(self.headers["Authorization"])
        body = self.server.files.get(self.path.partition("/resolve/main/")[2], b"")
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", "a" * 40)
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())


@pytest.fixture
def mirror(data):
    folder = files.chosen(data).folder(data)
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.tokens = set()
        server.files = {
            "onnx/model_quantized.onnx": (folder / files.ONNX).read_bytes(),
            files.TOKENIZER: (folder / files.TOKENIZER).read_bytes(),
        }
        shutil.rmtree(data / "models")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def use_default(mirror, home):
    variables = {
        "HF_ENDPOINT": f"http://127.0.0.1:{mirror.server_port}",
        "HF_HOME": str(home / "hub"),
        "HF_HUB_CACHE": str(home / "hub"),
        "HF_TOKEN": "hf_made_up",
        "no_proxy": "127.0.0.1",
    }
    command = [*VECMORY, "model", "use", "default"]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def test_the_published_files_are_taken_and_no_token_is_sent(project, mirror, home):
    done = use_default(mirror, home)
    assert done.returncode == 0, done.stderr
    assert mirror.tokens == {None}


@pytest.mark.parametrize("file", ["onnx/model_quantized.onnx", files.TOKENIZER])
def test_a_file_that_differs_is_not_used(project, mirror, home, data, file):
    mirror.files[file] += b" "
    assert f"is not the published {file}" in use_default(mirror, home).stderr
    assert files.chosen(data) is None


def test_where_onnx_runtime_does_not_load_its_limits_are_named(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    told = vecmory("remember", "A note.").stderr
    assert "keyword only" in told
    assert "glibc" in told
