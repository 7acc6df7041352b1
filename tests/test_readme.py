"""The manual's commands and examples really run."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import vecmory

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text("utf-8")
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def block(markdown, heading, language):
    return re.search(rf"(?s)# {heading}\n.*?```{language}\n(.*?)```", markdown)[1]


def without_particulars(text):
    return " ".join(re.sub(r"\[\w{10}\]|\d{4}-\d\d-\d\d|\b[0-9a-f]{12}\b", "", text).split())


def test_the_quick_start_runs(project):
    commands = [
        shlex.split(line, comments=True) for line in block(README, "Use", "sh").splitlines()
    ]
    assert {command[0] for command in commands} == {"vecmory"}
    outputs = {command[1]: vecmory(*command[1:]).stdout for command in commands}
    assert "Caching" in outputs["recall"].splitlines()[0]


def test_what_the_agent_is_told_is_shown_as_the_demo_prints_it(project):
    played = without_particulars(vecmory("demo").stdout)
    for heading in ("A rule", "A false claim", "A decision"):
        assert without_particulars(block(README, heading, "text")) in played


def test_the_library_example_runs(project):
    code = block((ROOT / "docs/reference.md").read_text("utf-8"), "Python", "python")
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "Raise the proxy's body limit.\n"


def test_the_example_of_checking_a_report_runs(project):
    code = block((ROOT / "docs/reference.md").read_text("utf-8"), "Checking a report", "python")
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("broke on upgrades. Map the arrays instead.\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings_that_exist(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
