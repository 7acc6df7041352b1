"""The PostgreSQL transport, against a real server."""

import os
import re
import signal
import sys
import traceback
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np
import pytest

from tests.hosts.outside import posix_only
from vecmory_mcp.team.postgres import NEAREST, Postgres
from vecmory_mcp.team.transport import Card, Parcel, ReadOnlyError, TeamError, Vector

PASSWORD = "plum-tree-42"
# As the manual gives them.
READER = """
GRANT USAGE ON SCHEMA vecmory TO {role};
GRANT SELECT ON ALL TABLES IN SCHEMA vecmory TO {role};
"""
WRITER = f"""{READER}
GRANT INSERT ON vecmory.parcels TO {{role}};
GRANT INSERT, UPDATE ON vecmory.projects TO {{role}};
GRANT INSERT, DELETE ON vecmory.contents TO {{role}};
GRANT INSERT, UPDATE, DELETE ON vecmory.cards TO {{role}};
GRANT EXECUTE ON FUNCTION vecmory.index_model TO {{role}};
"""
REFUSE = """
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN RAISE {} USING MESSAGE = 'not today'; END $$;
CREATE TRIGGER refuse BEFORE INSERT ON vecmory.parcels EXECUTE FUNCTION refuse();
"""


def vector(*numbers, model="small"):
    return Vector(model, np.array(numbers, "<f4").tobytes())


def parcel(id, memory="m", words="Deploy on Tuesdays."):
    return Parcel(id, "{}", {f"text-{id}": words}, memory, vector(1, 0))


def card(memory="m", **changes):
    plain = Card(memory, "Deploy on Tuesdays.", "fact", "ann", "2025-01-01", True, None, 1)
    return replace(plain, **{"vector": vector(1, 0)} | changes)


PURGE = Parcel("purge", "{}", memory="m", is_purge=True)


@pytest.fixture
def url(postgres):
    return postgres.url()


@pytest.fixture
def connect(url):
    with ExitStack() as stack:

        def connect(url=url, project="shop", seconds=60):
            return stack.enter_context(closing(Postgres(url, project, seconds)))

        yield connect


@pytest.fixture
def team(connect):
    team = connect()
    team.prepare()
    return team


@pytest.fixture
def login(postgres, url):
    def login(grants=""):
        role = f"role_{uuid.uuid4().hex}"
        granted = grants.format(role=role, database=url.rpartition("/")[2])
        postgres.execute(url, f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'; {granted}")
        return url.replace("postgres@", f"{role}:{PASSWORD}@")

    return login


def test_parcels_come_back_whole_in_order_and_once(team, connect):
    odd = parcel("b", words="it's 100% \0 \ud800 ünï'); --")
    parcels = [parcel("c"), odd, parcel("a", words=None), Parcel("bare", "{}")]
    team.push([*parcels[:2], parcels[0]], [card(text=odd.texts["text-b"])])
    team.push(parcels, [])
    first = team.pull("", 3)
    rest = team.pull(first.cursor, 3)
    assert [*first.parcels, *rest.parcels] == parcels
    assert (first.has_more, rest.has_more) == (True, False)
    assert team.pull(rest.cursor, 3) == replace(rest, parcels=[])
    assert not connect(project="other").pull("", 3).parcels


def test_a_push_that_fails_leaves_nothing(team):
    with pytest.raises(TeamError):
        team.push([parcel("a")], [card(clock=2**70)])
    assert not team.pull("", 9).parcels


def test_a_reader_misses_nothing_while_many_join_and_push_at_once(connect):
    def write(name, team):
        team.prepare()
        for number in range(15):
            team.push([parcel(f"{name}-{number}")], [card(f"{name}-{number}")])

    reader, seen, cursor = connect(), [], ""
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, name, connect()) for name in "abcd"]
        reader.prepare()
        is_over = False
        while not is_over:
            is_over = all(writer.done() for writer in writers)
            pulled = reader.pull(cursor, 100)
            seen += [parcel.id for parcel in pulled.parcels]
            cursor = pulled.cursor
    assert [writer.exception() for writer in writers] == [None] * 4
    assert len(seen) == len(set(seen)) == 60


def test_a_purge_erases_words_vector_and_card_for_good(team, connect, postgres, url):
    connect(project="other").push([parcel("a", words="Kept.")], [card(text="Kept.")])
    team.push([parcel("a")], [card()])
    team.push([PURGE, parcel("b")], [card(clock=5)])
    team.push([parcel("a"), parcel("late")], [card(clock=9)])
    pulled = team.pull("", 9).parcels
    assert [p.texts for p in pulled] == [
        {"text-a": None},
        {},
        {"text-b": None},
        {"text-late": None},
    ]
    assert not any(p.vector for p in pulled)
    for table in ("contents", "cards"):
        assert postgres.execute(url, f"SELECT project FROM vecmory.{table}") == [("other",)]


