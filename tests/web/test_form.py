import random

import pytest

from tests.support import git
from tests.web.support import FIX, EditorForm, put, read, state, story, submit, undo
from vecmory_mcp import clock
from vecmory_mcp.corrections import rehearsal
from vecmory_mcp.memory import browse, curate
from vecmory_mcp.records import GUARD_FIELDS
from vecmory_mcp.store import operations
from vecmory_mcp.web.form import LABELS

CHOICES = {
    "text": ["Use pnpm instead of npm", "In web/, use pnpm", "See web/app.js\n\n <b>é</b> & `x`"],
    "kind": ["correction"] * 4 + ["fact", "decision"],
    "scope": ["project", "project", "user"],
    "private": ["shared", "private"],
    "paths": ["", "web/", "./web/app.js\n\n*.{js,ts}", "**"],
    "key": ["", " installer "],
    "expires": ["", "2999-01-31"],
    "avoid": ["", "npm", "`yarn` or npm"],
    "unless": ["", "", "--dry-run"],
    "avoid_text": ["", 'say "hi"'],
    "avoid_pattern": ["", r" print\( "],
    "requires": ["", "make test"],
    "before": ["", "", "git push, report"],
    "check_paths": ["", "", "web/\n!web/old/"],
}


@pytest.fixture(autouse=True)
def files(project):
    for name in ("web/app.js", "generated/api.py", "vat.py"):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text("", encoding="utf-8")


def saved(workspace, response):
    assert "banner done" in response.text, read(response, response.status_code)
    return workspace.find(response.url.path.rpartition("/")[2])[1]


def as_fields(memory):
    fields = {name: getattr(memory, name) or "" for name in LABELS}
    return fields | {
        "paths": "\n".join(memory.paths),
        "check_paths": "\n".join(memory.check_paths),
        "private": "private" if memory.private else "shared",
        "expires": clock.day(memory.expires) if memory.expires else "",
    }


def heads(workspace):
    return [store.journal.head() for store in workspace.stores()]


@pytest.mark.parametrize("seed", range(3))
def test_what_is_saved_is_what_the_form_showed_and_an_untouched_form_changes_nothing(
    client, workspace, seed
):
    chance, address, saves = random.Random(seed), "/add", 0
    for step in range(25):
        page = client.get(address)
        typed = {name: chance.choice(CHOICES[name]) for name in chance.sample(list(LABELS), 5)}
        if "text" in typed or not address.endswith("edit"):
            typed["text"] = f"{chance.choice(CHOICES['text'])} {step}"
        on_screen, before = EditorForm(page).fields | typed, heads(workspace)
        answer = submit(client, page, **typed)
        if answer.status_code == 400:
            kept = EditorForm(answer).fields
            assert all(kept[name].split() == value.split() for name, value in typed.items())
            on_screen = kept | dict.fromkeys(GUARD_FIELDS, "")
            answer = submit(client, answer, **on_screen)
        if "Not saved yet" in answer.text:
            assert heads(workspace) == before
            on_screen = EditorForm(answer).fields
            answer = submit(client, answer)
        memory = saved(workspace, answer)
        assert as_fields(memory) == {name: on_screen[name] for name in LABELS} | {
            "key": on_screen["key"].strip()
        }
        saves += heads(workspace) != before
        before, reopened = heads(workspace), client.get(f"/memories/{memory.id}/edit")
        assert as_fields(memory).items() <= EditorForm(reopened).fields.items()
        assert "Nothing was changed" in read(submit(client, reopened))
        assert heads(workspace) == before
        address = f"/memories/{memory.id}/{chance.choice(['edit', 'edit', 'supersede'])}"
    assert saves > 20


def test_an_untouched_form_leaves_alone_what_it_could_not_store_today(client, workspace):
    fields = {"avoid": "never do that", "key": "a\nb", "expires": "2999-01-01T10:00:00.000000Z"}
    id = put(workspace, "No\u202e.\r\nNever. ", "correction", **fields)
    assert saved(workspace, submit(client, client.get(f"/memories/{id}/edit"))).id == id


