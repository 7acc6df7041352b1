import pytest

from vecmory_mcp import clock


@pytest.fixture
def at(monkeypatch):
    """Sets the time that changes are dated with; `at(None)` returns to the present."""
    present = clock.now
    return lambda when: monkeypatch.setattr(
        clock, "now", (lambda: clock.parse(when)) if when else present
    )


@pytest.fixture
def files_holding(data):
    """The files of the data folder, apart from the model's, in which a word occurs."""

    def search(word):
        files = (p for p in data.rglob("*") if p.is_file() and data / "models" not in p.parents)
        return [path.name for path in files if word.lower().encode() in path.read_bytes().lower()]

    return search
