import json
import zipfile

import pytest

from tests.importers.samples import active, imported, listed, write_json, write_lines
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


def items(count, start=0):
    return [{"id": f"m{n}", "memory": f"Fact {n}"} for n in range(start, start + count)]


@pytest.mark.parametrize(
    ("output", "warning"),
    [
        ({"count": 250, "next": "page=2", "results": items(2)}, "only 2 of 250"),
        ({"results": items(2), "next": "page=2"}, "lacks its last page"),
        ({"results": items(20)}, "top_k="),
        ({"count": 20, "results": items(20)}, ""),
        ([{"count": 2, "next": "2", "results": items(1)}, {"results": items(1, 1)}], ""),
    ],
)
def test_a_partial_export_is_imported_with_a_warning(project, output, warning):
    told = vecmory("import", "mem0", write_json(project / "all.json", output)).stderr
    assert warning in told
    assert bool(told) == bool(warning)
    assert listed()


def test_openmemorys_zip_gives_each_memory_in_its_state(project):
    states = ("active", "paused", "archived", "deleted")
    memories = [{"id": state, "content": f"It is {state}", "state": state} for state in states]
    with zipfile.ZipFile(project / "export.zip", "w") as archive:
        export = {"user": {"id": "u"}, "memories": memories, "status_history": [{"id": "h"}]}
        archive.writestr("memories.json", json.dumps(export))
    imported("mem0", "export.zip")
    assert active() == ["It is active"]
    assert len(listed("--state", "archived")) == 2
    imported("mem0", write_lines(project / "later.jsonl", [memories[0] | {"state": "deleted"}]))
    assert active() == []


ENTITY = {"name": "api", "entityType": "service", "observations": ["Uses Go", "Is stateless"]}
RELATION = {"from": "api", "to": "billing", "relationType": "depends_on"}


@pytest.mark.parametrize(
    "lines",
    [
        [ENTITY | {"type": "entity"}, RELATION | {"type": "relation"}],
        [{"entities": [ENTITY], "relations": [RELATION]}],
    ],
)
def test_the_mcp_memory_servers_graph_gives_a_fact_for_each_observation(project, lines):
    imported("mem0", file := write_lines(project / "memory.jsonl", lines))
    assert active() == [
        "api (service): Is stateless",
        "api (service): Uses Go",
        "api depends on billing",
    ]
    assert imported("mem0", file)["added"] == 0