@pytest.mark.parametrize("purpose", ["edit", "supersede"])
def test_a_guard_stays_or_goes_as_the_form_shows_and_none_is_read_from_the_words(
    client, workspace, purpose
):
    id = put(workspace, "Use yarn.", "correction", avoid="npm", avoid_text="npx")
    page = client.get(f"/memories/{id}/{purpose}")
    new = saved(workspace, submit(client, page, text="Use pnpm instead of npm.", avoid=""))
    assert (new.avoid, new.avoid_text) == (None, "npx")
    page = client.get(f"/memories/{new.id}/edit")
    assert saved(workspace, submit(client, page, avoid_text="")).avoid_text is None


@pytest.mark.parametrize("purpose", ["edit", "supersede"])
@pytest.mark.parametrize(
    ("kind", "text", "paths", "new_text", "expected"),
    [
        ("correction", "Use pnpm", (), "In web/, use pnpm", ("web/",)),
        ("correction", "In web/, use pnpm", ("web/",), "Use pnpm", ()),
        (
            "correction",
            "In gen/, never edit",
            ("gen/",),
            "In generated/, never edit",
            ("generated/",),
        ),
        ("correction", "Leave gen/ alone", ("gen/",), "Leave generated/ alone", ("generated/",)),
        ("fact", "The rate is in tax.py.", ("tax.py",), "The rate is in vat.py.", ("vat.py",)),
        ("fact", "The rate is 19.", ("tax.py", "web/"), "The rate is 21.", ("web/",)),
    ],
)
def test_untouched_paths_follow_the_text_once_they_were_shown(
    client, workspace, purpose, kind, text, paths, new_text, expected
):
    id = put(workspace, text, kind, paths=paths)
    again = submit(client, client.get(f"/memories/{id}/{purpose}"), text=new_text)
    assert "to follow the text" in read(again) and state(workspace, id) == "active"
    assert saved(workspace, submit(client, again)).paths == expected


def test_paths_that_the_person_set_or_cleared_do_not_follow_the_text(client, workspace):
    offered = submit(client, client.get("/add"), text="In web/, use pnpm")
    assert saved(workspace, submit(client, offered, paths="")).paths == ()
    answer = submit(client, client.get("/add"), text="In web/, use tabs", paths="*.js")
    assert saved(workspace, answer).paths == ("*.js",)


def test_naming_a_file_does_not_confine_a_rule_to_it(client, workspace):
    page = client.get(f"/memories/{put(workspace, 'Use tabs.', 'correction')}/edit")
    assert saved(workspace, submit(client, page, text="Use tabs, as vat.py does.")).paths == ()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("avoid", "never use the logger"),
        ("unless", "--force"),
        ("avoid_pattern", "(?<=a)b"),
        ("avoid_pattern", "."),
        ("requires", "run all of the tests"),
        ("before", "git push"),
        ("check_paths", "web/"),
        ("paths", "/etc"),
        ("expires", "2001-01-01"),
        ("key", "taken"),
        ("text", "Use uv."),
    ],
)
def test_a_refusal_stands_beside_its_field_in_the_pages_words(client, workspace, name, value):
    put(workspace, "Use uv.", "correction", key="taken")
    typed = {"text": "Use pnpm.", "avoid_text": "npx", "private": "private", name: value}
    answer = submit(client, client.get("/add"), **typed)
    assert f'id="{name}-remark" class="remark refusal"' in answer.text
    assert not any(word in read(answer, 400) for word in ("avoid", "check_paths", "`"))
    assert typed.items() <= EditorForm(answer).fields.items()
    assert len(browse.latest(workspace, 10)) == 1


@pytest.mark.parametrize("is_new_version", [False, True])
def test_a_form_opened_before_another_change_shows_it_before_saving(
    client, workspace, is_new_version
):
    id = put(workspace, "Use pnpm.", "correction", avoid="npm")
    page = client.get(f"/memories/{id}/edit")
    if is_new_version:
        curate.revise(workspace, workspace.actor, id, "Use pnpm.", avoid="yarn", avoid_text="npx")
    else:
        changes = operations.set_guards(id, {"avoid": "yarn", "avoid_text": "npx"})
        workspace.store().apply("remember", workspace.actor, changes)
    again = submit(client, page, text="Always use pnpm.", avoid="bun")
    assert "Changed meanwhile to “yarn”" in read(again, 400)
    new = saved(workspace, submit(client, again))
    assert (new.text, new.avoid, new.avoid_text) == ("Always use pnpm.", "bun", "npx")


def test_a_form_for_a_memory_forgotten_since_keeps_what_was_typed(client, workspace):
    page = client.get(f"/memories/{(id := put(workspace, 'Port 1.'))}/edit")
    curate.forget(workspace, workspace.actor, id)
    assert "forgotten since" in (words := read(submit(client, page, text="Port 2."), 400))
    assert "Port 2." in words


