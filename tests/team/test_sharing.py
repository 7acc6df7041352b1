import pytest

from tests.support import git
from tests.team.clones import in_turn
from vecmory_mcp import render, words
from vecmory_mcp.dead_ends.evidence import Evidence
from vecmory_mcp.dead_ends.fingerprint import Fingerprint
from vecmory_mcp.importers.run import History, Run
from vecmory_mcp.memory import curate, purge, undo, upkeep
from vecmory_mcp.records import Draft, Saying
from vecmory_mcp.store import backups, operations
from vecmory_mcp.team import membership, sharing, sync
from vecmory_mcp.team.transport import TeamError

RULE = "Use uv, not pip."
FACT = "The staging queue drops messages above 256 KB."


def test_a_memory_arrives_with_its_author_and_its_vector(ana, bo, monkeypatch):
    first, second = ana.learns(FACT), ana.learns(RULE, "correction")
    ana.syncs()
    embedder, embedded = bo.embedder(), []
    embed = embedder.embed
    monkeypatch.setattr(embedder, "embed", lambda texts: embedded.extend(texts) or embed(texts))
    bo.syncs()

    assert "(fact, human, from ana in the team, " in render.line(bo.memory(first.id))
    assert ana.memory(first.id).author is None
    assert bo.store().vectors.of(second.id) == ana.store().vectors.of(second.id)
    assert not {FACT, RULE} & set(embedded)
    assert sync.sync(bo) == sync.sync(ana) == sync.Report(0, 0)


def test_what_is_personal_or_local_never_leaves(ana):
    rule, store = ana.learns(RULE, "correction"), ana.store()
    private = ana.learns("My token lives in the blue notebook.", private=True)
    ana.learns("I like short answers.", scope="user")
    curate.link(ana, ana.actor, rule.id, "caused_by", private.id)
    curate.revise(ana, ana.actor, private.id, "My token lives in the red notebook.")
    wording = Saying("ugh, stop it with pip", "human", "session-of-ana:7", rule.created_at)
    said = operations.say(rule.id, wording)
    candidate = operations.add(Draft("why so slow", state="candidate"), "human")
    evidence = Evidence(Fingerprint(()), "Timeout", "mend my mess").encode()
    dead_end = Draft('A change to a.py for "mend my mess" failed.', "failure", evidence=evidence)
    mute = operations.mute(rule.id, "a muted report")
    store.apply("learn", ana.actor, [said, candidate, mute, operations.add(dead_end, "agent")])
    Run(ana, origin="git history").take(History([Draft("Fix the parser", ref="abc1234")]))
    assert len(sharing.waiting(ana)) == 1
    membership.join(ana, membership.plan(ana, "git"), shares_all=True)
    ana.syncs()

    sent = repr(ana.parcels())
    assert RULE in sent
    assert "was thrown away after a command failed: Timeout" in sent
    kept = ["notebook", "short answers", "ugh, stop", "so slow", "muted", "parser", "my mess"]
    kept += [private.id, "session-of-ana", said.text.id, words.digest(wording.text)]
    assert [each for each in kept if each in sent] == []


def test_a_candidate_is_shared_with_its_past_once_it_is_in_force(ana, bo):
    added = operations.add(Draft(RULE, "correction", state="candidate"), "human")
    sayings = [
        operations.say(added.memory, Saying(RULE, "human", o, added.created_at)) for o in "ab"
    ]
    ana.store().apply("remember", ana.actor, [added, *sayings])
    ana.syncs()
    assert not ana.parcels()

    curate.accept(ana, ana.actor, added.memory)
    in_turn(ana, bo)
    assert (bo.memory(added.memory).state, bo.memory(added.memory).repeats) == ("active", 2)


def test_what_was_forgotten_before_joining_stays_here(team):
    cy = team.person("cy", joins=False)
    curate.forget(cy, cy.actor, cy.learns(FACT).id)
    membership.join(cy, membership.plan(cy, "git"))
    assert sync.status(cy).waiting == 0
    assert sync.sync(cy).pushed == 0


