"""Runs a program for as long as its caller lives, however the caller ends.

A script of its own. The request comes as one line of JSON, and the input then stays open: its end
means that the caller is gone.
"""

import json
import os
import signal
import subprocess
import sys
import threading


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    try:
        program = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE)
    except OSError as error:
        sys.exit(f"cannot run {sys.argv[1]}: {error.strerror}")
    threading.Thread(target=_end_with_caller, args=(program.pid,), daemon=True).start()
    program.communicate(request.encode(errors="replace"))
    os._exit(program.returncode)


def _end_with_caller(program: int) -> None:
    os.read(0, 1)
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(program)], check=False)
    else:
        os.killpg(0, signal.SIGKILL)  # the caller gave this process a group of its own


if __name__ == "__main__":
    main()
