"""Stands where a language model would: files the request, and prints the reply filed beside it."""

import hashlib
import sys
from pathlib import Path

if __name__ == "__main__":
    request = sys.stdin.buffer.read()
    file = Path(sys.argv[1], f"{hashlib.sha256(request).hexdigest()[:12]}.request")
    file.write_bytes(request)
    reply = file.with_suffix(".reply")
    sys.stdout.buffer.write(reply.read_bytes() if reply.exists() else b'{"repeats": []}')