def test_twin_facts_settle_on_one_memory_whose_repeats_add_up_once(ana, bo):
    ana.learns(FACT)
    bo.learns(FACT)
    told = "".join(person.syncs() for person in (bo, ana, bo, ana))

    [hers], [his] = (person.store().memories.newest() for person in (ana, bo))
    assert (hers.id, hers.repeats, his.repeats, told) == (his.id, 2, 2, "")

    edited = curate.revise(bo, bo.actor, his.id, "The staging queue drops large messages.")
    in_turn(bo, ana)
    assert ana.memory(edited.id).repeats == bo.memory(edited.id).repeats == 2


def test_a_repeat_counts_though_its_memory_has_meanwhile_given_way_to_a_twin(ana, bo):
    ana.learns(FACT)
    ana.syncs()
    bo.learns(FACT)
    bo.syncs()
    ana.learns(FACT)
    in_turn(ana, bo, ana)

    [hers], [his] = (person.store().memories.newest() for person in (ana, bo))
    assert (hers.id, hers.repeats, his.repeats) == (his.id, 3, 3)
    assert sync.sync(bo) == sync.sync(ana) == sync.Report(0, 0)


def test_forgetting_and_its_revert_travel_but_pruning_does_not(ana, bo):
    fact = ana.learns(FACT)
    ana.syncs()
    _, entry = curate.forget(ana, ana.actor, fact.id)
    in_turn(ana, bo)
    assert bo.knows() == []
    undo.revert(bo, bo.actor, entry)
    in_turn(bo, ana)
    assert ana.knows() == [FACT]

    ana.store().apply("remember", ana.actor, [operations.add(Draft("Old news."), "agent")])
    ana.syncs()
    assert upkeep.prune(ana, ana.actor, days=-1).memories
    in_turn(ana, bo)
    assert bo.knows() == ["Old news.", FACT]


def test_a_purge_reaches_a_teammates_backups_and_a_newcomers_disk(team, ana, bo):
    fact = ana.learns(FACT)
    in_turn(ana, bo)
    backups.make(bo.store())
    assert FACT.encode() in bo.files()
    purge.purge(ana, ana.actor, fact.id)
    cy = team.person("cy")
    in_turn(ana, bo, cy)

    for person in (bo, cy):
        assert person.memory(fact.id).state == "purged"
        assert FACT.encode() not in person.files()


def test_a_restored_backup_gets_back_what_it_lost(ana):
    ana.learns(FACT)
    backups.make(ana.store())
    ana.learns(RULE, "correction")
    ana.syncs()
    ana.close()
    backups.restore(ana.folder("project"), "project")
    ana.syncs()
    assert ana.knows() == [FACT, RULE]
    assert sync.status(ana).skipped == ()


def test_a_fault_is_kept_and_backed_off_from_and_loses_nothing(team, ana, bo):
    ana.learns(FACT)
    assert sync.is_due(ana)
    away = team.remote.rename(team.folder / "away")
    with pytest.raises(TeamError):
        ana.syncs()
    status = sync.status(ana)
    assert status.fault
    assert status.waiting
    assert not sync.is_due(ana)

    away.rename(team.remote)
    in_turn(ana, bo)
    assert bo.knows() == [FACT]
    assert (sync.status(ana).fault, sync.status(ana).waiting) == (None, 0)


def test_a_shared_memory_cannot_be_made_private_in_silence(ana):
    ana.learns(FACT)
    ana.syncs()
    assert not ana.learns(FACT, private=True).private
    assert "only a purge" in ana.take_notices()[0]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ana:hunter2@db.example.com/memory?sslmode=require",
        "postgresql://ana@db.example.com/memory?password=hunter2&sslmode=require",
        "postgresql://ana:hunter2?#@db.example.com/memory?sslmode=require",
    ],
)
def test_a_membership_holds_no_password(team, monkeypatch, url):
    cy = team.person("cy", joins=False)
    git(cy.project.root, "commit", "--allow-empty", "-m", "Begin")
    monkeypatch.setenv("VECMORY_TEAM", url)
    assert membership.current(cy) == membership.Membership(
        "postgresql://ana@db.example.com/memory?sslmode=require",
        git(cy.project.root, "rev-parse", "HEAD"),
    )


@pytest.mark.parametrize("url", ["postgres://ana:hun/ter2@db/x", "host=db password=hunter2"])
def test_an_unreadable_address_is_refused_without_being_quoted(team, url):
    with pytest.raises(TeamError, match="percent-encoded") as refusal:
        membership.plan(team.person("cy", joins=False), url)
    assert "ter2" not in str(refusal.value)
