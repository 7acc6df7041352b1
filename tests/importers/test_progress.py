import io
import sys
import threading

import pytest

from vecmory_mcp.importers import progress


class Screen(io.StringIO):
    def __init__(self, *, is_terminal=True):
        super().__init__()
        self.is_terminal, self.drawn = is_terminal, threading.Event()

    def isatty(self):
        return self.is_terminal

    def write(self, text):
        written = super().write(text)
        if text.strip():
            self.drawn.set()
        return written


def screens(monkeypatch, seconds, piped=""):
    monkeypatch.setattr(progress, "_SECONDS", seconds)
    for name in ("stdout", "stderr"):
        monkeypatch.setattr(sys, name, Screen(is_terminal=name != piped))
    return sys.stderr


def test_a_phase_that_counts_nothing_shows_a_clock_and_clears_it(monkeypatch):
    screen = screens(monkeypatch, 0.01)
    with progress.job("Importing", quiet=False):
        assert screen.drawn.wait(10)
    assert "Importing [00:0" in screen.getvalue()
    assert not screen.getvalue().rstrip("\r").rpartition("\r")[2].strip()


@pytest.mark.parametrize(
    ("piped", "quiet", "shows"),
    [("", False, True), ("", True, False), ("stdout", False, False), ("stderr", False, False)],
)
def test_progress_shows_only_on_a_terminal_and_never_with_json(monkeypatch, piped, quiet, shows):
    screen = screens(monkeypatch, 0, piped)
    with progress.job("Importing", quiet=quiet), progress.progress(3, "memories"):
        pass
    assert ("0/3" in screen.getvalue(), bool(screen.getvalue())) == (shows, shows)
