import pytest

from vecmory_mcp.importers import references
from vecmory_mcp.importers.references import CLOSES, DUPLICATES, REGRESSED_BY


def named(pattern, text):
    return references.tickets(pattern, text, "acme/app")


def test_every_closing_keyword_works_with_every_reference_form():
    url = "https://github.com/acme/app/issues/7"
    keywords = "close closes closed fix fixes fixed resolve resolves resolved CLOSES: Fixes:"
    for keyword in keywords.split():
        for form in ("#7", "GH-7", "acme/app#7", "Acme/App#7", url, f"<{url}>", f"[#7]({url})"):
            assert named(CLOSES, f"This {keyword} {form}.") == [7], (keyword, form)


def test_each_closed_issue_needs_its_own_keyword():
    assert named(CLOSES, "Fixes #1, #2 and resolves #3") == [1, 3]


@pytest.mark.parametrize(
    "text",
    [
        "See #7, a prefix #7",
        "Fixes other/app#7",
        "Fixes https://github.com/other/app/issues/7",
        "Fixes #7abc",
        "Fixes\n#7",
        "<!-- Write, for example:\nFixes #7\n-->",
        "Write `Fixes #7` or ``Fixes #7``",
        "Fix `parse` #7",
        "```\nFixes #7\n```",
        "Log:\r\n\r\n    Fixes #7\r\n",
        "<blockquote>Release notes: fixes #7</blockquote>",
    ],
)
def test_mentions_comments_code_and_other_repositories_close_nothing(text):
    assert named(CLOSES, text) == []


@pytest.mark.parametrize(
    ("pattern", "text", "numbers"),
    [
        (REGRESSED_BY, "A regression from #7", [7]),
        (REGRESSED_BY, "The regression introduced in PR #7", [7]),
        (REGRESSED_BY, "Broken by #7", [7]),
        (REGRESSED_BY, "It is not a regression from #7", []),
        (REGRESSED_BY, "It is not a regression caused by #7", []),
        (REGRESSED_BY, "It wasn't caused by #7", []),
        (DUPLICATES, "Duplicate of #7", [7]),
        (DUPLICATES, "This isn't a duplicate of #7", []),
        (DUPLICATES, "Is it a dupe of #7?", []),
    ],
)
def test_a_denial_or_a_question_states_no_cause_and_no_duplicate(pattern, text, numbers):
    assert named(pattern, text) == numbers


def test_a_template_and_trailers_are_left_out_of_the_text():
    body = "<!-- Describe it -->\r\nIt hangs.\r\n- [x] I searched\r\nSigned-off-by: Test"
    assert references.text_of(" A  hang ", body) == "A hang\nIt hangs."


def test_a_long_body_is_cut_without_losing_it_all_or_leaving_half_a_secret():
    assert len(references.text_of("Title", "語" * 9_000)) > 4_000
    assert "Zq7" not in references.text_of("Title", "x " * 1_990 + "ghp_" + "Zq7Kx2Lm9Pw4" * 3)
