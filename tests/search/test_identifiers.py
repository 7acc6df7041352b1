import pytest

from tests.support import store
from vecmory_mcp import words
from vecmory_mcp.memory.recall import recall


@pytest.mark.parametrize(
    ("query", "qualified"),
    [
        ("get_params", "Command.get_params()"),
        ("Context.get_params", "Command.get_params()"),
        ("flushAll", "this.cache.flushAll()"),
        ("push_back", "std::vector::push_back"),
        ("test_totals", "tests/test_cart.py::test_totals"),
    ],
)
def test_a_symbol_matches_its_qualified_name_as_an_identifier(workspace, query, qualified):
    [wanted, _] = store(workspace, f"Caching {qualified} failed.", "We get all params by push.")
    best = recall(workspace, query)[0]
    assert best.id == wanted.id
    shared = set(words.terms(query)) & set(words.terms(qualified))
    assert any(term.startswith(words.IDENTIFIER) for term in shared)


def test_plain_parts_of_a_name_are_no_identifiers():
    assert {"=get", "=py", "=cache"}.isdisjoint(words.terms("cache.get() in core.py"))


def test_only_folders_and_extensions_are_incidental():
    assert words.incidental_terms("See src/shop/tax.py") == {"src", "shop", "py"}
    assert words.incidental_terms("The shop fails in src\\shop\\tax.py") == {"src", "py"}
    assert words.incidental_terms("read/write and cache.get") == set()


def test_a_shared_folder_and_extension_count_for_almost_nothing(workspace):
    store(workspace, "Changed src/shop/tax.py", "Changed src/shop/cart.py")
    searcher = workspace.searcher()
    query = searcher.query("src/shop/tax.py")
    [index] = query._indexes
    same_file, same_folder = query.measure(index, query.candidates(index, 5))[2]
    assert same_folder < same_file / 8
