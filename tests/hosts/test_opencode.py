"""OpenCode's plugin under Node, with the real hook behind it, and the payloads that it sends."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.hosts import story
from tests.hosts.outside import HANG, program, snapshot
from tests.support import store, vecmory, vecmory_json
from vecmory_mcp import json_text
from vecmory_mcp.hosts.answer import Question, answer
from vecmory_mcp.llm import choice

MESSAGE = {"id": "msg_1", "agent": "plan", "model": {"providerID": "rig", "modelID": "large"}}
PATCH = "*** Begin Patch\n*** Update File: {}\n@@\n-one\n+two\n*** End Patch"
CHANGE = {"oldString": "one", "newString": "two"}


@pytest.fixture
def folder(home):
    (home / ".config" / "opencode").mkdir(parents=True)
    return home / ".config" / "opencode"


@pytest.fixture
def plugin(folder, project):
    vecmory("install", "--host", "opencode")
    return folder / "plugins" / "vecmory.js"


def play(plugin, *steps):
    done = subprocess.run(
        [program("node"), Path(__file__).with_name("opencode_stand_in.mjs")],
        input=json.dumps({"plugin": str(plugin), "steps": steps}).encode(),
        stdout=subprocess.PIPE,
        timeout=HANG,
        check=True,
    )
    return json.loads(done.stdout)


def prompt(text, session="main", **marks):
    parts = [{"id": "prt_1", "type": "text", "text": text, **marks}]
    return "chat.message", {"sessionID": session}, {"message": MESSAGE, "parts": parts}


def event(kind, **properties):
    return "event", {"event": {"type": kind, "properties": {"sessionID": "main", **properties}}}


def says(text, id, **info):
    return [
        ("experimental.text.complete", {"sessionID": "main", "messageID": id}, {"text": text}),
        event("message.updated", info={"id": id, "finish": "stop", **info}),
        event("session.idle"),
    ]


def around(tool, given, output="done", **metadata):
    call = {"tool": tool, "sessionID": "main", "callID": f"call_{tool}"}
    result = {"output": output, "metadata": metadata}
    return [
        ("tool.execute.before", call, {"args": given}),
        ("tool.execute.after", call | {"args": given}, result),
    ]


def request(session="main"):
    return "experimental.chat.system.transform", {"sessionID": session}, {"system": ["You code."]}


def payload(project, name, **fields):
    return {"opencode_event": name, "cwd": str(project), "session_id": "main", **fields}


def test_only_a_final_text_is_sent_back_once_and_to_the_same_agent(plugin, agent):
    story.tell(agent)

    played = play(
        plugin,
        prompt("Improve the ranking."),
        *says(f"First. {story.REPORT}", "msg_2", finish="tool-calls"),
        *says(f"Summary. {story.REPORT}", "msg_3", summary=True),
        event("session.idle"),
    )
    assert played["prompts"] == []

    played = play(
        plugin,
        prompt("Improve the ranking."),
        *says(story.REPORT, "msg_4"),
        prompt("From now on, never use tabs.", synthetic=True),
        *says(story.REPORT, "msg_5"),
    )
    (sent,) = played["prompts"]
    assert story.FAILURE in sent["parts"][0]["text"]
    assert (sent["agent"], sent["model"]) == (MESSAGE["agent"], MESSAGE["model"])
    assert "objected" in played["toasts"][-1]
    assert "tabs" not in vecmory("list").stdout


def test_a_person_teaches_but_a_task_or_a_commands_template_does_not(plugin):
    typed = {"sessionID": "main", "command": "tidy", "arguments": ""}

    played = play(
        plugin,
        prompt("From now on, never commit to main."),
        prompt("From now on, never use tabs.", "child"),
        request("child"),
        ("command.execute.before", typed, {}),
        prompt("From now on, never use semicolons."),
        event("session.compacted"),
        request(),
    )

    (learned,) = vecmory_json("list")
    assert "commit to main" in learned["text"]
    assert "commit to main" in played["results"][2]["system"][0]
    assert "commit to main" in played["results"][-1]["system"][0]


def test_what_is_known_of_a_tools_error_comes_with_the_next_result(plugin, agent):
    story.tell(agent)
    state = {"status": "error", "input": {}, "error": story.ERROR}
    part = {"type": "tool", "tool": "builder_build", "callID": "call_1", "state": state}

    played = play(
        plugin, prompt("Go on."), event("message.part.updated", part=part), *around("glob", {})
    )

    assert re.match(f"(?s)done\n.*{story.FIX}", played["results"][-1]["output"])


@pytest.mark.parametrize(
    "code",
    [
        None,
        "raise SystemExit(1)",
        "print('no JSON')",
        "print('null')",
        "import time; time.sleep(600)",
    ],
    ids=["missing", "crashing", "garbled", "null", "hung"],
)
def test_a_broken_vecmory_changes_nothing(plugin, code):
    command = [sys.executable, "-c", code] if code else ["/moved/vecmory"]
    settings = f"const SETTINGS = {json.dumps({'command': command})}"
    text = re.sub("const SETTINGS = .*", lambda _: settings, plugin.read_text("utf-8"))
    plugin.write_text(text.replace("12_000", "500"), "utf-8")
    large = {"command": story.COMMAND + " " * 2**20}
    steps = [prompt(story.PROMPT), request(), *around("bash", large), *says(story.REPORT, "msg_2")]

    played = play(plugin, *steps)

    assert played == {"results": [step[-1] for step in steps], "prompts": [], "toasts": []}


def test_forget_asks_unless_the_person_has_a_rule_and_no_allow_makes_all_ask(plugin):
    def rules(own):
        (config,) = play(plugin, ("config", {"permission": own}))["results"]
        return list(config["permission"].items())

    assert rules("deny") == [("vecmory_forget", "ask"), ("*", "deny")]
    vecmory("install", "--host", "opencode", "--no-allow")
    assert [action for _, action in rules({})] == ["ask"] * 4


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("edit", {"filePath": "a.txt", **CHANGE}),
        ("multiedit", {"filePath": "a.txt", "edits": [CHANGE]}),
        ("write", {"filePath": "a.txt", "content": "two"}),
        ("apply_patch", {"patchText": PATCH.format("a.txt")}),
        ("my_files_write_file", {"path": "a.txt", "content": "two"}),
    ],
)
def test_every_editing_tool_tells_its_file_and_its_text(project, tool, given):
    (project / "a.txt").write_text("one\n", "utf-8")
    fields = payload(project, "tool.execute.before", tool_name=tool, tool_input=given)

    read = Question.read(fields).event

    assert [project / path for path in read.paths] == [project / "a.txt"]
    assert [edit.new.strip() for edit in read.edits] == ["two"]


def test_a_note_on_a_file_comes_with_the_result_and_stops_nothing(plugin, project, agent):
    (project / "rates.py").write_text("", "utf-8")
    store(agent, "Rates are in basis points.", kind="decision", paths=["rates.py"])

    before, after = play(plugin, *around("read", {"filePath": str(project / "rates.py")}))[
        "results"
    ]

    assert before == {"args": {"filePath": str(project / "rates.py")}}
    assert re.match("(?s)done\n.*basis points", after["output"])


@pytest.mark.parametrize(("exit", "objects"), [(0, False), (1, True)])
def test_a_claim_that_tests_pass_is_held_against_the_exit_code(project, exit, objects):
    call = {"tool_name": "bash", "tool_use_id": "1", "tool_input": {"command": "pytest"}}
    answer(payload(project, "chat.message", text="Mend the parser.", turn="1"))
    answer(payload(project, "tool.execute.before", turn="1", **call))
    answer(payload(project, "tool.execute.after", turn="1", text="...", exit=exit, **call))

    reply = answer(payload(project, "report", turn="1", text="All tests pass."))

    assert ("does not bear out" in reply) == objects


@pytest.mark.parametrize(
    ("error", "outcome"),
    [
        ("The user rejected permission to use this specific tool call.", "refused"),
        ("Tool execution aborted", "interrupted"),
        ("File not found: /a.txt", None),
    ],
)
def test_a_refusal_or_an_interruption_is_no_failure(project, error, outcome):
    assert Question.read(payload(project, "tool.error", error=error)).event.outcome == outcome


def test_with_opencode_as_the_model_a_report_is_checked_without_it(project, agent, data):
    story.tell(agent)
    choice.choose(data, choice.Choice("opencode", ("/never/started",)))

    assert story.FAILURE in answer(payload(project, "report", text=story.REPORT))


@pytest.mark.parametrize("name", ["opencode.json", "opencode.jsonc"])
@pytest.mark.parametrize(
    "text",
    [
        '// Mine.\n{\n  "model": "a/b" // the best\n}\n',
        '{\n  "mcp": {\n    "x": {"command": ["a,]", "b",],}, // theirs\n  },\n}\n',
        '{"model": "a/b",}',
    ],
)
def test_uninstall_gives_back_the_config_as_it_was(folder, project, name, text):
    (folder / name).write_text(text, "utf-8")
    before = snapshot(folder)

    vecmory("install", "--host", "opencode")
    installed = (folder / name).read_text("utf-8")
    vecmory("uninstall", "--host", "opencode")

    assert json_text.parse(installed)["mcp"]["vecmory"]["command"][-1] == "serve"
    assert json_text.comments(installed) == json_text.comments(text)
    assert snapshot(folder) == before


def test_doctor_names_an_outdated_plugin_and_install_renews_it(plugin):
    assert "ok   opencode: server and hooks are registered" in vecmory("doctor").stdout
    plugin.write_text(plugin.read_text("utf-8").replace("12_000", "9_000"), "utf-8")

    assert "FAIL opencode: registered in part" in vecmory("doctor", code=1).stdout
    vecmory("install", "--host", "opencode")
    vecmory("doctor")


def test_a_plugin_of_the_same_name_that_is_not_ours_is_left_alone(folder):
    (folder / "plugins").mkdir()
    (folder / "plugins" / "vecmory.js").write_text("export const Mine = () => ({})", "utf-8")
    before = snapshot(folder)

    assert "did not write it" in vecmory("install", "--host", "opencode", code=1).stderr
    vecmory("uninstall")

    assert snapshot(folder) == before


def ran(project, call, tool, given, session_id="main", **result):
    fields = {"tool_name": tool, "tool_use_id": call, "tool_input": given, "session_id": session_id}
    before = answer(payload(project, "tool.execute.before", **fields))
    if tool == "edit" and not before:
        file = Path(given["filePath"])
        file.write_text(
            file.read_text("utf-8").replace(given["oldString"], given["newString"]), "utf-8"
        )
    return before or answer(payload(project, "tool.execute.after", **fields, **result))


def test_a_change_that_failed_and_was_undone_is_stopped_on_its_second_try(project):
    file, old, new = project / "shop.py", "def total():", "@functools.cache\ndef total():"
    file.write_text(f"{old}\n    return sum(prices)\n", "utf-8")
    change = {"filePath": str(file), "oldString": old, "newString": new}
    ran(project, "0", "bash", {"command": "pytest"}, exit=0, text="1 passed")
    ran(project, "1", "edit", change)
    ran(project, "2", "bash", {"command": "pytest"}, exit=1, text="FAILED test_total: stale sum")
    ran(project, "3", "edit", change | {"oldString": new, "newString": old})
    ran(project, "4", "bash", {"command": "pytest"}, exit=0, text="1 passed")

    assert "vecmory stopped this edit" in ran(project, "5", "edit", change)


def test_a_call_that_cannot_work_is_in_a_later_brief(project):
    missing = {"exit": 127, "text": "/bin/bash: line 1: python: command not found"}
    for session in ("first", "second"):
        ran(project, "1", "bash", {"command": "python app.py"}, session_id=session, **missing)
        ran(project, "2", "bash", {"command": "python3 app.py"}, session_id=session, exit=0)

    assert "python3" in answer(payload(project, "session.start"))
