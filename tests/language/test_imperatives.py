import pytest

from vecmory_mcp.language import rule_file


def kinds(markdown):
    return [kind for _, kind in rule_file.statements("AGENTS.md", markdown)]


@pytest.mark.parametrize(
    "item",
    [
        "Keep timestamps in UTC",
        "Run the linter before committing",
        "Write Go code that passes `go vet`.",
        "Add a regression test for each fix",
        "After changing routes, models or views, run `make schema`.",
        "When a query is slow, add an index",
        "**Errors**: wrap them with their cause",
        "Ensure migrations are reversible",
        "Only log at the edges",
    ],
)
def test_an_item_in_the_imperative_is_a_rule(item):
    assert kinds(f"- {item}") == ["correction"]


@pytest.mark.parametrize(
    "markdown",
    [
        "Run `make dev` to start the server",
        "After cloning, run `make db` to create the tables",
        "To release: update the changelog and push a tag",
        "Install the packages with `uv sync`",
        "Test with `pytest -q`",
        "See docs/api.md for the endpoints",
        "Log files are rotated every night",
        "Test fixtures live in tests/data",
        "Store layer: SQLite behind a thin wrapper",
        "Return values of the parser are cached",
        "## Features\n\n- Create invoices from any order",
        "## Adding a provider\n\n- Register the class in providers.py",
        "| Script | Does |\n|---|---|\n| Update the lock file | `make lock` |",
    ],
)
def test_a_description_or_a_how_to_line_stays_a_fact(markdown):
    assert kinds(markdown) == ["fact"]
