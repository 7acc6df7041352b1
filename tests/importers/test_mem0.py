import pytest

from tests.importers.samples import active, imported, listed, write_json
from tests.support import vecmory

ITEM = {
    "id": "3c90c3cc-0d44-4b50-8888-8dd25736052a",
    "memory": "Prefers tea and coffee",
    "hash": "1a271c007316c94377175ee80e746a19",
    "metadata": None,
    "user_id": "user",
    "created_at": "2024-07-20T01:30:36.275141-07:00",
    "updated_at": None,
}
IN_CAMEL_CASE = {name.replace("_at", "At"): value for name, value in ITEM.items()}


@pytest.mark.parametrize(
    "output",
    [
        [ITEM],
        {"results": [ITEM], "relations": [{"source": "a", "relationship": "b", "target": "c"}]},
        {"count": 1, "next": None, "previous": None, "results": [ITEM]},
        {"results": [IN_CAMEL_CASE]},
    ],
)
def test_each_shape_of_get_all_gives_text_date_and_ref(project, output):
    imported("mem0", write_json(project / "all.json", output))
    assert [(m["text"], m["created_at"], m["ref"], m["source"]) for m in listed()] == [
        (ITEM["memory"], "2024-07-20T08:30:36.275141Z", f"mem0:{ITEM['id']}", "import")
    ]


def test_an_updated_memory_replaces_its_old_words_also_after_a_revert(project):
    imported("mem0", write_json(project / "all.json", [ITEM]))
    updated = write_json(project / "all.json", [ITEM | {"memory": "Prefers tea"}])
    vecmory("revert", imported("mem0", updated)["id"])
    assert active() == [ITEM["memory"]]
    imported("mem0", updated)
    assert active() == ["Prefers tea"]


def test_an_item_without_text_is_named_and_nothing_is_imported(project):
    file = write_json(project / "all.json", {"results": [ITEM, {"id": "x"}]})
    assert "item 2" in vecmory("import", "mem0", file, code=1).stderr
    assert listed() == []
