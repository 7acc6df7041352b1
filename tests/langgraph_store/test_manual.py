"""The examples of docs/langgraph.md run, and print what their comments say."""

import re
import runpy
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/langgraph.md").read_text("utf-8")
EXAMPLES = dict(re.findall(r"(?s)\n## ([^\n]*)\n(?:(?!\n## ).)*?```python\n(.*?)```", PAGE))


def test_no_example_is_left_out():
    assert len(EXAMPLES) == PAGE.count("```python") > 0


@pytest.mark.parametrize("heading", EXAMPLES)
def test_an_example_prints_what_it_says(heading, project, capsys):
    script = project / "example.py"
    script.write_text(EXAMPLES[heading], "utf-8")
    runpy.run_path(str(script))
    promised = re.findall(r"print\(.*\)  # (.*)", EXAMPLES[heading])
    assert capsys.readouterr().out.splitlines() == promised