def test_a_rule_moves_to_all_projects_with_its_count_and_back_by_undo(client, workspace):
    id = put(workspace, "Use pnpm.", "correction", said=3)
    answer = submit(client, client.get(f"/memories/{id}/edit"), scope="user")
    new = saved(workspace, answer)
    assert (new.scope, new.repeats, state(workspace, id)) == ("user", 3, "forgotten")
    undo(client, answer)
    assert (state(workspace, id), state(workspace, new.id)) == ("active", "reverted")


def test_an_edited_fix_is_linked_in_its_new_words(client, agent):
    failure, _, fix = story(agent)
    answer = submit(client, client.get(f"/memories/{fix}/edit"), text="An index was enough.")
    linked = client.get(f"/memories/{failure}").text.partition('id="links"')[2]
    linked = linked.partition("</section>")[0]
    assert "An index was enough." in linked and FIX not in linked
    links = browse.of(agent, saved(agent, answer).id).links
    assert ("followed_by", failure) in [(link.relation, other.id) for link, other in links]


def tried(client, workspace, **typed):
    before = heads(workspace)
    words = read(submit(client, client.get("/add"), text="Take care.", do="try", **typed))
    assert heads(workspace) == before
    return words


def test_guards_and_requirements_are_tried_on_the_work_record(client, workspace, project, chat):
    git(project, "init", "-q")
    chat.prompt("Go on")
    for line in ("npm install", "npm install --dry-run", "echo npm", "git commit -m one"):
        chat.bash(line, "PostToolUse")
    chat.write(project / "generated/api.py", "x = 1\n")
    (project / "generated/api.py").write_text("x = 1\n", encoding="utf-8")
    chat.bash("git commit -m 'two, WIP'")
    chat.bash("git commit -m 'two, WIP'", "PostToolUse")
    words = tried(client, workspace, avoid="npm, generated/**", unless="--dry-run")
    assert "stopped 1 of 5 commands. npm install just now" in words
    assert "stopped 1 of 1 edit. generated/api.py" in words
    assert "stopped none of 5 commands" in tried(client, workspace, avoid="npm", paths="web/")
    assert "stopped 1 of 5 commands. git commit" in tried(client, workspace, avoid_text="WIP")
    words = tried(client, workspace, requires="make test")
    assert "held up 1 of 2 steps" in words and "since generated/api.py changed" in words


def test_a_trial_speaks_of_missing_work_only_if_there_was_none(client, workspace, project, chat):
    git(project, "init", "-q")
    assert "No command or edit was found to try it on." in tried(client, workspace, avoid="npm")
    chat.prompt("Go on")
    chat.bash("npm install", "PostToolUse")
    words = tried(client, workspace, avoid="npm")
    assert "stopped 1 of 1 command" in words and "was found" not in words


def test_the_overview_leads_to_the_form_for_a_first_rule(client):
    assert '/add">Add a rule</a>' in client.get("/").text


def test_a_pattern_is_tried_on_lines_added_lately(client, workspace, project):
    secret = "ghp_" + "a1B2c3" * 6
    git(project, "init", "-q")
    (project / "vat.py").write_text("print(1)\n++ b/other\nrate = 2\n", encoding="utf-8")
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add the rate")
    (project / "vat.py").write_text("  print(1)\n++ b/other\nprint(2)\n", encoding="utf-8")
    (project / "web/né w.js").write_text(f"print('{secret}')\n", encoding="utf-8")
    words = tried(client, workspace, avoid_pattern=r"print\(")
    assert "pointed out 3 of 5 added lines. print(2) in vat.py, not committed" in words
    assert "web/né w.js" in words and secret not in words
    assert "2 of 4 added" in tried(client, workspace, avoid_pattern=r"print\(", check_paths="!web/")


def test_a_trial_that_runs_out_of_time_says_so(client, workspace, project, monkeypatch):
    git(project, "init", "-q")
    (project / "vat.py").write_text(f"{'a' * 900}\n" * 1_000, encoding="utf-8")
    monkeypatch.setattr(rehearsal, "_SECONDS", 0.001)
    words = tried(client, workspace, avoid_pattern="(a+)+(.?){300}b")
    assert "Time ran out" in words and "of 1,000" not in words