def test_a_cursor_from_another_database_starts_again(team):
    team.push([parcel("a"), parcel("b")], [])
    for cursor in ("1:gone", "7:a", "nonsense"):
        pulled = team.pull(cursor, 9)
        assert (len(pulled.parcels), pulled.was_rewritten) == (2, True)
    as_the_first_release_saved_it = team.pull("1:a", 9)
    assert as_the_first_release_saved_it.parcels == [parcel("b")]
    assert not as_the_first_release_saved_it.was_rewritten


@pytest.mark.parametrize("later", ["", "x", "xyz", "xb"])
def test_a_restore_is_noticed_whatever_was_pushed_since(team, postgres, url, later):
    team.push([parcel("a"), parcel("b")], [])
    cursor = team.pull("", 9).cursor
    postgres.execute(url, "TRUNCATE vecmory.parcels, vecmory.contents, vecmory.projects")
    team.push([parcel(id) for id in later], [])
    pulled = team.pull(cursor, 9)
    assert ([each.id for each in pulled.parcels], pulled.was_rewritten) == (list(later), True)
    assert not team.pull(pulled.cursor, 9).was_rewritten


@pytest.mark.parametrize(
    ("mishap", "words"),
    [
        ("ALTER DATABASE {database} SET default_transaction_read_only = on", "read-only"),
        (REFUSE.format("disk_full"), "not today"),
        (REFUSE.format("insufficient_privilege"), "not today"),
    ],
)
def test_a_server_that_refuses_is_not_taken_for_a_readers_login(team, postgres, url, mishap, words):
    postgres.execute(url, mishap.format(database=url.rpartition("/")[2]))
    team.close()
    assert team.prepare()
    with pytest.raises(TeamError, match=words) as refusal:
        team.push([parcel("a")], [card()])
    assert not isinstance(refusal.value, ReadOnlyError)


def test_a_damaged_row_is_named_and_blocks_nothing(team, postgres, url):
    team.push([parcel("a"), parcel("b"), parcel("c")], [])
    postgres.execute(url, "UPDATE vecmory.contents SET words = '[1' WHERE position = 1")
    postgres.execute(url, "UPDATE vecmory.contents SET words = '[1]' WHERE position = 2")
    pulled = team.pull("", 9)
    assert (pulled.parcels, len(pulled.faults)) == ([parcel("c")], 2)


def test_search_finds_what_is_in_force_in_every_project(team, connect):
    connect(project="other").push([], [card("near", vector=vector(1, 1))])
    cards = [
        card("same", clock=3),
        card("expired", expires="2020-01-01T00:00:00Z"),
        card("forgotten"),
        card("wider", vector=vector(1, 0, 0, model="large")),
        card("broken", vector=vector(float("nan"), 0)),
    ]
    team.push([], cards)
    team.push([], [card("same", is_in_force=False), card("forgotten", is_in_force=False, clock=2)])
    team.push([], [card("same", clock=4, vector=None)])
    found = [(p, c.memory, round(score, 2)) for p, c, score in team.search(vector(1, 0), 9)]
    assert found == [("shop", "same", 1), ("other", "near", 0.71)]


def test_each_model_is_searched_through_an_index_of_its_own(team, postgres, url):
    random = np.random.default_rng(0)
    for model, dimensions in (("it's small", 8), ("large", 16)):
        vectors = [vector(*row, model=model) for row in random.normal(size=(1500, dimensions))]
        team.push([], [card(f"{model}{n}", vector=v) for n, v in enumerate(vectors)])
        postgres.execute(url, "ANALYZE vecmory.cards")
        asked = {"query": str([1] * dimensions), "model": model, "now": "2025", "k": 5}
        plan = postgres.execute(url, f"EXPLAIN {NEAREST.format(dimensions=dimensions)}", asked)
        assert f"_{dimensions} on cards" in str(plan)
        assert team.search(vectors[7], 5)[0][1].memory == f"{model}7"


