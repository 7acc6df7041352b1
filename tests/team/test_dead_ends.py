"""A dead end travels without the prompts that it quotes."""

import pytest

from tests.hosts.outside import posix_only
from tests.support import vecmory, vecmory_json
from tests.team.remote import Teammate
from vecmory_mcp.dead_ends import keeping
from vecmory_mcp.dead_ends.evidence import Evidence
from vecmory_mcp.dead_ends.fingerprint import Fingerprint, Mark
from vecmory_mcp.memory import curate
from vecmory_mcp.records import Actor
from vecmory_mcp.team import membership, sharing
from vecmory_mcp.workspace import Workspace

pytestmark = posix_only

PLAIN = "def price(item):\n    return lookup(item)\n"
CACHED = """_cache = {}

def price(item):
    if item.sku not in _cache:
        _cache[item.sku] = lookup(item)
    return _cache[item.sku]
"""


@pytest.mark.parametrize("is_reworded", [False, True])
def test_the_task_and_the_complaint_stay_here(project, chat, is_reworded):
    teammate, prices = Teammate(project), project / "prices.py"
    vecmory("team", "join", "git", "--yes")
    prices.write_text(PLAIN, "utf-8")
    chat.prompt("speed up my wretched lookup")
    chat.edit(prices, PLAIN, CACHED)
    prices.write_text(CACHED, "utf-8")
    chat.report("Added a cache.")
    chat.prompt("that broke the sale")
    prices.write_text(PLAIN, "utf-8")
    chat.report("Took it out.")
    [failure] = vecmory_json("list", "--kind", "failure")
    assert "broke the sale" in failure["text"]
    shared = "A change to prices.py was thrown away after a complaint. "
    shared += 'The agent reported: "Added a cache."'

    with Workspace(project) as own:
        if is_reworded:
            shared = "Caching prices serves stale ones."
            curate.revise(own, Actor("human", "library"), failure["id"], shared)
        vecmory("sync")
        assert teammate.knows() == []
        assert shared in vecmory("share", "--all").output
        transport = membership.open_transport(own, membership.current(own), 30)
        sent = repr(transport.pull("", 1000).parcels)
        transport.close()

    assert teammate.knows() == [shared]
    assert "wretched" not in sent
    assert "broke the sale" not in sent


def test_the_shared_text_is_built_from_fields_whatever_the_task_holds(ana, bo):
    change = Fingerprint((Mark("form.py", False, 7, 1),))
    task, error = 'Rename the label to "Password:"', 'KeyError: "id"'
    evidence = Evidence(change, error, task, command="pytest -q")
    failure = keeping.keep(ana, Actor("agent", "hook"), evidence, "")
    assert task in failure.text
    assert failure.text.endswith(error)

    [shown] = sharing.waiting(ana)
    sharing.share(ana, ana.actor, [shown])
    ana.syncs()
    bo.syncs()

    shared = f"A change to form.py was thrown away after `pytest -q` failed: {error}"
    assert bo.knows() == [shown.words["text"]] == [shared]
    assert "Rename" not in repr(ana.parcels())