def test_the_manuals_roles_can_do_their_part_and_no_more(postgres, url, connect, login):
    postgres.execute(url, "CREATE EXTENSION vector")
    connect(login("ALTER DATABASE {database} OWNER TO {role}")).prepare()
    writer, reader = connect(login(WRITER)), connect(login(READER))
    assert writer.prepare()
    writer.push([parcel("a"), parcel("b", "kept")], [card(), card("kept")])
    writer.push([PURGE], [])
    assert not reader.prepare()
    for cards in ([], [card()]):
        with pytest.raises(ReadOnlyError):
            reader.push([parcel("c")], cards)
    assert len(reader.pull("", 9).parcels) == 3
    assert len(reader.search(vector(1, 0), 5)) == 1


def test_pgvector_may_live_in_a_schema_of_its_own(postgres, url, connect):
    postgres.execute(url, "CREATE SCHEMA extras; CREATE EXTENSION vector SCHEMA extras")
    team = connect()
    team.prepare()
    team.push([], [card()])
    assert len(team.search(vector(1, 0), 5)) == 1


def test_a_member_who_comes_before_the_owner_is_told_so(postgres, url, connect, login):
    postgres.execute(url, "CREATE EXTENSION vector")
    with pytest.raises(TeamError, match="owner join first"):
        connect(login()).prepare()


@pytest.mark.parametrize("made_by_an_administrator", ["", "CREATE SCHEMA vecmory"])
def test_each_missing_grant_is_named_and_suffices(
    postgres, url, connect, login, made_by_an_administrator
):
    def grants_needed(act):
        for count in range(9):
            try:
                act()
            except TeamError as fault:
                postgres.execute(url, re.search("GRANT .*;", str(fault))[0])
            else:
                return count
        return None

    postgres.execute(url, "CREATE SCHEMA extensions; CREATE EXTENSION vector SCHEMA extensions")
    postgres.execute(url, made_by_an_administrator)
    assert grants_needed(connect(login()).prepare) == 2
    member = connect(login("GRANT INSERT ON vecmory.parcels TO {role}"))
    assert grants_needed(member.prepare)
    assert grants_needed(lambda: member.push([parcel("a")], [card()]))
    assert len(member.search(vector(1, 0), 5)) == 1


def test_options_for_other_clients_are_ignored_and_an_unknown_one_is_named(url, connect):
    assert connect(f"{url}?pgbouncer=true").prepare()
    assert connect(f"{url}?connection_limit=1&sslmode=disable&supa=base-pooler.x").prepare()
    with pytest.raises(TeamError, match="no option `sslmod`"):
        connect(f"{url}?sslmod=require")


def test_joining_names_what_is_missing_and_never_the_password(postgres, url, connect, login):
    def fault(address):
        with pytest.raises(TeamError) as caught:
            connect(address).prepare()
        assert "tree" not in "".join(traceback.format_exception(caught.value, limit=0))
        return str(caught.value)

    plain = login()
    assert "refused the login" in fault(plain.replace("42@", "43@"))
    assert "refused the login" in fault(plain.replace(f":{PASSWORD}", ""))
    assert "database is missing" in fault(f"{plain}_not")
    assert "No TLS" in fault(f"{plain}?sslmode=require")
    for unescaped in ("plum@tree", "tree/plum", "12/tree", "tree%zz"):
        assert "cannot be read" in fault(plain.replace(PASSWORD, unescaped))
    assert "CREATE EXTENSION vector" in fault(plain)
    postgres.execute(url, "CREATE EXTENSION vector")
    assert "lacks a privilege" in fault(plain)
    connect().prepare()
    assert "lacks a privilege" in fault(plain)
    postgres.execute(url, "UPDATE vecmory.version SET number = 99")
    assert "newer vecmory" in fault(url)
    postgres.stop()
    assert "cannot be reached" in fault(plain)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(TeamError, match=r"vecmory-mcp\[postgres\]"):
        Postgres("postgresql://127.0.0.1/unused", "shop", 1)


def test_it_carries_on_after_the_server_crashed(team, postgres):
    team.push([parcel("a")], [])
    postgres.stop("immediate")
    with pytest.raises(TeamError):
        team.push([parcel("b")], [])
    postgres.start()
    team.push([parcel("b")], [])
    assert team.pull("", 9).parcels == [parcel("a"), parcel("b")]


@posix_only
def test_a_silent_server_is_given_up_on(team, connect, postgres, url):
    team.close()
    hasty = connect(f"{url}?application_name=hasty", seconds=2)
    hasty.pull("", 1)
    ours = "SELECT pid FROM pg_stat_activity WHERE application_name = 'hasty'"
    [(backend,)] = postgres.execute(url, ours)
    os.kill(backend, signal.SIGSTOP)
    try:
        with pytest.raises(TeamError, match="in time"):
            hasty.pull("", 1)
    finally:
        os.kill(backend, signal.SIGCONT)
